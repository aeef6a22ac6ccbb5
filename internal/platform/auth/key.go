package auth

import (
	"context"

	"github.com/superfarm/superfarm/api"
)

// Key is a trusted ADB public key and the caller who holds its private half.
type Key struct {
	Public string
	Caller *Caller
}

// TrustKey grants access to whoever proves an ADB key. The text must be the
// same for the same key, so it carries no comment.
func (a *Authority) TrustKey(ctx context.Context, by *Caller, public string, terms Terms) (Key, error) {
	if terms.Scope != api.ScopeOperate && terms.Scope != api.ScopeAdmin {
		return Key{}, api.Errorf(api.CodeValidation, "scope: adb gives a shell, so a key's scope is operate or admin")
	}
	c, err := a.add(ctx, by, kindADB, public, terms)
	return Key{Public: public, Caller: c}, err
}

// UntrustKey removes a trusted key.
func (a *Authority) UntrustKey(ctx context.Context, by *Caller, name string) (Key, error) {
	c, err := a.remove(ctx, by, kindADB, name)
	if err != nil {
		return Key{}, err
	}
	return Key{Public: c.credential, Caller: c}, nil
}

// Keys lists the trusted keys, expired ones too.
func (a *Authority) Keys() []Key {
	a.mu.RLock()
	defer a.mu.RUnlock()
	var keys []Key
	for _, c := range a.all(kindADB) {
		keys = append(keys, Key{Public: c.credential, Caller: c})
	}
	return keys
}

// OwnerKey returns the caller for the ADB key of the daemon's own user.
func OwnerKey() *Caller {
	c := Admin(OwnerName)
	c.kind = kindADB
	return c
}
