package proxy

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"time"
)

// wantsRequest is true when the proxy would not connect to a web server, but may fetch from it.
func (p *Proxy) wantsRequest(port uint16, err error) bool {
	return port == 80 && p.options.Scheme == schemeHTTP && errors.Is(err, errDenied)
}

// serveHTTP sends each request on a connection to the proxy, and closes it.
func (p *Proxy) serveHTTP(ctx context.Context, client net.Conn, host string) {
	upstream := p.server.Load()
	if upstream == nil {
		reset(client)
		return
	}
	address := &url.URL{Scheme: schemeHTTP, Host: upstream.addr.String()}
	if upstream.login.Username != "" {
		address.User = url.UserPassword(upstream.login.Username, upstream.login.Password)
	}
	transport := &http.Transport{
		Proxy:                  http.ProxyURL(address),
		DialContext:            func(ctx context.Context, _, _ string) (net.Conn, error) { return upstream.dial(ctx) },
		DisableCompression:     true,
		MaxResponseHeaderBytes: maxHeader,
	}
	defer transport.CloseIdleConnections()

	quiet := log.New(io.Discard, "", 0)
	forward := &httputil.ReverseProxy{
		Transport: transport, FlushInterval: -1, ErrorLog: quiet,
		Rewrite: func(r *httputil.ProxyRequest) {
			// The proxy goes where Host says, so an app's own is taken only if it is
			// a name that the app could have had a placeholder for.
			if r.Out.Host = strings.TrimSuffix(r.In.Host, ":80"); !isPublicName(r.Out.Host) {
				r.Out.Host = strings.TrimSuffix(net.JoinHostPort(host, "80"), ":80")
			}
			r.Out.URL = &url.URL{Scheme: schemeHTTP, Host: r.Out.Host, Path: r.In.URL.Path, RawPath: r.In.URL.RawPath, RawQuery: r.In.URL.RawQuery}
		},
		ModifyResponse: func(response *http.Response) error {
			if response.StatusCode == http.StatusProxyAuthRequired {
				p.raiseDoubt()
			} else if response.StatusCode < http.StatusBadRequest {
				p.carried.Add(1)
			}
			return nil
		},
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	conn := &servedConn{Conn: client, closed: cancel}
	defer conn.Close()
	server := http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodConnect || !strings.HasPrefix(r.URL.Path, "/") {
				http.Error(w, "the proxy carries only plain requests to port 80", http.StatusBadRequest)
				return
			}
			w.Header()["Content-Type"] = nil // none is to be guessed
			forward.ServeHTTP(w, r)
		}),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: connectTime, IdleTimeout: time.Minute, MaxHeaderBytes: maxHeader, ErrorLog: quiet,
	}
	_ = server.Serve(&oneListener{conn: conn, done: ctx.Done()})
}

// servedConn says when it is closed, which an http.Server does not after an upgrade.
type servedConn struct {
	net.Conn
	closed func()
}

func (c *servedConn) Close() error {
	defer c.closed()
	return c.Conn.Close()
}

// oneListener gives one connection, and then waits for done.
type oneListener struct {
	conn  net.Conn
	done  <-chan struct{}
	given sync.Once
}

func (l *oneListener) Accept() (conn net.Conn, err error) {
	if l.given.Do(func() { conn = l.conn }); conn != nil {
		return conn, nil
	}
	<-l.done
	return nil, net.ErrClosed
}

func (l *oneListener) Close() error   { return nil }
func (l *oneListener) Addr() net.Addr { return l.conn.LocalAddr() }
