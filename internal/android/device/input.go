package device

import (
	"context"
	"errors"
	"image"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
)

// The limits on one act of input.
const (
	MaxText    = 10_000 // characters to type or clear, or keys to press
	MaxGesture = time.Minute
)

// inputChunk is how many keys go in one command. `input text` stamps all its
// keys with the time it started, and Android drops those that get 10 s old.
const inputChunk = 100

// Tap touches the screen at p, in pixels of the screen as it is now rotated.
func (d *Device) Tap(ctx context.Context, p image.Point) error {
	if err := checkPoint(p); err != nil {
		return err
	}
	return d.input(ctx, call{what: "tap", line: adb.Quote("input", "tap", strconv.Itoa(p.X), strconv.Itoa(p.Y)), aimed: true})
}

// LongPress holds a finger at p.
func (d *Device) LongPress(ctx context.Context, p image.Point, hold time.Duration) error {
	return d.gesture(ctx, "press", p, p, hold)
}

// Swipe drags a finger in a straight line.
func (d *Device) Swipe(ctx context.Context, from, to image.Point, duration time.Duration) error {
	return d.gesture(ctx, "swipe", from, to, duration)
}

func (d *Device) gesture(ctx context.Context, what string, from, to image.Point, duration time.Duration) error {
	for _, p := range []image.Point{from, to} {
		if err := checkPoint(p); err != nil {
			return err
		}
	}
	if duration < time.Millisecond || duration > MaxGesture {
		return api.Errorf(api.CodeValidation, "a %s cannot last %s: give 1 to %d ms", what, duration, MaxGesture.Milliseconds())
	}
	argv := []string{"input", "swipe"}
	for _, n := range []int{from.X, from.Y, to.X, to.Y, int(duration.Milliseconds())} {
		argv = append(argv, strconv.Itoa(n))
	}
	return d.input(ctx, call{what: what, line: adb.Quote(argv...), timeout: callTimeout + duration, aimed: true})
}

func checkPoint(p image.Point) error {
	if !p.In(image.Rect(0, 0, 1<<15, 1<<15)) {
		return api.Errorf(api.CodeValidation, "the point %d,%d is off the screen: pixels count from 0,0 at the top left", p.X, p.Y)
	}
	return nil
}

// Key presses keys one after another.
func (d *Device) Key(ctx context.Context, keys ...Keycode) error {
	if len(keys) > MaxText {
		return api.Errorf(api.CodeValidation, "%d keys are too many: the limit is %d", len(keys), MaxText)
	}
	for _, key := range keys {
		if err := key.check(); err != nil {
			return err
		}
	}
	return d.press(ctx, "press a key", keys)
}

func (d *Device) press(ctx context.Context, what string, keys []Keycode) error {
	for chunk := range slices.Chunk(keys, inputChunk) {
		argv := []string{"input", "keyevent"}
		for _, key := range chunk {
			argv = append(argv, strconv.Itoa(int(key)))
		}
		if err := d.input(ctx, command(what, argv...)); err != nil {
			return err
		}
	}
	return nil
}

// ClearField empties the focused field, which holds at most length characters.
func (d *Device) ClearField(ctx context.Context, length int) error {
	if length < 0 || length > MaxText {
		return api.Errorf(api.CodeValidation, "cannot clear %d characters: the limit is %d", length, MaxText)
	}
	if length == 0 {
		return nil
	}
	// End goes only to the end of a line, so the lines below need forward deletes.
	return d.press(ctx, "clear the field", slices.Concat([]Keycode{KeyMoveEnd},
		slices.Repeat([]Keycode{KeyDel}, length), slices.Repeat([]Keycode{KeyForwardDel}, length)))
}

const typeWhat = "type the text"

// typeKeys types ASCII, which is all that `input text` has keys for.
func (d *Device) typeKeys(ctx context.Context, text string) error {
	for _, chunk := range textChunks(text) {
		if err := d.input(ctx, command(typeWhat, "input", "text", chunk)); err != nil {
			return withoutText(ctx, err)
		}
	}
	return nil
}

// textChunks also cuts inside every %s, which `input text` would turn into a
// space and offers no way to escape.
func textChunks(text string) []string {
	var chunks []string
	for text != "" {
		n := min(len(text), inputChunk)
		if i := strings.Index(text[:n], "%s"); i >= 0 {
			n = i + 1
		}
		chunks, text = append(chunks, text[:n]), text[n:]
	}
	return chunks
}

// withoutText rewords the errors that could quote the command: the device's
// complaints and the transport's.
func withoutText(ctx context.Context, err error) error {
	e, ok := errors.AsType[*api.Error](err)
	if !ok || ctx.Err() != nil || e.Code != api.CodeCommandFailed && e.Code != api.CodeDeviceUnavailable {
		return err
	}
	cause := errors.New("the Android's input command failed")
	if e.Code == api.CodeDeviceUnavailable {
		cause = adb.ErrClosed
	}
	for _, known := range []error{adb.ErrRefused, adb.ErrOffline, adb.ErrNoDevice, adb.ErrNoServer, adb.ErrUnauthorized, adb.ErrProtocol} {
		if errors.Is(err, known) {
			cause = known
		}
	}
	plain := api.Errorf(e.Code, "could not type the text, and part of it may be in the field: %w", cause)
	plain.Detail = e.Detail
	return plain
}

// input runs an `input` command once. Before Android 12 it reports a bad
// argument and still exits with 0.
// Xiaomi's Java programs print an exception about their theme, and carry on.
func (d *Device) input(ctx context.Context, c call) error {
	out, err := d.once(ctx, c)
	if err != nil {
		return err
	}
	switch said := d.lastWords(ctx, out); {
	case strings.Contains(said, "INJECT_EVENTS"):
		return api.Errorf(api.CodeRefused, "could not %s: this Android does not let adb send input; "+
			`in Developer options turn on "USB debugging (Security settings)" or "Disable permission monitoring"`, c.what).With("reason", "input_denied")
	case out.ExitCode != 0, strings.Contains(said, "Error:"), strings.Contains(said, "Exception") && !strings.Contains(said, "/theme_config/"):
		return failed(c.what, out)
	}
	return nil
}
