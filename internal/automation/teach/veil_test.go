package teach

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/flow"
)

func TestWhatRepeatsTypedText(t *testing.T) {
	for _, c := range []struct {
		typed       string
		repeat, own []string
	}{
		{"Milk", []string{"Milk", "MILK (2)", "Buttermilk"}, []string{"Mild", ""}},
		{"5551234", []string{"Call 555-1234"}, []string{"555"}},
		{"Buy milk and eggs today", []string{"Buy milk and…", "…eggs today"}, []string{"Buy", "Today"}},
		{"Ada", []string{"Hi, ada!"}, []string{"Canada"}},
		{"5", []string{"5", "(5)"}, []string{"5 minutes", "15"}},
		{"東京", []string{"東京"}, []string{"京都"}},
		{"title", []string{"row-title"}, []string{"com.example:id/title"}},
	} {
		v := veil{}.with("x", c.typed)
		for _, label := range slices.Concat(c.repeat, c.own) {
			if got := v.shows(label); got != slices.Contains(c.repeat, label) {
				t.Errorf("after %q, %q: %v", c.typed, label, got)
			}
		}
	}
}

// screen builds a 400x800 tree. Each line is a node: its depth in dots, then its attributes.
func screen(t interface{ Fatal(...any) }, lines ...string) *uitree.Tree {
	var xml strings.Builder
	open := 0
	for _, line := range append([]string{`class="FrameLayout" bounds="[0,0][400,800]"`}, lines...) {
		attributes := strings.TrimLeft(line, ".")
		for ; open > len(line)-len(attributes); open-- {
			xml.WriteString("</node>")
		}
		fmt.Fprintf(&xml, `<node package="a.b" enabled="true" %s>`, attributes)
		open++
	}
	tree, err := uitree.Parse([]byte(`<hierarchy rotation="0">` + xml.String() + strings.Repeat("</node>", open) + "</hierarchy>"))
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

func row(y int, title string) []string {
	return []string{
		fmt.Sprintf(`..class="LinearLayout" clickable="true" bounds="[0,%d][400,%d]"`, y, y+50),
		fmt.Sprintf(`...class="TextView" resource-id="a.b:id/title" text="%s" bounds="[0,%d][150,%d]"`, title, y, y+50),
		fmt.Sprintf(`...class="Button" clickable="true" content-desc="Star %d" bounds="[180,%d][220,%d]"`, y, y, y+50),
	}
}

func TestWhatATouchIsCalled(t *testing.T) {
	tree := screen(t, slices.Concat([]string{
		`.class="EditText" resource-id="a.b:id/search" text="disp" content-desc="disp" bounds="[0,0][400,50]"`,
		`.class="ListView" scrollable="true" bounds="[0,100][400,400]"`,
	}, row(100, "Wi-Fi"), row(150, "Milk {2}"), row(200, "Display"), row(250, "Eggs"), []string{
		`.class="Button" resource-id="a.b:id/buy" clickable="true" text="Buy milk" bounds="[0,400][400,450]"`,
		`.class="SeekBar" resource-id="a.b:id/volume" clickable="true" bounds="[0,450][400,500]"`,
		`.class="View" content-desc="Map" clickable="true" bounds="[0,500][400,780]"`,
	})...)
	m := newNamer(tree, veil{}.with("title", "Milk").with("query", "disp").with("", "Eggs"))
	for at, want := range map[image.Point]string{
		{10, 10}:   `"id:search"`,
		{10, 110}:  `"Wi-Fi"`,
		{390, 110}: `"Wi-Fi"`, // the row's own middle is the star's
		{200, 110}: `"desc:Star 100"`,
		{390, 160}: `"{title} {{2}}"`,
		{10, 210}:  `{text_regex: "(?i).*{query}.*", id: "title"}`,
		{10, 260}:  `{id: "title", index: 3}`,
		{10, 410}:  `"id:buy"`,
		{10, 460}:  "",
		{10, 600}:  "",
		{10, 790}:  "",
	} {
		got := ""
		if n := element.At(tree, at); n != nil {
			names, _ := m.names(n, "")
			got = names[0]
		}
		if got != want {
			t.Errorf("%v is %s, want %s", at, got, want)
		}
	}
}

func TestNoNameHoldsTypedText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		typed := rapid.StringMatching(`[qzQZ7][qzQZ7 .{}(]{1,8}[qzQZ7]{3}`).Draw(t, "typed")
		around := rapid.SampledFrom([]string{"", " ", "Hi ", "x", "id:", "{", "}", "@", " (1)"})
		label := around.Draw(t, "before") + rapid.SampledFrom([]string{typed, strings.ToUpper(typed)}).Draw(t, "echo") + around.Draw(t, "after")
		tree := screen(t, slices.Concat([]string{`.class="ListView" bounds="[0,100][400,400]"`}, row(100, label), row(150, "Other"))...)
		n := tree.Nodes[3]
		m := newNamer(tree, veil{}.with(rapid.SampledFrom([]string{"v", ""}).Draw(t, "name"), typed))
		names, _ := m.names(n, "text:"+label)
		for _, name := range append(names, m.visible(n, "text:"+label)) {
			if name == "" {
				continue
			}
			f, err := flow.Parse("f", []byte("steps:\n- tap: "+name))
			if err != nil || strings.ContainsAny(strings.ToLower(name), "qz7") {
				t.Fatalf("%s: %v", name, err)
			}
			if q, err := f.Steps[0].Action.(flow.Tap).Target.Query(flow.Values{"v": typed}, nil); err != nil || !m.means(q, n) {
				t.Fatalf("%s does not mean %q: %v", name, label, err)
			}
		}
	})
}

func TestAPictureShowsNoTypedText(t *testing.T) {
	tree := screen(t,
		`.class="LinearLayout" bounds="[0,0][400,100]"`,
		`..class="EditText" text="anything" bounds="[0,0][100,100]"`,
		`..class="TextView" text="Milk" bounds="[100,0][200,100]"`,
		`..class="TextView" text="Save" bounds="[200,0][300,100]"`)
	tree.Covers = []uitree.Cover{{Bounds: image.Rect(300, 0, 400, 800), Keyboard: true}}
	var black bytes.Buffer
	if err := png.Encode(&black, image.NewGray(image.Rect(0, 0, 400, 800))); err != nil {
		t.Fatal(err)
	}
	p, _ := crop(black.Bytes(), tree, tree.Nodes[1].Bounds, veil{}.with("", "milk"))
	got, err := png.Decode(bytes.NewReader(p.png))
	if err != nil || got.Bounds().Size() != image.Pt(400, 100) {
		t.Fatal(got, err)
	}
	for x, painted := range map[int]bool{50: true, 150: true, 250: false, 350: true} {
		if (color.GrayModel.Convert(got.At(x, 50)) == blank) != painted {
			t.Errorf("at x=%d: %v", x, got.At(x, 50))
		}
	}
	tree.Display = image.Pt(800, 400)
	if _, ok := crop(black.Bytes(), tree, tree.Nodes[1].Bounds, nil); ok {
		t.Error("it cropped a screenshot that is turned another way than the tree")
	}
}
