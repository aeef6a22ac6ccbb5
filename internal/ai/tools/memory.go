package tools

import (
	"slices"
	"sync"

	"github.com/superfarm/superfarm/internal/ai/tool"
	"github.com/superfarm/superfarm/internal/ai/view"
)

// maxTrail is how many of its last steps on an Android a session remembers.
const maxTrail = 200

// memory is what a session has seen and done, by each Android's uid.
type memory struct {
	mu     sync.Mutex
	refs   view.Refs
	trails map[string][]step
	tasks  []string // the last that it started
}

func memoryOf(env tool.Env) *memory { return tool.Kept[memory](env.Session) }

func (m *memory) number(uid string, listing *view.Listing) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.refs.Number(uid, listing)
}

func (m *memory) mark(uid, ref string) (view.Mark, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.refs.Mark(uid, ref)
}

func (m *memory) add(uid string, s step) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.trails == nil {
		m.trails = map[string][]step{}
	}
	trail := m.trails[uid]
	m.trails[uid] = append(trail[max(len(trail)-maxTrail+1, 0):], s)
}

func (m *memory) trail(uid string) []step {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.trails[uid])
}

func (m *memory) start(task string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.tasks = append(m.tasks[max(len(m.tasks)-maxTrail, 0):], task)
}

func (m *memory) started(task string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Contains(m.tasks, task)
}
