package simdroid

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/superfarm/superfarm/internal/android/uia2"
	"github.com/superfarm/superfarm/internal/simdroid/shell"
	"github.com/superfarm/superfarm/internal/simdroid/ui"
	"github.com/superfarm/superfarm/internal/simdroid/ui/view"
)

// appiumError is an exception as the server reports it.
type appiumError struct {
	Code       string `json:"error"`
	Message    string `json:"message"`
	Stacktrace string `json:"stacktrace"`
	status     int
}

func refusal(status int, code, format string, args ...any) *appiumError {
	message := fmt.Sprintf(format, args...)
	return &appiumError{code, message, message + "\n\tat io.appium.uiautomator2.handler.request.SafeRequestHandler.handle(SafeRequestHandler.java)\n", status}
}

func unknownError(cause any) *appiumError {
	return refusal(http.StatusInternalServerError, "unknown error", "%v", cause)
}

func invalidArgument(cause any) *appiumError {
	return refusal(http.StatusBadRequest, "invalid argument", "%v", cause)
}

// appiumSettings are those of the server's settings that make a difference here.
type appiumSettings struct {
	WaitForIdleTimeout     int  `json:"waitForIdleTimeout"`
	EnableMultiWindows     bool `json:"enableMultiWindows"`
	SnapshotMaxDepth       int  `json:"snapshotMaxDepth"`
	AllowInvisibleElements bool `json:"allowInvisibleElements"`
}

// route returns the session's id and the value of an answer.
func (a *appium) route(ctx context.Context, method, path string, body []byte) (session, value any) {
	a.mu.Lock()
	current, capabilities, settings := a.session, a.capabilities, a.settings
	a.mu.Unlock()
	switch method + " " + path {
	case "GET /status":
		return "None", map[string]any{"ready": true, "message": "UiAutomator2 Server is ready to accept commands", "build": map[string]any{"version": uia2.Version}}
	case "GET /sessions":
		if current == "" {
			return "None", []any{}
		}
		return "None", []any{map[string]any{"id": current, "sessionId": current, "capabilities": capabilities}}
	case "POST /session":
		return a.newSession(body)
	}
	rest, inSession := strings.CutPrefix(path, "/session/")
	id, command, _ := strings.Cut(rest, "/")
	handle := map[string]func() any{
		"DELETE ":                          a.deleteSession,
		"GET source":                       func() any { return a.source(ctx, settings) },
		"GET screenshot":                   func() any { return a.capture(true, false) },
		"GET appium/settings":              func() any { return settings },
		"POST appium/settings":             func() any { return a.updateSettings(body) },
		"POST appium/list_windows":         a.listWindows,
		"POST keys":                        func() any { return a.sendKeys(body) },
		"POST appium/device/set_clipboard": func() any { return a.setClipboard(body) },
	}[method+" "+command]
	switch {
	case !inSession || handle == nil:
		return nil, refusal(http.StatusNotFound, "unknown command", "The requested resource could not be found, or a request was received "+
			"using an HTTP method that is not supported by the mapped resource")
	case id != current:
		return id, refusal(http.StatusNotFound, "invalid session id", "The session identified by %s is not known", id)
	}
	return id, handle()
}

// newSession replaces any session, and resets the settings to their defaults and
// to the capabilities that are named like them.
func (a *appium) newSession(body []byte) (session, value any) {
	refuse := func(cause any) any {
		return refusal(http.StatusInternalServerError, "session not created", "%v", cause)
	}
	var request struct {
		Capabilities *struct {
			AlwaysMatch map[string]any   `json:"alwaysMatch,omitempty"`
			FirstMatch  []map[string]any `json:"firstMatch,omitempty"`
		}
	}
	if json.Unmarshal(body, &request) != nil || request.Capabilities == nil {
		return nil, refuse("'capabilities' are mandatory for session creation")
	}
	if err := a.run.automate(); err != nil {
		return nil, refuse(err)
	}
	capabilities := clone(request.Capabilities.AlwaysMatch)
	if first := request.Capabilities.FirstMatch; len(first) > 0 {
		maps.Copy(capabilities, first[0])
	}
	settings := appiumSettings{WaitForIdleTimeout: 10_000, SnapshotMaxDepth: 70}
	merged, _ := json.Marshal(capabilities) // it was JSON a moment ago
	if err := json.Unmarshal(merged, &settings); err != nil {
		return nil, refuse("Invalid setting value type")
	}
	id := fmt.Sprintf("%08x-%04x-4%03x-8%03x-%012x", rand.Uint32(), rand.N(1<<16), rand.N(1<<12), rand.N(1<<12), rand.Uint64()>>16)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.session, a.capabilities, a.settings = id, capabilities, settings
	return id, map[string]any{"sessionId": id, "capabilities": request.Capabilities}
}

