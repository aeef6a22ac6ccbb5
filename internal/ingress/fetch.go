package ingress

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/version"
)

const (
	maxRedirects   = 5
	maxHeaderBytes = 64 << 10
	// dialTime is how long one of a host's addresses may take to answer.
	dialTime = 5 * time.Second
)

// network is all of the outside that a download touches.
type network struct {
	resolve func(ctx context.Context, network, host string) ([]netip.Addr, error)
	dial    func(ctx context.Context, network, address string) (net.Conn, error)
	roots   *x509.CertPool
}

// connect looks a host up once, and dials only what it has then checked.
func (n network) connect(ctx context.Context, _, address string) (conn net.Conn, err error) {
	host, _, _ := net.SplitHostPort(address) // net/http has put it together
	answers, err := n.resolve(ctx, "ip", host)
	if err != nil || len(answers) == 0 {
		return nil, api.Errorf(api.CodeUnavailable, "the name %s has no address; check it, and the DNS of the farm's machine", host)
	}
	if slices.ContainsFunc(answers, func(a netip.Addr) bool { return !public(a) }) {
		return nil, api.Errorf(api.CodeRefused, "%s has an address that is not public, and files are fetched only from the internet", host)
	}
	for _, answer := range answers {
		attempt, cancel := context.WithTimeout(ctx, dialTime)
		conn, err = n.dial(attempt, "tcp", netip.AddrPortFrom(answer.Unmap(), 443).String())
		if cancel(); err == nil {
			break
		}
	}
	return conn, err
}

func errLate(p Policy) error {
	return api.Errorf(api.CodeTimeout, "the download had not ended after %s; if it is only slow, raise the setting ingress.timeout", p.Timeout)
}

func errTooLarge(p Policy) error {
	return api.Errorf(api.CodeTooLarge, "the file is larger than %s, which is the limit", humanize.IBytes(uint64(p.MaxBytes)))
}

// fetch copies the file at a URL to w.
func (n network) fetch(ctx context.Context, p Policy, address string, w io.Writer) error {
	u, err := p.Check(address)
	if err != nil {
		return err
	}
	ctx, stop := context.WithTimeoutCause(ctx, p.Timeout, errLate(p))
	defer stop()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(p.Stall, func() {
		cancel(api.Errorf(api.CodeTimeout, "the download stalled: nothing came for %s; try again, or check the host", p.Stall))
	})
	defer stall.Stop()

	reply, err := n.get(ctx, p, u)
	if err == nil {
		defer reply.Body.Close()
		err = copyBody(p, reply, watched{w, func() { stall.Reset(p.Stall) }})
	}
	if e, ok := errors.AsType[*url.Error](err); ok {
		err = e.Err // without the URL
	}
	switch {
	case ctx.Err() != nil: // even with no error: a host that sees us hang up may end the body as if it were whole
		return context.Cause(ctx)
	case err == nil || api.CodeOf(err) != "":
		return err
	case errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("the host broke it off")
	}
	return api.Errorf(api.CodeUnavailable, "the download from %s failed: %.300v", hostOf(u), err)
}

func (n network) get(ctx context.Context, p Policy, u *url.URL) (*http.Response, error) {
	// With no Proxy, and with a connection for each request, so that each redirect is looked up anew.
	transport := &http.Transport{
		DialContext: n.connect, TLSClientConfig: &tls.Config{RootCAs: n.roots},
		DisableKeepAlives: true, DisableCompression: true, MaxResponseHeaderBytes: maxHeaderBytes,
	}
	for range maxRedirects + 1 {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
		if err != nil {
			return nil, err
		}
		req.Header.Set("User-Agent", "superfarm/"+version.Version)
		reply, err := transport.RoundTrip(req)
		if err != nil || reply.StatusCode == http.StatusOK {
			return reply, err
		}
		reply.Body.Close()
		next, err := reply.Location()
		if err != nil || reply.StatusCode/100 != 3 {
			return nil, api.Errorf(api.CodeUnavailable, "%s answered %d %s; check the link, which may have expired", hostOf(u), reply.StatusCode, http.StatusText(reply.StatusCode))
		}
		if u, err = p.Check(next.String()); err != nil {
			return nil, api.Errorf(api.CodeRefused, "the download was redirected, and %w", err)
		}
	}
	return nil, api.Errorf(api.CodeRefused, "the download was redirected more than %d times", maxRedirects)
}

func copyBody(p Policy, reply *http.Response, w io.Writer) error {
	if reply.ContentLength > p.MaxBytes {
		return errTooLarge(p)
	}
	if _, err := io.Copy(w, io.LimitReader(reply.Body, p.MaxBytes)); err != nil {
		return err
	}
	switch n, err := io.CopyN(io.Discard, reply.Body, 1); {
	case n > 0:
		return errTooLarge(p)
	case !errors.Is(err, io.EOF):
		return err
	}
	return nil
}

// watched tells of each write.
type watched struct {
	io.Writer
	wrote func()
}

func (w watched) Write(p []byte) (int, error) {
	defer w.wrote()
	return w.Writer.Write(p)
}
