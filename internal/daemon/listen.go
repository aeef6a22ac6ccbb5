package daemon

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/internal/platform/socket"
	"github.com/superfarm/superfarm/internal/server"
)

// drainTimeout is how long answers that are under way get at a stop.
const drainTimeout = 3 * time.Second

// door is the API's listening socket.
type door struct {
	net.Listener
	host  string
	bound netip.Addr
	url   string
	cert  string // the path of the certificate, with TLS
	// socket is nil unless the setting server.socket names one.
	socket net.Listener
}

func (d *door) Close() error {
	if d.socket != nil {
		d.socket.Close()
	}
	return d.Listener.Close()
}

// openSocket lets every user connect who can reach its folder, as all can to a port of loopback.
func (d *door) openSocket(dir home.Dir, cfg config.Server) (err error) {
	if !cfg.AuthRequired {
		return api.Errorf(api.CodeRefused, "refusing to serve server.socket with server.auth_required off, since a container that has it would be an admin; unset one of the two")
	}
	if d.socket, err = socket.Listen(dir.Abs(cfg.Socket)); err != nil {
		return fmt.Errorf("server.socket: %w", err)
	}
	return nil
}

func listen(opts Options, cfg config.Server) (*door, error) {
	tlsConfig, cert, err := loadTLS(opts.Home, cfg)
	if err != nil {
		return nil, err
	}
	d, port := &door{host: cmp.Or(opts.Host, cfg.Host), cert: cert}, cfg.Port
	if opts.Port != nil {
		port = *opts.Port
	}
	address := net.JoinHostPort(d.host, strconv.Itoa(port))
	switch d.Listener, err = net.Listen("tcp", address); {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, api.Errorf(api.CodeConflict, "cannot listen on %s: %w by another program, or another farm; choose a port with --port (0 picks a free one) or the setting server.port", address, syscall.EADDRINUSE)
	case err != nil:
		return nil, api.Errorf(api.CodeValidation, "%w; check --host and --port, or the settings server.host and server.port", err)
	}

	// What the socket is bound to decides, since a name can mean any address.
	bound := d.Addr().(*net.TCPAddr).AddrPort()
	if d.bound = bound.Addr().Unmap(); !d.bound.IsLoopback() && !cfg.AuthRequired {
		d.Close()
		return nil, api.Errorf(api.CodeRefused, "refusing to listen on %s with server.auth_required off, since anyone on the network would be an admin; run `sf config unset server.auth_required`, or listen on 127.0.0.1", address)
	}
	if cfg.Socket != "" {
		if err := d.openSocket(opts.Home, cfg); err != nil {
			d.Close()
			return nil, err
		}
	}
	scheme, reachable := "http", d.bound
	if reachable.IsUnspecified() {
		reachable = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	if tlsConfig != nil {
		scheme, d.Listener = "https", tls.NewListener(d.Listener, tlsConfig)
	}
	d.url = scheme + "://" + netip.AddrPortFrom(reachable, bound.Port()).String()
	return d, nil
}

// loadTLS returns nil if TLS is off. Relative paths start at the farm home.
func loadTLS(dir home.Dir, cfg config.Server) (_ *tls.Config, cert string, _ error) {
	if err := cfg.CheckTLS(); err != nil || cfg.TLSCert == "" {
		return nil, "", err
	}
	pair, err := tls.LoadX509KeyPair(dir.Abs(cfg.TLSCert), dir.Abs(cfg.TLSKey))
	if err != nil {
		return nil, "", api.Errorf(api.CodeValidation, "server.tls_cert and server.tls_key must name a PEM certificate and its key: %w", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12, NextProtos: []string{"http/1.1"}}, dir.Abs(cfg.TLSCert), nil
}

// exposure warns of what the network can reach.
func exposure(d *door, cfg *config.Config) (warnings []string) {
	if !d.bound.IsLoopback() && d.cert == "" {
		warnings = append(warnings, "the API listens on the network without TLS, so tokens cross it in the clear; set server.tls_cert and server.tls_key, or put a TLS proxy in front")
	}
	if !cfg.Server.AuthRequired {
		warnings = append(warnings, "server.auth_required is off, so every user and program on this machine is an admin of the farm")
	}
	if bind, err := netip.ParseAddr(cfg.Network.ADBBind); err == nil && !bind.IsLoopback() {
		warnings = append(warnings, "network.adb_bind puts the ADB ports on the network; they ask for a trusted key, but ADB is not encrypted")
	}
	return warnings
}

// serve answers requests until ctx ends. Then it calls endTasks while the API
// still answers, so that whoever waits on a task hears how it ended.
func (d *daemon) serve(ctx context.Context, door *door, endTasks func(), handler *server.Server) error {
	requests, endRequests := context.WithCancelCause(context.WithoutCancel(ctx))
	web := &http.Server{
		Handler:           handler,
		BaseContext:       func(net.Listener) context.Context { return requests },
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(d.log.Handler(), slog.LevelInfo),
	}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(door.Listener) }()
	var beside sync.WaitGroup
	defer beside.Wait()
	if door.socket != nil {
		beside.Go(func() { _ = web.Serve(door.socket) }) // it ends as the other does
	}
	err := d.announce(door)
	if err == nil {
		select {
		case <-ctx.Done():
		case err = <-failed:
			close(failed)
		}
	}

	endTasks()
	endRequests(api.Errorf(api.CodeUnavailable, "the daemon is stopping"))
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if web.Shutdown(drain) != nil {
		web.Close()
	}
	<-failed
	handler.Wait()
	d.Home.RemoveDaemonInfo()
	return err
}
