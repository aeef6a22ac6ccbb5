package element

import (
	"image"
	"testing"

	"github.com/superfarm/superfarm/internal/android/uitree"
)

func TestAt(t *testing.T) {
	tree, err := uitree.Parse([]byte(`<hierarchy rotation="0"><node class="FrameLayout" clickable="true" bounds="[0,0][1000,2000]">
		<node class="LinearLayout" clickable="true" bounds="[0,0][1000,200]">
			<node class="TextView" text="Wi-Fi" bounds="[0,0][300,100]"/>
			<node class="TextView" text="Connected" bounds="[0,100][300,200]"/>
			<node class="Switch" clickable="true" bounds="[800,0][1000,200]"/>
		</node>
		<node class="SeekBar" resource-id="volume" bounds="[0,300][1000,400]"/>
		<node class="Button" text="Save" clickable="true" bounds="[0,1800][1000,2000]"/>
	</node></hierarchy>`))
	if err != nil {
		t.Fatal(err)
	}
	tree.Covers = []uitree.Cover{{Bounds: image.Rect(0, 1900, 1000, 2000), Keyboard: true}}
	number := func(n *uitree.Node) int {
		if n == nil {
			return -1
		}
		return n.N
	}
	for name, tt := range map[string]struct{ x, y, at, pointed int }{
		"a label":             {10, 150, 3, 3},
		"a row, by its title": {500, 100, 2, 2},
		"a switch in the row": {900, 100, 4, 4},
		"a slider":            {100, 350, -1, 5},
		"the backdrop":        {500, 1000, -1, 0},
		"a button":            {500, 1850, 6, 6},
		"the keyboard":        {500, 1950, -1, -1},
	} {
		p := image.Pt(tt.x, tt.y)
		if at, pointed := number(At(tree, p)), number(PointedAt(tree, p)); at != tt.at || pointed != tt.pointed {
			t.Errorf("%s: At is %d and PointedAt %d, want %d and %d", name, at, pointed, tt.at, tt.pointed)
		}
	}
}
