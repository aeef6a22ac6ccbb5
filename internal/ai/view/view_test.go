package view

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"html"
	"image"
	"image/draw"
	"image/jpeg"
	"image/png"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/internal/android/uitree"
)

// node writes a view that fills the rows of pixels from top to bottom, on a screen of 200x400.
func node(class string, top, bottom int, attributes string, children ...string) string {
	return fmt.Sprintf(`<node class="android.widget.%s" package="app" enabled="true" bounds="[0,%d][200,%d]" %s>%s</node>`, class, top, bottom, attributes, strings.Join(children, ""))
}

func label(top int, text string) string {
	return node("TextView", top, top+20, `text="`+html.EscapeString(text)+`"`)
}

func button(top int, text string) string {
	return node("Button", top, top+20, `clickable="true" text="`+text+`"`)
}

func window(top, bottom int, views ...string) *uitree.Tree {
	tree, err := uitree.Parse([]byte(`<hierarchy rotation="0">` + node("FrameLayout", top, bottom, "", views...) + `</hierarchy>`))
	if err != nil {
		panic(err)
	}
	tree.Display = image.Pt(200, 400)
	return tree
}

func screen(views ...string) *uitree.Tree { return window(0, 400, views...) }

var policy = Policy{Words: []string{"iban"}, Mask: func(s string) string { return strings.ReplaceAll(s, "from-the-vault", Withheld) }}

func TestAListingFoldsLabelsIntoTheirRows(t *testing.T) {
	got := policy.List(screen(
		label(0, "Title\ne9 button \"Pay\""),
		node("ListView", 20, 300, `scrollable="true"`,
			node("LinearLayout", 20, 60, "", label(20, "Wi-Fi"), label(40, "Home"), node("Switch", 20, 40, `checkable="true" checked="true"`)),
			node("LinearLayout", 60, 100, "", label(60, "Alice"), button(80, "Call"))),
		node("ImageView", 300, 340, `clickable="true" resource-id="app:id/add"`),
		node("EditText", 340, 380, `text="Search" hint="Search" focused="true"`),
	)).Text(DefaultRows)
	want := `app app
e1 "Title\ne9 button \"Pay\""
e2 scrolls from 0.00,0.05 to 1.00,0.75
e3 switch "Wi-Fi" "Home" on
e4 button "Alice"
e5 button "Call"
e6 button id:add at 0.50,0.80
e7 field "Search" empty focused`
	if got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestPlainTextGivesWayFirst(t *testing.T) {
	listing := policy.List(screen(label(0, "one"), label(20, "two"), button(40, "OK")))
	if got := listing.Text(2); got != "app app\ne1 \"one\"\ne3 button \"OK\"\n(1 more, which a higher max_elements lists)" {
		t.Errorf("got\n%s", got)
	}
}

// secretive holds views that show 4711, or the vault's secret, in the rows from 100 to 120.
var secretive = map[string]string{
	"a field":               node("EditText", 100, 120, `text="4711" content-desc="It holds 4711"`),
	"a password":            node("EditText", 100, 120, `password="true" content-desc="4711"`),
	"a web page's field":    node("WebView", 100, 120, "", node("EditText", 100, 120, `content-desc="4711"`)),
	"a card's number":       node("TextView", 100, 120, `resource-id="app:id/card_title" text="Visa 4711"`),
	"a card's holder":       node("TextView", 100, 120, `resource-id="app:id/cardHolder" text="from-Ann"`),
	"a label in a field":    node("EditText", 100, 120, `text="4711"`, label(100, "4711")),
	"a field's frame":       node("View", 100, 120, `content-desc="Code, 4711"`, node("EditText", 100, 120, `text="4711"`)),
	"a credential's id":     node("TextView", 100, 120, `resource-id="app:id/userPin" text="4711" clickable="true"`),
	"a button that has one": node("Button", 100, 120, `resource-id="app:id/otp" text="4711" clickable="true"`),
	"a word of the owner's": node("TextView", 100, 120, `resource-id="app:id/iban" text="4711"`),
	"a description":         node("TextView", 100, 120, `content-desc="CVV" text="4711"`),
	"a sentence":            label(100, "Your PIN is 4711."),
	"a known secret":        label(100, strings.Repeat("x", 110)+"from-the-vault"),
}

var innocent = node("TextView", 100, 120, `resource-id="app:id/shipping" text="4711"`)

func TestWhatIsWithheld(t *testing.T) {
	for name, view := range secretive {
		if text := policy.List(screen(view)).Text(DefaultRows); strings.Contains(text, "4711") || strings.Contains(text, "from-") {
			t.Errorf("%s:\n%s", name, text)
		}
	}
	text := policy.List(screen(innocent, node("Button", 0, 20, `clickable="true" resource-id="app:id/forgot_password" text="Forgot it?"`),
		node("TextView", 20, 40, `resource-id="app:id/issue_card_title" text="Set a lock"`), node("EditText", 40, 60, `content-desc="Search"`))).Text(DefaultRows)
	if !strings.Contains(text, "4711") || strings.Contains(text, Withheld) {
		t.Errorf("too much is withheld:\n%s", text)
	}
}

func TestNoTextBreaksOutOfItsLineOrTheBudget(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tree := screen(strings.Repeat(button(0, "x"), rapid.IntRange(1, 80).Draw(t, "buttons")))
		text := strings.Repeat(rapid.String().Draw(t, "text")+"\n\u2028", rapid.IntRange(1, 50).Draw(t, "times"))
		for _, n := range tree.Nodes[1:] {
			n.Text, n.ID, n.Class = text, text, text
		}
		listing := policy.List(tree)
		got := listing.Text(DefaultRows)
		if len(got) > 4000 || strings.Contains(got, "\u2028") || strings.Count(got, "\ne") != len(listing.Fit(DefaultRows)) {
			t.Fatalf("%d bytes:\n%s", len(got), got)
		}
	})
}

