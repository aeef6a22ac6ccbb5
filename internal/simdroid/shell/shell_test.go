package shell_test

import (
	"bytes"
	"context"
	"io/fs"
	"os/exec"
	"path"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/simdroid/loopback"
	"github.com/superfarm/superfarm/internal/simdroid/shell"
	"github.com/superfarm/superfarm/internal/simdroid/toybox"
	"github.com/superfarm/superfarm/internal/simdroid/vfs"
	"github.com/superfarm/superfarm/lab"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// machine is a device with only a shell and toybox.
type machine struct {
	shell.System
	dir string
	net loopback.Net
}

func (*machine) Now() time.Time                { return time.Now().UTC() }
func (*machine) Kernel() string                { return "test" }
func (m *machine) Net() *loopback.Net          { return &m.net }
func (*machine) Services() []*shell.Process    { return nil }
func (*machine) Log(byte, string, int, string) {}

func newMachine(t testing.TB) *machine {
	t.Helper()
	m := &machine{dir: t.TempDir()}
	programs := map[string]shell.Program{"sh": shell.Sh, "panic": func(context.Context, *shell.Proc) int { panic("oops") }}
	for name, command := range toybox.Commands() {
		programs[name] = command.On(m)
	}
	tree := vfs.Tree{"/system": {Mode: fs.ModeDir | 0o755}, "/system/bin": {Mode: fs.ModeDir | 0o755}}
	for name := range programs {
		tree["/system/bin/"+name] = vfs.Node{Mode: 0o755}
	}
	var err error
	if m.FS, err = vfs.New(m.dir, 1<<20, tree); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { m.FS.Close() })
	m.NotFound = "inaccessible or not found"
	m.Program = func(file string) shell.Program {
		if path.Dir(file) != "/system/bin" {
			return nil
		}
		return programs[path.Base(file)]
	}
	return m
}

// output keeps the first megabyte of what it is given.
type output struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.buf.Len() < 1<<20 {
		o.buf.Write(p)
	}
	return len(p), nil
}

type result struct {
	stdout, stderr string
	code           int
}

func (m *machine) run(ctx context.Context, uid int, script string) result {
	var stdout, stderr output
	stdin := new(shell.Pipe)
	stdin.CloseWrite()
	code := m.Run(ctx, shell.Session{
		Args: []string{shell.Path, "-c", "cd /data/local/tmp; " + script}, UID: uid, PPID: 420,
		Env: map[string]string{"PATH": "/system/bin", "HOME": "/"}, Stdin: stdin, Stdout: &stdout, Stderr: &stderr,
	})
	return result{stdout.buf.String(), stderr.buf.String(), code}
}

// realMksh runs a script in the real shell, with the host's commands.
func realMksh(t *testing.T, script string) result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), lab.Program(t, "mksh"), "-c", script, shell.Path)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = t.TempDir(), []string{"PATH=/usr/bin:/bin", "HOME=/", "LC_ALL=C"}, &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	// Debian's mksh is newer than Android's R59, and has reworded these since.
	message := regexp.MustCompile(`(?m)^[EW]: `).ReplaceAllString(stderr.String(), "")
	message = regexp.MustCompile(`sh: (\S+): (create|open):`).ReplaceAllString(message, "sh: can't $2 $1:")
	return result{stdout.String(), message, cmd.ProcessState.ExitCode()}
}

func agrees(t *testing.T, scripts string) {
	for script := range strings.SplitSeq(strings.TrimSpace(scripts), "\n") {
		script = strings.NewReplacer("⏎", "\n", "´", "`").Replace(script)
		if got, want := newMachine(t).run(t.Context(), vfs.Shell, script), realMksh(t, script); got != want {
			t.Errorf("%s\nours: %#v\nmksh: %#v", script, got, want)
		}
	}
}

