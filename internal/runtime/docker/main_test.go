package docker_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
	"github.com/superfarm/superfarm/lab/farmlab"
)

func TestMain(m *testing.M) {
	lab.Enclose()
	dt.Main(m)
}

// rig is the built sf on a real engine, with the stand-in for Android.
type rig struct {
	*farmlab.Farm
	t *testing.T
}

func start(t *testing.T, settings ...string) rig {
	t.Helper()
	t.Parallel()
	return rig{farmlab.Start(t, settings...), t}
}

// boot creates an Android with the flags of `sf create`, starts it and returns its id.
func (r rig) boot(flags ...string) int {
	r.t.Helper()
	id := strings.TrimSpace(r.Run(append([]string{"create", "--quiet"}, flags...)...))
	r.Run("start", id)
	return dt.Must(strconv.Atoi(id))(r.t)
}

// refuses runs a command that must fail, and say all of words.
func (r rig) refuses(command string, words ...string) {
	r.t.Helper()
	output, code := r.Try(strings.Fields(command)...)
	if code != 1 {
		r.t.Fatalf("sf %s ended with %d:\n%s", command, code, output)
	}
	r.holds("sf "+command, output, words...)
}

func (r rig) holds(what, text string, words ...string) {
	r.t.Helper()
	for _, word := range words {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), word) {
			r.t.Errorf("%s does not say %q:\n%s", what, word, text)
		}
	}
}

func (r rig) name(role string, id int) string { return fmt.Sprintf("%s-%s-%d", r.Prefix, role, id) }

func (r rig) docker(args ...string) string {
	r.t.Helper()
	return strings.TrimSpace(r.Engine.Docker(r.t, args...))
}

func (r rig) inspect(name string) container.InspectResponse {
	r.t.Helper()
	return dt.Must(r.Engine.ContainerInspect(r.t.Context(), name, client.ContainerInspectOptions{}))(r.t).Container
}

// life names the present run of the first Android's pair.
func (r rig) life() string {
	r.t.Helper()
	return r.inspect(r.name("android", 1)).State.StartedAt + r.inspect(r.name("net", 1)).State.StartedAt
}

// has checks which of a kind of thing the farm has in Docker, by their names without the prefix.
func (r rig) has(kind string, want ...string) {
	r.t.Helper()
	got := r.List(kind)
	for i := range got {
		got[i] = strings.TrimPrefix(got[i], r.Prefix+"-")
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		r.t.Errorf("the farm's %ss are %v, want %v", kind, got, want)
	}
}

// is reports whether a container exists and, unless state is empty, is in that state.
func (r rig) is(name, state string) bool {
	got, err := r.Engine.ContainerInspect(r.t.Context(), name, client.ContainerInspectOptions{})
	return err == nil && (state == "" || string(got.Container.State.Status) == state)
}