func TestAReferenceLastsAsLongAsItsElement(t *testing.T) {
	row := func(top int, name string) string {
		return node("LinearLayout", top, top+40, "", label(top, name), button(top+20, "Delete"))
	}
	list := func(rows ...string) string { return node("RecyclerView", 100, 400, "", rows...) }
	dialog := screen(label(0, "Delete Alice?"), label(20, "12:00"), button(40, "Delete"))
	people := screen(list(row(100, "Alice"), row(140, "Bob")))
	twins := screen(button(0, "Delete"), button(20, "Delete"))
	otherApp := screen(label(0, "Delete Alice?"), button(40, "Delete"))
	otherApp.Roots[0].Package = "other"
	for name, c := range map[string]struct {
		before, after *uitree.Tree
		top           int // of the element that is found, or -1
	}{
		"it moves, and the clock ticks": {dialog, screen(label(0, "Delete Alice?"), label(20, "12:01"), button(90, "Delete")), 90},
		"a message comes":               {dialog, screen(label(0, "Delete Alice?"), label(20, "12:00"), button(40, "Delete"), label(60, "Saved")), 40},
		"another dialog":                {dialog, screen(label(0, "Delete Bob?"), label(20, "12:00"), button(40, "Delete")), -1},
		"another label":                 {dialog, screen(label(0, "Delete Alice?"), button(40, "Pay")), -1},
		"another app":                   {dialog, otherApp, -1},
		"its row moves":                 {people, screen(list(row(100, "Carol"), row(140, "Alice"))), 160},
		"another row takes its place":   {people, screen(list(row(100, "Bob"))), -1},
		"twins stay":                    {twins, twins, 0},
		"a twin goes":                   {twins, screen(button(20, "Delete")), -1},
		"a switch is thrown": {
			screen(node("Switch", 0, 20, `text="Delete" checkable="true"`)), screen(node("Switch", 0, 20, `text="Delete" checkable="true" checked="true"`)), -1,
		},
	} {
		var refs Refs
		before, after, ref := policy.List(c.before), policy.List(c.after), ""
		refs.Number("a", before)
		for _, r := range before.Rows {
			if ref == "" && r.Node.Text == "Delete" {
				ref = r.Ref
			}
		}
		mark, _ := refs.Mark("a", ref)
		found, top := after.Find(mark), -1
		refs.Number("a", after)
		if found != nil {
			top = found.Node.Bounds.Min.Y
		}
		if _, kept := refs.Mark("a", ref); top != c.top || kept != (found != nil) || kept && found.Ref != ref {
			t.Errorf("%s: found at %d, and %s is kept: %t", name, top, ref, kept)
		}
	}
}

// camera shows a white screen, and gives its readings in turn, the last again and again. A nil one fails.
type camera []*uitree.Tree

func (c *camera) Read(context.Context) (*uitree.Tree, error) {
	tree := (*c)[0]
	if len(*c) > 1 {
		*c = (*c)[1:]
	}
	if tree == nil {
		return nil, errors.New("never idle")
	}
	return tree, nil
}

func (*camera) Screenshot(context.Context) ([]byte, error) {
	var out bytes.Buffer
	white := image.NewGray(image.Rect(0, 0, 200, 400))
	draw.Draw(white, white.Rect, image.White, image.Point{}, draw.Src)
	err := png.Encode(&out, white)
	return out.Bytes(), err
}

// painted says which of some rows of the screen are painted over in its picture, which is of half the size.
func painted(t *testing.T, readings camera, rows ...int) string {
	t.Helper()
	picture, err := policy.Picture(t.Context(), &readings, 200)
	if err != nil {
		return err.Error()
	}
	decoded, err := jpeg.Decode(bytes.NewReader(picture.Data))
	if err != nil || decoded.Bounds().Max != image.Pt(100, 200) {
		t.Fatal(err, picture.Size)
	}
	var found []int
	for _, y := range rows {
		if red, _, _, _ := decoded.At(50, y/2).RGBA(); red < 0xc000 {
			found = append(found, y)
		}
	}
	return fmt.Sprint(found)
}

func TestAPictureHidesWhatTheListingWithholds(t *testing.T) {
	for name, view := range secretive {
		if got := painted(t, camera{screen(view)}, 50, 110); got != "[110]" {
			t.Errorf("%s: %s", name, got)
		}
	}
	field := func(top int) *uitree.Tree {
		return screen(node("EditText", top, top+20, `password="true" focused="true"`))
	}
	typing, toast, turned := field(100), screen(), screen()
	typing.Covers = []uitree.Cover{{Keyboard: true, Bounds: image.Rect(0, 300, 200, 400)}}
	toast.Toasts, turned.Display = []*uitree.Node{{N: -1, Text: "Copied from-the-vault"}}, image.Pt(400, 200)
	for name, c := range map[string]struct {
		readings camera
		want     string
	}{
		"nothing to hide":   {camera{screen(innocent), screen(label(0, "it moves"))}, "[]"},
		"the keyboard":      {camera{typing}, "[110 350]"},
		"a toast":           {camera{toast}, "[50 110 350]"},
		"around a dialog":   {camera{window(80, 200, innocent)}, "[50 350]"},
		"it comes to rest":  {camera{field(40), field(100)}, "[110]"},
		"it keeps moving":   {camera{field(0), field(40), field(80), field(100)}, "kept moving"},
		"it has turned":     {camera{turned}, "kept moving"},
		"it cannot be read": {camera{nil}, "cannot be read"},
		"nor be read again": {camera{screen(), nil}, "cannot be read"},
	} {
		if got := painted(t, c.readings, 50, 110, 350); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
