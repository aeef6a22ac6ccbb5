package lease

import (
	"cmp"
	"context"
	"database/sql"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/lease/trail"
	"github.com/superfarm/superfarm/internal/platform/selector"
	"github.com/superfarm/superfarm/internal/platform/store"
)

// record is what the database keeps of a lease. One that is being prepared is stored as queued.
type record struct {
	api.Lease
	// Digest is that of its secret, or "" if it has no token.
	Digest string `json:"digest,omitempty"`
	Turn   int64  `json:"turn"`
}

func (s *Service) load(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	each := func(query string, scan func(*sql.Rows) error) error { return store.Each(ctx, s.opts.DB, scan, query) }
	err := cmp.Or(
		each(`SELECT n, record FROM leases`, func(rows *sql.Rows) error {
			var n int64
			var r record
			err := rows.Scan(&n, store.JSON{V: &r})
			s.admit(n, r)
			return err
		}),
		each(`SELECT record FROM holdings`, func(rows *sql.Rows) error {
			h := new(holding)
			err := rows.Scan(store.JSON{V: h})
			s.holdings[h.UID] = h
			return err
		}),
		each(`SELECT record FROM app_sessions`, func(rows *sql.Rows) error {
			one := new(session)
			err := rows.Scan(store.JSON{V: one})
			s.sessions[key(one.Name)] = one
			return err
		}),
		each(`SELECT month, token, minutes FROM lease_usage`, func(rows *sql.Rows) error {
			var a account
			var minutes float64
			err := rows.Scan(&a.month, &a.token, &minutes)
			s.used[a] = minutes
			return err
		}))
	if err != nil {
		return err
	}
	for _, l := range s.leases {
		if l.State.Holds() {
			s.empower(l)
		}
	}
	if queue := s.queue(); len(queue) > 0 {
		s.clock = queue[0].Turn
	}
	for _, one := range s.sessions {
		s.let(one.Android, one.UID)
	}
	for _, h := range s.holdings {
		s.let(h.ID, h.UID)
	}
	return nil
}

// admit puts a stored lease in memory. It needs s.mu.
func (s *Service) admit(n int64, r record) *lease {
	r.ID = "l" + strconv.FormatInt(n, 10)
	l := &lease{record: r, n: n, changed: make(chan struct{}), heard: time.Now(), trail: trail.At(filepath.Join(s.opts.Dir, r.ID))}
	s.leases[l.ID] = l
	if r.State.Ended() {
		return l
	}
	l.among, _ = selector.Parse(cmp.Or(r.Selector, "all")) // it was checked
	l.requester = s.opts.Holder(r.Owner, r.Created)
	l.life, l.close = l.requester.Bind(s.life)
	context.AfterFunc(l.life, s.nudge)
	return l
}

func save(tx *sql.Tx, n int64, r record) error {
	_, err := tx.Exec(`UPDATE leases SET record = ? WHERE n = ?`, store.JSON{V: r}, n)
	return err
}

func saveHoldings(tx *sql.Tx, holdings []*holding) error {
	for _, h := range holdings {
		if _, err := tx.Exec(`INSERT INTO holdings (uid, record) VALUES (?, ?)`, h.UID, store.JSON{V: h}); err != nil {
			return err
		}
	}
	return nil
}

// write stores a lease as it is now, and what its token has used. It needs s.mu.
func (s *Service) write(tx *sql.Tx, l *lease) error {
	if a := l.account(); l.Minutes > 0 {
		if _, err := tx.Exec(`INSERT OR REPLACE INTO lease_usage (month, token, minutes) VALUES (?, ?, ?)`, a.month, a.token, s.used[a]); err != nil {
			return err
		}
	}
	return save(tx, l.n, l.record)
}

// keep stores a change of a lease that stands whether or not the disk takes it. If it
// does not, each round tries again, or a restart would bring a revoked lease back. It needs s.mu.
func (s *Service) keep(l *lease) {
	err := store.Tx(s.life, s.opts.DB, func(tx *sql.Tx) error {
		if err := s.write(tx, l); err != nil {
			return err
		}
		return s.prune(tx)
	})
	if err != nil && !l.unsaved {
		s.opts.Log.Error("cannot store a change of a lease", "lease", l.ID, "state", l.State, "error", err)
	}
	l.unsaved = err != nil
}

// where returns the leases that pass a test, oldest first. It needs s.mu.
func (s *Service) where(test func(*lease) bool) (found []*lease) {
	for _, l := range s.leases {
		if test(l) {
			found = append(found, l)
		}
	}
	slices.SortFunc(found, func(a, b *lease) int { return cmp.Compare(a.n, b.n) })
	return found
}

// prune forgets the leases that ended longest ago. It needs s.mu.
func (s *Service) prune(tx *sql.Tx) error {
	ended := s.where(func(l *lease) bool { return l.State.Ended() && !l.unsaved && s.life.Err() == nil })
	slices.SortStableFunc(ended, func(a, b *lease) int { return a.Ended.Compare(b.Ended) })
	for _, l := range ended[:max(0, len(ended)-s.opts.Config().Leases.Keep)] {
		if time.Since(l.Ended) < time.Minute { // its client may not have heard yet
			break
		}
		if _, err := tx.Exec(`DELETE FROM leases WHERE n = ?`, l.n); err != nil {
			return err
		}
		delete(s.leases, l.ID)
		s.work.Go(l.trail.Remove)
	}
	return nil
}
