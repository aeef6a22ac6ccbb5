package maestro

import (
	"io/fs"
	"os"
	"path"
	"testing"

	"github.com/superfarm/superfarm/lab"
)

func TestEveryFlowOfTheCorpusValidates(t *testing.T) {
	files := os.DirFS(lab.Corpus(t, "maestro"))
	flows := 0
	lab.Check(t, walk(files, ".", func(name string) {
		if ext := path.Ext(name); ext != ".yaml" && ext != ".yml" {
			return
		}
		flows++
		if data, _ := fs.ReadFile(files, name); !Detect(data) {
			t.Errorf("%s is not taken for a Maestro flow", name)
		}
		if f, err := Load(files, name); err != nil || f.Steps == 0 {
			t.Errorf("%s has mistakes, or no steps: %v", name, err)
		}
	}))
	if flows != 99 {
		t.Errorf("the corpus has %d flows, want 99", flows)
	}
}
