package program

import (
	"os"
	"path/filepath"

	"github.com/superfarm/superfarm/internal/platform/atomicfile"
)

// Adopt copies a program of another store, unless s has one of that slug. It
// refuses one whose flow check does.
func (s *Store) Adopt(from *Store, slug string, check func(flow []byte) error) (taken bool, err error) {
	text, err := from.FlowText(slug)
	if err != nil {
		return false, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	dir := filepath.Join(s.dir, slug)
	if _, err := os.Lstat(dir); err == nil {
		return false, nil
	}
	if err := check(text); err != nil {
		return false, err
	}
	return true, atomicfile.CopyFolder(dir, filepath.Join(from.dir, slug))
}
