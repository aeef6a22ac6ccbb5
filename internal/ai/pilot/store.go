package pilot

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/atomicfile"
	"github.com/superfarm/superfarm/internal/platform/failure"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

const (
	// keepSessions is how many are kept, besides those under way.
	keepSessions = 100
	maxFile      = 64 << 20
)

// A session's folder has session.json, the runs of each Android in ID.json, and
// each recording that is set aside in ID-RECORDING.json.
func (s *Service) path(parts ...string) string {
	return filepath.Join(s.opts.Dir, "sessions", filepath.Join(parts...))
}

func (x *session) path() string { return x.service.path(x.ID, "session.json") }

func (st *seat) path() string {
	return st.session.service.path(st.session.ID, fmt.Sprint(st.id, ".json"))
}

func (st *seat) asidePath(recording string) string {
	return st.session.service.path(st.session.ID, fmt.Sprint(st.id, "-", filepath.Base(recording), ".json"))
}

// save needs the lock, as does a seat's. A session is worth running without its files.
func (x *session) save() { x.warn(writeJSON(x.path(), x.stored)) }

func (st *seat) save() { st.session.warn(writeJSON(st.path(), st.runs)) }

func (x *session) warn(err error) {
	if err != nil {
		x.service.opts.Log.Error("cannot store a session of the Pilot", "task", x.ID, "error", err)
	}
}

// add stores a new session, and makes it known.
func (s *Service) add(x *session) error {
	// A database that was begun again gives its ids out again.
	if err := cmp.Or(os.RemoveAll(s.path(x.ID)), writeJSON(x.path(), x.stored)); err != nil {
		return err
	}
	defer s.opts.Events.Changed(api.TopicPilot)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sessions[x.ID] = x
	return nil
}

func (s *Service) drop(x *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sessions[x.ID] == x {
		delete(s.sessions, x.ID)
		x.warn(atomicfile.RemoveFolder(s.path(x.ID)))
		s.opts.Events.Changed(api.TopicPilot)
	}
}

// prune takes the oldest from whoever has the most, so that no token can push out another's.
func (s *Service) prune() {
	var ended []*session
	owned := map[string]int{}
	for _, x := range slices.Backward(s.newest()) {
		if x.view(false).State.Ended() {
			ended = append(ended, x)
			owned[x.Owner]++
		}
	}
	for len(ended) > keepSessions {
		x := slices.MaxFunc(ended, func(a, b *session) int { return owned[a.Owner] - owned[b.Owner] })
		ended = slices.DeleteFunc(ended, func(other *session) bool { return other == x })
		owned[x.Owner]--
		s.drop(x)
	}
}

func (s *Service) load() {
	folders, _ := os.ReadDir(s.path()) // the first session makes the folder
	for _, folder := range folders {
		if strings.HasPrefix(folder.Name(), atomicfile.DraftPrefix) {
			continue
		}
		if x, err := s.read(folder.Name()); err != nil {
			s.opts.Log.Warn("passing over a folder that is no session of the Pilot", "folder", s.path(folder.Name()), "error", err)
		} else {
			s.sessions[x.ID] = x
		}
	}
}

func (s *Service) read(id string) (*session, error) {
	var from stored
	if err := readJSON(s.path(id, "session.json"), &from); err != nil {
		return nil, err
	} else if from.ID != id || from.Runs < 1 || from.Runs > api.MaxPilotRuns || len(from.Chosen) == 0 {
		return nil, errors.New("session.json does not describe it")
	}
	x := s.newSession(from)
	for _, st := range x.seats {
		var runs []api.PilotRun
		switch err := readJSON(st.path(), &runs); {
		case errors.Is(err, fs.ErrNotExist): // none has begun
		case err != nil || len(runs) != x.Runs:
			return nil, cmp.Or(err, fmt.Errorf("Android %d has %d runs", st.id, len(runs)))
		default:
			st.runs = runs
		}
	}
	return x, nil
}

func writeJSON(path string, v any) error {
	if err := atomicfile.WriteJSON(path, v, ""); err != nil {
		return failure.Describe(err)
	}
	return nil
}

func readJSON(path string, into any) error {
	data, err := textfile.ReadFile(path, maxFile)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}
