package uitree

import (
	"errors"
	"fmt"
	"image"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/internal/platform/textfile"
)

// The limits on a dump, far above any real screen.
const (
	MaxBytes = 16 << 20
	MaxNodes = 50_000
	MaxDepth = 1000
)

// The ways in which a dump can hold no screen. Parse wraps them.
var (
	ErrNoDump = errors.New("not a screen dump")
	ErrCutOff = errors.New("the screen dump is cut off")
	ErrEmpty  = errors.New("the screen dump has no elements")
)

// Parse reads the first hierarchy in data, as uiautomator or Appium wrote it.
// The hierarchy may be in UTF-8 or UTF-16 and lie among other text, such as a
// terminal's output or a test report. A tree always has at least one node.
//
// It does not use encoding/xml, which refuses much that Android writes
// (surrogate halves, control characters, $ in tag names) and is far slower.
func Parse(data []byte) (*Tree, error) {
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("the screen dump is %w: the limit is %d MiB", textfile.ErrTooLarge, MaxBytes>>20)
	}
	src := string(textfile.Decode(data))
	start := findRoot(src, "<")
	if start < 0 && findRoot(src, "&lt;") >= 0 { // quoted as the text of another XML file
		src = unescape(src)
		start = findRoot(src, "<")
	}
	if start < 0 {
		return nil, fmt.Errorf("%w: it has no <hierarchy> element; make one with `adb shell uiautomator dump`", ErrNoDump)
	}
	p := parser{scanner: scanner{src: src, pos: start}, tree: new(Tree)}
	if err := p.document(); err != nil {
		return nil, err
	}
	if len(p.tree.Nodes) == 0 {
		return nil, fmt.Errorf("%w: it was taken while no window was ready; take it again", ErrEmpty)
	}
	return p.tree, nil
}

// findRoot returns where the dump starts, or -1. A bare <hierarchy> with no tag
// after it is someone's prose, not a dump.
func findRoot(src, open string) int {
	const name = "hierarchy"
	for at := 0; ; {
		i := strings.Index(src[at:], open+name)
		if i < 0 {
			return -1
		}
		start := at + i
		at = start + len(open) + len(name)
		if rest, bare := strings.CutPrefix(src[at:], ">"); bare {
			if rest = strings.TrimLeft(rest, " \t\n"); rest == "" || rest[0] == '<' {
				return start
			}
		} else if rest == "" || isSpace(rest[0]) || rest[0] == '/' || strings.HasPrefix(rest, "&gt;") {
			return start
		}
	}
}

type parser struct {
	scanner
	tree *Tree
	free []Node // allocated in blocks
}

// document reads the hierarchy at pos. `uiautomator dump --windows` wraps one
// hierarchy per window in <window>, and those of the first display are joined.
func (p *parser) document() error {
	for {
		if err := p.hierarchy(); err != nil {
			return err
		}
		rest, windows := strings.CutPrefix(strings.TrimLeft(p.src[p.pos:], " \t\n"), "</window>")
		if !windows {
			return nil
		}
		next := findRoot(rest, "<")
		if next >= 0 && !strings.Contains(rest[:next], "</display>") {
			p.pos = len(p.src) - len(rest) + next
			continue
		}
		if !strings.Contains(rest, "</display>") {
			return p.cutOff()
		}
		return nil
	}
}

