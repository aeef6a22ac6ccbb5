package auth

import (
	"crypto/rand"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
)

// leasePrefix begins the name of a lease's caller. No token's name has a colon.
const leasePrefix = "lease:"

var leaseToken = regexp.MustCompile(`^(l[1-9]\d{0,17})\.[0-9a-f]{64}$`)

// Leases is where the callers of leases are kept.
type Leases interface {
	// Bearer returns the caller of a lease whose secret has a digest. It is nil, with no error, if there is none.
	Bearer(id, digest string) (*Caller, error)
	// Holder returns the caller of a lease, or nil.
	Holder(id string) *Caller
}

// UseLeases makes the tokens of leases count. Call it before the Authority is shared.
func (a *Authority) UseLeases(leases Leases) { a.leases = leases }

// NewLeaseSecret returns what follows the id and a dot in a lease's token.
func NewLeaseSecret() string {
	secret := make([]byte, 32)
	rand.Read(secret)
	return hex.EncodeToString(secret)
}

// ForLease returns the caller of a lease that has been granted, and what ends it before its time.
func ForLease(l api.Lease, digest string) (_ *Caller, end func(why error)) {
	c := &Caller{
		kind: kindLease, name: l.ID, credential: digest, scope: api.ScopeOperate,
		created: l.Granted, expires: l.Expires, androids: append([]int{}, slices.Sorted(slices.Values(l.Androids))...),
	}
	if l.Session != "" {
		c.scope = api.ScopeHandle
	}
	c.begin()
	return c, c.end
}

// Lease returns the id of the lease whose token the caller holds, or "". The caller may be nil.
func (c *Caller) Lease() string {
	if c == nil || c.kind != kindLease {
		return ""
	}
	return c.name
}

// IsLease reports whether a caller's name is that of a lease.
func IsLease(name string) bool { return strings.HasPrefix(name, leasePrefix) }

func (a *Authority) byLeaseToken(token string) (*Caller, error) {
	match := leaseToken.FindStringSubmatch(token)
	if match == nil || a.leases == nil {
		return nil, nil
	}
	return a.leases.Bearer(match[1], Digest(strings.TrimPrefix(token, match[1]+".")))
}
