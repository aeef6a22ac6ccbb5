package assistant

import (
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
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/failure"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

const maxFile = 256 << 20

var errStopped = api.Errorf(api.CodeInterrupted, "the daemon stopped before the Assistant had answered")

// Open reads the stored conversations, and ends each turn that the last daemon left running.
func Open(opts Options) *Service {
	s := &Service{opts: opts, all: map[string]*conversation{}}
	files, _ := os.ReadDir(opts.Dir) // the first conversation makes the folder
	for _, file := range files {
		id, ours := strings.CutSuffix(file.Name(), ".json")
		if !ours {
			continue
		}
		var from stored
		data, err := textfile.ReadFile(filepath.Join(opts.Dir, file.Name()), maxFile)
		if err == nil {
			err = json.Unmarshal(data, &from)
		}
		if err != nil || from.ID != id {
			opts.Log.Warn("passing over a file that is no conversation", "file", filepath.Join(opts.Dir, file.Name()), "error", err)
			continue
		}
		c := s.conversation(from)
		if c.State != api.ConversationIdle {
			c.end("", errStopped)
		}
		s.all[id] = c
	}
	s.prune(nil)
	return s
}

func (c *conversation) path() string { return filepath.Join(c.opts.Dir, c.ID+".json") }

// save needs the lock.
func (c *conversation) save() error {
	if err := atomicfile.WriteJSON(c.path(), c.stored, ""); err != nil {
		return fmt.Errorf("storing the conversation: %w", failure.Describe(err))
	}
	return nil
}

// drop deletes a conversation that is idle, and what the gate remembers for it. It needs c.control.
func (s *Service) drop(c *conversation) error {
	if err := os.Remove(c.path()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return failure.Describe(err)
	}
	s.mu.Lock()
	delete(s.all, c.ID)
	s.mu.Unlock()
	c.note(func() { c.removed = true })
	_, _ = s.opts.Gate.EndSession(auth.Daemon(), c.ID) // the daemon is never refused
	s.opts.Events.Changed(api.TopicConversations)
	return nil
}

// prune keeps to ai.assistant.keep_conversations. It takes the oldest from whoever
// has the most, so that no token can push out another's.
func (s *Service) prune(spare *conversation) {
	all, owned := s.latest(), map[string]int{}
	for _, c := range all {
		owned[c.Owner]++
	}
	slices.Reverse(all)
	for excess := len(all) - s.opts.Config().AI.Assistant.KeepConversations; excess > 0 && len(all) > 0; {
		c := slices.MaxFunc(all, func(a, b *conversation) int { return owned[a.Owner] - owned[b.Owner] })
		all = slices.DeleteFunc(all, func(other *conversation) bool { return other == c })
		if c == spare || !c.control.TryLock() {
			continue
		}
		if c.head().State == api.ConversationIdle && s.drop(c) == nil {
			owned[c.Owner]--
			excess--
		}
		c.control.Unlock()
	}
}
