package auth

import (
	"context"
	"database/sql"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/store"
	"github.com/superfarm/superfarm/internal/platform/suggest"
)

const maxGrants = 10_000

// grantName fits a token's name and the user@host with which adb labels a key.
var grantName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.@-]{0,63}$`)

// reservedNames are those that the farm's own callers have in the audit log.
var reservedNames = []string{OwnerName, AnonymousName, "daemon"}

// Authority makes, keeps and revokes grants.
type Authority struct {
	db     *sql.DB
	owner  ownerToken
	leases Leases

	mu     sync.RWMutex
	grants map[string]*Caller // by credential
	// byAccess has those that Renew gave a token, by its digest.
	byAccess map[string]*Caller

	sessions sessions
	codes    codes
}

// Terms is what a new grant allows.
type Terms struct {
	Name  string
	Scope api.Scope
	// Androids is nil to grant every Android, present and future.
	Androids []int
	// TTL is 0 for a grant that never expires.
	TTL time.Duration
}

// Open loads the grants from db. The owner's token is whatever readOwnerToken
// returns at the time, so that replacing it needs no daemon.
func Open(ctx context.Context, db *sql.DB, readOwnerToken func() (string, error)) (*Authority, error) {
	a := &Authority{db: db, owner: ownerToken{read: readOwnerToken}, grants: map[string]*Caller{}, byAccess: map[string]*Caller{}, codes: codes{byDigest: map[string]code{}}}
	err := store.Each(ctx, db, func(rows *sql.Rows) error {
		c := new(Caller)
		if err := rows.Scan(&c.kind, &c.name, &c.credential, &c.scope, store.JSON{V: &c.androids}, store.Time{V: &c.created}, store.Time{V: &c.expires},
			&c.access.digest, store.Time{V: &c.access.expires}); err != nil {
			return err
		}
		if c.access.digest != "" {
			a.byAccess[c.access.digest] = c
		}
		a.grants[c.credential] = c.begin()
		return nil
	}, `SELECT kind, name, credential, scope, androids, created, expires, access, access_expires FROM grants`)
	if err != nil {
		return nil, err
	}
	return a, a.loadSessions(ctx)
}

func (t Terms) check() error {
	switch {
	case !grantName.MatchString(t.Name):
		return api.Errorf(api.CodeValidation, "name: use 1 to 64 letters, digits and _ . @ -, starting with a letter or a digit")
	case Redact(t.Name) != t.Name:
		return api.Errorf(api.CodeValidation, "name: that looks like a token; a name is shown and logged, so choose a plain one")
	case slices.Contains(reservedNames, strings.ToLower(t.Name)):
		return api.Errorf(api.CodeValidation, "name: the farm itself acts as %q; choose another", t.Name)
	case !slices.Contains([]api.Scope{api.ScopeRead, api.ScopeOperate, api.ScopeAssistant, api.ScopeAdmin}, t.Scope):
		return api.Errorf(api.CodeValidation, "scope: use read, operate, assistant or admin")
	case t.Scope == api.ScopeAdmin && t.Androids != nil:
		return api.Errorf(api.CodeValidation, "androids: an admin can grant itself anything, so it cannot be held to some Androids; use the scope operate")
	}
	return nil
}

func (a *Authority) add(ctx context.Context, by *Caller, k kind, credential string, terms Terms) (*Caller, error) {
	if err := by.Require(api.ScopeAdmin, "grant access"); err != nil {
		return nil, err
	}
	if err := terms.check(); err != nil {
		return nil, err
	}
	c := &Caller{kind: k, name: terms.Name, credential: credential, scope: terms.Scope, created: store.Now(), androids: slices.Clone(terms.Androids)}
	slices.Sort(c.androids)
	if terms.TTL > 0 {
		c.expires = c.created.Add(terms.TTL)
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	if same := a.grants[credential]; same != nil {
		return nil, api.Errorf(api.CodeConflict, "that key is already trusted as %s", same.name)
	}
	if same := a.named(k, terms.Name); same != nil {
		return nil, api.Errorf(api.CodeConflict, "%s exists already; remove it first, or choose another name", same.noun())
	}
	if len(a.grants) >= maxGrants {
		return nil, api.Errorf(api.CodeRefused, "the farm has %d tokens and ADB keys, which is the limit; remove some", maxGrants)
	}
	err := store.Exec(ctx, a.db, `INSERT INTO grants (kind, name, credential, scope, androids, created, expires) VALUES (?, ?, ?, ?, ?, ?, ?)`,
		c.kind, c.name, c.credential, c.scope, store.JSON{V: c.androids}, store.Time{V: &c.created}, store.Time{V: &c.expires})
	if err != nil {
		return nil, err
	}
	a.grants[credential] = c.begin()
	return c, nil
}

// remove ends a grant, and with it everything that was opened under it.
func (a *Authority) remove(ctx context.Context, by *Caller, k kind, name string) (*Caller, error) {
	if err := by.Require(api.ScopeAdmin, "revoke access"); err != nil {
		return nil, err
	}
	if Redact(name) != name {
		return nil, api.Errorf(api.CodeValidation, "that is a token itself, and it is still valid; give its name, which `sf token ls` lists")
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	c := a.named(k, name)
	if c == nil {
		var names []string
		for _, other := range a.all(k) {
			names = append(names, other.name)
		}
		return nil, api.Errorf(api.CodeNotFound, "%s does not exist%s", (&Caller{kind: k, name: name}).noun(), suggest.Hint(name, names))
	}
	// First, so that not even a full disk keeps someone from being locked out.
	c.end(api.Errorf(api.CodeUnauthorized, "%s was revoked", c.noun()))
	if err := store.Exec(ctx, a.db, `DELETE FROM grants WHERE credential = ?`, c.credential); err != nil {
		return nil, fmt.Errorf("%s is shut out, but only until the daemon restarts, so remove it again later: %w", c.noun(), err)
	}
	delete(a.grants, c.credential)
	delete(a.byAccess, c.access.digest)
	return c, nil
}

// Forget takes an Android out of every grant that names it, so that whichever
// Android gets its id next is not handed to those who had this one.
func (a *Authority) Forget(ctx context.Context, id int) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, c := range a.grants {
		if c.ReachesAll() || !c.Reaches(id) {
			continue
		}
		rest := slices.DeleteFunc(c.Grant().Androids, func(other int) bool { return other == id })
		if err := store.Exec(ctx, a.db, `UPDATE grants SET androids = ? WHERE credential = ?`, store.JSON{V: rest}, c.credential); err != nil {
			return err
		}
		c.mu.Lock()
		c.androids = rest
		c.mu.Unlock()
	}
	return nil
}

// Expired counts the grants that have ended and are still listed.
func (a *Authority) Expired() (n int) {
	a.mu.RLock()
	defer a.mu.RUnlock()
	for _, c := range a.grants {
		if c.Err() != nil {
			n++
		}
	}
	return n
}

// named and all need a.mu.

func (a *Authority) named(k kind, name string) *Caller {
	for _, c := range a.grants {
		if c.kind == k && strings.EqualFold(c.name, name) {
			return c
		}
	}
	return nil
}

func (a *Authority) all(k kind) []*Caller {
	var list []*Caller
	for _, c := range a.grants {
		if c.kind == k {
			list = append(list, c)
		}
	}
	slices.SortFunc(list, func(x, y *Caller) int { return strings.Compare(x.name, y.name) })
	return list
}
