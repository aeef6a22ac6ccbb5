package lease

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/tidy"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/failure"
	"github.com/superfarm/superfarm/internal/platform/store"
	"github.com/superfarm/superfarm/internal/platform/task"
)

const (
	// prepareTimeout bounds the look at an Android before it is handed over.
	prepareTimeout = 2 * time.Minute
	// rest is how long one that failed it is passed over.
	rest = 30 * time.Second
)

// A setback is why an Android could not be made ready.
type setback struct {
	why   string
	until time.Time
}

// take closes Androids to others and begins to prepare them, unless a task has just started on one. It needs s.mu.
func (s *Service) take(l *lease, offers []farm.Offer) bool {
	var holdings []*holding
	for _, o := range offers {
		h := &holding{ID: o.ID, UID: o.UID, Lease: l.ID, Reset: policyOf(o.Reset), Package: l.Package, preparing: true}
		if l.Session != "" { // a reset would sign the owner out
			h.Reset = api.ResetSpec{Policy: api.ResetNone}
		}
		holdings = append(holdings, h)
	}
	if !s.opts.Farm.LetIfIdle(chosenOf(holdings), s.preparing(l)) {
		return false
	}
	for _, h := range holdings {
		s.holdings[h.UID] = h
	}
	s.prepare(l, holdings)
	return true
}

