//go:build linux

package pairs

import (
	"fmt"
	"net/http"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/superfarm/superfarm/lab/dockerlab"
	"github.com/superfarm/superfarm/lab/farmlab"
)

// BenchmarkStart times `sf start` of a new Android. Docker's share is the time
// of the calls that change something, which the farm makes one after another.
func BenchmarkStart(b *testing.B) {
	for _, begin := range []func(testing.TB, *farmlab.Farm) way{direct, proxy, wireGuard, openVPN} {
		b.Run("", func(b *testing.B) {
			var inDocker atomic.Int64
			engine := dockerlab.Shared(b)
			f := farmlab.New(b, engine, "docker.host="+engine.Front(b, func(r *http.Request, pass func()) {
				began := time.Now()
				if pass(); r.Method == http.MethodPost || r.Method == http.MethodPut {
					inDocker.Add(int64(time.Since(began)))
				}
			}))
			f.Serve()
			w := begin(b, f)
			round := func() (all, own float64) {
				id := w.create(b, f)
				inDocker.Store(0)
				began := time.Now()
				f.Run("start", strconv.Itoa(id))
				took, dockers := time.Since(began), time.Duration(inDocker.Load())
				w.check(b, f, id)
				f.Run("rm", "--yes", "--no-backup", strconv.Itoa(id))
				return took.Seconds() * 1000, (took - dockers).Seconds() * 1000
			}
			round() // it builds the sidecar's image
			var all, own []float64
			for b.Loop() {
				a, o := round()
				all, own = append(all, a), append(own, o)
			}
			record("Our share of a start, "+w.name, "ms", own, fmt.Sprintf("of %.0f ms; %s", median(all), verdict("under 1 s", median(own) < 1000)))
		})
	}
}
