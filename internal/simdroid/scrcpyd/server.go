// Package scrcpyd is the simulated Android's copy of scrcpy's server. It follows
// that server's source and shares no code with the farm's client, so that a
// misreading in either shows in the tests.
package scrcpyd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/superfarm/superfarm/internal/simdroid/codec"
	"github.com/superfarm/superfarm/internal/simdroid/loopback"
	"github.com/superfarm/superfarm/internal/simdroid/ui"
)

// Device is the Android that a server runs on, and the server's process.
type Device struct {
	Settings
	UI    *ui.Manager
	Net   *loopback.Net
	Media *codec.Pool

	SDK int
	// Name goes to the client, and Description to the log.
	Name, Description string
	// Booted is when the clock of timestamps began.
	Booted time.Time

	Stdout, Stderr io.Writer
	Log            func(priority byte, tag, message string)
	// Unlink deletes the server's jar.
	Unlink func()
	// Rotate turns the screen, and leaves auto-rotate as it is.
	Rotate func(turns int)
	// Inject sends input that may set something off.
	Inject func(input func())
	Faults func() Faults
	// Connected is called when the client has all its sockets.
	Connected func()
}

// Settings are the system's. One that has no value is "".
type Settings interface {
	Setting(namespace, key string) string
	PutSetting(namespace, key, value string)
}

// Faults are those of the device that the server meets.
type Faults struct {
	NoEncoder, Tone bool
	// InputDenial, if set, is why input is refused.
	InputDenial string
}

type server struct {
	Device
	options
	reset   chan struct{}           // asks for a new video session
	mapping atomic.Pointer[mapping] // nil until there is video
}

// Run is the server's main function. It returns its exit code, once all that it
// started has ended.
func Run(ctx context.Context, d Device, args []string) int {
	s := &server{Device: d, reset: make(chan struct{}, 1)}
	o, err := parseOptions(args, func(text string) { s.log(warning, "%s", text) })
	if err == nil {
		s.options = o
		s.log(info, "Device: %s", s.Description)
		if s.cleanUp {
			s.Unlink()
		}
		if s.listEncoders || s.listDisplays {
			s.list()
			return 0
		}
		err = s.serve(ctx)
	}
	if err != nil && ctx.Err() == nil {
		s.trace("", err)
		return 1
	}
	return 0 // as the real one does after its video or its sound has failed
}

func (s *server) list() {
	if s.listEncoders {
		s.log(info, "%s", s.encoderList("video"))
		s.log(info, "%s", s.encoderList("audio"))
	}
	if s.listDisplays {
		s.log(info, "%s", s.displayList())
	}
}

// A part is one of the server's threads, and has a socket to itself. It reports
// whether the others must end with it.
type part struct {
	thread string
	run    func(context.Context, io.ReadWriter) (fatal bool)
}

func (s *server) serve(ctx context.Context) error {
	if s.cleanUp {
		defer s.borrowSettings()()
	}
	var parts []part
	if s.video {
		parts = append(parts, part{"video", s.streamVideo})
	}
	if s.audio {
		parts = append(parts, part{"audio-encoder", s.streamAudio})
	}
	if s.control {
		parts = append(parts, part{"control-recv", s.obey})
	}
	if len(parts) == 0 {
		return &thrownError{"java.lang.NullPointerException", "There is no socket to send the device's name on"}
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	sockets, err := s.connect(ctx, len(parts))
	if err == nil && s.deviceMeta {
		var name [64]byte
		copy(name[:len(name)-1], s.Name)
		_, err = sockets[0].Write(name[:])
	}
	if err != nil {
		return ioException(err)
	}
	s.Connected()
	var wg sync.WaitGroup
	for i, p := range parts {
		wg.Go(func() {
			defer s.survive(p.thread, stop)
			if p.run(ctx, sockets[i]) {
				stop()
			}
		})
	}
	wg.Wait()
	return nil
}

// survive makes a panic cost only this server.
func (s *server) survive(thread string, stop func()) {
	if v := recover(); v != nil {
		s.uncaught(thread, fmt.Errorf("a fault in the simulator: %v", v))
		stop()
	}
}

// connect returns n sockets, which are closed when ctx ends.
func (s *server) connect(ctx context.Context, n int) ([]io.ReadWriteCloser, error) {
	address := "localabstract:scrcpy"
	if s.scid != -1 {
		address += fmt.Sprintf("_%08x", s.scid)
	}
	next := func() (io.ReadWriteCloser, error) { return s.Net.Dial(ctx, address) }
	if s.tunnelForward {
		backlog, room := make(chan io.ReadWriteCloser, n), n
		l, err := s.Net.ListenInOrder(address, func(socket io.ReadWriteCloser) func() {
			if room--; room < 0 {
				return func() {}
			}
			backlog <- socket
			return func() { <-ctx.Done() }
		})
		if err != nil {
			return nil, err
		}
		defer l.Unlisten() //nolint:errcheck // it never fails
		next = func() (io.ReadWriteCloser, error) {
			select {
			case socket := <-backlog:
				return socket, nil
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}
	}
	sockets := make([]io.ReadWriteCloser, n)
	for i := range sockets {
		var err error
		if sockets[i], err = next(); err != nil {
			return nil, err
		}
		if i == 0 && s.tunnelForward && s.dummyByte {
			if _, err := sockets[i].Write([]byte{0}); err != nil {
				return nil, errBrokenPipe
			}
		}
	}
	return sockets, nil
}

var errBrokenPipe = errors.New("Broken pipe") // in the words of Android's C library

// borrowSettings changes the settings that the options name, and returns what
// the server's clean-up process does once the server is gone.
func (s *server) borrowSettings() (restore func()) {
	var undo []func()
	borrow := func(wanted bool, namespace, key, value string) {
		if old := s.Setting(namespace, key); wanted && old != value {
			s.PutSetting(namespace, key, value)
			if _, err := strconv.Atoi(old); err != nil {
				old = "0"
			}
			undo = append(undo, func() { s.PutSetting(namespace, key, old) })
		}
	}
	borrow(s.showTouches, "system", "show_touches", "1")
	borrow(s.stayAwake, "global", "stay_on_while_plugged_in", "7")
	borrow(s.screenOffTimeout != -1, "system", "screen_off_timeout", strconv.Itoa(s.screenOffTimeout))
	return func() {
		for _, f := range undo {
			f()
		}
		if s.powerOff {
			s.UI.SetPower(false)
		}
	}
}
