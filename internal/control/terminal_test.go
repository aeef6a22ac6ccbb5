package control_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
)

// patiently bounds a test that is failing.
func patiently(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

// console is a terminal on Android 1.
type console struct {
	*client.Terminal
	t *testing.T
}

func openConsole(t *testing.T, c *client.Client, o client.TerminalOptions) console {
	t.Helper()
	terminal := dt.Must(c.Terminal(patiently(t), 1, o))(t)
	t.Cleanup(func() { terminal.Close() })
	return console{terminal, t}
}

// expect types keys, and reads until the terminal has shown text.
func (c console) expect(keys, text string) {
	c.t.Helper()
	dt.Must(io.WriteString(c, keys))(c.t)
	var shown []byte
	for one := make([]byte, 1); !strings.HasSuffix(string(shown), text); shown = append(shown, one[0]) {
		if _, err := c.Read(one); err != nil {
			c.t.Fatalf("after %q it showed %q, and not %q: %v", keys, shown, text, err)
		}
	}
}

func (c console) endsWith(code api.Code, words string) {
	c.t.Helper()
	dt.Refused(io.ReadAll(c))(c.t, code, words)
	c.Close()
}

func attachADBD(t *testing.T, options ...lab.ADBDOption) (*dt.Farm, *lab.Adbd) {
	t.Helper()
	adbd, f := lab.ADBD(t, options...), dt.Start(t)
	dt.Must(f.Attach(t.Context(), api.AttachRequest{Targets: []string{adbd.Address}}))(t)
	return f, adbd
}

func TestATerminalOnTheRealAdbd(t *testing.T) {
	t.Parallel()
	f, adbd := attachADBD(t, lab.Mksh)
	c := openConsole(t, f.Client, client.TerminalOptions{Cols: 132, Rows: 43, Root: true})
	c.expect("stty size; echo $TERM\r", "43 132\r\nxterm-256color\r\n")
	lab.Check(t, c.Resize(90, 7))
	c.expect("stty size\r", "7 90\r\n")
	c.expect(`printf '\377\000\033[1m%s' é`+"\r", "\xff\x00\x1b[1mé")
	// The program itself says that it runs: a shell about to exec would swallow the signal.
	c.expect("echo waiting$((1+1)) >/sdcard/said; env cat /sdcard/said -\r", "waiting2")
	c.expect("\x03", "# ")
	c.expect("echo status $?\r", "status 130")

	// More than a message holds, and than a pty does.
	paste := strings.Repeat(strings.Repeat("x", 99)+"\n", 15_000)
	c.expect("stty -echo; echo go$((1+1)); wc -c\r", "go2")
	c.expect(paste+"\x04", fmt.Sprint(len(paste)))
	c.expect("echo last$((1+1)); exit 7\r", "last2")
	if _, err := io.ReadAll(c); err != nil || c.ExitCode() != 7 {
		t.Errorf("exit code %d, %v", c.ExitCode(), err)
	}

	c = openConsole(t, f.Client, client.TerminalOptions{})
	c.expect(`exec sh -c 'trap "echo >/sdcard/hup; exit" HUP; echo on$((1+1)); while sleep 0.05; do :; done'`+"\r", "on2")
	c.Close()
	dt.Eventually(t, "the program is hung up on", func() bool {
		_, err := os.Stat(adbd.Path("/sdcard/hup"))
		return err == nil
	})

	_, operator := f.As(api.ScopeOperate, "")
	openConsole(t, operator, client.TerminalOptions{}).endsWith(api.CodeForbidden, "runs as root")
	c = openConsole(t, f.Client, client.TerminalOptions{})
	c.expect("", "# ")
	adbd.Stop()
	c.endsWith(api.CodeDeviceUnavailable, "terminal")
}

func TestWhoHasATerminalAndForHowLong(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	f.Boot(1)
	_, reader := f.As(api.ScopeRead, "")
	made, operator := f.As(api.ScopeOperate, "1")
	dt.Refused(reader.Terminal(t.Context(), 1, client.TerminalOptions{}))(t, api.CodeForbidden, "scope")
	openConsole(t, operator, client.TerminalOptions{Root: true}).endsWith(api.CodeForbidden, "root")
	plain, root := openConsole(t, operator, client.TerminalOptions{}), openConsole(t, f.Client, client.TerminalOptions{Root: true})
	plain.expect("id -u # sesame\r", "\n2000\r\n")
	root.expect("id -u\r", "\n0\r\n")

	var lines []string
	for _, e := range dt.Must(f.Audit(t.Context(), 100, false))(t).Entries {
		if strings.HasSuffix(e.Path, "/terminal") {
			lines = append(lines, fmt.Sprint(e.Status, " ", e.Detail))
		}
	}
	if slices.Sort(lines); !slices.Equal(lines, []string{"101 ", "101 root", "101 root", "403 ", "403 root"}) {
		t.Errorf("the audit log: %q", lines)
	}

	dt.Must(f.RevokeToken(t.Context(), made.Name))(t)
	plain.endsWith(api.CodeUnauthorized, "revoked")
	f.Do(api.ActionStop, "1")
	root.endsWith(api.CodeDeviceUnavailable, "Android 1")
	f.Faults(1, "no-root")
	f.Do(api.ActionStart, "1")
	openConsole(t, f.Client, client.TerminalOptions{Root: true}).endsWith(api.CodeRefused, "gives none")
}

func TestATerminalsLimits(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	f.Boot(1)
	openConsole(t, f.Client, client.TerminalOptions{Cols: 1001}).endsWith(api.CodeValidation, "1 to 1000")
	c := openConsole(t, f.Client, client.TerminalOptions{})
	lab.Check(t, c.Resize(0, 24))
	c.endsWith(api.CodeValidation, "1 to 1000")

	for says, send := range map[string]func(*websocket.Conn) error{
		"binary messages": func(conn *websocket.Conn) error {
			return conn.Write(t.Context(), websocket.MessageText, []byte("ls\r"))
		},
		"TooBig": func(conn *websocket.Conn) error {
			return conn.Write(t.Context(), websocket.MessageBinary, make([]byte, 1<<20+2))
		},
	} {
		conn, _, err := websocket.Dial(t.Context(), f.URL()+"/api/instances/1/terminal", nil) //nolint:bodyclose // Dial owns the body
		lab.Check(t, err)
		lab.Check(t, errors.Join(conn.Write(t.Context(), websocket.MessageText, fmt.Appendf(nil, `{"auth":%q}`, f.Token)), send(conn)))
		for err == nil {
			_, _, err = conn.Read(patiently(t))
		}
		if !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}

	f.Restarted() // so that none is still on its way out
	f.AwaitState(1, api.StateBooted)
	for range 32 {
		c = openConsole(t, f.Client, client.TerminalOptions{})
		c.expect("", "$ ")
	}
	openConsole(t, f.Client, client.TerminalOptions{}).endsWith(api.CodeViewerLimit, "32 terminals")
	c.expect("echo a$((1+1)); exit\r", "a2")
	dt.Must(io.ReadAll(c))(t)
	openConsole(t, f.Client, client.TerminalOptions{}).expect("", "$ ")
}

func TestFollowingTheLog(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	f.Boot(1)
	f.Sh(1, "log -t t one; log -t t two; log -p w -t t three")
	_, reader := f.As(api.ScopeRead, "1")
	for _, err := range reader.FollowLogcat(patiently(t), 1, 5001) {
		dt.Refused(0, err)(t, api.CodeValidation, "1 to 5000")
	}
	var got []string
	for batch, err := range reader.FollowLogcat(patiently(t), 1, 2) {
		if err != nil {
			dt.Refused(0, err)(t, api.CodeDeviceUnavailable, "Android 1")
		}
		for _, line := range batch.Lines {
			if line.Tag != "t" {
				continue
			}
			switch got = append(got, line.Priority+" "+line.Message); line.Message {
			case "three":
				f.Sh(1, "log -t t '<b>é: x'")
			case "<b>é: x":
				f.Do(api.ActionStop, "1")
			}
		}
	}
	if !slices.Equal(got, []string{"I two", "W three", "I <b>é: x"}) {
		t.Errorf("got %q", got)
	}
}

func TestASlowReaderOfTheLogLosesLinesAndIsTold(t *testing.T) {
	t.Parallel()
	const lines = 12_000 // of 2 KB, which is more than the kernel holds for a socket
	f, adbd := attachADBD(t, lab.Stub("logcat", fmt.Sprintf(`[ "$*" = "-v threadtime -T 200" ] || exit 2
echo '--------- beginning of main'
seq -f '03-22 22:40:55.831  1234  1250 I Flood   : %%g %s' %d
echo 'read: unexpected EOF!' >&2; echo >/sdcard/written; exit 1`, strings.Repeat("x", 2000), lines)))
	next, dropped := 1, 0
	for batch, err := range f.FollowLogcat(patiently(t), 1, 0) {
		if err != nil {
			dt.Refused(0, err)(t, api.CodeCommandFailed, "unexpected EOF")
		}
		dt.Eventually(t, "logcat has written all, unhindered", func() bool {
			_, err := os.Stat(adbd.Path("/sdcard/written"))
			return err == nil
		})
		next, dropped = next+batch.Dropped, dropped+batch.Dropped
		for _, line := range batch.Lines {
			if !strings.HasPrefix(line.Message, fmt.Sprint(next, " ")) || line.Tag != "Flood" || line.TID != 1250 {
				t.Fatalf("line %d is %.80v", next, line)
			}
			next++
		}
	}
	if next != lines+1 || dropped == 0 {
		t.Errorf("%d lines are accounted for, %d of them as dropped", next-1, dropped)
	}
}
