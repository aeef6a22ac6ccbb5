package scrcpy

import (
	"context"
	"io"
	"os"
	"regexp"
	"testing"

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
