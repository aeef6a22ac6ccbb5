package js

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/superfarm/superfarm/internal/platform/textfile"
)

const (
	maxBody      = 8 << 20 // of a request, and of a response
	maxRequests  = 1000    // by one script
	maxRedirects = 10
	requestLimit = 5 * time.Minute
)

type request struct {
	Method, URL, Body string
	Headers           [][2]string
	// Form is the fields of a multipart body, or nil.
	Form [][2]string
}

// response is as a script sees it, unless Error is set.
type response struct {
	OK      bool              `json:"ok"`
	Status  int               `json:"status"`
	Body    string            `json:"body"`
	Headers map[string]string `json:"headers"`
	Error   string            `json:"error,omitempty"`
}

func send(ctx context.Context, hosts []string, r *request) response {
	answer, err := r.do(ctx, hosts)
	if e, ok := errors.AsType[*url.Error](err); ok { // which quotes the URL, and any key in it
		err = e.Err
	}
	if err != nil {
		return response{Error: "the request failed: " + err.Error()}
	}
	return answer
}

func (r *request) do(ctx context.Context, hosts []string) (response, error) {
	req, err := r.build(ctx)
	if err != nil {
		return response{}, err
	}
	client := &http.Client{
		// The host's proxy settings are not the script's, and a run leaves no connection behind.
		Transport: gate{hosts, &http.Transport{DisableKeepAlives: true, MaxResponseHeaderBytes: 256 << 10}},
		Timeout:   requestLimit,
		CheckRedirect: func(_ *http.Request, via []*http.Request) error {
			if len(via) > maxRedirects {
				return fmt.Errorf("it was redirected more than %d times", maxRedirects)
			}
			return nil
		},
	}
	reply, err := client.Do(req)
	if err != nil {
		return response{}, err
	}
	defer reply.Body.Close()
	body, err := textfile.Read(reply.Body, "the response", maxBody)
	answer := response{OK: reply.StatusCode/100 == 2, Status: reply.StatusCode, Body: string(body), Headers: map[string]string{}}
	for name, values := range reply.Header {
		answer.Headers[strings.ToLower(name)] = strings.Join(values, ",")
	}
	return answer, err
}

func (r *request) build(ctx context.Context) (*http.Request, error) {
	var body io.Reader = strings.NewReader(r.Body)
	header := http.Header{}
	for _, h := range r.Headers {
		header.Add(h[0], h[1])
	}
	if r.Form != nil {
		var encoded bytes.Buffer
		form := multipart.NewWriter(&encoded)
		for _, field := range r.Form {
			_ = form.WriteField(field[0], field[1]) // a Buffer does not fail
		}
		form.Close()
		header.Set("Content-Type", form.FormDataContentType())
		body = &encoded
	}
	req, err := http.NewRequestWithContext(ctx, r.Method, r.URL, body)
	if err == nil {
		req.Header = header
	}
	return req, err
}

// gate checks every request, so those that a redirect asks for too.
type gate struct {
	hosts []string
	next  http.RoundTripper
}

func (g gate) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := allowed(g.hosts, req.URL); err != nil {
		return nil, err
	}
	return g.next.RoundTrip(req)
}

// allowed takes a host that is listed without a port to allow them all.
func allowed(hosts []string, u *url.URL) error {
	usualPort := map[string]string{"http": "80", "https": "443"}[u.Scheme]
	if usualPort == "" || u.Hostname() == "" {
		return errors.New("its URL must start with http:// or https://, and a host")
	}
	address := net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), usualPort))
	if !slices.ContainsFunc(hosts, func(host string) bool {
		return strings.EqualFold(host, address) || strings.EqualFold(strings.Trim(host, "[]"), u.Hostname())
	}) {
		return fmt.Errorf("scripts may not reach %.300s; an admin can add it to the setting automation.script_hosts", address)
	}
	return nil
}
