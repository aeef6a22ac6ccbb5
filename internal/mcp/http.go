package mcp

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/superfarm/superfarm/api"
)

const (
	mcpPath = "/mcp"
	// bodyTime is how long a request's body may take to arrive.
	bodyTime = 30 * time.Second
	// maxRequests is how many are served at once.
	maxRequests = 256
	maxPeeked   = 16 << 10
)

// Listen opens a port for ServeHTTP: on 127.0.0.1 or, for a door with an Authority, on every address.
func Listen(port int, authority string) (net.Listener, error) {
	address := net.JoinHostPort("127.0.0.1", strconv.Itoa(port))
	if authority != "" {
		address = ":" + strconv.Itoa(port)
	}
	l, err := net.Listen("tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, api.Errorf(api.CodeConflict, "cannot listen on %s: another program, or another `sf mcp --http`, has it; choose a port with --port (0 picks a free one) or the setting ai.mcp.http_port", address)
	}
	return l, err
}

// ServeHTTP serves Streamable HTTP, and OAuth for it, until ctx ends.
func ServeHTTP(ctx context.Context, opts Options, l net.Listener) error {
	web := &http.Server{
		Handler:           newDoor(opts, l.Addr().(*net.TCPAddr).Port),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    32 << 10,
		ErrorLog:          log.New(io.Discard, "", 0),
	}
	defer context.AfterFunc(ctx, func() { web.Close() })()
	if err := web.Serve(l); ctx.Err() == nil {
		return err
	}
	return nil
}

// door is the HTTP handler.
type door struct {
	Options
	hosts []string
	mux   *http.ServeMux
	// protocol answers with a stream of events, and whole with one JSON value.
	protocol, whole http.Handler
	forms           *formSeal
	calls           callTable
	places          chan struct{}
}

type agentKey struct{}

func newDoor(opts Options, port int) *door {
	d := &door{
		Options: opts, mux: http.NewServeMux(), forms: newFormSeal(), places: make(chan struct{}, maxRequests),
		hosts: []string{fmt.Sprint("127.0.0.1:", port), fmt.Sprint("localhost:", port)},
	}
	if opts.Authority != "" {
		d.hosts = []string{strings.ToLower(opts.Authority)}
	}
	d.protocol, d.whole = newProtocol(false), newProtocol(true)
	d.mux.HandleFunc(mcpPath, d.serveMCP)
	d.addOAuth()
	return d
}

func newProtocol(whole bool) http.Handler {
	// Only a stateless handler speaks the revision 2026-07-28. It speaks the older ones too.
	return sdk.NewStreamableHTTPHandler(func(r *http.Request) *sdk.Server { return r.Context().Value(agentKey{}).(*agent).server },
		&sdk.StreamableHTTPOptions{
			Stateless: true, JSONResponse: whole, PropagateRequestCancellation: true, MaxRequestBodyBytes: maxMessageBytes,
			DisableLocalhostProtection: true, // knownHost is stricter, and covers every path
		})
}

// bulkyTools can answer with more than the 1 MiB that the Python SDK takes in one event.
var bulkyTools = []string{"read_text_file", "download_binary_file"}

// peek returns the envelope of a short message, and leaves the body as it was.
func peek(r *http.Request) (m envelope) {
	head, _ := io.ReadAll(io.LimitReader(r.Body, maxPeeked)) // the SDK meets any error again
	r.Body = io.NopCloser(io.MultiReader(bytes.NewReader(head), r.Body))
	_ = json.Unmarshal(head, &m)
	return m
}

func (d *door) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h := w.Header()
	h.Set("Cache-Control", "no-store")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("X-Frame-Options", "DENY")
	h.Set("Content-Security-Policy", contentPolicy)
	// With no-referrer a browser would give the consent form's own Origin as null.
	h.Set("Referrer-Policy", "same-origin")
	if !d.knownHost(r) {
		refuse(w, http.StatusForbidden, "forbidden", "the Host must be "+strings.Join(d.hosts, " or "))
		return
	}
	if foreignOrigin(r) {
		refuse(w, http.StatusForbidden, "forbidden", "a web page may not call this server")
		return
	}
	select {
	case d.places <- struct{}{}:
		defer func() { <-d.places }()
	default:
		refuse(w, http.StatusServiceUnavailable, "temporarily_unavailable", fmt.Sprintf("%d requests are open, which is the limit; try again", maxRequests))
		return
	}
	if r.ContentLength != 0 {
		// net/http lifts this once the body has been read.
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyTime))
	}
	d.mux.ServeHTTP(w, r)
}

