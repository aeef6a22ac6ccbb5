package farm

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/runtime"
)

func TestRetryOfAKeeper(t *testing.T) {
	r := retry{costly: true}
	pauses := func(times int, err error) string {
		var all []time.Duration
		for range times {
			_, _ = r.failed(err)
			all = append(all, r.pause)
		}
		return fmt.Sprint(all)
	}
	check := func(what, got, want string) {
		t.Helper()
		if got != want {
			t.Errorf("%s: got %s, want %s", what, got, want)
		}
	}
	check("no Docker", pauses(8, api.Errorf(api.CodeUnavailable, "stopped")), "[1s 2s 4s 8s 16s 32s 1m0s 1m0s]")
	check("a wrong password", pauses(1, api.Errorf(api.CodeRefused, "auth_failed")), "[5m0s]")
	r.held(time.Minute)
	check("reboots", pauses(3, runtime.ErrRebooted), "[0s 0s 0s]")
	r.held(time.Minute)
	check("a crash loop", pauses(3, runtime.ErrDied), "[0s 2s 4s]")
	r.held(time.Minute)
	check("which a short run does not end", pauses(70, runtime.ErrDied)[:44], "[8s 16s 32s 1m4s 2m8s 4m16s 5m0s 5m0s 5m0s 5")
	check("however long it goes on", r.pause.String(), "5m0s")
	r.held(time.Hour)
	check("a crash after a long run", pauses(1, runtime.ErrDied), "[0s]")
}

func TestTurnstile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turns, began := newTurnstile(2), time.Now()
		pass := func(ctx context.Context, refusal error, at time.Duration) func() {
			t.Helper()
			booted, err := turns.pass(ctx, time.Second, func() error { return refusal })
			if !errors.Is(err, refusal) || time.Since(began) != at {
				t.Fatalf("got %v at %s, want %v at %s", err, time.Since(began), refusal, at)
			}
			return booted
		}
		first := pass(t.Context(), nil, 0)
		pass(t.Context(), errors.New("no room"), time.Second) // which takes no turn
		pass(t.Context(), nil, time.Second)

		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		pass(impatient, context.DeadlineExceeded, 2*time.Second)
		time.AfterFunc(8*time.Second, first)
		pass(t.Context(), nil, 10*time.Second)
	})
}
