package adb

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/superfarm/superfarm/lab"
)

func eachADB(t *testing.T, test func(*testing.T, *lab.ADB)) {
	t.Run("adb", func(t *testing.T) { test(t, lab.ADBServer(t)) })
	t.Run("adb 34", func(t *testing.T) { test(t, lab.ADBServer(t, lab.ADB34)) })
}

func TestStockADBWithAnUnknownKey(t *testing.T) {
	eachADB(t, func(t *testing.T, a *lab.ADB) {
		var trusted, offered atomic.Pointer[PublicKey]
		trusted.Store(testKeys()[0].Public())
		address, _ := listenDevice(t, DeviceSide{
			Banner:       Banner{Product: "p", Model: "Pixel;x=1:", Device: "d", Features: Features{"cmd", "delayed_ack"}},
			Keys:         func() []*PublicKey { return []*PublicKey{trusted.Load()} },
			OnUnknownKey: offered.Store,
		}, serving(func(_ context.Context, s Stream) { fmt.Fprint(s, "hello") }), nil)

		a.Run(t, "connect", address)
		eventually(t, "adb has offered its key", func() bool { return offered.Load().Equal(publicKeyOf(a)) })
		if got := a.Run(t, "devices"); !strings.Contains(got, address+"\tunauthorized") {
			t.Errorf("adb devices:\n%s", got)
		}
		if output, err := a.Command("exec-out", "x").CombinedOutput(); err == nil {
			t.Errorf("an unknown key got %q", output)
		}
		_, err := Server{a.Address}.Connect(t.Context(), address)
		wantError(t, err, ErrUnauthorized)

		trusted.Store(offered.Load())
		if got := a.Run(t, "wait-for-device", "exec-out", "x"); got != "hello" {
			t.Errorf("once trusted, adb got %q", got)
		}
		want := DeviceEntry{Serial: address, State: "device", Product: "p", Model: "Pixel_x_1_", Device: "d", TransportID: 1}
		if got := must(Server{a.Address}.Devices(t.Context())); len(got) != 1 || got[0] != want {
			t.Errorf("Devices = %+v", got)
		}
		if got := strings.TrimSpace(a.Run(t, "features")); got != "cmd" {
			t.Errorf("adb features = %q", got)
		}
	})
}

// TestStockADBThroughARelay drives a device through Accept, Serve, Splice and a
// Reverser. One adb's relay reaches the device directly, the other's through a server.
func TestStockADBThroughARelay(t *testing.T) {
	eachDevice(t, func(t *testing.T, start func(testing.TB) device) {
		eachADB(t, func(t *testing.T, a *lab.ADB) {
			d, dial := start(t), dialDevice
			if !strings.HasSuffix(t.Name(), "34") {
				dial = dialThroughServer
			}
			upstream := dial(t, d)
			side := DeviceSide{Banner: Banner{Features: upstream.Features()}, Keys: trusting(publicKeyOf(a))}
			address, _ := listenDevice(t, side, relayTo(upstream), upstream.Reverse)
			a.Connect(t, address)

			t.Run("shell", func(t *testing.T) { testStockShell(t, a, d) })
			t.Run("files", func(t *testing.T) { testStockFiles(t, a, d) })
			t.Run("forward", func(t *testing.T) { testStockForward(t, a, upstream) })
			t.Run("reverse", func(t *testing.T) { testStockReverse(t, a, upstream) })
		})
	})
}

func testStockShell(t *testing.T, a *lab.ADB, d device) {
	cmd := a.Command("shell", "cat; echo err >&2; exit 7")
	cmd.Stdin = strings.NewReader("in")
	output, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 7 || string(output) != "in" || string(exit.Stderr) != "err\n" {
		t.Errorf("adb shell: %q, %v", output, err)
	}
	if d.real {
		cmd := a.Command("shell", "-tt", "tty; exit 9")
		if output, _ := cmd.Output(); !bytes.HasPrefix(output, []byte("/dev/pts/")) || cmd.ProcessState.ExitCode() != 9 {
			t.Errorf("adb shell -tt: %q, %v", output, cmd.ProcessState)
		}
	}
	if got := a.Run(t, "exec-out", "head -c 3000000 /dev/zero"); len(got) != 3000000 {
		t.Errorf("adb exec-out gave %d bytes", len(got))
	}
}

