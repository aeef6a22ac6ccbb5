package llm

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/superfarm/superfarm/internal/platform/pause"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

const (
	maxAnswer  = 4 << 20
	maxRetries = 2
)

// A redirect could carry the key, and the prompt, to another server.
var web = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// call posts body as JSON, or gets if it is nil. It tries again while the server says that it is busy.
func (c *Client) call(ctx context.Context, path string, body, answer any) error {
	if c.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, c.Timeout, fmt.Errorf("the model's server gave no answer in %s; raise the timeout, or use a smaller model", c.Timeout))
		defer cancel()
	}
	for retries := 0; ; retries++ {
		resp, err := c.send(ctx, path, body)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil:
			return err
		case resp.status == http.StatusOK:
			if json.Unmarshal(resp.body, answer) != nil {
				return c.foreign()
			}
			return nil
		}
		busy := resp.status == http.StatusTooManyRequests || resp.status == http.StatusServiceUnavailable
		wait := time.Second << retries
		if seconds, err := strconv.ParseUint(resp.retryAfter, 10, 31); err == nil {
			wait = time.Duration(seconds) * time.Second
		}
		if !busy || retries == maxRetries || bytes.Contains(resp.body, []byte("insufficient_quota")) || pause.For(ctx, wait) != nil {
			return c.refusal(resp.status, resp.body)
		}
	}
}

type response struct {
	status     int
	retryAfter string
	body       []byte
}

func (c *Client) send(ctx context.Context, path string, body any) (response, error) {
	address, err := url.JoinPath(c.BaseURL, path)
	if err != nil {
		return response{}, errors.New("the model's base_url is not a URL")
	}
	method, content := http.MethodGet, io.Reader(nil)
	if body != nil {
		data, err := json.Marshal(body)
		if err != nil {
			return response{}, err
		}
		method, content = http.MethodPost, bytes.NewReader(data)
	}
	req, err := http.NewRequestWithContext(ctx, method, address, content)
	if err != nil {
		return response{}, err
	}
	req.Header.Set("Content-Type", "application/json")
	if c.Key != "" {
		req.Header.Set("Authorization", "Bearer "+c.Key)
	}
	resp, err := web.Do(req)
	if err != nil { // unwrapped, since the URL may hold a password
		return response{}, fmt.Errorf("the model's server cannot be reached: %w; start it, or correct base_url", errors.Unwrap(err))
	}
	defer resp.Body.Close()
	data, err := textfile.Read(resp.Body, "the model's answer", maxAnswer)
	return response{resp.StatusCode, resp.Header.Get("Retry-After"), data}, err
}

func (c *Client) foreign() error {
	return fmt.Errorf("the model's server does not answer as %s does; check provider and base_url", c.Provider)
}

func (c *Client) refusal(status int, body []byte) error {
	var fix string
	switch {
	case status/100 == 3:
		return errors.New("the model's server answered with a redirect, which is never followed; put the final address in base_url")
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		// What it says then tends to quote a part of the key.
		return fmt.Errorf("the model's server answered %d; check the secret that api_key_secret names", status)
	case status == http.StatusNotFound:
		fix = "; check model and base_url"
	case bytes.Contains(body, []byte("context")):
		fix = fmt.Sprintf("; num_ctx is %d, and should be what the model takes", c.Context)
	}
	// Ollama's error is a string, and OpenAI's an object.
	var plain struct{ Error string }
	var nested struct{ Error struct{ Message string } }
	_, _ = json.Unmarshal(body, &plain), json.Unmarshal(body, &nested)
	said := cmp.Or(plain.Error, nested.Error.Message, http.StatusText(status))
	if c.Key != "" {
		said = strings.ReplaceAll(said, c.Key, "***")
	}
	said = strings.Join(strings.FieldsFunc(said, func(r rune) bool { return !unicode.IsPrint(r) }), " ")
	return fmt.Errorf("the model's server answered %d: %.300s%s", status, said, fix)
}
