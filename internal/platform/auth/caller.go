// Package auth knows who is calling and what they were granted.
package auth

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
)

const (
	// OwnerName is the name under which the holder of the farm's own token acts.
	OwnerName = "owner"
	// AnonymousName is that of a caller with no token, while none is asked for.
	AnonymousName = "anonymous"
)

// Caller is whoever a service call is made for: one grant, for as long as it
// lasts. Every service method takes one and checks it.
type Caller struct {
	kind       kind
	name       string
	credential string
	scope      api.Scope
	created    time.Time
	expires    time.Time
	access     access

	// life ends, with the reason as its cause, when the grant does.
	life context.Context
	end  func(error)

	mu       sync.RWMutex
	androids []int // sorted; nil means all
	// source, if not nil, is the caller that this one was derived from, and has the Androids.
	source *Caller
}

// kind is the kind of credential behind a grant.
type kind string

const (
	kindToken kind = "token"
	kindADB   kind = "adb"
	kindLease kind = "lease"
)

// Daemon returns a caller for what the daemon does on its own account.
func Daemon() *Caller { return Admin("daemon") }

// Admin returns a caller who may do everything and is never revoked.
func Admin(name string) *Caller {
	return &Caller{name: name, scope: api.ScopeAdmin, life: context.Background()}
}

// Lend returns a caller with the same name, Androids and lifetime, and another
// scope. It has no credential, so nobody can sign in as it. It is for the gate,
// which decides call by call what an agent may do.
func (c *Caller) Lend(scope api.Scope) *Caller {
	return &Caller{kind: c.kind, name: c.name, scope: scope, created: c.created, expires: c.expires, life: c.life, source: cmp.Or(c.source, c)}
}

// IsLent reports whether the caller acts for a model, under a token of any scope.
func (c *Caller) IsLent() bool { return c.source != nil }

// IsAgent reports whether the caller was lent to an assistant's token, which can act only through the gate.
func (c *Caller) IsAgent() bool { return c.source != nil && c.source.scope == api.ScopeAssistant }

// reach returns the caller's Androids, which are replaced and never changed in place.
func (c *Caller) reach() []int {
	c = cmp.Or(c.source, c)
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.androids
}

// begin starts the life of a grant that can be revoked or can expire.
func (c *Caller) begin() *Caller {
	life, revoke := context.WithCancelCause(context.Background())
	c.life, c.end = life, revoke
	if !c.expires.IsZero() {
		var stop context.CancelFunc
		c.life, stop = context.WithDeadlineCause(life, c.expires, c.expiry())
		c.end = func(why error) { revoke(why); stop() }
	}
	return c
}

func (c *Caller) expiry() error {
	if c.kind == kindLease {
		return api.Errorf(api.CodeLeaseEnded, "%s expired at %s; acquire another", c.noun(), c.expires.Format(time.RFC3339))
	}
	return api.Errorf(api.CodeUnauthorized, "%s expired at %s; ask the farm's owner for a new one", c.noun(), c.expires.Format(time.RFC3339))
}

func (c *Caller) noun() string {
	switch c.kind {
	case kindADB:
		return "the ADB key " + c.name
	case kindLease:
		return "the lease " + c.name
	}
	return "the token " + c.name
}

// Name identifies the caller in tasks and in the audit log.
func (c *Caller) Name() string {
	switch c.kind {
	case kindADB:
		return "adb:" + c.name
	case kindLease:
		return leasePrefix + c.name
	}
	return c.name
}

// Scope returns how much the caller may do.
func (c *Caller) Scope() api.Scope { return c.scope }

// Since returns when the grant was made. It is zero for the owner.
func (c *Caller) Since() time.Time { return c.created }

// Err says why the grant has ended, or is nil while it lasts.
func (c *Caller) Err() error {
	if err := context.Cause(c.life); err != nil {
		return err
	}
	// Timers stand still while a machine sleeps; the calendar does not.
	if !c.expires.IsZero() && !time.Now().Before(c.expires) {
		return c.expiry()
	}
	return nil
}

// Has reports whether the caller's scope includes need. Admin includes every
// scope and operate includes read; assistant stands apart.
func (c *Caller) Has(need api.Scope) bool {
	return c.scope == need || c.scope == api.ScopeAdmin || c.scope == api.ScopeOperate && need == api.ScopeRead
}

// Require refuses a caller whose grant has ended or whose scope lacks need.
// The refusal says that it is needed in order to do what.
func (c *Caller) Require(need api.Scope, what string) error {
	if err := c.Err(); err != nil {
		return err
	}
	if !c.Has(need) {
		return api.Errorf(api.CodeForbidden, "%s has the scope %s, and it takes %s to %s", c.noun(), c.scope, need, what).With("scope", need)
	}
	return nil
}

// ReachesAll reports whether the grant covers every Android, present and future.
func (c *Caller) ReachesAll() bool { return c.reach() == nil }

// Reaches reports whether the grant covers an Android.
func (c *Caller) Reaches(id int) bool {
	androids := c.reach()
	_, found := slices.BinarySearch(androids, id)
	return found || androids == nil
}

// Bind returns a context that also ends, with the reason as its cause, when the
// grant is revoked or expires.
func (c *Caller) Bind(parent context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	if err := c.Err(); err != nil {
		cancel(err)
	}
	stop := context.AfterFunc(c.life, func() { cancel(context.Cause(c.life)) })
	return ctx, func(why error) { stop(); cancel(why) }
}

// Grant describes what the caller was granted.
func (c *Caller) Grant() api.Grant {
	androids := c.reach()
	name := c.name
	if c.kind == kindLease {
		name = c.Name()
	}
	return api.Grant{
		Name:        name,
		Scope:       c.scope,
		AllAndroids: androids == nil,
		Androids:    append([]int{}, androids...),
		Created:     c.created,
		Expires:     c.expires,
		Expired:     c.Err() != nil,
	}
}
