package adb

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// testKeys are made once, since that takes a while.
var testKeys = sync.OnceValue(func() []*Key { return []*Key{must(GenerateKey()), must(GenerateKey())} })

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got the error %v, want %v", err, want)
	}
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func noise(size int) []byte {
	data := make([]byte, size)
	must(rand.NewChaCha8([32]byte{byte(size)}).Read(data))
	return data
}

func trusting(keys ...*PublicKey) func() []*PublicKey { return func() []*PublicKey { return keys } }

func serving(serve func(context.Context, Stream)) Handler {
	return func(context.Context, string) (func(context.Context, Stream), error) { return serve, nil }
}

// pipeDevice connects our client to our device side in memory.
func pipeDevice(t testing.TB, features Features, handle Handler) Conn {
	t.Helper()
	near, far := net.Pipe()
	var device sync.WaitGroup
	device.Go(func() {
		if host, err := Accept(t.Context(), far, DeviceSide{Banner: Banner{Features: features}}); err == nil {
			_ = host.Serve(t.Context(), handle)
		}
	})
	t.Cleanup(device.Wait)
	conn, err := Connect(t.Context(), near, Options{})
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

// listenDevice runs our device side on a loopback port. Services other than
// reverse go to handle.
func listenDevice(t testing.TB, side DeviceSide, handle Handler,
	listen func(context.Context, string, func(Stream)) (Reversal, error),
) (address string, stop func()) {
	t.Helper()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	ctx, cancel := context.WithCancel(context.Background())
	var tasks sync.WaitGroup
	serve := func(conn net.Conn) {
		host, err := Accept(ctx, conn, side)
		if err != nil {
			return
		}
		reverser := NewReverser(host, listen)
		defer reverser.Close()
		_ = host.Serve(ctx, func(ctx context.Context, service string) (func(context.Context, Stream), error) {
			if serviceName(service) == "reverse" {
				return reverser.Handle(ctx, service)
			}
			return handle(ctx, service)
		})
	}
	tasks.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			tasks.Go(func() { serve(conn) })
		}
	})
	stop = func() {
		listener.Close()
		cancel()
		tasks.Wait()
	}
	t.Cleanup(stop)
	return listener.Addr().String(), stop
}

// relayTo is the handler of a port that passes its clients on to a device.
func relayTo(upstream Opener) Handler {
	return func(ctx context.Context, service string) (func(context.Context, Stream), error) {
		s, err := upstream.Open(ctx, service)
		if err != nil {
			return nil, err
		}
		return func(_ context.Context, client Stream) { Splice(client, s) }, nil
	}
}

// sh runs a command that must succeed.
func sh(t testing.TB, device Opener, line string) string {
	t.Helper()
	var output bytes.Buffer
	if code, err := Shell(t.Context(), device, Command{Line: line, Stdout: &output, Stderr: &output}); code != 0 || err != nil {
		t.Fatalf("%s: exit code %d, %v: %s", line, code, err, &output)
	}
	return output.String()
}
