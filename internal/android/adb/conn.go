// Package adb speaks the Android Debug Bridge protocol: straight to a device's
// adbd, through an adb server, and as a device towards someone else's client.
package adb

import (
	"context"
	"io"
)

// Stream is one open service on a device. Read, Write and Close may be called
// concurrently, and Close unblocks the other two. Read returns io.EOF only when
// the device closed the stream; a lost connection is an error.
type Stream = io.ReadWriteCloser

// Opener opens services on one device. It is all that the layers above need.
type Opener interface {
	// Features lists what both the device and this connection support.
	Features() Features
	// Open starts a service such as "shell,v2,raw:id" or "tcp:8080". The
	// context bounds the opening, not the life of the stream.
	Open(ctx context.Context, service string) (Stream, error)
}

// Conn is a connection to one device.
type Conn interface {
	Opener
	// Reverse makes the device listen on spec, such as "tcp:8080" or
	// "localabstract:name", and calls serve on a new goroutine for each
	// connection made there. The stream is closed when serve returns. It takes
	// spec over from any other host, but not from this Conn's own Reversal.
	Reverse(ctx context.Context, spec string, serve func(Stream)) (Reversal, error)
	// Done is closed when the connection has ended, and Err then says why.
	Done() <-chan struct{}
	Err() error
	// Close ends the connection and its streams, and waits for its goroutines,
	// so a function given to Reverse must not call it.
	Close() error
}

// Reversal is a listener that Conn.Reverse opened on a device.
type Reversal interface {
	// Spec is what the device listens on, with "tcp:0" resolved to its port.
	Spec() string
	// Unlisten removes the listener and lets the connections that it accepted
	// run to their end, as "adb reverse --remove" does. No Close need follow.
	Unlisten() error
	// Close removes the listener and ends the connections that it accepted.
	Close() error
}
