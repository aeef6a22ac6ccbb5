package element

import (
	"image"
	"slices"

	"github.com/superfarm/superfarm/internal/android/uitree"
)

// SystemUI draws the bars, the notification shade and the lock screen.
const SystemUI = "com.android.systemui"

// AppAt returns the package whose window takes a touch at p, or "" if the reading cannot tell.
func AppAt(tree *uitree.Tree, p image.Point) string {
	for _, c := range tree.Covers {
		if p.In(c.Bounds) {
			return c.Package
		}
	}
	// A dump does not list the bars, and an app may draw beneath them.
	if tree.Reader != uitree.ReaderServer && !p.In(ClearOfBars(tree)) && ControlAt(tree, p) == nil {
		return SystemUI
	}
	if slices.ContainsFunc(tree.Roots, func(root *uitree.Node) bool { return p.In(root.Bounds) }) {
		return tree.Package()
	}
	return ""
}

// AppSwiped is AppAt for a swipe. Android takes one that comes in from the top or
// the bottom for itself, to open the shade or leave the app, even while the bars are hidden.
func AppSwiped(tree *uitree.Tree, from image.Point) string {
	if !from.In(ClearOfBars(tree)) {
		return SystemUI
	}
	return AppAt(tree, from)
}

// ClearOfBars returns the part of the screen where no system bar is expected. It
// leaves out a seventh of the shorter side, about 55 dp on a phone, above and
// below; and at the sides too when the screen is turned.
func ClearOfBars(tree *uitree.Tree) image.Rectangle {
	size := tree.Size()
	bar := min(size.X, size.Y) / 7
	if size.X > size.Y {
		return image.Rectangle{Max: size}.Inset(bar)
	}
	return image.Rect(0, bar, size.X, size.Y-bar)
}