func testStockFiles(t *testing.T, a *lab.ADB, d device) {
	local, data := t.TempDir(), noise(5<<20)
	check(t, os.MkdirAll(filepath.Join(local, "up", "deep"), 0o755))
	check(t, os.WriteFile(filepath.Join(local, "up", "deep", "file"), data, 0o644))
	a.Run(t, "push", filepath.Join(local, "up"), d.dir)
	a.Run(t, "pull", d.dir+"/up", filepath.Join(local, "down"))
	if got, err := os.ReadFile(filepath.Join(local, "down", "deep", "file")); !bytes.Equal(got, data) {
		t.Errorf("the file came back with %d bytes, %v", len(got), err)
	}
	if got := a.Run(t, "ls", d.dir+"/up/deep"); !strings.Contains(got, " 00500000 ") {
		t.Errorf("adb ls:\n%s", got)
	}
	output, err := a.Command("push", filepath.Join(local, "up", "deep", "file"), "/dev/full").CombinedOutput()
	if err == nil || !bytes.Contains(output, []byte("write failed: No space left on device")) {
		t.Errorf("a push to a full disk: %s, %v", output, err)
	}
}

// testStockForward has each side hang up right after its last byte.
func testStockForward(t *testing.T, a *lab.ADB, upstream Conn) {
	data, received := noise(4<<20), make(chan []byte)
	forward := func(serve func(Stream)) net.Conn {
		r := must(upstream.Reverse(t.Context(), "tcp:0", serve))
		t.Cleanup(func() { r.Close() })
		return must(net.Dial("tcp", "127.0.0.1:"+strings.TrimSpace(a.Run(t, "forward", "tcp:0", r.Spec()))))
	}
	conn := forward(func(s Stream) { _, _ = s.Write(data) })
	if got, err := io.ReadAll(conn); !bytes.Equal(got, data) {
		t.Errorf("from the device came %d bytes, %v", len(got), err)
	}
	conn.Close()

	conn = forward(func(s Stream) {
		got, _ := io.ReadAll(s)
		received <- got
	})
	must(conn.Write(data))
	conn.Close()
	if got := <-received; !bytes.Equal(got, data) {
		t.Errorf("to the device went %d bytes", len(got))
	}
}

// backend is a server on the host that sends its name and then echoes.
func backend(t *testing.T, name string) (spec string) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	var tasks sync.WaitGroup
	t.Cleanup(func() {
		listener.Close()
		tasks.Wait()
	})
	tasks.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			context.AfterFunc(t.Context(), func() { conn.Close() })
			tasks.Go(func() {
				fmt.Fprint(conn, name)
				echo(conn)
			})
		}
	})
	return fmt.Sprint("tcp:", listener.Addr().(*net.TCPAddr).Port)
}

func testStockReverse(t *testing.T, a *lab.ADB, upstream Conn) {
	one, two := backend(t, "1"), backend(t, "2")
	reach := func(spec, want string) Stream {
		t.Helper()
		s, name := must(upstream.Open(t.Context(), spec)), make([]byte, 1)
		t.Cleanup(func() { s.Close() })
		if _, err := io.ReadFull(s, name); string(name) != want {
			t.Errorf("%s leads to %q, want %s (%v)", spec, name, want, err)
		}
		return s
	}
	fails := func(want string, args ...string) {
		t.Helper()
		if output, err := a.Command(args...).CombinedOutput(); err == nil || !bytes.Contains(output, []byte(want)) {
			t.Errorf("adb %v: %s, %v", args, output, err)
		}
	}
	a.Run(t, "reverse", "localabstract:app", one)
	s := reach("localabstract:app", "1")
	fails("cannot rebind existing socket", "reverse", "--no-rebind", "localabstract:app", two)
	a.Run(t, "reverse", "localabstract:app", two)
	reach("localabstract:app", "2")
	chosen := "tcp:" + strings.TrimSpace(a.Run(t, "reverse", "tcp:0", one))
	reach(chosen, "1")
	if got, want := a.Run(t, "reverse", "--list"), "host localabstract:app "+two+"\nhost "+chosen+" "+one+"\n\n"; got != want {
		t.Errorf("adb reverse --list = %q, want %q", got, want)
	}

	a.Run(t, "reverse", "--remove", "localabstract:app")
	fails("listener 'localabstract:app' not found", "reverse", "--remove", "localabstract:app")
	if !echoes(s, noise(2<<20)) {
		t.Error("a connection did not survive --remove")
	}
	a.Run(t, "reverse", "--remove-all")
	_, err := upstream.Open(t.Context(), chosen)
	wantError(t, err, ErrRefused)

	a.Run(t, "reverse", "localabstract:last", one)
	a.Run(t, "disconnect")
	eventually(t, "a client's listeners have gone with it", func() bool {
		list := must(upstream.Open(t.Context(), "reverse:list-forward"))
		defer list.Close()
		return must(readCounted(list)) == ""
	})
}
