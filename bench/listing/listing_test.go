// Package listing measures a model's listing of a screen, on captures of real devices.
package listing

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/internal/ai/view"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/lab"
)

var show = flag.String("show", "", "print the listings of the captures whose names hold this")

func percentile(values []int, p int) int {
	return slices.Sorted(slices.Values(values))[min(len(values)*p/100, len(values)-1)]
}

// takesInput goes by Android's own flags, and not by what the listing makes of them.
func takesInput(n *uitree.Node) bool {
	return n.Visible() && (n.Clickable || n.LongClickable || n.Checkable || n.Editable || n.Scrollable)
}

func TestAListingIsSmallAndKeepsWhatTakesInput(t *testing.T) {
	var sizes, whole, dumps []int
	var inputs, lostInputs, rows, lostRows, trimmed, cut, withheld int
	for _, file := range lab.CorpusFiles(t, "screens/*.xml") {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		tree, err := uitree.Parse(data)
		if err != nil {
			t.Logf("%s is no screen: %v", filepath.Base(file), err)
			continue
		}
		listing := view.Policy{}.List(tree)
		text := listing.Text(view.DefaultRows)
		if *show != "" && strings.Contains(file, *show) {
			t.Logf("%s\n%s", filepath.Base(file), text)
		}
		sizes, whole, dumps = append(sizes, len(text)), append(whole, len(listing.Text(1<<16))), append(dumps, len(data))
		cut, withheld = cut+strings.Count(text, `…"`), withheld+strings.Count(text, view.Withheld)

		shown, listed := listing.Fit(view.DefaultRows), map[int]bool{}
		for _, row := range shown {
			for _, n := range append(row.Parts, row.Node) {
				listed[n.N] = true
			}
		}
		for _, n := range tree.Nodes {
			if takesInput(n) {
				if inputs++; !listed[n.N] {
					lostInputs++
					if len(shown) < view.DefaultRows || slices.ContainsFunc(shown, func(r *view.Row) bool { return !r.Actionable() }) {
						t.Errorf("%s: node %d takes input, and was left out though there was room", filepath.Base(file), n.N)
					}
				}
			}
		}
		if rows, lostRows = rows+len(listing.Rows), lostRows+len(listing.Rows)-len(shown); len(shown) < len(listing.Rows) {
			trimmed++
		}

		var refs view.Refs
		refs.Number("", listing)
		for _, row := range shown[:min(len(shown), 10)] {
			if mark, _ := refs.Mark("", row.Ref); listing.Find(mark) != row {
				t.Errorf("%s: %s leads to another row", filepath.Base(file), row.Ref)
			}
		}
	}
	t.Logf("%d screens; bytes at the median, p95 and most", len(sizes))
	for name, values := range map[string][]int{"listing": sizes, "untrimmed": whole, "dump": dumps} {
		t.Logf("%-10s %7d %7d %7d", name, percentile(values, 50), percentile(values, 95), percentile(values, 100))
	}
	t.Logf("%d screens were trimmed, by %d of %d rows; %d of %d elements that take input were lost; %d labels were cut short and %d withheld", trimmed, lostRows, rows, lostInputs, inputs, cut, withheld)
	if median, p95 := percentile(sizes, 50), percentile(sizes, 95); median > 1500 || p95 > 4000 {
		t.Errorf("a listing has %d bytes at the median and %d at p95; the limits are 1,500 and 4,000", median, p95)
	}
	if len(sizes) < 100 {
		t.Errorf("only %d screens were measured", len(sizes))
	}
}
