// Package program stores trained programs.
//
// A program is a folder. Its flow.yaml is what runs, and may be edited by hand;
// program.json tells how the flow was trained, and shots/ has its pictures.
package program

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/platform/suggest"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

const (
	flowFile = "flow.yaml"
	// MaxSlug is the length of the longest slug.
	MaxSlug = 64
)

// Store is a folder of programs.
type Store struct {
	dir   string
	mu    sync.Mutex // held for changes
	typed sync.Map   // a typed for each slug
}

// NewStore returns the store in dir, which is made when first needed.
func NewStore(dir string) *Store { return &Store{dir: dir} }

// FlowText returns a program's flow as it is on disk now.
func (s *Store) FlowText(slug string) ([]byte, error) {
	if !IsSlug(slug) {
		return nil, s.notFound(slug)
	}
	text, err := textfile.ReadFile(filepath.Join(s.dir, slug, flowFile), flow.MaxBytes)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if _, err := os.Stat(filepath.Join(s.dir, slug, recordFile)); err == nil {
			return nil, api.Errorf(api.CodeNotFound, "the program %s has no %s, which is what runs; if the original Super Farm trained it, record and train it again", slug, flowFile)
		}
		return nil, s.notFound(slug)
	case errors.Is(err, textfile.ErrTooLarge):
		return nil, api.Errorf(api.CodeTooLarge, "%w", err)
	}
	return text, err
}

// IsSlug reports whether s can name a program, and so a folder.
func IsSlug(s string) bool {
	return s != "" && len(s) <= MaxSlug && strings.Trim(s, "abcdefghijklmnopqrstuvwxyz0123456789-") == ""
}

func (s *Store) slugs() []string {
	entries, _ := os.ReadDir(s.dir) // no folder, no programs
	var slugs []string
	for _, e := range entries {
		if _, err := os.Stat(filepath.Join(s.dir, e.Name(), flowFile)); err == nil && IsSlug(e.Name()) {
			slugs = append(slugs, e.Name())
		}
	}
	return slugs
}

func (s *Store) notFound(slug string) error {
	return api.Errorf(api.CodeNotFound, "there is no program %.70q%s", slug,
		cmp.Or(suggest.Hint(slug, s.slugs()), "; `sf auto programs` lists them, and `sf auto train DATASET` makes one"))
}
