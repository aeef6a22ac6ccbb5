package server

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
)

const (
	maxJSON = 4 << 20
	// maxValues bounds a JSON body's parts, each of which costs far more in memory
	// than on the wire.
	maxValues = 50_000
	// maxPublicBody is all that a caller without a token may send.
	maxPublicBody = 4 << 10
	// maxSignedBody has room for a press of a button, with which Slack sends the whole message back.
	maxSignedBody = 256 << 10
	// idleTimeout is how long a body may stand still, in either direction.
	idleTimeout = 30 * time.Second
)

// limitBody refuses a body that says it is too large, and cuts one that turns out to be.
func (x *exchange) limitBody() error {
	b := x.body
	switch {
	case x.route.upload:
		b.left = int64(x.cfg.MaxUploadMB) << 20
		b.tooLarge = api.Errorf(api.CodeTooLarge, "the limit on an upload is %d MiB; the setting server.max_upload_mb raises it", x.cfg.MaxUploadMB)
	case x.route.signed:
		b.left, b.tooLarge = maxSignedBody, api.Errorf(api.CodeTooLarge, "the limit on this route's body is %d KiB", maxSignedBody>>10)
	case x.route.scope == scopePublic:
		b.left, b.tooLarge = maxPublicBody, api.Errorf(api.CodeTooLarge, "the limit on this route's body is %d KiB", maxPublicBody>>10)
	case x.route.bulky:
		b.left, b.tooLarge = api.MaxCallBytes, api.Errorf(api.CodeTooLarge, "the limit on this route's body is %d MiB", api.MaxCallBytes>>20)
	default:
		b.left, b.tooLarge = maxJSON, api.Errorf(api.CodeTooLarge, "the limit on a JSON body is %d MiB", maxJSON>>20)
	}
	if x.r.ContentLength > b.left {
		return b.tooLarge
	}
	x.r.Body = b
	return nil
}

// requestBody gives up on a sender who stalls or sends too much, and words what goes wrong.
type requestBody struct {
	io.ReadCloser
	conn     *http.ResponseController
	left     int64
	tooLarge error

	mu  sync.Mutex
	err error // what every further read returns; io.EOF once it has all come
}

func newRequestBody(w http.ResponseWriter, r *http.Request) *requestBody {
	b := &requestBody{ReadCloser: r.Body, conn: http.NewResponseController(w)}
	if r.ContentLength == 0 {
		b.err = io.EOF
	}
	// Already now, because net/http itself reads the body of a request that we refuse.
	_ = b.extend()
	return b
}

// extend gives the sender more time, unless reading is over.
func (b *requestBody) extend() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.err == nil {
		_ = b.conn.SetReadDeadline(time.Now().Add(idleTimeout))
	}
	return b.err
}

// end makes reading over for a reason, or returns the earlier one.
func (b *requestBody) end(why error, deadline time.Time) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.err == nil {
		b.err = why
		_ = b.conn.SetReadDeadline(deadline)
	}
	return b.err
}

func (b *requestBody) abort(why error) { _ = b.end(why, time.Now()) }

// finish ends reading when the answer is written, and sees that it reaches a
// sender who is not done. Before net/http hangs up on such a one it pauses, or the
// reset could overtake the answer. After "Expect: 100-continue" it does so only if a
// MaxBytesReader has overflowed.
func (b *requestBody) finish(w http.ResponseWriter, r *http.Request) {
	_ = b.end(http.ErrBodyReadAfterClose, time.Now().Add(idleTimeout))
	if !b.whole() && r.Header.Get("Expect") != "" {
		_, _ = io.ReadAll(http.MaxBytesReader(w, io.NopCloser(strings.NewReader("more")), 0))
	}
}

func (b *requestBody) whole() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return errors.Is(b.err, io.EOF)
}

func (b *requestBody) Read(p []byte) (int, error) {
	if err := b.extend(); err != nil {
		return 0, err
	}
	n, err := b.ReadCloser.Read(p)
	switch b.left -= int64(n); {
	case b.left < 0:
		return 0, b.end(b.tooLarge, time.Now().Add(idleTimeout))
	case err == nil:
		return n, nil
	case errors.Is(err, io.EOF):
		// No deadline: from here net/http reads on, to notice a client who leaves.
		return n, b.end(io.EOF, time.Time{})
	case errors.Is(err, os.ErrDeadlineExceeded):
		return n, b.end(api.Errorf(api.CodeBadRequest, "the request's body stood still for %s", idleTimeout), time.Now())
	default:
		return n, b.end(api.Errorf(api.CodeBadRequest, "the request's body broke off: %v", err), time.Now())
	}
}

// bufferJSON reads the body of a route that takes JSON, whatever type the
// sender called it: `curl -d` calls it a form.
func (x *exchange) bufferJSON() error {
	if x.route.upload || x.route.signed {
		return nil
	}
	text, err := io.ReadAll(x.r.Body)
	if err == nil && countValues(text) > maxValues {
		err = api.Errorf(api.CodeTooLarge, "the limit on a JSON body is %d values", maxValues)
	}
	x.r.Body = io.NopCloser(bytes.NewReader(bytes.TrimPrefix(text, []byte("\uFEFF"))))
	x.r.Header.Set("Content-Type", "application/json")
	return err
}

// countValues is about how many values a JSON text holds, without parsing it.
func countValues(text []byte) (n int) {
	inString := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			i++
		case !inString && (c == ',' || c == '[' || c == '{'):
			n++
		}
	}
	return n
}
