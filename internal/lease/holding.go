package lease

import (
	"cmp"
	"slices"
	"sync"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/tidy"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// A holding is an Android from when it is chosen for a lease until it is fit for the next.
// It is stored from the grant, or from its making.
type holding struct {
	ID    int    `json:"id"`
	UID   string `json:"uid"`
	Lease string `json:"lease"`
	// Made says that the farm made it for this lease. No other Android is ever deleted.
	Made bool `json:"made,omitempty"`
	// Reset is its policy at the grant, and Baseline what the policy clean goes back to.
	Reset    api.ResetSpec  `json:"reset"`
	Baseline *tidy.Baseline `json:"baseline,omitempty"`
	// Package is the app of a session.
	Package string `json:"package,omitempty"`
	// Aside is why its reset failed.
	Aside string `json:"aside,omitempty"`

	// preparing and reaping say that a goroutine sees to it. resets counts those that its holder asked for.
	preparing, reaping bool
	resets             int
	// turn is held while it is reset or acted on.
	turn sync.Mutex
}

func (h *holding) chosen() farm.Chosen { return farm.Chosen{h.ID: h.UID} }

func chosenOf(holdings []*holding) farm.Chosen {
	chosen := farm.Chosen{}
	for _, h := range holdings {
		chosen[h.ID] = h.UID
	}
	return chosen
}

// policyOf fills in what an Android's spec leaves out.
func policyOf(spec api.ResetSpec) api.ResetSpec {
	if spec.Policy == "" && spec.Snapshot != "" {
		spec.Policy = api.ResetSnapshot
	}
	spec.Policy = cmp.Or(spec.Policy, api.ResetClean)
	return spec
}

// held returns a lease's holdings by id. It needs s.mu.
func (s *Service) held(l *lease) (holdings []*holding) {
	for _, h := range s.holdings {
		if h.Lease == l.ID {
			holdings = append(holdings, h)
		}
	}
	slices.SortFunc(holdings, func(a, b *holding) int { return a.ID - b.ID })
	return holdings
}

func isAdmin(c *auth.Caller) bool { return c.Has(api.ScopeAdmin) }

// let tells the farm who has an Android now, which cuts off whoever had it. It needs s.mu.
func (s *Service) let(id int, uid string) {
	t := s.tenancy(uid)
	t.SignedIn = s.brokered(uid)
	s.opts.Farm.Let(farm.Chosen{id: uid}, t)
}

// tenancy is the one place that says who may use an Android. It needs s.mu.
func (s *Service) tenancy(uid string) farm.Tenancy {
	h := s.holdings[uid]
	switch {
	case h == nil && s.brokered(uid):
		return farm.Tenancy{Tenancy: api.Tenancy{State: api.TenancyBrokered}, Admits: isAdmin}
	case h == nil:
		return farm.Tenancy{}
	case h.Aside != "" && !h.reaping:
		return farm.Tenancy{Tenancy: api.Tenancy{State: api.TenancySetAside, Lease: h.Lease, Reason: h.Aside}, Admits: isAdmin}
	}
	l := s.leases[h.Lease]
	switch {
	case l != nil && l.State == api.LeasePreparing:
		return s.preparing(l)
	case l == nil || !l.State.Holds() || h.resets > 0:
		return farm.Tenancy{Tenancy: api.Tenancy{State: api.TenancyResetting, Lease: h.Lease}, Admits: s.isJanitor}
	case l.State == api.LeaseAttention:
		return farm.Tenancy{Tenancy: api.Tenancy{State: api.TenancyAttention, Lease: l.ID, Owner: l.Owner, Reason: l.Reason}, Admits: isAdmin}
	}
	t, hands := farm.Tenancy{Tenancy: api.Tenancy{State: api.TenancyLeased, Lease: l.ID, Owner: l.Owner}}, l.hands
	if t.Admits = l.isHolder; l.Session != "" {
		t.Admits = func(c *auth.Caller) bool { return c == hands }
	}
	return t
}

func (s *Service) preparing(l *lease) farm.Tenancy {
	return farm.Tenancy{Tenancy: api.Tenancy{State: api.TenancyLeased, Lease: l.ID, Owner: l.Owner}, Admits: s.isJanitor, SignedIn: l.Session != ""}
}

func (s *Service) isJanitor(c *auth.Caller) bool { return c == s.janitor }

// isHolder reports whether a caller has the lease's token, or is the agent that asked for it. It reads only what never changes.
func (l *lease) isHolder(c *auth.Caller) bool {
	return c.Lease() == l.ID || l.Agent && c.IsLent() && l.askedBy(c)
}

// askedBy reports whether a caller is the token that asked. An agent is not taken for the person whose token it shares.
func (l *lease) askedBy(c *auth.Caller) bool {
	return c.Has(api.ScopeOperate) && c.Name() == l.Owner && !c.Since().After(l.Created) && (l.Agent || !c.IsLent())
}
