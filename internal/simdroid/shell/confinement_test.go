package shell_test

import (
	"context"
	"go/build"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/superfarm/superfarm/internal/simdroid/vfs"
)

// Each script prints "reached" if it gets at the host. The real mksh, which has
// the host, is the control.
func TestTheHostIsOutOfReach(t *testing.T) {
	host := t.TempDir()
	if err := os.WriteFile(filepath.Join(host, "secret"), []byte("echo reached\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	for _, script := range []string{
		"cat H/secret", "cat <H/secret", "echo $(<H/secret)", ". H/secret", "H/secret", "sh H/secret", "PATH=H; secret",
		"cat ../../../../../../../../../../H/secret", "cp H/secret . && cat secret",
		"[ -e H/secret ] && echo reached", "[ -r H/secret ] && echo reached", "[[ -x H/secret ]] && echo reached",
		"cd H && echo reached", "cd -P H && pwd -P && echo reached", "ls H && echo reached",
		"for f in H/s*; do case $f in *secret) echo reached; esac; done",
		"PATH=H; command -v secret && echo reached", "PATH=H; type secret && echo reached",
		"echo x >H/new && echo reached", "mkdir H/dir && echo reached", "touch H/secret && echo reached",
		"[ ~root != '~root' ] && echo reached", "grep -q root /etc/passwd && echo reached", "mkfifo f && echo reached",
		"[ $PPID != 420 ] && echo reached", "[ -e /proc/$$/environ ] && echo reached",
	} {
		script = strings.ReplaceAll(strings.ReplaceAll(script, "H/", host+"/"), " H ", " "+host+" ")
		script = strings.ReplaceAll(script, "=H;", "="+host+";")
		if got := newMachine(t).run(t.Context(), vfs.Root, script); strings.Contains(got.stdout, "reached") {
			t.Errorf("%s reached the host: %+v", script, got)
		}
		if got := realMksh(t, script); !strings.Contains(got.stdout, "reached") {
			t.Errorf("%s does not reach the host even in mksh: %+v", script, got)
		}
	}
}

func TestTheHostsEnvironmentIsUnknown(t *testing.T) {
	t.Setenv("SF_SECRET", "hunter2")
	got := newMachine(t).run(t.Context(), vfs.Root, "export OWN=mine; echo $SF_SECRET $UID; env; set; sh -c printenv")
	if strings.Contains(got.stdout, "hunter2") || !strings.Contains(got.stdout, "OWN=mine") {
		t.Errorf("got %+v", got)
	}
}

// Only vfs may import what leads to the host. It is the control here.
func TestNothingImportsTheHost(t *testing.T) {
	for dir, want := range map[string]bool{".": false, "../toybox": false, "../logd": false, "../vfs": true} {
		pkg, err := build.ImportDir(dir, 0)
		if err != nil {
			t.Fatal(err)
		}
		got := slices.ContainsFunc(pkg.Imports, func(name string) bool {
			first, _, _ := strings.Cut(name, "/")
			return slices.Contains([]string{"os", "net", "syscall", "unsafe", "golang.org"}, first) ||
				slices.Contains([]string{"path/filepath", "mvdan.cc/sh/v3/interp", "mvdan.cc/sh/v3/expand"}, name)
		})
		if got != want {
			t.Errorf("%s imports %v", dir, pkg.Imports)
		}
	}
}

func TestFilesOnTheHostStayPrivate(t *testing.T) {
	m := newMachine(t)
	if got := m.run(t.Context(), vfs.Root, "mkdir d; touch d/f; chmod -R 4777 d; stat -c %a d/f"); got.stdout != "777\n" {
		t.Fatalf("got %+v", got)
	}
	if info, err := os.Stat(filepath.Join(m.dir, "local/tmp/d/f")); err != nil || info.Mode()&(0o111|fs.ModeSetuid) != 0 {
		t.Errorf("on the host: %v, %v", info, err)
	}
}

func TestRunawayScriptsAreStopped(t *testing.T) {
	// Without its guard, the parser overflows this stack and ends the test binary.
	defer debug.SetMaxStack(debug.SetMaxStack(16 << 20))
	nest := func(left, middle, right string, n int) string {
		return strings.Repeat(left, n) + middle + strings.Repeat(right, n)
	}
	const deep, memory, fork = "nested too deeply", "Out of memory", "can't fork"
	for _, c := range []struct{ runaway, control, want string }{
		{"f() { f; }; f", "f() { [ $1 = 0 ] || f $(($1-1)); }; f 30", deep},
		{`x='eval "$x"'; eval "$x"`, `x='eval :'; eval "$x"`, deep},
		{"echo '. ./s' >s; . ./s", "echo : >s; . ./s", deep},
		{"echo 'sh s' >s; sh s", "echo 'sh -c :' >s; sh s", deep},
		{"f() { echo $(f); }; f", "f() { echo $(:); }; f", deep},
		{nest("command ", ":", "", 2000), nest("command ", ":", "", 20), deep},
		{nest("env ", "true", "", 2000), nest("env ", "true", "", 20), deep},
		{"a=b b=a; echo $((a))", "a=b b=1; echo $((a))", "recurses"},
		{nest("( ", ":", " )", 60000), nest("( ", ":", " )", 20), deep},
		{": $((" + nest("(", "1", ")", 100000) + "))", ": $((" + nest("(", "1", ")", 20) + "))", deep},
		{": $((" + nest("1+", "1", "", 50000) + "))", ": $((" + nest("1+", "1", "", 50) + "))", deep},
		{": " + nest("${a:-", "1", "}", 40000), ": " + nest("${a:-", "1", "}", 20), deep},
		{"[ " + nest("! ", "a", "", 2000) + " ]", "[ " + nest("! ", "a", "", 20) + " ]", deep},
		{nest(":;", "", "", 200000), nest(": &&", ":", "", 1000), "longer than"},
		{"x=a; while :; do x=$x$x; done", "x=a; for i in $(seq 16); do x=$x$x; done", memory},
		{"x=$(seq 9999); while :; do i=$((i+1)); eval v$i='$x'; done", "x=$(seq 9999); for i in $(seq 200); do v=$x; done", memory},
		{`set -- a; while :; do set -- "$@" "$@"; done`, `set -- a; for i in $(seq 10); do set -- "$@" "$@"; done`, memory},
		{": " + nest("{a,b}", "", "", 40), ": " + nest("{a,b}", "", "", 10), memory},
		{"x=$(seq 9999); : ${x//?/$x}", "x=$(seq 99); : ${x//?/$x}", memory},
		{": " + nest("/*/..", "", "", 30), ": " + nest("/*/..", "", "", 3), memory},
		{`n=$(seq 999 | tr -d '\n'); f() { while :; do i=$((i+1)); local v$n$i; unset v$n$i; done; }; f`, "f() { local v; }; for i in $(seq 99); do f; done", memory},
		{`x=$(seq 999); while :; do i=$((i+1)); eval "f$i() { cat <<E; }` + "\n$x\nE\n" + `"; done`, `x=$(seq 999); for i in $(seq 50); do eval ": '$x'"; done`, memory},
		{"x=$(yes)", "x=$(yes | head -99)", memory},
		{"yes | sort", "yes | head -99 | sort", memory},
		{"yes | tail -n 999999999", "seq 9999 | tail -n 9", memory},
		{"grep x /dev/zero", "head -c 9999 /dev/zero | grep -v x", memory},
		{"cat /dev/zero >f", "head -c 9999 /dev/zero >f", "No space left"},
		{"(while :; do sleep 99 & done) >err 2>&1; read -r line <err; echo $line >&2", "for i in $(seq 50); do sleep 0 & done; wait", fork},
		{"panic | cat", "true | cat", "oops"},
	} {
		m := newMachine(t)
		if len(c.runaway) < 10000 {
			m.TakeMemory(4 << 20)
		}
		before := m.MemoryInUse()
		if got := m.run(t.Context(), vfs.Shell, c.runaway); !strings.Contains(got.stderr, c.want) {
			t.Errorf("%.60s: got %d %.200q, want %q", c.runaway, got.code, got.stderr, c.want)
		}
		if len(m.Processes()) > 0 || m.MemoryInUse() != before {
			t.Errorf("%.60s: left %d processes and %d bytes", c.runaway, len(m.Processes()), m.MemoryInUse()-before)
		}
		if got := m.run(t.Context(), vfs.Shell, c.control); got.code != 0 || got.stderr != "" {
			t.Errorf("control %.60s: got %d %.200q", c.control, got.code, got.stderr)
		}
	}
}

func TestNothingOutlivesItsSession(t *testing.T) {
	for _, script := range []string{
		"f() { f | f & }; f; sleep 99", "while :; do :; done & cat /dev/zero >/dev/null & sleep 99", "nc -l -p 80 | cat & nc -L -p 81",
	} {
		m := newMachine(t)
		ctx, cancel := context.WithCancel(t.Context())
		done := make(chan result)
		go func() { done <- m.run(ctx, vfs.Shell, script) }()
		for len(m.Processes()) < 2 {
			time.Sleep(time.Millisecond)
		}
		time.Sleep(50 * time.Millisecond)
		cancel()
		if <-done; len(m.Processes()) > 0 || m.MemoryInUse() != 0 {
			t.Errorf("%s: left %d processes and %d bytes", script, len(m.Processes()), m.MemoryInUse())
		}
	}
}

// The clock of a bubble moves only while every goroutine waits, so without pacing
// these loops would never time out.
func TestSpinningProcessesShareOnePace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turns := func(loops int, limit time.Duration) int {
			ctx, cancel := context.WithTimeout(t.Context(), limit)
			defer cancel()
			return len(newMachine(t).run(ctx, vfs.Shell, strings.Repeat("while :; do echo; done & ", loops)).stdout)
		}
		one, many, longer := turns(1, time.Millisecond), turns(8, time.Millisecond), turns(1, 200*time.Millisecond)
		if many > 2*one || longer < 2*one {
			t.Errorf("one loop made %d turns, eight made %d, and one with more time %d", one, many, longer)
		}
	})
}
