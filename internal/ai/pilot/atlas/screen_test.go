package atlas

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/internal/ai/view"
	"github.com/superfarm/superfarm/internal/ai/view/viewtest"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/lab"
)

func agreement(a, b Screen) string {
	switch {
	case a == b:
		return "exact"
	case a.View == b.View:
		return "view"
	case a.Page == b.Page:
		return "page"
	}
	return "none"
}

func TestRecognise(t *testing.T) {
	for _, c := range []struct{ a, b, want string }{
		{"text:9:41 AM|Orders", "text:12:05 PM|Orders", "exact"},
		{"text:Synced 2 minutes ago", "text:Synced just now", "exact"},
		{"Basket (1 item)|text:980 B", "Basket (12 items)|text:1.2 kB", "view"},
		{"text:Shop|off:Alerts", "text:Shop|on:Alerts", "page"},
		{"text:Shop|field:Name", "text:Shop|filled:Ada", "page"},
		{"text:Shop|filled:Ada", "text:Shop|filled:Bob", "exact"},
		{"text:Shop|list|Hats|Ties", "text:Shop|list|Ties|Shoes", "page"},
		{"text:Shop|list|Hats|Ties", "text:Sale|list|Hats|Ties", "none"},
		{"dialog|list|Hats|Ties", "dialog|list|Red|Blue", "none"},
		{"Hats|Ties", "Hats|Shoes", "none"},
	} {
		look := func(rows string) Screen { return Recognise(viewtest.Screen(t, strings.Split(rows, "|")...), ".Main") }
		if got := agreement(look(c.a), look(c.b)); got != c.want {
			t.Errorf("%s and %s agree in %s, want %s", c.a, c.b, got, c.want)
		}
	}
	if l := viewtest.Screen(t, "Hats"); agreement(Recognise(l, ".Main"), Recognise(l, ".Other")) != "none" {
		t.Error("two activities are one page")
	}
}

func TestNamesOutlastACounterAndTellAKeypadApart(t *testing.T) {
	before, after := viewtest.Screen(t, "Inbox (3)", "1", "2"), viewtest.Screen(t, "Inbox (41)", "2", "1")
	was, is := Names(before), Names(after)
	for i, j := range []int{0, 2, 1} {
		if was[before.Rows[i]] != is[after.Rows[j]] {
			t.Errorf("%q became %q", was[before.Rows[i]], is[after.Rows[j]])
		}
	}
	if was[before.Rows[1]] == was[before.Rows[2]] {
		t.Error("two keys have one name")
	}
}

// Each real screen is itself with other digits, and no two of its rows share a name.
func TestRealScreens(t *testing.T) {
	tried := 0
	err := filepath.WalkDir(lab.Corpus(t), func(path string, _ os.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".xml" {
			return err
		}
		data, err := os.ReadFile(path)
		tree, notADump := uitree.Parse(data)
		if err != nil || notADump != nil {
			return err
		}
		l := view.Policy{}.List(tree)
		was, names := Recognise(l, ""), map[string]bool{}
		for _, name := range Names(l) {
			names[name] = true
		}
		if len(names) != len(l.Rows) {
			t.Errorf("%s: %d names for %d rows", path, len(names), len(l.Rows))
		}
		for _, r := range l.Rows {
			for i := range r.Labels {
				r.Labels[i] = strings.NewReplacer("1", "7", "2", "3", "0", "5").Replace(r.Labels[i])
			}
		}
		if tried++; Recognise(l, "").View != was.View {
			t.Errorf("%s is another view with other digits", path)
		}
		return nil
	})
	if err != nil || tried < 50 {
		t.Fatalf("%d screens: %v", tried, err)
	}
}
