package scrcpy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/platform/pause"
)

const (
	// startTimeout leaves room for a loaded host to start Android's Java.
	startTimeout = 20 * time.Second
	connectPoll  = 40 * time.Millisecond
	// lastWords is how long a server whose socket has closed gets to say why.
	lastWords  = time.Second
	nameLength = 64
)

var errSessionClosed = errors.New("the session with scrcpy's server was closed")

// Session is one running server. Of its parts, those not asked for are nil.
type Session struct {
	Video, Audio *Reader
	Control      *Control

	life    context.Context
	end     context.CancelCauseFunc
	console console
	exited  chan struct{}
	exit    error // once exited
}

// Start runs a server on a device, having pushed it if need be. The session lasts
// until Close, the end of ctx or that of the server.
func Start(ctx context.Context, o adb.Opener, jar Jar, opts Options) (*Session, error) {
	if !opts.Video && !opts.Audio && !opts.Control {
		return nil, errors.New("scrcpy's server was asked for nothing")
	}
	if err := supply(ctx, o, jar); err != nil {
		return nil, err
	}
	s := &Session{exited: make(chan struct{}), console: console{onError: opts.OnError}}
	s.life, s.end = context.WithCancelCause(ctx)
	scid := rand.Uint32() >> 1 //nolint:gosec // it only keeps servers apart
	go s.run(o, opts.commandLine(scid))

	late := time.AfterFunc(startTimeout, func() { s.end(s.failure(fmt.Sprintf("did not answer within %s", startTimeout))) })
	defer late.Stop()
	if err := s.connect(o, fmt.Sprintf("localabstract:scrcpy_%08x", scid), opts); err != nil {
		err = s.explain(err)
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Session) run(o adb.Opener, line string) {
	defer close(s.exited)
	code, err := adb.Shell(s.life, o, adb.Command{Line: line, Stdout: &s.console, Stderr: &s.console})
	if s.exit = cmp.Or(context.Cause(s.life), err); s.exit == nil {
		// The code says little: a server that lacks an encoder exits with 0.
		s.exit = s.failure(fmt.Sprintf("ended with status %d", code))
	}
	// Its sockets close by themselves, and what they still hold is to be read first.
	time.AfterFunc(lastWords, func() { s.end(s.exit) })
}

func (s *Session) failure(what string) error {
	if said := s.console.cause(); said != "" {
		return fmt.Errorf("scrcpy's server %s: %s", what, said)
	}
	return errors.New("scrcpy's server " + what)
}

// connect opens the sockets in the order that the server accepts them. The first
// gets one byte at once, and the device's name when all are open.
func (s *Session) connect(o adb.Opener, service string, opts Options) error {
	var sockets [3]adb.Stream
	var first adb.Stream
	for i, wanted := range []bool{opts.Video, opts.Audio, opts.Control} {
		if !wanted {
			continue
		}
		socket, err := s.open(o, service)
		if err != nil {
			return err
		}
		if sockets[i] = socket; first == nil {
			first = socket
			if _, err := io.ReadFull(first, make([]byte, 1)); err != nil {
				return err
			}
		}
	}
	if _, err := io.ReadFull(first, make([]byte, nameLength)); err != nil {
		return err
	}
	if opts.Video {
		s.Video = newReader(sockets[0], codecH264, s.explain)
	}
	if opts.Audio {
		s.Audio = newReader(sockets[1], codecRaw, s.explain)
	}
	if opts.Control {
		s.Control = newControl(sockets[2], s.explain)
	}
	return nil
}

// open tries until the server listens.
func (s *Session) open(o adb.Opener, service string) (adb.Stream, error) {
	for {
		socket, err := o.Open(s.life, service)
		if err == nil {
			context.AfterFunc(s.life, func() { socket.Close() })
			return socket, nil
		} else if !errors.Is(err, adb.ErrRefused) {
			return nil, err
		}
		select {
		case <-s.exited:
			return nil, s.exit
		default:
		}
		if err := pause.For(s.life, connectPoll); err != nil {
			return nil, err
		}
	}
}

// explain replaces the error of a socket, which only says that it closed, with the server's own reason.
func (s *Session) explain(err error) error {
	if errors.Is(err, ErrProtocol) {
		return err
	}
	var reason error
	select {
	case <-s.exited:
		reason = s.exit
	case <-time.After(lastWords):
		reason = s.failure(fmt.Sprintf("closed its socket (%v)", err))
	}
	if errors.Is(err, ErrDisabled) {
		return fmt.Errorf("%w: %s", err, cmp.Or(s.console.cause(), "it gave no reason"))
	}
	return reason
}

// Close ends the server, and whatever waits on its sockets.
func (s *Session) Close() {
	s.end(errSessionClosed)
	<-s.exited
}
