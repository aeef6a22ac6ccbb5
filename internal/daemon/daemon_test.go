package daemon_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
)

func TestMain(m *testing.M) { dt.Main(m) }

func refusesToStart(t *testing.T, f *dt.Farm, code api.Code, words string) {
	t.Helper()
	dt.Refused(0, f.TryServe())(t, code, words)
}

func TestOneDaemonPerHome(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	refusesToStart(t, f, api.CodeConflict, f.URL())
	if info := dt.Must(f.Home.ReadDaemonInfo())(t); info.URL != f.URL() || info.PID != os.Getpid() {
		t.Errorf("daemon.json: %+v", info)
	}
	f.Halt()
	if _, err := f.Home.ReadDaemonInfo(); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("after a clean stop: %v", err)
	}
	f.Serve()
}

func TestWhatKeepsItFromStarting(t *testing.T) {
	t.Parallel()
	_, taken, _ := net.SplitHostPort(dt.Greeter(t, ""))
	refusesToStart(t, dt.New(t, "server.port="+taken), api.CodeConflict, "--port")
	refusesToStart(t, dt.New(t, "server.host=0.0.0.0", "server.auth_required=false"), api.CodeRefused, "auth_required")
	refusesToStart(t, dt.New(t, "server.tls_cert=absent.pem"), api.CodeValidation, "tls_key")
	refusesToStart(t, dt.New(t, "server.tls_cert=absent.pem", "server.tls_key=absent.key"), api.CodeValidation, "absent.pem")

	f := dt.New(t)
	if err := os.WriteFile(f.Home.Config(), []byte("# mine\nserver:\n  port: many\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	refusesToStart(t, f, api.CodeValidation, "config.yaml:3:9")
}

func TestOffLoopbackNoSettingOpensIt(t *testing.T) {
	t.Parallel()
	off := api.ConfigPatch{Patch: map[string]any{"server": map[string]any{"auth_required": false}}}
	for host, status := range map[string]int{"0.0.0.0": http.StatusUnauthorized, "127.0.0.1": http.StatusOK} {
		f := dt.Start(t, "server.host="+host)
		if _, err := f.PatchConfig(t.Context(), off); (err == nil) != (status == http.StatusOK) {
			t.Errorf("%s: the patch gave %v", host, err)
		}
		f.Set("server.auth_required=false", "server.host=localhost")
		if got := f.Raw("GET /api/instances", ""); got.Status != status {
			t.Errorf("%s: %d without a token", host, got.Status)
		}
	}
}

func TestTLS(t *testing.T) {
	t.Parallel()
	f := dt.New(t, "server.tls_cert=cert.pem", "server.tls_key=key.pem")
	key := dt.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(t)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	cert := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: dt.Must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))(t)})
	private := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: dt.Must(x509.MarshalPKCS8PrivateKey(key))(t)})
	if err := errors.Join(os.WriteFile(f.Home.Path("cert.pem"), cert, 0o600), os.WriteFile(f.Home.Path("key.pem"), private, 0o600)); err != nil {
		t.Fatal(err)
	}
	f.Serve()

	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(cert)
	web := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	defer web.CloseIdleConnections()
	secure := dt.Must(client.New(f.URL(), f.Token, client.WithHTTPClient(web)))(t)
	for event, err := range secure.Events(t.Context()) {
		if err != nil || event.Type != api.EventHello {
			t.Errorf("the socket: %+v, %v", event, err)
		}
		break
	}
	login, err := web.Post(f.URL()+"/api/auth/login", "application/json", strings.NewReader(`{"token":"`+f.Token+`"}`))
	if err != nil {
		t.Fatal(err)
	}
	defer login.Body.Close()
	if cookies := login.Cookies(); len(cookies) != 3 || !cookies[0].Secure || !cookies[1].Secure || !cookies[2].Secure {
		t.Errorf("cookies: %v", cookies)
	}
	plain := dt.Must(client.New(strings.Replace(f.URL(), "https", "http", 1), f.Token))(t)
	defer plain.Close()
	if _, err := plain.Health(t.Context()); err == nil {
		t.Error("it also answers without TLS")
	}
}

func TestTheHomeIsPrivateAndTheLogStructured(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	f.Boot(1)
	f.Halt()
	for path, mode := range map[string]fs.FileMode{f.Home.Secrets(): 0o700, f.Home.Path("secrets", "api-token"): 0o600, f.Home.Database(): 0o600, f.Home.Config(): 0o640} {
		if got := dt.Must(os.Stat(path))(t).Mode().Perm(); got != mode {
			t.Errorf("%s has mode %v, want %v", path, got, mode)
		}
	}
	booted := false
	for line := range strings.Lines(string(dt.Must(os.ReadFile(f.Home.Path("logs", "daemon.log")))(t))) {
		var entry struct {
			Level, Msg string
			Android    int
		}
		if err := json.Unmarshal([]byte(line), &entry); err != nil || entry.Level != "INFO" {
			t.Errorf("%s: %v", line, err)
		}
		booted = booted || entry.Msg == "booted" && entry.Android == 1
	}
	if !booted {
		t.Error("the boot is not in the log")
	}
}

func TestABriefTaskHasItsOutputOnlyAtItsEnd(t *testing.T) {
	t.Parallel()
	f, ctx := dt.Start(t), t.Context()
	f.Boot(2)
	f.Faults(2, "hang")
	id := dt.Must(f.Shell(ctx, api.ShellRequest{Selection: api.Selection{Selector: "all"}, Argv: []string{"echo", "hi"}}))(t).ID
	dt.Eventually(t, "Android 1 has its output", func() bool { return len(dt.Must(f.Task(ctx, id))(t).Output) == 1 })
	if brief := dt.Must(f.TaskInBrief(ctx, id))(t); !brief.Results[1].OK || len(brief.Output) > 0 {
		t.Errorf("while it runs: %+v", brief)
	}
	f.Faults(2)
	if ended := dt.Must(f.FollowTask(ctx, id, nil))(t); !ended.OK() || len(ended.Output) != 2 {
		t.Errorf("at its end: %+v", ended)
	}
}
