package uitree

import (
	"strings"

	"github.com/superfarm/superfarm/api"
)

// Compact returns, in document order, the visible nodes that a person could
// read or act on. What it drops is layout and unlabelled decoration.
func (t *Tree) Compact() []*Node {
	var nodes []*Node
	for _, n := range t.Nodes {
		if n.Visible() && (n.readable() || n.actionable()) {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

func (n *Node) readable() bool {
	return n.Text != "" || n.Desc != "" || n.Hint != "" || n.Checked
}

func (n *Node) actionable() bool {
	if n.Clickable || n.LongClickable || n.Checkable || n.Editable || n.Scrollable {
		return true
	}
	// Sliders take drags and surfaces draw their own controls, so no flag shows
	// them; nor a button that is disabled, or whose row takes its taps.
	if hasSuffix(n.Class, "Button", "CheckBox", "Switch", "SeekBar", "Slider", "RatingBar", "ProgressBar", "Picker", "Spinner") {
		return true
	}
	if len(n.Children) == 0 && (n.Focusable || hasSuffix(n.Class, "WebView", "SurfaceView", "TextureView", "VideoView")) {
		return true
	}
	// An AdapterView handles the clicks on its rows, which then carry no flag.
	return n.Parent != nil && hasSuffix(n.Parent.Class, "ListView", "GridView", "Gallery")
}

// isField reports whether views of a class take typing, which uiautomator's
// dump does not say. Compose, Flutter and web pages all call their fields
// EditText; old Androids and some apps give a subclass's own name.
func isField(class string) bool {
	name := class[strings.LastIndexAny(class, ".$")+1:]
	if hasSuffix(name, "Layout", "Container", "Wrapper") {
		return false
	}
	return strings.Contains(name, "EditText") || hasSuffix(name, "AutoCompleteTextView", "SearchAutoComplete")
}

func hasSuffix(s string, suffixes ...string) bool {
	for _, suffix := range suffixes {
		if strings.HasSuffix(s, suffix) {
			return true
		}
	}
	return false
}

// Listing describes some of t's nodes for a person or a model. It never holds
// the text of a password field, where Android shows the last character typed.
func (t *Tree) Listing(nodes []*Node) api.Screen {
	listed := make([]bool, len(t.Nodes))
	for _, n := range nodes {
		listed[n.N] = true
	}
	depth := make([]int, len(t.Nodes))
	for _, n := range t.Nodes {
		if p := n.Parent; p != nil {
			depth[n.N] = depth[p.N]
			if listed[p.N] {
				depth[n.N]++
			}
		}
	}
	size := t.Size()
	screen := api.Screen{
		Package: t.Package(), Width: size.X, Height: size.Y, Rotation: t.Rotation,
		Elements: make([]api.Element, len(nodes)),
	}
	for i, n := range nodes {
		screen.Elements[i] = n.element(depth[n.N])
	}
	return screen
}

func (n *Node) element(depth int) api.Element {
	e := api.Element{
		N: n.N, Depth: depth, Class: n.Class, ID: n.ID, Desc: n.Desc, Hint: n.Hint, Package: n.Package,
		Bounds:    [4]int{n.Bounds.Min.X, n.Bounds.Min.Y, n.Bounds.Max.X, n.Bounds.Max.Y},
		Clickable: n.Clickable, LongClickable: n.LongClickable, Checkable: n.Checkable, Checked: n.Checked,
		Editable: n.Editable, Password: n.Password, Scrollable: n.Scrollable,
		Enabled: n.Enabled, Focused: n.Focused, Selected: n.Selected,
	}
	if !n.Password {
		e.Text = n.Text
	}
	return e
}
