package farm

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/platform/failure"
	"github.com/superfarm/superfarm/internal/platform/pause"
	"github.com/superfarm/superfarm/internal/runtime"
)

const (
	// connectTimeout bounds the handshake, and again the first command.
	connectTimeout = 10 * time.Second
	bootPoll       = 250 * time.Millisecond
	// maxDrops is how often in a row a connection may break before it is usable
	// and still be no failure: adbd restarts while Android boots.
	maxDrops = 5
)

// link is one connection to an Android, and what was learned over it.
type link struct {
	conn  adb.Conn
	probe device.Probe

	warnings  []string             // fixed before the link is on offer
	reversals map[int]adb.Reversal // by port; guarded by android.reversing
}

// supervise keeps the Android running and connected for as long as the session lasts.
func (a *android) supervise(s *session, l *link) {
	defer a.farm.ports.Close(a.id)
	next := retry{costly: a.keeper != nil}
	for ; sleep(s.life, next.pause, a.nudge); l = nil {
		l, err := a.boot(s, l)
		if s.life.Err() != nil && err != nil {
			return
		}
		if err == nil {
			since := time.Now()
			a.hold(s, l)
			next.held(time.Since(since))
			continue
		}
		if a.staysDown(s, err) {
			return
		}
		if errors.Is(err, runtime.ErrDown) { // it was asked for meanwhile
			continue
		}
		shown, passing := next.failed(err)
		a.note(slog.LevelWarn, "%s", shown.Message)
		a.update(func() {
			a.state, a.lastErr, s.reconnecting = api.StateError, shown, false
			s.occupies = s.occupies && !errors.Is(err, runtime.ErrDied)
			if passing {
				a.state = api.StateStarting
			}
		})
	}
	if l != nil {
		l.conn.Close()
	}
}

// boot returns a link to the Android once it has booted.
func (a *android) boot(s *session, l *link) (*link, error) {
	if l == nil {
		booted, err := a.ensure(s)
		defer booted()
		if err != nil {
			return nil, err
		}
	}
	limit := a.farm.opts.Config().Performance.BootTimeout.Duration()
	ctx, cancel := context.WithTimeoutCause(s.life, limit, errSlowBoot)
	defer cancel()
	lacking := "sys.boot_completed never became 1"
	l, err := a.connect(ctx, s, l)
	switch {
	case err == nil || s.life.Err() != nil:
		return l, err
	case errors.Is(err, runtime.ErrBooting):
		lacking = err.Error()
	case !errors.Is(err, errSlowBoot):
		return nil, err
	}
	var hint string
	if a.keeper != nil {
		hint = a.keeper.Diagnose(s.life, s.plan)
	}
	return nil, api.Errorf(api.CodeTimeout, "Android %d did not finish booting within %s: %s; %s", a.id, limit, lacking,
		cmp.Or(hint, "if it is only slow, raise performance.boot_timeout"))
}

var errSlowBoot = errors.New("the boot took too long")

// connect dials until it has a link to a booted Android, beginning with l if that is one.
func (a *android) connect(ctx context.Context, s *session, l *link) (*link, error) {
	for drops, poll := 0, minBackoff; ; poll = min(2*poll, bootPoll) {
		var err error
		if l == nil {
			l, err = dial(ctx, a.runtime, s.plan)
		}
		if err == nil {
			if err = a.awaitBoot(ctx, s, l); err == nil {
				return l, nil
			}
			l.conn.Close()
			l = nil
		}
		wait := poll
		if !errors.Is(err, runtime.ErrBooting) {
			if !errors.Is(err, adb.ErrClosed) || drops == maxDrops {
				return nil, err
			}
			wait = time.Duration(drops) * bootPoll
			drops++
		}
		if pause.For(ctx, wait) != nil {
			return nil, err
		}
	}
}

// ensure makes the Android run. Whatever the error, call booted when its boot has ended.
func (a *android) ensure(s *session) (booted func(), err error) {
	booted = func() {}
	if a.keeper == nil {
		if a.farm.starts.Acquire(s.life, 1) != nil {
			return booted, context.Cause(s.life)
		}
		defer a.farm.starts.Release(1)
	}
	err = a.runtime.Ensure(s.life, s.plan, runtime.Start{
		AdoptOnly: !a.mayStart(s),
		Report:    func(step string) { a.report(s, step) },
		Admit: func(ctx context.Context) error {
			done, err := a.admit(ctx, s)
			if err == nil {
				booted = done
			}
			return err
		},
	})
	if a.keeper != nil {
		a.update(func() {
			if s.occupies, s.step = err == nil && !a.info.Elsewhere, "booting"; err == nil && a.state == api.StateStarting {
				a.state = api.StateRunning
			}
			if err == nil {
				s.occasion = fell
			}
		})
	}
	if err == nil {
		a.oweStart(a.farm.life, false)
		a.tune()
	}
	return booted, err
}

