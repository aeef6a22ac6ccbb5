package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli"
	"github.com/superfarm/superfarm/internal/cli/term"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
)

// transcript is output that is read while it is written.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *transcript) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *transcript) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

// keyboard returns the two ends of a new terminal.
func keyboard(t *testing.T) (keys, stdin *os.File) {
	keys = dt.Must(os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0))(t)
	dt.Must(0, unix.IoctlSetPointerInt(int(keys.Fd()), unix.TIOCSPTLCK, 0))(t)
	stdin = dt.Must(os.OpenFile(fmt.Sprint("/dev/pts/", dt.Must(unix.IoctlGetInt(int(keys.Fd()), unix.TIOCGPTN))(t)), os.O_RDWR|unix.O_NOCTTY, 0))(t)
	t.Cleanup(func() { keys.Close(); stdin.Close() })
	return keys, stdin
}

func TestApprovals(t *testing.T) {
	t.Setenv("SUPERFARM_URL", "")
	t.Setenv("SUPERFARM_TOKEN", "")
	f := dt.Start(t)
	f.Boot(2)
	_, agent := f.As(api.ScopeAssistant, "")
	call := func(line string, want api.CallState) string {
		t.Helper()
		name, arguments, _ := strings.Cut(line, " ")
		got := dt.Must(agent.SubmitCall(t.Context(), api.CallRequest{Tool: name, Arguments: json.RawMessage(arguments), Caller: "an\x1b[2J editor"}))(t)
		if got.State != want {
			t.Fatalf("%s: %+v", line, got)
		}
		return got.Approval
	}
	settled := func(id string) {
		t.Helper()
		dt.Eventually(t, id+" has run", func() bool { return dt.Must(f.Approval(t.Context(), id))(t).Outcome.State == api.CallDone })
	}
	run := func(ctx context.Context, in *os.File, out *transcript, line string) int {
		streams := cli.IOStreams{In: in, Out: &term.Output{W: out}, Err: &term.Output{W: out, Terminal: in != nil}}
		return cli.Main(ctx, append(strings.Fields(line), "--home", string(f.Home)), streams, nil)
	}
	sf := func(exit int, line, pattern string) {
		t.Helper()
		var out transcript
		if got := run(t.Context(), nil, &out, line); got != exit || !regexp.MustCompile(pattern).MatchString(out.String()) || strings.Contains(out.String(), "\x1b") {
			t.Errorf("sf %s exits with %d, want %d and %s:\n%s", line, got, exit, pattern, out.String())
		}
	}

	sf(0, "approvals", "No requests")
	call(`delete_androids {"selector":"all"}`, api.CallPending)
	call(`launch_app {"selector":"1","package":"com.android.settings"}`, api.CallPending)
	sf(0, "approvals", `a2 +pending .*\na1 +pending .*Delete`)
	sf(0, "approvals watch --json", `"pending": 2`)
	sf(0, "approvals show a1", `(?s)calling itself.*delete_androids \(destructive\).*Androids: 1 "android-1", 2 `)
	sf(1, "approvals approve a1 --remember", "cannot be remembered")
	sf(1, "approvals approve a9", "no request")
	sf(2, "approvals approve a2 --package a.b", "--grant")
	sf(2, "approvals ls --state old", "one of pending")
	sf(0, "approvals deny a1 --reason never", `a1 was denied by owner \("never"\)`)
	sf(1, "approvals approve a1", "denied already")
	sf(0, "approvals approve a2 --grant 10m --androids all", "with input in com.android.settings on Androids 1-2 until")
	settled("a2")
	call(`tap {"selector":"1","x":0.5,"y":0.5}`, api.CallDone)
	sf(0, "approvals grants", `a2 .* 1-2 .* 1 +input in com.android.settings`)
	sf(0, "approvals grants revoke a2", "Revoked a2")
	sf(0, "approvals ls --state denied -n 1 -q", `^a1\n$`)

	keys, stdin := keyboard(t)
	var screen transcript
	exit := make(chan int, 1)
	go func() { exit <- run(t.Context(), stdin, &screen, "approvals watch") }()
	shows := func(pattern string) {
		t.Helper()
		dt.Eventually(t, "the terminal shows "+pattern, func() bool { return regexp.MustCompile("(?s)" + pattern).MatchString(screen.String()) })
	}
	answer := func(id, typed, then string) {
		t.Helper()
		shows(`\? ` + id + ` .*Approve\?`)
		dt.Must(keys.WriteString(typed))(t)
		shows(`\? ` + id + ` .*` + then)
	}
	// A yes that was typed before the card is no answer to it.
	dt.Must(keys.WriteString("y\r"))(t)
	dt.Must(keys.Read(make([]byte, 8)))(t) // its echo
	answer(call(`delete_androids {"selector":"2"}`, api.CallPending), "n not today\r", `a3 was denied by owner \("not today"\)`)
	answer(call(`delete_androids {"selector":"1"}`, api.CallPending), "l\r", "Left for later")
	elsewhere := call(`stop_androids {"selector":"1"}`, api.CallPending)
	answer(elsewhere, "y or n\r", `Approve\?.*Approve\?`)
	dt.Must(f.CancelApproval(t.Context(), elsewhere))(t)
	shows("a5 has expired, as it was withdrawn")
	answer(call(`tap {"selector":"1","x":0.5,"y":0.5}`, api.CallPending), "g\r", "a6 was approved by owner, with input in com.android.settings")
	answer(call(`press_key {"selector":"2","key":"HOME"}`, api.CallPending), "r\r", "a7 was approved by owner, and is remembered")
	settled("a7")
	answer(call(`stop_androids {"selector":"2"}`, api.CallPending), "y\r", "a8 was approved by owner")
	settled("a8")
	answer(call(`stop_androids {"selector":"all"}`, api.CallPending), "\x03", "interrupted")
	if got := <-exit; got != 130 || f.Android(1).State != api.StateBooted || f.Android(2).State.Up() {
		t.Errorf("it exits with %d:\n%s", got, screen.String())
	}
	sf(0, "approvals ls --state pending -q", `^a9\na4\n$`)
}
