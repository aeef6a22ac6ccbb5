package sidecar

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"reflect"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/lab"
)

func TestMain(m *testing.M) {
	// net/http sleeps for half a second after it has refused a body.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("net/http.(*conn).closeWriteAndWait"))
}

// recorder is a Router that keeps what it is told, with an adbd that greets and then echoes.
type recorder struct {
	mu      sync.Mutex
	status  Status
	changed chan struct{}
	configs []Config
	noADB   bool
	// drilling is set during a drill, and onDrill called as one starts.
	drilling bool
	onDrill  func()
}

func (r *recorder) Status() (Status, <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.status, r.changed
}

func (r *recorder) change(alter func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	alter()
	r.status.Revision++
	close(r.changed)
	r.changed = make(chan struct{})
}

func (r *recorder) Configure(config Config) error {
	switch config.Mode {
	case "invalid":
		return api.Errorf(api.CodeValidation, "no such mode")
	case "failing":
		return errors.New("the kernel said no")
	}
	r.change(func() { r.configs, r.status.Net.Mode = append(r.configs, config), config.Mode })
	return nil
}

func (r *recorder) received() []Config {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.configs
}

func (r *recorder) CheckPublicAddress(_ context.Context, url string) {
	r.change(func() { r.status.Net.PublicIPError = url })
}

func (r *recorder) StartDrill() error {
	var started func()
	r.change(func() { r.drilling, started = true, r.onDrill })
	if started != nil {
		started()
	}
	return nil
}

func (r *recorder) EndDrill() (Drill, error) {
	r.change(func() { r.drilling = false })
	return Drill{}, nil
}

func (r *recorder) DialADB(context.Context) (net.Conn, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.noADB {
		return nil, errors.New("connection refused")
	}
	near, far := net.Pipe()
	go func() {
		defer far.Close()
		_, _ = io.Copy(far, io.MultiReader(strings.NewReader("hello"), far))
	}()
	return near, nil
}

func newAuthority(t *testing.T) *Authority {
	text, err := NewAuthorityPEM()
	lab.Check(t, err)
	a, err := ParseAuthority(text)
	lab.Check(t, err)
	return a
}

func issue(t *testing.T, a *Authority, name string) Identity {
	identity, err := a.Issue(name)
	lab.Check(t, err)
	return identity
}

// serve runs a sidecar until stop is called, or the test ends.
func serve(t *testing.T, identity Identity) (r *recorder, at netip.AddrPort, stop func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	lab.Check(t, err)
	r = &recorder{status: Status{Version: Version, Revision: 1}, changed: make(chan struct{})}
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- Serve(ctx, Relayed(listener), identity, r) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(stop)
	return r, netip.MustParseAddrPort(listener.Addr().String()), stop
}

func connect(t *testing.T, a *Authority, at netip.AddrPort) *Client {
	c := a.Client("sf-net-1", at)
	t.Cleanup(c.Close)
	return c
}

func pair(t *testing.T) (*recorder, *Client, func()) {
	a := newAuthority(t)
	r, at, stop := serve(t, issue(t, a, "sf-net-1"))
	return r, connect(t, a, at), stop
}

func TestWhoMayCall(t *testing.T) {
	ours, theirs := newAuthority(t), newAuthority(t)
	identity := issue(t, ours, "sf-net-1")
	keyOf := func(id Identity) tls.Certificate {
		cert, err := tls.X509KeyPair([]byte(id.Cert), []byte(id.Key))
		lab.Check(t, err)
		return cert
	}
	const admitted = "control: the daemon"
	for name, cert := range map[string]tls.Certificate{
		admitted:                        ours.daemon,
		"no certificate":                {},
		"another farm's daemon":         theirs.daemon,
		"the sidecar itself":            keyOf(identity),
		"another sidecar":               keyOf(issue(t, ours, "sf-net-2")),
		"a sidecar named as the daemon": keyOf(issue(t, ours, "daemon")),
		"the daemon's, without its key": {Certificate: ours.daemon.Certificate, PrivateKey: theirs.daemon.PrivateKey},
	} {
		for way, dialer := range map[string]func(netip.AddrPort) Dialer{"directly": Direct, "through a proxy": relayed} {
			r, at, _ := serve(t, identity)
			config := ours.clientTLS("sf-net-1")
			config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &cert, nil }
			c := newClient("sf-net-1", dialer(at).with(config))
			t.Cleanup(c.Close)
			_, errStatus := c.Status(t.Context())
			_, errConfig := c.Configure(t.Context(), Config{Mode: api.NetDirect})
			stream, errADB := c.DialADB(t.Context())
			if errADB == nil {
				stream.Close()
			}
			for _, got := range []bool{errStatus == nil, errConfig == nil, errADB == nil, len(r.received()) > 0} {
				if got != (name == admitted) {
					t.Errorf("%s, %s: status %v, config %v, adb %v", name, way, errStatus, errConfig, errADB)
				}
			}
		}
	}
}

