package auth

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/store"
)

// maxSessions is per token, so that one token cannot sign another's holder out.
const maxSessions = 64

// Session is a browser that has signed in. It outlasts the daemon, but not its token.
type Session struct {
	Caller  *Caller
	Expires time.Time

	digest string
	life   context.Context
	end    context.CancelFunc
}

type sessions struct {
	// changing is held while the table is written, so that looking one up waits for no disk.
	changing sync.Mutex
	byDigest sync.Map
}

func (ss *sessions) keep(digest string, c *Caller, expires time.Time) *Session {
	s := &Session{Caller: c, Expires: expires, digest: digest}
	s.life, s.end = context.WithDeadline(context.Background(), expires)
	ss.byDigest.Store(digest, s)
	return s
}

func (ss *sessions) where(match func(*Session) bool) (found []*Session) {
	for _, s := range ss.byDigest.Range {
		if s := s.(*Session); match(s) {
			found = append(found, s)
		}
	}
	return found
}

// Life returns a context that ends at the session's logout or expiry.
func (s *Session) Life() context.Context { return s.life }

func (s *Session) over() bool {
	return s.life.Err() != nil || !time.Now().Before(s.Expires) || s.Caller.Err() != nil
}

// loadSessions forgets those whose token was replaced, or whose time ran out, while no daemon ran.
func (a *Authority) loadSessions(ctx context.Context) error {
	holders := maps.Clone(a.grants)
	if owner := a.owner.current(); owner != nil {
		holders[owner.credential] = owner
	}
	err := store.Each(ctx, a.db, func(rows *sql.Rows) error {
		var digest, credential string
		var expires time.Time
		if err := rows.Scan(&digest, &credential, store.Time{V: &expires}); err != nil {
			return err
		}
		if c := holders[credential]; c != nil {
			a.sessions.keep(digest, c, expires)
		} else {
			a.sessions.keep(digest, nil, time.Time{})
		}
		return nil
	}, `SELECT digest, credential, expires FROM sessions`)
	if err == nil {
		_ = a.sweepSessions(ctx) // they are over anyway, and a full disk must not stop the daemon
	}
	return err
}

// SignIn begins a session for the holder of a token. Only the digest of its secret is kept.
func (a *Authority) SignIn(ctx context.Context, c *Caller, until time.Time) (secret string, _ *Session, _ error) {
	if err := a.checkSignIn(c); err != nil {
		return "", nil, err
	}
	a.sessions.changing.Lock()
	defer a.sessions.changing.Unlock()
	if same := a.sessions.where(func(s *Session) bool { return s.Caller == c && !s.over() }); len(same) >= maxSessions {
		slices.MinFunc(same, func(x, y *Session) int { return x.Expires.Compare(y.Expires) }).end()
	}
	secret, until = rand.Text(), until.UTC().Truncate(time.Millisecond)
	// On a full disk the owner must still get in to see why. The session then ends with the daemon.
	_ = a.dropEnded(ctx)
	_ = store.Exec(ctx, a.db, `INSERT INTO sessions (digest, credential, expires) VALUES (?, ?, ?)`, Digest(secret), c.credential, store.Time{V: &until})
	return secret, a.sessions.keep(Digest(secret), c, until), nil
}

// checkSignIn refuses a caller with no token: nothing could end its sessions once one is asked for.
func (a *Authority) checkSignIn(c *Caller) error {
	if c.kind != kindToken && c.kind != kindLease {
		return api.Errorf(api.CodeConflict, "this request has no token, and the farm asks for none; a browser needs no sign-in either")
	}
	a.mu.RLock()
	defer a.mu.RUnlock()
	if c.access.digest != "" {
		return api.Errorf(api.CodeForbidden, "an OAuth access token signs no browser in, since the session would outlast it")
	}
	return c.Err()
}

// Session returns the live session that has a secret, or nil.
func (a *Authority) Session(secret string) *Session {
	found, ok := a.sessions.byDigest.Load(Digest(secret))
	if !ok {
		return nil
	}
	if s := found.(*Session); !s.over() && a.Recheck(s.Caller) == nil {
		return s
	}
	return nil
}

// SignOut ends a session, and with it its sockets and codes.
func (a *Authority) SignOut(ctx context.Context, s *Session) error {
	s.end()
	if err := a.sweepSessions(ctx); err != nil {
		return fmt.Errorf("the session is ended, but only until the daemon restarts; to be sure of it, replace its token: %w", err)
	}
	return nil
}

func (a *Authority) sweepSessions(ctx context.Context) error {
	a.sessions.changing.Lock()
	defer a.sessions.changing.Unlock()
	return a.dropEnded(ctx)
}

// dropEnded needs a.sessions.changing.
func (a *Authority) dropEnded(ctx context.Context) error {
	ended := a.sessions.where((*Session).over)
	if len(ended) == 0 {
		return nil
	}
	var digests []string
	for _, s := range ended {
		digests = append(digests, s.digest)
	}
	if err := store.Exec(ctx, a.db, `DELETE FROM sessions WHERE digest IN (SELECT value FROM json_each(?))`, store.JSON{V: digests}); err != nil {
		return err
	}
	for _, s := range ended {
		s.end()
		a.sessions.byDigest.Delete(s.digest)
	}
	return nil
}
