package lease

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/pause"
	"github.com/superfarm/superfarm/internal/platform/selector"
	"github.com/superfarm/superfarm/internal/platform/store"
)

const (
	usualWait   = 10 * time.Minute
	longestWait = 24 * time.Hour
	// maxQueued is how many requests of one token wait. No limit is shared, so none can shut another out.
	maxQueued = 500
	maxNote   = 200
	// answerWithin is how long a request waits for Androids that are being made ready.
	answerWithin = 20 * time.Second
)

func invalid(format string, args ...any) error {
	return api.Errorf(api.CodeValidation, format, args...)
}

// Acquire asks for a lease. It returns once that is granted or has to wait, and is the only one to show its token.
func (s *Service) Acquire(ctx context.Context, caller *auth.Caller, req api.LeaseRequest) (api.Lease, error) {
	terms, err := s.Vet(caller, req.LeaseTerms)
	if err != nil {
		return api.Lease{}, err
	}
	r := record{Lease: api.Lease{State: api.LeaseQueued, Owner: caller.Name(), Agent: caller.IsLent(), LeaseTerms: terms, Androids: []int{}, Created: store.Now()}}
	// With a token, an agent could go around the gate.
	var secret string
	if !r.Agent {
		secret = auth.NewLeaseSecret()
		r.Digest = auth.Digest(secret)
	}
	l, err := s.enqueue(ctx, caller, r)
	if err != nil {
		return api.Lease{}, err
	}
	defer s.attend(l)()
	waiting, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	s.await(waiting, l, func() bool { return l.State != api.LeasePreparing && (l.weighed || l.State.Ended()) })

	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() != nil {
		s.end(l, api.LeaseReleased, "", "the request was broken off, so nobody has its token")
		return api.Lease{}, context.Cause(ctx)
	}
	if l.State == api.LeaseFailed {
		return api.Lease{}, api.Errorf(l.Code, "%s", l.Reason)
	}
	view := s.view(l, s.queue())
	if secret != "" {
		view.Token = l.ID + "." + secret
	}
	return view, nil
}

