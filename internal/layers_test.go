// Package internal_test holds the module to its layers.
package internal_test

import (
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

const module = "github.com/superfarm/superfarm/"

// A set names packages by their folders. "a/..." is a and all below it.
type set []string

func (s set) has(pkg string) bool {
	return slices.ContainsFunc(s, func(pattern string) bool {
		root, tree := strings.CutSuffix(pattern, "/...")
		return pkg == root || tree && strings.HasPrefix(pkg, root+"/")
	})
}

// layers runs from the top down. A package imports from its own layer and from
// those below. What it needs from above is an interface that it declares and
// the daemon wires.
var layers = []struct {
	name     string
	packages set
	why      string
}{
	{"main", set{"cmd/...", "release"}, "only the program joins the CLI to the daemon"},
	{"wiring", set{"internal/daemon"}, "it alone knows every part, so that each can be built without the rest"},
	{"doors", set{"internal/cli/...", "internal/server", "internal/panel", "internal/adbport", "internal/mcp/..."}, "a door only translates, so an action is the same through each"},
	{"ai", set{"internal/ai/..."}, "an agent reaches the services only through the gate"},
	{"services", set{"internal/admin", "internal/oauth", "internal/apps", "internal/automation", "internal/automation/catalog", "internal/automation/mend", "internal/automation/schedule", "internal/automation/teach", "internal/backup/...", "internal/channel/...", "internal/lease/...", "internal/control/...", "internal/desktop", "internal/helpers", "internal/live/...", "internal/stills", "internal/media/...", "internal/hosting", "internal/images", "internal/network", "internal/playback", "internal/secrets", "internal/workdir/...", "internal/ingress"}, "they act on Androids that the farm hands them"},
	{"farm", set{"internal/farm"}, "all access to a device passes it, whatever the service"},
	{"runtimes", set{"internal/runtime/..."}, "they start and reach one Android, and the farm decides when"},
	{"host", set{"internal/host/..."}, "it reads and sets up the machine, and needs no daemon"},
	{"sidecar", set{"internal/network/router", "internal/network/tunnel", "internal/network/proxy"}, "it runs in a container, and knows only the Config that it is sent"},
	{"network", set{"internal/network/exit", "internal/network/vpn", "internal/network/sidecar"}, "it says what a sidecar is to do, wherever that runs"},
	{"simulator", set{"internal/simdroid/..."}, "it knows Android, not the farm, so it cannot be bent to suit the farm"},
	{"flows", set{"internal/automation/...", "internal/ai/view"}, "a flow is checked and run without a farm"},
	{"android", set{"internal/android/..."}, "it knows Android, not the farm, and works on any device"},
	{"platform", set{"internal/platform/..."}, "it knows nothing of devices"},
	{"client", set{"client"}, "it is public: other modules cannot use internal packages, and must not build the daemon"},
	{"api", set{"api"}, "it is public, and the vocabulary of all the rest"},
}

// bans are the imports that point down and are still wrong.
var bans = []struct {
	from, to set
	why      string
}{
	{
		set{"internal/cli/..."},
		set{
			"internal/server", "internal/adbport", "internal/admin", "internal/automation", "internal/automation/engine",
			"internal/control/...", "internal/playback", "internal/farm", "internal/runtime/...", "internal/simdroid/...",
			"internal/apps", "internal/images", "internal/network", "internal/workdir", "internal/ingress", "internal/ai/bridge", "internal/network/exit",
			"internal/android/device", "internal/platform/auth", "internal/platform/store", "internal/platform/task",
		},
		"the CLI goes through client, so that it works on a remote farm and passes the API's checks",
	},
	{
		set{"internal/automation/...", "internal/control/...", "internal/live/...", "internal/stills", "internal/farm", "internal/runtime", "internal/runtime/phone", "internal/runtime/docker/...", "internal/runtime/kube/...", "internal/runtime/pair"},
		set{"internal/simdroid/...", "internal/runtime/sim", "internal/playback"},
		"what drives a device must not know that it is simulated, or it may work on nothing else",
	},
	{
		set{"internal/android/...", "internal/simdroid/...", "internal/automation/engine", "internal/automation/flow"},
		set{
			"internal/platform/audit", "internal/platform/auth", "internal/platform/config", "internal/platform/event",
			"internal/platform/home", "internal/platform/store", "internal/platform/task", "internal/platform/vault", "client",
		},
		"these keep the farm's state, of which Android knows nothing",
	},
}

// supportsTests reports whether a package is outside the layers: it may import
// anything, and only tests and its like may import it.
func supportsTests(pkg string) bool {
	return set{"lab/...", "bench/..."}.has(pkg) || strings.HasSuffix(pkg, "test") && pkg != "internal/android/selftest"
}

// layerOf prefers a layer that names the package to one that has a tree around it.
func layerOf(pkg string) int {
	for i, layer := range layers {
		if slices.Contains(layer.packages, pkg) {
			return i
		}
	}
	for i, layer := range layers {
		if layer.packages.has(pkg) {
			return i
		}
	}
	return -1
}

// objection says why one package may not import another, or returns "".
func objection(from, to string) string {
	if supportsTests(to) {
		return "only tests may"
	}
	if low, high := layerOf(from), layerOf(to); high >= 0 && high < low {
		return fmt.Sprintf("layer %q is below %q: %s", layers[low].name, layers[high].name, layers[low].why)
	}
	for _, ban := range bans {
		if ban.from.has(from) && ban.to.has(to) {
			return ban.why
		}
	}
	return ""
}

// imports returns each package's imports from this module, tests aside. It reads
// the files itself, so that those for other systems count too.
func imports(t *testing.T, tree fs.FS) map[string][]string {
	t.Helper()
	graph := map[string][]string{}
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name()[0] == '.' || entry.Name() == "testdata" || entry.Name() == "node_modules"):
			return fs.SkipDir
		case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		source, err := fs.ReadFile(tree, name)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ImportsOnly)
		if err != nil {
			return err
		}
		found := graph[path.Dir(name)]
		for _, spec := range file.Imports {
			if to, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, "\"`"), module); ours && !slices.Contains(found, to) {
				found = append(found, to)
			}
		}
		graph[path.Dir(name)] = found
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return graph
}

