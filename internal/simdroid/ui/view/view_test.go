package view_test

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"image"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/internal/simdroid/ui/view"
	"github.com/superfarm/superfarm/lab"
)

type xmlNode struct {
	Attrs []xml.Attr `xml:",any,attr"`
	Nodes []xmlNode  `xml:"node"`
}

func (n xmlNode) get(name string) string {
	for _, a := range n.Attrs {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

// view rebuilds a dumped view. It reports false if the dump has something that
// a view tree cannot hold: a node with no area, or an index out of order.
func (n xmlNode) view() (*view.View, bool) {
	v := &view.View{Class: n.get("class"), Package: n.get("package"), ID: n.get("resource-id"), Text: n.get("text"), Desc: n.get("content-desc")}
	for name, flag := range map[string]view.Flags{
		"checkable": view.Checkable, "checked": view.Checked, "clickable": view.Clickable, "focusable": view.Focusable, "focused": view.Focused,
		"scrollable": view.Scrollable, "long-clickable": view.LongClickable, "password": view.Password, "selected": view.Selected,
	} {
		v.Flags |= flag.If(n.get(name) == "true")
	}
	v.Flags |= view.Disabled.If(n.get("enabled") == "false")
	if hint := n.get("hint"); hint != "" {
		v.Field = &view.Field{Hint: hint}
	}
	_, err := fmt.Sscanf(n.get("bounds"), "[%d,%d][%d,%d]", &v.Shown.Min.X, &v.Shown.Min.Y, &v.Shown.Max.X, &v.Shown.Max.Y)
	ok := err == nil && !v.Shown.Empty()
	for _, child := range n.Nodes {
		index, _ := strconv.Atoi(child.get("index"))
		for len(v.Children) < index {
			v.Children = append(v.Children, &view.View{})
		}
		w, childOK := child.view()
		ok = ok && childOK && index == len(v.Children)
		v.Children = append(v.Children, w)
	}
	return v, ok
}

func TestDumpWritesRealDumpsByteForByte(t *testing.T) {
	const head = "<?xml version='1.0' encoding='UTF-8' standalone='yes' ?><hierarchy rotation="
	order := regexp.MustCompile(`drawing-order="\d+"`) // depends on elevation, which a dump does not hold
	same := 0
	for _, name := range lab.CorpusFiles(t, "screens/*.xml") {
		want, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		if strings.HasSuffix(name, "gimy-tv-app-uidump.xml") {
			continue // a row escapes NAF by a label that is off screen, and so not in the dump
		}
		// Leave out the dumps that another tool wrote or reformatted.
		var doc xmlNode
		want = bytes.TrimSpace(want)
		if !bytes.HasPrefix(want, []byte(head)) || !bytes.HasSuffix(want, []byte("</node></hierarchy>")) || bytes.Contains(want, []byte("\n")) ||
			bytes.Contains(want, []byte(" xpos=")) || !bytes.Contains(want, []byte(` resource-id="`)) || xml.Unmarshal(want, &doc) != nil || len(doc.Nodes) != 1 {
			continue
		}
		root, ok := doc.Nodes[0].view()
		if !ok {
			continue
		}
		sdk := 30
		if order.Match(want) {
			sdk = 36
		}
		rotation, _ := strconv.Atoi(doc.get("rotation"))
		got := order.ReplaceAll(view.Dump(root, rotation, sdk), nil)
		if want = order.ReplaceAll(want, nil); !bytes.Equal(got, want) {
			i := 0
			for i < min(len(got), len(want)) && got[i] == want[i] {
				i++
			}
			t.Errorf("%s differs at byte %d:\n got %.100s\nwant %.100s", name, i, got[max(0, i-30):], want[max(0, i-30):])
			continue
		}
		same++
	}
	t.Logf("%d real dumps written again exactly", same)
	if same < 50 {
		t.Errorf("only %d dumps were compared", same)
	}
}

func TestDumpEscapes(t *testing.T) {
	for text, want := range map[string]string{
		"a<b>&c":   `"a&lt;b&gt;&amp;c"`,
		"it's":     `"it's"`,
		`it's "x"`: `'it&apos;s "x"'`,
		"a\nb\x01": `"a&#10;b."`,
		"Zoë 東京 😀": `"Zoë 東京 &#128512;"`,
	} {
		if got := string(view.Dump(&view.View{Text: text}, 0, 30)); !strings.Contains(got, " text="+want+" ") {
			t.Errorf("%q: want text=%s in %s", text, want, got)
		}
	}
}

func TestDumpIsAlwaysWellFormed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var doc xmlNode
		out := view.Dump(&view.View{Text: rapid.String().Draw(t, "text"), Desc: "end"}, 0, 36)
		if err := xml.Unmarshal(out, &doc); err != nil || len(doc.Nodes) != 1 || doc.Nodes[0].get("content-desc") != "end" {
			t.Fatalf("%v in %s", err, out)
		}
	})
}

func TestWrapLosesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, width := rapid.StringOf(rapid.RuneFrom([]rune("am \n東"))).Draw(t, "text"), rapid.Float64Range(-1, 20).Draw(t, "width")
		lines := view.Estimate.Wrap(text, width)
		if got := strings.Join(lines, ""); got != text {
			t.Fatalf("lines %q", lines)
		}
		for _, line := range lines {
			if line = strings.TrimRight(line, " \n"); len([]rune(line)) > 1 && view.Estimate.Width(line) > width+1e-3 {
				t.Fatalf("%q is wider than %v", line, width)
			}
		}
	})
}

func TestLayout(t *testing.T) {
	fixed, grows := &view.View{Box: view.Box{Width: 40, Height: 20}}, &view.View{Box: view.Box{Grow: true, Height: 10}}
	row := &view.View{Box: view.Box{Axis: view.Row, Pad: view.Sides(5, 0)}, Children: []*view.View{fixed, grows}}
	corner := &view.View{Box: view.Box{Width: 10, Height: 10, Gravity: view.BottomEnd, Margin: view.Sides(2, 2)}}
	rest := &view.View{Box: view.Box{Axis: view.Stack, Grow: true}, Children: []*view.View{corner}}
	view.Metrics{DPI: 320, FontScale: 1}.Layout(&view.View{Children: []*view.View{row, rest}}, image.Rect(0, 0, 200, 300))
	for v, want := range map[*view.View]image.Rectangle{
		row: image.Rect(0, 0, 200, 40), fixed: image.Rect(10, 0, 90, 40), grows: image.Rect(90, 10, 190, 30),
		rest: image.Rect(0, 40, 200, 300), corner: image.Rect(176, 276, 196, 296),
	} {
		if v.Bounds != want {
			t.Errorf("%+v is at %v, want %v", v.Box, v.Bounds, want)
		}
	}
}
