package tweak

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/lab"
)

func TestPermissionsOfRealDumps(t *testing.T) {
	const android = "android.permission."
	for name, want := range map[string]struct{ requested, fixed, granted string }{
		"api35--1":   {"", "dev.probe.DYNAMIC_RECEIVER_NOT_EXPORTED_PERMISSION", ""},
		"unknown--2": {android + "CAMERA", android + "INTERNET", android + "CAMERA"},
		"msm8994--1": {android + "ACCESS_COARSE_LOCATION", android + "INTERNET", android + "ACCESS_FINE_LOCATION"},
		"unknown--3": {"", android + "ACCESS_FINE_LOCATION", ""},
	} {
		dump, err := os.ReadFile(lab.Corpus(t, "shell", "dumpsys-package--"+name+".txt"))
		lab.Check(t, err)
		requested, granted := parsePermissions(string(dump))
		if want.requested != "" && !slices.Contains(requested, want.requested) || slices.Contains(requested, want.fixed) || want.granted != "" && !granted[want.granted] {
			t.Errorf("%s: requested %v, granted %v", name, requested, granted)
		}
	}
}

// realShell returns a real adbd with Android's shell, whose programs are stubs.
func realShell(t *testing.T) (*lab.Adbd, *device.Device) {
	adbd := lab.ADBD(t, lab.Mksh)
	conn, err := adb.Dial(t.Context(), adbd.Address, adb.Options{})
	lab.Check(t, err)
	t.Cleanup(func() { conn.Close() })
	return adbd, device.New(conn)
}

func TestSetPermissions(t *testing.T) {
	adbd, d := realShell(t)
	adbd.Stub("dumpsys", `cat <<E
Packages:
    requested permissions:
      a.HELD
      a.NEW: restricted=true
      a.FIXED
      a.SIGNATURE
      a.LEFT
      a.TAKEN
      `+allFiles+`
    install permissions:
      a.FIXED: granted=true
    User 0: installed=true
      runtime permissions:
        a.HELD: granted=true, flags=[ USER_SET ]
        a.TAKEN: granted=true
    User 10: installed=true
      runtime permissions:
        a.NEW: granted=true
E`)
	const note = `echo "$*" >>` + device.TempDir + "/calls"
	adbd.Stub("appops", note)
	adbd.Stub("pm", note+`; [ "$3" != a.SIGNATURE ] || { echo "is not a changeable permission type" >&2; exit 255; }`)
	want := func(permission string) Grant {
		if grant, ok := map[string]Grant{"a.LEFT": "", "a.TAKEN": Deny}[permission]; ok {
			return grant
		}
		return Allow
	}
	lab.Check(t, SetPermissions(t.Context(), d, "a.b", want))
	calls, err := os.ReadFile(adbd.Path(device.TempDir + "/calls"))
	if want := "set --uid a.b MANAGE_EXTERNAL_STORAGE allow\ngrant a.b a.NEW\ngrant a.b a.SIGNATURE\nrevoke a.b a.TAKEN\n"; string(calls) != want {
		t.Errorf("got %q, %v", calls, err)
	}
	adbd.Stub("pm", `echo "Neither user 2000 nor current process has android.permission.GRANT_RUNTIME_PERMISSIONS." >&2; exit 255`)
	if err := SetPermissions(t.Context(), d, "a.b", want); api.CodeOf(err) != api.CodeRefused {
		t.Errorf("got %v", err)
	}
}

func TestRecord(t *testing.T) {
	adbd, d := realShell(t)
	if _, err := Record(t.Context(), d); api.CodeOf(err) != api.CodeRefused {
		t.Errorf("without screenrecord: %v", err)
	}
	adbd.Stub("screenrecord", `for file; do :; done; : >"$file"; sleep 0.2; echo "Unable to get output buffers" >&2; exit 1`)
	if _, err := Record(t.Context(), d); err == nil || !strings.Contains(err.Error(), "output buffers") {
		t.Errorf("with one that fails: %v", err)
	}
	adbd.Stub("screenrecord", `exec env --default-signal=INT recorder "$@"`) // a script cannot trap a signal that it inherits as ignored
	adbd.Stub("recorder", `for file; do :; done; trap 'echo index >>"$file"; exit 0' INT; echo frames >"$file"; while :; do sleep 0.01; done`)
	r, err := Record(t.Context(), d)
	lab.Check(t, err)
	if video, err := r.Stop(t.Context()); string(video) != "frames\nindex\n" || !r.Ended() {
		t.Errorf("got %q, %v", video, err)
	}
	files := adbd.Path(device.TempDir) + "/sf-video-*"
	before, _ := filepath.Glob(files)
	r.Close(t.Context())
	if after, _ := filepath.Glob(files); len(before) != 2 || len(after) != 0 {
		t.Errorf("of %v, %v are left", before, after)
	}
}
