// Package client calls a Super Farm daemon over its HTTP API.
//
// There is one method for each route. What the daemon refuses comes back as an
// [*api.Error]. Slow work comes back as an [api.Task] that has only begun: hand
// its ID to [Client.WaitTask].
package client

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

var (
	// ErrNoDaemon is wrapped by the error of a call that found nothing to
	// connect to. The request was not sent.
	ErrNoDaemon = errors.New("no daemon")
	// ErrNoAnswer is wrapped by the error of a call whose connection broke, or
	// whose daemon went silent. The request may have been carried out.
	ErrNoAnswer = errors.New("no answer")
)

const defaultPatience = 8 * time.Second

// Client calls one daemon. It is safe for concurrent use.
type Client struct {
	base     string
	token    string
	caller   string
	key      string
	http     http.Client
	patience time.Duration
	passed   func(selector string)
}

// Option adjusts a Client.
type Option func(*Client)

// WithHTTPClient sends requests through a copy of h that follows no redirects.
// A Timeout on h also cuts transfers and waits short, so prefer contexts.
func WithHTTPClient(h *http.Client) Option { return func(c *Client) { c.http = *h } }

// WithCaller names the program in the daemon's audit log.
func WithCaller(label string) Option { return func(c *Client) { c.caller = label } }

// WithPatience sets how long a daemon may show no sign of life: 8 seconds
// unless set, and for ever if d is 0. A call may take much longer than that, as
// long as the daemon answers the health checks that are made meanwhile.
func WithPatience(d time.Duration) Option { return func(c *Client) { c.patience = d } }

// New returns a Client for the daemon at baseURL, such as http://127.0.0.1:7700.
// It does not connect. The token may be empty if the daemon asks for none.
func New(baseURL, token string, options ...Option) (*Client, error) {
	u, err := url.Parse(baseURL)
	switch {
	case err != nil, u.Scheme != "http" && u.Scheme != "https", u.Hostname() == "":
		return nil, errors.New("a daemon's address must be a URL such as http://127.0.0.1:7700")
	case u.User != nil || u.RawQuery != "" || u.Fragment != "":
		return nil, fmt.Errorf("a daemon's address takes no user, query or fragment; use %s://%s%s", u.Scheme, u.Host, u.EscapedPath())
	case strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return nil, errors.New("a token is one word of ASCII; this one holds a space or another stray character")
	}
	c := &Client{
		base:     u.Scheme + "://" + u.Host + strings.TrimRight(u.EscapedPath(), "/"),
		token:    token,
		http:     http.Client{Transport: NewTransport()},
		patience: defaultPatience,
	}
	for _, option := range options {
		option(c)
	}
	// A redirect would carry the token to wherever it points.
	c.http.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return c, nil
}

// NewTransport returns the transport that a Client uses unless told otherwise.
// It is the place to start from when only TLS or dialling must differ.
func NewTransport() *http.Transport {
	return &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           (&net.Dialer{Timeout: 5 * time.Second}).DialContext,
		TLSHandshakeTimeout:   10 * time.Second,
		ExpectContinueTimeout: 5 * time.Second,
		IdleConnTimeout:       30 * time.Second,
		MaxIdleConnsPerHost:   16,
		DisableCompression:    true,
	}
}

// URL returns the daemon's address.
func (c *Client) URL() string { return c.base }

// Close drops the connections that are not in use. The Client stays usable.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Idempotent returns a Client for one call, which is carried out once however
// often it is repeated with the same key: a repeat gets the first answer. That
// makes it safe to try again after [ErrNoAnswer].
func (c *Client) Idempotent(key string) *Client {
	keyed := *c
	keyed.key = key
	return &keyed
}

// OnPassedOver returns a Client that calls tell when an action has passed over
// Androids that others hold, as by a lease. Tell gets them as a selector, such as 1-3,7.
func (c *Client) OnPassedOver(tell func(selector string)) *Client {
	telling := *c
	telling.passed = tell
	return &telling
}
