package ingress

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"math/big"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/config"
)

// internet is a resolver, a dialer and a server in memory. No test touches a socket.
type internet struct {
	conns chan net.Conn

	mu      sync.Mutex
	answers map[string][]string // each lookup takes the next, and the last stays
	dialled []string
}

const (
	good     = "93.184.215.14"
	realName = "files.example.com"
)

var testPolicy = Policy{
	Hosts:    []string{"Files.Example.com.", "cdn.example.com", "inner.example.com", "mixed.example.com", "fickle.example.com", "stranger.example.com", "absent.example.com"},
	MaxBytes: 1 << 16, Timeout: time.Minute, Stall: time.Minute,
}

func newInternet() (*internet, network) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), DNSNames: []string{realName, "cdn.example.com", "fickle.example.com"}}
	der, _ := x509.CreateCertificate(nil, template, template, public, private)
	cert, _ := x509.ParseCertificate(der)
	roots := x509.NewCertPool()
	roots.AddCert(cert)
	w := &internet{conns: make(chan net.Conn), answers: map[string][]string{
		realName: {good}, "cdn.example.com": {"2606:2800:21f:cb07::1"}, "inner.example.com": {"10.0.0.7"}, "mixed.example.com": {good + " ::1"},
		"fickle.example.com": {good, "127.0.0.1"}, "stranger.example.com": {good},
	}}
	server := &http.Server{Handler: http.HandlerFunc(site), ErrorLog: log.New(io.Discard, "", 0)}
	go func() {
		_ = server.Serve(tls.NewListener(w, &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}}}))
	}()
	return w, network{resolve: w.resolve, dial: w.dial, roots: roots}
}

func (w *internet) Addr() net.Addr { return &net.TCPAddr{} }
func (w *internet) Close() error   { return nil }

func (w *internet) Accept() (net.Conn, error) { return <-w.conns, nil }

func (w *internet) resolve(_ context.Context, _, host string) (all []netip.Addr, _ error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	answers := w.answers[host]
	if len(answers) == 0 {
		return nil, errors.New("no such host")
	} else if len(answers) > 1 {
		w.answers[host] = answers[1:]
	}
	for text := range strings.FieldsSeq(answers[0]) {
		all = append(all, netip.MustParseAddr(text))
	}
	return all, nil
}

func (w *internet) dial(_ context.Context, _, address string) (net.Conn, error) {
	w.mu.Lock()
	w.dialled = append(w.dialled, address)
	w.mu.Unlock()
	near, far := net.Pipe()
	w.conns <- far
	return impatient{near}, nil
}

// impatient gives up a write that the other end does not take, such as an alert in mid-handshake. A socket would buffer it.
type impatient struct{ net.Conn }