func TestAgreesWithMksh(t *testing.T) {
	agrees(t, `
echo a  "b  c" 'd$e' f\ g "\$ \a \" \\" a#b #c
echo 'a\tb\n' ; echo -n x; echo -E 'a\tb'; echo 'a\cb'; echo -x --; echo '\0101\x41'; print -r -- 'a\n'
printf '[%s]' "" '' a""b $none "$none" $'a\nb\'c' ~ ~/x "~" ~root_ x~
x='a  b'; printf '[%s]' $x "$x" x$x"y" ${x}z
IFS=:; x='a::b:'; printf '[%s]' $x; IFS=': '; x=' a : b  c'; printf '[%s]' $x
set -- 'a b' '' c; printf '[%s]' "$@" $@ "$*" $* "x$@y" $# "$2"; shift 2; echo $1 $#
set --; printf '[%s]' "$@" x "$*"
x=abcabc; echo ${#x} ${x#*b} ${x##*b} ${x%b*} ${x%%b*} ${x/b/X} ${x//b/X} ${x:1:2} ${x: -2} ${x#"*"}
e=; printf '[%s]' ${u-a b} "${u:-a b}" ${e-x} ${e:-x} ${e+y} "${e:+y}" ${n:=5} $n ${u:-"a b"}
echo ${u:?is needed}; echo no
set -u; echo $nope; echo no
echo $((1+2*3)) $((7/2)) $((-7%3)) $((1<<4)) $((2147483647+1)) $((0x10)) $((3>2?4:5)) $((!0)) $((1&&0)) $((~1))
i=1; echo $((i++)) $((++i)) $((i+=2)) $i; x=1+2; echo $((x*2)); ((i>9)); echo $?; let i=0; echo $?
echo $(echo a; echo b) "$(echo a; echo; echo)" ´echo c´ $(echo $(echo d)); x=$(exit 3); echo $?
echo a{b,c}d {a,b}{1,2} {x} {} "{a,b}" {a,{b,c}} {1..3} a{,b}
touch b.txt a.txt .h 'c d'; mkdir e; touch e/f; printf '[%s]' * *.txt ?.t[x]t "*" \* no* */ */* .h* [!a].txt
x='*'; touch a; echo $x "$x"; set -f; echo $x
true && echo a || echo b; false && echo c || echo d; ! true; echo $?; ! false && echo e
false | true; echo $?; true | false; echo $?; set -o pipefail; false | true; echo $?
x=1; echo 2 | read x; (x=3); echo $x; { x=4; }; echo $x
if false; then echo a; elif true; then echo b; else echo c; fi; if false; then :; fi; echo $?
for i in 1 2 3 4; do [ $i = 2 ] && continue; [ $i = 4 ] && break; echo $i; done
for i in 1 2; do for j in a b; do echo $i$j; continue 2; done; done; i=0; until [ $i -ge 2 ]; do i=$((i+1)); done; echo $i
for w in ab 'a*' c ''; do case $w in 'a*') echo q;; a*|z) echo p;; '') echo e;; *) echo o;; esac; done
f() { local v=$1; g; return 3; }; g() { echo $v $#; }; v=out; f in; echo $? $v
f() { echo $V; }; V=1 sh -c 'echo $V'; echo "[$V]"; export W=2; X=3; sh -c 'echo $W$X'; unset W; echo "[$W]"
sh -c 'echo out; echo err >&2; exit 7'
sh -c 'echo $0 $1' a b; exit 300
echo a >f; echo b >>f; cat <f; echo "$(<f)"; { echo c; echo d >&2; } >g 2>&1; cat g; echo e 2>&1 >/dev/null
exec 3>f; echo a >&3; exec 3>&-; cat f; echo b >/dev/stderr
x=1; cat <<E⏎a $x \$x "q" $(echo b)⏎E⏎cat <<'E'⏎$x \n⏎E⏎cat <<-E⏎	t⏎	E⏎cat <<<"$x y"
printf 'a b c\nd\\e\nlast' | while read -r x y; do echo "$x|$y"; done; echo a:b | { IFS=: read p q; echo $q; }
[ a = a ] && [ 1 -lt 2 -a ! -e nope ] && [ -d . ] && [ -z "" ] && [ \( a = b \) -o x ] && test ! -f . && echo y; [ ]; echo $?
[[ abc == a* && ! abc == "a*" ]] && [[ -n x || -f y ]] && [[ 2 -gt 1 ]] && echo y
set -e; false || echo a; if false; then :; fi; ! true; false && true; echo b; false; echo no
trap 'echo bye' EXIT; trap '' HUP PIPE; echo hi; exit 4
eval 'x=1; echo $x'; echo 'y=2; return; y=3' >s; . ./s; echo $y
echo 'echo $1; exit 2' >s; chmod +x s; ./s a; echo $?; echo 'echo piped' | sh
(exit 3) & wait $!; echo $?; echo a >f & wait; cat f
yes | head -2; while :; do echo x; done | head -1
command -v cd; command -v nope; echo $?; type cd
frobnicate a; echo $?
touch f; ./f; echo $?; mkdir d; ./d; echo $?; ./nope
echo a >nope/f; echo $?; cat <nope; echo $?
cd /nope; echo $?; cd /; pwd; cd dev; echo $PWD
echo 'a
echo )
if true; then
readonly r=1; r=2; echo no
shift; echo no
`)
}

