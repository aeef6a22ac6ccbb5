package live

import (
	"context"
	"image"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/scrcpy"
)

// injector is the way through scrcpy's server, where each event lands as it comes.
type injector struct {
	link         *link
	firstPointer uint64
	// fingers holds the last message of each that is down, and keys how often each has gone down.
	fingers [scrcpy.MaxPointers]*scrcpy.Touch
	keys    map[device.Keycode]int
}

func (j *injector) do(ctx context.Context, e event, screen image.Point) error {
	at := scrcpy.Position{At: e.on(screen), Screen: screen}
	switch e.Type {
	case "touch":
		return j.send(j.touch(e, at))
	case "scroll":
		return j.send(wheel(e, at))
	case "key":
		return j.send(j.key(e))
	case "text":
		return j.typeText(ctx, e.Text)
	case "paste":
		return j.link.paste(ctx, e.Text)
	case "copy":
		return j.link.copy(ctx)
	}
	return j.link.send(scrcpy.Rotate{})
}

func (j *injector) send(messages []scrcpy.Message) error {
	if len(messages) == 0 {
		return nil
	}
	return j.link.send(messages...)
}

func (j *injector) touching() bool { return j.fingers != [scrcpy.MaxPointers]*scrcpy.Touch{} }

// touch words a finger's event so that Android sees whole gestures, whatever the client left out.
func (j *injector) touch(e event, at scrcpy.Position) (messages []scrcpy.Message) {
	touch := scrcpy.Touch{Pointer: j.firstPointer + uint64(e.Pointer), Position: at, Pressure: 1} //nolint:gosec // parseEvent has checked it
	switch down := j.fingers[e.Pointer] != nil; {
	case e.Action == "down":
		if down {
			messages = j.cancel()
		}
		touch.Action, j.fingers[e.Pointer] = scrcpy.Down, &touch
	case !down:
		return nil
	case e.Action == "move":
		touch.Action, j.fingers[e.Pointer] = scrcpy.Move, &touch
	case e.Action == "up":
		touch.Action, touch.Pressure, j.fingers[e.Pointer] = scrcpy.Up, 0, nil
	default:
		return j.cancel()
	}
	return append(messages, touch)
}

// cancel ends the gesture, and then has the server forget each finger.
func (j *injector) cancel() (messages []scrcpy.Message) {
	for _, finger := range j.fingers {
		if finger == nil {
			continue
		}
		touch := *finger
		if touch.Action = scrcpy.Cancel; messages == nil {
			messages = append(messages, touch)
		}
		touch.Action, touch.Pressure = scrcpy.Up, 0
		messages = append(messages, touch)
	}
	clear(j.fingers[:])
	return messages
}

func wheel(e event, at scrcpy.Position) []scrcpy.Message {
	parts := math.Ceil(max(math.Abs(e.DX), math.Abs(e.DY)) / scrcpy.MaxScroll)
	return slices.Repeat([]scrcpy.Message{scrcpy.Scroll{Position: at, Right: e.DX / parts, Up: -e.DY / parts}}, int(parts))
}

func (j *injector) key(e event) (messages []scrcpy.Message) {
	if e.Action != "up" {
		if j.keys == nil {
			j.keys = map[device.Keycode]int{}
		}
		messages = append(messages, scrcpy.Key{Action: scrcpy.Down, Code: int(e.key), Repeat: j.keys[e.key], Meta: e.Meta})
		j.keys[e.key]++
	}
	if e.Action != "down" && j.keys[e.key] > 0 {
		delete(j.keys, e.key)
		messages = append(messages, scrcpy.Key{Action: scrcpy.Up, Code: int(e.key), Meta: e.Meta})
	}
	return messages
}

// typeText presses keys for ASCII, and pastes a line that holds anything else.
// Newline and tab are always keys.
func (j *injector) typeText(ctx context.Context, text string) error {
	for text != "" {
		end := strings.IndexAny(text, "\n\t")
		if end < 0 {
			end = len(text)
		}
		line := text[:max(end, 1)]
		text = text[len(line):]
		if strings.ContainsFunc(line, func(c rune) bool { return c > unicode.MaxASCII }) {
			if err := j.link.paste(ctx, line); err != nil {
				return err
			}
			continue
		}
		for part := range slices.Chunk([]byte(line), scrcpy.MaxText) {
			if err := context.Cause(ctx); err != nil {
				return err
			}
			if err := j.link.send(scrcpy.Text(part)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (j *injector) release() {
	messages := j.cancel()
	for key := range j.keys {
		messages = append(messages, scrcpy.Key{Action: scrcpy.Up, Code: int(key)})
	}
	clear(j.keys)
	if j.link.life.Err() == nil {
		_ = j.send(messages) // it fails only with the server, and nothing else could let go of them
	}
}
