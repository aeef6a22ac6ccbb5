package lease

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/tidy"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/excerpt"
	"github.com/superfarm/superfarm/internal/platform/failure"
	"github.com/superfarm/superfarm/internal/platform/pause"
	"github.com/superfarm/superfarm/internal/platform/store"
)

const (
	// resetTimeout bounds a reset, besides the time that the Android may take to boot.
	resetTimeout = 15 * time.Minute
	// promptly is how soon after its lease what was added to a phone is still taken to be the holder's.
	promptly = 15 * time.Minute
	// idlePoll is how often the tasks of a holder that was cut off are looked at.
	idlePoll = 10 * time.Millisecond
	// cleanings is how often the policy clean is tried, since a holder may have left a reboot under way.
	cleanings = 3
	maxReason = 1000
)

// sweep resets the Androids whose lease is over, and forgets those that were deleted. It needs s.mu.
func (s *Service) sweep() {
	for _, h := range s.holdings {
		l := s.leases[h.Lease]
		switch {
		case h.preparing || h.reaping:
		case !s.opts.Farm.Has(h.ID, h.UID):
			_ = s.vacate(h) // the next round tries again
		case h.Aside == "" && (l == nil || !l.State.Holds()):
			s.reap(h)
		}
	}
	for _, one := range s.sessions {
		if !s.opts.Farm.Has(one.Android, one.UID) {
			_ = s.withdraw(one) // likewise
		}
	}
	maps.DeleteFunc(s.unready, func(_ string, b setback) bool { return time.Now().After(b.until) })
}

// reap puts an Android back, or deletes one that was made for its lease. If that
// cannot be confirmed, it is set aside. It needs s.mu, and returns what says how it went.
func (s *Service) reap(h *holding) <-chan error {
	h.reaping = true
	done := make(chan error, 1)
	s.work.Go(func() {
		began := time.Now()
		detail, err := s.reset(s.life, h, h.Made)
		s.mu.Lock()
		defer s.mu.Unlock()
		if h.reaping = false; err == nil {
			err = s.vacate(h)
		}
		if err == nil {
			s.opts.Log.Info("reset after a lease", "android", h.ID, "lease", h.Lease, "detail", detail, "ms", time.Since(began).Milliseconds())
		} else if s.life.Err() == nil { // or else the next daemon does it again
			s.setAside(h, err)
		}
		done <- err
	})
	return done
}

// setAside needs s.mu.
func (s *Service) setAside(h *holding, why error) {
	h.Aside = excerpt.Cut(s.opts.Masker().Text(failure.Describe(why).Message), maxReason)
	s.opts.Log.Warn("an Android is set aside, as its reset failed", "android", h.ID, "lease", h.Lease, "error", h.Aside)
	if err := store.Exec(s.life, s.opts.DB, `UPDATE holdings SET record = ? WHERE uid = ?`, store.JSON{V: h}, h.UID); err != nil {
		s.opts.Log.Error("cannot store that an Android is set aside, so the next daemon resets it again", "android", h.ID, "error", err)
	}
	s.let(h.ID, h.UID)
	s.opts.Events.Changed(api.TopicLeases)
}

