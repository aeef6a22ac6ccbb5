package docker_test

import (
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
	"github.com/superfarm/superfarm/lab/dockerlab"
	"github.com/superfarm/superfarm/lab/farmlab"
)

// folder returns where an Android's volume is on the host.
func (r rig) folder(id int) string {
	r.t.Helper()
	return r.docker("volume", "inspect", "--format", "{{.Mountpoint}}", r.Android(id).DataVolume)
}

func (r rig) sameTree(what, dir, want string) {
	r.t.Helper()
	if diff := cmp.Diff(want, lab.DescribeTree(r.t, dir)); diff != "" {
		r.t.Errorf("%s differs:\n%s", what, diff)
	}
}

func TestSnapshotsAndBackupsKeepAllButAnothersAndroidID(t *testing.T) {
	// Without this setting, the farm gives every Android its id anyway.
	f := start(t, "device.randomize_android_id=false", "backup.auto_before_risky=false")
	f.boot()
	const id = "settings get secure android_id"
	f.Sh(1, "settings put secure android_id 0123456789abcdef")
	f.write(1, "kept")
	f.Run("snapshot", "save", "1", "base")
	f.write(1, "later")
	f.Run("create", "--from", "base")
	f.Run("start", "2")
	f.Run("snapshot", "restore", "1", "base", "--yes")
	f.reads(1, "kept")
	f.reads(2, "kept")
	if one, two := f.Sh(1, id), f.Sh(2, id); one != "0123456789abcdef\n" || two == one {
		t.Errorf("the ids are %q and %q", one, two)
	}
	f.Run("backup", "restore", f.Done(f.BackUp(t.Context(), "1")).Output[1].Backup.Archive)
	if f.Run("start", "3"); f.Sh(3, id) == f.Sh(1, id) {
		t.Error("a twin from a backup has the original's id")
	}

	f.Run("stop", "all")
	lab.OddTree(t, f.folder(1))
	want := lab.DescribeTree(t, f.folder(1))
	f.Run("snapshot", "save", "1", "base")
	f.Run("snapshot", "restore", "2", "base", "--yes")
	f.sameTree("the restored volume", f.folder(2), want)
	f.Run("backup", "create", "2")
	archive := dt.Must(filepath.Glob(f.Home.Path("backups", "android-2", "*")))(t)[0]
	byGNU := t.TempDir()
	lab.Sh(t, byGNU, `tar -xpf $1/data.tar.zst --numeric-owner --xattrs --xattrs-include='*'`, archive)
	f.sameTree("what GNU tar makes of the backup", byGNU, want)
	lab.Sh(t, f.folder(2), "rm -r odd")
	f.Run("backup", "restore", "android-2/"+filepath.Base(archive), "--over", "2", "--yes")
	f.sameTree("the volume from the backup", f.folder(2), want)

	f.Run("snapshot", "rm", "base")
	f.Run("rm", "all", "--yes")
	f.has("volume")
	f.has("container")
}

func TestACopyThatIsCutOffChangesNothing(t *testing.T) {
	t.Parallel()
	engine, reached := dockerlab.Shared(t), make(chan struct{})
	var stall atomic.Bool
	f := rig{farmlab.New(t, engine, "backup.auto_before_risky=false", "docker.host="+engine.Front(t, func(r *http.Request, pass func()) {
		if strings.HasSuffix(r.URL.Path, "/attach") && stall.CompareAndSwap(true, false) {
			reached <- struct{}{}
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
			return
		}
		pass()
	})), t}
	f.Serve()
	f.boot()
	f.Run("snapshot", "save", "1", "base")
	base := dt.Must(f.Snapshots(t.Context()))(t).Snapshots[0]
	f.write(1, "kept")
	lab.WriteFile(t, f.Home.Path("run"), "tools", "") // with no folder for its pipe, the tool answers through Docker
	f.Run("backup", "create", "1")
	lab.Sh(t, f.Home.Path("backups"), "tar -tf android-1/*/data.tar.zst | grep keepsake")

	for _, command := range []string{"snapshot save 1 base --no-wait", "snapshot restore 1 base --yes --no-wait"} {
		stall.Store(true)
		f.Run(strings.Fields(command)...)
		<-reached
		if volumes, containers := f.List("volume"), f.List("container"); len(volumes) != 3 || len(containers) != 3 {
			t.Fatalf("%s has made %v and %v", command, volumes, containers)
		}
		f.Kill()
		f.Serve()
		f.AwaitState(1, api.StateBooted)
		f.reads(1, "kept")
		dt.Eventually(t, "the rest is swept", func() bool { return len(f.List("volume")) == 2 })
		f.has("volume", "data-1", strings.TrimPrefix(base.Volume, f.Prefix+"-"))
		f.has("container", "android-1", "net-1")
	}
}
