package farm

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/failure"
)

// order asks a reconciler to change what its Android is doing.
type order struct {
	change
	reply chan error
}

// change is an action with its options.
type change struct {
	Action   api.Action `json:"action"`
	KeepData bool       `json:"keep_data,omitempty"`
	NoBackup bool       `json:"no_backup,omitempty"`
	Force    bool       `json:"force,omitempty"`
	why      string     // of a hold
}

// launch starts the reconciler: the only code that starts or stops this Android.
// A link, if given, is the first connection to use.
func (a *android) launch(first *link, why occasion) {
	ctx := a.farm.life
	rec := a.record()
	if a.keeper != nil {
		a.keeper.Watch(rec.plan(a.farm.opts.Config()), a.heard)
	}
	if rec.running {
		a.beginSession(first, false, why)
	}
	if a.farm.plugsIn(rec) {
		a.farm.watchDevices()
	}
	a.farm.wg.Go(func() {
		defer close(a.gone)
		for again := (<-chan time.Time)(nil); ; {
			if again == nil && a.strays() {
				again = time.After(strayPause)
			}
			select {
			case <-a.news:
				a.layToRest(ctx)
			case <-again:
				if again = nil; a.strays() {
					_ = a.takeDown(ctx, "stopped", false, true) // its state shows a failure
				}
			case o := <-a.orders:
				err := a.obey(ctx, o.change)
				o.reply <- err
				if o.Action == api.ActionDelete && err == nil {
					return
				}
			case <-ctx.Done():
				a.endSession(context.Cause(ctx))
				return
			}
		}
	})
}

// strayPause is between attempts to stop an Android that strays.
const strayPause = 2 * time.Second

// strays reports whether a Keeper's Android that should not run may do so: its
// stop failed, or someone else started it.
func (a *android) strays() bool {
	a.mu.Lock()
	rec, failed, held := a.rec, a.state == api.StateError, a.holds > 0
	a.mu.Unlock()
	return a.keeper != nil && (!rec.running || held) && (failed || slices.ContainsFunc(a.keeper.Observe(rec.plan(a.farm.opts.Config())).Containers,
		func(c api.Container) bool { return c.State == "running" }))
}

// heard takes a Keeper's news.
func (a *android) heard(news string) {
	if news != "" {
		a.note(slog.LevelInfo, "%s", news)
	}
	a.announce()
	select {
	case a.news <- struct{}{}:
	default:
	}
}

// order has the reconciler make a change. After a start the Android may still be booting.
func (a *android) order(ctx context.Context, c change) error {
	o := order{change: c, reply: make(chan error, 1)}
	select {
	case a.orders <- o:
		return <-o.reply
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-a.gone:
		if err := context.Cause(a.farm.life); err != nil {
			return err
		}
		return deleted(a.id)
	}
}

func wantRunning(r *record) { r.running, r.started = true, true }
func wantStopped(r *record) { r.running = false }

func (a *android) obey(ctx context.Context, c change) error {
	if a.record().filling && !slices.Contains([]api.Action{api.ActionStop, api.ActionDelete, actionHold, actionRelease}, c.Action) {
		return api.Errorf(api.CodeRefused, "the data for Android %d has not been copied whole; `sf rm %[1]d`, and make it again", a.id)
	}
	switch c.Action {
	case api.ActionStart:
		return a.start(ctx, c.Force)
	case api.ActionStop:
		if err := a.rewrite(ctx, wantStopped); err != nil {
			return err
		}
		return a.takeDown(ctx, "stopped", false, true)
	case api.ActionRestart, api.ActionRecreate:
		if err := a.rewrite(ctx, wantRunning); err != nil {
			return err
		}
		if err := a.takeDown(ctx, "restarted", c.Action == api.ActionRecreate, true); err != nil {
			return err
		}
		return a.start(ctx, c.Force)
	case api.ActionDelete:
		return a.remove(ctx, c)
	case actionHold:
		return a.beginHold(ctx, c.why)
	case actionRelease:
		a.endHold()
		return nil
	case actionDismantle:
		return a.takeDown(ctx, "stopped", true, true)
	default:
		return fmt.Errorf("unknown action %q", c.Action)
	}
}

