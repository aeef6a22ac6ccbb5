package runner

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"time"

	acp "github.com/coder/acp-go-sdk"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/bridge/wire"
	"github.com/superfarm/superfarm/internal/platform/excerpt"
	"github.com/superfarm/superfarm/internal/platform/mask"
	"github.com/superfarm/superfarm/internal/platform/version"
)

const (
	// greetingTime is how long an agent has to start and open a session.
	greetingTime = 2 * time.Minute
	maxLastWords = 2000
	maxTitle     = 600
)

// turn is one prompt to one agent, from the start of its process to the end.
type turn struct {
	agent *Agent
	keys  *mask.Masker
	peer  *wire.Conn
	files *workCopy

	mu      sync.Mutex
	speech  *mask.Stream // a key may come in pieces
	calls   map[acp.ToolCallId]*toolCall
	asked   int
	answers map[int]chan bool
}

var errHungUp = api.Errorf(api.CodeCancelled, "it was cancelled")

func (t *turn) run(ctx context.Context, prompt string) error {
	t.speech, t.calls, t.answers = t.keys.Stream(), map[acp.ToolCallId]*toolCall{}, map[int]chan bool{}
	p, err := t.agent.start(t.files)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() { // until the connection is closed
		defer cancel(errHungUp)
		t.listen()
	}()
	// An agent that has stopped reading would hold up the protocol's writes for good.
	defer context.AfterFunc(ctx, func() { time.AfterFunc(partingTime, func() { p.in.Close() }) })()
	conn := acp.NewClientSideConnection(t, p.in, p.out)
	conn.SetLogger(slog.New(slog.DiscardHandler))
	err = t.converse(ctx, conn, prompt)
	t.tell(api.AgentEvent{})
	hungUp := false
	select {
	case <-conn.Done():
		hungUp = true
	default:
	}
	byItself := p.stop()
	refusal, refused := errors.AsType[*acp.RequestError](err)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err == nil || api.CodeOf(err) != "":
		return err
	case refused && !hungUp && (refusal.Code != internalError || !byItself || p.cmd.ProcessState.Success()):
		t.lastWords(refusal.Error())
		return api.Errorf(api.CodeCommandFailed, "the agent %s refused, and its last message says why; if it wants a sign-in, give it its keys in bridge.yaml", t.agent.Name)
	}
	return t.crashed(p, byItself)
}

// internalError is also what the SDK makes of a connection that has broken.
const internalError = -32603

// lastWords go into the task's report. Its error is seen by all who read tasks, and they may quote the files.
func (t *turn) lastWords(text string) {
	if text = t.keys.Text(text); text != "" {
		t.tell(api.AgentEvent{Kind: api.AgentNote, Text: "The agent's last words follow."})
		t.tell(api.AgentEvent{Kind: api.AgentSaid, Text: strings.ToValidUTF8(text[max(0, len(text)-maxLastWords):], "")})
		t.tell(api.AgentEvent{})
	}
}

func (t *turn) crashed(p *process, byItself bool) error {
	how, said, advice := "stopped speaking the protocol", p.stderr.String(), ""
	if byItself {
		how = "ended (" + p.cmd.ProcessState.String() + ")"
	}
	if lower := strings.ToLower(said); !t.agent.Unconfined && (strings.Contains(lower, "permission denied") || strings.Contains(lower, "cannot find module")) {
		advice = "; it is confined, so list what it needs under read or write in bridge.yaml"
	}
	t.lastWords(said)
	return api.Errorf(api.CodeCommandFailed, "the agent %s %s before it had finished%s", t.agent.Name, how, advice)
}

func (t *turn) converse(ctx context.Context, conn *acp.ClientSideConnection, prompt string) error {
	greeting, cancel := context.WithTimeout(ctx, greetingTime)
	defer cancel()
	// With no capabilities: the agent works on its copy by itself, and gets no terminal from here.
	hello, err := conn.Initialize(greeting, acp.InitializeRequest{
		ProtocolVersion: acp.ProtocolVersionNumber, ClientInfo: &acp.Implementation{Name: "superfarm", Version: version.Version},
	})
	var session acp.NewSessionResponse
	if err == nil && hello.ProtocolVersion != acp.ProtocolVersionNumber {
		return api.Errorf(api.CodeCommandFailed, "the agent %s speaks version %d of the protocol, and the bridge version %d", t.agent.Name, hello.ProtocolVersion, acp.ProtocolVersionNumber)
	} else if err == nil {
		session, err = conn.NewSession(greeting, acp.NewSessionRequest{Cwd: t.files.work(), McpServers: []acp.McpServer{}})
	}
	if err != nil && greeting.Err() != nil {
		return api.Errorf(api.CodeTimeout, "the agent %s opened no session in %s; its command must make it speak the Agent Client Protocol on stdin and stdout", t.agent.Name, greetingTime)
	} else if err != nil {
		return err
	}
	reply, err := conn.Prompt(ctx, acp.PromptRequest{SessionId: session.SessionId, Prompt: []acp.ContentBlock{acp.TextBlock(prompt)}})
	if err == nil && reply.StopReason != acp.StopReasonEndTurn {
		return api.Errorf(api.CodeCommandFailed, "the agent %s stopped before it had finished, giving the reason %.20q", t.agent.Name, t.keys.Text(string(reply.StopReason)))
	}
	return err
}

// listen hands on the daemon's answers until it hangs up.
func (t *turn) listen() {
	for {
		m, err := t.peer.Receive()
		if err != nil || m.Answer == nil {
			return
		}
		t.mu.Lock()
		if waiting := t.answers[m.Answer.ID]; waiting != nil {
			waiting <- m.Answer.Allowed
			delete(t.answers, m.Answer.ID)
		}
		t.mu.Unlock()
	}
}

// tell sends an event, after whatever the agent has said before it. One of no kind only ends that.
func (t *turn) tell(e api.AgentEvent) {
	t.mu.Lock()
	defer t.mu.Unlock()
	said := ""
	if e.Kind == api.AgentSaid {
		e.Text = t.speech.Add(e.Text)
	} else {
		said, e.Text = t.speech.Flush(), excerpt.Cut(t.keys.Text(e.Text), maxTitle)
	}
	for _, e := range []api.AgentEvent{{Kind: api.AgentSaid, Text: said}, e} {
		if e.Text != "" {
			_ = t.peer.Send(wire.Message{Event: &e}) // listen notices a broken connection
		}
	}
}
