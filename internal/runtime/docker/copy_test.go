package docker_test

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
	"github.com/superfarm/superfarm/lab/dockerlab"
	"github.com/superfarm/superfarm/lab/farmlab"
)

func TestClone(t *testing.T) {
	f := start(t)
	f.boot("--width", "600", "--tag", "qa")
	f.Keep(1, "kept")
	const identity = "getprop ro.serialno; settings get secure android_id"
	original := f.Sh(1, identity)
	f.refuses("clone 1 --with-data", "sf stop 1")
	f.Run("clone", "1")
	f.Run("stop", "1")
	f.Run("clone", "1", "--with-data", "--name", "twin")
	f.Run("start", "tag:qa")

	f.Keeps(2, "")
	f.Keeps(3, "kept")
	f.Keep(3, "own")
	f.Keeps(1, "kept")
	if got := f.Android(3); got.Name != "twin" || got.Screen.Width != 600 {
		t.Errorf("the clone: %+v", got)
	}
	if got := f.Sh(3, identity); got[:12] == original[:12] || got[13:] == original[13:] {
		t.Errorf("the clone is %q, and its original %q", got, original)
	}
	f.has("container", "android-1", "android-2", "android-3", "net-1", "net-2", "net-3")
}

func TestAFolderIsCopiedIn(t *testing.T) {
	f := start(t)
	f.boot()
	f.Keep(1, "kept")
	f.Run("stop", "1")
	volume := func(id int) string {
		return f.docker("volume", "inspect", "--format", "{{.Mountpoint}}", f.name("data", id))
	}

	// As redroid leaves it: root's, and closed to the daemon's user.
	folder := filepath.Join(lab.OpenDir(t), "my data:ro")
	dt.Must(exec.Command("cp", "-a", volume(1), folder).Output())(t)
	lab.Check(t, os.Chmod(folder, 0o700))
	f.Run("create", "--data-from", folder)
	f.Run("start", "2")
	f.Keeps(2, "kept")

	f.refuses("create --data-from /no/such/folder", "has no folder")
	f.refuses("create --data-from "+f.Dir, "not an Android's /data")
	closed := t.TempDir()
	lab.Check(t, os.Chmod(closed, 0o700))
	f.refuses("create --data-from "+closed, "not an Android's /data")
	_, operator := f.As(api.ScopeOperate, "")
	dt.Refused(operator.Import(t.Context(), api.ImportRequest{From: folder}))(t, api.CodeForbidden, "admin")
	if left := dt.Must(f.Instances(t.Context(), "all"))(t).Instances; len(left) != 2 {
		t.Errorf("the failures left Androids: %+v", left)
	}
	f.has("container", "android-1", "android-2", "net-1", "net-2")
	f.has("volume", "data-1", "data-2")
}

func TestACopyThatTheDaemonDidNotLiveToMakeLeavesNoAndroid(t *testing.T) {
	t.Parallel()
	engine, reached := dockerlab.Shared(t), make(chan struct{})
	f := rig{farmlab.New(t, engine, "docker.host="+engine.Front(t, func(r *http.Request, pass func()) {
		if strings.Contains(r.URL.RawQuery, "-tool-") {
			close(reached)
			_, _ = io.Copy(io.Discard, r.Body) // until then the server does not notice a hang-up
			<-r.Context().Done()
			return
		}
		pass()
	})), t}
	f.Serve()
	f.Run("create", "--data-from", f.smallData(), "--no-wait")
	<-reached
	f.has("volume", "data-1")
	f.Kill()
	f.Serve()
	dt.Eventually(t, "it is gone", func() bool { return f.Run("ls", "-q") == "" })
	f.has("volume")
}

func TestACopyThatDockerDidNotLiveToMakeIsSweptLater(t *testing.T) {
	t.Parallel()
	engine := dockerlab.Shared(t)
	var down, fell atomic.Bool
	f := rig{farmlab.New(t, engine, "docker.host="+engine.Front(t, func(r *http.Request, pass func()) {
		if strings.Contains(r.URL.RawQuery, "-tool-") && !fell.Swap(true) {
			down.Store(true)
		}
		if down.Load() {
			panic(http.ErrAbortHandler)
		}
		pass()
	})), t}
	f.Serve()
	f.refuses("create --data-from "+f.smallData(), "Docker")
	f.has("volume", "data-1")
	down.Store(false)
	f.Restarted() // in place of a minute's wait
	dt.Eventually(t, "it is gone", func() bool { return len(f.List("volume")) == 0 })
	f.has("container")
}

// smallData returns the least folder that passes for a /data.
func (r rig) smallData() string {
	r.WriteFile("data/system/file", "")
	r.WriteFile("data/local/file", "")
	return filepath.Join(r.Dir, "data")
}