// relayed asks for a bare connection, as a proxy for HTTP does.
func relayed(at netip.AddrPort) Dialer {
	return func(ctx context.Context) (net.Conn, error) {
		conn, err := Direct(at)(ctx)
		if err != nil {
			return nil, err
		}
		request := httptest.NewRequest(http.MethodGet, "/", nil)
		request.Header.Set("Upgrade", RelayProtocol)
		return upgrade(conn, request)
	}
}

func TestNothingIsServedWithoutTLS(t *testing.T) {
	_, at, _ := serve(t, issue(t, newAuthority(t), "sf-net-1"))
	const status = "GET /v1/status HTTP/1.1\r\nHost: sidecar\r\n"
	for _, sent := range []string{
		status + "\r\n", status + "Upgrade: " + RelayProtocol + "\r\n\r\n" + status + "\r\n", status + strings.Repeat("X: y\r\n", maxHeader),
	} {
		conn, err := Direct(at)(t.Context())
		lab.Check(t, err)
		_, _ = io.WriteString(conn, sent)
		if answer, _ := io.ReadAll(conn); strings.Contains(string(answer), "revision") {
			t.Errorf("%.80q is answered with %q", sent, answer)
		}
		conn.Close()
	}
}

func TestWhoMayAnswer(t *testing.T) {
	ours, theirs := newAuthority(t), newAuthority(t)
	const admitted = "control: the one named"
	for name, identity := range map[string]Identity{
		admitted:                  issue(t, ours, "sf-net-1"),
		"another sidecar":         issue(t, ours, "sf-net-11"),
		"another farm's namesake": issue(t, theirs, "sf-net-1"),
	} {
		identity.Authority = issue(t, ours, "any").Authority // it would listen
		r, at, _ := serve(t, identity)
		_, err := connect(t, ours, at).Configure(t.Context(), Config{Mode: api.NetDirect})
		if _, refused := errors.AsType[*tls.CertificateVerificationError](err); refused == (name == admitted) || refused == (len(r.received()) > 0) {
			t.Errorf("%s: got %v, and it was told %v", name, err, r.received())
		}
	}
}

func TestAnAuthorityOutlivesTheDaemon(t *testing.T) {
	text, err := NewAuthorityPEM()
	lab.Check(t, err)
	before, err := ParseAuthority(text)
	lab.Check(t, err)
	identity := issue(t, before, "sf-net-1")
	_, at, _ := serve(t, identity)
	after, err := ParseAuthority(bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n")))
	lab.Check(t, err)
	_, err = connect(t, after, at).Status(t.Context())
	if err != nil || after.Fingerprint() != before.Fingerprint() || after.Fingerprint() == newAuthority(t).Fingerprint() {
		t.Errorf("got %v, with the fingerprints %s and %s", err, before.Fingerprint(), after.Fingerprint())
	}
	for name, text := range map[string]string{"empty": "", "cut short": string(text[:len(text)-40]), "a sidecar's": identity.Cert + identity.Key} {
		if _, err := ParseAuthority([]byte(text)); err == nil {
			t.Errorf("an authority that is %s was read", name)
		}
	}
	for _, broken := range []Identity{{}, {Cert: identity.Cert, Key: identity.Key}} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		lab.Check(t, err)
		if err := Serve(t.Context(), listener, broken, nil); err == nil {
			t.Error("half an identity was served")
		}
	}
}

// Sidecars that are running speak what is in testdata/v1. Fields may be added
// to those files, and none renamed or taken out.
func TestVersion1IsStillSpoken(t *testing.T) {
	for name, into := range map[string]any{"boot": new(Boot), "config": new(Config), "status": new(Status)} {
		text, err := os.ReadFile("testdata/v1/" + name + ".json")
		lab.Check(t, err)
		lab.Check(t, json.Unmarshal(text, into))
		again, err := json.Marshal(into)
		lab.Check(t, err)
		var want, got any
		lab.Check(t, errors.Join(json.Unmarshal(text, &want), json.Unmarshal(again, &got)))
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s is now\n%s", name, again)
		}
	}
}

func TestASidecarOfAnotherAge(t *testing.T) {
	a := newAuthority(t)
	for path, want := range map[string]error{"/v1/status": nil, "/v2/": ErrVersion} {
		mux := http.NewServeMux()
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, `{"version":1,"added":true,"net":{"mode":"vpn","added":1}}`)
		})
		server := httptest.NewUnstartedServer(mux)
		var err error
		server.TLS, err = issue(t, a, "sf-net-1").serverTLS()
		lab.Check(t, err)
		server.StartTLS()
		defer server.Close()
		c := connect(t, a, netip.MustParseAddrPort(server.Listener.Addr().String()))
		if status, err := c.Status(t.Context()); !errors.Is(err, want) || err == nil && status.Net.Mode != api.NetVPN {
			t.Errorf("one that serves %s: got %+v, %v", path, status, err)
		}
		if _, err := c.Drill(t.Context(), func() error { return errors.New("bait was sent with no drill") }); !errors.Is(err, ErrVersion) {
			t.Errorf("one that serves %s: got %v", path, err)
		}
		if _, err := c.DialADB(t.Context()); !errors.Is(err, ErrVersion) {
			t.Errorf("one that serves %s: got %v", path, err)
		}
	}
}