// knownHost stops DNS rebinding.
func (d *door) knownHost(r *http.Request) bool {
	return slices.Contains(d.hosts, strings.ToLower(r.Host))
}

// foreignOrigin reports a request by a page that this server did not send.
func foreignOrigin(r *http.Request) bool {
	return slices.ContainsFunc(r.Header.Values("Origin"), func(origin string) bool { return origin != "" && origin != baseURL(r) })
}

// baseURL is this server's address as a request with a known Host has it. It is also OAuth's issuer.
func baseURL(r *http.Request) string { return "http://" + strings.ToLower(r.Host) }

// bearerShape asks for a token that is not empty: a daemon that asks for none would take that for an admin.
var bearerShape = regexp.MustCompile(`^(?i:bearer) +([!-~]+)$`)

func (d *door) serveMCP(w http.ResponseWriter, r *http.Request) {
	challenge := fmt.Sprintf(`Bearer resource_metadata="%s%s%s"`, baseURL(r), resourceMetadataPath, mcpPath)
	bearer := bearerShape.FindStringSubmatch(r.Header.Get("Authorization"))
	if bearer == nil {
		w.Header().Set("WWW-Authenticate", challenge)
		refuse(w, http.StatusUnauthorized, "invalid_token", "sign in with OAuth, or send `Authorization: Bearer TOKEN` with a token from `sf token create NAME --scope assistant`")
		return
	}
	a, err := d.agentOf(r.Context(), bearer[1])
	if TokenRefused(err) { // only a 401 makes a client refresh its token, or sign in again
		w.Header().Set("WWW-Authenticate", challenge+`, error="invalid_token"`)
		refuse(w, http.StatusUnauthorized, "invalid_token", "that token is wrong, revoked or expired")
		return
	}
	if err != nil {
		relayError(w, err)
		return
	}
	message, handler := peek(r), d.protocol
	if name, _ := message.Params.Name.(string); slices.Contains(bulkyTools, name) {
		handler = d.whole
	}
	d.calls.overhear(message, a.holder)
	var background sync.WaitGroup
	defer background.Wait()
	ctx, stop := context.WithCancel(context.WithValue(r.Context(), agentKey{}, a))
	defer stop()
	if r.Header.Get("Mcp-Method") == "subscriptions/listen" {
		background.Go(func() { a.watch(ctx); stop() })
	}
	handler.ServeHTTP(w, r.WithContext(ctx))
}

// agentOf has the daemon check a token, which also counts the wrong ones.
func (d *door) agentOf(ctx context.Context, token string) (*agent, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, requestLimit, errLate)
	defer cancel()
	opts := d.Options
	opts.Farm = d.Farm.WithToken(token)
	began := time.Now()
	list, err := (&agent{Options: opts}).catalog(ctx)
	if err != nil {
		return nil, err
	}
	// The gate keeps sessions apart by grant, so one name serves all, and outlasts a refresh.
	a := newAgent(opts, "http")
	sum := sha256.Sum256([]byte(token))
	a.listed, a.calls, a.holder, a.spent = offered(list), &d.calls, hex.EncodeToString(sum[:]), time.Since(began)
	return a, nil
}

func writeJSON(w http.ResponseWriter, status int, v any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(v) // a client that has gone needs no answer
}

// refuse answers in the shape of OAuth's errors.
func refuse(w http.ResponseWriter, status int, code, why string) {
	writeJSON(w, status, map[string]string{"error": code, "error_description": why})
}

// relayError passes on what the daemon refused, or that it is not there.
func relayError(w http.ResponseWriter, err error) {
	status, code := oauthError(err)
	if status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "60")
	}
	refuse(w, status, code, err.Error())
}

func oauthError(err error) (status int, code string) {
	e, ok := errors.AsType[*api.Error](err)
	if !ok {
		return http.StatusServiceUnavailable, "temporarily_unavailable"
	}
	status = e.Code.Status()
	if code, ok := e.Detail[api.OAuthErrorKey].(string); ok {
		return status, code
	}
	if status >= http.StatusInternalServerError || status == http.StatusTooManyRequests {
		return status, "temporarily_unavailable"
	}
	return http.StatusBadRequest, "invalid_request"
}
