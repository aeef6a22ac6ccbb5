// Package simtest starts simulated Androids for tests.
package simtest

import (
	"context"
	"net"
	"sync"
	"testing"

	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/simdroid"
)

// Boot starts an Android and connects to it; both end with the test. Faults that
// prevent a handshake must be set afterwards.
func Boot(t testing.TB, options ...func(*simdroid.Config)) (*simdroid.Android, adb.Conn) {
	t.Helper()
	config := simdroid.Config{DataDir: t.TempDir()}
	for _, option := range options {
		option(&config)
	}
	android, err := simdroid.Boot(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { android.Close() })
	return android, Connect(t, android)
}

// Connect makes another connection, in memory: after a reboot, for one.
func Connect(t testing.TB, android *simdroid.Android) adb.Conn {
	t.Helper()
	near, far := net.Pipe()
	var wg sync.WaitGroup
	wg.Go(func() { _ = android.ServeConn(context.Background(), far) }) // the client learns why it ended
	t.Cleanup(wg.Wait)
	conn, err := adb.Connect(t.Context(), near, adb.Options{})
	if err != nil {
		t.Fatalf("connecting to the simulated Android: %v", err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn
}

// Listen serves an Android on a free loopback port until the test ends, and
// returns the address.
func Listen(t testing.TB, android *simdroid.Android) string {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	wg.Go(func() {
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			wg.Go(func() { _ = android.ServeConn(ctx, conn) }) // the client learns why it ended
		}
	})
	t.Cleanup(func() {
		l.Close()
		cancel()
		wg.Wait()
	})
	return l.Addr().String()
}
