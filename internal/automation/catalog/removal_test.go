package catalog

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/home"
)

func TestAProfileThatIsRemovedAsARunBeginsIsNotDamaged(t *testing.T) {
	s := New(Options{Home: home.Dir(t.TempDir())})
	file := filepath.Join(s.profiles.dir, "a.b.yaml")
	if err := errors.Join(os.MkdirAll(s.profiles.dir, 0o700), os.Symlink("unmounted", file)); err != nil {
		t.Fatal(err)
	}
	if _, err := s.Profiles(); api.CodeOf(err) != api.CodeConflict {
		t.Errorf("with a link to nothing: %v", err)
	}
	// The name is checked between the scan and the read.
	s.profiles.checkName = func(string) error { return os.Remove(file) }
	if got, err := s.Profiles(); err != nil || len(got) != 0 {
		t.Errorf("got %v, %v", got, err)
	}
}
