package wan

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"testing"
	"time"

	"github.com/superfarm/superfarm/lab"
)

// pki holds the inline <ca>, <cert> and <key> of each side of OpenVPN.
type pki struct{ server, client string }

func (w *WAN) keys(t testing.TB) *pki {
	t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.pki == nil {
		w.pki = newPKI(t)
	}
	return w.pki
}

func newPKI(t testing.TB) *pki {
	template := func(name string) (*x509.Certificate, *ecdsa.PrivateKey) {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		lab.Check(t, err)
		return &x509.Certificate{
			Subject: pkix.Name{CommonName: name}, KeyUsage: x509.KeyUsageDigitalSignature, BasicConstraintsValid: true,
			NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(0, 1, 0),
		}, key
	}
	authority, authorityKey := template("authority")
	authority.IsCA, authority.KeyUsage = true, x509.KeyUsageCertSign
	sign := func(tag string, cert *x509.Certificate, key *ecdsa.PrivateKey) string {
		der, err := x509.CreateCertificate(rand.Reader, cert, authority, key.Public(), authorityKey)
		lab.Check(t, err)
		return inline(tag, "CERTIFICATE", der)
	}
	ca := sign("ca", authority, authorityKey)
	side := func(name string, usage x509.ExtKeyUsage) string {
		cert, key := template(name)
		cert.ExtKeyUsage = []x509.ExtKeyUsage{usage}
		der, err := x509.MarshalPKCS8PrivateKey(key)
		lab.Check(t, err)
		return ca + sign("cert", cert, key) + inline("key", "PRIVATE KEY", der)
	}
	return &pki{server: side("server", x509.ExtKeyUsageServerAuth), client: side("client", x509.ExtKeyUsageClientAuth)}
}

func inline(tag, kind string, der []byte) string {
	return "<" + tag + ">\n" + string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})) + "</" + tag + ">\n"
}