func (c impatient) Write(p []byte) (int, error) {
	if len(p) < 32 {
		_ = c.SetWriteDeadline(time.Now().Add(10 * time.Millisecond))
		defer func() { _ = c.SetWriteDeadline(time.Time{}) }()
		_, _ = c.Conn.Write(p)
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func site(w http.ResponseWriter, r *http.Request) {
	send := func(text string) {
		_, _ = io.WriteString(w, text)
		w.(http.Flusher).Flush()
	}
	switch r.URL.Path {
	case "/app.apk":
		send(fmt.Sprint("the app, for ", r.TLS.ServerName, r.Header["Referer"], r.Header["Authorization"]))
	case "/to":
		http.Redirect(w, r, r.URL.Query().Get("url"), http.StatusFound)
	case "/loop":
		http.Redirect(w, r, "/loop", http.StatusTemporaryRedirect)
	case "/full":
		send(strings.Repeat("x", 1<<16))
	case "/endless":
		for r.Context().Err() == nil {
			send(strings.Repeat("x", 1<<12))
		}
	case "/large", "/short":
		w.Header().Set("Content-Length", map[string]string{"/large": "65537", "/short": "100"}[r.URL.Path])
		send("part")
	case "/stall":
		send("part")
		<-r.Context().Done()
	case "/silent":
		<-r.Context().Done()
	case "/drip":
		for ; r.Context().Err() == nil; time.Sleep(5 * time.Millisecond) {
			send("x")
		}
	case "/probe":
		send(probe(r.URL.Query().Get("file")))
	default:
		http.NotFound(w, r)
	}
}

func redirect(to string) string { return "https://" + realName + "/to?url=" + url.QueryEscape(to) }

func TestOnlyHTTPSToAListedHost(t *testing.T) {
	chatGPT := testPolicy
	chatGPT.ChatGPT = true
	for address, words := range map[string]string{
		"https://files.example.com/a?sig=KEY": "", "HTTPS://FILES.example.com.:443/a": "", "https://cdn.example.com\r\n": "",
		"https://oaisdmntprwestus2.blob.core.windows.net/a": "", "https://oaisdmntprabcdefghijklmn.blob.core.windows.net/a": "",

		"http://files.example.com/a?sig=KEY": "only by https", "https://files.example.com:8443/a": "port 443", "ftp://files.example.com/a": "only by https",
		"file:///etc/passwd": "not a URL", "files.example.com/a": "not a URL", "https://files.example.com/\x00?sig=KEY": "not a URL",
		"https://u:KEY@files.example.com/": "user or a password", "https://files.example.com@evil.example/": "user or a password",
		"https://" + good + "/": "not fetched from an address", "https://[::1]/": "not fetched from an address", "https://2130706433/": "not fetched from an address",
		"https://f\u0130les.example.com/": "in ASCII", "https://files.example.com/" + strings.Repeat("a", maxURL): "the limit is 8192",
		"https://example.com/": "ingress.hosts", "https://a.files.example.com/": "ingress.hosts", "https://files.example.com.evil.example/": "ingress.hosts",

		"https://oaisdmntprabcdefghijklmno.blob.core.windows.net/": "ingress.hosts", "https://oaisdmntpr-a.blob.core.windows.net/": "ingress.hosts",
		"https://other.blob.core.windows.net/": "ingress.hosts", "https://x.oaisdmntpra.blob.core.windows.net/": "ingress.hosts",
		"https://oaisdmntpra.b.blob.core.windows.net/": "ingress.hosts", "https://oaisdmntpra.blob.core.windows.net.evil.example/": "ingress.hosts",
	} {
		if _, err := chatGPT.Check(address); (err == nil) != (words == "") || err != nil && (!strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "KEY")) {
			t.Errorf("%.80q: %v", address, err)
		}
	}
	if _, err := testPolicy.Check("https://oaisdmntprwestus2.blob.core.windows.net/a"); err == nil {
		t.Error("the family is allowed without its setting")
	}
	if _, err := (Policy{Hosts: []string{"*.example.com", "*"}}).Check("https://files.example.com/"); err == nil {
		t.Error("a wildcard counts")
	}
}

func TestIngressIsOffAndTakesNoWildcard(t *testing.T) {
	file := config.OpenAnyway(t.TempDir() + "/config.yaml")
	for _, host := range []string{"*.example.com", "*", ".example.com", good, "example.com:443", "https://example.com"} {
		if err := file.Set("ingress.hosts", host); err == nil || !strings.Contains(err.Error(), "no wildcard") {
			t.Errorf("%s: %v", host, err)
		}
	}
	if err := file.Set("ingress.hosts", realName); err != nil {
		t.Fatal(err)
	}
	if _, err := (&Service{Config: file.Current}).Open(t.Context(), "https://"+realName, 1); err == nil || !strings.Contains(err.Error(), "ingress.enabled") {
		t.Errorf("by default: %v", err)
	}
}

func allowedOnlyIfListed(t interface{ Fatalf(string, ...any) }, address string) {
	u, err := testPolicy.Check(address)
	if err != nil {
		return
	}
	// As net/http will read it.
	req, err := http.NewRequest(http.MethodGet, u.String(), nil)
	if err == nil && (req.URL.Scheme != "https" || !strings.HasSuffix(strings.TrimRight(strings.TrimSuffix(strings.ToLower(req.URL.Host), ":443"), ".:"), ".example.com")) {
		t.Fatalf("%q leads to %s", address, req.URL)
	}
}

func TestAnAllowedURLLeadsToItsHost(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		allowedOnlyIfListed(t, rapid.StringMatching(`https?://(files\.example\.com|evil\.test|[@#?/\\.:]|:443|%2e){1,5}`).Draw(t, "url"))
	})
}

func FuzzCheck(f *testing.F) {
	f.Add("https://files.example.com:443/a?b#c")
	f.Fuzz(func(t *testing.T, address string) { allowedOnlyIfListed(t, address) })
}

