package uia2

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/uitree"
)

// maxAnswer leaves room for the escapes of JSON around the largest screen.
const maxAnswer = 2 * uitree.MaxBytes

// Reading screens is most of what a flow costs the farm, so an answer is copied as little as can be.
var (
	answerBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}
	// lenient takes what encoding/json does, such as half of an emoji, without its pass ahead.
	lenient = jsonv2.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), jsonv2.MatchCaseInsensitiveNames(true))
)

// longText is a JSON string that is wanted as bytes.
type longText []byte

// UnmarshalJSONFrom implements jsonv2.UnmarshalerFrom.
func (t *longText) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	quoted, err := d.ReadValue()
	if err == nil && quoted.Kind() != '"' {
		err = errors.New("not a string")
	}
	if err == nil {
		*t, _ = jsontext.AppendUnquote(nil, quoted) // what is not UTF-8 has become U+FFFD
	}
	return err
}

// client speaks HTTP over one ADB stream, which it keeps between requests.
// http.Transport would add two goroutines and a pool to the same thing.
type client struct {
	opener  adb.Opener
	stream  adb.Stream
	limit   io.LimitedReader
	answers *bufio.Reader
}

// Error is the server's refusal of a request.
type Error struct {
	// Code is WebDriver's, such as "invalid session id".
	Code    string `json:"error"`
	Message string `json:"message"`
}

func (e *Error) Error() string {
	line, _, _ := strings.Cut(e.Message, "\n")
	return fmt.Sprintf("the server answered %.40q: %.300q", e.Code, line)
}

func (c *client) get(ctx context.Context, path string, value any) error {
	return c.repeatable(ctx, http.MethodGet, path, nil, value)
}

// repeatable is call for a request that does no harm twice, and so can be sent
// again when the server has closed a connection that was quiet for a minute.
func (c *client) repeatable(ctx context.Context, method, path string, body, value any) error {
	kept := c.stream != nil
	err := c.call(ctx, method, path, body, value)
	if err != nil && kept && c.stream == nil && ctx.Err() == nil {
		return c.call(ctx, method, path, body, value)
	}
	return err
}

// call sends a request once, and stores the answer's "value" in value, if not nil.
func (c *client) call(ctx context.Context, method, path string, body, value any) error {
	answer := answerBuffers.Get().(*bytes.Buffer)
	defer answerBuffers.Put(answer)
	answer.Reset()
	status, err := c.exchange(ctx, method, path, body, answer)
	if err != nil {
		c.close()
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return err
	}
	refusal := new(Error)
	if status != http.StatusOK {
		value = refusal
	}
	if jsonv2.Unmarshal(answer.Bytes(), &struct{ Value any }{value}, lenient) != nil {
		return fmt.Errorf("what answers on port %d is not the UiAutomator2 server (HTTP status %d)", Port, status)
	}
	if status != http.StatusOK {
		return refusal
	}
	return nil
}

func (c *client) exchange(ctx context.Context, method, path string, body any, answer *bytes.Buffer) (status int, err error) {
	var content bytes.Buffer
	if body != nil {
		encoder := json.NewEncoder(&content)
		encoder.SetEscapeHTML(false) // the server takes only 64 KiB
		if err := encoder.Encode(body); err != nil {
			return 0, err
		}
	}
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}
	if c.stream == nil {
		if c.stream, err = c.opener.Open(ctx, "tcp:"+strconv.Itoa(Port)); err != nil {
			c.stream = nil
			return 0, err
		}
		c.limit.R = c.stream
		c.answers = bufio.NewReader(&c.limit)
	}
	stream := c.stream
	keep := context.AfterFunc(ctx, func() { stream.Close() })
	defer func() {
		if !keep() {
			c.close()
		}
	}()

	// In one write, since ADB waits for the device to acknowledge each.
	request := fmt.Appendf(nil, "%s %s HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s",
		method, path, content.Len(), content.Bytes())
	if _, err := stream.Write(request); err != nil {
		return 0, err
	}
	c.limit.N = maxAnswer
	response, err := http.ReadResponse(c.answers, nil)
	if err != nil {
		return 0, withoutText(err)
	}
	defer response.Body.Close()
	if _, err := answer.ReadFrom(response.Body); err != nil {
		return 0, withoutText(err)
	}
	return response.StatusCode, nil
}

// withoutText drops the text of an error of net/http, which quotes what it could not read.
func withoutText(err error) error {
	if errors.Is(err, adb.ErrClosed) {
		return err
	}
	return errors.New("the server hung up, or its answer was not HTTP")
}

func (c *client) close() {
	if c.stream != nil {
		c.stream.Close()
		c.stream = nil
	}
}
