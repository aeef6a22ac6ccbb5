// Package scale measures what many Androids cost the daemon. That is the built sf
// in a process of its own, and the Androids are simulated in another.
package scale

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/lab"
)

func TestMain(m *testing.M) {
	dir := os.Getenv(devicesEnv)
	if dir == "" {
		dt.Main(m)
		return
	}
	count, _ := strconv.Atoi(os.Args[1])
	if err := serveDevices(dir, count); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// attachedAtOnce is the most that one request takes.
const attachedAtOnce = 256

// rig is a farm, and its owner's client.
type rig struct {
	*client.Client
	t       testing.TB
	sf      string
	home    home.Dir
	token   string
	devices *devices
	count   int
	halt    func()
}

// newRig starts a daemon with no Androids. Attach gives it the devices.
func newRig(t testing.TB, d *devices, settings ...string) *rig {
	r := &rig{t: t, sf: lab.BuildIn(t, t.TempDir(), lab.SF), home: dt.New(t, settings...).Home, devices: d, count: len(d.addresses)}
	r.serve()
	return r
}

func (r *rig) serve() {
	// It is stopped when its shell's input ends, and so also if this process is killed.
	cmd := exec.Command("sh", "-c", `"$0" --home "$1" serve & exec >&-; read -r _; kill $!; wait $!`, r.sf, string(r.home))
	in, out := dt.Must(cmd.StdinPipe())(r.t), dt.Must(cmd.StdoutPipe())(r.t)
	check(r.t, cmd.Start())
	r.halt = sync.OnceFunc(func() { check(r.t, errors.Join(in.Close(), cmd.Wait())) })
	r.t.Cleanup(r.halt)
	words := strings.Fields(dt.Must(bufio.NewReader(out).ReadString('\n'))(r.t))
	r.token = dt.Must(r.home.ReadToken())(r.t)
	r.Client = dt.Must(client.New(words[len(words)-1], r.token))(r.t)
	r.t.Cleanup(r.Close)
}

func (r *rig) attach() {
	for some := range slices.Chunk(r.devices.addresses, attachedAtOnce) {
		if failed := dt.Must(r.Attach(r.t.Context(), api.AttachRequest{Targets: some}))(r.t).Failed; len(failed) > 0 {
			r.t.Fatal(failed[0].Message)
		}
	}
	r.awaitBooted()
}

func (r *rig) awaitBooted() {
	booted := map[int]bool{}
	ctx, cancel := context.WithTimeout(r.t.Context(), 2*time.Minute)
	defer cancel()
	for event, err := range r.Events(ctx) {
		check(r.t, err)
		for _, android := range event.Instances {
			if booted[android.ID] = true; android.State != api.StateBooted {
				delete(booted, android.ID)
			}
		}
		if len(booted) == r.count {
			return
		}
	}
}

// cli runs sf, and returns what it printed and how long it took.
func (r *rig) cli(args ...string) (string, time.Duration) {
	began := time.Now()
	output, err := exec.Command(r.sf, append([]string{"--home", string(r.home)}, args...)...).CombinedOutput()
	if err != nil {
		r.t.Fatalf("sf %s: %v\n%s", args, err, output[max(0, len(output)-2000):])
	}
	return string(output), time.Since(began)
}

// flowOnAll returns how long the flow of seven steps took.
func (r *rig) flowOnAll() time.Duration {
	output, took := r.cli("auto", "run", "examples/add-note", "all")
	if !strings.Contains(output, fmt.Sprintf("passed on %[1]d of %[1]d", r.count)) {
		r.t.Fatalf("not all passed: %s", output)
	}
	return took
}

// read returns how long the whole answer to a GET took to arrive.
func (r *rig) read(ctx context.Context, web *http.Client, path string) (time.Duration, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, r.URL()+path, nil)
	if err != nil {
		return 0, err
	}
	req.Header.Set("Authorization", "Bearer "+r.token)
	began := time.Now()
	answer, err := web.Do(req)
	if err != nil {
		return 0, err
	}
	defer answer.Body.Close()
	if answer.StatusCode != http.StatusOK {
		return 0, fmt.Errorf("GET %s: %s", path, answer.Status)
	}
	_, err = io.Copy(io.Discard, answer.Body)
	return time.Since(began), err
}

// usage is what the daemon's /metrics say of its process.
type usage struct {
	// heap is the size at which Go will next collect, which is twice what was alive at the last time.
	resident, heap    float64
	goroutines, files float64
	cpu               time.Duration
}

func (r *rig) usage() usage {
	gauges := map[string]float64{}
	for line := range bytes.Lines(dt.Must(r.Metrics(r.t.Context()))(r.t)) {
		name, value, _ := strings.Cut(strings.TrimSpace(string(line)), " ")
		gauges[name], _ = strconv.ParseFloat(value, 64) // comments have none
	}
	return usage{
		resident: gauges["process_resident_memory_bytes"], heap: gauges["go_memstats_next_gc_bytes"],
		goroutines: gauges["go_goroutines"], files: gauges["process_open_fds"],
		cpu: time.Duration(gauges["process_cpu_seconds_total"] * float64(time.Second)),
	}
}

// percentile returns, in milliseconds, the time that a share of times do not exceed.
func percentile(times []time.Duration, share float64) float64 {
	return slices.Sorted(slices.Values(times))[int(share*float64(len(times)-1)+0.5)].Seconds() * 1000
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
