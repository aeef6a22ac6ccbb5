package auth

import (
	"context"
	"database/sql"
	"io/fs"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/store/storetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func open(t *testing.T, db *sql.DB) *Authority {
	t.Helper()
	a, err := Open(t.Context(), db, func() (string, error) { return "the owner's", nil })
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func grant(t *testing.T, a *Authority, terms Terms) (string, *Caller) {
	t.Helper()
	made, err := a.CreateToken(t.Context(), Daemon(), terms)
	if err != nil {
		t.Fatal(err)
	}
	caller, err := a.Authenticate(made.Token)
	if err != nil {
		t.Fatal(err)
	}
	return made.Token, caller
}

func TestScopes(t *testing.T) {
	all := []api.Scope{api.ScopeRead, api.ScopeOperate, api.ScopeAssistant, api.ScopeAdmin}
	for scope, want := range map[api.Scope][]api.Scope{
		api.ScopeRead:      {api.ScopeRead},
		api.ScopeOperate:   {api.ScopeRead, api.ScopeOperate},
		api.ScopeAssistant: {api.ScopeAssistant},
		api.ScopeAdmin:     all,
	} {
		c := &Caller{scope: scope, life: t.Context()}
		for _, need := range all {
			if got := c.Require(need, "try") == nil; got != slices.Contains(want, need) {
				t.Errorf("%s has %s: %v", scope, need, got)
			}
		}
	}
}

func TestATokenIsStoredOnlyAsADigest(t *testing.T) {
	db := storetest.Open(t)
	token, _ := grant(t, open(t, db), Terms{Name: "ci", Scope: api.ScopeOperate, Androids: []int{3, 1}, TTL: time.Hour})
	var stored string
	if err := db.QueryRow(`SELECT credential FROM grants`).Scan(&stored); err != nil || strings.Contains(stored, token[3:20]) {
		t.Fatalf("stored %q, %v", stored, err)
	}

	restarted := open(t, db)
	c, err := restarted.Authenticate(token)
	if err != nil || c.Name() != "ci" || !c.Reaches(1) || c.Reaches(2) || c.Grant().Expires.IsZero() {
		t.Fatalf("after a restart: %+v, %v", c, err)
	}
	for _, wrong := range []string{stored, "", token + "x", token[:len(token)-1]} {
		if _, err := restarted.Authenticate(wrong); api.CodeOf(err) != api.CodeUnauthorized {
			t.Errorf("%q: %v", wrong, err)
		}
	}
}

func TestAGrantsEndCutsWhatIsBoundToIt(t *testing.T) {
	a := open(t, storetest.Open(t))
	token, revoked := grant(t, a, Terms{Name: "revoked", Scope: api.ScopeRead})
	_, lasting := grant(t, a, Terms{Name: "lasting", Scope: api.ScopeRead})
	expiring, err := a.add(t.Context(), Daemon(), kindToken, Digest("brief"), Terms{Name: "brief", Scope: api.ScopeRead, TTL: 20 * time.Millisecond})
	if err != nil {
		t.Fatal(err)
	}
	bind := func(c *Caller) context.Context {
		ctx, cancel := c.Bind(t.Context())
		t.Cleanup(func() { cancel(nil) })
		return ctx
	}
	cut, control := map[string]context.Context{"revoked": bind(revoked), "expired": bind(expiring)}, bind(lasting)
	if _, err := a.RevokeToken(t.Context(), Daemon(), "revoked"); err != nil {
		t.Fatal(err)
	}
	for word, ctx := range cut {
		if <-ctx.Done(); !strings.Contains(context.Cause(ctx).Error(), word) {
			t.Errorf("%s: the cause is %v", word, context.Cause(ctx))
		}
	}
	for _, dead := range []string{token, "brief"} {
		if _, err := a.Authenticate(dead); err == nil {
			t.Errorf("%q still works", dead)
		}
	}
	if control.Err() != nil {
		t.Error("another token was cut too")
	}
}

func TestRevokingNeedsNoDisk(t *testing.T) {
	db := storetest.Open(t)
	a := open(t, db)
	token, c := grant(t, a, Terms{Name: "leaked", Scope: api.ScopeRead})
	if _, err := a.RevokeToken(t.Context(), Daemon(), token); api.CodeOf(err) != api.CodeValidation || strings.Contains(err.Error(), token) {
		t.Errorf("revoking by the token itself: %v", err)
	}
	if a.Holder("leaked", c.Since()) != c || a.Holder("leaked", c.Since().Add(-time.Second)).Err() == nil {
		t.Error("the holder of a name is wrong")
	}
	db.Close()
	if _, err := a.RevokeToken(t.Context(), Daemon(), "leaked"); err == nil || !strings.Contains(err.Error(), "until the daemon restarts") {
		t.Errorf("got %v", err)
	}
	if _, err := a.Authenticate(token); err == nil {
		t.Error("it still works")
	}
}

func TestForgottenAndroidsStayForgotten(t *testing.T) {
	db := storetest.Open(t)
	a := open(t, db)
	token, _ := grant(t, a, Terms{Name: "one", Scope: api.ScopeOperate, Androids: []int{4}})
	if err := a.Forget(t.Context(), 4); err != nil {
		t.Fatal(err)
	}
	for _, authority := range []*Authority{a, open(t, db)} {
		// An empty set must not turn into "all".
		if c, err := authority.Authenticate(token); err != nil || c.Reaches(4) || c.Reaches(5) || c.ReachesAll() {
			t.Errorf("got %+v, %v", c.Grant(), err)
		}
	}
}

func TestRefusedGrants(t *testing.T) {
	a := open(t, storetest.Open(t))
	_, operator := grant(t, a, Terms{Name: "taken", Scope: api.ScopeOperate})
	for want, terms := range map[string]Terms{
		"exists already": {Name: "TAKEN", Scope: api.ScopeRead},
		"farm itself":    {Name: "Owner", Scope: api.ScopeRead},
		"letters":        {Name: "adb:x", Scope: api.ScopeRead},
		"scope":          {Name: "x", Scope: "root"},
		"cannot be held": {Name: "x", Scope: api.ScopeAdmin, Androids: []int{1}},
	} {
		if _, err := a.CreateToken(t.Context(), Daemon(), terms); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v, want %q", terms, err, want)
		}
	}
	if _, err := a.CreateToken(t.Context(), operator, Terms{Name: "x", Scope: api.ScopeRead}); api.CodeOf(err) != api.CodeForbidden {
		t.Errorf("an operator made a token: %v", err)
	}
}

func TestTheOwnersTokenFollowsItsFile(t *testing.T) {
	token, failure := "first", error(nil)
	a, err := Open(t.Context(), storetest.Open(t), func() (string, error) { return token, failure })
	if err != nil {
		t.Fatal(err)
	}
	first, err := a.Authenticate("first")
	if err != nil || first.Scope() != api.ScopeAdmin {
		t.Fatal(first, err)
	}
	token, failure = "", &fs.PathError{Op: "open", Err: syscall.EMFILE}
	if err := a.Recheck(first); err != nil {
		t.Errorf("a passing failure ended it: %v", err)
	}
	token, failure = "second", nil
	if _, err := a.Authenticate("first"); err == nil || first.Err() == nil {
		t.Error("the replaced token lives on")
	}
	token, failure = "", fs.ErrNotExist
	for _, guess := range []string{"", "second"} {
		if _, err := a.Authenticate(guess); err == nil {
			t.Errorf("with no token file, %q is the owner", guess)
		}
	}
}
