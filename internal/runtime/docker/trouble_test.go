package docker_test

import (
	"net/http"
	"os"
	"sync/atomic"
	"testing"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/host"
	"github.com/superfarm/superfarm/lab"
	"github.com/superfarm/superfarm/lab/dockerlab"
	"github.com/superfarm/superfarm/lab/farmlab"
)

func TestWithoutDocker(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	dt.Must(f.Create(t.Context(), api.CreateRequest{}))(t)
	if got := f.Ended(f.Start(t.Context(), 1)).Results[1]; got.Code != api.CodeUnavailable {
		t.Errorf("got %+v", got)
	}
	rig{t: t}.holds("its error", f.Android(1).LastError, "Docker is not", "docker.host")
	// It never had a container, so it can go without Docker's help.
	f.Do(api.ActionStop, "1")
	f.Do(api.ActionDelete, "1")
}

func TestAnEngineInTrouble(t *testing.T) {
	t.Parallel()
	engine := dockerlab.Private(t)
	f := rig{farmlab.New(t, engine), t}
	f.Serve()
	f.boot()
	f.Keep(1, "kept")

	f.Recovers(1, func() {
		engine.Stop()
		dt.Eventually(t, "it misses Docker", func() bool { return f.Android(1).State == api.StateError })
		f.holds("its error", f.Android(1).LastError, "Docker")
		f.refuses("rm 1 --yes --keep-data", "Docker is not running", "--force")
		f.refuses("start 1", "systemctl start docker")
		engine.Start(t)
	})
	f.Keeps(1, "kept")

	f.Set("backup.auto_before_risky=false")
	lab.Sh(t, f.folder(1), "head -c 8M /dev/zero >large")
	f.Run("snapshot", "save", "1", "large")
	f.Keep(1, "later")
	engine.ShrinkDisk(t, 4<<20)
	f.refuses("snapshot restore 1 large --yes", "disk that holds Docker's data is full")
	f.Keeps(1, "later")
	f.Keep(1, "kept")
	f.Run("snapshot", "rm", "large")
	f.has("volume", "data-1")

	undo := engine.ShrinkDisk(t, 0)
	f.Run("create")
	f.refuses("start 2", "disk that holds Docker's data is full")
	f.Run("stop", "2")
	undo()
	f.has("container", "android-1", "net-1")

	f.Halt()
	if err := os.Chmod(engine.Socket, 0o600); err != nil {
		t.Fatal(err)
	}
	f.Serve()
	f.refuses("start 2", "permission denied", "usermod -aG docker")
	if err := os.Chmod(engine.Socket, 0o660); err != nil {
		t.Fatal(err)
	}
	f.Run("start", "all")
	f.Keeps(1, "kept")
}

func TestWhatIsNotTheFarmsIsLeftAlone(t *testing.T) {
	f := start(t)
	busybox := f.Engine.Busybox(t)
	f.Run("create", "-n", "4")
	strangers := []string{f.name("android", 1), f.name("net", 2), f.name("net", 3)}
	f.docker("create", "--name", strangers[0], busybox, "true")
	f.docker("create", "--name", strangers[1], busybox, "true")
	f.docker("create", "--name", strangers[2], "--label", "io.superfarm.farm="+f.Prefix, "--label", "io.superfarm.uid=1", "--label", "io.superfarm.home=/other", busybox, "true")
	f.docker("volume", "create", f.name("data", 4))

	f.refuses("start 1", strangers[0], "did not make")
	f.refuses("start 2", strangers[1], "did not make")
	f.refuses("start 3", `the farm in "/other"`)
	f.refuses("start 4", f.name("data", 4), "left alone")
	f.Run("stop", "all")
	f.refuses("snapshot save 4 theirs", "not made for it")
	f.Run("rm", "all", "--yes")
	f.has("container", "net-3")
	f.has("volume")
	f.docker(append([]string{"rm"}, strangers...)...) // each fails if it is gone
	f.docker("volume", "rm", f.name("data", 4))

	// The control: what this very home has lost track of does make way.
	f.docker("create", "--name", strangers[0], "--label", "io.superfarm.farm="+f.Prefix, "--label", "io.superfarm.uid=1", "--label", "io.superfarm.home="+string(f.Home), busybox, "true")
	f.boot()
}

