// Package uitree reads the view hierarchies that Android's screen readers dump.
package uitree

import "image"

// Tree is one reading of a screen.
type Tree struct {
	// Rotation is the display's rotation in quarter turns, 0 to 3.
	Rotation int
	// Roots holds one node per window.
	Roots []*Node
	// Nodes holds every node in document order: Nodes[i].N == i.
	Nodes []*Node
}

// Node is one view.
type Node struct {
	N        int
	Parent   *Node
	Children []*Node

	Class   string
	Package string
	ID      string // the full resource id, such as android:id/button1
	Text    string
	Desc    string
	Hint    string
	// Bounds is in pixels, already clipped to the node's ancestors. It is empty
	// for a node that is not on screen.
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
	// Hidden is set when the dump itself says that the node is not displayed.
	Hidden bool
}