// The host's commands are not toybox, but these uses are the same everywhere.
func TestCommandsAgreeWithTheHosts(t *testing.T) {
	agrees(t, `
seq 12 >f; head -n 2 f; head -3 f; head -c 3 f; tail -n 2 f; tail -c 4 f; tail -n +11 f; tail -c +25 f; tail -n 0 f; cp f g; head -n1 f g
seq 5 -2 1; seq 3 | wc -l; printf 'a b\nc' | wc -w; printf abc | wc -c
printf 'b\n10\n9\nb\n' >f; sort f; sort -nr f; sort -u f; sort f | uniq -c
echo a:b:c | cut -d: -f2; echo a:b:c | cut -d: -f1,3; echo abcd | cut -c2-; echo x | cut -d: -f2; echo 'a b' | cut -d ' ' -f 2-
echo Hello | tr a-z A-Z; printf 'a\r\n' | tr -d '\r'; echo 'a   b' | tr -s ' '; echo ab | tr '[:lower:]' x
printf 'ab\nAB\na+\ncd\n' >f; grep a f; grep -ic a f; grep -vn a f; grep 'a+' f; grep -E '^(ab|cd)$' f; grep 'ab\|cd' f; grep -o b f f; grep -F -e + -e d f; grep -m1 a f
seq 9 >f; grep -A1 -B1 -E '2|7' f; grep -q 1 f; echo $?; grep x f; echo $?; grep -s x nope; echo $?; grep -lw 1 f; grep -x 1 f
printf '%5s|%-3d|%03x|%.1f|%c|%b|%%\n' a 1 255 1.25 xy 'a\tb'; printf '%s=%s\n' a b c; printf '\101\n'; printf '%d\n' "'A"
seq 99 >f; md5sum f; sha1sum <f; sha256sum f; base64 f; base64 f | base64 -d | md5sum; printf a | base64 -w 0
mkdir -p a/b; echo x >a/b/f; cp -r a c; mv c/b/f g; cp g a; find . | sort; find . -type f -name g | sort; find . -maxdepth 1 | sort; rm -r a; rmdir c/b; ls; ls -a c; ls c g
touch f; chmod 640 f; stat -c '%a %A %s %n' f; chmod u+x,g-r,o=r f; stat -c %a f
dd if=/dev/zero of=f bs=1k count=3 2>/dev/null; wc -c <f; echo abcdef | dd bs=2 skip=1 count=1 status=none
echo a | tee f g; cat f - g </dev/null; basename /a/b.c .c; dirname /a/b/; dirname a; env A=1 printenv A
timeout 0.05 sleep 5; echo $?; timeout 5 sh -c 'exit 3'; echo $?; cat nope
`)
}

func TestQuotedTextArrivesIntact(t *testing.T) {
	m := newMachine(t)
	rapid.Check(t, func(rt *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom([]rune("ab \t\n'\"\\$`*?[]{},~#&|;<>()!=%-é😀"))).Draw(rt, "text")
		script := adb.Quote("printf", "%s", text) + "; x=" + adb.Quote(text) + `; printf %s "$x"`
		if got := m.run(t.Context(), vfs.Shell, script); got != (result{stdout: text + text}) {
			rt.Fatalf("%s gave %+v", script, got)
		}
	})
}

func FuzzShell(f *testing.F) {
	for _, seed := range []string{
		`for i in a{b,c}*; do echo ${i#a} $((1+i)) | grep -o . >f; done`, "cat <<E\n${x:1:2}$(ls -l)\nE", `[[ a == ?* ]] && [ -f x -o 1 -lt 2 ]`,
		`f() { local x=${1/a/b}; case $x in *) printf '%5s' "$@";; esac; }; f a & wait`, `seq 9 | tail -c 3 | cut -c1- | tr -d a | dd bs=1 count=2`,
		"()00",
	} {
		f.Add(seed)
	}
	m := newMachine(f)
	f.Fuzz(func(t *testing.T, script string) {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		got := m.run(ctx, vfs.Shell, script)
		if strings.Contains(got.stderr, "a fault in the simulator") && !strings.Contains(got.stderr, "oops") || len(m.Processes()) > 0 || m.MemoryInUse() != 0 {
			t.Fatalf("%+v; %d processes and %d bytes are left", got, len(m.Processes()), m.MemoryInUse())
		}
	})
}
