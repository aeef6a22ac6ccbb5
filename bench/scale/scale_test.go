package scale

import (
	"context"
	"flag"
	"fmt"
	"iter"
	"net/http"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
)

var (
	idleFor  = flag.Duration("idle", 30*time.Second, "how long an idle farm is watched")
	rounds   = flag.Int("rounds", 3, "how often a flow or a restart is timed")
	parallel = flag.Int("parallel", 8, "the setting automation.max_parallel")
)

// A figure is something that was measured. Its unit says what.
type figure struct {
	value float64
	unit  string
}

// BenchmarkScale takes every figure on one farm of each size. Run it with -benchtime=1x.
func BenchmarkScale(b *testing.B) {
	for _, count := range []int{10, 100, 1000, 4000} {
		b.Run(fmt.Sprint("androids=", count), func(b *testing.B) {
			for _, f := range survey(b, startDevices(b, count, givingWay), *idleFor, *rounds) {
				b.ReportMetric(f.value, f.unit)
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

// TestSurvey keeps the benchmark working. It judges no speed.
func TestSurvey(t *testing.T) {
	for _, f := range survey(t, startDevices(t, 4, asEquals), 0, 1) {
		if strings.HasSuffix(f.unit, "-ms") && f.value <= 0 {
			t.Errorf("%s is %g", f.unit, f.value)
		}
	}
}

func survey(t testing.TB, d *devices, idle time.Duration, rounds int) (figures []figure) {
	r := newRig(t, d, fmt.Sprint("automation.max_parallel=", *parallel))
	empty := r.usage()
	r.attach()
	figures = append(figures, r.idle("idle", empty, idle)...)
	figures = append(figures, r.list())
	r.flowOnAll() // it starts each Android's reader
	figures = append(figures, r.flows(rounds)...)
	figures = append(figures, r.idle("used", empty, idle)...)
	figures = append(figures, r.trouble(rounds)...)
	return append(figures, r.restarts(rounds))
}

// idle measures a farm that is left alone, beside what its daemon took with no Android.
func (r *rig) idle(name string, empty usage, watch time.Duration) []figure {
	before, began := r.usage(), time.Now()
	time.Sleep(watch)
	after, count := r.usage(), float64(r.count)
	return []figure{
		{after.resident / 1e6, name + "-MB"},
		{(after.resident - empty.resident) / 1e3 / count, name + "-KB/android"},
		{(after.goroutines - empty.goroutines) / count, name + "-goroutines/android"},
		{(after.files - empty.files) / count, name + "-files/android"},
		{100 * (after.cpu - before.cpu).Seconds() / time.Since(began).Seconds(), name + "-%core"},
	}
}

func (r *rig) list() figure {
	times := make([]time.Duration, 21)
	for i := range times {
		var output string
		if output, times[i] = r.cli("ls"); strings.Count(output, "booted") != r.count {
			r.t.Fatalf("sf ls does not list %d as booted: %s", r.count, output)
		}
	}
	return figure{percentile(times, 0.5), "ls-ms"}
}

// readGap is the pause between two requests. The kinds of read take turns.
const readGap = 12 * time.Millisecond

// flows times the flow on all Androids: alone, and then while the API is read.
func (r *rig) flows(rounds int) []figure {
	before, times := r.usage(), make([]time.Duration, rounds)
	for i := range times {
		times[i] = r.flowOnAll()
	}
	figures := []figure{
		{percentile(times, 0.5), "flow-ms"},
		{(r.usage().cpu - before.cpu).Seconds() * 1000 / float64(rounds*r.count), "flow-cpu-ms/android"},
	}

	reads := []struct {
		name, path string
		times      []time.Duration
	}{
		{name: "android", path: "/api/instances/1"},
		{name: "androids", path: "/api/instances"},
		{name: "active", path: "/api/tasks?active=true"},
		{name: "history", path: "/api/tasks?limit=3"},
	}
	ctx, stop := context.WithCancel(r.t.Context())
	defer stop()
	web := &http.Client{Transport: new(http.Transport)}
	defer web.CloseIdleConnections()
	var reading errgroup.Group
	reading.Go(func() error {
		for n := 0; n < len(reads) || ctx.Err() == nil; n++ {
			next := &reads[n%len(reads)]
			took, err := r.read(r.t.Context(), web, next.path)
			if err != nil {
				return err
			}
			next.times = append(next.times, took)
			time.Sleep(readGap)
		}
		return nil
	})
	// For as long on a small farm as on a large one, or there would be too few reads for a 99th percentile.
	for began, n := time.Now(), 0; n < rounds || time.Since(began) < time.Duration(rounds-1)*5*time.Second; n++ {
		r.flowOnAll()
	}
	stop()
	check(r.t, reading.Wait())
	for _, read := range reads {
		figures = append(figures, figure{percentile(read.times, 0.5), read.name + "-p50-ms"}, figure{percentile(read.times, 0.99), read.name + "-p99-ms"})
	}
	return figures
}

// trouble times a flow on all until all but Android 1 are done, with and without
// trouble: then 1 hangs, and the viewers of a wall and of the farm's events have stopped reading.
func (r *rig) trouble(rounds int) []figure {
	calm, troubled := make([]time.Duration, rounds), make([]time.Duration, rounds)
	for i := range rounds {
		calm[i] = r.flowOnOthers()

		leaveWall, leaveEvents := stall(r.t, r.Frames(r.t.Context(), api.FrameWatch{IDs: []int{2, 3, 4}})), stall(r.t, r.Events(r.t.Context()))
		check(r.t, r.devices.hang(1, true))
		troubled[i] = r.flowOnOthers()
		check(r.t, r.devices.hang(1, false))
		leaveWall()
		leaveEvents()
	}
	return []figure{{percentile(calm, 0.5), "calm-ms"}, {percentile(troubled, 0.5), "troubled-ms"}}
}

// stall takes the first thing from a stream, and no more until leave closes it.
func stall[T any](t testing.TB, stream iter.Seq2[T, error]) (leave func()) {
	next, leave := iter.Pull2(stream)
	_, err, _ := next()
	check(t, err)
	return leave
}

func (r *rig) flowOnOthers() (took time.Duration) {
	ctx, began := r.t.Context(), time.Now()
	run := dt.Must(r.StartRun(ctx, api.RunRequest{Selector: "all", Name: "examples/add-note"}))(r.t)
	ended := dt.Must(r.FollowTask(ctx, run.ID, func(now api.Task) {
		if _, first := now.Results[1]; took == 0 && (now.Current == r.count || now.Current == r.count-1 && !first) {
			took = time.Since(began)
			dt.Must(r.CancelTask(ctx, run.ID))(r.t)
		}
	}))(r.t)
	for _, id := range ended.Failed {
		if id != 1 {
			r.t.Fatalf("Android %d: %s", id, ended.Results[id].Detail)
		}
	}
	return took
}

// restarts times a new daemon from its start until it has all Androids back.
func (r *rig) restarts(rounds int) figure {
	times := make([]time.Duration, rounds)
	for i := range times {
		r.halt()
		began := time.Now()
		r.serve()
		r.awaitBooted()
		times[i] = time.Since(began)
	}
	return figure{percentile(times, 0.5), "restart-ms"}
}
