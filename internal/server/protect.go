package server

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
)

// contentPolicy lets a page load only what the daemon serves, and pictures and
// video that it made itself. No text can become markup or script in it.
const contentPolicy = "default-src 'self'; img-src 'self' blob:; media-src 'self' blob:; frame-ancestors 'none'; base-uri 'none'; " +
	"form-action 'self'; object-src 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

func (x *exchange) setHeaders() {
	h := x.w.Header()
	h.Set("Content-Security-Policy", contentPolicy)
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "no-referrer")
	h.Set("X-Frame-Options", "DENY")
	h.Set("Cache-Control", "no-store")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
}

// checkHost refuses a name that is not ours. That stops DNS rebinding, by which
// a web page makes its own name lead to this machine.
func (s *Server) checkHost(x *exchange) error {
	host := hostname(x.r.Host)
	ip, err := netip.ParseAddr(host)
	switch ip = ip.Unmap(); {
	case host == "localhost", host != "" && (host == hostname(s.Host) || host == hostname(x.cfg.Host)),
		err == nil && (ip.IsLoopback() || ip == s.Bound || s.Bound.IsUnspecified()),
		slices.ContainsFunc(x.cfg.AllowedOrigins, func(origin string) bool { return host == hostname(originHost(origin)) }):
		return nil
	}
	return api.Errorf(api.CodeForbidden, "the daemon does not answer to the name %.100q; if that is its name, add it to server.allowed_origins", host)
}

func hostname(hostport string) string {
	if host, _, err := net.SplitHostPort(hostport); err == nil {
		hostport = host
	}
	return strings.ToLower(strings.TrimSuffix(strings.Trim(hostport, "[]"), "."))
}

func originHost(origin string) string {
	u, err := url.Parse(origin)
	if err != nil {
		return ""
	}
	return u.Host
}

// crossOrigin deals with a page of another origin: one of the allowed ones may
// read answers, and any other may neither change anything nor open a socket,
// even with authentication off. It reports whether it has answered.
func (s *Server) crossOrigin(x *exchange) (answered bool) {
	origin := strings.ToLower(x.r.Header.Get("Origin"))
	if origin == "" || x.r.Host != "" && originHost(origin) == strings.ToLower(x.r.Host) {
		return false
	}
	if !slices.Contains(x.cfg.AllowedOrigins, origin) {
		if !x.changes() && !isUpgrade(x.r) {
			return false // without CORS headers, the browser withholds the answer
		}
		x.fail(api.Errorf(api.CodeForbidden, "a page of %.100q may not use this farm; if it is yours, add it to server.allowed_origins", origin))
		return true
	}
	h := x.w.Header()
	h.Set("Access-Control-Allow-Origin", origin)
	h.Add("Vary", "Origin")
	if x.r.Method != http.MethodOptions {
		return false
	}
	h.Set("Access-Control-Allow-Methods", "GET, POST, PUT, PATCH, DELETE")
	h.Set("Access-Control-Allow-Headers", "Authorization, Content-Type, X-SF-Caller, "+idempotencyHeader)
	x.w.WriteHeader(http.StatusNoContent)
	return true
}

func isUpgrade(r *http.Request) bool { return r.Header.Get("Upgrade") != "" }

// clientOf returns where a request came from, and whether by TLS. It believes
// X-Forwarded-For from the right, and only as far as the hops are trusted proxies.
func clientOf(r *http.Request, proxies []netip.Prefix) (address string, secure bool) {
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	if err != nil {
		return r.RemoteAddr, r.TLS != nil
	}
	trusted := func(ip netip.Addr) bool {
		return slices.ContainsFunc(proxies, func(p netip.Prefix) bool { return p.Contains(ip) })
	}
	client := peer.Addr().Unmap()
	secure = r.TLS != nil || trusted(client) && strings.EqualFold(r.Header.Get("X-Forwarded-Proto"), "https")
	for _, hop := range slices.Backward(strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")) {
		ip, err := netip.ParseAddr(strings.TrimSpace(hop))
		if err != nil || !trusted(client) {
			break
		}
		client = ip.Unmap().WithZone("")
	}
	return client.String(), secure
}
