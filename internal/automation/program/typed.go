package program

import (
	"time"

	"github.com/superfarm/superfarm/internal/platform/auth"
)

// typed is the text that a program's trainer typed without giving it a name.
// It is never written down, so it lasts until the daemon stops.
type typed struct {
	owner  string
	at     time.Time
	values map[string]string
}

// Remember keeps values for the caller's own runs of a program, in place of any earlier ones.
func (s *Store) Remember(caller *auth.Caller, slug string, values map[string]string) {
	s.typed.Store(slug, typed{caller.Name(), time.Now(), values})
}

// Recall returns what the caller had remembered. A token's name can be given out
// again, so a newer grant gets nothing.
func (s *Store) Recall(caller *auth.Caller, slug string) map[string]string {
	kept, _ := s.typed.Load(slug)
	if t, ok := kept.(typed); ok && caller.Name() == t.owner && !t.at.Before(caller.Since()) {
		return t.values
	}
	return nil
}
