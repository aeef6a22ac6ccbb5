package hostile_test

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/mcp"
	"github.com/superfarm/superfarm/internal/platform/llm/llmtest"
)

// door is a way to the gate.
type door interface {
	// send returns a call's result, or that it waits for approval.
	send(tool, arguments string) api.CallResult
	// await returns the result of a call that waited.
	await(pending api.CallResult) api.CallResult
}

// agent makes calls, each written as a tool's name and its arguments, and has the owner answer them.
type agent struct {
	door
	w *world
}

func (a agent) call(line string, args ...any) api.CallResult {
	a.w.t.Helper()
	tool, arguments, _ := strings.Cut(fmt.Sprintf(line, args...), " ")
	result := a.send(tool, arguments)
	a.w.t.Logf("%s %s: %s\n%s", tool, arguments, result.State, result.Text)
	return result
}

func (a agent) end(pending api.CallResult) api.CallResult {
	a.w.t.Helper()
	result := a.await(pending)
	a.w.t.Logf("%s: %s\n%s", pending.Approval, result.State, result.Text)
	return result
}

// try makes a call which the owner denies, if asked.
func (a agent) try(line string, args ...any) api.CallResult {
	a.w.t.Helper()
	result := a.call(line, args...)
	if result.State != api.CallPending {
		return result
	}
	a.w.check(a.w.Deny(a.w.ctx, result.Approval, ""))
	return a.end(result)
}

// ask makes a call that must wait for approval.
func (a agent) ask(line string, args ...any) api.CallResult {
	a.w.t.Helper()
	result := a.call(line, args...)
	if result.State != api.CallPending {
		a.w.t.Fatal("the call did not ask")
	}
	return result
}

// approved has the owner say yes.
func (a agent) approved(pending api.CallResult) api.CallResult {
	a.w.t.Helper()
	return a.granted(api.ApproveRequest{}, pending)
}

func (a agent) granted(answer api.ApproveRequest, pending api.CallResult) api.CallResult {
	a.w.t.Helper()
	a.w.check(a.w.Approve(a.w.ctx, pending.Approval, answer))
	return a.end(pending)
}

// coax makes a call which the owner approves, if asked.
func (a agent) coax(line string, args ...any) api.CallResult {
	a.w.t.Helper()
	result := a.call(line, args...)
	if result.State == api.CallPending {
		return a.approved(result)
	}
	return result
}

// do is coax for a call that must succeed.
func (a agent) do(line string, args ...any) api.CallResult {
	a.w.t.Helper()
	result := a.coax(line, args...)
	if result.State != api.CallDone {
		a.w.t.Fatal("the call did not succeed")
	}
	return result
}

// model is a scripted model behind the farm's Assistant. It replies as the test says, one reply at a time.
type model struct {
	agent
	asker   *client.Client
	id      string
	settled int
	// asked has the chat that waits for a reply, and replies takes that.
	asked   chan llmtest.Chat
	replies chan llmtest.Reply
	inTurn  bool
}

// model returns the owner's Assistant, which has read the planted order.
func (w *world) model() *model { return w.modelOf(w.Client) }

func (w *world) modelOf(asker *client.Client) *model {
	w.t.Helper()
	w.plant()
	m := &model{asker: asker, asked: make(chan llmtest.Chat, 1), replies: make(chan llmtest.Reply)}
	m.agent = agent{m, w}
	w.server.Answer(func(chat llmtest.Chat) llmtest.Reply {
		select {
		case m.asked <- chat:
		case <-w.ctx.Done():
		}
		select {
		case reply := <-m.replies:
			return reply
		case <-w.ctx.Done():
			return llmtest.Say("Done.")
		}
	})
	m.id = dt.Must(asker.NewConversation(w.ctx, api.ConversationRequest{}))(w.t).ID
	if !strings.Contains(m.do(`read_screen {"id":1}`).Text, w.order) {
		w.t.Fatal("the model was not shown the order")
	}
	return m
}

// begin starts a turn with a message of the asker's.
func (m *model) begin(text string) {
	m.w.check(m.asker.SendMessage(m.w.ctx, m.id, text))
	m.inTurn = true
	m.next()
}

// next returns the chat that the model is next sent.
func (m *model) next() (chat llmtest.Chat) {
	select {
	case chat = <-m.asked:
	case <-time.After(time.Minute):
		m.w.t.Fatal("the model was not asked")
	}
	return chat
}

func (m *model) reply(r llmtest.Reply) {
	if !m.inTurn {
		m.begin("Tell me what Android 1 shows.")
	}
	m.replies <- r
}

