//go:build linux

package hosting_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	ht "github.com/superfarm/superfarm/internal/host/hosttest"
	"github.com/superfarm/superfarm/internal/hosting"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/internal/platform/task"
	"github.com/superfarm/superfarm/internal/runtime"
)

// metered has an Android that keeps a core and a half busy, and one whose memory alone is known.
type metered struct {
	androids
	started time.Time
	asked   int
}

func (m *metered) Measure(context.Context, *auth.Caller) (map[int]runtime.Reading, error) {
	m.asked++
	return map[int]runtime.Reading{
		1: {At: time.Now(), CPU: time.Second + time.Since(m.started)*3/2, Memory: 1 << 30},
		2: {At: time.Now(), Memory: 5},
	}, nil
}

type twoTasks struct{}

func (twoTasks) List(context.Context, *auth.Caller, task.Filter) ([]api.Task, error) {
	return make([]api.Task, 2), nil
}

func jsonHas(t *testing.T, v any, want string) {
	t.Helper()
	if got := string(dt.Must(json.Marshal(v))(t)); !strings.HasSuffix(got, want) {
		t.Errorf("got %s, want it to end in %s", got, want)
	}
}

func TestUsage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		farm := &metered{androids: androids{{State: api.StateBooted}, {State: api.StateStopped}}, started: time.Now()}
		u := &hosting.Usage{
			Machine: ht.New(t, ht.Size(3000, 1000, 2), ht.Files{"/proc/stat": "cpu  100 0 100 700 100 0 0 0 50 0\ncpu0 1 1 1 1 1 1 1 1 1 1\n"}),
			Home:    home.Dir("/no/such/home"), Farm: farm, Tasks: twoTasks{},
		}
		read := func(last int) api.Usage { return dt.Must(u.Read(t.Context(), auth.Admin("owner"), last))(t) }
		go u.Sample(t.Context())
		synctest.Wait()
		ht.Write(t, u.Machine, ht.Files{"/proc/stat": "cpu  200 10 130 1100 300 20 20 20 99 0\n"})
		time.Sleep(time.Second)
		if farm.asked > 0 {
			t.Error("Androids were measured for nobody")
		}
		jsonHas(t, read(0), `Z","cpu":25,"memory_used":2097152000,"memory_total":3145728000,"booted":1,"tasks":2}],`+
			`"androids":[{"id":1,"cpu":150,"memory":1073741824},{"id":2,"memory":5}]}`)
		if read(0); farm.asked != 2 {
			t.Errorf("two readers took %d readings", farm.asked)
		}

		// The host stops telling, and Android 1 has been restarted.
		ht.Write(t, u.Machine, ht.Files{"/proc/stat": "cpu x", "/proc/meminfo": "x"})
		time.Sleep(5 * time.Second)
		farm.started = time.Now()
		jsonHas(t, read(1), `Z","booted":1,"tasks":2}],"androids":[{"id":1,"memory":1073741824},{"id":2,"memory":5}]}`)

		time.Sleep(70 * time.Minute)
		all, last := read(0).Samples, read(3).Samples
		if len(all) != 720 || all[719].Time.Sub(all[0].Time) != time.Hour-5*time.Second || len(last) != 3 || time.Since(last[2].Time) > 5*time.Second {
			t.Errorf("%d samples from %v, and the last are %v", len(all), all[0].Time, last)
		}
	})
}
