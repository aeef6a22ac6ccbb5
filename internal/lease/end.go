package lease

import (
	"fmt"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/store"
)

// over is what the holder of an ended lease is told.
func (l *lease) over() error {
	return api.Errorf(api.CodeLeaseEnded, "the lease %s is over: %s", l.ID, l.Reason).With("state", l.State)
}

// end ends a lease, unless it has. Its holder is cut off before the disk is asked. It needs s.mu.
func (s *Service) end(l *lease, state api.LeaseState, code api.Code, reason string) {
	if l.State.Ended() {
		return
	}
	l.State, l.Code, l.Reason, l.Ended = state, code, reason, store.Now()
	if l.dismiss != nil {
		l.dismiss(l.over())
		s.dropUploads(l.holder)
	}
	l.close(l.over())
	for _, h := range s.held(l) {
		s.let(h.ID, h.UID)
	}
	if l.Minutes = l.minutes(); l.Minutes > 0 {
		s.used[l.account()] += l.Minutes
	}
	s.keep(l)
	s.opts.Log.Info("lease ended", "lease", l.ID, "state", state, "reason", reason)
	s.announce(l)
}

// dropUploads frees the disk of what a holder sent for its runs. Each lease has an
// allowance of its own, so those of a busy week would add up without limit. It needs s.mu.
func (s *Service) dropUploads(holder *auth.Caller) {
	if s.life.Err() != nil {
		return // they go when they are old
	}
	s.work.Go(func() {
		if err := s.runs.DropUploads(holder); err != nil {
			s.opts.Log.Warn("cannot remove the uploads of a lease", "lease", holder.Lease(), "error", err)
		}
	})
}

// renewBy returns when a lease ends unless it is heard from.
func (l *lease) renewBy() time.Time { return l.heard.Add(seconds(l.Heartbeat)) }

// attend makes a request count as a heartbeat until leave is called.
func (s *Service) attend(l *lease) (leave func()) {
	count := func(by int) {
		s.mu.Lock()
		defer s.mu.Unlock()
		l.attending, l.heard = l.attending+by, time.Now()
	}
	count(1)
	return func() { count(-1) }
}

// expire ends the leases whose time is up, and returns how long it is until the next one's may be. It needs s.mu.
func (s *Service) expire() time.Duration {
	nap := longestNap
	for _, l := range s.where(func(l *lease) bool { return !l.State.Ended() }) {
		if s.lapse(l); l.State.Holds() {
			nap = min(nap, time.Until(l.Expires), time.Until(l.renewBy()))
		}
	}
	return nap
}

// lapse ends a lease that has lost its right to be. It needs s.mu.
func (s *Service) lapse(l *lease) {
	now := time.Now()
	if l.attending > 0 {
		l.heard = now
	}
	switch {
	case l.State.Ended() || s.life.Err() != nil:
	case l.requester.Err() != nil:
		s.end(l, api.LeaseRevoked, "", l.requester.Err().Error())
	case l.State.Holds() && !now.Before(l.Expires):
		s.end(l, api.LeaseExpired, "", fmt.Sprintf("its ttl of %s ran out", seconds(l.TTL)))
	case now.After(l.renewBy()):
		s.end(l, api.LeaseExpired, "", fmt.Sprintf("nothing was heard from it for %s", seconds(l.Heartbeat)))
	case l.State.Holds() && len(s.held(l)) < l.Count:
		s.end(l, api.LeaseFailed, api.CodeNotFound, "one of its Androids was deleted")
	case l.Session != "" && s.sessions[key(l.Session)] == nil:
		s.end(l, api.LeaseRevoked, "", "its session is no longer lent")
	}
}

// change applies one step to a lease that the caller may see, under s.mu, and returns the lease as it is then.
func (s *Service) change(caller *auth.Caller, id string, step func(*lease) error) (api.Lease, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l, err := s.find(caller, id)
	if err != nil {
		return api.Lease{}, err
	}
	if err := step(l); err != nil {
		return api.Lease{}, err
	}
	return s.view(l, nil), nil
}

// Release ends a lease with no claim, or takes it out of the queue. For an admin who is not its holder, that is a revocation.
func (s *Service) Release(caller *auth.Caller, id string) (api.Lease, error) {
	return s.change(caller, id, func(l *lease) error {
		if l.isHolder(caller) || l.askedBy(caller) {
			s.end(l, api.LeaseReleased, "", "it was released")
		} else {
			s.end(l, api.LeaseRevoked, "", caller.Name()+" revoked it")
		}
		return nil
	})
}

// Revoke ends any lease.
func (s *Service) Revoke(caller *auth.Caller, id string) (api.Lease, error) {
	if err := caller.Require(api.ScopeAdmin, "revoke a lease"); err != nil {
		return api.Lease{}, err
	}
	return s.change(caller, id, func(l *lease) error {
		s.end(l, api.LeaseRevoked, "", caller.Name()+" revoked it")
		return nil
	})
}

// Renew is a heartbeat. It does not move the lease's hard end.
func (s *Service) Renew(caller *auth.Caller, id string) (api.Lease, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l, err := s.find(caller, id)
	if err != nil {
		return api.Lease{}, err
	}
	if l.State.Ended() {
		return api.Lease{}, api.Errorf(api.CodeConflict, "%s; acquire another", l.over()).With("state", l.State)
	}
	l.heard = time.Now()
	return s.view(l, s.queue()), nil
}
