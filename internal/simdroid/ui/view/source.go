package view

import (
	"image"
	"strconv"
	"strings"
)

// Layer is a window that Android's accessibility service reports.
type Layer struct {
	ID   int
	Root *View
	// Covered is the part under the keyboard. To a service that follows windows, as
	// the server does and uiautomator does not, a view wholly in it is invisible.
	Covered image.Rectangle
}

// Source returns placed windows as Appium's UiAutomator2 server writes them. It
// follows the server's AccessibilityNodeInfoDumper and UiElementSnapshot: tags are
// classes, what is null is left out, and nothing deeper than maxDepth is listed,
// nor a view that is invisible unless that is asked for.
func Source(windows []Layer, rotation int, size image.Point, sdk, maxDepth int, invisible bool) []byte {
	s := sourcer{dumper: dumper{out: make([]byte, 0, 32<<10), illegal: "?"}, sdk: sdk, maxDepth: maxDepth, invisible: invisible}
	s.raw("<?xml version='1.0' encoding='UTF-8' standalone='yes' ?>\r\n", `<hierarchy index="0" class="hierarchy"`)
	s.number("rotation", rotation)
	s.number("width", size.X)
	s.number("height", size.Y)
	if len(windows) == 0 {
		s.raw(" />")
		return s.out
	}
	s.raw(">")
	for i, w := range windows {
		s.window = w
		s.node(w.Root, "", i, 1)
	}
	s.raw("\r\n</hierarchy>")
	return s.out
}

type sourcer struct {
	dumper
	sdk, maxDepth int
	invisible     bool
	window        Layer
}

func (s *sourcer) visible(v *View) bool { return !v.Shown.Empty() && !v.Shown.In(s.window.Covered) }

func (s *sourcer) number(name string, n int) { s.raw(" ", name, `="`, strconv.Itoa(n), `"`) }

func (s *sourcer) flag(name string, on bool) { s.raw(" ", name, `="`, strconv.FormatBool(on), `"`) }

func (s *sourcer) optional(name, value string) {
	if value != "" {
		s.attr(name, value)
	}
}

func (s *sourcer) newLine(depth int) {
	s.raw("\r\n")
	for range depth {
		s.raw("  ")
	}
}

// tagOf returns a class's name as far as XML allows it in a tag.
func tagOf(class string) string {
	tag := strings.Trim(strings.Map(func(r rune) rune {
		switch {
		case strings.ContainsRune("$@#&", r):
			return '.'
		case r < 'A' && r != '.' && r != '-' && (r < '0' || r > '9'):
			return '_'
		}
		return r
	}, class), ".")
	if tag == "" {
		return "android.view.View"
	}
	return tag
}

func (s *sourcer) node(v *View, pkg string, index, depth int) {
	if v.Package != "" {
		pkg = v.Package
	}
	tag := tagOf(v.Class)
	s.newLine(depth)
	s.raw("<", tag)
	s.number("index", index)
	s.attr("package", pkg)
	s.attr("class", v.Class)
	s.attr("text", v.Text)
	s.optional("content-desc", v.Desc)
	s.optional("resource-id", v.ID)
	s.state(v, index, depth)
	written, recycles := false, v.Class == RecyclerView && v.Scroll != nil
	for i, child := range v.Children {
		if !s.invisible && !s.visible(child) || recycles && child.Shown.Empty() || depth > s.maxDepth {
			continue
		}
		if !written {
			s.raw(">")
		}
		s.node(child, pkg, i, depth+1)
		written = true
	}
	if !written {
		s.raw(" />")
		return
	}
	s.newLine(depth)
	s.raw("</", tag, ">")
}

func (s *sourcer) state(v *View, index, depth int) {
	for _, i := range [...]int{0, 1, 2, 3, 4, 5, 7, 8, 6, 9} { // a dump has "scrollable" earlier
		a := flagAttributes[i]
		s.flag(a.name, v.Is(a.flag) != (a.flag == Disabled))
	}
	s.bounds(v.Shown)
	s.flag("displayed", depth == 1 || s.visible(v))
	if v.Field != nil {
		s.optional("hint", v.Field.Hint)
	}
	s.flag("a11y-important", depth == 1 || v.Text != "" || v.Desc != "" || v.Is(Clickable|Focusable|Scrollable))
	s.raw(` screen-reader-focusable="false"`)
	s.number("drawing-order", min(depth-1, 1)*(index+1))
	s.flag("showing-hint", v.showsHint)
	if s.sdk >= 29 {
		s.raw(` text-entry-key="false"`)
	}
	s.raw(` dismissable="false" a11y-focused="false" heading="false" live-region="0" context-clickable="false" content-invalid="false"`)
	s.number("window-id", s.window.ID)
}
