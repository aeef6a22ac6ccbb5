package dockerlab

import (
	"context"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"path/filepath"
	"testing"

	"github.com/superfarm/superfarm/lab"
)

// Front returns another Host for the engine, for the length of the test. Each
// call made there goes to see, and on to the engine when that calls pass.
func (e *Engine) Front(t testing.TB, see func(r *http.Request, pass func())) (host string) {
	t.Helper()
	relay := &httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", "docker" },
		FlushInterval: -1,
		ErrorHandler:  func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
		Transport: &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", e.Socket)
		}},
	}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { //nolint:gosec // only the test calls it
		see(r, func() { relay.ServeHTTP(w, r) })
	})}
	socket := filepath.Join(lab.OpenDir(t), "docker.sock")
	listener, err := net.Listen("unix", socket)
	lab.Check(t, err)
	lab.Check(t, os.Chown(socket, User, User))
	go server.Serve(listener) //nolint:errcheck // it ends with the test
	t.Cleanup(func() { server.Close() })
	return "unix://" + socket
}
