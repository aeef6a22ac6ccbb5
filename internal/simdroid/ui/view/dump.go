package view

import (
	"image"
	"strconv"
	"strings"
	"unicode/utf8"
)

// hintSDK is the first API level whose uiautomator writes drawing-order and hint.
// Recent dumps have them, but none states its version: the level is an estimate.
const hintSDK = 36

// Dump returns a placed tree as `uiautomator dump` writes it on an API level.
// It follows AccessibilityNodeInfoDumper, and KXmlSerializer for the syntax.
func Dump(root *View, rotation, sdk int) []byte {
	return DumpWithin(root, rotation, sdk, image.Rectangle{})
}

// DumpWithin is Dump with all bounds cut to an area, unless that is empty. A view
// outside it is still listed, with bounds of zero.
func DumpWithin(root *View, rotation, sdk int, area image.Rectangle) []byte {
	d := dumper{out: make([]byte, 0, 16<<10), area: area, hints: sdk >= hintSDK, illegal: "."}
	d.raw("<?xml version='1.0' encoding='UTF-8' standalone='yes' ?><hierarchy")
	d.attr("rotation", strconv.Itoa(rotation))
	d.raw(">")
	d.node(root, "", 0, 0)
	d.raw("</hierarchy>")
	return d.out
}

type dumper struct {
	out     []byte
	area    image.Rectangle
	hints   bool
	illegal string // stands for a character that XML does not allow
}

var flagAttributes = [...]struct {
	name string
	flag Flags
}{
	{"checkable", Checkable}, {"checked", Checked}, {"clickable", Clickable}, {"enabled", Disabled},
	{"focusable", Focusable}, {"focused", Focused}, {"scrollable", Scrollable},
	{"long-clickable", LongClickable}, {"password", Password}, {"selected", Selected},
}

func (d *dumper) node(v *View, pkg string, index, order int) {
	if v.Package != "" {
		pkg = v.Package
	}
	d.raw("<node")
	if unfriendly(v) {
		d.raw(` NAF="true"`)
	}
	d.attr("index", strconv.Itoa(index))
	d.attr("text", v.Text)
	d.attr("resource-id", v.ID)
	d.attr("class", v.Class)
	d.attr("package", pkg)
	d.attr("content-desc", v.Desc)
	for _, a := range flagAttributes {
		d.raw(" ", a.name, `="`, strconv.FormatBool(v.Is(a.flag) != (a.flag == Disabled)), `"`)
	}
	d.bounds(v.Shown)
	if d.hints {
		hint := ""
		if v.Field != nil {
			hint = v.Field.Hint
		}
		d.attr("drawing-order", strconv.Itoa(order))
		d.attr("hint", hint)
	}
	d.children(v, pkg)
}

func (d *dumper) bounds(r image.Rectangle) {
	if !d.area.Empty() {
		r = r.Intersect(d.area)
	}
	d.raw(` bounds="[`, strconv.Itoa(r.Min.X), ",", strconv.Itoa(r.Min.Y), "][", strconv.Itoa(r.Max.X), ",", strconv.Itoa(r.Max.Y), `]"`)
}

func (d *dumper) children(v *View, pkg string) {
	// A recycling list has no views for rows that are off screen, so its
	// indexes start at the first row shown.
	recycles := v.Class == RecyclerView && v.Scroll != nil
	written := 0
	for i, child := range v.Children {
		if child.Shown.Empty() {
			continue
		}
		if written == 0 {
			d.raw(">")
		}
		if recycles {
			i = written
		}
		d.node(child, pkg, i, i+1)
		written++
	}
	if written == 0 {
		d.raw(" />")
	} else {
		d.raw("</node>")
	}
}

func (d *dumper) raw(parts ...string) {
	for _, s := range parts {
		d.out = append(d.out, s...)
	}
}

func (d *dumper) attr(name, value string) {
	quote := `"`
	if strings.Contains(value, `"`) {
		quote = "'"
	}
	d.raw(" ", name, "=", quote)
	for _, r := range value {
		switch {
		case r == '&':
			d.raw("&amp;")
		case r == '<':
			d.raw("&lt;")
		case r == '>':
			d.raw("&gt;")
		case r == '\'' && quote == "'":
			d.raw("&apos;")
		case r == '\n' || r == '\r' || r == '\t' || r > 0xFFFF:
			d.raw("&#", strconv.Itoa(int(r)), ";")
		case r < ' ' || r >= 0x7F && r <= 0x9F && r != 0x85 || r >= 0xFDD0 && r <= 0xFDDF || r >= 0xFFFE:
			d.raw(d.illegal)
		default:
			d.out = utf8.AppendRune(d.out, r)
		}
	}
	d.raw(quote)
}

// unfriendly reports whether v is "not accessibility friendly": something to
// tap that nothing names.
func unfriendly(v *View) bool {
	if !v.Is(Clickable) || v.Is(Disabled) {
		return false
	}
	switch v.Class {
	case "android.widget.GridView", "android.widget.GridLayout", "android.widget.ListView", "android.widget.TableLayout":
		return false
	}
	for w := range v.All() {
		if w.Text != "" || w.Desc != "" {
			return false
		}
	}
	return true
}
