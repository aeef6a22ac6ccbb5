package redroid

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/device"
)

// state is an Android as Prepare finds it.
type state struct {
	global, props     map[string]string // global is nil if the answer made no sense
	id                string
	enabled, disabled map[string]bool
}

// What Prepare last applied is kept among the Android's own settings, so that it
// travels with the data that it describes.
const recordPrefix = "superfarm_"

func (s state) recorded(name string) string { return s.global[recordPrefix+name] }

func record(name, value string) string {
	if value == "" {
		return adb.Quote("settings", "delete", "global", recordPrefix+name)
	}
	return put("global", recordPrefix+name, value)
}

func put(namespace, key, value string) string {
	return adb.Quote("settings", "put", namespace, key, value)
}

func sh(ctx context.Context, d *device.Device, script string) (device.Output, error) {
	return d.Run(ctx, device.Command{Argv: []string{"sh", "-c", script}})
}

func look(ctx context.Context, d *device.Device) (state, error) {
	const mark = "::sf::"
	reads := []string{"settings list global", "settings get secure android_id", device.ListPackages + "-e", device.ListPackages + "-d", "getprop"}
	out, err := sh(ctx, d, strings.Join(reads, " && echo "+mark+" && "))
	parts := strings.SplitN("\n"+string(out.Stdout), "\n"+mark, len(reads))
	if err != nil || len(parts) != len(reads) {
		return state{}, err
	}
	s := state{global: map[string]string{}, id: strings.TrimSpace(parts[1]), enabled: packages(parts[2]), disabled: packages(parts[3]), props: device.ParseProps(parts[4])}
	for line := range strings.Lines(parts[0]) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		s.global[name] = value
	}
	return s, nil
}

func packages(list string) map[string]bool {
	names := map[string]bool{}
	for word := range strings.FieldsSeq(list) {
		if name, ok := strings.CutPrefix(word, "package:"); ok && device.CheckPackage(name) == nil {
			names[name] = true
		}
	}
	return names
}

// A step is a shell line that changes one thing. It must exit with 0.
type step struct {
	what string // completes "could not ..."
	line string
	want string // what its output must end with
}

// atOnce is how many steps run side by side. Most of a step's time is spent
// starting a program and waiting for the system to answer it.
const atOnce = 8

// run does all the steps in one command, and warns of those that failed.
func (p *plan) run(ctx context.Context, d *device.Device) error {
	if len(p.steps) == 0 {
		return nil
	}
	// Each prints one line: its number, its exit code and, unquoted, its words.
	var script strings.Builder
	script.WriteString("set -f\n")
	for i, s := range p.steps {
		fmt.Fprintf(&script, "{ said=$({ %s; } 2>&1); echo %d $? $said; } &\n", s.line, i)
		if i%atOnce == atOnce-1 {
			script.WriteString("wait\n")
		}
	}
	out, err := sh(ctx, d, script.String()+"wait")
	if err != nil {
		return err
	}
	lines := strings.Split(string(out.Stdout), "\n")
	for i, s := range p.steps {
		var code, said string
		if at := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, strconv.Itoa(i)+" ") }); at >= 0 {
			_, result, _ := strings.Cut(strings.TrimSpace(lines[at]), " ")
			code, said, _ = strings.Cut(result, " ")
		}
		if code != "0" || !strings.HasSuffix(said, s.want) {
			said, _, _ = strings.Cut(said, " at ") // the rest is a Java stack
			p.warn("could not %s: %s", s.what, cmp.Or(gist(said), "the Android gave no reason"))
		}
	}
	return nil
}
