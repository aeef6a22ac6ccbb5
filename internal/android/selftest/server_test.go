package selftest

import (
	"image"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/lab"
)

// The screen is a phone's with a cutout, on which Android 13's dump ends at 900 of 1,000 pixels.
func TestReadersAreComparedWhereBothCanSee(t *testing.T) {
	read := func(reader, nodes string) *uitree.Tree {
		tree, err := uitree.Parse([]byte(`<hierarchy width="500" height="1000">` + nodes + `</hierarchy>`))
		lab.Check(t, err)
		tree.Reader = reader
		return tree
	}
	served := read(uitree.ReaderServer, `<node package="a.b" scrollable="true" bounds="[0,0][500,1000]">
		<node text="Whole" bounds="[0,100][500,200]"/><node text="Cut" bounds="[0,850][500,920]"/><node text="Low" bounds="[0,920][500,960]"/></node>`)
	served.Covers = []uitree.Cover{{Bounds: image.Rect(0, 0, 500, 50)}}
	const dump = `<node package="a.b" scrollable="true" bounds="[0,0][500,900]"><node text="Under the bar" bounds="[0,0][500,40]"/>
		<node text="Whole" bounds="[0,100][500,200]"/><node text="Cut" bounds="[0,850][500,900]"/><node text="Low" bounds="[0,0][0,0]"/></node>`
	for change, want := range map[[2]string]api.CheckStatus{
		{}:                         api.CheckOK,
		{"Whole", "Other"}:         api.CheckFail,
		{"[0,850]", "[0,860]"}:     api.CheckFail,
		{"[500,40]", "[500,60]"}:   api.CheckFail,
		{"[500,200]", "[500,100]"}: api.CheckFail,
	} {
		if got := compare(served, read(uitree.ReaderDump, strings.Replace(dump, change[0], change[1], 1))); got.status != want {
			t.Errorf("with %q: %+v", change, got)
		}
	}
}
