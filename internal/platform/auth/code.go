package auth

import (
	"crypto/rand"
	"encoding/hex"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
)

const (
	codeLife = 2 * time.Minute
	// maxCodes is per token. One more ends that token's oldest.
	maxCodes = 16
)

// code lets one browser sign in. Codes are kept in memory only.
type code struct {
	digest  string
	caller  *Caller
	parent  *Session // that asked for it, if any
	expires time.Time
}

type codes struct {
	mu       sync.Mutex
	byDigest map[string]code
}

func (c code) over() bool {
	return !time.Now().Before(c.expires) || c.caller.Err() != nil || c.parent != nil && c.parent.over()
}

// NewCode makes a sign-in code for the caller's own grant. The caller came by
// the session parent, unless that is nil.
func (a *Authority) NewCode(c *Caller, parent *Session) (api.SignInCode, error) {
	if err := a.checkSignIn(c); err != nil {
		return api.SignInCode{}, err
	}
	// It has the shape that Redact hides.
	secret := make([]byte, 32)
	rand.Read(secret)
	text := hex.EncodeToString(secret)
	made := code{digest: Digest(text), caller: c, parent: parent, expires: time.Now().Add(codeLife)}

	a.codes.mu.Lock()
	defer a.codes.mu.Unlock()
	all := a.codes.byDigest
	maps.DeleteFunc(all, func(_ string, old code) bool { return old.over() })
	if same := slices.DeleteFunc(slices.Collect(maps.Values(all)), func(old code) bool { return old.caller != c }); len(same) >= maxCodes {
		delete(all, slices.MinFunc(same, func(x, y code) int { return x.expires.Compare(y.expires) }).digest)
	}
	all[made.digest] = made
	return api.SignInCode{Code: text, Expires: made.expires.UTC()}, nil
}

// Redeem uses up a code. It returns whom the code signs in, and until when: as
// wished, but no longer than the session that asked for it lasts.
func (a *Authority) Redeem(text string, wish time.Time) (_ *Caller, until time.Time, _ error) {
	a.codes.mu.Lock()
	defer a.codes.mu.Unlock()
	c, ok := a.codes.byDigest[Digest(text)]
	delete(a.codes.byDigest, c.digest)
	if !ok || c.over() || a.Recheck(c.caller) != nil {
		return nil, until, api.Errorf(api.CodeUnauthorized, "that sign-in code is wrong, used or too old; `sf open` makes a new one")
	}
	if c.parent != nil && c.parent.Expires.Before(wish) {
		return c.caller, c.parent.Expires, nil
	}
	return c.caller, wish, nil
}
