package scrcpyd

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"

	"golang.org/x/text/unicode/norm"

	"github.com/superfarm/superfarm/internal/simdroid/ui"
)

// The actions of KeyEvent and MotionEvent, and the keys that the server presses.
const (
	actionDown, actionUp, actionMove, actionCancel = 0, 1, 2, 3

	keyHome, keyBack, keyPower, keyMenu = 3, 4, 26, 82
	keyCut, keyCopy, keyPaste           = 277, 278, 279
)

// controller obeys the control socket. Only its own goroutine touches it.
type controller struct {
	*server
	outbox chan []byte
	clip   int // the serial of the clipboard, as last seen
	held   map[int]bool
	denied time.Time // when input was last said to be refused
	touches
}

func (s *server) obey(ctx context.Context, socket io.ReadWriter) (fatal bool) {
	defer s.log(debug, "Controller stopped")
	const waiting = 16 // past so many messages to the client, more are dropped
	c := &controller{server: s, outbox: make(chan []byte, waiting), clip: s.UI.Clipboard().Serial, held: map[int]bool{}}
	defer close(c.outbox)
	go func() {
		for b := range c.outbox {
			_, _ = socket.Write(b) // the reader finds that the client has left
		}
	}()
	inbox := make(chan message)
	var readErr error
	go func() {
		defer close(inbox)
		for r := bufio.NewReader(socket); ; {
			var m message
			if m, readErr = readMessage(r); readErr != nil {
				return
			}
			select {
			case inbox <- m:
			case <-ctx.Done():
				return
			}
		}
	}()

	if s.powerOn && !s.UI.Awake() {
		c.press(keyPower, 0)
	}
	for {
		var changes <-chan struct{}
		if s.autosync {
			changes = s.UI.Changes()
			if clip := s.UI.Clipboard(); clip.Serial != c.clip {
				c.sendClipboard(clip)
			}
		}
		select {
		case <-changes:
		case <-c.longPress:
			c.finger.Hold()
		case m, ok := <-inbox:
			if ok && c.handle(m) {
				continue
			}
			if !ok && errors.As(readErr, new(protocolError)) {
				s.trace("Control protocol error", readErr)
			}
			return true
		}
	}
}

// handle reports whether the server lives on.
func (c *controller) handle(m message) bool {
	switch m.kind {
	case injectKeycode:
		c.key(m.action, m.code, m.meta)
	case injectText:
		c.typeText(m.text)
	case injectTouch:
		c.touch(m)
	case injectScroll:
		if at, ok := c.locate(m); ok && c.permitted() {
			c.UI.Wheel(at, m.steps)
		}
	case backOrScreenOn:
		if c.UI.Awake() {
			c.key(m.action, keyBack, 0)
		} else if m.action == actionDown {
			c.press(keyPower, 0)
		}
	case getClipboard:
		c.getClipboard(m.code)
	case setClipboard:
		c.setClipboard(m)
	case setDisplayPower: // only the glass goes dark: the device stays awake, and its video goes on
		c.log(info, "Device display turned %s", map[bool]string{true: "on", false: "off"}[m.on])
	case rotateDevice:
		turns := c.UI.Display().Rotation&1 ^ 1
		c.log(info, "Device rotation requested: %s", []string{"portrait", "landscape"}[turns])
		c.Rotate(turns)
	case startApp:
		c.startApp(m.text)
	case resetVideo:
		if c.video {
			c.log(info, "Video capture reset")
			select {
			case c.reset <- struct{}{}:
			default:
			}
		}
	case uhidCreate:
		c.trace("Controller error", ioException(errors.New("android.system.ErrnoException: open failed: ENOENT (No such file or directory)")))
		return false
	case cameraTorch, cameraZoomIn, cameraZoomOut:
		c.uncaught("control-recv", &thrownError{"java.lang.AssertionError", fmt.Sprint("Unexpected message type: ", m.kind)})
		return false
	case resizeDisplay:
		c.uncaught("control-recv", &thrownError{"java.lang.ClassCastException", "ScreenCapture cannot be cast to NewDisplayCapture"})
		return false
	}
	return true
}

