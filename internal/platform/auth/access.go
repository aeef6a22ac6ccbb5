package auth

import (
	"context"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/store"
)

// access is the short-lived token of a grant that has no lasting one. The grant,
// and all that runs under it, outlives each of them. It needs Authority.mu.
type access struct {
	digest  string
	expires time.Time
}

// CreateGrant makes a named grant that no token opens until Renew gives it one.
func (a *Authority) CreateGrant(ctx context.Context, by *Caller, terms Terms) (*Caller, error) {
	return a.add(ctx, by, kindToken, Digest(newToken()), terms)
}

// Renew gives a grant an access token that lasts for ttl, in place of the one that it had.
func (a *Authority) Renew(ctx context.Context, c *Caller, ttl time.Duration) (string, error) {
	token := newToken()
	next := access{Digest(token), store.Now().Add(ttl)}
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := c.Err(); err != nil {
		return "", err
	}
	err := store.Exec(ctx, a.db, `UPDATE grants SET access = ?, access_expires = ? WHERE credential = ?`, next.digest, store.Time{V: &next.expires}, c.credential)
	if err != nil {
		return "", err
	}
	delete(a.byAccess, c.access.digest)
	c.access, a.byAccess[next.digest] = next, c
	return token, nil
}

// Renewed returns the grant whose latest access token this is, expired or not, or nil.
func (a *Authority) Renewed(token string) *Caller {
	a.mu.RLock()
	defer a.mu.RUnlock()
	return a.byAccess[Digest(token)]
}

// byToken returns the grant that a token's digest opens, or nil.
func (a *Authority) byToken(sum string) (*Caller, error) {
	a.mu.RLock()
	defer a.mu.RUnlock()
	c := a.byAccess[sum]
	if c == nil {
		return a.grants[sum], nil
	}
	if !time.Now().Before(c.access.expires) {
		return nil, api.Errorf(api.CodeUnauthorized, "that access token has expired; get a new one with the refresh token")
	}
	return c, nil
}
