package lease

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/farm"
)

// turnFor returns the place of a token's new request, given those that it has waiting.
//
// Each takes as many ticks of the queue's clock as it has Androids, after the
// token's last. So tokens take turns however much one of them asks, and as every
// grant moves the clock on, only so many newcomers can pass a request.
func turnFor(clock int64, waiting []*lease) int64 {
	for _, l := range waiting {
		clock = max(clock, l.Turn+int64(l.Count))
	}
	return clock
}

// advance moves the queue's clock past a request that is served. It needs s.mu.
func (s *Service) advance(l *lease) { s.clock = max(s.clock, l.Turn+int64(l.Count)) }

// queue returns the leases that wait for Androids, in the order in which they are served. It needs s.mu.
func (s *Service) queue() []*lease {
	queue := s.where(func(l *lease) bool { return l.State == api.LeaseQueued })
	slices.SortStableFunc(queue, func(a, b *lease) int { return cmp.Compare(a.Turn, b.Turn) })
	return queue
}

// A pass is one walk along the queue.
type pass struct {
	*Service
	offers []farm.Offer
	// promised has the Androids that an earlier request waits for. None goes to a later one, or a large request would never be served.
	promised map[int]bool
	awaited  map[string]bool // likewise of budgets
	active   int
	byOwner  map[string]int
}

// dispatch grants what it can. It needs s.mu.
func (s *Service) dispatch() {
	queue := s.queue()
	if len(queue) == 0 {
		return
	}
	p := pass{Service: s, offers: s.opts.Farm.Offers(), promised: map[int]bool{}, awaited: map[string]bool{}, byOwner: map[string]int{}}
	for _, l := range s.leases {
		if l.State.Holds() || l.State == api.LeasePreparing {
			p.active++
			p.byOwner[l.Owner]++
		}
	}
	for _, l := range queue {
		why, err := p.serve(l)
		news := !l.weighed || why != l.Reason
		switch l.weighed = true; {
		case err != nil:
			s.end(l, api.LeaseFailed, api.CodeOf(err), err.Error())
		case why == "":
			p.active++
			p.byOwner[l.Owner]++
		case time.Since(l.Created) >= seconds(*l.WaitFor):
			s.end(l, api.LeaseFailed, api.CodeBusy, fmt.Sprintf("it was not granted within %s: %s; --wait-for waits longer", seconds(*l.WaitFor), why))
		case news:
			l.Reason = why
			s.announce(l)
		}
	}
}

// serve begins to grant a lease, or says why it has to wait, or why it never will be.
func (p *pass) serve(l *lease) (why string, _ error) {
	cfg := p.opts.Config().Leases
	if why, err := p.affordable(l, p.awaited); why != "" || err != nil {
		return why, err
	}
	switch {
	case p.byOwner[l.Owner] >= cfg.MaxPerToken:
		return fmt.Sprintf("its token has as many leases as leases.max_per_token allows, %d", cfg.MaxPerToken), nil
	case p.active >= cfg.MaxActive:
		return fmt.Sprintf("the farm has as many leases as leases.max_active allows, %d", cfg.MaxActive), nil
	case l.From != "" && len(p.held(l)) > 0: // or it would be granted those as well
		return "the Androids that an earlier daemon began to make for it are yet to be deleted", nil
	case l.From != "":
		p.prepare(l, nil)
		return "", nil
	}
	fit, why := p.fitting(l, p.offers)
	if why != "" {
		return why, nil
	}
	var free []farm.Offer
	coming := 0
	for _, o := range fit {
		switch trouble := p.unready[o.UID]; {
		case p.holdings[o.UID] != nil:
			coming++
		case time.Now().Before(trouble.until):
			why = fmt.Sprintf("Android %d could not be made ready: %s", o.ID, trouble.why)
		case o.State != api.StateBooted:
			why = cmp.Or(why, fmt.Sprintf("Android %d has not booted", o.ID))
		default:
			if coming++; !p.promised[o.ID] && p.opts.Tasks.Idle(o.ID) {
				free = append(free, o)
			}
		}
	}
	// A request that waits for an Android which may never come must not hold up the rest.
	if coming < l.Count {
		return why, nil
	}
	if len(free) >= l.Count && p.take(l, free[:l.Count]) {
		return "", nil
	}
	for _, o := range fit {
		p.promised[o.ID] = true
	}
	return "others have the Androids that would serve it, or are ahead of it", nil
}
