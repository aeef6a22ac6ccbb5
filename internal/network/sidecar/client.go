package sidecar

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"time"

	"github.com/superfarm/superfarm/api"
)

var (
	// ErrNoADB means that the sidecar answers, and Android's adbd does not listen.
	ErrNoADB = errors.New("adbd is not listening")
	// ErrVersion means that the sidecar speaks no version of the protocol that this program does.
	ErrVersion = errors.New("the sidecar speaks another version of the protocol")
)

// Client is the daemon's end of one sidecar. It is safe for concurrent use.
type Client struct {
	name      string
	dial      Dialer
	transport *http.Transport
}

// Client returns a client of the sidecar at an address, which must prove that
// it is the one named. It connects when it is first used.
func (a *Authority) Client(name string, at netip.AddrPort) *Client {
	return a.ClientVia(name, Direct(at))
}

// ClientVia is Client for a sidecar that is reached in any way.
func (a *Authority) ClientVia(name string, dial Dialer) *Client {
	return newClient(name, a.Secure(name, dial))
}

func newClient(name string, secure Dialer) *Client {
	return &Client{name: name, dial: secure, transport: &http.Transport{
		DialTLSContext:         func(ctx context.Context, _, _ string) (net.Conn, error) { return secure(ctx) },
		IdleConnTimeout:        idleTimeout / 2,
		MaxResponseHeaderBytes: maxHeader,
	}}
}

// Close drops the idle connections. Streams from DialADB stay open.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// Status returns what the sidecar enforces now.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return c.call(ctx, http.MethodGet, pathStatus, nil)
}

// Next waits for a status whose Revision is not the one given.
func (c *Client) Next(ctx context.Context, after int64) (Status, error) {
	for {
		status, err := c.call(ctx, http.MethodGet, pathStatus+"?after="+strconv.FormatInt(after, 10), nil)
		if err != nil || status.Revision != after {
			return status, err
		}
	}
}

// Configure returns once a Config's rules are in force and have been read back.
// Its tunnel may still be connecting. Sending the Config that is in force changes
// nothing; any other ends Android's connections.
func (c *Client) Configure(ctx context.Context, config Config) (Status, error) {
	return c.call(ctx, http.MethodPut, pathConfig, config)
}

// PublicAddress has the sidecar ask url for its address, by the way that
// Android's traffic takes. A check that fails is in Net.PublicIPError.
func (c *Client) PublicAddress(ctx context.Context, url string) (Status, error) {
	return c.call(ctx, http.MethodPost, pathPublicAddress, addressCheck{URL: url})
}

const endDrillTimeout = 5 * time.Second

// Drill calls send while the sidecar holds the rules of a tunnel that is down, and
// returns what it saw of the Bait. What Android sends through a tunnel waits meanwhile,
// and no connection ends. A sidecar that knows no drills gives ErrVersion.
func (c *Client) Drill(ctx context.Context, send func() error) (found Drill, err error) {
	if _, err = c.call(ctx, http.MethodPost, pathDrill, nil); err == nil {
		err = send()
	}
	// Left to lapse, it would keep Android offline. It may have begun though its answer was lost.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), endDrillTimeout)
	defer cancel()
	unended := c.exchange(ctx, http.MethodDelete, pathDrill, nil, &found)
	return found, cmp.Or(err, unended)
}

func (c *Client) call(ctx context.Context, method, path string, body any) (Status, error) {
	var status Status
	if err := c.exchange(ctx, method, path, body, &status); err != nil {
		return Status{}, err
	}
	return status, nil
}

func (c *Client) exchange(ctx context.Context, method, path string, body, into any) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout+ioTimeout)
	defer cancel()
	request, err := c.request(ctx, method, path, body)
	if err != nil {
		return err
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return fmt.Errorf("reaching the sidecar: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return refusal(response)
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxBody)).Decode(into); err != nil {
		return fmt.Errorf("reading the sidecar's answer: %w", err)
	}
	return nil
}

func (c *Client) request(ctx context.Context, method, path string, body any) (*http.Request, error) {
	var text []byte
	if body != nil {
		var err error
		if text, err = json.Marshal(body); err != nil {
			return nil, err
		}
	}
	return http.NewRequestWithContext(ctx, method, "https://"+c.name+path, bytes.NewReader(text))
}

// refusal returns the error that a response stands for.
func refusal(response *http.Response) error {
	switch response.StatusCode {
	case http.StatusNotFound:
		return ErrVersion
	case http.StatusBadGateway:
		return ErrNoADB
	}
	var body api.ErrorBody
	if json.NewDecoder(io.LimitReader(response.Body, maxBody)).Decode(&body) != nil || body.Error == nil {
		return fmt.Errorf("the sidecar answered %d", response.StatusCode)
	}
	return body.Error
}

// DialADB returns a stream to Android's adbd, which outlives ctx.
func (c *Client) DialADB(ctx context.Context) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*ioTimeout)
	defer cancel()
	request, err := c.request(ctx, http.MethodPost, pathADB, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Connection", "Upgrade")
	request.Header.Set("Upgrade", "adb")
	conn, err := c.dial(ctx)
	if err != nil {
		return nil, fmt.Errorf("reaching the sidecar: %w", err)
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Unix(1, 0)) })
	stream, err := upgrade(conn, request)
	if !stop() {
		err = fmt.Errorf("reaching adbd through the sidecar: %w", ctx.Err())
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return stream, nil
}

func upgrade(conn net.Conn, request *http.Request) (net.Conn, error) {
	if err := request.Write(conn); err != nil {
		return nil, fmt.Errorf("reaching the sidecar: %w", err)
	}
	head := &io.LimitedReader{R: conn, N: maxHeader}
	buffer := bufio.NewReader(head)
	response, err := http.ReadResponse(buffer, request)
	if err != nil {
		return nil, fmt.Errorf("reaching the sidecar: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusSwitchingProtocols {
		return nil, refusal(response)
	}
	return resume(conn, buffer), nil
}

// resume returns conn with what buffer has read ahead put back.
func resume(conn net.Conn, buffer *bufio.Reader) net.Conn {
	ahead, _ := buffer.Peek(buffer.Buffered())
	return stream{conn, io.MultiReader(bytes.NewReader(ahead), conn)}
}

type stream struct {
	net.Conn
	reader io.Reader
}

func (s stream) Read(p []byte) (int, error) { return s.reader.Read(p) }
