package selftest

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/png"
	"io"
	"time"

	"github.com/superfarm/superfarm/internal/android/device"
)

// streamPatience is how long a terminal or a followed log may take to answer.
const streamPatience = 10 * time.Second

var errSilent = errors.New("no answer")

func (t *trial) terminal(ctx context.Context) (finding, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, streamPatience, errSilent)
	defer cancel()
	terminal, err := t.dev.Terminal(ctx, 200, 24, false)
	if err != nil {
		return finding{}, err
	}
	defer terminal.Close()
	// A terminal turns the Enter key into a newline, which a pipe does not.
	if _, err := io.WriteString(terminal, "exit $((6*7))\r"); err != nil {
		return finding{}, err
	}
	code, err := terminal.Show(io.Discard)
	if errors.Is(err, errSilent) || err == nil && code != 42 {
		return fail("a shell on a terminal did not carry out what was typed"), nil
	}
	return ok(""), err
}

// follow writes its line only once the log has begun to come, so that it is not among the old ones.
func (t *trial) follow(ctx context.Context) (finding, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, streamPatience, errSilent)
	defer cancel()
	message, written, found := t.nonce+" followed", false, false
	err := t.dev.FollowLog(ctx, 1, func(l device.LogLine) {
		if !written {
			written = true
			_, _ = t.run(ctx, "log", "-t", "sf-selftest", message) // then it does not come
		}
		if l.Message == message {
			found = true
			cancel()
		}
	})
	switch {
	case found:
		return ok(""), nil
	case errors.Is(err, errSilent):
		return fail("a new line of the log did not come"), nil
	}
	return finding{}, err
}

// frame compares the raw picture that thumbnails are made of with a PNG. It tries
// again, because the screen may change between the two.
func (t *trial) frame(ctx context.Context) (finding, error) {
	same, err := eventually(ctx, 3, func() (bool, error) {
		capture, err := t.dev.Capture(ctx, true, nil)
		if err != nil {
			return false, err
		}
		raw, err := capture.Decode()
		if err != nil {
			return false, err
		}
		data, err := t.dev.Screenshot(ctx)
		if err != nil {
			return false, err
		}
		shot, err := png.Decode(bytes.NewReader(data))
		return err == nil && alike(raw, shot), err
	})
	if !same {
		return fail("the screen's raw pixels are not those of its screenshot"), err
	}
	return ok(""), nil
}

// alike reports whether two pictures agree in nine of ten places on a grid.
func alike(a, b image.Image) bool {
	const grid = 32
	size, differing := a.Bounds().Size(), 0
	for i := range grid * grid {
		x, y := i%grid*size.X/grid, i/grid*size.Y/grid
		r1, g1, b1, _ := a.At(x, y).RGBA()
		r2, g2, b2, _ := b.At(x, y).RGBA()
		if r1 != r2 || g1 != g2 || b1 != b2 {
			differing++
		}
	}
	return a.Bounds() == b.Bounds() && differing <= grid*grid/10
}
