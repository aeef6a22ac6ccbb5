package helpers

import (
	"bytes"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/lab"
)

// rig is a Service whose GitHub is on loopback, and serves the real files through change.
type rig struct {
	*Service
	settings config.Config
	asked    atomic.Int32
}

func newRig(t *testing.T, change func([]byte) []byte) *rig {
	r, files := new(rig), filepath.Dir(lab.UIAutomator2(t, "package.tgz"))
	mux := http.NewServeMux()
	mux.HandleFunc("/appium/appium-uiautomator2-server/releases/download/v10.6.6/", func(w http.ResponseWriter, req *http.Request) {
		r.asked.Add(1)
		http.Redirect(w, req, "/assets/"+path.Base(req.URL.Path), http.StatusFound) // as GitHub does
	})
	mux.HandleFunc("/assets/", func(w http.ResponseWriter, req *http.Request) {
		data, _ := os.ReadFile(filepath.Join(files, path.Base(req.URL.Path)))
		if data = change(data); data == nil {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = w.Write(data)
	})
	github := httptest.NewServer(mux)
	t.Cleanup(github.Close)
	r.settings.Automation.FetchHelpers = true
	r.Service = New(Options{Home: home.Dir(t.TempDir()), Config: func() *config.Config { return &r.settings }, Log: slog.New(slog.DiscardHandler), GitHub: github.URL})
	return r
}

func same(data []byte) []byte { return data }

func (r *rig) wantState(t *testing.T, want api.HelperState) {
	t.Helper()
	if list, err := r.List(auth.Daemon()); err != nil || list.Helpers[0].State != want {
		t.Errorf("got %+v (%v), want %s", list, err, want)
	}
}

func (r *rig) read(t *testing.T, file string) ([]byte, error) {
	f, err := r.Open(t.Context(), file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(f)
}

func released(t *testing.T, file string) []byte {
	data, err := os.ReadFile(lab.UIAutomator2(t, file))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func wantRefusal(t *testing.T, err error, code api.Code, words string) {
	t.Helper()
	if api.CodeOf(err) != code || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want %s with %q", err, code, words)
	}
}

func TestItIsFetchedOnceWhenFirstNeeded(t *testing.T) {
	r, small := newRig(t, same), table()[0].files[1].name
	want := released(t, small)
	r.wantState(t, api.HelperAbsent)
	var androids sync.WaitGroup
	for range 4 {
		androids.Go(func() {
			if got, err := r.read(t, small); err != nil || !bytes.Equal(got, want) {
				t.Errorf("got %d bytes: %v", len(got), err)
			}
		})
	}
	androids.Wait()
	if r.wantState(t, api.HelperReady); r.asked.Load() != 2 {
		t.Errorf("%d downloads of two files", r.asked.Load())
	}
}

func TestABadDownloadIsRefusedAndNotRepeated(t *testing.T) {
	for name, c := range map[string]struct {
		change func([]byte) []byte
		code   api.Code
		words  string
	}{
		"one bit":   {func(b []byte) []byte { b[len(b)/2] ^= 1; return b }, api.CodeRefused, "SHA-256"},
		"one more":  {func(b []byte) []byte { return append(b, 0) }, api.CodeRefused, "SHA-256"},
		"a portal":  {func([]byte) []byte { return []byte("<html>Sign in") }, api.CodeRefused, "sf helpers add"},
		"not there": {func([]byte) []byte { return nil }, api.CodeUnavailable, "HTTP 404"},
	} {
		r := newRig(t, c.change)
		for range 2 {
			_, err := r.read(t, table()[0].files[0].name)
			wantRefusal(t, err, c.code, c.words)
		}
		if left, _ := os.ReadDir(r.dir(table()[0])); len(left) > 0 || r.asked.Load() != 1 {
			t.Errorf("%s: %d downloads left %v", name, r.asked.Load(), left)
		}
	}
}

func TestAStoredFileIsCheckedBeforeEachUse(t *testing.T) {
	r, h := newRig(t, same), table()[0]
	r.settings.Automation.FetchHelpers = false
	_, err := r.read(t, h.files[1].name)
	wantRefusal(t, err, api.CodeNotFound, "is absent, and automation.fetch_helpers is off")
	if _, err := r.Add(auth.Daemon(), "", -1, bytes.NewReader(released(t, "package.tgz"))); err != nil {
		t.Fatal(err)
	}
	r.wantState(t, api.HelperReady)
	if err := os.WriteFile(filepath.Join(r.dir(h), h.files[1].name), []byte("other"), 0o600); err != nil {
		t.Fatal(err)
	}
	r.wantState(t, api.HelperDamaged)
	_, err = r.read(t, h.files[1].name)
	if wantRefusal(t, err, api.CodeNotFound, "is damaged"); r.asked.Load() != 0 {
		t.Error("it downloaded with fetch_helpers off")
	}
	r.settings.Automation.FetchHelpers = true
	if _, err := r.read(t, h.files[1].name); err != nil || r.asked.Load() != 1 {
		t.Errorf("%d downloads to mend one file: %v", r.asked.Load(), err)
	}
}

func TestOnlyPinnedContentIsAdded(t *testing.T) {
	r, small := newRig(t, same), table()[0].files[1].name
	data, archive := released(t, small), released(t, "package.tgz")
	for _, bad := range [][]byte{nil, data[1:], archive[:len(archive)-1]} {
		_, err := r.Add(auth.Daemon(), small, -1, bytes.NewReader(bad))
		wantRefusal(t, err, api.CodeRefused, "uiautomator2 10.6.6")
	}
	_, err := r.Add(auth.Daemon(), "big", maxFile+1, nil)
	wantRefusal(t, err, api.CodeTooLarge, "32 MiB")
	got, err := r.Add(auth.Daemon(), "../any name", -1, bytes.NewReader(data))
	if err != nil || got.State != api.HelperAbsent || got.Files[1].State != api.HelperReady {
		t.Errorf("%+v, %v", got, err)
	}
}
