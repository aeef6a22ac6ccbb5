package adb

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"net"
	"os"
	"slices"
	"time"
)

// What a client may cost before it has authenticated, besides handshakeTimeout
// and messages of minPayload bytes.
const (
	maxSignatures = 32
	// consentTimeout is how long a client with an unknown key is kept waiting.
	// adb shows "unauthorized" for as long as it is, and then dials again.
	consentTimeout = 2 * time.Minute
	consentPoll    = 500 * time.Millisecond
)

// DeviceSide describes the device that Accept plays.
type DeviceSide struct {
	Banner Banner
	// Keys returns the keys that may connect; if it is nil, anyone may. A client
	// with an unknown key stays "unauthorized", and gets in if Keys comes to
	// list the key within two minutes.
	Keys func() []*PublicKey
	// OnUnknownKey, if set, is told of a key that a client has proved to hold
	// and that Keys does not list.
	OnUnknownKey func(*PublicKey)
}

// A Handler returns an error to refuse a service, or the function that serves
// it, which is then always called. The stream is closed when serve returns. The
// context ends when the stream or the connection does, though what the client
// sent before that can still be read. Both may block without stalling other
// streams, except that those to one Unix socket reach the Handler one by one.
type Handler func(ctx context.Context, service string) (serve func(context.Context, Stream), err error)

// Host is a client that has connected to our device side.
type Host struct {
	mux *mux
	key *PublicKey
}

// Accept performs the device's half of the handshake on conn, which it owns
// from now on. The context bounds the handshake only.
func Accept(ctx context.Context, conn net.Conn, device DeviceSide) (*Host, error) {
	host := new(Host)
	var err error
	host.mux, err = shake(ctx, conn, func(h handshake) (dialect, error) {
		hello, err := h.receive()
		if err != nil {
			return dialect{}, err
		}
		if hello.command != cmdConnect {
			return dialect{}, unexpected(hello)
		}
		d, err := negotiate(hello)
		if err == nil && device.Keys != nil {
			host.key, err = device.authenticate(h)
		}
		if err != nil {
			return d, err
		}
		return d, h.send(cmdConnect, min(hello.arg0, versionCurrent), uint32(d.maxPayload), device.Banner.encode())
	})
	if err != nil {
		return nil, err
	}
	return host, nil
}

// Vet has a client prove that it holds key, for a relay to a device that asks for
// none. It returns the client's greeting, which is to go to that device first.
func Vet(conn net.Conn, key *PublicKey) (greeting []byte, err error) {
	h := handshake{conn}
	allow(h, handshakeTimeout)
	defer allow(h, 0)
	hello, err := h.receive()
	if err != nil {
		return nil, err
	}
	if hello.command != cmdConnect {
		return nil, unexpected(hello)
	}
	greeting = append(dialect{checksums: true}.appendHeader(nil, hello), hello.data()...)
	if _, err := (DeviceSide{Keys: func() []*PublicKey { return []*PublicKey{key} }}).authenticate(h); err != nil {
		return nil, err
	}
	return greeting, nil
}

// proof is a client's answer to one challenge.
type proof struct{ token, signature []byte }

func (p proof) by(key *PublicKey) bool { return key.signed(p.token, p.signature) }

func (d DeviceSide) authenticate(h handshake) (*PublicKey, error) {
	var proofs []proof
	for len(proofs) <= maxSignatures {
		token := make([]byte, tokenSize)
		rand.Read(token)
		if err := h.send(cmdAuth, authToken, 0, token); err != nil {
			return nil, err
		}
		m, err := h.receive()
		switch {
		case err != nil:
			return nil, err
		case m.command == cmdAuth && m.arg0 == authPublicKey:
			key, err := ParsePublicKey(bytes.TrimRight(m.data(), "\x00"))
			if err != nil {
				return nil, errorf(ErrUnauthorized, "%w", err)
			}
			// A public key is no secret: only a signature shows who holds it.
			if !slices.ContainsFunc(proofs, func(p proof) bool { return p.by(key) }) {
				return nil, errorf(ErrUnauthorized, "the client offered a key that it has not signed with")
			}
			return d.awaitConsent(h, key)
		case m.command != cmdAuth || m.arg0 != authSignature:
			return nil, unexpected(m)
		}
		p, keys := proof{token, m.data()}, d.Keys()
		if i := slices.IndexFunc(keys, p.by); i >= 0 {
			return keys[i], nil
		}
		proofs = append(proofs, p)
	}
	return nil, errorf(ErrUnauthorized, "the client tried more than %d keys", maxSignatures)
}

// awaitConsent holds a client until its key is trusted, or it leaves, or time is up.
func (d DeviceSide) awaitConsent(h handshake, key *PublicKey) (*PublicKey, error) {
	if d.OnUnknownKey != nil {
		d.OnUnknownKey(key)
	}
	for range consentTimeout / consentPoll {
		keys := d.Keys()
		if i := slices.IndexFunc(keys, key.Equal); i >= 0 {
			allow(h, handshakeTimeout)
			return keys[i], nil
		}
		allow(h, consentPoll)
		if _, err := h.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
			break
		}
	}
	return nil, errorf(ErrUnauthorized, "the key %s is not trusted", key.Fingerprint())
}

// Key returns the entry of DeviceSide.Keys that let the client in, or nil if
// there was no authentication.
func (h *Host) Key() *PublicKey { return h.key }

// Serve answers the client, with at most 1,024 streams at once, until the
// connection or the context ends. It waits for its handlers and returns the
// reason: ErrClosed when the client left or Close was called. Call it once.
func (h *Host) Serve(ctx context.Context, handle Handler) error {
	defer context.AfterFunc(ctx, func() { h.mux.fail(errClosedHere) })()
	h.mux.run(ctx, handle)
	return causeOr(ctx, context.Cause(h.mux.ctx))
}

// Open opens a service on the client, as for a reversed port. Serve must be running.
func (h *Host) Open(ctx context.Context, service string) (Stream, error) {
	return h.mux.open(ctx, service)
}

// Close ends the connection. A handler may call it.
func (h *Host) Close() error {
	h.mux.close()
	return nil
}
