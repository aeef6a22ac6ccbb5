package mend

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/match"
	"github.com/superfarm/superfarm/internal/platform/atomicfile"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

const (
	version = 1

	// Past these, the oldest is forgotten.
	maxFixes   = 1000
	maxPerStep = 8

	maxLine = 16 << 10
	maxFile = maxFixes * (maxLine + 2)
)

// fix is one line of the file.
type fix struct {
	Version int `json:"version"`
	api.LearnedFix
	Like match.Signature `json:"like"`

	line []byte // as it was read, so that what another version wrote is kept
}

// memory is the file of learned fixes. It is small and seldom needed, so it is read each time.
type memory struct {
	mu   sync.Mutex
	path string
}

// read skips lines that are torn or damaged.
func (m *memory) read() ([]fix, error) {
	data, err := textfile.ReadFile(m.path, maxFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("the learned fixes cannot be read: %w; `sf auto fixes rm all` starts afresh", err)
	}
	var fixes []fix
	for line := range bytes.Lines(textfile.Decode(data)) {
		f := fix{line: bytes.TrimSpace(line)}
		if len(f.line) <= maxLine && (json.Unmarshal(line, &f) == nil && f.Version == version || f.Version > version) {
			fixes = append(fixes, f)
		}
	}
	return fixes, nil
}

func (m *memory) write(fixes []fix) error {
	var data []byte
	for _, f := range fixes {
		data = append(append(data, f.line...), '\n')
	}
	if err := os.MkdirAll(filepath.Dir(m.path), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(m.path, data, 0o600)
}

func (m *memory) list() ([]fix, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	fixes, err := m.read()
	return slices.DeleteFunc(fixes, func(f fix) bool { return f.Version != version }), err
}

func (m *memory) add(f fix) (err error) {
	if f.line, err = json.Marshal(f); err != nil {
		return err
	} else if len(f.line) > maxLine {
		return fmt.Errorf("its step is too long: the limit is %d KiB", maxLine>>10)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	old, err := m.read()
	if err != nil {
		return err
	}
	kept, ofStep := []fix{f}, 1
	for _, o := range slices.Backward(old) {
		if o.Flow == f.Flow && o.Package == f.Package && o.Step == f.Step {
			if o.ID == f.ID || ofStep == maxPerStep {
				continue
			}
			ofStep++
		}
		kept = append(kept, o)
	}
	kept = kept[:min(len(kept), maxFixes)]
	slices.Reverse(kept)
	return m.write(kept)
}

func (m *memory) remove(id string) ([]fix, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	fixes, err := m.read()
	i := slices.IndexFunc(fixes, func(f fix) bool { return f.ID == id })
	if i < 0 {
		return nil, err
	}
	return fixes[i : i+1], m.write(slices.Concat(fixes[:i], fixes[i+1:]))
}

// clear works on a file that cannot be read, too.
func (m *memory) clear() ([]fix, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	fixes, _ := m.read()
	if err := os.Remove(m.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return fixes, nil
}

// Adopt learns the fixes in another file that the farm lacks, as far as there is
// room beside its own. It returns how many those were, and how many it left.
func (s *Service) Adopt(caller *auth.Caller, path string) (taken, left int, err error) {
	if err := caller.Require(api.ScopeAdmin, "restore learned fixes"); err != nil {
		return 0, 0, err
	}
	theirs, err := (&memory{path: path}).list()
	if err != nil {
		return 0, 0, err
	}
	s.memory.mu.Lock()
	defer s.memory.mu.Unlock()
	ours, err := s.memory.read()
	if err != nil {
		return 0, 0, err
	}
	all := ours
	for _, f := range slices.Backward(theirs) {
		if len(all) < maxFixes && !slices.ContainsFunc(all, func(o fix) bool { return o.ID == f.ID }) {
			all = slices.Insert(all, 0, f) // as older ones, which are forgotten first
		}
	}
	if taken = len(all) - len(ours); taken > 0 {
		defer s.opts.Events.Changed(api.TopicFixes)
		err = s.memory.write(all)
	}
	return taken, len(theirs) - taken, err
}
