package auth

import (
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/store/storetest"
)

func newCode(t *testing.T, a *Authority, c *Caller, parent *Session) string {
	t.Helper()
	made, err := a.NewCode(c, parent)
	if err != nil {
		t.Fatal(err)
	}
	return made.Code
}

func redeems(a *Authority, code string) bool {
	_, _, err := a.Redeem(code, time.Now().Add(time.Hour))
	return err == nil
}

func signIn(t *testing.T, a *Authority, c *Caller, life time.Duration) (string, *Session) {
	t.Helper()
	secret, s, err := a.SignIn(t.Context(), c, time.Now().Add(life))
	if err != nil {
		t.Fatal(err)
	}
	return secret, s
}

func TestCodesAndSessionsRunOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := storetest.Open(t)
		a := open(t, db)
		_, c := grant(t, a, Terms{Name: "a", Scope: api.ScopeRead, TTL: time.Hour})
		early, late := newCode(t, a, c, nil), newCode(t, a, c, nil)
		short, parent := signIn(t, a, c, 10*time.Minute)
		long, _ := signIn(t, a, c, 12*time.Hour)
		time.Sleep(codeLife - time.Second)
		if !redeems(a, early) {
			t.Error("a code ended early")
		}
		if time.Sleep(time.Second); redeems(a, late) {
			t.Error("a code outlived its time")
		}
		if _, until, _ := a.Redeem(newCode(t, a, c, parent), time.Now().Add(time.Hour)); !until.Equal(parent.Expires) {
			t.Errorf("a session that ends at %v made one that ends at %v", parent.Expires, until)
		}
		if time.Sleep(10 * time.Minute); a.Session(short) != nil || a.Session(long) == nil || open(t, db).Session(long) == nil {
			t.Error("the short session must be over, and the long one not")
		}
		if time.Sleep(time.Hour); a.Session(long) != nil || open(t, db).Session(long) != nil {
			t.Error("a session outlived its token")
		}
		var rows int
		if err := db.QueryRowContext(t.Context(), `SELECT count(*) FROM sessions`).Scan(&rows); err != nil || rows != 0 {
			t.Errorf("%d sessions are still stored: %v", rows, err)
		}
	})
}

func TestOneTokenCrowdsOutOnlyItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := open(t, storetest.Open(t))
		_, quiet := grant(t, a, Terms{Name: "quiet", Scope: api.ScopeRead})
		_, busy := grant(t, a, Terms{Name: "busy", Scope: api.ScopeRead})
		quietCode, firstCode := newCode(t, a, quiet, nil), newCode(t, a, busy, nil)
		quietSession, _ := signIn(t, a, quiet, time.Hour)
		firstSession, _ := signIn(t, a, busy, time.Hour)
		time.Sleep(time.Second)
		for range maxSessions {
			newCode(t, a, busy, nil)
			signIn(t, a, busy, time.Hour)
		}
		if !redeems(a, quietCode) || a.Session(quietSession) == nil || redeems(a, firstCode) || a.Session(firstSession) != nil || len(a.codes.byDigest) != maxCodes {
			t.Error("the busy token's oldest must go, and no other")
		}
	})
}

func TestACodeIsRedeemedOnceAndEndsWithItsToken(t *testing.T) {
	a := open(t, storetest.Open(t))
	_, c := grant(t, a, Terms{Name: "a", Scope: api.ScopeRead})
	code, unused := newCode(t, a, c, nil), newCode(t, a, c, nil)
	var racers sync.WaitGroup
	var won atomic.Int32
	for range 8 {
		racers.Go(func() {
			if redeems(a, code) {
				won.Add(1)
			}
		})
	}
	racers.Wait()
	if _, err := a.RevokeToken(t.Context(), Daemon(), "a"); err != nil || won.Load() != 1 || redeems(a, unused) {
		t.Errorf("%d got in, or a revoked token's code did: %v", won.Load(), err)
	}
}
