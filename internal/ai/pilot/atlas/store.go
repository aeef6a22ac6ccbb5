package atlas

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/superfarm/superfarm/internal/platform/atomicfile"
)

// format rises whenever a digest is made in another way. A map only saves
// time, so one of another format, or a damaged one, is begun again.
const format = 1

type file struct {
	Format int `json:"format"`
	known
}

// Store keeps a map for each version of each app, as the files of a folder.
type Store struct {
	Dir string

	mu   sync.Mutex
	open map[string]*shared
}

type shared struct {
	Map
	users int
}

// Open returns the map of a version of an app. All who have it open share it.
// Each calls done once, which saves it.
func (s *Store) Open(app, version string) (m *Map, done func() error) {
	path := filepath.Join(s.Dir, fmt.Sprintf("%016x.json", Digest(app, version)))
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open == nil {
		s.open = map[string]*shared{}
	}
	if s.open[path] == nil {
		s.open[path] = &shared{Map: Map{known: read(path)}}
	}
	entry := s.open[path]
	entry.users++
	return &entry.Map, func() error {
		s.mu.Lock()
		defer s.mu.Unlock()
		if entry.users--; entry.users == 0 {
			delete(s.open, path)
		}
		return entry.write(path)
	}
}

func read(path string) known {
	var f file
	data, _ := os.ReadFile(path) // with no file, nothing is known
	if json.Unmarshal(data, &f) != nil || f.Format != format {
		return known{}
	}
	maps.DeleteFunc(f.Pages, func(_ ID, p *page) bool { return p == nil })
	f.Aims = slices.DeleteFunc(f.Aims, func(a *aim) bool { return a == nil })
	return f.known
}

func (m *Map) write(path string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return atomicfile.WriteJSON(path, file{format, m.known}, "")
}
