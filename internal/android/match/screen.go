package match

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"hash/maphash"
	"image"
	"slices"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/internal/android/uitree"
)

// screen is a tree with all that describing a node needs, gathered in a few
// passes so that no node costs more than a constant.
type screen struct {
	tree   *uitree.Tree
	size   image.Point
	nodes  []facts           // by node number
	labels []label           // of the visible nodes, in reading order
	count  map[string]int    // of each folded label
	whole  map[string]string // each label before it was cut short
	ids    map[string]int
	looks  map[look]int
	fields []field

	language        string
	layout, content string // digests
}

type label struct {
	text, folded string
	node         *uitree.Node
}

// facts is what is known of one node.
type facts struct {
	class, id        string
	text, desc, hint string
	pkg              string // of its window: a widget has its maker's
	held             string // what the field that it lies in holds
	depth            int
	step             string
	first, end       int    // labels[first:end] are its own and those inside it
	build            uint64 // a hash of its classes and ids, and those inside it
	// control is what takes its taps, and row the list's row or repeated block that it lies in.
	control, row   *uitree.Node
	scroller       *uitree.Node
	listed, web    bool
	inside, anchor []string
	under          string
	twin           [2]int
}

// look is what lookalikes share.
type look struct{ class, id, name string }

// field is what an editable node holds.
type field struct {
	content string
	focused bool
}

// shownIn reports whether a label repeats the content. A letter or two are in any label.
func (f field) shownIn(label string) bool {
	return len(f.content) >= 3 && strings.Contains(strings.ToLower(label), f.content)
}

const (
	maxLabels   = 3       // in Inside and in Row
	maxRowSize  = 12      // more labels than this make a section, not a row or a control
	maxEcho     = 1 << 16 // bytes of a label that are searched for a field's content
	maxSteps    = 5
	maxLandmark = 6
	maxIDs      = 4
)

func survey(tree *uitree.Tree, scrub func(string) string) *screen {
	size := tree.Size()
	sc := &screen{
		tree: tree, size: image.Pt(max(size.X, 1), max(size.Y, 1)), nodes: make([]facts, len(tree.Nodes)),
		count: map[string]int{}, whole: map[string]string{}, ids: map[string]int{}, looks: map[look]int{},
	}
	for _, n := range tree.Nodes {
		sc.read(n, scrub)
	}
	sc.measure()
	sc.group(tree.Roots, nil)
	for _, n := range tree.Nodes {
		sc.group(n.Children, n)
	}
	for _, n := range tree.Nodes {
		if f := sc.of(n); f.text == "" && f.desc == "" && f.hint == "" {
			f.inside = sc.pick(f.first, f.end, nil)
		}
		if n.Visible() {
			sc.looks[sc.look(n)]++
		}
	}
	sc.numberTwins()
	sc.language = guessLanguage(sc.labels)
	sc.digest()
	return sc
}

func (sc *screen) of(n *uitree.Node) *facts { return &sc.nodes[n.N] }

// read takes a node's own attributes.
func (sc *screen) read(n *uitree.Node, scrub func(string) string) {
	f := sc.of(n)
	f.class, f.id = clip(n.Class[strings.LastIndex(n.Class, ".")+1:]), clip(n.ID[strings.Index(n.ID, "/")+1:])
	if scrub(n.ID) != n.ID { // web pages and Compose make ids of anything
		f.id = ""
	}
	f.web = f.class == "WebView" || n.Parent != nil && sc.of(n.Parent).web
	if f.pkg = n.Package; n.Parent != nil && sc.of(n.Parent).pkg != "" {
		f.pkg = sc.of(n.Parent).pkg
	}
	text, desc := sc.withoutContent(n)
	keep := func(s string) string {
		if s == "" {
			return ""
		}
		if scrub(s) != s {
			return withheld
		}
		short := clip(s)
		if sc.whole[short] != s { // long labels may differ only in what was cut out
			sc.whole[short] += s[:min(len(s), max(0, maxEcho-len(sc.whole[short])))]
		}
		return short
	}
	f.text, f.desc, f.hint = keep(text), keep(desc), keep(n.Hint)
	f.first = len(sc.labels)
	if n.Visible() {
		if name := cmp.Or(f.text, f.desc, f.hint); name != "" {
			l := label{name, fold(name), n}
			if last := len(sc.labels) - 1; last < 0 || sc.labels[last].folded != l.folded || !within(n, sc.labels[last].node) {
				sc.count[l.folded]++ // a tab and the text on it count as one
			}
			sc.labels = append(sc.labels, l)
		}
		sc.ids[f.id]++
	}
	f.end = len(sc.labels)
}

// withoutContent returns a node's text and description, unless they are what a user put in.
func (sc *screen) withoutContent(n *uitree.Node) (text, desc string) {
	f := sc.of(n)
	text, desc = n.Text, n.Desc
	if n.Editable {
		content := text
		if f.web && text == "" { // old WebViews give what a field holds as its description
			content, desc = desc, ""
		}
		if text = ""; content != "" && content != n.Hint && !n.ShowsHint {
			f.held = content[:min(len(content), maxEcho)]
			sc.fields = append(sc.fields, field{strings.ToLower(strings.TrimSpace(content)), n.Focused})
			if strings.Contains(desc, content) {
				desc = ""
			}
		}
	}
	if n.Parent != nil && !n.Editable {
		// A rich editor shows its content again as children, a paragraph each.
		if f.held = sc.of(n.Parent).held; strings.Contains(f.held, strings.TrimSpace(cmp.Or(text, desc))) {
			text, desc = "", ""
		}
	}
	if strings.HasSuffix(f.class, "Bar") && !strings.ContainsFunc(text, isLetter) { // Appium gives a slider's value as its text
		text = ""
	}
	return text, desc
}

