package lease

import (
	"context"
	"crypto/subtle"
	"slices"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

func (l *lease) shownTo(c *auth.Caller) bool { return isAdmin(c) || l.isHolder(c) || l.askedBy(c) }

// find returns a lease that the caller may see, as it is now. Of any other it says what it says of none. It needs s.mu.
func (s *Service) find(caller *auth.Caller, id string) (*lease, error) {
	if err := caller.Err(); err != nil {
		return nil, err
	}
	l := s.leases[strings.ToLower(id)]
	if l == nil || !l.shownTo(caller) {
		return nil, api.Errorf(api.CodeNotFound, "there is no lease %.40q; `sf lease ls` lists those of this token", auth.Redact(id))
	}
	s.lapse(l)
	return l, nil
}

// view needs s.mu.
func (s *Service) view(l *lease, queue []*lease) api.Lease {
	v := l.Lease
	v.Position, v.Minutes = slices.Index(queue, l)+1, l.minutes()
	if !l.State.Ended() {
		v.RenewBy = l.renewBy().UTC().Truncate(time.Millisecond)
	}
	return v
}

// List returns the leases that the caller may see, with those that have ended if all is set.
func (s *Service) List(caller *auth.Caller, all bool) (api.LeaseList, error) {
	list := api.LeaseList{Leases: []api.Lease{}}
	if err := caller.Err(); err != nil {
		return list, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	queue := s.queue()
	ended := s.where(func(l *lease) bool { return all && l.State.Ended() })
	slices.Reverse(ended)
	for _, l := range slices.Concat(s.where(func(l *lease) bool { return l.State.Holds() || l.State == api.LeasePreparing }), queue, ended) {
		if l.shownTo(caller) {
			list.Leases = append(list.Leases, s.view(l, queue))
		}
	}
	return list, nil
}

// Get returns a lease, once it waits neither for Androids nor for the owner, or after a time. To ask so is a heartbeat, if the lease is the caller's.
func (s *Service) Get(ctx context.Context, caller *auth.Caller, id string, wait time.Duration) (api.Lease, error) {
	s.mu.Lock()
	l, err := s.find(caller, id)
	s.mu.Unlock()
	if err != nil {
		return api.Lease{}, err
	}
	if wait > 0 && (l.isHolder(caller) || l.askedBy(caller)) {
		defer s.attend(l)()
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	s.await(ctx, l, func() bool { return !l.State.Waits() && l.State != api.LeaseAttention })
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.view(l, s.queue()), nil
}

// Androids returns those that a lease holds now. It is for a lease that Get has shown.
func (s *Service) Androids(shown api.Lease) farm.Chosen {
	s.mu.Lock()
	defer s.mu.Unlock()
	if l := s.leases[shown.ID]; l != nil && l.State.Holds() {
		return chosenOf(s.held(l))
	}
	return farm.Chosen{}
}

// Bearer implements auth.Leases. Each use of a token is a heartbeat.
func (s *Service) Bearer(id, digest string) (*auth.Caller, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.leases[id]
	if l == nil || subtle.ConstantTimeCompare([]byte(l.Digest), []byte(digest)) != 1 {
		return nil, nil
	}
	if s.lapse(l); l.State.Ended() {
		return nil, l.over()
	}
	if l.heard = time.Now(); l.State.Waits() {
		return nil, api.Errorf(api.CodeConflict, "the lease %s is not granted yet; `sf lease show %[1]s --wait`, with the token that asked, waits for it", l.ID)
	}
	return l.holder, nil
}

// Holder implements auth.Leases.
func (s *Service) Holder(id string) *auth.Caller {
	s.mu.Lock()
	defer s.mu.Unlock()
	if l := s.leases[id]; l != nil {
		return l.holder
	}
	return nil
}

// working returns a lease that the caller holds and may use now, with one of its Androids or, for 0, all.
func (s *Service) working(caller *auth.Caller, id string, android int) (*lease, []*holding, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l, err := s.find(caller, id)
	switch {
	case err != nil:
		return nil, nil, err
	case !l.isHolder(caller):
		return nil, nil, api.Errorf(api.CodeForbidden, "only the holder of the lease %s can do that; give its token in $SUPERFARM_TOKEN", l.ID)
	case l.State.Ended():
		return nil, nil, l.over()
	case l.State.Waits():
		return nil, nil, api.Errorf(api.CodeConflict, "the lease %s is not granted yet", l.ID)
	}
	if l.heard = time.Now(); l.State == api.LeaseAttention {
		return nil, nil, l.waitsForOwner()
	}
	holdings := slices.DeleteFunc(s.held(l), func(h *holding) bool { return android != 0 && h.ID != android })
	if len(holdings) == 0 {
		return nil, nil, api.Errorf(api.CodeForbidden, "Android %d is not among those of the lease %s", android, l.ID)
	}
	return l, holdings, nil
}
