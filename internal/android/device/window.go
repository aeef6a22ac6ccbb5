package device

import (
	"context"
	"fmt"
	"image"
	"strings"

	"github.com/superfarm/superfarm/internal/android/uitree"
)

// Display is the main screen as it is now: turned on its side, it is wider than high.
type Display struct {
	Width, Height, DPI int
	// Rotation is in quarter turns, 0 to 3.
	Rotation int
}

// Activity is one screen of an app.
type Activity struct {
	Package string
	Name    string // the full class name
}

// String returns package/class, as `am start -n` takes it, or "" for no activity.
func (a Activity) String() string {
	if a.Package == "" {
		return ""
	}
	return a.Package + "/" + a.Name
}

const displayLine = "dumpsys display | grep DisplayInfo="

// Display reads the screen's geometry. It is never cached, as any app can turn the screen.
func (d *Device) Display(ctx context.Context) (Display, error) {
	return read(ctx, d, call{what: "read the size of the screen", line: displayLine}, parseDisplay)
}

// parseDisplay reads the first logical display, which is the one that gets our
// input. Its override holds the rotation and the effect of `wm size` and `wm density`.
func parseDisplay(s string) (Display, bool) {
	info, _ := field(s, "mOverrideDisplayInfo=")
	if !strings.Contains(info, ", real ") {
		info, _ = field(s, "mBaseDisplayInfo=")
	}
	width, height, _ := strings.Cut(between(info, ", real ", ","), " x ")
	display := Display{
		Width: number(width), Height: number(height),
		DPI:      number(between(info, ", density ", " ")),
		Rotation: number(between(info, ", rotation ", ",")),
	}
	return display, display.Width > 0 && display.Height > 0 && display.Rotation >= 0 && display.Rotation < 4
}

// parsePanel returns the id of the physical panel that shows the first logical
// display. On a folding phone it changes with the fold.
func parsePanel(s string) (string, bool) {
	info, _ := field(s, "mBaseDisplayInfo=")
	id := between(info, `uniqueId "local:`, `"`)
	return id, id != "" && strings.Trim(id, "0123456789") == ""
}

// parseSize reads `wm size`, which gives the size before any rotation.
func parseSize(s string) image.Point {
	size, ok := field(s, "Override size:")
	if !ok {
		size, _ = field(s, "Physical size:")
	}
	width, height, _ := strings.Cut(size, "x")
	return image.Pt(number(width), number(height))
}

// between returns what lies after the first start and before the next end.
func between(s, start, end string) string {
	_, s, _ = strings.Cut(s, start)
	s, _, _ = strings.Cut(s, end)
	return s
}

// Foreground returns the activity in front. While there is none, as between two
// apps, it returns the zero Activity and no error.
func (d *Device) Foreground(ctx context.Context) (Activity, error) {
	return read(ctx, d, call{what: "find the app in front", line: focusLine}, parseFocus)
}

// FocusedWindow is Foreground for the window that takes input. It returns the zero
// Activity while that is no activity's, as the notification shade and a menu are not.
func (d *Device) FocusedWindow(ctx context.Context) (Activity, error) {
	return read(ctx, d, call{what: "find the window in front", line: focusLine}, func(s string) (Activity, bool) { return focusUnder(s, "mCurrentFocus=") })
}

const (
	focusFilter = " | grep -E 'mFocusedApp=|mCurrentFocus=|" + displayHeading + "'"
	// The focus moved from the second listing to the first in Android 10.
	focusLine = "f=$(dumpsys window displays" + focusFilter + `); case $f in *Focus*) echo "$f";; *) dumpsys window windows` + focusFilter + ";; esac"
)

const displayHeading = "Display: mDisplayId="

// mainDisplay returns the part of a listing that is about display 0, or all of it
// if it has no such part. Displays are listed from the bottom up, so a folding
// phone's cover screen, with an app of its own, tends to come first.
func mainDisplay(s string) string {
	for _, part := range strings.Split(s, displayHeading)[1:] {
		if words := strings.Fields(part); len(words) > 0 && words[0] == "0" && strings.Contains(part, "mFocusedApp=") {
			return part
		}
	}
	return s
}

// parseFocus prefers the focused app to the focused window, which may be a menu
// or the notification shade. Either can be null.
func parseFocus(s string) (Activity, bool) { return focusUnder(s, "mFocusedApp=", "mCurrentFocus=") }

// focusUnder returns the activity of the first of keys that names one.
func focusUnder(s string, keys ...string) (activity Activity, ok bool) {
	s = mainDisplay(s)
	for _, key := range keys {
		for line := range strings.Lines(s) {
			if value, found := strings.CutPrefix(strings.TrimSpace(line), key); found {
				ok = true
				if all := components(value); len(all) > 0 {
					return all[0], true
				}
			}
		}
	}
	return Activity{}, ok
}

// components returns each package/class that s mentions.
func components(s string) []Activity {
	var all []Activity
	for word := range strings.FieldsSeq(s) {
		pkg, class, _ := strings.Cut(strings.TrimRight(word, "}"), "/")
		if isPackage(pkg) && isClass(class) {
			all = append(all, activityOf(pkg, class))
		}
	}
	return all
}

func activityOf(pkg, class string) Activity {
	if strings.HasPrefix(class, ".") {
		class = pkg + class
	}
	return Activity{Package: pkg, Name: class}
}

const keyboardLine = "dumpsys window InputMethod 2>/dev/null | grep -E 'Window #|mOwnerUid=|touchable region=|isVisible='"

// parseKeyboardWindow returns the keyboard if it shows. Its frame is often the
// whole screen, and the keys are where it takes touches.
func parseKeyboardWindow(s string) []uitree.Cover {
	_, s, _ = strings.Cut(s, " InputMethod}:")
	s, _, _ = strings.Cut(s, "Window #")
	keyboard := uitree.Cover{Package: between(s, " package=", " "), Keyboard: true}
	region, _ := field(s, "touchable region=SkRegion(")
	for part := range strings.SplitSeq(region, ")") {
		var r image.Rectangle
		if _, err := fmt.Sscanf(part, "(%d,%d,%d,%d", &r.Min.X, &r.Min.Y, &r.Max.X, &r.Max.Y); err == nil {
			keyboard.Bounds = keyboard.Bounds.Union(r)
		}
	}
	if visible, _ := field(s, "isVisible="); visible != "true" || keyboard.Bounds.Empty() {
		return nil
	}
	return []uitree.Cover{keyboard}
}

// KeyboardShown reports whether the on-screen keyboard is up. Back hides a
// keyboard that is, and otherwise leaves the screen, so ask first.
func (d *Device) KeyboardShown(ctx context.Context) (bool, error) {
	const line = "dumpsys input_method | grep -E 'mInputShown=|mIsInputViewShown='"
	return read(ctx, d, call{what: "see whether the keyboard is up", line: line}, parseKeyboard)
}

// parseKeyboard needs the system and the keyboard app to agree. The system says
// yes though a hardware keyboard keeps the keys away, as on an emulator, and the
// app goes on saying yes once it is hidden.
func parseKeyboard(s string) (shown, ok bool) {
	shown = strings.Contains(s, "mInputShown=true") && !strings.Contains(s, "mIsInputViewShown=false")
	return shown, strings.Contains(s, "mInputShown=")
}