// within reports whether n is a near descendant of outer.
func within(n, outer *uitree.Node) bool {
	for i := 0; n != nil && i <= maxSteps; n, i = n.Parent, i+1 {
		if n == outer {
			return true
		}
	}
	return false
}

// measure works from the leaves up.
func (sc *screen) measure() {
	seed := maphash.MakeSeed()
	for _, n := range slices.Backward(sc.tree.Nodes) {
		f := sc.of(n)
		f.build = maphash.Comparable(seed, look{class: f.class, id: f.id})
		for _, c := range n.Children {
			f.end = max(f.end, sc.of(c).end)
			f.build = maphash.Comparable(seed, [2]uint64{f.build, sc.of(c).build})
		}
	}
}

// group works out which of a node's children are rows and controls, and hands that down.
func (sc *screen) group(children []*uitree.Node, parent *uitree.Node) {
	builds := map[uint64]int{}
	for _, c := range children {
		builds[sc.of(c).build]++
	}
	for i, c := range children {
		f := sc.of(c)
		f.step = f.class + "[" + strconv.Itoa(i) + "]"
		if f.id != "" {
			f.step = f.class + "#" + f.id + f.step[len(f.class):]
		}
		if parent != nil {
			p := sc.of(parent)
			f.depth = p.depth + 1
			f.control, f.row, f.listed, f.scroller = p.control, p.row, p.listed, p.scroller
			if parent.Scrollable || sc.list(parent) {
				f.scroller = parent
			}
		}
		if sc.container(c) {
			f.control = nil
			continue
		}
		if c.Clickable || c.LongClickable || c.Checkable || c.Editable || strings.HasSuffix(f.class, "Button") {
			f.control = c
		}
		switch {
		case parent != nil && sc.list(parent):
			f.row, f.listed = c, true
		case builds[f.build] > 1 && f.row == nil && (len(c.Children) > 0 || f.control == c):
			f.row = c
		}
	}
}

// list reports whether a node's children are rows. Compose's lazy lists are plain views that scroll.
func (sc *screen) list(n *uitree.Node) bool {
	class := sc.of(n).class
	for _, name := range [...]string{"RecyclerView", "ListView", "GridView", "LayoutManager"} {
		if strings.HasSuffix(class, name) {
			return true
		}
	}
	return n.Scrollable && class == "View"
}

func (sc *screen) container(n *uitree.Node) bool {
	f := sc.of(n)
	if len(n.Children) == 0 {
		return n.Scrollable || f.class == "WebView"
	}
	size := n.Bounds.Size()
	fills := float64(size.X)*float64(size.Y) > 0.55*float64(sc.size.X)*float64(sc.size.Y)
	return fills || f.end-f.first > maxRowSize || n.Scrollable && f.class != "Spinner" || sc.list(n) || strings.HasSuffix(f.class, "ScrollView")
}

func (sc *screen) look(n *uitree.Node) look {
	f := sc.of(n)
	name := cmp.Or(f.text, f.desc, f.hint)
	if name == "" && len(f.inside) > 0 && !sc.container(n) {
		name = "\n" + f.inside[0]
	}
	return look{f.class, f.id, name}
}

// wrapper reports whether n is named by a telling label inside it. Its only
// lookalikes are then around it and inside it, and their depth tells them apart.
func (sc *screen) wrapper(n *uitree.Node) bool {
	inside := sc.of(n).inside
	return len(inside) > 0 && sc.count[fold(inside[0])] == 1
}

// numberTwins counts off the lookalikes that their rows do not tell apart either.
func (sc *screen) numberTwins() {
	type kind struct {
		look
		row string
	}
	twins := map[kind][]*facts{}
	for _, n := range sc.tree.Nodes {
		f := sc.of(n)
		if !n.Visible() {
			continue
		}
		f.anchor, f.under = sc.anchor(n)
		if sc.wrapper(n) {
			continue
		}
		k := kind{sc.look(n), f.under}
		if len(f.anchor) > 0 {
			k.row = f.anchor[0]
		}
		twins[k] = append(twins[k], f)
	}
	for _, all := range twins {
		for i, f := range all {
			if len(all) > 1 {
				f.twin = [2]int{i + 1, len(all)}
			}
		}
	}
}

func (sc *screen) digest() {
	layout, content := fnv.New32a(), fnv.New32a()
	var line []byte
	for _, n := range sc.tree.Nodes {
		f := sc.of(n)
		line = binary.AppendVarint(append(line[:0], f.step...), int64(len(n.Children)))
		_, _ = layout.Write(line)
		line = strconv.AppendBool(line[:0], n.Hidden)
		for _, s := range [...]string{n.Package, f.text, f.desc, f.hint} {
			line = append(append(line, s...), 0)
		}
		for _, v := range [...]int{n.Bounds.Min.X, n.Bounds.Min.Y, n.Bounds.Max.X, n.Bounds.Max.Y} {
			line = binary.AppendVarint(line, int64(v))
		}
		_, _ = content.Write(line)
	}
	sc.layout, sc.content = fmt.Sprintf("%08x", layout.Sum32()), fmt.Sprintf("%08x", content.Sum32())
}
