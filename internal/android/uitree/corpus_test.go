package uitree_test

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/platform/textfile"
	"github.com/superfarm/superfarm/lab"
)

func eachDump(t *testing.T, f func(t *testing.T, data []byte, tree *uitree.Tree)) {
	t.Helper()
	for _, path := range append(lab.CorpusFiles(t, "screens/*"), lab.CorpusFiles(t, "pairs/*/*")...) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			data, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			f(t, data, parse(t, string(data)))
		})
	}
}

func parse(t testing.TB, dump string) *uitree.Tree {
	t.Helper()
	tree, err := uitree.Parse([]byte(dump))
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

// readWithXML reads a dump with encoding/xml: each node's attributes, and its parent's number.
func readWithXML(t testing.TB, data []byte) []map[string]string {
	t.Helper()
	_, rest, _ := strings.Cut(string(textfile.Decode(data)), "<hierarchy")
	dec := xml.NewDecoder(strings.NewReader("<hierarchy" + rest))
	var nodes []map[string]string
	var open []int
	for {
		token, err := dec.Token()
		if err != nil {
			t.Fatal(err)
		}
		switch token := token.(type) {
		case xml.StartElement:
			if len(open) > 0 {
				node := map[string]string{"parent": strconv.Itoa(open[len(open)-1])}
				for _, a := range token.Attr {
					node[a.Name.Local] = a.Value
				}
				nodes = append(nodes, node)
			}
			open = append(open, len(nodes)-1)
		case xml.EndElement:
			if open = open[:len(open)-1]; len(open) == 0 {
				return nodes
			}
		}
	}
}

func TestCorpusAgreesWithEncodingXML(t *testing.T) {
	eachDump(t, func(t *testing.T, data []byte, tree *uitree.Tree) {
		want := readWithXML(t, data)
		if len(tree.Nodes) != len(want) {
			t.Fatalf("%d nodes, want %d", len(tree.Nodes), len(want))
		}
		for i, n := range tree.Nodes {
			parent, b, is := -1, n.Bounds, strconv.FormatBool
			if n.Parent != nil {
				parent = n.Parent.N
			}
			for name, got := range map[string]string{
				"parent": strconv.Itoa(parent), "class": n.Class, "package": n.Package, "resource-id": n.ID,
				"text": n.Text, "content-desc": n.Desc, "hint": n.Hint,
				"bounds":    fmt.Sprintf("[%d,%d][%d,%d]", b.Min.X, b.Min.Y, b.Max.X, b.Max.Y),
				"clickable": is(n.Clickable), "long-clickable": is(n.LongClickable), "checkable": is(n.Checkable),
				"checked": is(n.Checked), "password": is(n.Password), "scrollable": is(n.Scrollable),
				"enabled": is(n.Enabled), "focusable": is(n.Focusable), "focused": is(n.Focused), "selected": is(n.Selected),
			} {
				if got != want[i][name] || n.N != i {
					t.Fatalf("node %d (N=%d): %s is %q, want %q", i, n.N, name, got, want[i][name])
				}
			}
		}
		if size := tree.Size(); tree.Package() == "" || size.X <= 0 || size.Y <= 0 {
			t.Errorf("package %q, size %v", tree.Package(), size)
		}
	})
}

func TestCompactKeepsWhatMattersAndDropsLayout(t *testing.T) {
	var all, kept int
	eachDump(t, func(t *testing.T, _ []byte, tree *uitree.Tree) {
		listed := map[int]bool{}
		for _, e := range tree.Listing(tree.Compact()).Elements {
			listed[e.N] = true
		}
		for _, n := range tree.Nodes {
			inList := n.Parent != nil && n.Parent.Class == "android.widget.ListView"
			matters := n.Text+n.Desc+n.Hint != "" || n.Clickable || n.LongClickable || n.Checkable || n.Scrollable ||
				strings.Contains(n.Class, "EditText") || strings.Contains(n.Class, "SeekBar") || inList
			layout := !matters && strings.HasSuffix(n.Class, "Layout") && len(n.Children) > 0 &&
				(n.Parent == nil || n.Parent.Class != "android.widget.GridView")
			onScreen := !n.Hidden && !n.Bounds.Empty() && n.Bounds.Max.X > 0 && n.Bounds.Max.Y > 0
			if matters && onScreen && !listed[n.N] {
				t.Errorf("dropped %+v", *n)
			}
			if (layout || !onScreen) && listed[n.N] {
				t.Errorf("kept %+v", *n)
			}
		}
		all, kept = all+len(tree.Nodes), kept+len(listed)
	})
	t.Logf("kept %d of %d nodes", kept, all)
}

func TestCorpusCutShortIsRefused(t *testing.T) {
	eachDump(t, func(t *testing.T, data []byte, tree *uitree.Tree) {
		data = textfile.Decode(data)
		start, end := bytes.Index(data, []byte("<hierarchy ")), bytes.Index(data, []byte("</hierarchy>"))
		if _, err := uitree.Parse(data[:(start+end)/2]); err == nil || !strings.Contains(err.Error(), "cut off") {
			t.Errorf("half a dump: %v", err)
		}
		whole := parse(t, string(data[:end+len("</hierarchy>")]))
		if whole.Size() != tree.Size() || len(whole.Nodes) != len(tree.Nodes) {
			t.Error("the text after the dump changed its reading")
		}
	})
}

func BenchmarkParse(b *testing.B) {
	var dumps [][]byte
	var size int64
	for _, path := range lab.CorpusFiles(b, "screens/*") {
		data, err := os.ReadFile(path)
		if err != nil {
			b.Fatal(err)
		}
		dumps, size = append(dumps, data), size+int64(len(data))
	}
	for name, read := range map[string]func(*testing.B, []byte){
		"uitree": func(b *testing.B, data []byte) {
			if _, err := uitree.Parse(data); err != nil {
				b.Fatal(err)
			}
		},
		"encoding-xml": func(b *testing.B, data []byte) { readWithXML(b, data) },
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(size)
			for b.Loop() {
				for _, data := range dumps {
					read(b, data)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*len(dumps)), "µs/dump")
		})
	}
}
