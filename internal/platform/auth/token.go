package auth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"io/fs"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
)

// ownerPoll is how soon a replaced owner token cuts what is open under the old
// one. New requests notice at once.
const ownerPoll = time.Second

// Authenticate returns the caller who holds token.
func (a *Authority) Authenticate(token string) (*Caller, error) {
	// Only digests are compared, so no timing depends on a secret.
	sum := Digest(token)
	if owner := a.owner.current(); owner != nil && subtle.ConstantTimeCompare([]byte(sum), []byte(owner.credential)) == 1 {
		return owner, nil
	}
	if c, err := a.byLeaseToken(token); c != nil || err != nil {
		return c, err
	}
	c, err := a.byToken(sum)
	if err != nil {
		return nil, err
	}
	if c == nil || c.kind != kindToken {
		return nil, api.Errorf(api.CodeUnauthorized, "that token is wrong, revoked or from another farm; `sf token` prints the owner's")
	}
	if err := c.Err(); err != nil {
		return nil, err
	}
	return c, nil
}

// CreateToken makes a named token. Only its digest is kept.
func (a *Authority) CreateToken(ctx context.Context, by *Caller, terms Terms) (api.NewToken, error) {
	token := newToken()
	c, err := a.add(ctx, by, kindToken, Digest(token), terms)
	if err != nil {
		return api.NewToken{}, err
	}
	return api.NewToken{Token: token, Grant: c.Grant()}, nil
}

// RevokeToken removes a named token.
func (a *Authority) RevokeToken(ctx context.Context, by *Caller, name string) (api.Grant, error) {
	c, err := a.remove(ctx, by, kindToken, name)
	if err != nil {
		return api.Grant{}, err
	}
	return c.Grant(), nil
}

// Tokens lists the named tokens, expired ones too.
func (a *Authority) Tokens(by *Caller) ([]api.Grant, error) {
	if err := by.Require(api.ScopeAdmin, "list tokens"); err != nil {
		return nil, err
	}
	a.mu.RLock()
	defer a.mu.RUnlock()
	grants := []api.Grant{}
	for _, c := range a.all(kindToken) {
		grants = append(grants, c.Grant())
	}
	return grants, nil
}

// Recheck is Caller.Err for a caller who was authenticated some time ago, such
// as a browser session's: it also notices an owner token that was just replaced.
func (a *Authority) Recheck(c *Caller) error {
	a.owner.current()
	return c.Err()
}

// Holder returns the caller who had a name at an earlier time. If that grant is
// gone, it is a caller whose grant has ended.
func (a *Authority) Holder(name string, at time.Time) *Caller {
	a.mu.RLock()
	c := a.named(kindToken, name)
	a.mu.RUnlock()
	if IsLease(name) && a.leases != nil {
		c = a.leases.Holder(strings.TrimPrefix(name, leasePrefix))
	}
	switch name {
	case AnonymousName:
		return Admin(name)
	case OwnerName:
		c = a.owner.current()
	}
	if c == nil || c.created.After(at) {
		c = (&Caller{kind: kindToken, name: name}).begin()
		c.end(api.Errorf(api.CodeUnauthorized, "%s was revoked", c.noun()))
	}
	return c
}

var tokenShape = regexp.MustCompile(`(sf_)?[0-9a-f]{64}`)

// Redact hides whatever has the shape of a token. It is for text in which a
// caller may have put one by mistake.
func Redact(text string) string { return tokenShape.ReplaceAllString(text, "[token]") }

// WatchOwner notices a replaced owner token until ctx ends.
func (a *Authority) WatchOwner(ctx context.Context) {
	tick := time.NewTicker(ownerPoll)
	defer tick.Stop()
	for {
		select {
		case <-tick.C:
			a.owner.current()
			// So that putting an old token back brings none of its sessions back.
			_ = a.sweepSessions(ctx) // the next tick tries again
		case <-ctx.Done():
			return
		}
	}
}

func newToken() string {
	secret := make([]byte, 32)
	rand.Read(secret)
	return "sf_" + hex.EncodeToString(secret)
}

// Digest is what is stored of a token or a code.
func Digest(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}

// ownerToken follows the token in the farm home.
type ownerToken struct {
	read func() (string, error)

	mu     sync.Mutex
	caller *Caller
}

// current returns the owner, or nil while there is no usable token.
func (o *ownerToken) current() *Caller {
	o.mu.Lock()
	defer o.mu.Unlock()
	token, err := o.read()
	if _, passing := errors.AsType[*fs.PathError](err); passing && !errors.Is(err, fs.ErrNotExist) {
		// Being out of file descriptors, say, is no reason to end the owner's work.
		return o.caller
	}
	if o.caller != nil && (err != nil || o.caller.credential != Digest(token)) {
		o.caller.end(api.Errorf(api.CodeUnauthorized, "the owner's token was replaced"))
		o.caller = nil
	}
	if o.caller == nil && err == nil {
		o.caller = (&Caller{kind: kindToken, name: OwnerName, credential: Digest(token), scope: api.ScopeAdmin}).begin()
	}
	return o.caller
}
