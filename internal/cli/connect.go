package cli

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

const (
	envURL    = "SUPERFARM_URL"
	envToken  = "SUPERFARM_TOKEN"
	envCACert = "SUPERFARM_CA_CERT"

	callerLabel  = "sf"
	maxCertBytes = 4 << 20
	// startPatience is how long a daemon that holds the home's lock gets to say where it listens.
	startPatience = 10 * time.Second
)

func env(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// delegated reports whether the environment names a daemon or a token. Commands
// that could work on the home's files then go through the API, or refuse, so
// that they stay within that token's scope and never act on the wrong farm.
func delegated() bool { return env(envURL) != "" || env(envToken) != "" }

// connect sets a.farm. It sends nothing.
func (a *app) connect() (err error) {
	address, token := env(envURL), env(envToken)
	dir, err := a.home()
	switch {
	case address != "" && (err != nil || !isOwnDaemon(dir, address)):
		a.farm, err = remoteClient(address, token)
	case err == nil:
		a.farm, err = homeClient(dir, token)
	}
	if err == nil {
		a.farm = a.farm.OnPassedOver(a.passedOver)
	}
	return err
}

func (a *app) passedOver(ids string) {
	which := "Android " + ids + ", which is"
	if strings.ContainsAny(ids, ",-") {
		which = "Androids " + ids + ", which are"
	}
	a.warnf("Passed over %s leased, lent or set aside; `sf ls` says more.", which)
}

// isOwnDaemon reports whether address is where the daemon of dir listens now.
func isOwnDaemon(dir home.Dir, address string) bool {
	info, err := dir.ReadDaemonInfo()
	if err != nil || !dir.DaemonRunning() {
		return false
	}
	address = strings.TrimRight(strings.ToLower(address), "/")
	return address == info.URL || strings.Replace(address, "://localhost:", "://127.0.0.1:", 1) == info.URL
}

// remoteClient calls a daemon that is not the home's, so it never has the home's token.
func remoteClient(address, token string) (*client.Client, error) {
	transport := client.NewTransport()
	if socket, ok := strings.CutPrefix(address, "unix://"); ok {
		dial := transport.DialContext
		transport.Proxy, address = nil, "http://localhost"
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx, "unix", socket) }
	}
	if path := env(envCACert); path != "" {
		data, err := textfile.ReadFile(path, maxCertBytes)
		if err != nil {
			return nil, fmt.Errorf("$%s: %w", envCACert, err)
		}
		roots := x509.NewCertPool()
		if !roots.AppendCertsFromPEM(textfile.Decode(data)) {
			return nil, fmt.Errorf("$%s: %s holds no PEM certificate", envCACert, path)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	return newClient(address, token, transport)
}

// homeClient calls the daemon of dir, with the owner's token unless given another.
func homeClient(dir home.Dir, token string) (*client.Client, error) {
	info, err := locate(dir)
	if err != nil {
		return nil, err
	}
	if token == "" {
		// A daemon that asks for no token may never have made one.
		if token, err = dir.ReadToken(); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	transport := client.NewTransport()
	transport.Proxy = nil
	// Each connection looks the daemon up again: while a command waits, the
	// daemon may restart on another port and leave this one to a stranger.
	dial := transport.DialContext
	transport.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
		now, err := dir.ReadDaemonInfo()
		if err != nil || !dir.DaemonRunning() {
			return nil, &net.OpError{Op: "dial", Net: network, Err: errors.New("it has stopped")}
		}
		u, err := url.Parse(now.URL)
		if err != nil {
			return nil, err
		}
		return dial(ctx, network, u.Host)
	}
	if info.Cert != "" {
		if transport.TLSClientConfig, err = pinned(info.Cert); err != nil {
			return nil, err
		}
	}
	return newClient(info.URL, token, transport)
}

func newClient(address, token string, transport *http.Transport) (*client.Client, error) {
	c, err := client.New(address, token, client.WithCaller(callerLabel), client.WithHTTPClient(&http.Client{Transport: transport}))
	if err != nil {
		return nil, fmt.Errorf("check $%s and $%s: %w", envURL, envToken, err)
	}
	return c, nil
}

// locate returns where the daemon of dir listens. What a dead daemon left is not believed.
func locate(dir home.Dir) (home.DaemonInfo, error) {
	// After `sf serve &` on the line before, the daemon may not have its lock yet.
	const launchGrace = 250 * time.Millisecond
	for began := time.Now(); !dir.DaemonRunning() && time.Since(began) < launchGrace; {
		time.Sleep(10 * time.Millisecond)
	}
	for deadline := time.Now().Add(startPatience); dir.DaemonRunning(); time.Sleep(20 * time.Millisecond) {
		info, err := dir.ReadDaemonInfo()
		if !errors.Is(err, fs.ErrNotExist) {
			return info, err
		}
		if time.Now().After(deadline) {
			return info, fmt.Errorf("%w from the daemon of %s: it is still starting or stopping; see the logs in %s", client.ErrNoAnswer, dir, dir.Logs())
		}
	}
	if _, err := dir.ReadDaemonInfo(); errors.Is(err, fs.ErrPermission) {
		return home.DaemonInfo{}, api.Errorf(api.CodeForbidden, "this user may not look into %s; run sf as the farm's owner, or set $%s and $%s", dir, envURL, envToken)
	}
	return home.DaemonInfo{}, fmt.Errorf("%w is running for %s", client.ErrNoDaemon, dir)
}

// pinned trusts the first certificate in the file at path and no other. Its names
// do not matter: they are for those who come over the network.
func pinned(path string) (*tls.Config, error) {
	data, err := textfile.ReadFile(path, maxCertBytes)
	if err != nil {
		return nil, fmt.Errorf("cannot read the daemon's certificate: %w", err)
	}
	block, rest := pem.Decode(textfile.Decode(data))
	for block != nil && block.Type != "CERTIFICATE" {
		block, rest = pem.Decode(rest)
	}
	if block == nil {
		return nil, fmt.Errorf("%s holds no PEM certificate; mend it and restart the daemon", path)
	}
	return &tls.Config{
		InsecureSkipVerify: true, // VerifyConnection is stricter
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) > 0 && bytes.Equal(state.PeerCertificates[0].Raw, block.Bytes) {
				return nil
			}
			return &tls.CertificateVerificationError{Err: fmt.Errorf("it is not the one in %s; if that was renewed, restart the daemon", path)}
		},
	}, nil
}

// connectionHint returns what to add to an error that the environment may have caused.
func connectionHint(err error) string {
	remote := env(envURL) != ""
	switch {
	case errors.Is(err, client.ErrNoDaemon) && remote:
		return "; start it with `sf serve`, or correct $" + envURL
	case errors.Is(err, client.ErrNoDaemon) && env(envToken) != "":
		return "; $" + envToken + " is set, so for a farm elsewhere set $" + envURL + " too, or start one here with `sf serve`"
	case errors.Is(err, http.ErrSchemeMismatch):
		return "; give the daemon a certificate with server.tls_cert, or begin $" + envURL + " with http://"
	case errors.Is(err, client.ErrNoDaemon):
		return "; start one with `sf serve`, or try `sf demo`"
	case errors.As(err, new(x509.UnknownAuthorityError)):
		return "; name its certificate's file in $" + envCACert
	case isOwnLeaseOver(err):
		return " (its token is in $" + envToken + "; to go on, unset that or give another)"
	case api.CodeOf(err) != api.CodeUnauthorized:
		return ""
	case env(envToken) != "":
		return " (the token came from $" + envToken + ")"
	case remote:
		return " (this home's token is for its own daemon only: set $" + envToken + ")"
	}
	return ""
}