func TestWhichAddressesArePublic(t *testing.T) {
	for text := range strings.FieldsSeq(`0.0.0.0 10.1.2.3 100.100.100.200 127.0.0.1 168.63.129.16 169.254.169.254 172.31.0.1 192.0.0.170 192.0.2.1 192.168.1.1
		198.19.0.1 198.51.100.1 203.0.113.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 100::1 2001::1 2001:db8::1
		2002:a00:1::1 3fff::1 5f00::1 fd00:ec2::254 fe80::1 fec0::1 ff02::1 2606:2800::1%eth0`) {
		if public(netip.MustParseAddr(text)) {
			t.Errorf("%s is public", text)
		}
	}
	for text := range strings.FieldsSeq(good + " ::ffff:" + good + " 172.32.0.1 100.128.0.1 223.255.255.1 2606:2800::1 2001:4860::1") {
		if !public(netip.MustParseAddr(text)) {
			t.Errorf("%s is not public", text)
		}
	}
}

func TestDownloads(t *testing.T) {
	here, cdn := good+":443", "[2606:2800:21f:cb07::1]:443"
	for _, c := range []struct {
		address, got string
		dialled      []string
	}{
		{"https://" + realName + "/app.apk", "the app, for files.example.com[] []", []string{here}},
		{redirect("https://cdn.example.com/app.apk"), "the app, for cdn.example.com[] []", []string{here, cdn}},
		{"https://fickle.example.com/app.apk", "the app, for fickle", []string{here}},
		{"https://" + realName + "/full", "xxx", []string{here}},

		{"https://inner.example.com/", "refused: inner.example.com has an address that is not public", nil},
		{"https://mixed.example.com/", "refused: mixed.example.com has an address that is not public", nil},
		{"https://absent.example.com/", "unavailable: the name absent.example.com has no address", nil},
		{"https://stranger.example.com/app.apk?sig=KEY", "unavailable: the download from stranger.example.com failed: tls: failed to verify", []string{here}},
		{"https://fickle.example.com/to?url=/app.apk", "refused: fickle.example.com has an address that is not public", []string{here}},
		{redirect("https://inner.example.com/"), "refused: inner.example.com has an address", []string{here}},
		{redirect("https://other.example.com/?sig=KEY"), "refused: the download was redirected, and files are not fetched from other.example.com", []string{here}},
		{redirect("http://" + realName + "/app.apk"), "refused: the download was redirected, and files are fetched only by https", []string{here}},
		{redirect("https://" + realName + ":444/"), "refused: the download was redirected, and files are fetched only by https", []string{here}},
		{"https://" + realName + "/loop", "refused: the download was redirected more than 5 times", slices.Repeat([]string{here}, 6)},
		{"https://" + realName + "/gone?sig=KEY", "unavailable: files.example.com answered 404", []string{here}},
		{"https://" + realName + "/large", "too_large: the file is larger than 64 KiB", []string{here}},
		{"https://" + realName + "/endless", "too_large: the file is larger than 64 KiB", []string{here}},
		{"https://" + realName + "/short", "unavailable: the download from files.example.com failed: the host broke it off", []string{here}},
	} {
		w, n := newInternet()
		var file bytes.Buffer
		err := n.fetch(t.Context(), testPolicy, c.address, &file)
		got := file.String()
		if err != nil {
			got = fmt.Sprintf("%s: %v", api.CodeOf(err), err)
		}
		if !strings.HasPrefix(got, c.got) || strings.Contains(got, "KEY") || !slices.Equal(w.dialled, c.dialled) || file.Len() > 1<<16 {
			t.Errorf("%s: %.200s, by %v", c.address, got, w.dialled)
		}
	}
}

func TestADownloadThatStallsOrDrips(t *testing.T) {
	stalls, drips := testPolicy, testPolicy
	stalls.Stall, drips.Timeout = 50*time.Millisecond, 50*time.Millisecond
	for path, p := range map[string]Policy{"/stall": stalls, "/silent": stalls, "/drip": drips} {
		_, n := newInternet()
		err := n.fetch(t.Context(), p, "https://"+realName+path, io.Discard)
		if api.CodeOf(err) != api.CodeTimeout || strings.Contains(err.Error(), "stalled") != (path != "/drip") {
			t.Errorf("%s: %v", path, err)
		}
	}
}

// probe says what the process that it runs in has of the machine.
func probe(file string) string {
	_, read := os.ReadFile(file)
	_, list := os.ReadDir("/")
	written, write := os.OpenFile(file, os.O_WRONLY, 0)
	written.Close()
	return fmt.Sprintf("read=%t list=%t write=%t root=%t token=%q", read == nil, list == nil, write == nil, os.Geteuid() == 0, os.Getenv("SUPERFARM_TOKEN"))
}
