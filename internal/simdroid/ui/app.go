// Package ui is the screen side of the simulated Android: tasks and back
// stacks, windows, touch and keys. Package view holds what is in a window, and
// package paint draws it.
//
// Nothing here runs by itself. Whatever changes with time, such as an
// animation, is computed from Host.Now when someone looks.
package ui

import (
	"image"
	"strings"
	"time"

	"github.com/superfarm/superfarm/internal/simdroid/ui/view"
)

// Host is the rest of the Android. The Manager calls it with its lock held, so
// a Host must not call back into the Manager.
type Host interface {
	Now() time.Time
	// Log writes one logcat line. The priority is a letter, such as 'I'.
	Log(priority byte, tag string, pid int, message string)
	// Setting returns "" for a setting that has no value.
	Setting(namespace, key string) string
	PutSetting(namespace, key, value string)
	// Load returns one of an app's private files, or nil.
	Load(pkg, name string) []byte
	Save(pkg, name string, data []byte) error
	Granted(pkg, permission string) bool
	Grant(pkg, permission string)
}

// Manifest is what the system knows of an app without running it. Activities
// are named by their full class.
type Manifest struct {
	Package, Label, VersionName string
	VersionCode                 int64
	System                      bool
	// Disabled is set by the Manager: the app is installed, and nothing starts it.
	Disabled bool
	// Home marks the home screen, which has no icon of its own.
	Home bool
	// Launcher is the activity that the app's icon starts, if it has one.
	Launcher                string
	Activities, Permissions []string
	// Actions maps each intent action that the app handles to an activity.
	Actions map[string]string
	// Schemes are the URL schemes for which it handles ActionView.
	Schemes []string
	// SingleTask makes each link replace what the app shows, as in a browser.
	SingleTask bool
}

// App is an installed app. It holds no state, so Androids can share it.
type App interface {
	Manifest() Manifest
	// NewProcess starts the app afresh.
	NewProcess() Process
}

// Process creates the activity that a resolved intent names. What it closes
// over lasts until the app is stopped or crashes.
type Process func(*Context, Intent) Activity

// Activity builds its window anew each time the screen is read or touched.
type Activity func(*Context) Window

// Window is what an activity or a dialog shows at one moment.
type Window struct {
	// Root has its bounds set, as by Context.Page or Context.Dialog.
	Root *view.View
	// A Floating window covers part of the screen. A tap outside it counts as
	// Back, unless it is Sticky.
	Floating, Sticky bool
	// Behind is drawn under a floating window in place of the activity below.
	Behind *view.View
	// OnBack, if set, is called in place of finishing the activity.
	OnBack func()
	// OnGesture, if set, is called in place of the views' click handlers.
	OnGesture func(Gesture)
}

// Gesture is one touch, from finger down to finger up.
type Gesture struct {
	Kind     GestureKind
	From, To image.Point
}

// GestureKind tells gestures apart.
type GestureKind uint8

// The gestures of one finger.
const (
	Tap GestureKind = iota
	LongPress
	Swipe
)

// Display is the screen. Width and Height are those of its natural
// orientation, and Rotation is in quarter turns.
type Display struct{ Width, Height, DPI, Rotation int }

// Bounds returns the screen as it is now rotated.
func (d Display) Bounds() image.Rectangle {
	if d.Rotation%2 == 1 {
		return image.Rect(0, 0, d.Height, d.Width)
	}
	return image.Rect(0, 0, d.Width, d.Height)
}

// ShortComponent abbreviates "pkg/pkg.Main" to "pkg/.Main", as Android prints it.
func ShortComponent(component string) string {
	pkg, class, _ := strings.Cut(component, "/")
	if rest, ok := strings.CutPrefix(class, pkg+"."); ok {
		return pkg + "/." + rest
	}
	return component
}
