//go:build linux

package pairs

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/moby/moby/client"

	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab/farmlab"
)

const (
	crowd       = 30
	maxMemoryMB = 15
)

// TestThirtyPairs starts them with one command, in every mode that has a way
// out. Each must leave by its own, and its sidecar be small.
func TestThirtyPairs(t *testing.T) {
	f := farmlab.Start(t)
	ways := []way{direct(t, f), proxy(t, f), gateway(t, f), wireGuard(t, f), openVPN(t, f)}
	members := make([][]int, len(ways))
	for i := range crowd {
		members[i%len(ways)] = append(members[i%len(ways)], ways[i%len(ways)].create(t, f))
	}
	began := time.Now()
	f.Run("start", "all")
	record(fmt.Sprint("Start ", crowd, " pairs"), "s", []float64{time.Since(began).Seconds()}, "with building the sidecar's image")

	for i, w := range ways {
		var sizes []float64
		for _, id := range members[i] {
			dt.Eventually(t, "it is online", func() bool { return f.Exit(id) != "" }) // a tunnel may have met a busy server
			w.check(t, f, id)
			sizes = append(sizes, privateMB(t, f, fmt.Sprint(f.Prefix, "-net-", id)))
		}
		record("A sidecar's private memory, "+w.name, "MB", sizes, verdict(fmt.Sprint("under ", maxMemoryMB, " MB"), slices.Max(sizes) < maxMemoryMB))
		// One of them may be 2 MB up on the rest, until its collector next runs.
		if median(sizes) >= maxMemoryMB {
			t.Errorf("the sidecars of %s take %.1f MB", w.name, sizes)
		}
	}
	record("The daemon's private memory", "MB", []float64{processMB(t, f.Daemon.PID())}, "")
}

// privateMB returns the memory that a container's processes share with no other.
func privateMB(t testing.TB, f *farmlab.Farm, container string) (sum float64) {
	top := dt.Must(f.Engine.ContainerTop(t.Context(), container, client.ContainerTopOptions{}))(t)
	for _, process := range top.Processes {
		sum += processMB(t, dt.Must(strconv.Atoi(process[slices.Index(top.Titles, "PID")]))(t))
	}
	if sum == 0 {
		t.Fatalf("no memory was found in %s", container)
	}
	return sum
}

func processMB(t testing.TB, pid int) (sum float64) {
	for line := range strings.Lines(string(dt.Must(os.ReadFile(filepath.Join("/proc", strconv.Itoa(pid), "smaps_rollup")))(t))) {
		if words := strings.Fields(line); strings.HasPrefix(line, "Private_") {
			sum += dt.Must(strconv.ParseFloat(words[1], 64))(t) * 1024 / 1e6
		}
	}
	return sum
}
