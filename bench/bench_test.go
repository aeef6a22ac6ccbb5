// Package bench measures the built sf beside stock adb, as a user would run them.
// Run it with bench/run.sh; docs/benchmarks.md explains the figures.
package bench

import (
	"bytes"
	"crypto/rand"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/superfarm/superfarm/internal/android/adb"
)

var (
	devices = flag.Int("devices", 50, "how many devices run the command")
	pushMiB = flag.Int("mib", 256, "the size of the file to push")
)

func BenchmarkVersion(b *testing.B) { measure(b, version(b, sfProgram(b))) }

func BenchmarkFlow(b *testing.B) { measure(b, flowOnAll(b, sfProgram(b), 100)) }

func BenchmarkRealAdbd(b *testing.B) { sideBySide(b, realAdbds) }

func BenchmarkSimulated(b *testing.B) { sideBySide(b, simulated) }

func sideBySide(b *testing.B, start func(t testing.TB, sf string, count int) *rig) {
	sf := sfProgram(b)
	b.Run("Shell", func(b *testing.B) { measure(b, shellOnAll(b, start(b, sf, *devices))) })
	b.Run("Push", func(b *testing.B) { measure(b, push(b, start(b, sf, 1), *pushMiB<<20)) })
}

func version(t testing.TB, sf string) *comparison {
	return &comparison{
		title: "Start-up", shell: startShell(t, hostShell(), nil), within: 50 * time.Millisecond,
		contenders: []contender{{name: "sf version", line: adb.Quote(sf, "version")}},
		check: func(output string) error {
			if !strings.HasPrefix(output, "sf ") {
				return fmt.Errorf("%q is no version", output)
			}
			return nil
		},
	}
}

// flowOnAll runs a built-in flow on the farm's own simulated Androids.
func flowOnAll(t testing.TB, sf string, count int) *comparison {
	home := t.TempDir()
	check(t, os.WriteFile(filepath.Join(home, "config.yaml"), []byte(settings), 0o600))
	sh, sf := startShell(t, hostShell(), nil), adb.Quote(sf, "--home", home)
	_, err := sh.run(fmt.Sprintf("%s\n%s create --runtime sim --count %d && %[2]s start all", serve(sf), sf, count))
	check(t, err)
	return &comparison{
		title: fmt.Sprintf("A flow of 7 steps on %d Androids", count), shell: sh, within: 10 * time.Second,
		contenders: []contender{{name: "sf auto run", line: sf + " auto run examples/add-note all"}},
		check: func(output string) error {
			if !strings.Contains(output, fmt.Sprintf("passed on %[1]d of %[1]d", count)) {
				return fmt.Errorf("not all passed: %s", output)
			}
			return nil
		},
	}
}

func shellOnAll(t testing.TB, r *rig) *comparison {
	serials := filepath.Join(t.TempDir(), "serials")
	check(t, os.WriteFile(serials, []byte(strings.Join(r.addresses, "\n")+"\n"), 0o600))
	word := rand.Text()
	return &comparison{
		title: fmt.Sprintf("`echo` on %d × %s", len(r.addresses), r.kind), shell: r.shell, speedup: 2,
		contenders: []contender{
			{name: "sf shell all", line: r.sf + " shell all -- echo " + word},
			{name: "xargs -P8 adb shell", line: "xargs -P8 -I{} " + r.adb + " -s {} shell echo " + word + " <" + adb.Quote(serials)},
		},
		check: func(output string) error {
			if got := strings.Count(output, word+"\n"); got != len(r.addresses) {
				return fmt.Errorf("%d of %d devices answered", got, len(r.addresses))
			}
			return nil
		},
	}
}

func push(t testing.TB, r *rig, size int) *comparison {
	const remote = "/data/local/tmp/noise"
	noise, local := make([]byte, size), filepath.Join(t.TempDir(), "noise")
	rand.Read(noise)
	check(t, os.WriteFile(local, noise, 0o600))
	files := " " + adb.Quote(local, remote)
	return &comparison{
		title: fmt.Sprintf("Push %d MiB to %s", size>>20, r.kind), shell: r.shell, speedup: 1,
		contenders: []contender{
			{name: "sf push", line: r.sf + " push 1" + files},
			{name: "adb push", line: r.adb + " push" + files},
			{name: "adb push -Z", line: r.adb + " push -Z" + files}, // without compression, which noise defeats
		},
		check: func(string) error {
			got, err := os.ReadFile(r.path(remote))
			if err != nil {
				return err
			}
			if !bytes.Equal(got, noise) {
				return fmt.Errorf("%d bytes arrived, and not the %d that were sent", len(got), size)
			}
			_, err = r.shell.run(r.adb + " shell rm " + remote) // the next push must bring its own
			return err
		},
	}
}

// TestComparisons keeps the benchmarks working, and shows that a command which
// does nothing gets no time.
func TestComparisons(t *testing.T) {
	sf := sfProgram(t)
	for _, c := range []*comparison{version(t, sf), flowOnAll(t, sf, 2), shellOnAll(t, simulated(t, sf, 3)), push(t, simulated(t, sf, 1), 1<<20)} {
		for _, contender := range c.contenders {
			if _, err := c.time(contender.line); err != nil {
				t.Errorf("%s: %v", contender.name, err)
			}
		}
		for _, cheat := range []string{"true", c.contenders[0].line + "; false"} {
			if _, err := c.time(cheat); err == nil {
				t.Errorf("%s: %q was given a time", c.title, cheat)
			}
		}
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
