//go:build linux

package device

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/lab"
)

// localShell is an Opener that gives each line to a real shell on this machine,
// and hangs up on it as adbd does. Its PATH has only stubs and a few plain
// tools, and its TempDir is the test's.
type localShell struct {
	shell, bin, temp string
	running          sync.WaitGroup
}

func (*localShell) Features() adb.Features { return adb.Features{"shell_v2"} }

func (l *localShell) Open(_ context.Context, service string) (adb.Stream, error) {
	cmd := exec.Command(l.shell, "-c", strings.ReplaceAll(strings.TrimPrefix(service, "shell,v2,raw:"), TempDir, l.temp))
	ours, theirs := net.Pipe()
	cmd.Dir, cmd.Env = l.temp, []string{"PATH=" + l.bin}
	cmd.Stdout, cmd.Stderr = adb.ShellWriter(theirs, adb.ShellStdout), adb.ShellWriter(theirs, adb.ShellStderr)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	l.running.Go(func() {
		for buffer := make([]byte, 64); errOf(theirs.Read(buffer)) == nil; {
			continue
		}
		_ = cmd.Process.Signal(syscall.SIGHUP)
	})
	l.running.Go(func() {
		_ = cmd.Wait()
		_ = adb.WriteShellPacket(theirs, adb.ShellExit, []byte{byte(cmd.ProcessState.ExitCode())})
	})
	return ours, nil
}

// rig is a device with a real shell, on which stubs play Android's programs.
type rig struct {
	*Device
	stub func(name, script string)
	temp string // where the test finds TempDir
}

// onRealShells runs a test on Android's shell and Debian's, and behind the real adbd.
func onRealShells(t *testing.T, test func(*testing.T, rig)) {
	for _, name := range []string{"mksh", "dash"} {
		t.Run(name, func(t *testing.T) {
			l := &localShell{shell: lab.Program(t, name), bin: t.TempDir(), temp: t.TempDir()}
			t.Cleanup(l.running.Wait)
			must(t, os.Symlink(l.shell, filepath.Join(l.bin, "sh")))
			for _, tool := range []string{"cat", "rm", "readlink", "printf", "sleep", "grep"} {
				must(t, os.Symlink(lab.Program(t, tool), filepath.Join(l.bin, tool)))
			}
			test(t, rig{New(l), func(name, script string) {
				script = "#!" + l.shell + "\n" + strings.ReplaceAll(script, TempDir, l.temp)
				must(t, os.WriteFile(filepath.Join(l.bin, name), []byte(script), 0o700))
			}, l.temp})
		})
	}
	t.Run("adbd", func(t *testing.T) {
		adbd := lab.ADBD(t)
		test(t, rig{dial(t, adbd), adbd.Stub, adbd.Path(TempDir)})
	})
}

func dial(t *testing.T, adbd *lab.Adbd) *Device {
	conn, err := adb.Dial(t.Context(), adbd.Address, adb.Options{})
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	return New(conn)
}

func (r rig) file(t *testing.T, name string) string {
	data, err := os.ReadFile(filepath.Join(r.temp, name))
	must(t, err)
	return string(data)
}

const awkward = "-n 'a' \"b\" $(echo c) `echo d` $HOME # ~ & ; | * \\ %s %%s 100%\n\ttail\n"

func TestAnyTextIsTypedThroughARealShell(t *testing.T) {
	onRealShells(t, func(t *testing.T, r rig) {
		r.stub("input", `[ $# = 2 ] && [ "$1" = text ] && printf '%s\0' "$2" >>`+TempDir+"/typed")
		text := []byte(awkward)
		for c := byte(' '); c <= '~'; c++ {
			text = append(text, c, c)
		}
		must(t, r.Type(t.Context(), string(text)))
		equal(t, "typed", strings.NewReplacer("%s", " ", "\x00", "").Replace(r.file(t, "typed")), string(text))
	})
}

