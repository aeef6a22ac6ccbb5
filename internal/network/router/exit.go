//go:build linux

package router

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"
)

const (
	exitTimeout   = 15 * time.Second
	maxExitAnswer = 256
)

// exit is the last check of the public address.
type exit struct {
	epoch            int // counts the changes of the way out
	address, failure string
	checked          time.Time
}

func (e *exit) forget() { *e = exit{epoch: e.epoch + 1} }

// CheckPublicAddress implements sidecar.Router.
func (r *router) CheckPublicAddress(ctx context.Context, service string) {
	r.mu.Lock()
	s, p, result := r.session, r.plan, exit{epoch: r.exit.epoch}
	r.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, exitTimeout)
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()
	addr, err := publicAddress(ctx, s.dialer(p), service)

	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case result.epoch != r.exit.epoch:
		result = exit{epoch: r.exit.epoch, failure: "the way out changed during the check; ask again"}
	case err != nil:
		result.failure = err.Error()
	default:
		result.address = addr.String()
	}
	result.checked = time.Now()
	r.exit = result
	r.publish()
}

// dialer connects, and looks names up, as Android would under a plan.
func (s *session) dialer(p plan) dialFunc {
	dial := bound(p.way.device()).DialContext
	switch p.way {
	case closed:
		return func(context.Context, string, string) (net.Conn, error) { return nil, errNoWay }
	case viaProxy:
		dial = s.proxy.DialContext
	case direct: // a bound socket would look for a blocked address on the bridge
		dial = new(net.Dialer).DialContext
	}
	return func(ctx context.Context, network, address string) (conn net.Conn, err error) {
		host, port, err := net.SplitHostPort(address)
		if err != nil {
			return nil, err
		}
		if _, err := netip.ParseAddr(host); err == nil {
			return dial(ctx, network, address)
		}
		addrs, err := lookup(ctx, func(ctx context.Context, query []byte) ([]byte, error) { return s.ask(ctx, p, query) }, host)
		for _, addr := range addrs {
			if conn, err = dial(ctx, network, net.JoinHostPort(addr.String(), port)); err == nil {
				break
			}
		}
		return conn, err
	}
}

// publicAddress asks a service that answers with nothing but the caller's
// address. No error quotes the URL, which may hold a key, or the answer.
func publicAddress(ctx context.Context, dial dialFunc, service string) (netip.Addr, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, service, nil)
	if err != nil || request.URL.Scheme != "http" && request.URL.Scheme != "https" {
		return netip.Addr{}, errors.New("network.vpn.public_ip_url is not an http or https URL")
	}
	request.Header.Set("Accept", "text/plain")
	client := http.Client{Transport: &http.Transport{
		DialContext:            dial,
		DisableKeepAlives:      true,
		MaxResponseHeaderBytes: 16 << 10,
	}}
	host := request.URL.Host
	response, err := client.Do(request)
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		err = quoting.Err
	}
	if err != nil {
		return netip.Addr{}, fmt.Errorf("asking %s: %w", host, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return netip.Addr{}, fmt.Errorf("%s answered with the status %d", host, response.StatusCode)
	}
	text, err := io.ReadAll(io.LimitReader(response.Body, maxExitAnswer+1))
	if err != nil {
		return netip.Addr{}, fmt.Errorf("asking %s: %w", host, err)
	}
	addr, err := netip.ParseAddr(strings.TrimSpace(strings.TrimPrefix(string(text), "\ufeff")))
	if err != nil || addr.Zone() != "" || len(text) > maxExitAnswer {
		return netip.Addr{}, fmt.Errorf("%s answered with something other than an IP address; check network.vpn.public_ip_url", host)
	}
	return addr.Unmap(), nil
}
