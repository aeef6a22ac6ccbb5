package docker_test

import (
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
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
	f.Keep(1, "kept")
	f.Run("snapshot", "save", "1", "base")
	f.Keep(1, "later")
	f.Run("create", "--from", "base")
	for _, volume := range f.List("volume") { // what cannot be removed cannot be pruned
		if f.Engine.Command("volume", "rm", volume).Run() == nil {
			t.Fatalf("no container holds %s", volume)
		}
	}
	f.Run("start", "2")
	f.Run("snapshot", "restore", "1", "base", "--yes")
	f.Keeps(1, "kept")
	f.Keeps(2, "kept")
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
	// What the farm itself has stopped comes back under any policy.
	f := rig{farmlab.New(t, engine, "backup.auto_before_risky=false", "performance.restart_policy=no", "docker.host="+engine.Front(t, func(r *http.Request, pass func()) {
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
	f.Keep(1, "kept")
	lab.WriteFile(t, f.Home.Path("run"), "tools", "") // with no folder for its pipe, the tool answers through Docker
	f.Run("backup", "create", "1")
	lab.Sh(t, f.Home.Path("backups"), "tar -tf android-1/*/data.tar.zst | grep keepsake")

	for _, command := range []string{"snapshot save 1 base --no-wait", "snapshot restore 1 base --yes --no-wait"} {
		stall.Store(true)
		f.Run(strings.Fields(command)...)
		<-reached
		if volumes, containers := f.List("volume"), f.List("container"); len(volumes) != 3 || len(containers) != 5 {
			t.Fatalf("%s has made %v and %v", command, volumes, containers)
		}
		f.Kill()
		f.Serve()
		f.AwaitState(1, api.StateBooted)
		f.Keeps(1, "kept")
		dt.Eventually(t, "the rest is swept", func() bool { return len(f.List("volume")) == 2 })
		kept := strings.TrimPrefix(base.Volume, f.Prefix+"-")
		f.has("volume", "data-1", kept)
		f.has("container", "android-1", "net-1", kept+"-anchor")
	}
}

// Docker can fail to remove a tool that is just ending, and then hold its volume a little longer.
func TestATardyDockerFailsNoRemoval(t *testing.T) {
	t.Parallel()
	engine := dockerlab.Shared(t)
	var container, volume atomic.Bool
	var busy atomic.Value
	f := rig{farmlab.New(t, engine, "docker.host="+engine.Front(t, func(r *http.Request, pass func()) {
		switch kind, _ := path.Split(r.URL.Path); {
		case r.Method != http.MethodDelete:
		case path.Base(kind) == "containers" && container.CompareAndSwap(true, false):
			panic(http.ErrAbortHandler)
		case path.Base(kind) == "volumes" && volume.CompareAndSwap(true, false):
			r.URL.Path = kind + busy.Load().(string) // so that Docker says it is in use
		}
		pass()
	})), t}
	f.Serve()
	f.Run("create", "--data-from", f.smallData())
	f.Run("create", "--data-from", f.smallData())
	busy.Store(f.name("data", 2))
	container.Store(true)
	volume.Store(true)
	f.holds("sf rm", f.Run("rm", "1", "--yes"), "first backed up")
	f.has("volume", "data-2")
}

func TestAFarmThatIsRestoredFindsItsVolumesAndNoOthers(t *testing.T) {
	old := start(t, "backup.auto_before_risky=false")
	old.Run("create", "--data-from", old.smallData())
	backup := old.Done(old.BackUpFarm(t.Context(), api.FarmBackupRequest{})).Outcome.Backup.Archive
	old.Run("snapshot", "save", "1", "base")
	old.Run("snapshot", "restore", "1", "base", "--yes")
	volume := old.Android(1).DataVolume
	old.Halt()

	f := rig{farmlab.New(t, old.Engine, "backup.auto_before_risky=false", "docker.name_prefix="+old.Prefix), t}
	lab.Sh(t, string(f.Home), `cp -a $1/backups .`, string(old.Home))
	f.Serve()
	said, _ := f.Try("backup", "restore", backup, "--trust", "--yes")
	f.holds("the restore", said, "belongs to the farm in")
	away := string(old.Home) + ".old"
	lab.Check(t, os.Rename(string(old.Home), away))
	if f.Run("backup", "restore", backup, "--trust", "--yes"); f.Android(1).DataVolume != volume {
		t.Errorf("it has the volume %s, and its data is in %s", f.Android(1).DataVolume, volume)
	}

	lab.Check(t, os.Rename(away, string(old.Home)))
	f.refuses("rm 1 --yes", "belongs to the farm in")
	lab.Check(t, os.Rename(string(old.Home), away))
	if f.Run("rm", "1", "--yes"); slices.Contains(old.List("volume"), volume) {
		t.Errorf("%s was left", volume)
	}
}