func TestProbeThroughARealShell(t *testing.T) {
	onRealShells(t, func(t *testing.T, r rig) {
		r.stub("id", "echo 0")
		plain, err := r.Probe(t.Context())
		must(t, err)
		equal(t, "without Android", plain, Probe{Root: true, Identity: plain.Identity})
		if parts := strings.Split(plain.Identity, "/"); len(parts) != 3 || !strings.HasPrefix(parts[1], "pid:") || number(parts[2]) == 0 {
			t.Errorf("identity %q", plain.Identity)
		}
		must(t, errOf(r.Prepare(t.Context())))

		r.stub("getprop", `case $1 in *completed) echo 1;; *sdk) echo 33;; *model) printf 'Pixel "7" *\033\n';; *abilist) echo a,b;; esac`)
		android, err := r.Probe(t.Context())
		must(t, err)
		equal(t, "with it", android, Probe{Android: true, Booted: true, Root: true, Identity: plain.Identity, Model: `Pixel "7" *`, SDK: 33, ABIs: []string{"a", "b"}})
	})
}

func TestRootThroughARealShell(t *testing.T) {
	onRealShells(t, func(t *testing.T, r rig) {
		r.stub("id", `echo ${FAKE_UID:-2000}`)
		r.stub("show", `id -u; printf '%s|' "$@"; echo oops >&2; exit 3`)
		command := Command{Argv: []string{"show", awkward, "", "東京"}, Root: true}
		for name, su := range map[string]string{
			"AOSP":   `[ "$1" = 0 ] || { echo "su: invalid uid/gid '$1'" >&2; exit 1; }; shift; FAKE_UID=0 exec "$@"`,
			"Magisk": `[ "$1" = -c ] || exit 2; shift; FAKE_UID=0 exec sh -c "$*"`,
		} {
			r.stub("su", su)
			r.Forget()
			out, err := r.Run(t.Context(), command)
			must(t, err)
			equal(t, name, out, Output{Stdout: []byte("0\n" + awkward + "||東京|"), Stderr: []byte("oops\n"), ExitCode: 3})
		}
		r.stub("su", "echo asked >>"+TempDir+"/prompts; echo Permission denied >&2; exit 13")
		r.Forget()
		wantError(t, errOf(r.Run(t.Context(), command)), api.CodeRefused, "needs root")
		equal(t, "prompts for an owner who says no", r.file(t, "prompts"), "asked\n")
		r.stub("id", "echo 0")
		must(t, errOf(r.Run(t.Context(), command)))
	})
}

// The answers pass through a real grep, which must keep each maker's lines.
func TestStateThroughARealShell(t *testing.T) {
	onRealShells(t, func(t *testing.T, r rig) {
		for lines, awake := range map[string]bool{
			`mWakefulness=Awake\n  mWakefulnessChanging=false`:            true,
			`mWakefulness=Dreaming\n  mWakefulnessChanging=false`:         false,
			`getWakefulnessLocked()=Awake\n  mWakefulnessChanging=false`:  true,
			`getWakefulnessLocked()=Dozing\n  mWakefulnessChanging=false`: false,
		} {
			r.stub("dumpsys", `[ "$1" != power ] || printf 'Power Manager State:\n  `+lines+`\n'`)
			power, err := r.Power(t.Context())
			must(t, err)
			equal(t, lines, power, Power{Awake: awake})
		}
		for keys, want := range map[string]bool{"true": true, "false": false} {
			r.stub("dumpsys", `printf '  mShowForced=false mInputShown=true\n  mIsInputViewShown=`+keys+` mStatusIcon=0\n'`)
			shown, err := r.KeyboardShown(t.Context())
			must(t, err)
			equal(t, "a keyboard whose keys are shown: "+keys, shown, want)
		}
		const cover, main = `  Display: mDisplayId=1\n  mFocusedApp=ActivityRecord{1 u0 a.cover/.Clock t1}\n`, `  Display: mDisplayId=0 (organized)\n`
		const focus = `  mCurrentFocus=null\n  mFocusedApp=ActivityRecord{2 u0 a.b/.C t2}\n`
		for name, c := range map[string]struct{ displays, windows, want string }{
			"Android 9":             {main, focus, "a.b/a.b.C"},
			"a cover screen first":  {cover + main + focus, "", "a.b/a.b.C"},
			"only the cover in use": {main + `  mCurrentFocus=null\n  mFocusedApp=null\n` + cover, "", ""},
		} {
			r.stub("dumpsys", `case $2 in displays) printf '`+c.displays+`';; windows) printf '`+c.windows+`';; esac`)
			front, err := r.Foreground(t.Context())
			must(t, err)
			equal(t, name, front.String(), c.want)
		}
		// dumpsys exits with 0 here, and grep with 1.
		r.stub("dumpsys", `echo "Can't find service: $1" >&2`)
		wantError(t, errOf(r.Display(t.Context())), api.CodeCommandFailed, "still starting")
		wantError(t, errOf(r.Power(t.Context())), api.CodeCommandFailed, "still starting")
	})
}

