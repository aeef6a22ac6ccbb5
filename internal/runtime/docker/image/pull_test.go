package image_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
)

func bulk() files { return files{"bulk": strings.Repeat("x", 2<<20)} }

func TestThoseWhoWaitShareOnePullAndItsProgress(t *testing.T) {
	r := start(t)
	want, release := r.registry.push(t, r.name, bulk()), make(chan struct{})
	name := r.registry.heldBack(t, r.name, want.layer, release)
	before := r.inventory()

	// The layer ends only when each has heard of it, and the first has left.
	var done sync.WaitGroup
	var heard [2]atomic.Bool
	listen := func(who int) func(string) {
		return func(text string) {
			if strings.HasPrefix(text, "pulling "+name+": downloading, ") && strings.HasSuffix(text, "B of 2.0 MiB") {
				heard[who].Store(true)
			}
		}
	}
	impatient, leave := context.WithCancel(t.Context())
	defer leave()
	t.Cleanup(done.Wait)
	done.Go(func() {
		defer close(release)
		if _, err := r.Android(impatient, "13", name, listen(0)); !errors.Is(err, context.Canceled) {
			t.Errorf("the one who left got %v", err)
		}
	})
	done.Go(func() {
		if img, err := r.Android(t.Context(), "13", name, listen(1)); err != nil || img.ID != want.id {
			t.Errorf("got %+v, %v; want %s", img, err, want.id)
		}
	})
	dt.Eventually(t, "both have heard of the download", func() bool { return heard[0].Load() && heard[1].Load() })
	leave()
	done.Wait()

	if slices.Equal(before, r.inventory()) {
		t.Error("the control: a pull does not show in the inventory")
	}
}

func TestAFailedPullGivesItsCauseAndLeavesNothing(t *testing.T) {
	r := start(t)
	good := r.registry.push(t, r.name, bulk())
	fails := func(name string, code api.Code, words string) {
		t.Helper()
		r.leavesNothing(func() { dt.Refused(r.Android(t.Context(), "13", name, nil))(t, code, words) })
	}

	fails(r.name+"-typo", api.CodeNotFound, "no such image or tag")
	fails(r.registry.address+"/denied", api.CodeNotFound, "no such image or tag")
	fails("Redroid/Redroid", api.CodeValidation, "not the name of an image")
	fails("superfarm/android:99", api.CodeNotFound, "never pulled")
	fails(good.id, api.CodeNotFound, "docker load")

	locked := startRegistry(t, "auth: {htpasswd: {realm: lab, path: "+lab.WriteFile(t, t.TempDir(), "users", "")+"}}")
	fails(locked.address+"/android", api.CodeUnavailable, "wants a login")
	locked.Kill()
	fails(locked.address+"/android", api.CodeUnavailable, "cannot reach its registry")

	fails(r.registry.behind(t, r.name, func(answer *http.Response) error {
		if strings.Contains(answer.Request.URL.Path, "/manifests/") {
			answer.Body.Close()
			answer.StatusCode, answer.Body = http.StatusTooManyRequests, io.NopCloser(strings.NewReader(`{"errors":[{"code":"TOOMANYREQUESTS"}]}`))
			answer.Header.Del("Content-Length")
		}
		return nil
	}), api.CodeRateLimited, "limits this address's pulls")

	r.registry.pushFor(t, "s390x", r.name+"-foreign", files{})
	fails(r.name+"-foreign", api.CodeValidation, "an image for linux/s390x")

	stored := r.registry.file(r.registry.push(t, r.name+"-rotten", files{"a": "sound"}).layer)
	lab.Check(t, os.WriteFile(stored, []byte(strings.Replace(string(dt.Must(os.ReadFile(stored))(t)), "sound", "mould", 1)), 0o644))
	fails(r.name+"-rotten", api.CodeUnavailable, "arrived damaged")

	// There is room for the download, and not for unpacking it.
	undo := r.engine.ShrinkDisk(t, 3<<20)
	r.registry.push(t, r.name+"-large", bulk())
	fails(r.name+"-large", api.CodeDiskFull, "disk that holds Docker's data is full")
	undo()

	// However slow the machine, this pull can only end by its silence.
	r.SetStall(300 * time.Millisecond)
	fails(r.registry.heldBack(t, r.name, good.layer, nil), api.CodeTimeout, "sent nothing")

	dt.Eventually(t, "Docker has dropped its downloads", func() bool {
		return len(dt.Must(filepath.Glob(r.engine.Data+"/tmp/GetImageBlob*"))(t)) == 0
	})
	r.restart()
	if img := dt.Must(r.android())(t); img.ID != good.id {
		t.Errorf("the control: got %s, want %s", img.ID, good.id)
	}
}

func TestClosingEndsAPull(t *testing.T) {
	r := start(t)
	name := r.registry.heldBack(t, r.name, r.registry.push(t, r.name, bulk()).layer, nil)
	r.SetStall(time.Minute) // which bounds a failure
	r.leavesNothing(func() {
		dt.Refused(r.Android(t.Context(), "13", name, func(text string) {
			if strings.Contains(text, "downloading") {
				go r.Close()
			}
		}))(t, api.CodeInterrupted, "stopping")
	})
}
