// Package integration_test tests the Assistant through a whole daemon.
package integration_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/platform/llm"
	"github.com/superfarm/superfarm/internal/platform/llm/llmtest"
	"github.com/superfarm/superfarm/lab"
)

func TestMain(m *testing.M) {
	lab.Enclose()
	dt.Main(m)
}

var say, call = llmtest.Say, llmtest.Call

// rig is a farm whose profile m is a scripted model.
type rig struct {
	*dt.Farm
	t     *testing.T
	model *llmtest.Server
}

func newRig(t *testing.T, settings ...string) *rig {
	t.Parallel()
	r := &rig{t: t, model: llmtest.Start(t)}
	r.Farm = dt.Start(t, append(r.model.Settings("m", llm.OpenAI), append(settings, "android.runtime=sim")...)...)
	return r
}

// send begins a conversation in which the model follows a script.
func (r *rig) send(text string, script ...llmtest.Reply) (id string) {
	r.t.Helper()
	r.model.Script(script...)
	id = dt.Must(r.NewConversation(r.t.Context(), api.ConversationRequest{}))(r.t).ID
	dt.Must(r.SendMessage(r.t.Context(), id, text))(r.t)
	return id
}

func (r *rig) until(id string, done func(api.Conversation) bool) api.Conversation {
	r.t.Helper()
	for c := (api.Conversation{ID: id}); ; {
		c.Settled = 0
		if c = dt.Must(r.FollowConversation(r.t.Context(), c))(r.t); done(c) {
			return c
		} else if c.State == api.ConversationIdle {
			r.t.Fatalf("it has ended:\n%s", outline(c))
		}
	}
}

func (r *rig) ended(id string) api.Conversation {
	r.t.Helper()
	return r.until(id, func(c api.Conversation) bool { return c.State == api.ConversationIdle })
}

// waiting returns the id of the request that a conversation waits for.
func (r *rig) waiting(id string) string {
	r.t.Helper()
	c := r.until(id, func(c api.Conversation) bool { return c.State == api.ConversationWaiting })
	return c.Entries[c.Settled].Call.Approval
}

func (r *rig) ask(text string, script ...llmtest.Reply) api.Conversation {
	r.t.Helper()
	return r.ended(r.send(text, script...))
}

func (r *rig) lastChat() llmtest.Chat {
	chats := r.model.Chats()
	return chats[len(chats)-1]
}

func (r *rig) androids() int {
	return len(dt.Must(r.Instances(r.t.Context(), "all"))(r.t).Instances)
}

func outline(c api.Conversation) string {
	var b strings.Builder
	for _, e := range c.Entries {
		if call := e.Call; call != nil {
			fmt.Fprintf(&b, "tool %s %s: %s %s\n", call.Tool, call.State, strings.Join(strings.Fields(string(call.Arguments)), " "), call.Result)
		} else {
			fmt.Fprintf(&b, "%s: %s\n", e.Kind, e.Text)
		}
	}
	return b.String()
}

// has fails unless the conversation's outline has these parts, in order.
func (r *rig) has(c api.Conversation, parts ...string) {
	r.t.Helper()
	rest := outline(c)
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			r.t.Errorf("no %q in its place in:\n%s", part, outline(c))
			return
		}
	}
}