// prepare makes a lease's Androids ready, and then grants it. It needs s.mu.
func (s *Service) prepare(l *lease, holdings []*holding) {
	l.State, l.Reason = api.LeasePreparing, ""
	s.advance(l)
	s.announce(l)
	s.work.Go(func() {
		var err error
		var looks api.Results
		if l.From != "" {
			err = s.make(l)
		} else {
			looks = each(holdings, func(h *holding) (string, error) { return "", s.ready(l.life, h) })
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.settle(l, looks, err)
	})
}

// each calls do on all holdings at once.
func each(holdings []*holding, do func(*holding) (string, error)) api.Results {
	byID := map[int]*holding{}
	for _, h := range holdings {
		byID[h.ID] = h
	}
	return task.Each(chosenOf(holdings).IDs(), func(id int) (string, error) { return do(byID[id]) })
}

// ready sees that an Android can be put back afterwards.
func (s *Service) ready(ctx context.Context, h *holding) error {
	ctx, cancel := context.WithTimeout(ctx, prepareTimeout)
	defer cancel()
	if h.Reset.Policy == api.ResetSnapshot {
		r, err := s.opts.Farm.OpenSnapshot(s.janitor, h.Reset.Snapshot, h.chosen())
		if err != nil {
			return err
		}
		r.Close()
	}
	return s.opts.Farm.With(ctx, s.janitor, h.ID, farm.Act, func(ctx context.Context, handle *farm.Handle) error {
		if h.Package != "" {
			return handle.Device().RequireApp(ctx, h.Package)
		}
		if h.Reset.Policy != api.ResetClean {
			return nil
		}
		baseline, err := tidy.Take(ctx, handle.Device())
		h.Baseline = &baseline
		return err
	})
}

// make creates and boots a lease's Androids. They are stored as its own before they have data, so a crash leaves none behind.
func (s *Service) make(l *lease) error {
	var made farm.Chosen
	claim := func(chosen farm.Chosen) error {
		var holdings []*holding
		for id, uid := range chosen {
			holdings = append(holdings, &holding{ID: id, UID: uid, Lease: l.ID, Made: true, Reset: policyOf(api.ResetSpec{Snapshot: l.From}), preparing: true})
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if err := store.Tx(l.life, s.opts.DB, func(tx *sql.Tx) error { return saveHoldings(tx, holdings) }); err != nil {
			return err
		}
		for _, h := range holdings {
			s.holdings[h.UID] = h
			s.let(h.ID, h.UID)
		}
		made = chosen
		return nil
	}
	if err := s.finish(l.life)(s.opts.Farm.CreateClaimed(l.life, s.janitor, l.From, api.CreateRequest{Count: l.Count, Name: "lease-" + l.ID}, claim)); err != nil {
		return err
	}
	return s.finish(l.life)(s.opts.Farm.Act(l.life, s.janitor, api.BulkRequest{Action: api.ActionStart, Selector: made.Selector()}))
}

// finish returns what waits for a task of the janitor's that was just started, and says how it failed.
func (s *Service) finish(ctx context.Context) func(api.Task, error) error {
	return func(started api.Task, err error) error {
		if err != nil {
			return err
		}
		t, err := s.outcome(ctx, s.janitor, started.ID)
		switch {
		case err != nil || t.OK():
			return err
		case len(t.Failed) == 0:
			return errors.New(t.Error)
		}
		first := t.Results[t.Failed[0]]
		return api.Errorf(cmp.Or(first.Code, api.CodeCommandFailed), "%s", first.Detail)
	}
}

// outcome waits for a task. If ctx ends first, so does the task, unless the daemon is stopping.
func (s *Service) outcome(ctx context.Context, caller *auth.Caller, id string) (api.Task, error) {
	if err := s.opts.Tasks.Wait(ctx, caller, id, nil); err != nil || ctx.Err() != nil {
		if s.life.Err() == nil {
			_, _ = s.opts.Tasks.Cancel(context.WithoutCancel(ctx), s.janitor, id) // it may have ended
		}
		return api.Task{}, cmp.Or(context.Cause(ctx), err)
	}
	return s.opts.Tasks.Summary(ctx, caller, id)
}

// settle grants a lease whose Androids have been prepared, or lets them go. It needs s.mu.
func (s *Service) settle(l *lease, looks api.Results, err error) {
	holdings := s.held(l)
	for _, h := range holdings {
		h.preparing = false
	}
	if s.life.Err() != nil {
		return // the next daemon finds it queued
	}
	wanted := l.State == api.LeasePreparing && l.life.Err() == nil
	if wanted && err == nil && len(looks.Failed) == 0 {
		if err = s.grant(l, holdings); err == nil {
			return
		}
	}
	for _, h := range holdings {
		if look := looks.Results[h.ID]; wanted && look.Code != "" {
			s.unready[h.UID] = setback{s.opts.Masker().Text(look.Detail), time.Now().Add(rest)}
			s.opts.Log.Warn("an Android could not be made ready for a lease", "android", h.ID, "lease", l.ID, "error", look.Detail)
		}
		if !h.Made { // nobody has touched it
			delete(s.holdings, h.UID)
		}
	}
	if wanted && err != nil {
		s.end(l, api.LeaseFailed, failure.Describe(err).Code, "its Androids could not be made ready: "+failure.Describe(err).Message)
	} else if l.State == api.LeasePreparing {
		l.State, l.weighed = api.LeaseQueued, false
	}
	for _, h := range holdings {
		s.let(h.ID, h.UID)
	}
	s.announce(l)
}

// grant is the one commit after which a lease has its Androids. It needs s.mu.
func (s *Service) grant(l *lease, holdings []*holding) error {
	r := l.record
	r.State, r.Granted, r.Androids = api.LeaseActive, store.Now(), chosenOf(holdings).IDs()
	r.Expires = r.Granted.Add(seconds(r.TTL))
	err := store.Tx(l.life, s.opts.DB, func(tx *sql.Tx) error {
		if l.From != "" {
			return save(tx, l.n, r)
		}
		return cmp.Or(save(tx, l.n, r), saveHoldings(tx, holdings))
	})
	if err != nil {
		return fmt.Errorf("storing the grant: %w", err)
	}
	// Field by field, since the rest is read without the lock.
	l.State, l.Granted, l.Expires, l.Androids = r.State, r.Granted, r.Expires, r.Androids
	s.empower(l)
	for _, h := range holdings {
		s.let(h.ID, h.UID)
	}
	s.opts.Log.Info("lease granted", "lease", l.ID, "owner", l.Owner, "androids", len(holdings))
	s.announce(l)
	return nil
}

// empower makes the callers of a lease that holds.
func (s *Service) empower(l *lease) {
	l.holder, l.dismiss = auth.ForLease(l.Lease, l.Digest)
	if l.hands = l.holder; l.Session != "" {
		l.hands = l.holder.Lend(api.ScopeOperate)
	}
}
