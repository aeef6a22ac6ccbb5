package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
)

const (
	maxAnswerBytes = 1 << 30
	maxErrorBytes  = 1 << 20
	copyBuffer     = 1 << 20
	// readLimit bounds a read that changes nothing. The slowest, a long poll or
	// a screen dump that is tried again, take about half of it.
	readLimit = 2 * time.Minute
)

// request is one call, ready to send.
type request struct {
	method string
	path   string // escaped
	query  query
	body   io.Reader
	size   int64 // of an upload
	upload bool
}

// query holds a request's parameters. Those with a zero value are left out.
type query map[string]any

func (q query) encode() string {
	values := url.Values{}
	for name, value := range q {
		switch value {
		case "", 0, false:
		default:
			values.Set(name, fmt.Sprint(value))
		}
	}
	if len(values) == 0 {
		return ""
	}
	return "?" + values.Encode()
}

// segment escapes s so that it stays one element of a path.
func segment(s string) string {
	if s == "." || s == ".." {
		return strings.ReplaceAll(s, ".", "%2E")
	}
	return url.PathEscape(s)
}

func instancePath(id int) string { return "/api/instances/" + strconv.Itoa(id) }

func get[T any](ctx context.Context, c *Client, path string, q query) (T, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, readLimit, c.silent(readLimit))
	defer cancel()
	return call[T](ctx, c, request{method: http.MethodGet, path: path, query: q})
}

func post[T any](ctx context.Context, c *Client, path string, body any) (T, error) {
	return send[T](ctx, c, http.MethodPost, path, body)
}

// send makes a request with body, unless that is nil, as JSON.
func send[T any](ctx context.Context, c *Client, method, path string, body any) (answer T, err error) {
	r := request{method: method, path: path}
	if body != nil {
		data, err := json.Marshal(body)
		if err != nil {
			return answer, err
		}
		r.body = bytes.NewReader(data)
	}
	return call[T](ctx, c, r)
}

func upload[T any](ctx context.Context, c *Client, path string, q query, file Upload) (T, error) {
	q["filename"] = file.Name
	return call[T](ctx, c, request{method: http.MethodPost, path: path, query: q, body: file.Body, size: file.Size, upload: true})
}

// task unwraps the answer of a route that starts or reads a task.
func task(answer api.TaskAnswer, err error) (api.Task, error) { return answer.Task, err }

// call makes a request whose answer is JSON.
func call[T any](ctx context.Context, c *Client, r request) (answer T, err error) {
	var body bytes.Buffer
	if _, err := c.download(ctx, r, &body, maxAnswerBytes); err != nil {
		return answer, err
	}
	if err := json.Unmarshal(body.Bytes(), &answer); err != nil {
		return answer, fmt.Errorf("%s does not answer like a Super Farm daemon; check the address (%w)", c.base, err)
	}
	return answer, nil
}

// download makes a request and copies up to limit bytes of its answer to w.
func (c *Client) download(ctx context.Context, r request, w io.Writer, limit int64) (int64, error) {
	ctx, stop := c.watch(ctx)
	defer stop()
	req, err := c.newRequest(ctx, r)
	if err != nil {
		return 0, err
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return 0, c.broken(ctx, err)
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return 0, c.refusal(resp)
	}
	if passed := resp.Header.Get(api.PassedOverHeader); passed != "" && c.passed != nil {
		c.passed(passed)
	}
	body := &errReader{r: io.LimitReader(resp.Body, limit)}
	var n int64
	if _, inMemory := w.(*bytes.Buffer); inMemory {
		n, err = io.Copy(w, body)
	} else {
		// Hiding a file's ReadFrom makes the copy use the large buffer.
		n, err = io.CopyBuffer(struct{ io.Writer }{w}, body, make([]byte, copyBuffer))
	}
	if body.err != nil {
		return n, c.broken(ctx, body.err)
	}
	return n, err
}

// errReader keeps a read's error, to tell it from a write's after a copy.
type errReader struct {
	r   io.Reader
	err error
}

func (e *errReader) Read(p []byte) (int, error) {
	n, err := e.r.Read(p)
	if err != io.EOF {
		e.err = err
	}
	return n, err
}

func (c *Client) newRequest(ctx context.Context, r request) (*http.Request, error) {
	req, err := http.NewRequestWithContext(ctx, r.method, c.base+r.path+r.query.encode(), r.body)
	if err != nil {
		return nil, err
	}
	req.Header = c.header()
	if c.key != "" && r.method == http.MethodPost {
		req.Header.Set("Idempotency-Key", c.key)
	}
	switch {
	case r.upload:
		req.Header.Set("Content-Type", "application/octet-stream")
		req.Body, req.ContentLength = http.NoBody, r.size
		if r.size != 0 {
			req.Body = io.NopCloser(r.body)
			if f, ok := r.body.(*os.File); ok {
				req.Body = borrowedFile{f}
			}
			req.Header.Set("Expect", "100-continue")
		}
	case r.body != nil:
		req.Header.Set("Content-Type", "application/json")
	}
	return req, nil
}

