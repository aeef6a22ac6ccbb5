package llm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/superfarm/superfarm/internal/platform/pause"
)

const (
	maxAnswer = 4 << 20
	// maxStream is larger, since each word of a stream comes in an envelope.
	maxStream  = 32 << 20
	maxRetries = 2
	maxWait    = time.Minute
)

var errTooLarge = fmt.Errorf("the model's answer is too large: the limit is %d MiB, or %d MiB for a stream; lower max_tokens", maxAnswer>>20, maxStream>>20)

// reader takes the body of an answer that is a success.
type reader func(body io.Reader, streamed bool) error

// busy is a refusal that may pass.
type busy struct {
	error
	retryAfter string
}

// wait returns how long the server asked to be left alone, or else a time that doubles.
func (b busy) wait(retries int) time.Duration {
	if seconds, err := strconv.ParseUint(b.retryAfter, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(b.retryAfter); err == nil {
		return max(0, time.Until(at))
	}
	return time.Second << retries
}

func (c *Client) get(ctx context.Context, path string, answer any) error {
	return c.call(ctx, path, nil, func(body io.Reader, _ bool) error { return c.decode(json.NewDecoder(body), answer) })
}

// call posts body as JSON, or gets if it is nil. It tries again if the server is busy, or breaks off.
func (c *Client) call(ctx context.Context, path string, body map[string]any, read reader) error {
	if c.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, c.Timeout, fmt.Errorf("the model's server gave no answer in %s; raise the timeout, or use a smaller model", c.Timeout))
		defer cancel()
	}
	for retries := 0; ; retries++ {
		err := c.try(ctx, path, body, read)
		refusal, isBusy := errors.AsType[busy](err)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case !isBusy && !errors.Is(err, ErrBroken):
			return err
		case retries == maxRetries:
			return fmt.Errorf("%w (tried %d times)", err, retries+1)
		case !isBusy:
			continue
		}
		wait := refusal.wait(retries)
		if deadline, ok := ctx.Deadline(); wait > maxWait || ok && wait > time.Until(deadline) {
			return fmt.Errorf("%w (it asks for a pause of %s)", err, wait.Round(time.Second))
		}
		if pause.For(ctx, wait) != nil {
			return context.Cause(ctx)
		}
	}
}

func (c *Client) try(ctx context.Context, path string, body map[string]any, read reader) error {
	req, err := c.request(ctx, path, body)
	if err != nil {
		return err
	}
	// A redirect could carry the prompt to another server.
	web := http.Client{Transport: c.Transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := web.Do(req)
	if err != nil {
		return unreachable(errors.Unwrap(err)) // unwrapped, since the URL may hold a password
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		said, _ := io.ReadAll(io.LimitReader(resp.Body, 64<<10))
		return c.refusal(resp, said)
	}
	limit := maxAnswer
	if body["stream"] == true {
		limit = maxStream
	}
	return read(&limited{resp.Body, limit}, strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream"))
}

func unreachable(err error) error {
	if _, network := errors.AsType[net.Error](err); network {
		return fmt.Errorf("the model's server cannot be reached: %w; start it, or correct base_url", err)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return ErrBroken
	}
	return fmt.Errorf("the model's server cannot be asked: %w", err)
}

func (c *Client) request(ctx context.Context, path string, body map[string]any) (*http.Request, error) {
	address, err := url.JoinPath(c.BaseURL, path)
	if err != nil {
		return nil, errors.New("the model's base_url is not a URL")
	}
	method, content := http.MethodGet, io.Reader(nil)
	if body != nil {
		data, err := json.Marshal(body)
		if err != nil {
			return nil, err
		}
		method, content = http.MethodPost, bytes.NewReader(data)
	}
	req, err := http.NewRequestWithContext(ctx, method, address, content)
	if err != nil {
		return nil, err
	}
	for name, value := range c.Headers {
		req.Header.Set(name, value)
	}
	req.Header.Set("Content-Type", "application/json")
	return req, nil
}

// decode reads the next JSON value, and tells one that is unfinished from one that is wrong.
func (c *Client) decode(values *json.Decoder, into any) error {
	err := values.Decode(into)
	_, syntax := errors.AsType[*json.SyntaxError](err)
	_, shape := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case err == nil || errors.Is(err, errTooLarge):
		return err
	case syntax || shape:
		return c.foreign()
	}
	return ErrBroken
}

type limited struct {
	io.Reader
	left int
}

func (l *limited) Read(p []byte) (int, error) {
	n, err := l.Reader.Read(p)
	if l.left -= n; l.left < 0 {
		return 0, errTooLarge
	}
	return n, err
}
