package scrcpy

import (
	"context"
	"errors"
	"io"
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/lab"
)

// The real adbd has no Java, so a script in its place tells how it was started.
func TestStartOnTheRealAdbd(t *testing.T) {
	adbd := lab.ADBD(t, lab.Stub("app_process", `echo "[server] ERROR: $(cat "$CLASSPATH") $*" >&2; exit 1`))
	conn, err := adb.Dial(t.Context(), adbd.Address, adb.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	jar, pushes := JarOf([]byte("pinned")), 0
	open := jar.Open
	jar.Open = func(ctx context.Context) (io.ReadCloser, error) { pushes++; return open(ctx) }
	want := regexp.MustCompile(`^scrcpy's server ended with status 1: pinned / com.genymobile.scrcpy.Server 4.1 scid=[0-7][0-9a-f]{7} log_level=warn ` +
		`tunnel_forward=true cleanup=false power_on=false audio=false clipboard_autosync=false max_size=720 video_codec_options=a=1,b=2$`)
	start := func(wantPushes int) {
		t.Helper()
		_, err := Start(t.Context(), conn, jar, Options{Video: true, Control: true, MaxSize: 720, Extra: []string{"video_codec_options=a=1,b=2"}})
		if err == nil || !want.MatchString(err.Error()) || pushes != wantPushes {
			t.Errorf("after %d pushes: %v", pushes, err)
		}
	}
	start(1)
	start(1)
	if err := os.WriteFile(adbd.Path(RemotePath), []byte("swapped"), 0o644); err != nil {
		t.Fatal(err)
	}
	start(2)
}

// Until its sockets are open, only a signal ends a server. adbd signals the shell, and mksh passes that on.
func TestAServerThatIsGivenUpWhileItStartsIsHungUpOn(t *testing.T) {
	adbd := lab.ADBD(t, lab.Mksh, lab.Stub("app_process", `cd /sdcard; trap 'rm runs; exit' HUP; : >runs; while :; do sleep 0.02; done`))
	conn, err := adb.Dial(t.Context(), adbd.Address, adb.Options{})
	lab.Check(t, err)
	defer conn.Close()
	await := func(runs bool) {
		t.Helper()
		for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(10 * time.Millisecond) {
			if _, err := os.Stat(adbd.Path("/sdcard/runs")); (err == nil) == runs {
				return
			} else if time.Now().After(deadline) {
				t.Fatalf("that the server runs is still not %t", runs)
			}
		}
	}

	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	failed := make(chan error, 1)
	go func() {
		_, err := Start(ctx, conn, JarOf([]byte("pinned")), Options{Control: true})
		failed <- err
	}()
	await(true)
	if giveUp(); !errors.Is(<-failed, context.Canceled) {
		t.Error("Start did not end with its context")
	}
	await(false)
}