func violations(graph map[string][]string) (found []string) {
	for _, from := range slices.Sorted(maps.Keys(graph)) {
		if supportsTests(from) {
			continue
		}
		if layerOf(from) < 0 {
			found = append(found, from+" is in no layer: add it to the table in internal/layers_test.go")
			continue
		}
		for _, to := range graph[from] {
			if why := objection(from, to); why != "" {
				found = append(found, fmt.Sprintf("%s imports %s: %s", from, to, why))
			}
		}
	}
	return found
}

func TestLayers(t *testing.T) {
	graph := imports(t, os.DirFS(".."))
	for _, violation := range violations(graph) {
		t.Error(violation)
	}

	// A rule about a package that has moved would hold nothing.
	var patterns set
	for _, layer := range layers {
		patterns = append(patterns, layer.packages...)
	}
	for _, ban := range bans {
		patterns = slices.Concat(patterns, ban.from, ban.to)
	}
	packages := slices.Collect(maps.Keys(graph))
	for _, pattern := range patterns {
		if !slices.ContainsFunc(packages, set{pattern}.has) {
			t.Errorf("%s names no package", pattern)
		}
	}
}

func TestLayersCatchABadImport(t *testing.T) {
	for _, c := range []struct{ file, imports, want string }{
		{"internal/farm/a.go", "internal/control", `"farm" is below "services"`},
		{"internal/platform/home/a_windows.go", "internal/android/adb", `"platform" is below "android"`},
		{"internal/new/a.go", "api", "in no layer"},
		{"api/a.go", "internal/platform/suggest", "it is public"},
		{"client/a.go", "internal/platform/home", "it is public"},
		{"internal/android/device/a.go", "internal/farm", "knows Android, not the farm"},
		{"internal/android/selftest/a.go", "internal/simdroid", "works on any device"},
		{"internal/android/adb/a.go", "internal/platform/config", "the farm's state"},
		{"internal/simdroid/ui/a.go", "internal/runtime/sim", "knows Android, not the farm"},
		{"internal/cli/a.go", "internal/daemon", `"doors" is below "wiring"`},
		{"internal/cli/term/a.go", "internal/control", "goes through client"},
		{"internal/automation/engine/a.go", "internal/simdroid", `"flows" is below "simulator"`},
		{"internal/control/a.go", "internal/simdroid/ui", "must not know that it is simulated"},
		{"internal/farm/a.go", "internal/runtime/sim", "must not know that it is simulated"},
		{"cmd/sf/a.go", "lab", "only tests"},
		{"internal/farm/a.go", "internal/platform/store/storetest", "only tests"},

		{"internal/control/a.go", "internal/android/selftest", ""},
		{"internal/farm/a_test.go", "internal/daemon/daemontest", ""},
		{"internal/runtime/runtimetest/a.go", "internal/daemon", ""},
	} {
		tree := fstest.MapFS{c.file: {Data: fmt.Appendf(nil, "package p; import _ %q", module+c.imports)}}
		got := strings.Join(violations(imports(t, tree)), "\n")
		if !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s importing %s: got %q, want %q", c.file, c.imports, got, c.want)
		}
	}
}
