// Package uitree reads the view hierarchies that Android's screen readers dump.
package uitree

import (
	"image"
	"math"
	"strings"
)

// Tree is one reading of a screen.
type Tree struct {
	// Rotation is the display's rotation in quarter turns, 0 to 3.
	Rotation int
	// Display is the size of the screen as rotated, where the dump or the device
	// said so. Size has an answer either way.
	Display image.Point
	// Roots holds one node per window.
	Roots []*Node
	// Nodes holds every node in document order: Nodes[i].N == i.
	Nodes []*Node
	// Covers holds the windows that lie above the one in Roots, the topmost first,
	// as far as the reader knows of them.
	Covers []Cover
	// Toasts holds the passing messages that the reader has heard of. Their N is -1.
	Toasts []*Node

	// Reader names what read the screen from a device: ReaderServer or ReaderDump.
	Reader string
	// AtRest is set if that reader waited for the screen to stop changing.
	AtRest bool
}

// The readers, as the setting automation.hierarchy_reader names them.
const (
	ReaderServer = "u2"
	ReaderDump   = "uiautomator"
)

// Cover is a window that takes the touches meant for what lies under it.
type Cover struct {
	Bounds   image.Rectangle
	Package  string
	Keyboard bool
	// Root is nil if the reader knows only where the window is. Its nodes are not
	// among the tree's Nodes, and their N is -1.
	Root *Node
}

// Node is one view.
type Node struct {
	N        int
	Parent   *Node
	Children []*Node
	// Window is Android's id for the node's window, where the reader gives it.
	Window int

	Class   string
	Package string
	ID      string // the full resource id, such as android:id/button1
	Text    string
	Desc    string
	Hint    string
	// Bounds is in pixels, already clipped to the node's ancestors. It is empty
	// for a node that is not on screen, whose corners may even be the wrong way round.
	Bounds image.Rectangle

	Clickable     bool
	LongClickable bool
	Checkable     bool
	Checked       bool
	Editable      bool
	Password      bool
	Scrollable    bool
	Enabled       bool
	Focusable     bool
	Focused       bool
	Selected      bool
	// ShowsHint is set when the reader says that Text is an empty field's hint.
	ShowsHint bool
	// Hidden is set when the dump itself says that the node is not displayed.
	Hidden bool
}

// Package names the app on screen: the one whose window holds the focus or,
// failing that, the one with the largest window. System bars and the keyboard
// are windows too, but smaller ones.
func (t *Tree) Package() string {
	var best string
	most := -1
	for _, root := range t.Roots {
		pkg := root.windowPackage()
		if size := root.onScreen().Size(); pkg != "" && size.X*size.Y > most {
			best, most = pkg, size.X*size.Y
		}
	}
	if len(t.Roots) > 1 {
		for _, n := range t.Nodes {
			if n.Focused && n.Package != "" && n.Visible() {
				return n.Package
			}
		}
	}
	return best
}

func (n *Node) windowPackage() string {
	for n.Package == "" && len(n.Children) > 0 {
		n = n.Children[0]
	}
	return n.Package
}

// Size returns the size of the screen. A saved dump seldom states it, and then
// the answer is how far its windows reach, which for a dialog is too little.
func (t *Tree) Size() image.Point {
	if t.Display.X > 0 && t.Display.Y > 0 {
		return t.Display
	}
	var all image.Rectangle
	for _, root := range t.Roots {
		all = all.Union(root.onScreen())
	}
	return all.Max
}

// Visible reports whether any part of n is on screen.
func (n *Node) Visible() bool { return !n.Hidden && !n.onScreen().Empty() }

// Center returns the middle of the part of n that is on screen: where to tap it.
func (n *Node) Center() image.Point {
	r := n.onScreen()
	return r.Min.Add(r.Max).Div(2)
}

// Ancestor returns the closest node around n that passes test, or nil.
func (n *Node) Ancestor(test func(*Node) bool) *Node {
	for n = n.Parent; n != nil && !test(n); {
		n = n.Parent
	}
	return n
}

// onScreen cuts off what old dumpers leave above and left of the screen.
func (n *Node) onScreen() image.Rectangle {
	return n.Bounds.Intersect(image.Rect(0, 0, math.MaxInt32, math.MaxInt32))
}

// ShortID returns a resource id as a flow writes it: what follows its last "/".
func ShortID(id string) string { return id[strings.LastIndexByte(id, '/')+1:] }