func TestAFailedStartLeavesNothing(t *testing.T) {
	f := start(t)
	f.boot()
	f.Keep(1, "kept")
	f.Run("stop", "1")

	// Docker refuses Android's container when the sidecar runs already.
	f.Run("set", "1", "resources.cpuset=4000")
	f.refuses("start 1", "4000")
	f.has("container")

	// An image that does not say it can do without binder needs it, and is not pulled first.
	f.Run("set", "1", "resources.cpuset=default", "image=127.0.0.1:1/absent")
	if _, err := host.This().Binder(); err != nil {
		f.refuses("start 1", "binder", "Fix:")
	} else {
		f.refuses("start 1", "127.0.0.1:1/absent")
	}
	f.has("container")

	f.Run("set", "1", "image=default")
	other := f.docker("run", "--detach", "--network", "none", "--volume", f.name("data", 1)+":/data", f.Engine.Busybox(t), "sleep", "600")
	f.refuses("start 1", "in use by the container")
	f.docker("rm", "--force", other)

	f.Run("start", "1")
	f.Keeps(1, "kept")
}

func TestAnExhaustedSubnetPool(t *testing.T) {
	f := start(t)
	f.Run("create")
	f.docker("network", "create", "--subnet", f.Pool.String(), f.Prefix+"-squatter")
	f.refuses("start 1", "docker.subnet_pool", "no free")
	f.has("container")
	f.has("network")
	f.has("volume")
	f.docker("network", "rm", f.Prefix+"-squatter")
	f.Run("start", "1")
}

func TestAChangedImageIsRefusedUntilAccepted(t *testing.T) {
	f := start(t)
	ref := f.Prefix + "/android:latest"
	f.docker("tag", f.Engine.Android(t, "13"), ref)
	f.boot("--image", ref)
	f.docker("tag", f.Engine.Android(t, "16"), ref)
	f.refuses("restart 1", "sf image accept")
	f.Run("image", "accept", ref)
	f.Run("start", "1")
	f.holds("Android", f.Sh(1, "getprop ro.build.version.release"), "16")
}

func TestAVolumeThatWasPrunedIsMissed(t *testing.T) {
	f := start(t)
	f.boot()
	f.Run("stop", "1")
	f.docker("rm", f.name("android", 1))
	f.docker("volume", "rm", f.name("data", 1))
	f.refuses("start 1", "removed from outside", "--over 1", "sf recreate 1")
	f.has("volume")
	f.Run("recreate", "1")
	f.has("volume", "data-1")
}

func TestAnAndroidThatShouldNotRunIsStopped(t *testing.T) {
	t.Parallel()
	var refusing atomic.Bool
	engine := dockerlab.Shared(t)
	f := rig{farmlab.New(t, engine, "docker.host="+engine.Front(t, func(_ *http.Request, pass func()) {
		if refusing.Load() {
			panic(http.ErrAbortHandler)
		}
		pass()
	})), t}
	f.Serve()
	f.boot()
	rests := func() bool { return f.Android(1).State == api.StateStopped && f.is(f.name("net", 1), "exited") }

	refusing.Store(true)
	f.refuses("stop 1", "Docker")
	refusing.Store(false)
	dt.Eventually(t, "the stop that failed is done", rests)

	f.Halt()
	f.docker("start", f.name("net", 1), f.name("android", 1))
	f.Serve()
	dt.Eventually(t, "what was started from outside is stopped", rests)
}

func TestAChangedPrefixLosesNoAndroid(t *testing.T) {
	f := start(t)
	f.boot()
	before := f.life()
	f.Run("config", "set", "docker.name_prefix", f.Prefix+"x")
	f.Restarted()
	if f.AwaitState(1, api.StateBooted); f.life() != before {
		t.Error("it was restarted")
	}
	f.holds("sf info", f.Run("info", "1"), "stays "+f.Prefix+" until")
	f.Run("rm", "1", "--yes")
	f.has("container")

	f.Restarted()
	f.Run("create")
	if got := f.Android(1).DataVolume; got != f.Prefix+"x-data-1" {
		t.Errorf("the next has the volume %s", got)
	}
}
