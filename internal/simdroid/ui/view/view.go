// Package view is the simulated Android's view tree: its layout, scrolling,
// text fields, and the XML that uiautomator makes of it.
//
// A tree is cheap and short-lived. An app builds a new one whenever the screen
// is read or touched, and keeps what must last in a Field or a Scroll.
package view

import (
	"image"
	"iter"
	"slices"
	"strings"
)

// The classes that views report most often.
const (
	Button       = "android.widget.Button"
	CheckBox     = "android.widget.CheckBox"
	EditText     = "android.widget.EditText"
	FrameLayout  = "android.widget.FrameLayout"
	ImageButton  = "android.widget.ImageButton"
	ImageView    = "android.widget.ImageView"
	LinearLayout = "android.widget.LinearLayout"
	RecyclerView = "androidx.recyclerview.widget.RecyclerView"
	ScrollView   = "android.widget.ScrollView"
	Switch       = "android.widget.Switch"
	TextView     = "android.widget.TextView"
	ViewGroup    = "android.view.ViewGroup"
)

// Flags holds a view's yes-or-no attributes.
type Flags uint16

// The values are part of the recorded-app pack format: add new ones at the end.
const (
	Clickable Flags = 1 << iota
	LongClickable
	Checkable
	Checked
	Disabled
	Focusable
	Focused
	Scrollable
	Selected
	Password
	// Invisible views are neither drawn nor dumped, but still count in their
	// siblings' index.
	Invisible
)

// If returns f when on is true, and no flags otherwise.
func (f Flags) If(on bool) Flags {
	if on {
		return f
	}
	return 0
}

// View is one element of a window.
type View struct {
	Class   string
	Package string // empty means the parent's
	ID      string // the full resource id
	Text    string
	Desc    string
	Flags   Flags
	Box     Box
	Style   Style

	Field       *Field  // makes the view editable
	showsHint   bool    // as the field was when the view was placed: a source is written while typing goes on
	Scroll      *Scroll // makes its children scroll vertically
	OnClick     func()
	OnLongClick func()
	Children    []*View

	// Bounds is the whole view in screen pixels. Layout sets it, or the app does.
	Bounds image.Rectangle
	// Unclipped lets the children reach outside Bounds, like clipChildren="false".
	Unclipped bool
	// Shown is the part of Bounds that its ancestors leave visible. Place sets it.
	Shown image.Rectangle
}

// Style says how a view is drawn. With the zero value, its class decides.
type Style struct {
	Look     Look
	Size     int    // of the text, in sp; 0 means 16
	Icon     string // a name that package paint knows
	Bold     bool
	Muted    bool
	Accent   bool
	Centered bool
}

// Look is a view's background, and with it the colour of what it holds.
type Look uint8

// The looks. Most are named as in Material Design.
const (
	Plain Look = iota
	// Bare leaves out what the class would draw, such as a field's outline.
	Bare
	AppBar
	Band
	Card
	Pill
	Filled
	Tonal
	Snackbar
	Wallpaper
	AppIcon
	// Guessed marks the root of a tree that carries no styles, so that they
	// are inferred from classes and bounds.
	Guessed
)

// Is reports whether the view has any of the flags.
func (v *View) Is(f Flags) bool { return v.Flags&f != 0 }

// Kind returns the class without its package, such as "Button".
func (v *View) Kind() string { return v.Class[strings.LastIndexByte(v.Class, '.')+1:] }

// All yields v and its descendants in document order.
func (v *View) All() iter.Seq[*View] {
	return func(yield func(*View) bool) { v.walk(yield) }
}

func (v *View) walk(yield func(*View) bool) bool {
	if !yield(v) {
		return false
	}
	for _, child := range v.Children {
		if !child.walk(yield) {
			return false
		}
	}
	return true
}

// At returns the view that takes a touch at p, or nil. As in
// ViewGroup.dispatchTouchEvent, later children are asked first and a parent last.
func (v *View) At(p image.Point, takes func(*View) bool) *View {
	if !p.In(v.Shown) {
		return nil
	}
	for _, child := range slices.Backward(v.Children) {
		if hit := child.At(p, takes); hit != nil {
			return hit
		}
	}
	if takes(v) {
		return v
	}
	return nil
}
