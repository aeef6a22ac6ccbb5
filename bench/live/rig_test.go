// Package live measures what the daemon adds to a video on its way to the viewers.
package live

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/scrcpy"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/simdroid/simtest"
)

func TestMain(m *testing.M) { dt.Main(m) }

var epoch = time.Now()

const (
	parameterSets = "\x00\x00\x00\x01\x67\x42\xc0\x1f\x00\x00\x00\x01\x68\xce"
	headerLength  = 12
	// stampLength bytes end a picture: its number, and when it was sent.
	stampLength = 16
)

// packet returns a picture as scrcpy's server sends it. It has H.264's framing, and nothing to decode.
func packet(number, size int, key bool) []byte {
	head, kind := uint64(number), byte(0x41)
	if key {
		head, kind = head|1<<61, 0x65
	}
	b := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(nil, head), uint32(size))
	b = append(append(b, 0, 0, 0, 1, kind), make([]byte, size-5-stampLength)...)
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(b, uint64(number)), uint64(time.Since(epoch)))
}

// stamp returns a picture's number and age.
func stamp(picture []byte) (int, time.Duration) {
	end := picture[len(picture)-stampLength:]
	return int(binary.BigEndian.Uint64(end)), time.Since(epoch) - time.Duration(binary.BigEndian.Uint64(end[8:]))
}

// device is an Android on a loopback port whose scrcpy server is this process.
// A simulated one answers all the rest, and encodes nothing.
type device struct {
	rest adb.Conn
	// video brings the socket for pictures, once. resets brings each request for a key frame.
	video  chan io.Writer
	resets chan struct{}

	mu      sync.Mutex
	sockets int
}

// attach starts a device, and attaches it to a farm as Android 1.
func attach(t testing.TB, f *dt.Farm) *device {
	_, rest := simtest.Boot(t)
	d := &device{rest: rest, video: make(chan io.Writer, 1), resets: make(chan struct{}, 1)}
	address := dt.Listen(t, func(conn net.Conn) {
		if host, err := adb.Accept(t.Context(), conn, adb.DeviceSide{Banner: adb.Banner{Features: rest.Features()}}); err == nil {
			_ = host.Serve(t.Context(), d.open) // until the daemon leaves
		}
	})
	dt.Must(f.Attach(t.Context(), api.AttachRequest{Targets: []string{address}}))(t)
	f.AwaitState(1, api.StateBooted)
	return d
}

func (d *device) open(ctx context.Context, service string) (func(context.Context, adb.Stream), error) {
	switch {
	case strings.Contains(service, "app_process"):
		return func(ctx context.Context, _ adb.Stream) { <-ctx.Done() }, nil
	case strings.HasPrefix(service, "localabstract:scrcpy_"):
		return d.socket(), nil
	}
	inner, err := d.rest.Open(ctx, strings.Replace(service, "sha256sum", "echo "+scrcpy.SHA256, 1))
	return func(ctx context.Context, outer adb.Stream) {
		context.AfterFunc(ctx, func() { inner.Close() })
		go func() { _, _ = io.Copy(inner, outer) }()
		_, _ = io.Copy(outer, inner)
	}, err
}

// socket serves the video's socket, and then the control's.
func (d *device) socket() func(context.Context, adb.Stream) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.sockets++; d.sockets > 1 {
		return func(_ context.Context, s adb.Stream) {
			for message := make([]byte, 1); ; {
				if _, err := s.Read(message); err != nil {
					return
				}
				select {
				case d.resets <- struct{}{}:
				default:
				}
			}
		}
	}
	return func(ctx context.Context, s adb.Stream) {
		opening := append(make([]byte, 1+64), "h264\x80\x00\x00\x00\x00\x00\x01\x68\x00\x00\x02\xd0"...)
		opening = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(opening, 1<<62), uint32(len(parameterSets)))
		if _, err := s.Write(append(append(opening, parameterSets...), packet(0, 100, true)...)); err == nil {
			d.video <- s
			<-ctx.Done()
		}
	}
}
