package adb

import (
	"context"
	"errors"
	"net"
	"os"
	"time"
)

// handshakeTimeout bounds a handshake, apart from a wait for a person's consent.
const handshakeTimeout = 20 * time.Second

// handshake is a connection whose peers have not yet agreed on a dialect. It
// sends checksums, which old peers need, and checks none, as new peers omit them.
type handshake struct{ net.Conn }

func (h handshake) send(command, arg0, arg1 uint32, data []byte) error {
	m := message{command: command, arg0: arg0, arg1: arg1, payload: &buffer{data: data}}
	_, err := h.Write(append(dialect{checksums: true}.appendHeader(nil, m), data...))
	return err
}

func (h handshake) receive() (message, error) { return dialect{maxPayload: minPayload}.read(h) }

// allow gives the peer that much longer, or for ever if it is zero.
func allow(conn net.Conn, d time.Duration) {
	var deadline time.Time
	if d > 0 {
		deadline = time.Now().Add(d)
	}
	_ = conn.SetDeadline(deadline) // fails only if the next read or write will
}

// shake runs one side of a handshake within its time limits, and closes the
// connection if that fails.
func shake(ctx context.Context, conn net.Conn, side func(handshake) (dialect, error)) (*mux, error) {
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	h := handshake{conn}
	allow(h, handshakeTimeout)
	d, err := side(h)
	if stop() && err == nil {
		allow(h, 0)
		return newMux(conn, d), nil
	}
	conn.Close()
	switch {
	case errors.Is(err, ErrUnauthorized) && ctx.Err() != nil:
		return nil, errorf(err, "%w", context.Cause(ctx))
	case ctx.Err() != nil:
		return nil, errorf(ErrOffline, "the ADB handshake did not finish: %w", context.Cause(ctx))
	case errors.Is(err, ErrUnauthorized), errors.Is(err, ErrOffline):
		return nil, err
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, errorf(ErrOffline, "the ADB handshake did not finish in %v", handshakeTimeout)
	}
	return nil, lost(err)
}
