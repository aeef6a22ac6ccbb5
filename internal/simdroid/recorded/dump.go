package recorded

import (
	"fmt"
	"image"

	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/simdroid/ui/view"
)

// parseDump makes an app of one screen.
func parseDump(name string, data []byte) (*Model, error) {
	tree, err := uitree.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	var extent image.Rectangle
	for _, n := range tree.Nodes {
		if n.Visible() {
			extent = extent.Union(n.Bounds)
		}
	}
	size := tree.Size()
	if tree.Display == (image.Point{}) && extent.Min.X > 0 && extent.Min.Y > 0 {
		// A dialog's dump does not say how large the screen is, but a dialog is centred.
		size.X = extent.Max.X + min(extent.Min.X, extent.Dx()/4)
		size.Y = extent.Max.Y + extent.Min.Y
		if tree.Rotation%2 == 0 {
			size.Y = max(size.Y, size.X*16/9)
		}
	}

	if extent.Empty() {
		extent = image.Rectangle{Max: size}
	}

	s := &screen{Name: name, Width: size.X, Height: size.Y}
	if len(tree.Roots) > 1 || !tree.Roots[0].Visible() {
		s.Views = []node{{Class: view.FrameLayout, Package: tree.Package(), Bounds: corners(extent)}}
	}
	for _, root := range tree.Roots {
		s.addDumped(root, 0)
	}
	var list screenList
	if err := list.add(s); err != nil {
		return nil, fmt.Errorf("%s: %w; dump another screen", name, err)
	}
	inferHints(list.screens, nil)

	pkg := tree.Package()
	if !isPackage(pkg) {
		pkg = inventPackage(name)
	}
	return &Model{Info: newInfo(pkg), Recording: &recording{Screens: list.screens}}, nil
}

func (s *screen) addDumped(n *uitree.Node, parent int) {
	// Some dumps give a container no bounds. Its children are on screen all the same.
	if n.Visible() {
		s.Views = append(s.Views, node{
			Parent: parent, Class: n.Class, Package: n.Package, ID: n.ID, Text: n.Text, Desc: n.Desc, Hint: n.Hint,
			Field: n.Editable, Bounds: corners(n.Bounds),
			Flags: view.Clickable.If(n.Clickable) | view.LongClickable.If(n.LongClickable) | view.Checkable.If(n.Checkable) |
				view.Checked.If(n.Checked) | view.Disabled.If(!n.Enabled) | view.Focusable.If(n.Focusable) | view.Focused.If(n.Focused) |
				view.Scrollable.If(n.Scrollable) | view.Selected.If(n.Selected) | view.Password.If(n.Password),
		})
		parent = len(s.Views) - 1
	}
	for _, child := range n.Children {
		s.addDumped(child, parent)
	}
}
