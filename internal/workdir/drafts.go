package workdir

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/superfarm/superfarm/internal/workdir/tree"
)

// drafts has a link to each file that is being written, so that the next daemon
// finds those of a killed one without searching every workdir.
func (s *Service) drafts() string { return s.Home.Path("run", "drafts") }

// noteDraft does what it can: a home whose disk is full is no reason to refuse a write elsewhere.
func (s *Service) noteDraft(path string) (gone func()) {
	link := filepath.Join(s.drafts(), filepath.Base(path))
	if os.MkdirAll(s.drafts(), 0o700) == nil {
		_ = os.Symlink(path, link)
	}
	return func() { os.Remove(link) }
}

// Sweep removes the drafts that a killed daemon left. No change may be under way.
func (s *Service) Sweep() error {
	links, _ := os.ReadDir(s.drafts()) // no folder, no drafts
	var errs []error
	for _, entry := range links {
		link := filepath.Join(s.drafts(), entry.Name())
		path, err := os.Readlink(link)
		if err == nil {
			err = tree.RemoveDraft(path)
		}
		errs = append(errs, err, os.Remove(link))
	}
	return errors.Join(errs...)
}