// tune hands the runtime the part of the spec that applies at once.
func (a *android) tune() {
	if tuner, ok := a.runtime.(runtime.Tuner); ok {
		cfg := a.farm.opts.Config()
		// Under the lock, so that of two changes the later one stands.
		a.mu.Lock()
		defer a.mu.Unlock()
		tuner.Tune(a.rec.plan(cfg))
	}
}

// dial connects to a device and asks what it is.
func dial(ctx context.Context, rt runtime.Runtime, plan runtime.Plan) (*link, error) {
	connecting, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	conn, err := rt.Connect(connecting, plan)
	if err != nil {
		return nil, err
	}
	l := &link{conn: conn, reversals: map[int]adb.Reversal{}}
	if err := l.ask(ctx); err != nil {
		conn.Close()
		return nil, err
	}
	return l, nil
}

func (l *link) ask(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, connectTimeout, api.Errorf(api.CodeTimeout,
		"the device took the connection but did not answer a command within %s; restart it", connectTimeout))
	defer cancel()
	l.probe, err = failure.Contain(func() (device.Probe, error) { return device.New(l.conn).Probe(ctx) })
	return err
}

// awaitBoot waits until Android is usable, and then claims the device.
func (a *android) awaitBoot(ctx context.Context, s *session, l *link) error {
	for l.probe.Android && !l.probe.Booted {
		a.mu.Lock()
		news := a.state == api.StateStarting || s.reconnecting
		a.mu.Unlock()
		if news {
			a.update(func() { a.state, s.reconnecting = api.StateRunning, false })
		}
		if err := pause.For(ctx, bootPoll); err != nil {
			return err
		}
		if err := l.ask(ctx); err != nil {
			return err
		}
	}
	if twin := a.farm.holderOf(l.probe.Identity, true); twin != nil && twin != a {
		return api.Errorf(api.CodeConflict, "this is the same device as Android %d; remove one of the two with `sf rm`", twin.id)
	}
	if a.keeper != nil {
		return a.keeper.Prepare(ctx, s.plan, device.New(l.conn))
	}
	return nil
}

// hold offers a link for use until it breaks or the session ends.
func (a *android) hold(s *session, l *link) {
	defer l.conn.Close()
	if !l.probe.Android {
		l.warnings = append(l.warnings, "it has no getprop, so it is not Android: only the shell, files and sockets will work")
	}
	// Held until the link is on offer, so that no change to the reverses falls between.
	a.reversing.Lock()
	for _, r := range a.record().reverses {
		if err := a.listen(s.life, l, r.Port); err != nil {
			l.warnings = append(l.warnings, err.Error())
		}
	}
	address, portWarning := s.address, s.portWarning
	if address == "" {
		var err error
		if address, portWarning, err = a.farm.ports.Open(a.id); err != nil {
			portWarning = "it has no ADB port: " + err.Error()
		}
		if portWarning != "" {
			a.note(slog.LevelWarn, "%s", portWarning)
		}
	}
	a.note(slog.LevelInfo, "booted")
	s.device.Forget()
	a.update(func() {
		a.state, a.lastErr, a.probe = api.StateBooted, nil, l.probe
		s.link, s.features, s.reconnecting = l, l.conn.Features(), false
		s.address, s.portWarning = address, portWarning
	})
	a.reversing.Unlock()

	select {
	case <-l.conn.Done():
		lost := api.Errorf(api.CodeDeviceUnavailable, "lost the connection (%w); reconnecting", l.conn.Err())
		a.update(func() { a.state, a.lastErr, s.link, s.reconnecting = api.StateRunning, lost, nil, true })
		a.note(slog.LevelInfo, "%s", lost.Message)
	case <-s.life.Done():
		a.update(func() { s.link = nil })
		s.device.Close() // while there is a connection to do it over
	}
}

// sleep waits for d or until wake receives, and reports whether ctx still lasts.
func sleep(ctx context.Context, d time.Duration, wake <-chan struct{}) bool {
	select {
	case <-time.After(d):
	case <-wake:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
