package sidecar

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
)

// The paths of version 1. A sidecar answers 404 to a version that it does not speak.
const (
	pathStatus        = "/v1/status"
	pathConfig        = "/v1/config"
	pathADB           = "/v1/adb"
	pathPublicAddress = "/v1/public-address"
	pathDrill         = "/v1/drill" // which 0.9.0 does not have
)

const (
	maxHeader = 8 << 10
	maxBody   = 2 << 20 // a profile of 256 KiB, however JSON escapes it

	ioTimeout   = 10 * time.Second
	callTimeout = 25 * time.Second // also the length of a long poll
	idleTimeout = 2 * time.Minute
)

type addressCheck struct {
	URL string `json:"url"`
}

// Router is the sidecar's end: what Serve lets the daemon do.
type Router interface {
	// Status returns the status, and a channel that is closed when it changes.
	Status() (Status, <-chan struct{})
	Configure(Config) error
	// CheckPublicAddress puts its result in the status.
	CheckPublicAddress(ctx context.Context, url string)
	DialADB(ctx context.Context) (net.Conn, error)
	// StartDrill loads the rules of a tunnel that is down, until EndDrill or for DrillLimit.
	StartDrill() error
	EndDrill() (Drill, error)
}

// Serve answers the identity's authority, and nobody else, until ctx ends.
func Serve(ctx context.Context, listener net.Listener, identity Identity, router Router) error {
	defer listener.Close()
	secure, err := identity.Guard(listener)
	if err != nil {
		return err
	}
	h := handlers{router}
	mux := http.NewServeMux()
	mux.Handle("GET "+pathStatus, h.withStatus(h.await))
	mux.Handle("PUT "+pathConfig, h.withStatus(h.configure))
	mux.Handle("POST "+pathPublicAddress, h.withStatus(h.checkAddress))
	mux.HandleFunc("POST "+pathADB, h.adb)
	mux.Handle("POST "+pathDrill, h.withStatus(func(context.Context, *http.Request) error { return router.StartDrill() }))
	mux.HandleFunc("DELETE "+pathDrill, h.endDrill)
	server := &http.Server{
		Handler:           http.MaxBytesHandler(mux, maxBody),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		MaxHeaderBytes:    maxHeader,
		ReadHeaderTimeout: ioTimeout, // which bounds the handshake too
		ReadTimeout:       callTimeout + ioTimeout,
		WriteTimeout:      callTimeout + ioTimeout,
		IdleTimeout:       idleTimeout,
		// Strangers must not be able to fill the log with failed handshakes.
		ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
	}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(secure); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

type handlers struct{ router Router }

// withStatus answers with the status that follows an action.
func (h handlers) withStatus(action func(context.Context, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), callTimeout)
		defer cancel()
		if err := action(ctx, r); err != nil {
			refuse(w, err)
			return
		}
		status, _ := h.router.Status()
		answer(w, http.StatusOK, status)
	}
}

func refuse(w http.ResponseWriter, err error) {
	refused, ok := errors.AsType[*api.Error](err)
	if !ok {
		refused = api.Errorf(api.CodeUnavailable, "%w", err)
	}
	answer(w, http.StatusUnprocessableEntity, api.ErrorBody{Error: refused})
}

func answer(w http.ResponseWriter, code int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body) // the daemon has gone
}

func decode(r *http.Request, into any) error {
	err := json.NewDecoder(r.Body).Decode(into)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return api.Errorf(api.CodeTooLarge, "a request to a sidecar may have at most %d MiB", maxBody>>20)
	}
	if err != nil { // whose words may quote a secret
		return api.Errorf(api.CodeBadRequest, "the sidecar cannot read the body of %s", r.URL.Path)
	}
	return nil
}

func (h handlers) await(ctx context.Context, r *http.Request) error {
	status, changed := h.router.Status()
	if r.URL.Query().Get("after") == strconv.FormatInt(status.Revision, 10) {
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return nil
}

func (h handlers) configure(_ context.Context, r *http.Request) error {
	var config Config
	if err := decode(r, &config); err != nil {
		return err
	}
	return h.router.Configure(config)
}

func (h handlers) checkAddress(ctx context.Context, r *http.Request) error {
	var check addressCheck
	if err := decode(r, &check); err != nil {
		return err
	}
	h.router.CheckPublicAddress(ctx, check.URL)
	return nil
}

func (h handlers) endDrill(w http.ResponseWriter, _ *http.Request) {
	found, err := h.router.EndDrill()
	if err != nil {
		refuse(w, err)
		return
	}
	answer(w, http.StatusOK, found)
}

func (h handlers) adb(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), ioTimeout)
	defer cancel()
	adbd, err := h.router.DialADB(ctx)
	if err != nil {
		answer(w, http.StatusBadGateway, api.ErrorBody{Error: api.Errorf(api.CodeDeviceUnavailable, "%w", err)})
		return
	}
	defer adbd.Close()
	conn, buffer, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer conn.Close()
	defer context.AfterFunc(r.Context(), func() { conn.Close() })()
	if _, err := io.WriteString(conn, switching("adb")); err != nil {
		return
	}
	adb.Splice(resume(conn, buffer.Reader), adbd)
}
