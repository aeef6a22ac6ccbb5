package js

import (
	"bytes"
	"context"
	"errors"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/superfarm/superfarm/internal/automation/outbound"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

const (
	maxBody      = 8 << 20 // of a request, and of a response
	maxRequests  = 1000    // by one script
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
	ctx, cancel := context.WithTimeout(ctx, requestLimit)
	defer cancel()
	req, err := r.build(ctx)
	if err != nil {
		return response{}, err
	}
	reply, err := outbound.DoListed(req, hosts)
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