// permitted reports whether input may be injected, and now and then logs why not.
func (c *controller) permitted() bool {
	denial := c.Faults().InputDenial
	if denial != "" && time.Since(c.denied) >= 3*time.Second {
		c.denied = time.Now()
		c.log(failure, "%s", denial)
		c.log(failure, `Make sure you have enabled "USB debugging (Security Settings)" and then rebooted your device.`)
	}
	return denial == ""
}

func (c *controller) press(code, meta int) {
	if c.permitted() {
		c.Inject(func() { c.UI.Key(code, meta) })
	}
}

// key acts on the way down, and again at each repeat. The system's own keys act
// on the way up, and only if they went down.
func (c *controller) key(action, code, meta int) {
	switch system := slices.Contains([]int{keyHome, keyBack, keyPower, keyMenu}, code); {
	case action == actionDown && system:
		c.held[code] = true
	case action == actionDown, action == actionUp && c.held[code]:
		delete(c.held, code)
		c.press(code, meta)
	}
}

// typeText types what Android's virtual keyboard has keys for.
func (c *controller) typeText(text string) {
	text = strings.Map(func(r rune) rune {
		parts := []rune(norm.NFD.String(string(r)))
		deadKey := len(parts) == 2 && parts[0] <= unicode.MaxASCII && strings.ContainsRune("\u0300\u0301\u0302\u0303\u0308", parts[1])
		if r >= ' ' && r <= '~' || strings.ContainsRune("\n\tçÇß", r) || deadKey {
			return r
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			c.log(warning, "Could not inject char u+%04x", unit)
		}
		return -1
	}, text)
	if c.permitted() {
		c.Inject(func() { c.UI.Text(text) })
	}
}

func (c *controller) send(b []byte) {
	select {
	case c.outbox <- b:
	default:
		c.log(warning, "Device message dropped: %d", b[0])
	}
}

func (c *controller) sendClipboard(clip ui.Clip) {
	const header = 5
	c.clip = clip.Serial
	text := strings.ToValidUTF8(clip.Text[:min(len(clip.Text), maxMessage-header)], "")
	c.send(append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(text))), text...))
}

// getClipboard answers nothing if the clipboard was never set. With autosync it
// leaves the answer to that, so there is none unless the key copied something.
func (c *controller) getClipboard(copyKey int) {
	if copyKey == 1 {
		c.press(keyCopy, 0)
	} else if copyKey != 0 {
		c.press(keyCut, 0)
	}
	if clip := c.UI.Clipboard(); !c.autosync && clip.Serial != 0 {
		c.sendClipboard(clip)
	}
}

func (c *controller) setClipboard(m message) {
	if clip := c.UI.Clipboard(); clip.Serial == 0 || clip.Text != m.text {
		c.UI.SetClipboard(m.text)
		c.clip = clip.Serial + 1
		c.log(info, "Device clipboard set")
	}
	if m.on {
		c.press(keyPaste, 0)
	}
	if m.sequence != 0 {
		c.send(binary.BigEndian.AppendUint64([]byte{1}, uint64(m.sequence)))
	}
}

// startApp takes a package, or "?" and the start of a label. A "+" before either
// stops the app first.
func (c *controller) startApp(name string) {
	name, afresh := strings.CutPrefix(name, "+")
	name, byLabel := strings.CutPrefix(name, "?")
	apps := slices.DeleteFunc(c.UI.Apps(), func(app ui.Manifest) bool {
		if byLabel {
			return app.Launcher == "" || !strings.HasPrefix(strings.ToLower(app.Label), strings.ToLower(name))
		}
		return app.Package != name
	})
	switch by := map[bool]string{true: "name", false: "package"}[byLabel]; {
	case len(apps) == 0:
		c.log(warning, `No app found for %s "%s"`, by, name)
	case len(apps) > 1:
		c.log(warning, `No unique app found for name "%s":`, name)
	default:
		app := apps[0]
		c.log(info, `Starting app "%s" [%s] on display 0...`, app.Label, app.Package)
		if afresh {
			c.UI.ForceStop(app.Package)
		}
		if _, err := c.UI.Start(ui.Intent{Action: ui.ActionMain, Categories: []string{ui.CategoryLauncher}, Package: app.Package}); err != nil {
			c.log(warning, "Cannot create launch intent for app %s", app.Package)
		}
	}
}