// deleteSession ends the whole server, once the answer is on its way.
func (a *appium) deleteSession() any {
	time.AfterFunc(15*time.Millisecond, a.stop)
	return nil
}

func (a *appium) updateSettings(body []byte) any {
	a.mu.Lock()
	defer a.mu.Unlock()
	if json.Unmarshal(body, &struct{ Settings *appiumSettings }{&a.settings}) != nil {
		return invalidArgument("Invalid setting value type")
	}
	return nil
}

// windows returns what the server can reach of the screen.
func (a *appium) windows() ([]ui.Accessible, *appiumError) {
	if err := a.run.automate(); err != nil {
		return nil, unknownError(err)
	}
	if a.Faults().BrokenServer {
		return nil, unknownError("java.lang.NoSuchMethodError: No virtual method getWindowsOnAllDisplays()")
	}
	return a.ui.Windows(), nil
}

// source waits for a still screen only as long as the settings say, and then
// reads it whether it is still or not.
func (a *appium) source(ctx context.Context, settings appiumSettings) any {
	if settings.WaitForIdleTimeout > 0 {
		a.waitForIdle(ctx, time.Duration(settings.WaitForIdleTimeout)*time.Millisecond)
	}
	for began := time.Now(); ; {
		windows, refused := a.windows()
		if refused != nil {
			return refused
		}
		nullRoot := a.chance(a.Faults().NullRoot)
		var layers []view.Layer
		for _, w := range windows {
			if w.Active && !nullRoot || !w.Active && settings.EnableMultiWindows {
				layers = append(layers, w.Layer)
			}
		}
		if settings.EnableMultiWindows || len(layers) > 0 {
			return string(view.Source(layers, a.ui.Display().Rotation, a.ui.Usable(), a.sdk, settings.SnapshotMaxDepth, settings.AllowInvisibleElements))
		}
		if time.Since(began) >= idleLimit || !shell.Sleep(ctx, 250*time.Millisecond) {
			return unknownError("Timed out after 10000ms waiting for the root AccessibilityNodeInfo in the active window.")
		}
	}
}

func (a *appium) listWindows() any {
	windows, refused := a.windows()
	if refused != nil {
		return refused
	}
	list := []any{}
	for i, w := range windows {
		r := w.Root.Shown
		list = append(list, map[string]any{
			"windowId": w.ID, "displayId": 0, "physicalDisplayId": a.displayID(), "virtualDisplayId": nil, "screenshot": nil,
			"rect": map[string]int{"x": r.Min.X, "y": r.Min.Y, "width": r.Dx(), "height": r.Dy()}, "packageName": w.Root.Package,
			"type": w.Type, "title": w.Title, "layer": len(windows) - 1 - i,
			"isActive": w.Active, "isFocused": w.Active, "isAccessibilityFocused": false, "isInPictureInPictureMode": false,
		})
	}
	return list
}

// sendKeys presses no keys: it sets the text of the first view that has the focus.
// To append, it sets what the field showed, so a password turns into bullets.
func (a *appium) sendKeys(body []byte) any {
	var request struct {
		Text    *string
		Replace bool
	}
	if json.Unmarshal(body, &request) != nil || request.Text == nil {
		return invalidArgument("The mandatory field 'text' is not present in JSON")
	}
	windows, refused := a.windows()
	if refused != nil {
		return refused
	}
	text, set := *request.Text, false
	a.inject(func() {
		set = a.ui.EditFocused(func(f *view.Field) {
			if !request.Replace && f.Len() > 0 {
				text = f.Display() + text
			}
			f.SelectAll()
			f.Paste(text)
		})
		if set && strings.HasSuffix(text, `\n`) {
			a.ui.Key(keyCode("ENTER"), 0)
		}
	})
	switch {
	case set:
		return nil
	case slices.ContainsFunc(windows, func(w ui.Accessible) bool { return holdsFocus(w.Root) }):
		return refusal(http.StatusBadRequest, "invalid element state", "Cannot set the element to '%s'. Did you interact with the correct element?", text)
	}
	return refusal(http.StatusNotFound, "no such element", "An element could not be located on the page using the given search parameters")
}

func holdsFocus(v *view.View) bool {
	return v.Is(view.Focused) || slices.ContainsFunc(v.Children, holdsFocus)
}

func (a *appium) setClipboard(body []byte) any {
	var request struct{ Content []byte }
	if err := json.Unmarshal(body, &request); err != nil {
		return invalidArgument("bad base-64")
	}
	a.ui.SetClipboard(string(request.Content))
	return nil
}