func TestDumpLeavesNoFile(t *testing.T) {
	onRealShells(t, func(t *testing.T, r rig) {
		exists := func(pattern string) bool {
			files, _ := filepath.Glob(filepath.Join(r.temp, pattern))
			return len(files) > 0
		}
		await := func(what string, done func() bool) {
			if ok, _ := poll(t.Context(), 15*time.Second, func() (bool, error) { time.Sleep(50 * time.Millisecond); return done(), nil }); !ok {
				t.Fatal(what)
			}
		}
		write := "printf %s " + adb.Quote(dialog) + ` >"$2"`
		r.stub("uiautomator", write)
		must(t, errOf(r.Dump(t.Context())))
		if exists("sf-dump-*") {
			t.Fatal("a dump left its file")
		}

		r.stub("uiautomator", write+"; for i in 1 2 3 4 5 6 7 8 9; do [ -e "+TempDir+"/go ] || sleep 1; done")
		ctx, cancel := context.WithCancel(t.Context())
		var dumping sync.WaitGroup
		dumping.Go(func() { _, _ = r.Dump(ctx) })
		await("the dump did not start", func() bool { return exists("sf-dump-*") })
		cancel()
		dumping.Wait()
		must(t, os.WriteFile(filepath.Join(r.temp, "go"), nil, 0o600))
		await("a cancelled dump left its file", func() bool { return !exists("sf-dump-*") })
	})
}

func TestRealAdbd(t *testing.T) {
	adbd := lab.ADBD(t, lab.Stub("sha256sum", "exit 127"), lab.Stub("cmd", `case $2 in
		install) shift $(($# - 1)); head -c "$1" >`+TempDir+`/got.apk && echo Success;;
		install-create) echo "Success: created install session [7]";;
		install-write) head -c "$4" >>`+TempDir+`/$5.staged && echo "Success: streamed $4 bytes";;
		install-commit) mv `+TempDir+`/$3.staged `+TempDir+`/got.apk && echo Success;;
		esac`))
	d := dial(t, adbd)
	t.Run("files", func(t *testing.T) { testFiles(t, d) })
	t.Run("install", func(t *testing.T) {
		apk := strings.Repeat("PK\x00\r\n\x04\xff", 300_000)
		must(t, d.Install(t.Context(), strings.NewReader(apk+"more"), int64(len(apk)), InstallOptions{}))
		if got := (rig{temp: adbd.Path(TempDir)}).file(t, "got.apk"); got != apk {
			t.Errorf("%d bytes arrived of %d, or changed", len(got), len(apk))
		}
	})
	t.Run("splits, and a hash without sha256sum", func(t *testing.T) {
		base, split := strings.Repeat("PK\x00\r\n", 300_000), "\x04\xff"
		must(t, d.InstallSplits(t.Context(), []Split{{strings.NewReader(base), int64(len(base))}, {strings.NewReader(split), 2}}, InstallOptions{}))
		if got, err := d.Hash(t.Context(), TempDir+"/got.apk"); err != nil || got != fmt.Sprintf("%x", sha256.Sum256([]byte(base+split))) {
			t.Errorf("got %s, %v", got, err)
		}
	})
	t.Run("identity", func(t *testing.T) {
		identity := func(d *Device) string {
			p, err := d.Probe(t.Context())
			must(t, err)
			return p.Identity
		}
		equal(t, "by a second connection", identity(dial(t, adbd)), identity(d))
		if identity(dial(t, adbd.Namespace.ADBD(t))) == identity(d) {
			t.Error("two adbds on one kernel have one identity")
		}
	})
}
