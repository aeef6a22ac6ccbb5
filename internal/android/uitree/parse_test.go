package uitree_test

import (
	"errors"
	"fmt"
	"html"
	"image"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

const clean = `<?xml version='1.0' encoding='UTF-8' standalone='yes' ?>
<hierarchy rotation="1">
<node class="android.widget.FrameLayout" package="a.b" bounds="[0,0][800,480]">
<node class="android.widget.Button" package="a.b" text="Zoë &amp; 東京 > 1" clickable="true" bounds="[10,20][110,60]" />
</node>
</hierarchy>`

func wrap(nodes string) string { return `<hierarchy rotation="0">` + nodes + `</hierarchy>` }

func TestVariantsReadLikeTheCleanDump(t *testing.T) {
	encode := func(order unicode.Endianness, mark unicode.BOMPolicy) string {
		s, err := unicode.UTF16(order, mark).NewEncoder().String(clean)
		if err != nil {
			t.Fatal(err)
		}
		return s
	}
	tree := parse(t, clean)
	want := tree.Listing(tree.Nodes)
	if got := want.Elements[1]; got.Text != "Zoë & 東京 > 1" || got.Bounds != [4]int{10, 20, 110, 60} || got.Depth != 1 || want.Rotation != 1 {
		t.Fatalf("the clean dump reads as %+v", want)
	}
	for name, dump := range map[string]string{
		"BOM":            "\uFEFF" + clean,
		"UTF-16LE":       encode(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE, bare": encode(unicode.BigEndian, unicode.IgnoreBOM),
		"CRLF":           strings.ReplaceAll(clean, "\n", "\r\r\n"),
		"stray byte":     strings.Replace(clean, "ë", "\xeb", 1),
		"noise":          "a < b, see the <hierarchy> tag or <hierarchyviewer>\n" + clean + "UI hierchary dumped to: /dev/tty <\x00",
		"twice":          clean + wrap(`<node/>`),
		"comments":       strings.Replace(clean, "</node>", "<!-- <node/> --><?pi ?><![CDATA[<node>]]></node>", 1),
		"single quotes":  strings.ReplaceAll(clean, `"`, `'`),
		"spaces":         strings.ReplaceAll(clean, `bounds=`, "\n\tbounds = "),
		"capitals":       strings.ReplaceAll(clean, `"true"`, `"True"`),
		"JUnit CDATA":    "<testsuite><system-out><![CDATA[" + clean + "]]></system-out></testsuite>",
		"JUnit escaped":  "<testsuite><system-out>" + html.EscapeString(clean) + "</system-out></testsuite>",
		"class as tag": strings.NewReplacer(`node class="android.widget.FrameLayout"`, "android.widget.FrameLayout",
			`node class="android.widget.Button"`, "android.widget.Button", "</node>", "</android.widget.FrameLayout>").Replace(clean),
	} {
		t.Run(name, func(t *testing.T) {
			tree := parse(t, dump)
			if diff := cmp.Diff(want, tree.Listing(tree.Nodes)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestReferences(t *testing.T) {
	for raw, want := range map[string]string{
		"&#55357;&#56832;": "😀", "&#xD83D;&#xde00;": "😀", "&#128512;": "😀",
		"&#55357;x": "\uFFFDx", "&#56832;": "\uFFFD", "&#55357;&amp;": "\uFFFD&", "&#9999999;": "\uFFFD",
		"&#0;&#27;&#10;": "\x00\x1b\n", "&amp;lt;": "&lt;", "R&D; a & b &#; &#x; &": "R&D; a & b &#; &#x; &",
	} {
		if got := parse(t, wrap(`<node text="`+raw+`"/>`)).Nodes[0].Text; got != want {
			t.Errorf("%s reads as %q, want %q", raw, got, want)
		}
	}
}

func TestAnyTextSurvives(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		text := rapid.String().Draw(r, "text")
		var raw strings.Builder
		for _, c := range text {
			if !strings.ContainsRune("&\"\r", c) && rapid.Bool().Draw(r, "literal") {
				raw.WriteRune(c)
				continue
			}
			for _, half := range utf16.Encode([]rune{c}) {
				fmt.Fprintf(&raw, "&#%d;", half)
			}
		}
		if got := parse(t, wrap(`<node text="`+raw.String()+`"/>`)).Nodes[0].Text; got != text {
			r.Fatalf("%q reads as %q", raw.String(), got)
		}
	})
}

func TestRefusals(t *testing.T) {
	nest := func(n int) string { return wrap(strings.Repeat("<node>", n) + strings.Repeat("</node>", n)) }
	for name, c := range map[string]struct {
		dump string
		want error
	}{
		"nothing":          {"", uitree.ErrNoDump},
		"an error":         {"ERROR: could not get idle state.", uitree.ErrNoDump},
		"a web page":       {"<html><body/></html>", uitree.ErrNoDump},
		"no nodes":         {wrap(""), uitree.ErrEmpty},
		"closed at once":   {`<hierarchy rotation="0" />`, uitree.ErrEmpty},
		"cut, then whole":  {`<hierarchy rotation="0"><node>` + clean, uitree.ErrCutOff},
		"cut, then prompt": {`<hierarchy rotation="0"><node te` + "\n$ exit\n", uitree.ErrCutOff},
		"cut after window": {`<displays><display><window>` + wrap("<node/>") + `</window><win`, uitree.ErrCutOff},
		"too long":         {clean + strings.Repeat(" ", uitree.MaxBytes), textfile.ErrTooLarge},
		"too deep":         {nest(uitree.MaxDepth + 1), textfile.ErrTooLarge},
		"deep enough":      {nest(uitree.MaxDepth), nil},
		"too many":         {wrap(strings.Repeat("<node/>", uitree.MaxNodes+1)), textfile.ErrTooLarge},
		"many enough":      {wrap(strings.Repeat("<node/>", uitree.MaxNodes)), nil},
	} {
		if _, err := uitree.Parse([]byte(c.dump)); !errors.Is(err, c.want) {
			t.Errorf("%s: %v, want %v", name, err, c.want)
		}
	}
	for end := range len(clean) {
		if _, err := uitree.Parse([]byte(clean[:end])); !errors.Is(err, uitree.ErrCutOff) && !errors.Is(err, uitree.ErrNoDump) {
			t.Errorf("cut at %d: %v", end, err)
		}
	}
	for nodes, want := range map[string]string{
		"\n<node bounds=\"[0,0][x,1]\"/>": "line 2, column 14: expected bounds",
		`<a><b></a></b>`:                  "</a> closes <b>",
		`<node text=secret/>`:             "a quoted value",
	} {
		if _, err := uitree.Parse([]byte(wrap(nodes))); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v, want %s", nodes, err, want)
		}
	}
}

func TestBounds(t *testing.T) {
	for attributes, want := range map[string]image.Point{ // the zero point for a node that is not visible
		`bounds="[10,20][30,60]"`: {20, 40}, `bounds="[-100,0][20,10]"`: {10, 5},
		`bounds="[0,900][100,800]"`: {}, `bounds="[0,0][0,0]"`: {}, `bounds="[-9,-9][-1,-1]"`: {}, ``: {},
		`bounds="[0,0][9,9]" displayed="false"`: {}, `bounds="[0,0][9,9]" visible-to-user="false"`: {},
	} {
		n := parse(t, wrap("<node "+attributes+"/>")).Nodes[0]
		if visible := want != (image.Point{}); n.Visible() != visible || visible && n.Center() != want {
			t.Errorf("%s: visible %v, centre %v", attributes, n.Visible(), n.Center())
		}
	}
}

func TestSeveralWindows(t *testing.T) {
	const bar, app = `<node package="bar" bounds="[0,0][100,10]"/>`, `<node package="app" bounds="[0,10][100,200]"/>`
	window := func(nodes string) string { return `<window id="1">` + wrap(nodes) + "</window>\n" }
	for dump, want := range map[string]string{
		wrap(bar + app): "app",
		wrap(app + `<node package="dialog" focused="true" bounds="[10,50][90,90]"/>`):                                     "dialog",
		`<displays><display>` + window(bar) + window(app) + `</display><display>` + window(bar) + `</display></displays>`: "app",
	} {
		if tree := parse(t, dump); tree.Package() != want || len(tree.Roots) != 2 || tree.Size() != image.Pt(100, 200) {
			t.Errorf("%s: package %s, %d windows, size %v", dump, tree.Package(), len(tree.Roots), tree.Size())
		}
	}
	if size := parse(t, `<hierarchy width="300" height="400">`+app+`</hierarchy>`).Size(); size != image.Pt(300, 400) {
		t.Errorf("the stated size reads as %v", size)
	}
}

func TestEditable(t *testing.T) {
	for attributes, want := range map[string]bool{
		`class="android.widget.EditText"`:                                 true,
		`class="android.widget.MultiAutoCompleteTextView"`:                true,
		`class="com.google.android.material.textfield.TextInputEditText"`: true,
		`class="android.widget.SearchView$SearchAutoComplete"`:            true,
		`class="android.view.View" password="true"`:                       true,
		`class="android.view.View" editable="true"`:                       true,
		`class="com.google.android.material.textfield.TextInputLayout"`:   false,
		`class="com.example.EditTextLayout"`:                              false,
		`class="com.example.EditText.Label"`:                              false,
		`class="android.widget.TextView"`:                                 false,
	} {
		if got := parse(t, wrap("<node "+attributes+"/>")).Nodes[0].Editable; got != want {
			t.Errorf("%s: editable is %v", attributes, got)
		}
	}
}

func TestCompactListing(t *testing.T) {
	tree := parse(t, strings.ReplaceAll(wrap(`<FrameLayout @>
		<ListView @ scrollable="true"><LinearLayout @><FrameLayout @><TextView @ text="row"/></FrameLayout></LinearLayout></ListView>
		<SeekBar @/><ImageView @/><EditText @ password="true" text="hunter2"/><TextView text="off screen"/>
	</FrameLayout>`), "@", `bounds="[0,0][9,9]"`))
	var got []string
	for _, e := range tree.Listing(tree.Compact()).Elements {
		got = append(got, fmt.Sprintf("%d %d %s %s", e.N, e.Depth, e.Class, e.Text))
	}
	want := []string{"1 0 ListView ", "2 1 LinearLayout ", "4 2 TextView row", "5 0 SeekBar ", "7 0 EditText "}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(clean))
	f.Add([]byte(html.EscapeString(clean)))
	f.Add([]byte(`<window>` + wrap(`<a$b text="&#55357;&#56832;"></a$b><!-- -->`) + `</window></display>`))
	f.Fuzz(func(t *testing.T, data []byte) {
		tree, err := uitree.Parse(data)
		if err != nil {
			return
		}
		if len(tree.Roots) == 0 {
			t.Fatal("an empty screen")
		}
		for i, n := range tree.Nodes {
			if n.N != i || n.Parent != nil && n.Parent.N >= i || !utf8.ValidString(n.Text) || n.Visible() && !n.Center().In(n.Bounds) {
				t.Fatalf("node %d is %+v", i, *n)
			}
		}
		tree.Listing(tree.Compact())
	})
}