func (p *parser) hierarchy() error {
	name, _, err := p.tag()
	if err != nil {
		return err
	}
	if closed, err := p.attributes(p.tree.set); closed || err != nil {
		return err
	}
	open := []string{name}
	var parent *Node
	for len(open) > 0 {
		name, closing, err := p.tag()
		switch {
		case err != nil:
			return err
		case closing && name != open[len(open)-1]:
			return p.malformed("</%.60s> closes <%.60s>", name, open[len(open)-1])
		case closing:
			open = open[:len(open)-1]
			if parent != nil {
				parent = parent.Parent
			}
			continue
		case name == "hierarchy": // a second dump, written after one that broke off
			return p.cutOff()
		case len(open) > MaxDepth:
			return fmt.Errorf("the screen dump is %w: the limit is %d levels", textfile.ErrTooLarge, MaxDepth)
		case len(p.tree.Nodes) == MaxNodes:
			return fmt.Errorf("the screen dump is %w: the limit is %d elements", textfile.ErrTooLarge, MaxNodes)
		}
		n := p.add(parent, name)
		closed, err := p.attributes(n.set)
		if err != nil {
			return err
		}
		n.Editable = n.Editable || n.Password || isField(n.Class)
		if !closed {
			open, parent = append(open, name), n
		}
	}
	return nil
}

func (p *parser) add(parent *Node, tag string) *Node {
	if len(p.free) == 0 {
		p.free = make([]Node, 32)
	}
	n := &p.free[0]
	p.free = p.free[1:]
	n.N, n.Parent, n.Enabled = len(p.tree.Nodes), parent, true
	if tag != "node" {
		n.Class = tag
	}
	p.tree.Nodes = append(p.tree.Nodes, n)
	if parent == nil {
		p.tree.Roots = append(p.tree.Roots, n)
	} else {
		parent.Children = append(parent.Children, n)
	}
	return n
}

// set takes one attribute of <hierarchy>. They only describe the dump, so one
// that makes no sense is left at zero.
func (t *Tree) set(name, value string) (ok bool) {
	n, _ := strconv.ParseUint(value, 10, 16)
	switch name {
	case "rotation":
		if n < 4 {
			t.Rotation = int(n)
		}
	case "width":
		t.Display.X = int(n)
	case "height":
		t.Display.Y = int(n)
	}
	return true
}

// set takes one attribute of a node, and reports whether its value made sense.
func (n *Node) set(name, value string) (ok bool) {
	switch name {
	case "class":
		n.Class = unescape(value)
	case "package":
		n.Package = unescape(value)
	case "resource-id":
		n.ID = unescape(value)
	case "text":
		n.Text = unescape(value)
	case "content-desc":
		n.Desc = unescape(value)
	case "hint":
		n.Hint = unescape(value)
	case "bounds":
		n.Bounds, ok = parseBounds(value)
		return ok
	case "window-id":
		n.Window, _ = strconv.Atoi(value)
	case "displayed", "visible-to-user":
		n.Hidden = n.Hidden || strings.EqualFold(value, "false")
	default:
		if flag := n.flag(name); flag != nil {
			*flag = strings.EqualFold(value, "true")
		}
	}
	return true
}

func (n *Node) flag(name string) *bool {
	switch name {
	case "clickable":
		return &n.Clickable
	case "long-clickable":
		return &n.LongClickable
	case "checkable":
		return &n.Checkable
	case "checked":
		return &n.Checked
	case "editable":
		return &n.Editable
	case "password":
		return &n.Password
	case "scrollable":
		return &n.Scrollable
	case "enabled":
		return &n.Enabled
	case "focusable":
		return &n.Focusable
	case "focused":
		return &n.Focused
	case "selected":
		return &n.Selected
	case "showing-hint":
		return &n.ShowsHint
	}
	return nil
}

// parseBounds reads [left,top][right,bottom]. Clipping a view that is off
// screen can leave its corners the wrong way round. They are kept so, because
// image.Rect would swap them and make the view appear.
func parseBounds(s string) (image.Rectangle, bool) {
	if s == "" {
		return image.Rectangle{}, true
	}
	s, ok := strings.CutPrefix(s, "[")
	var v [4]int
	for i, end := range [...]string{",", "][", ",", "]"} {
		digits, rest, found := strings.Cut(s, end)
		n, err := strconv.ParseInt(strings.TrimSpace(digits), 10, 32)
		v[i], s, ok = int(n), rest, ok && found && err == nil
	}
	return image.Rectangle{Min: image.Pt(v[0], v[1]), Max: image.Pt(v[2], v[3])}, ok && s == ""
}
