package element

import (
	"os"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/lab"
)

func TestEachSelectorOfARealScreenMeansItsElementAlone(t *testing.T) {
	named := 0
	for _, path := range lab.CorpusFiles(t, "screens/*.xml") {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		tree, err := uitree.Parse(data)
		if err != nil {
			t.Fatal(err)
		}
		screen, _ := View{selectors: true}.Of(tree)
		for _, e := range screen.Elements {
			q, ok := Name(tree, tree.Nodes[e.N])
			if !ok {
				continue
			}
			named++
			if found, _ := q.Find(tree); e.Selector != q.YAML() || len(found) != 1 || found[0].N != e.N {
				t.Errorf("%s: %s, listed as %s, finds %v and not node %d", path, q.YAML(), e.Selector, numbers(found), e.N)
			}
		}
	}
	if named < 1000 {
		t.Errorf("only %d elements were named", named)
	}
}

func TestSelectorsAreGivenOnlyWhenAskedForAndUpToALimit(t *testing.T) {
	const row = `<node class="android.widget.Button" text="Buy" enabled="true" clickable="true" bounds="[0,0][9,9]"/>`
	tree, err := uitree.Parse([]byte(`<hierarchy rotation="0"><node class="a.B" enabled="true" bounds="[0,0][9,9]">` + strings.Repeat(row, mostNamed+1) + `</node></hierarchy>`))
	if err != nil {
		t.Fatal(err)
	}
	plain, _ := View{}.Of(tree)
	named, _ := View{selectors: true}.Of(tree)
	if plain.Elements[0].Selector != "" || !strings.Contains(named.Elements[mostNamed-1].Selector, "499") || named.Elements[mostNamed].Selector != "" {
		t.Errorf("got %q unasked, %q at the limit and %q past it", plain.Elements[0].Selector, named.Elements[mostNamed-1].Selector, named.Elements[mostNamed].Selector)
	}
}
