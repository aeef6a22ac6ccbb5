//go:build linux

package pairs

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab/dockerlab"
	"github.com/superfarm/superfarm/lab/farmlab"
)

func millis(d time.Duration) float64 { return d.Seconds() * 1000 }

// A stopwatch runs while any call is under way, so that two at once count once.
type stopwatch struct {
	mu    sync.Mutex
	calls int
	last  time.Time
	total time.Duration
}

// add changes the number of calls, and returns the time so far.
func (s *stopwatch) add(calls int) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	if s.calls > 0 {
		s.total += now.Sub(s.last)
	}
	s.calls, s.last = s.calls+calls, now
	return s.total
}

// BenchmarkLease times, under each reset policy, the grant of a free Android and the
// time from a release until it is free again. Our share of that is what is left
// without the calls that change something in Docker.
func BenchmarkLease(b *testing.B) {
	var inDocker stopwatch
	engine := dockerlab.Shared(b)
	f := farmlab.New(b, engine, "docker.host="+engine.Front(b, func(r *http.Request, pass func()) {
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			inDocker.add(1)
			defer inDocker.add(-1)
		}
		pass()
	}))
	f.Serve()
	f.Run("create")
	f.Run("start", "1")
	f.Run("snapshot", "save", "1", "base")
	f.Run("set", "1", "reset.snapshot=base")
	for _, policy := range []string{api.ResetClean, api.ResetSnapshot} {
		b.Run(policy, func(b *testing.B) {
			f.Run("set", "1", "reset.policy="+policy)
			f.AwaitState(1, api.StateBooted)
			var grants, resets, own []float64
			for b.Loop() {
				began := time.Now()
				l := dt.Must(f.AcquireLease(b.Context(), api.LeaseTerms{}, nil))(b)
				grants = append(grants, millis(time.Since(began)))
				holder := f.WithToken(l.Token)
				marking := dt.Must(holder.Shell(b.Context(), dt.Command(1, "sh", "-c", "test ! -e /data/local/tmp/mark && touch /data/local/tmp/mark")))(b)
				if !dt.Must(holder.WaitTask(b.Context(), marking.ID, nil))(b).OK() {
					b.Fatal("the last holder's file is left")
				}

				began = time.Now()
				before := inDocker.add(0)
				dt.Must(holder.ReleaseLease(b.Context(), l.ID))(b)
				for tenancy := f.Android(1).Lease; tenancy != nil; tenancy = f.Android(1).Lease {
					if time.Sleep(2 * time.Millisecond); tenancy.State == api.TenancySetAside {
						b.Fatal(tenancy.Reason)
					}
				}
				took := time.Since(began)
				resets, own = append(resets, millis(took)), append(own, millis(took-inDocker.add(0)+before))
			}
			record("The grant of a lease, under "+policy, "ms", grants, verdict("under 50 ms", median(grants) < 50))
			record("Our share of a reset by "+policy, "ms", own, fmt.Sprintf("of %.0f ms", median(resets)))
		})
	}
}
