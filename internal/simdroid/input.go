package simdroid

import (
	"context"
	"errors"
	"image"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/superfarm/superfarm/internal/simdroid/shell"
	"github.com/superfarm/superfarm/internal/simdroid/ui"
)

const longPress = 400 * time.Millisecond

// keyRuns names runs of consecutive key codes, by the first of each. A key that
// is missing here does nothing on the simulator, just as KEYCODE_UNKNOWN.
var keyRuns = map[int]string{
	3: "HOME BACK CALL ENDCALL 0 1 2 3 4 5 6 7 8 9 STAR POUND DPAD_UP DPAD_DOWN DPAD_LEFT DPAD_RIGHT DPAD_CENTER " +
		"VOLUME_UP VOLUME_DOWN POWER CAMERA CLEAR A B C D E F G H I J K L M N O P Q R S T U V W X Y Z COMMA PERIOD " +
		"ALT_LEFT ALT_RIGHT SHIFT_LEFT SHIFT_RIGHT TAB SPACE SYM EXPLORER ENVELOPE ENTER DEL GRAVE MINUS EQUALS " +
		"LEFT_BRACKET RIGHT_BRACKET BACKSLASH SEMICOLON APOSTROPHE SLASH AT NUM HEADSETHOOK FOCUS PLUS MENU NOTIFICATION SEARCH",
	92:  "PAGE_UP PAGE_DOWN",
	111: "ESCAPE FORWARD_DEL CTRL_LEFT CTRL_RIGHT",
	122: "MOVE_HOME MOVE_END",
	160: "NUMPAD_ENTER",
	187: "APP_SWITCH",
	223: "SLEEP WAKEUP",
	277: "CUT COPY PASTE",
}

// keyCode is KeyEvent.keyCodeFromString, which never fails.
func keyCode(name string) int {
	if code, err := strconv.Atoi(name); err == nil {
		return code
	}
	for first, names := range keyRuns {
		if i := slices.Index(strings.Fields(names), strings.TrimPrefix(name, "KEYCODE_")); i >= 0 {
			return first + i
		}
	}
	return 0
}

// inputProgram calls the input service from Android 12 on. Before that it was a
// Java program, which tells of a mistake and still exits with 0.
func (s *system) inputProgram(ctx context.Context, p *shell.Proc) int {
	if s.sdk >= 31 {
		return s.call(ctx, p, "input", p.Args[1:])
	}
	if !s.ready() {
		return s.crash(p, errNoFramework)
	}
	r := newRequest(p, p.Args[1:])
	const usage = "Usage: input [<source>] <command> [<arg>...]"
	switch err := s.inputService(ctx, r); {
	case err == nil:
		return 0
	case errors.Is(err, errUnknownCommand):
		return p.Fail(0, "Error: Unknown command: %s\n%s", r.verb, usage)
	case r.err != nil:
		return p.Fail(0, "Error: Invalid arguments for command: %s\n%s", r.verb, usage)
	case s.sdk >= 29:
		return p.Fail(1, "%v", err)
	default:
		return s.crash(p, err)
	}
}

func (s *system) inputService(ctx context.Context, r *request) error {
	if slices.Contains([]string{"keyboard", "touchscreen", "mouse", "stylus", "touchpad", "dpad", "gamepad"}, r.verb) {
		r.verb = r.required()
	}
	if r.verb == "-d" {
		r.number()
		r.verb = r.required()
	}
	var inject func()
	switch {
	case r.verb == "text":
		text := strings.ReplaceAll(r.required(), "%s", " ")
		if strings.ContainsFunc(text, func(c rune) bool { return (c < ' ' || c > '~') && !strings.ContainsRune("\n\tçÇß", c) }) {
			return exceptionError("java.lang.NullPointerException: Attempt to get length of null array")
		}
		inject = func() { s.ui.Text(text) }
	case r.verb == "tap":
		at := r.point()
		inject = func() { s.ui.Tap(at) }
	case r.verb == "swipe":
		inject = s.swipe(ctx, r)
	case r.verb == "keyevent":
		inject = s.keyEvents(ctx, r)
	case r.verb == "keycombination" && s.sdk >= 31:
		inject = s.keyCombination(r)
	case s.sdk >= 31 && r.err == nil:
		r.Printf("Unknown command: %s\n", r.verb)
		return nil // the service drops the code of this one failure
	case r.err == nil:
		return errUnknownCommand
	}
	if r.err != nil {
		return r.err
	}
	if denial := s.inputDenial(); denial != "" {
		return exceptionError("java.lang.SecurityException: " + denial)
	}
	s.inject(inject)
	return nil
}

// inputDenial returns why input is refused, or "".
func (s *system) inputDenial() string {
	if !s.Faults().InputDenied {
		return ""
	}
	return since(s, 33,
		"Injecting input events requires the caller (or the source of the instrumentation, if any) to have the INJECT_EVENTS permission.",
		"Injecting to another application requires INJECT_EVENTS permission")
}

func (r *request) point() image.Point {
	coordinate := func() int {
		n, err := strconv.ParseFloat(r.required(), 32)
		if err != nil {
			r.throw(illegalArgument("Error: Invalid arguments for command: %s", r.verb))
		}
		if !(n > -1e6 && n < 1e6) {
			return -1e6 // off the screen
		}
		return int(n)
	}
	return image.Pt(coordinate(), coordinate())
}

func (s *system) swipe(ctx context.Context, r *request) func() {
	from, to, d := r.point(), r.point(), 300*time.Millisecond
	if len(r.args) > 0 {
		if ms := int32(r.number()); ms >= 0 {
			d = time.Duration(ms) * time.Millisecond
		}
	}
	return func() {
		if shell.Sleep(ctx, d) {
			s.ui.Swipe(from, to, d)
		}
	}
}

func (s *system) keyEvents(ctx context.Context, r *request) func() {
	var hold time.Duration
	presses, first := 1, r.required()
	for ; strings.HasPrefix(first, "--"); first = r.required() {
		switch first {
		case "--longpress":
			hold = since(s, 33, longPress, 0)
		case "--doubletap":
			presses = 2
		}
	}
	return func() {
		for _, name := range append([]string{first}, r.args...) {
			for i := 0; i < presses && shell.Sleep(ctx, hold); i++ {
				s.ui.Key(keyCode(name), 0)
			}
		}
	}
}

func (s *system) keyCombination(r *request) func() {
	if r.option() == "-t" {
		r.number()
	}
	if len(r.args) < 2 {
		r.throw(illegalArgument("keycombination requires at least 2 keycodes"))
	}
	return func() {
		meta := 0
		for _, name := range r.args {
			code := keyCode(name)
			// Android 12 presses the modifier, but does not apply it to the next key.
			meta |= since(s, 33, map[int]int{59: ui.MetaShift, 60: ui.MetaShift, 113: ui.MetaCtrl, 114: ui.MetaCtrl}[code], 0)
			s.ui.Key(code, meta)
		}
	}
}
