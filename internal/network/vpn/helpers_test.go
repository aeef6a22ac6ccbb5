package vpn

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/lab"
)

func TestMain(m *testing.M) {
	lab.Enclose()
	goleak.VerifyTestMain(m)
}

// madeUp returns a certificate and its key.
var madeUp = sync.OnceValues(func() (cert, key string) {
	private := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "made up"}, NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true}
	encode := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return encode("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, template, template, private.Public(), private))),
		encode("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(private)))
})

var staticKey = "-----BEGIN OpenVPN Static key V1-----\n" + strings.Repeat("0123456789abcdef0123456789abcdef\n", 16) + "-----END OpenVPN Static key V1-----\n"

const (
	wgKey     = "AQIDBAUGBwgJCgsMDQ4PEBESExQVFhcYGRobHB0eHyA="
	wgProfile = "[Interface]\nPrivateKey = " + wgKey + "\nAddress = 10.0.0.2/32\n\n" +
		"[Peer]\nPublicKey = " + wgKey + "\nAllowedIPs = 0.0.0.0/0\nEndpoint = wg.test:51820\n"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func block(name, body string) string { return "<" + name + ">\n" + body + "</" + name + ">\n" }

func caBlock() string {
	cert, _ := madeUp()
	return block("ca", cert)
}

// client returns the least that a profile needs, and more lines.
func client(more string) string { return "client\nremote vpn.test\n" + caBlock() + more + "\n" }

func parsed(t testing.TB, text string) *Profile {
	t.Helper()
	p, err := Parse([]byte(text))
	lab.Check(t, err)
	return p
}

func wantError(t testing.TB, what string, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("%.200q: got %v, want an error with %q", what, err, words)
	}
}

// folder makes one with files, which are given as name and content in turn.
func folder(t testing.TB, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		lab.Check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		lab.Check(t, os.WriteFile(path, []byte(files[i+1]), 0o600))
	}
	return dir
}

func newStore(t testing.TB, files ...string) *Store { return NewStore(home.Dir(folder(t, files...))) }
