package device

import (
	"bytes"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/lab"
)

func TestReplugIsSeenAsTheHALWatches(t *testing.T) {
	const folder = "/data/local/tmp"
	adbd := lab.ADBD(t, lab.Mksh, lab.Stub("dumpsys", `printf '\n== Service global info: ==\n\nNumber of camera devices: 1\n'; yes`))
	d := dial(t, adbd)
	wantError(t, errOf(d.ReplugCamera(t.Context(), folder+"/video101")), api.CodeConflict, "restart it")

	before, err := os.Stat(lab.WriteFile(t, adbd.Path(folder), "video101", ""))
	must(t, err)
	watch, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	must(t, err)
	defer unix.Close(watch)
	must(t, errOf(unix.InotifyAddWatch(watch, adbd.Path(folder), unix.IN_CREATE)))

	count, err := d.ReplugCamera(t.Context(), folder+"/video101")
	must(t, err)
	events := make([]byte, 4096)
	must(t, errOf(unix.Read(watch, events)))
	after, err := os.Stat(adbd.Path(folder + "/video101"))
	if err != nil || !os.SameFile(before, after) || count != 1 || !bytes.Contains(events, []byte("video101")) {
		t.Errorf("%d cameras, %v, and the events %q", count, err, bytes.TrimRight(events, "\x00"))
	}
}
