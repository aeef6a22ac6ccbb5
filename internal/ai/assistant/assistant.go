// Package assistant is the farm's own agent: it keeps conversations, and answers
// each message with a model whose tools go through the gate like anyone's.
package assistant

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/gate"
	"github.com/superfarm/superfarm/internal/ai/models"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/hosting"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/event"
	"github.com/superfarm/superfarm/internal/platform/store"
	"github.com/superfarm/superfarm/internal/platform/task"
	"github.com/superfarm/superfarm/internal/platform/vault"
)

const (
	maxMessage = 32000 // characters
	// maxEntries is the length from which a conversation takes no more messages.
	maxEntries = 1000
)

// Options is what a Service needs.
type Options struct {
	// Dir has a file for each conversation.
	Dir     string
	Gate    *gate.Gate
	Models  *models.Service
	Vault   *vault.Vault
	Farm    *farm.Farm
	Hosting *hosting.Service
	Tasks   *task.Manager
	Events  *event.Hub
	Config  func() *config.Config
	Log     *slog.Logger
}

// Service is the Assistant.
type Service struct {
	opts Options

	mu  sync.Mutex
	all map[string]*conversation
}

// List returns the conversations that the caller may see, the latest first.
func (s *Service) List(caller *auth.Caller) (api.ConversationList, error) {
	if err := caller.Require(api.ScopeOperate, "use the Assistant"); err != nil {
		return api.ConversationList{}, err
	}
	s.prune(nil)
	var list api.ConversationList
	for _, c := range s.latest() {
		if c.visibleTo(caller) {
			list.Conversations = append(list.Conversations, c.head())
		}
	}
	return list, nil
}

func (s *Service) latest() []*conversation {
	s.mu.Lock()
	all := slices.Collect(maps.Values(s.all))
	s.mu.Unlock()
	revisions := map[*conversation]int64{}
	for _, c := range all {
		revisions[c] = c.head().Revision
	}
	slices.SortFunc(all, func(a, b *conversation) int { return cmp.Compare(revisions[b], revisions[a]) })
	return all
}

// Create begins a conversation. It calls no model.
func (s *Service) Create(caller *auth.Caller, r api.ConversationRequest) (api.Conversation, error) {
	if err := caller.Require(api.ScopeOperate, "use the Assistant"); err != nil {
		return api.Conversation{}, err
	}
	model, err := s.model(r.Model)
	if err != nil {
		return api.Conversation{}, err
	}
	var id [6]byte
	_, _ = rand.Read(id[:]) // it never fails
	c := s.conversation(stored{Since: caller.Since(), Conversation: api.Conversation{
		ID: "c" + hex.EncodeToString(id[:]), Owner: caller.Name(), Model: model.Name, Plan: r.Plan, State: api.ConversationIdle, Created: store.Now(),
	}})
	if err := c.change(func() {}); err != nil {
		return api.Conversation{}, err
	}
	s.mu.Lock()
	s.all[c.ID] = c
	s.mu.Unlock()
	s.prune(c)
	s.opts.Events.Changed(api.TopicConversations)
	return c.head(), nil
}

func (s *Service) model(profile string) (*models.Model, error) {
	model, err := s.opts.Models.Open(profile)
	if err == nil && !model.Tools {
		return nil, api.Errorf(api.CodeConflict, "the profile %s has tools off, and the Assistant works only through tools; choose another of `sf ai models`", model.Name)
	}
	return model, err
}

func (s *Service) find(caller *auth.Caller, id string) (*conversation, error) {
	if err := caller.Require(api.ScopeOperate, "use the Assistant"); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.all[id]; c != nil && c.visibleTo(caller) {
		return c, nil
	}
	return nil, notFound(id)
}

func notFound(id string) error {
	return api.Errorf(api.CodeNotFound, "there is no conversation %.64q; `sf ai conversations` lists them", id)
}

// Get returns a conversation, with the entries whose n is above after.
func (s *Service) Get(caller *auth.Caller, id string, after int) (api.Conversation, error) {
	c, err := s.find(caller, id)
	if err != nil {
		return api.Conversation{}, err
	}
	return c.view(after), nil
}

// Wait returns once a conversation's revision is another, or ctx has ended.
func (s *Service) Wait(ctx context.Context, caller *auth.Caller, id string, revision int64) error {
	c, err := s.find(caller, id)
	if err == nil {
		c.await(ctx, func() bool { return c.Revision != revision })
	}
	return err
}

// Send starts the task that answers a message.
func (s *Service) Send(ctx context.Context, caller *auth.Caller, id, text string) (api.Task, error) {
	c, err := s.find(caller, id)
	switch {
	case err != nil:
		return api.Task{}, err
	case !c.belongsTo(caller):
		// What is in it would otherwise steer the model under a wider grant.
		return api.Task{}, api.Errorf(api.CodeForbidden, "only the token that began a conversation can go on with it; begin one of your own")
	case strings.TrimSpace(text) == "" || utf8.RuneCountInString(text) > maxMessage:
		return api.Task{}, api.Errorf(api.CodeValidation, "a message takes from 1 to %d characters", maxMessage)
	}
	model, err := s.model(c.Model)
	if err != nil {
		return api.Task{}, err
	}
	c.control.Lock()
	defer c.control.Unlock()
	if err := c.begin(text); err != nil {
		return api.Task{}, err
	}
	t := &turn{Options: s.opts, c: c, asker: caller, model: model, repeats: repeats{}}
	started, err := s.opts.Tasks.Start(ctx, caller, task.Spec{
		Kind: api.TaskAssistant, Title: "The Assistant answers", Targets: []int{task.Farm}, Private: true, Cleanup: t.end,
	}, t.work)
	if err == nil {
		c.note(func() { c.Task = started.ID })
	}
	return started, err
}

// Cancel ends the turn that is running, if any, and returns once it has its record.
func (s *Service) Cancel(ctx context.Context, caller *auth.Caller, id string) (api.Conversation, error) {
	c, err := s.find(caller, id)
	if err != nil {
		return api.Conversation{}, err
	}
	c.control.Lock()
	defer c.control.Unlock()
	err = s.stop(ctx, c)
	return c.head(), err
}

// stop needs c.control.
func (s *Service) stop(ctx context.Context, c *conversation) error {
	head := c.head()
	if head.State == api.ConversationIdle {
		return nil
	}
	if _, err := s.opts.Tasks.Cancel(ctx, auth.Daemon(), head.Task); err != nil {
		return err
	}
	c.await(ctx, func() bool { return c.State == api.ConversationIdle })
	return ctx.Err()
}

// Remove cancels and deletes a conversation.
func (s *Service) Remove(ctx context.Context, caller *auth.Caller, id string) (api.Conversation, error) {
	c, err := s.find(caller, id)
	if err != nil {
		return api.Conversation{}, err
	}
	c.control.Lock()
	defer c.control.Unlock()
	if err := s.stop(ctx, c); err != nil {
		return api.Conversation{}, err
	}
	return c.head(), s.drop(c)
}
