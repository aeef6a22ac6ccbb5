package sidecar

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"time"
)

// Authority is a farm's certificate authority. It signs two kinds of
// certificate: the daemon's, which can only call, and the sidecars', which can
// only answer. So one sidecar's key gives no power over another.
type Authority struct {
	root   tls.Certificate
	pool   *x509.CertPool
	daemon tls.Certificate
}

// NewAuthorityPEM makes an authority, and returns its certificate and key.
func NewAuthorityPEM() ([]byte, error) {
	cert, key, err := sign(&x509.Certificate{
		Subject:               pkix.Name{CommonName: "Super Farm sidecars"},
		KeyUsage:              x509.KeyUsageCertSign,
		IsCA:                  true,
		BasicConstraintsValid: true,
		MaxPathLenZero:        true,
	}, nil)
	return append(cert, key...), err
}

// ParseAuthority reads what NewAuthorityPEM returned.
func ParseAuthority(text []byte) (*Authority, error) {
	root, err := tls.X509KeyPair(text, text)
	if err != nil {
		return nil, fmt.Errorf("reading the sidecars' authority: %w", err)
	}
	if !root.Leaf.IsCA {
		return nil, errors.New("reading the sidecars' authority: its certificate cannot sign others")
	}
	a := &Authority{root: root, pool: x509.NewCertPool()}
	a.pool.AddCert(root.Leaf)
	cert, key, err := sign(&x509.Certificate{
		Subject:     pkix.Name{CommonName: "daemon"},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, &root)
	if err != nil {
		return nil, err
	}
	if a.daemon, err = tls.X509KeyPair(cert, key); err != nil {
		return nil, err
	}
	return a, nil
}

// Issue makes a new identity for the sidecar with this name.
func (a *Authority) Issue(name string) (Identity, error) {
	cert, key, err := sign(&x509.Certificate{
		Subject:     pkix.Name{CommonName: name},
		DNSNames:    []string{name},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, &a.root)
	if err != nil {
		return Identity{}, err
	}
	return Identity{Cert: string(cert), Key: string(key), Authority: string(encode("CERTIFICATE", a.root.Leaf.Raw))}, nil
}

// Fingerprint tells this authority from any other, and is no secret.
func (a *Authority) Fingerprint() string {
	sum := sha256.Sum256(a.root.Leaf.Raw)
	return hex.EncodeToString(sum[:])
}

// sign makes a key and its certificate, which signs itself if there is no issuer.
// It never expires: a wrong clock must not cut the daemon off from an Android.
func sign(template *x509.Certificate, issuer *tls.Certificate) (cert, key []byte, err error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, nil, err
	}
	template.NotBefore = time.Unix(0, 0)
	template.NotAfter = time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC) // RFC 5280, 4.1.2.5
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: private}
	}
	if cert, err = x509.CreateCertificate(rand.Reader, template, issuer.Leaf, public, issuer.PrivateKey); err != nil {
		return nil, nil, fmt.Errorf("signing a certificate for %q: %w", template.Subject.CommonName, err)
	}
	if key, err = x509.MarshalPKCS8PrivateKey(private); err != nil {
		return nil, nil, err
	}
	return encode("CERTIFICATE", cert), encode("PRIVATE KEY", key), nil
}

func encode(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

func (a *Authority) clientTLS(name string) *tls.Config {
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		ServerName:   name,
		RootCAs:      a.pool,
		Certificates: []tls.Certificate{a.daemon},
	}
}

func (id Identity) serverTLS() (*tls.Config, error) {
	cert, err := tls.X509KeyPair([]byte(id.Cert), []byte(id.Key))
	if err != nil {
		return nil, fmt.Errorf("reading the sidecar's identity: %w", err)
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM([]byte(id.Authority)) {
		return nil, errors.New("reading the sidecar's identity: it names no authority")
	}
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		Certificates:           []tls.Certificate{cert},
		ClientAuth:             tls.RequireAndVerifyClientCert,
		ClientCAs:              pool,
		SessionTicketsDisabled: true,
	}, nil
}
