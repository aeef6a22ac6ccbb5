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
		if v := Validate(files, name); !v.Valid || v.Steps == 0 {
			t.Errorf("%s: %d steps, %v", name, v.Steps, v.Problems)
		}
		if _, err := Load(files, name); err != nil {
			t.Error(err)
		}
	}))
	if flows != 99 {
		t.Errorf("the corpus has %d flows, want 99", flows)
	}
}
