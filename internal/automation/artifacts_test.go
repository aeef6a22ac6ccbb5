package automation

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/internal/platform/task"
)

func TestAnyTextMakesAPlainFileName(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.StringMatching(`[./\\a:]{0,6}`), rapid.SampledFrom([]string{"NUL", "com1.png"})).Draw(t, "text")
		if name := fileName(text); !filepath.IsLocal(name) || strings.ContainsAny(name, `/\:`) || name[0] == '.' || len(name) > 210 || name == "NUL" {
			t.Fatalf("got %q", name)
		}
	})
}

func TestARunKeepsOnlySoMuch(t *testing.T) {
	l := &ledger{s: &Service{Home: home.Dir(t.TempDir())}, id: 1, bytes: maxArtifactBytes - 5}
	trial := &trial{seat: &seat{run: &run{ledger: l}, job: &task.Job{Android: 3}}, planned: planned{name: "../a"}}
	keep := func(text string) (string, error) {
		kept, err := trial.keep("x.txt", []byte(text))
		return kept.Path, err
	}
	if _, err := keep("123456"); !errors.Is(err, errRunFull) {
		t.Errorf("past the limit: %v", err)
	}
	for _, want := range []string{"android-3/1-a/x.txt", "android-3/1-a/2-x.txt"} {
		if got, err := keep("12"); got != want || err != nil {
			t.Errorf("got %s, %v", got, err)
		}
	}
	l.files = maxArtifacts
	_, err := keep("")
	if files, _ := os.ReadDir(filepath.Join(l.dir(), "android-3/1-a")); len(files) != 2 || !errors.Is(err, errRunFull) {
		t.Errorf("%d files; %v", len(files), err)
	}
}