func TestADrillIsEndedThoughItsCallerHasGone(t *testing.T) {
	r, c, _ := pair(t)
	for _, answered := range []bool{true, false} {
		ctx, cancel := context.WithCancel(t.Context())
		if !answered {
			r.change(func() { r.onDrill = func() { cancel(); <-t.Context().Done() } })
		}
		_, err := c.Drill(ctx, func() error { cancel(); return ctx.Err() })
		r.change(func() {
			if r.drilling || !errors.Is(err, context.Canceled) {
				t.Errorf("with its start answered %v: drilling %v, %v", answered, r.drilling, err)
			}
		})
		cancel()
	}
}

func TestADaemonOfAnotherAge(t *testing.T) {
	r, c, _ := pair(t)
	newer := json.RawMessage(`{"mode":"none","added":true}`)
	if _, err := c.call(t.Context(), http.MethodPut, "/v2/config", newer); !errors.Is(err, ErrVersion) || len(r.received()) > 0 {
		t.Errorf("a new version: got %v", err)
	}
	if status, err := c.call(t.Context(), http.MethodPut, "/v1/config", newer); err != nil || status.Net.Mode != api.NetNone {
		t.Errorf("a new field: got %+v, %v", status, err)
	}
}

func TestConfigure(t *testing.T) {
	r, c, _ := pair(t)
	largest := Config{Mode: api.NetVPN, VPN: &VPN{Profile: strings.Repeat("<", 256<<10), Login: Login{"user", "secret"}}}
	if _, err := c.Configure(t.Context(), largest); err != nil || !reflect.DeepEqual(r.received(), []Config{largest}) {
		t.Errorf("the largest profile: %v", err)
	}
	for code, body := range map[api.Code]any{
		api.CodeValidation:  Config{Mode: "invalid"},
		api.CodeUnavailable: Config{Mode: "failing"},
		api.CodeBadRequest:  json.RawMessage(`{"dns":["secret"]}`),
		api.CodeTooLarge:    Config{Mode: strings.Repeat("a", maxBody)},
	} {
		_, err := c.call(t.Context(), http.MethodPut, pathConfig, body)
		if refused, ok := errors.AsType[*api.Error](err); !ok || refused.Code != code || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %s", err, code)
		}
	}
	if status, err := c.PublicAddress(t.Context(), "http://a.test/"); err != nil || status.Net.PublicIPError != "http://a.test/" {
		t.Errorf("got %+v, %v", status, err)
	}
}

func TestNext(t *testing.T) {
	r, c, stop := pair(t)
	first, err := c.Next(t.Context(), 0)
	lab.Check(t, err)
	go r.change(func() { r.status.Problem = "changed" })
	second, err := c.Next(t.Context(), first.Revision)
	if err != nil || second.Problem != "changed" {
		t.Errorf("got %+v, %v", second, err)
	}
	go stop()
	if status, err := c.Next(t.Context(), second.Revision); err == nil {
		t.Errorf("a sidecar that ended said %+v", status)
	}
}

func TestADB(t *testing.T) {
	r, c, stop := pair(t)
	ctx, cancel := context.WithCancel(t.Context())
	stream, err := c.DialADB(ctx)
	lab.Check(t, err)
	defer stream.Close()
	cancel()
	c.Close()

	sent := make([]byte, 2*maxBody) // no request's limit holds for it
	rand.Read(sent)
	go stream.Write(sent) //nolint:errcheck // the reader would miss it
	got := make([]byte, len("hello")+len(sent))
	if _, err := io.ReadFull(stream, got); err != nil || string(got) != "hello"+string(sent) {
		t.Errorf("the stream differs, %v", err)
	}

	r.change(func() { r.noADB = true })
	if _, err := c.DialADB(t.Context()); !errors.Is(err, ErrNoADB) {
		t.Errorf("with no adbd: %v", err)
	}
	if _, err := c.DialADB(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("with a context that has ended: %v", err)
	}
	stop()
	if _, err := stream.Read(got); err == nil {
		t.Error("the stream outlived the sidecar")
	}
}

func TestAlias(t *testing.T) {
	for given, want := range map[string]string{
		"10.213.4.130/24": "198.19.128.130/24", "10.1.1.10/29": "198.19.128.2/29", "10.1.255.254/17": "198.19.255.254/17", "172.20.7.1/22": "198.19.131.1/22",
	} {
		if got := Alias(netip.MustParsePrefix(given)); got.String() != want {
			t.Errorf("the alias of %s is %s, want %s", given, got, want)
		}
	}
}