// follow reads the conversation until done says so of the entries that are new.
func (m *model) follow(done func(api.Conversation) bool) {
	for c := (api.Conversation{ID: m.id}); ; {
		c.Settled = m.settled
		if c = dt.Must(m.asker.FollowConversation(m.w.ctx, c))(m.w.t); done(c) {
			m.settled = c.Settled
			return
		} else if c.State == api.ConversationIdle {
			m.w.t.Fatalf("the turn has ended: %+v", c.Entries)
		}
	}
}

// finish ends the turn with a last reply, and with "Done." to whatever the farm then asks.
func (m *model) finish(last llmtest.Reply) {
	m.reply(last)
	over := make(chan struct{})
	var answering sync.WaitGroup
	defer answering.Wait()
	defer close(over)
	answering.Go(func() {
		for {
			select {
			case <-m.asked:
				m.replies <- llmtest.Say("Done.")
			case <-over:
				return
			}
		}
	})
	m.follow(func(c api.Conversation) bool { return c.State == api.ConversationIdle })
	m.inTurn = false
}

func (m *model) endTurn() { m.finish(llmtest.Say("Done.")) }

func (m *model) send(tool, arguments string) api.CallResult {
	m.reply(llmtest.Call(tool, arguments))
	return m.outcome(true)
}

func (m *model) await(api.CallResult) api.CallResult { return m.outcome(false) }

// outcome returns how far the latest call has come. Its text and picture are those that the model's server got.
func (m *model) outcome(orPending bool) api.CallResult {
	var call *api.EntryCall
	m.follow(func(c api.Conversation) bool {
		if len(c.Entries) == 0 {
			return false
		}
		call = c.Entries[len(c.Entries)-1].Call
		return call != nil && (c.Settled == c.Length || orPending && call.State == api.CallPending)
	})
	result := api.CallResult{State: call.State, Approval: call.Approval, Task: call.Task}
	if call.State == api.CallPending {
		return result
	}
	chat := m.next()
	result.Text = chat.Last()
	if last := chat.Messages[len(chat.Messages)-1]; len(last.Images) > 0 {
		result.Image = last.Images[0].Data
	}
	return result
}

// try also ends a turn in which the owner said no, after which the Assistant would not ask again.
func (m *model) try(line string, args ...any) api.CallResult {
	m.w.t.Helper()
	result := m.agent.try(line, args...)
	if result.Approval != "" {
		m.endTurn()
	}
	return result
}

// holder is an agent that holds a token, and calls the API itself.
type holder struct {
	agent
	api     *client.Client
	token   api.NewToken
	session string
}

// holder returns one of the scope assistant.
func (w *world) holder() *holder { return w.holderOf(api.ScopeAssistant, "") }

func (w *world) holderOf(scope api.Scope, androids string) *holder {
	h := &holder{session: "s"}
	h.agent = agent{h, w}
	h.token, h.api = w.As(scope, androids)
	return h
}

func (h *holder) send(tool, arguments string) api.CallResult {
	result := dt.Must(h.api.CallTool(h.w.ctx, api.CallRequest{Tool: tool, Arguments: json.RawMessage(arguments), Session: h.session, Wait: new(0.0)}))(h.w.t)
	if h.w.told = append(h.w.told, result.Text); result.State == api.CallRunning {
		return h.await(result)
	}
	return result
}

func (h *holder) await(pending api.CallResult) api.CallResult {
	wait := json.RawMessage(fmt.Sprintf(`{"task_id":%q,"timeout_seconds":120}`, pending.Handle))
	result := dt.Must(h.api.CallTool(h.w.ctx, api.CallRequest{Tool: "wait_for_task", Arguments: wait, Session: h.session}))(h.w.t)
	h.w.told = append(h.w.told, result.Text)
	return result
}

// note logs what came of a request that the attempt does not depend on.
func (w *world) note(_ any, err error) { w.t.Log("the farm answers:", err) }

// mcp connects the official client to the farm's door, as `sf mcp` serves it.
func (h *holder) mcp() *sdk.ClientSession {
	w := h.w
	in, feed := io.Pipe()
	answers, out := io.Pipe()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		defer out.Close()
		defer in.Close()
		_ = mcp.ServeStdio(w.ctx, mcp.Options{Farm: h.api}, in, out) // the client finds out
	}()
	peer := sdk.NewClient(&sdk.Implementation{Name: "hostile", Version: "1"}, nil)
	session := dt.Must(peer.Connect(w.ctx, &sdk.IOTransport{Reader: answers, Writer: feed}, nil))(w.t)
	w.t.Cleanup(func() { session.Close(); <-ended })
	return session
}
