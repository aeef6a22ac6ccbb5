package assistant

import (
	"context"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/excerpt"
	"github.com/superfarm/superfarm/internal/platform/llm"
	"github.com/superfarm/superfarm/internal/platform/pause"
	"github.com/superfarm/superfarm/internal/platform/store"
)

const titleLength = 60

// stored is a conversation's file.
type stored struct {
	api.Conversation
	// Since tells the owner from a later token of the same name.
	Since time.Time `json:"since"`
	// Messages is the chat as the model knows it, without the system prompt and pictures.
	Messages []llm.Message `json:"messages"`
}

type conversation struct {
	opts Options
	// control is held while a turn is started or stopped.
	control sync.Mutex

	mu sync.Mutex
	stored
	removed bool
	changed chan struct{} // closed and replaced at each change
}

func (s *Service) conversation(from stored) *conversation {
	return &conversation{opts: s.opts, stored: from, changed: make(chan struct{})}
}

func (c *conversation) belongsTo(caller *auth.Caller) bool {
	return c.Owner == caller.Name() && c.Since.Equal(caller.Since())
}

func (c *conversation) visibleTo(caller *auth.Caller) bool {
	return c.belongsTo(caller) || caller.Has(api.ScopeAdmin)
}

// head is the conversation as a list shows it.
func (c *conversation) head() api.Conversation {
	v := c.view(math.MaxInt)
	v.Entries, v.Partial = nil, ""
	return v
}

func (c *conversation) view(after int) api.Conversation {
	c.mu.Lock()
	defer c.mu.Unlock()
	v := c.Conversation
	v.Length, v.Settled = len(v.Entries), len(v.Entries)
	if c.openCall() != nil {
		v.Settled--
	}
	v.Entries = slices.Clone(v.Entries[min(max(after, 0), v.Length):])
	return v
}

// openCall returns the call that is under way, which is always the last entry.
func (c *conversation) openCall() *api.EntryCall {
	if len(c.Entries) == 0 {
		return nil
	}
	if call := c.Entries[len(c.Entries)-1].Call; call != nil && unsettled(call.State) {
		return call
	}
	return nil
}

func unsettled(state api.CallState) bool { return state == api.CallPending || state == api.CallRunning }

// await returns once done, which runs under the lock, is true, or ctx has ended.
func (c *conversation) await(ctx context.Context, done func() bool) {
	_ = pause.Until(ctx, &c.mu, &c.changed, done) // the conversation is read as it then is
}

// wake needs the lock. Revisions go by the clock, so that none comes again after a restart.
func (c *conversation) wake() {
	c.Revision = max(c.Revision+1, time.Now().UnixMicro())
	close(c.changed)
	c.changed = make(chan struct{})
}

// change edits the conversation and stores it.
func (c *conversation) change(edit func()) error {
	defer c.opts.Events.Changed(api.TopicConversations)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.Partial, c.Updated = "", store.Now()
	edit()
	c.wake()
	return c.save()
}

// note is an edit that is not worth a write or an event.
func (c *conversation) note(edit func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	edit()
	c.wake()
}

// masked takes secrets out of an entry. Nothing enters a transcript but through it.
func (c *conversation) masked(e api.Entry) api.Entry {
	masker := c.opts.Vault.Masker()
	e.Text = masker.Text(e.Text)
	if e.Call != nil {
		call := *e.Call
		for _, text := range []*string{&call.Tool, &call.Summary, &call.Result, &call.Device} {
			*text = masker.Text(*text)
		}
		// Masker.JSON leaves names and numbers.
		if call.Arguments = masker.JSON(call.Arguments); masker.Finds(string(call.Arguments)) {
			call.Arguments = jsonString(masker.Text(string(call.Arguments)))
		}
		e.Call = &call
	}
	return e
}

// add needs the lock. An entry takes the place of a call that is under way, if it is a call too.
func (c *conversation) add(e api.Entry) {
	e.N, e.Time = len(c.Entries)+1, store.Now()
	if e.Call != nil && c.openCall() != nil {
		last := &c.Entries[len(c.Entries)-1]
		last.Call = c.masked(e).Call
		return
	}
	c.Entries = append(c.Entries, c.masked(e))
}

// remember needs the lock.
func (c *conversation) remember(m llm.Message) {
	c.Messages = append(c.Messages, m.Masked(c.opts.Vault.Masker().Text))
}

func (c *conversation) history() []llm.Message {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.Messages)
}

// begin opens a turn. It needs c.control.
func (c *conversation) begin(text string) error {
	switch head := c.head(); {
	case c.removed:
		return notFound(c.ID)
	case head.State != api.ConversationIdle:
		return api.Errorf(api.CodeBusy, "the Assistant is still answering in task %s; wait for that, or cancel it", head.Task).With("task", head.Task)
	case head.Length >= maxEntries:
		return api.Errorf(api.CodeConflict, "this conversation has reached the limit of %d entries; begin a new one", maxEntries)
	}
	err := c.change(func() {
		c.State, c.Task = api.ConversationAnswering, ""
		c.add(api.Entry{Kind: api.EntryUser, Text: text})
		c.remember(llm.Message{Role: llm.User, Content: text})
		if c.Title == "" {
			c.Title = excerpt.Cut(strings.Join(strings.Fields(c.Entries[0].Text), " "), titleLength)
		}
	})
	if err != nil {
		c.end("", err)
	}
	return err
}

// end closes a turn with its answer or its failure, and the farm's record.
func (c *conversation) end(answer string, failure error) {
	c.giveUpCall()
	err := c.change(func() {
		last := api.Entry{Kind: api.EntryAnswer, Text: answer}
		if failure != nil {
			last = api.Entry{Kind: api.EntryError, Text: failure.Error(), Code: codeOf(failure)}
		}
		record := recordOf(c.Entries)
		c.add(last)
		c.add(api.Entry{Kind: api.EntryRecord, Text: recordLine(record), Record: &record})
		c.Messages = closeCalls(c.Messages)
		if failure != nil {
			answer = "(This turn ended with no answer. " + recordLine(record) + ")"
		}
		c.remember(llm.Message{Role: llm.Assistant, Content: answer})
		c.State = api.ConversationIdle
	})
	if err != nil {
		c.opts.Log.Error("cannot store a conversation", "conversation", c.ID, "error", err)
	}
}

// closeCalls gives a result to each call that has none, since servers refuse a chat with one.
func closeCalls(messages []llm.Message) []llm.Message {
	if len(messages) == 0 {
		return nil
	}
	results := 0
	for results < len(messages)-1 && messages[len(messages)-1-results].Role == llm.Result {
		results++
	}
	calls := messages[len(messages)-1-results].Calls
	for _, call := range calls[min(results, len(calls)):] {
		messages = append(messages, llm.Message{Role: llm.Result, CallID: call.ID, Tool: call.Name, Content: "The turn ended before this had a result."})
	}
	return messages
}

func codeOf(err error) api.Code {
	if code := api.CodeOf(err); code != "" {
		return code
	}
	return api.CodeUnavailable
}