func (a *android) start(ctx context.Context, force bool) error {
	if err := a.rewrite(ctx, wantRunning); err != nil || a.held() {
		return err
	}
	a.mu.Lock()
	up, failing := a.state.Up(), a.state == api.StateError
	if a.session != nil && a.session.occasion == resumed {
		a.session.occasion = asked
	}
	a.mu.Unlock()
	if failing { // it gets a fresh attempt, with its present settings
		// What keeps it from stopping is met again by the session, which goes on trying.
		_ = a.takeDown(ctx, "restarted", false, true)
	}
	if !up {
		a.beginSession(nil, force, asked)
	}
	return nil
}

// letGo revokes every handle, whose users are told why.
func (a *android) letGo(why string) {
	if a.endSession(api.Errorf(api.CodeDeviceUnavailable, "Android %d was %s", a.id, why)) {
		a.note(slog.LevelInfo, "%s", why)
	}
}

// takeDown revokes every handle and then stops the Android, or removes what the
// runtime made for it.
func (a *android) takeDown(ctx context.Context, why string, remove, keepData bool) (err error) {
	a.letGo(why)
	plan := a.record().plan(a.farm.opts.Config())
	if remove {
		err = a.runtime.Remove(ctx, plan, keepData)
	} else {
		err = a.runtime.Stop(ctx, plan)
	}
	a.update(func() {
		a.state, a.lastErr = a.restingState(), nil
		if err != nil {
			a.state, a.lastErr = api.StateError, failure.Describe(err)
		}
	})
	return err
}

func (a *android) remove(ctx context.Context, c change) error {
	f := a.farm
	if a.held() {
		return api.Errorf(api.CodeBusy, "the data of Android %d is being copied; wait for that, or cancel its task, which `sf tasks` shows", a.id)
	}
	if err := a.rewrite(ctx, wantStopped); err != nil {
		return err
	}
	if err := a.takeDown(ctx, "deleted", true, c.KeepData); err != nil && !c.Force {
		return api.Errorf(api.CodeNeedsForce, "cannot clean up after Android %d: %w; --force drops it all the same", a.id, err)
	}
	if rec := a.record(); rec.filling { // a part of a copy goes even if the runtime cannot be reached now
		defer f.sweep(rec.volume)
	}
	f.writing.Lock()
	defer f.writing.Unlock()
	if err := f.opts.Removing(ctx, a.id); err != nil {
		return err
	}
	if err := deleteRecord(ctx, f.opts.DB, a.id); err != nil {
		return err
	}
	f.put(a.id)
	if a.keeper != nil {
		a.keeper.Forget(a.record().plan(f.opts.Config()))
	}
	a.announce()
	return nil
}

func (a *android) beginSession(first *link, forced bool, why occasion) {
	s := &session{forced: forced, occasion: why, done: make(chan struct{}), plan: a.record().plan(a.farm.opts.Config())}
	s.life, s.end = context.WithCancelCause(a.farm.life)
	s.device = a.newDevice(s)
	a.update(func() { a.session, a.state, a.lastErr = s, api.StateStarting, nil })
	a.note(slog.LevelInfo, "starting")
	a.farm.wg.Go(func() {
		defer close(s.done)
		defer s.device.Close()
		a.supervise(s, first)
	})
}

// endSession lets go of the Android, and reports whether it was held.
func (a *android) endSession(why error) bool {
	a.mu.Lock()
	s := a.session
	a.mu.Unlock()
	if s == nil {
		return false
	}
	s.end(why)
	<-s.done
	a.update(func() { a.session = nil })
	return true
}
