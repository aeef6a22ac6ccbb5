package daemontest

import (
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	"github.com/superfarm/superfarm/lab"
)

// Must wraps a call that must succeed: Must(os.ReadFile(name))(t).
func Must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// Refused wraps a call that must fail with a code, and a message that holds
// words: Refused(f.Instance(ctx, 9))(t, api.CodeNotFound, "no Android 9").
func Refused[T any](_ T, err error) func(t testing.TB, code api.Code, words string) {
	return func(t testing.TB, code api.Code, words string) {
		t.Helper()
		if api.CodeOf(err) != code || !strings.Contains(err.Error(), words) {
			t.Errorf("got %q (%v), want %q with %q", api.CodeOf(err), err, code, words)
		}
	}
}

// Eventually waits until done is true.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Ended waits for a task that was just started, however it ends.
func (f *Farm) Ended(started api.Task, err error) api.Task {
	f.t.Helper()
	return Must(f.WaitTask(f.t.Context(), Must(started, err)(f.t).ID, nil))(f.t)
}

// Done is Ended for a task that must succeed on every Android.
func (f *Farm) Done(started api.Task, err error) api.Task {
	f.t.Helper()
	ended := f.Ended(started, err)
	if !ended.OK() {
		f.t.Fatalf("%s: %s %+v", ended.Title, ended.State, ended.Results)
	}
	return ended
}

// Do applies an action that must succeed.
func (f *Farm) Do(action api.Action, selector string) api.Task {
	f.t.Helper()
	return f.Done(f.Bulk(f.t.Context(), api.BulkRequest{Action: action, Selector: selector}))
}

// Sims creates simulated Androids with faults, and returns their selector.
func (f *Farm) Sims(count int, faults ...string) string {
	f.t.Helper()
	made := Must(f.Create(f.t.Context(), api.CreateRequest{Count: count, Runtime: api.RuntimeSim, Template: api.Spec{Sim: api.SimSpec{Faults: faults}}}))(f.t)
	var ids []string
	for _, instance := range made.Instances {
		ids = append(ids, strconv.Itoa(instance.ID))
	}
	return strings.Join(ids, ",")
}

// Boot creates and starts simulated Androids.
func (f *Farm) Boot(count int) {
	f.t.Helper()
	f.Do(api.ActionStart, f.Sims(count))
}

// Faults replaces the faults of a simulated Android.
func (f *Farm) Faults(id int, faults ...string) {
	f.t.Helper()
	Must(f.Patch(f.t.Context(), id, api.PatchRequest{Patch: map[string]any{"sim": map[string]any{"faults": faults}}}))(f.t)
}

// Android reads one Android.
func (f *Farm) Android(id int) api.Instance {
	f.t.Helper()
	return Must(f.Instance(f.t.Context(), id))(f.t)
}

// AwaitState waits until an Android is in a state.
func (f *Farm) AwaitState(id int, state api.State) {
	f.t.Helper()
	Eventually(f.t, fmt.Sprintf("Android %d is %s", id, state), func() bool { return f.Android(id).State == state })
}

// Command returns the request to run argv on one Android.
func Command(id int, argv ...string) api.ShellRequest {
	return api.ShellRequest{Selection: api.Selection{Selector: strconv.Itoa(id)}, Argv: argv}
}

// Sh runs a line that must succeed on one Android, and returns what it printed.
func (f *Farm) Sh(id int, line string) string {
	f.t.Helper()
	return f.Done(f.Shell(f.t.Context(), Command(id, "sh", "-c", line))).Output[id].Shell.Stdout
}

// As makes a token and returns it with its client.
func (f *Farm) As(scope api.Scope, androids string) (api.NewToken, *client.Client) {
	f.t.Helper()
	made := Must(f.CreateToken(f.t.Context(), api.TokenRequest{Name: string(scope) + "-" + rand.Text()[:6], Scope: scope, Androids: androids}))(f.t)
	return made, f.clientOf(f.URL(), made.Token)
}

// Trust lets an adb server's key use the farm's ADB ports.
func (f *Farm) Trust(adb *lab.ADB, terms api.TrustRequest) api.ADBKey {
	f.t.Helper()
	terms.Key = string(Must(os.ReadFile(adb.PublicKey))(f.t))
	return Must(f.TrustADBKey(f.t.Context(), terms))(f.t)
}

// File is an upload that holds text.
func File(name, text string) client.Upload {
	return client.Upload{Name: name, Body: strings.NewReader(text), Size: int64(len(text))}
}

// Listen serves each connection to a loopback port, and returns its address.
func Listen(t testing.TB, serve func(net.Conn)) string {
	t.Helper()
	listener := Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	var serving sync.WaitGroup
	serving.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			served := make(chan struct{})
			serving.Go(func() {
				defer close(served)
				serve(conn)
			})
			serving.Go(func() {
				defer conn.Close()
				select {
				case <-served:
				case <-t.Context().Done():
				}
			})
		}
	})
	t.Cleanup(func() {
		listener.Close()
		serving.Wait()
	})
	return listener.Addr().String()
}

// Greeter listens as a backend that says one thing and hangs up.
func Greeter(t testing.TB, greeting string) string {
	t.Helper()
	return Listen(t, func(conn net.Conn) { _, _ = io.WriteString(conn, greeting) })
}

// Hear returns all that a loopback address says.
func Hear(t testing.TB, address string) string {
	t.Helper()
	conn := Must(net.Dial("tcp", address))(t)
	defer conn.Close()
	return string(Must(io.ReadAll(conn))(t))
}