// Vet fills in what a request leaves to the farm, and refuses one that could never be granted. It changes nothing.
func (s *Service) Vet(caller *auth.Caller, t api.LeaseTerms) (api.LeaseTerms, error) {
	if err := caller.Require(api.ScopeOperate, "ask for a lease"); err != nil {
		return t, err
	}
	if caller.Lease() != "" {
		return t, api.Errorf(api.CodeForbidden, "a lease's token cannot ask for another; use the token that asked for this one")
	}
	t, err := s.limit(t)
	if err == nil {
		t.Proof, err = s.checkContract(caller, t)
	}
	if err == nil && t.From != "" {
		err = s.checkSnapshot(caller, t.From)
	}
	if err != nil {
		return t, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if t.Session != "" {
		one, err := s.session(caller, t.Session)
		if err != nil {
			return t, err
		}
		t.Session = one.Name
	}
	l := &lease{record: record{Lease: api.Lease{Owner: caller.Name(), LeaseTerms: t}}, requester: caller}
	if l.among, err = selector.Parse(cmp.Or(t.Selector, "all")); err != nil {
		return t, err
	}
	if t.From == "" {
		if _, why := s.fitting(l, s.opts.Farm.Offers()); why != "" {
			return t, api.Errorf(api.CodeUnsatisfiable, "%s", why)
		}
	}
	_, err = s.affordable(l, map[string]bool{})
	return t, err
}

// limit holds terms to the farm's settings.
func (s *Service) limit(t api.LeaseTerms) (api.LeaseTerms, error) {
	cfg := s.opts.Config().Leases
	longest, patience := cfg.MaxTTLSeconds.Duration(), cfg.HeartbeatSeconds.Duration()
	t.Count, t.Note = cmp.Or(t.Count, 1), s.opts.Masker().Text(auth.Redact(strings.TrimSpace(t.Note)))
	t.TTL, t.Heartbeat = cmp.Or(t.TTL, min(cfg.TTLSeconds.Duration(), longest).Seconds()), min(cmp.Or(t.Heartbeat, math.Inf(1)), patience.Seconds())
	t.WaitFor = cmp.Or(t.WaitFor, new(usualWait.Seconds()))
	within := func(n float64, least, most time.Duration) bool {
		return !math.IsNaN(n) && n >= least.Seconds() && n <= most.Seconds()
	}
	switch chooses := t.Selector != "" || t.Where != (api.Properties{}); {
	case cfg.MaxActive == 0:
		return t, api.Errorf(api.CodeRefused, "this farm grants no leases: the setting leases.max_active is 0")
	case t.Count < 1 || t.Count > cfg.MaxAndroids:
		return t, invalid("count: %d is not from 1 to %d, which the setting leases.max_androids allows", t.Count, cfg.MaxAndroids)
	case !within(t.TTL, time.Second, longest):
		return t, invalid("ttl: give from 1s to %s, which the setting leases.max_ttl_seconds allows", longest)
	case !within(t.Heartbeat, time.Second, patience):
		return t, invalid("heartbeat: give at least 1s")
	case !within(*t.WaitFor, 0, longestWait):
		return t, invalid("wait_for: give from 0 to %s", longestWait)
	case utf8.RuneCountInString(t.Note) > maxNote || strings.ContainsFunc(t.Note, unicode.IsControl):
		return t, invalid("note: give one line of at most %d characters", maxNote)
	case t.From != "" && (chooses || t.Session != ""), t.Session != "" && chooses:
		return t, invalid("give one of three: a selector and properties, from, or session")
	case t.Session != "" && t.Count != 1:
		return t, invalid("count: a session is on one Android")
	}
	return t, nil
}

func (s *Service) checkSnapshot(caller *auth.Caller, name string) error {
	if !caller.ReachesAll() {
		return api.Errorf(api.CodeForbidden, "this token is held to some Androids, so it cannot have others made")
	}
	if !slices.ContainsFunc(s.opts.Config().Leases.Snapshots, func(listed string) bool { return strings.EqualFold(listed, name) }) {
		return api.Errorf(api.CodeForbidden, "leases may not have Androids made from %.64q; an admin can add it to the setting leases.snapshots", name)
	}
	r, err := s.opts.Farm.OpenSnapshot(s.janitor, name, nil)
	if err != nil {
		return api.Errorf(api.CodeUnsatisfiable, "%w", err)
	}
	r.Close()
	return nil
}

func (s *Service) enqueue(ctx context.Context, caller *auth.Caller, r record) (*lease, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := context.Cause(s.life); err != nil {
		return nil, err
	}
	waiting := s.where(func(l *lease) bool { return l.State.Waits() && l.Owner == r.Owner })
	if len(waiting) >= maxQueued {
		return nil, api.Errorf(api.CodeRateLimited, "this token has %d requests in the queue, which is the limit; wait for them, or release some", maxQueued)
	}
	if r.Turn = turnFor(s.clock, waiting); r.Session != "" {
		one, err := s.session(caller, r.Session) // the name may be another's by now
		if err != nil {
			return nil, err
		}
		r.Session, r.Package = one.Name, one.Package
	}
	var n int64
	err := store.Tx(ctx, s.opts.DB, func(tx *sql.Tx) error {
		return tx.QueryRow(`INSERT INTO leases (record) VALUES (?) RETURNING n`, store.JSON{V: r}).Scan(&n)
	})
	if err != nil {
		return nil, fmt.Errorf("storing the lease: %w", err)
	}
	l := s.admit(n, r)
	l.trail.Clear() // of a lease of that id in another database
	s.announce(l)
	return l, nil
}

// await returns once done, which is called under s.mu, is true, or ctx ends.
func (s *Service) await(ctx context.Context, l *lease, done func() bool) {
	_ = pause.Until(ctx, &s.mu, &l.changed, done) // the lease is read as it then is
}
