// Package viewtest makes listings of screens that a test describes in a few words.
package viewtest

import (
	"fmt"
	"html"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/internal/ai/view"
	"github.com/superfarm/superfarm/internal/android/uitree"
)

// App is the package of every screen.
const App = "com.example.shop"

// Screen lists a screen with one element for each row. A row is a button's label,
// or "kind:label" with the kind text, on, off, field (empty, with that hint), filled, password or
// icon (with that id). The row "list" puts those after it in a list that they fill,
// and a first row "dialog" makes the window a small one.
func Screen(t testing.TB, rows ...string) *view.Listing {
	t.Helper()
	window, top := "[0,0][1080,2400]", 300
	if len(rows) > 0 && rows[0] == "dialog" {
		window, rows = "[60,280][1020,2300]", rows[1:]
	}
	node := func(class, attributes, bounds string) string {
		return fmt.Sprintf(`<node class="android.widget.%s" package=%q enabled="true" %s bounds=%q>`, class, App, attributes, bounds)
	}
	dump, end, height := node("FrameLayout", "", window), "</node>", 2000/max(len(rows), 10)
	for i, row := range rows {
		if row == "list" {
			dump += node("ScrollView", `scrollable="true"`, fmt.Sprintf("[100,%d][1000,%d]", top, top+max(len(rows)-i-1, 3)*height))
			end += "</node>"
			continue
		}
		kind, label, _ := strings.Cut(html.EscapeString(row), ":")
		class, attributes := "Button", `clickable="true" text="`+html.EscapeString(row)+`"`
		switch kind {
		case "text":
			class, attributes = "TextView", `text="`+label+`"`
		case "on", "off":
			class, attributes = "Switch", fmt.Sprintf(`clickable="true" checkable="true" checked="%v" text="%s"`, kind == "on", label)
		case "field":
			class, attributes = "EditText", `clickable="true" hint="`+label+`"`
		case "filled":
			class, attributes = "EditText", `clickable="true" text="`+label+`"`
		case "password":
			class, attributes = "EditText", `clickable="true" password="true" hint="`+label+`"`
		case "icon":
			class, attributes = "ImageView", `clickable="true" resource-id="`+App+`:id/`+label+`"`
		}
		dump += node(class, attributes, fmt.Sprintf("[100,%d][1000,%d]", top, top+height)) + "</node>"
		top += height
	}
	tree, err := uitree.Parse([]byte(`<hierarchy rotation="0" width="1080" height="2400">` + dump + end + "</hierarchy>"))
	if err != nil {
		t.Fatal(err)
	}
	return view.Policy{}.List(tree)
}