// borrowedFile is a file that net/http cannot close. Unlike a NopCloser it shows
// its descriptor, so the kernel sends it without a copy.
type borrowedFile struct{ *os.File }

func (borrowedFile) Close() error { return nil }

func (c *Client) header() http.Header {
	h := http.Header{}
	if c.token != "" {
		h.Set("Authorization", "Bearer "+c.token)
	}
	if c.caller != "" {
		h.Set("X-SF-Caller", c.caller)
	}
	return h
}

// watch returns a context that ends if the daemon stops answering health
// checks. No fixed time-out could tell a stuck daemon from a long transfer.
func (c *Client) watch(ctx context.Context) (watched context.Context, stop func()) {
	if c.patience <= 0 {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	var wg sync.WaitGroup
	wg.Go(func() {
		for sleep(ctx, c.patience/2) {
			if c.stuck(ctx) {
				cancel(c.silent(c.patience))
			}
		}
	})
	return ctx, func() { cancel(nil); wg.Wait() }
}

// stuck reports whether a health check runs out of time. Any other failure
// says nothing of the call in hand: a daemon that is stopping takes no new
// connections but finishes its requests.
func (c *Client) stuck(ctx context.Context) bool {
	probe, cancel := context.WithTimeout(ctx, c.patience)
	defer cancel()
	req, err := c.newRequest(probe, request{method: http.MethodGet, path: "/api/health"})
	if err != nil {
		return false
	}
	resp, err := c.http.Do(req)
	if err != nil {
		timeout, ok := errors.AsType[net.Error](err)
		return ok && timeout.Timeout()
	}
	_, _ = io.CopyN(io.Discard, resp.Body, maxErrorBytes) // so that the connection is used again
	resp.Body.Close()
	return false
}

// sleep waits for d, and reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

func (c *Client) silent(d time.Duration) error {
	return fmt.Errorf("%w from %s in %s: the daemon is stuck, or another program has its port", ErrNoAnswer, c.base, d)
}

// broken words the failure of a connection.
func (c *Client) broken(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if e, ok := errors.AsType[*url.Error](err); ok {
		err = e.Err // without the URL, which may be long
	}
	if e, ok := errors.AsType[*net.OpError](err); ok && e.Op == "dial" {
		return fmt.Errorf("%w at %s: %w", ErrNoDaemon, c.base, e.Err)
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok || errors.Is(err, http.ErrSchemeMismatch) {
		return fmt.Errorf("cannot trust %s: %w", c.base, err)
	}
	return fmt.Errorf("%w from %s: the connection broke: %w", ErrNoAnswer, c.base, err)
}

// refusal returns the error in an answer that is not a success. One from
// something other than the daemon, such as a proxy, gets the nearest code.
func (c *Client) refusal(resp *http.Response) *api.Error {
	var body api.ErrorBody
	if json.NewDecoder(io.LimitReader(resp.Body, maxErrorBytes)).Decode(&body) == nil && body.Error != nil && body.Error.Code != "" {
		return body.Error
	}
	if resp.StatusCode == http.StatusRequestHeaderFieldsTooLarge { // net/http says it, before the daemon sees the request
		return api.Errorf(api.CodeTooLarge, "the request's URL and headers are too large: the daemon's limit is 64 KiB, and a proxy's may be lower; shorten a selector with ranges or tags")
	}
	code, advice := api.CodeInternal, "check the address, and whether it needs https"
	switch status := resp.StatusCode; {
	case status/100 == 3:
		code, advice = api.CodeBadRequest, "a redirect is never followed, so use the daemon's own address"
	case status == http.StatusUnauthorized:
		code = api.CodeUnauthorized
	case status == http.StatusRequestEntityTooLarge:
		code, advice = api.CodeTooLarge, "raise the limit of the proxy in front of it"
	case status == http.StatusBadGateway, status == http.StatusServiceUnavailable, status == http.StatusGatewayTimeout:
		code, advice = api.CodeUnavailable, "check that the daemon behind it runs"
	case status/100 == 4:
		code = api.CodeBadRequest
	}
	return api.Errorf(code, "%s answered %d %s, and not like a Super Farm daemon; %s",
		c.base, resp.StatusCode, http.StatusText(resp.StatusCode), advice)
}
