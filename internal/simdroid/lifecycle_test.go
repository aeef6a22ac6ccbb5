package simdroid_test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/simdroid"
	"github.com/superfarm/superfarm/internal/simdroid/simtest"
)

func reboot(t *testing.T, android *simdroid.Android, conn adb.Conn) adb.Conn {
	t.Helper()
	if stream, err := conn.Open(t.Context(), "reboot:"); err == nil {
		defer stream.Close()
	}
	<-conn.Done()
	return simtest.Connect(t, android)
}

func TestReboot(t *testing.T) {
	android, conn := simtest.Boot(t)
	const bootID = "cat /proc/sys/kernel/random/boot_id"
	before := must(t, conn, bootID+"; setprop debug.a 1; am start "+notes+" >/dev/null; pidof "+notes+" >/dev/null")
	if _, err := conn.Reverse(t.Context(), "tcp:80", func(s adb.Stream) { fmt.Fprint(s, "host") }); err != nil {
		t.Fatal(err)
	}
	play(t, conn, step{line: "nc localhost 80", stdout: "host"})
	if _, err := adb.Shell(t.Context(), conn, adb.Command{Line: "reboot; touch /sdcard/after"}); err == nil {
		t.Error("the shell outlived the reboot")
	}
	<-conn.Done()
	conn = simtest.Connect(t, android)
	if must(t, conn, bootID) == before {
		t.Error("the boot id is the same")
	}
	play(t, conn,
		step{line: "getprop debug.a; ls /sdcard; pidof " + notes, stdout: "\nDownload", code: 1},
		step{line: "nc localhost 80", stderr: ".*Connection refused", code: 1},
	)
}

// A copy of the folder, taken while the Android runs, is what kill -9 leaves.
func TestStateIsOnDiskAtOnce(t *testing.T) {
	dir, copied := t.TempDir(), t.TempDir()
	_, conn := simtest.Boot(t, dataDir(dir))
	must(t, conn, "settings put secure k v; su 0 setprop persist.k v; cd /data/local/tmp; echo 'echo ran' >s; chmod 700 s; echo x >/sdcard/f")
	if err := os.CopyFS(copied, os.DirFS(dir)); err != nil {
		t.Fatal(err)
	}
	_, conn = simtest.Boot(t, dataDir(copied))
	play(t, conn, step{line: "settings get secure k; getprop persist.k; /data/local/tmp/s; cat /sdcard/f", stdout: "v\nv\nran\nx"})
}

func TestBootRefusals(t *testing.T) {
	withState := func(content string) string {
		dir := t.TempDir()
		if err := errors.Join(os.Mkdir(filepath.Join(dir, ".sim"), 0o700), os.WriteFile(filepath.Join(dir, ".sim", "state.json"), []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
		return dir
	}
	for want, config := range map[string]simdroid.Config{
		"needs a folder":   {},
		"from 9 to 16":     {DataDir: t.TempDir(), Version: "8"},
		"200 to 4096":      {DataDir: t.TempDir(), Width: 100000},
		"72 to 1000":       {DataDir: t.TempDir(), DPI: -1},
		"newer Super Farm": {DataDir: withState(`{"version":2}`)},
		"restore it":       {DataDir: withState(`{"vers`)},
	} {
		if _, err := simdroid.Boot(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestIdleAndroidHasNoGoroutine(t *testing.T) {
	before := goleak.IgnoreCurrent()
	_, conn := simtest.Boot(t)
	must(t, conn, "logcat >/dev/null 2>&1 & nc -L -p 80 >/dev/null 2>&1 &")
	conn.Close()
	goleak.VerifyNone(t, before)
}

func TestClose(t *testing.T) {
	android, conn := simtest.Boot(t)
	if _, err := conn.Open(t.Context(), "shell:sleep 999"); err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(android.Close(), android.Close()); err != nil {
		t.Fatal(err)
	}
	<-conn.Done()
	near, far := net.Pipe()
	defer near.Close()
	if err := android.ServeConn(t.Context(), far); !errors.Is(err, simdroid.ErrClosed) {
		t.Errorf("got %v", err)
	}
}

func TestSocketsDoNotLeadToTheHost(t *testing.T) {
	android, conn := simtest.Boot(t)
	_, port, _ := net.SplitHostPort(simtest.Listen(t, android))
	for _, service := range []string{"tcp:" + port, "tcp:127.0.0.1:" + port} {
		if _, err := conn.Open(t.Context(), service); !errors.Is(err, adb.ErrRefused) {
			t.Errorf("%s: %v", service, err)
		}
	}
	play(t, conn, step{line: "nc 127.0.0.1 " + port, stderr: ".*Connection refused", code: 1})
	// The same port number is reachable once the device listens on it.
	if _, err := conn.Reverse(t.Context(), "tcp:"+port, func(adb.Stream) {}); err != nil {
		t.Fatal(err)
	}
	play(t, conn, step{line: "nc 127.0.0.1 " + port})
}

func BenchmarkBoot(b *testing.B) {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	before := heap()
	for b.Loop() {
		android, err := simdroid.Boot(simdroid.Config{DataDir: b.TempDir()})
		if err != nil {
			b.Fatal(err)
		}
		b.Cleanup(func() { android.Close() })
	}
	b.ReportMetric((heap()-before)/float64(b.N), "idle-B/op")
}
