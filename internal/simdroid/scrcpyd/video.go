package scrcpyd

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"time"

	"github.com/superfarm/superfarm/internal/simdroid/codec"
	"github.com/superfarm/superfarm/internal/simdroid/shell"
	"github.com/superfarm/superfarm/internal/simdroid/ui"
)

const (
	refreshRate = 60
	// Android's encoders repeat the last frame of a still screen so many times,
	// this far apart, and then fall silent.
	repeats, repeatDelay = 10, 100 * time.Millisecond
)

// mapping leads from a point of the video to one of the screen.
type mapping struct{ video, screen image.Point }

// videoSize fits a screen into maxSize, and rounds each side down to the alignment.
func videoSize(screen image.Point, maxSize, alignment int) image.Point {
	if longer := max(screen.X, screen.Y); maxSize > 0 && longer > maxSize {
		screen = screen.Mul(maxSize).Div(longer)
	}
	screen = screen.Div(alignment).Mul(alignment)
	return image.Pt(max(screen.X, alignment), max(screen.Y, alignment))
}

func (s *server) displayList() string {
	size := s.UI.Display().Bounds().Size()
	return fmt.Sprintf("List of displays:\n    --display-id=0    (%dx%d)", size.X, size.Y)
}

func (s *server) streamVideo(ctx context.Context, socket io.ReadWriter) (fatal bool) {
	defer s.log(debug, "Screen streaming stopped")
	if !s.findEncoder("video", s.videoCodec, s.videoEncoder) {
		return true
	}
	out := stream{s, socket}
	err := out.begin(s.videoCodec)
	if s.displayID != 0 {
		s.log(failure, "Display %d not found\n%s", s.displayID, s.displayList())
		return true
	}
	for err == nil {
		err = s.videoSession(ctx, out)
	}
	if ctx.Err() == nil && !errors.Is(err, errBrokenPipe) {
		s.log(failure, "Capture/encoding error: java.lang.IllegalStateException: %v", err)
		s.uncaught("video", &thrownError{"java.lang.IllegalStateException", err.Error()})
	}
	return true
}

// videoSession streams at one size from a key frame on. It returns nil when the
// display has changed, or the client wants a new session.
func (s *server) videoSession(ctx context.Context, out stream) error {
	select {
	case <-s.reset:
	default:
	}
	display, alignment := s.UI.Display(), s.alignment
	if !s.ignoreConstraints {
		alignment = max(alignment, codec.Alignment)
	}
	screen := display.Bounds().Size()
	size := videoSize(screen, s.maxSize, alignment)
	encoder, err := s.Media.H264(ctx, size, s.videoBitRate, int(s.keyInterval*refreshRate))
	if err != nil {
		return err
	}
	defer encoder.Close()
	s.mapping.Store(&mapping{size, screen})
	if err := out.session(size); err != nil {
		return err
	}

	interval := time.Second / refreshRate
	if s.maxFPS > 0 {
		interval = time.Duration(float64(time.Second) / min(max(s.maxFPS, 0.01), refreshRate))
	}
	c := capture{ui: s.UI, display: display, size: size}
	var sent time.Time
	for owed := 0; ; { // how many more times the frame goes out
		now := time.Now()
		changed, ok := c.update(now)
		if !ok {
			return nil
		}
		if changed {
			owed = 1 + repeats
		}
		if changed || owed > 0 && now.Sub(sent) >= repeatDelay {
			if err := encode(encoder, out, c.frame, now); err != nil {
				return err
			}
			sent, owed = now, owed-1
		}
		wait := time.Until(c.stale)
		if owed > 0 {
			wait = min(wait, repeatDelay-time.Since(sent))
		}
		select {
		case <-c.changes:
		case <-time.After(wait):
		case <-s.reset:
			return nil
		case <-ctx.Done():
		}
		if !shell.Sleep(ctx, max(interval-time.Since(sent), time.Second/refreshRate-time.Since(c.drawn))) {
			return ctx.Err()
		}
	}
}

// encode sends a frame, after the encoder's configuration if it is the first.
func encode(encoder *codec.Encoder, out stream, frame []byte, at time.Time) error {
	if err := encoder.Write(frame); err != nil {
		return err
	}
	for {
		packet, err := encoder.Next()
		if err == nil {
			err = out.packet(packet, at)
		}
		if err != nil || !packet.Config {
			return err
		}
	}
}

// capture keeps a frame of the screen, and draws it again only when it may differ.
type capture struct {
	ui      *ui.Manager
	display ui.Display
	size    image.Point

	frame        []byte
	drawn, stale time.Time
	changes      <-chan struct{}
}

// update reports whether the frame has changed, and whether the display has not.
func (c *capture) update(now time.Time) (changed, ok bool) {
	select {
	case <-c.changes:
	default:
		if now.Before(c.stale) {
			return false, true
		}
	}
	c.changes = c.ui.Changes()
	picture, display := c.ui.Render(), c.ui.Display()
	if display.Rotation != c.display.Rotation || display.Bounds() != c.display.Bounds() || picture.Rect != display.Bounds() {
		return false, false
	}
	before := c.frame
	c.frame, c.drawn, c.stale = codec.YUV(picture, c.size), now, c.ui.StillUntil(now)
	return !bytes.Equal(before, c.frame), true
}
