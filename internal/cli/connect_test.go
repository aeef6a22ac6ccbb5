package cli

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/home"
)

// occupy makes s the daemon of dir until release, and returns the owner's token.
func occupy(t *testing.T, dir home.Dir, s *stub, cert string) (token string, release func()) {
	t.Helper()
	release, err := dir.Lock()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(release)
	if err := dir.WriteDaemonInfo(home.DaemonInfo{URL: s.URL, Cert: cert}); err != nil {
		t.Fatal(err)
	}
	if token, err = dir.Token(); err != nil {
		t.Fatal(err)
	}
	return token, release
}

func TestOwnerTokenGoesOnlyToItsDaemon(t *testing.T) {
	dir := isolate(t)
	own, other := newStub(t, httptest.NewServer), newStub(t, httptest.NewServer)
	own.answer("/", api.InstanceList{})
	other.answer("/", api.InstanceList{})
	owner, release := occupy(t, dir, own, "")
	expect := func(url, token string, exit int, s *stub, want ...string) {
		t.Helper()
		t.Setenv(envURL, url)
		t.Setenv(envToken, token)
		sf(t, exit, "ls")
		if got := s.seen(); got != fmt.Sprintf("%q", want) {
			t.Errorf("with URL %q and token %q the daemon saw %s, want %q", url, token, got, want)
		}
	}
	expect("", "", exitOK, own, owner)
	expect(own.URL+"/", "", exitOK, own, owner)
	expect(strings.Replace(own.URL, "127.0.0.1", "localhost", 1), "", exitOK, own, owner)
	expect("", "narrow", exitOK, own, "narrow")
	expect(other.URL, "", exitOK, other, "")
	expect(other.URL, "narrow", exitOK, other, "narrow")

	release() // as after kill -9: the record stays, and a stranger has the port
	expect("", "", exitFailed, own)
	expect(own.URL, "", exitOK, own, "")
}

func TestWaitFollowsADaemonToItsNewPort(t *testing.T) {
	dir := isolate(t)
	before, after := newStub(t, httptest.NewServer), newStub(t, httptest.NewServer)
	occupy(t, dir, before, "")
	before.answer("POST /", api.TaskAnswer{Task: api.Task{ID: "t1"}})
	before.mux.HandleFunc("GET /", func(http.ResponseWriter, *http.Request) {
		if err := dir.WriteDaemonInfo(home.DaemonInfo{URL: after.URL}); err != nil {
			t.Error(err)
		}
		panic(http.ErrAbortHandler)
	})
	after.answer("GET /", api.TaskAnswer{Task: api.Task{ID: "t1", State: api.TaskFailed, Error: "the daemon stopped"}})
	sf(t, exitFailed, "start 1", "task t1 failed: the daemon stopped")
}

func TestTLS(t *testing.T) {
	dir := isolate(t)
	s := newStub(t, func(h http.Handler) *httptest.Server {
		server := httptest.NewUnstartedServer(h)
		server.Config.ErrorLog = log.New(io.Discard, "", 0)
		server.StartTLS()
		return server
	})
	s.answer("/", api.InstanceList{})
	cert := filepath.Join(t.TempDir(), "cert.pem")
	write := func(der []byte) {
		if err := os.WriteFile(cert, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	_, release := occupy(t, dir, s, cert)

	write([]byte("another certificate"))
	sf(t, exitFailed, "ls", "it is not the one in "+cert)
	if got := s.seen(); got != "[]" {
		t.Errorf("an impostor saw %s", got)
	}
	write(s.Certificate().Raw)
	sf(t, exitOK, "ls")

	release()
	t.Setenv(envURL, s.URL)
	sf(t, exitFailed, "ls", "cannot trust")
	t.Setenv(envCACert, cert)
	sf(t, exitOK, "ls")
}

func TestNoDaemon(t *testing.T) {
	dir := isolate(t)
	sf(t, exitFailed, "ls --json", "no daemon is running for "+string(dir), "sf serve", `"code": "unavailable"`)
	t.Setenv(envToken, "a-jobs")
	sf(t, exitFailed, "ls", "set $SUPERFARM_URL too")
	closed := httptest.NewServer(nil)
	t.Setenv(envURL, strings.Replace(closed.URL, "http", "https", 1))
	sf(t, exitFailed, "ls", "begin $SUPERFARM_URL with http://")
	closed.Close()
	t.Setenv(envURL, closed.URL)
	sf(t, exitFailed, "ls", "no daemon at "+closed.URL, "correct $SUPERFARM_URL")
	t.Setenv(envURL, "farm:7700")
	sf(t, exitFailed, "ls", "$SUPERFARM_URL", "must be a URL")
}