// vacate frees an Android. It needs s.mu.
func (s *Service) vacate(h *holding) error {
	err := store.Tx(s.life, s.opts.DB, func(tx *sql.Tx) error {
		_, err := tx.Exec(`DELETE FROM holdings WHERE uid = ?`, h.UID)
		if l := s.leases[h.Lease]; err == nil && l != nil && l.unsaved { // or it would hold what is free
			err = s.write(tx, l)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("storing that it is free: %w", err)
	}
	delete(s.holdings, h.UID)
	s.let(h.ID, h.UID)
	s.opts.Events.Changed(api.TopicLeases)
	s.nudge()
	return nil
}

// reset applies an Android's policy, or deletes it. Nobody but the janitor is admitted meanwhile.
func (s *Service) reset(ctx context.Context, h *holding, remove bool) (detail string, err error) {
	h.turn.Lock()
	defer h.turn.Unlock()
	limit := resetTimeout + s.opts.Config().Performance.BootTimeout.Duration()
	ctx, cancel := context.WithTimeoutCause(ctx, limit, api.Errorf(api.CodeTimeout, "the reset did not end within %s", limit))
	defer cancel()
	for !s.opts.Tasks.Idle(h.ID) && s.opts.Farm.Has(h.ID, h.UID) {
		if err := pause.For(ctx, idlePoll); err != nil {
			return "", err
		}
	}
	switch {
	case !s.opts.Farm.Has(h.ID, h.UID):
		return "it is gone", nil
	case remove:
		return "deleted", s.finish(ctx)(s.opts.Farm.Act(ctx, s.janitor, api.BulkRequest{Action: api.ActionDelete, Selector: h.chosen().Selector(), NoBackup: true}))
	case h.Package != "":
		return "its app was stopped", s.onBooted(ctx, h, func(ctx context.Context, handle *farm.Handle) error { return handle.Device().ForceStop(ctx, h.Package) })
	case h.Reset.Policy == api.ResetSnapshot:
		return s.restore(ctx, h)
	case h.Reset.Policy == api.ResetNone:
		return "left as it is", nil
	case h.Baseline == nil:
		return "", errors.New("the farm has no record of how it was before its lease")
	}
	err = s.onBooted(ctx, h, func(ctx context.Context, handle *farm.Handle) (err error) {
		baseline := *h.Baseline
		baseline.Overdue = handle.Instance().Runtime == api.RuntimePhone && s.overdue(h)
		detail, err = tidy.Restore(ctx, handle.Device(), baseline)
		return err
	})
	return detail, err
}

// overdue reports whether a phone's owner may have used it since its holder left, and has not asked for this reset.
func (s *Service) overdue(h *holding) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.leases[h.Lease]
	return h.Aside == "" && (l == nil || time.Since(l.Expires) > promptly || l.State.Ended() && time.Since(l.Ended) > promptly)
}

func (s *Service) restore(ctx context.Context, h *holding) (string, error) {
	r, err := s.opts.Farm.OpenSnapshot(s.janitor, h.Reset.Snapshot, h.chosen())
	if err != nil {
		return "", err
	}
	defer r.Close()
	// No safety backup: it would keep a holder's data.
	detail, err := r.Restore(ctx, h.ID, farm.RestoreOptions{Again: true}, nil)
	if err != nil {
		return "", err
	}
	return detail, s.booted(ctx, h)
}

func (s *Service) booted(ctx context.Context, h *holding) error {
	limit := s.opts.Config().Performance.BootTimeout.Duration()
	ctx, cancel := context.WithTimeoutCause(ctx, limit, api.Errorf(api.CodeDeviceUnavailable, "it was not booted and connected within %s", limit))
	defer cancel()
	return s.opts.Farm.AwaitChosen(ctx, h.chosen(), h.ID)
}

func (s *Service) onBooted(ctx context.Context, h *holding, do func(context.Context, *farm.Handle) error) (err error) {
	for range cleanings {
		if err := s.booted(ctx, h); err != nil {
			return err
		}
		if err = s.opts.Farm.With(ctx, s.janitor, h.ID, farm.Act, do); err == nil || ctx.Err() != nil {
			break
		}
	}
	return err
}

// Readmit puts an Android that was set aside back in service: after another try at its reset, or as it is.
func (s *Service) Readmit(ctx context.Context, caller *auth.Caller, id int, req api.ReadmitRequest) error {
	if err := caller.Require(api.ScopeAdmin, "readmit an Android"); err != nil {
		return err
	}
	in, err := s.opts.Farm.Get(caller, id)
	if err != nil {
		return err
	}
	done, err := s.readmit(in, req.AsIs)
	if done == nil {
		return err
	}
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case err := <-done:
		if err != nil {
			return api.Errorf(api.CodeCommandFailed, "Android %d stays aside: %s; put that right, or take it with --as-is", id, failure.Describe(err).Message)
		}
		return nil
	}
}

func (s *Service) readmit(in api.Instance, asIs bool) (<-chan error, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch h := s.holdings[in.UID]; {
	case s.life.Err() != nil:
		return nil, errStopping
	case h == nil || h.Aside == "" || h.reaping:
		return nil, api.Errorf(api.CodeConflict, "Android %d is not set aside", in.ID)
	case asIs:
		return nil, s.vacate(h)
	default:
		// The owner may have mended the policy, but clean needs a baseline from before the lease.
		if now := policyOf(in.Spec.Reset); now.Policy == api.ResetSnapshot && h.Package == "" {
			h.Reset = now
		}
		done := s.reap(h)
		s.let(h.ID, h.UID)
		return done, nil
	}
}

// Reset puts a holder's Androids back as their policies say, and leaves them with the holder.
func (s *Service) Reset(ctx context.Context, caller *auth.Caller, id string, req api.LeaseResetRequest) (api.Results, error) {
	l, holdings, err := s.working(caller, id, req.Android)
	if err != nil {
		return api.Results{}, err
	}
	for _, h := range holdings {
		if h.Reset.Policy == api.ResetNone && h.Package == "" {
			return api.Results{}, api.Errorf(api.CodeRefused, "the reset policy of Android %d is none, so nothing was reset; an admin can choose another with `sf set`", h.ID)
		}
	}
	count := func(h *holding, by int) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if h.resets += by; l.State.Holds() {
			s.let(h.ID, h.UID)
		}
	}
	defer s.attend(l)()
	ctx, cancel := l.hands.Bind(ctx)
	defer cancel(nil)
	results := each(holdings, func(h *holding) (string, error) {
		count(h, 1)
		defer count(h, -1)
		return s.reset(ctx, h, false)
	})
	step := api.Step{Road: ownRoad, What: "reset", Androids: chosenOf(holdings).IDs()}
	if len(results.Failed) > 0 {
		step.Error = results.Results[results.Failed[0]].Detail
	}
	s.note(l, step, nil)
	return results, nil
}
