package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	acp "github.com/coder/acp-go-sdk"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/bridge/wire"
	"github.com/superfarm/superfarm/internal/platform/excerpt"
	"github.com/superfarm/superfarm/internal/workdir/tree"
)

// What follows is the client's side of the protocol: what an agent can ask of a turn.

const (
	maxDetail = 256 << 10
	// maxCalls is how many unfinished tool calls are remembered.
	maxCalls = 256
)

// toolCall is what an agent has said of one use of a tool. A later message gives only what has changed.
type toolCall struct {
	kind                   acp.ToolKind
	title, input, contents string
}

// update returns a tool call as it now stands.
func (t *turn) update(u acp.ToolCallUpdate) toolCall {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := cmp.Or(t.calls[u.ToolCallId], new(toolCall))
	if kind, ok := u.Kind.Value(); ok {
		c.kind = kind
	}
	if title, ok := u.Title.Value(); ok {
		c.title = excerpt.Cut(t.keys.Text(t.relative(title)), maxDetail)
	}
	if input, ok := u.RawInput.Value(); ok {
		c.input = excerpt.Cut(t.keys.Text(t.relative(string(input))), maxDetail)
	}
	if contents, ok := u.Content.Value(); ok {
		c.contents = excerpt.Cut(t.describe(contents), maxDetail)
	}
	if status, _ := u.Status.Value(); status == acp.ToolCallStatusCompleted || status == acp.ToolCallStatusFailed {
		delete(t.calls, u.ToolCallId)
	} else if len(t.calls) < maxCalls {
		t.calls[u.ToolCallId] = c
	}
	return *c
}

// relative writes the paths of the copy as the workdir's users know them.
func (t *turn) relative(text string) string { return strings.ReplaceAll(text, t.files.work()+"/", "") }

func (t *turn) describe(contents []acp.ToolCallContent) string {
	var parts []string
	for _, c := range contents {
		switch {
		case c.Diff != nil:
			// Masked first, since a diff breaks up a key of many lines.
			before, after := t.keys.Text(*cmp.Or(c.Diff.OldText, new(""))), t.keys.Text(c.Diff.NewText)
			parts = append(parts, tree.Diff(t.relative(c.Diff.Path), []byte(before), []byte(after)))
		case c.Content != nil && c.Content.Content.Text != nil:
			parts = append(parts, c.Content.Content.Text.Text)
		}
	}
	return t.keys.Text(strings.Join(parts, "\n"))
}

func (t *turn) SessionUpdate(_ context.Context, n acp.SessionNotification) error {
	switch u := n.Update; {
	case u.AgentMessageChunk != nil && u.AgentMessageChunk.Content.Text != nil:
		t.tell(api.AgentEvent{Kind: api.AgentSaid, Text: u.AgentMessageChunk.Content.Text.Text})
	case u.ToolCall != nil:
		t.tell(api.AgentEvent{Kind: api.AgentDid, Text: t.update(asUpdate(u.ToolCall)).title})
	case u.ToolCallUpdate != nil:
		t.update(asUpdate(u.ToolCallUpdate))
	}
	return nil
}

// asUpdate converts between the SDK's three types for what has one shape on the wire.
func asUpdate(call any) (u acp.ToolCallUpdate) {
	if text, err := json.Marshal(call); err == nil {
		_ = json.Unmarshal(text, &u) // what is not understood stays unset
	}
	return u
}

var kinds = []acp.ToolKind{
	acp.ToolKindRead, acp.ToolKindEdit, acp.ToolKindDelete, acp.ToolKindMove, acp.ToolKindSearch, acp.ToolKindExecute, acp.ToolKindFetch, acp.ToolKindSwitchMode,
}

// RequestPermission never chooses an option that lasts: each use of a tool is asked for anew.
func (t *turn) RequestPermission(ctx context.Context, req acp.RequestPermissionRequest) (acp.RequestPermissionResponse, error) {
	call := t.update(req.ToolCall)
	if !slices.Contains(kinds, call.kind) {
		call.kind = acp.ToolKindOther
	}
	want := acp.PermissionOptionKindRejectOnce
	if t.ask(ctx, wire.Ask{Kind: string(call.kind), Title: call.title, Detail: strings.TrimSpace(call.contents + "\n" + call.input)}) {
		want = acp.PermissionOptionKindAllowOnce
	}
	if i := slices.IndexFunc(req.Options, func(o acp.PermissionOption) bool { return o.Kind == want }); i >= 0 && ctx.Err() == nil {
		return acp.RequestPermissionResponse{Outcome: acp.NewRequestPermissionOutcomeSelected(req.Options[i].OptionId)}, nil
	}
	if want == acp.PermissionOptionKindAllowOnce {
		t.tell(api.AgentEvent{Kind: api.AgentNote, Text: "The agent offered no way to allow this only once, so it was not allowed."})
	}
	return acp.RequestPermissionResponse{Outcome: acp.NewRequestPermissionOutcomeCancelled()}, nil
}

func (t *turn) ask(ctx context.Context, question wire.Ask) (allowed bool) {
	t.tell(api.AgentEvent{})
	answer := make(chan bool, 1)
	t.mu.Lock()
	t.asked++
	question.ID, t.answers[t.asked] = t.asked, answer
	t.mu.Unlock()
	if t.peer.Send(wire.Message{Ask: &question}) != nil {
		return false
	}
	select {
	case allowed = <-answer:
	case <-ctx.Done():
		_ = t.peer.Send(wire.Message{Ask: &wire.Ask{ID: question.ID}}) // it expires anyway
	}
	return allowed
}

// The bridge offers an agent no files, terminal or forms.

func (*turn) ReadTextFile(context.Context, acp.ReadTextFileRequest) (acp.ReadTextFileResponse, error) {
	return acp.ReadTextFileResponse{}, acp.NewMethodNotFound(acp.ClientMethodFsReadTextFile)
}

func (*turn) WriteTextFile(context.Context, acp.WriteTextFileRequest) (acp.WriteTextFileResponse, error) {
	return acp.WriteTextFileResponse{}, acp.NewMethodNotFound(acp.ClientMethodFsWriteTextFile)
}

func (*turn) CreateTerminal(context.Context, acp.CreateTerminalRequest) (acp.CreateTerminalResponse, error) {
	return acp.CreateTerminalResponse{}, acp.NewMethodNotFound(acp.ClientMethodTerminalCreate)
}

func (*turn) KillTerminal(context.Context, acp.KillTerminalRequest) (acp.KillTerminalResponse, error) {
	return acp.KillTerminalResponse{}, acp.NewMethodNotFound(acp.ClientMethodTerminalKill)
}

func (*turn) TerminalOutput(context.Context, acp.TerminalOutputRequest) (acp.TerminalOutputResponse, error) {
	return acp.TerminalOutputResponse{}, acp.NewMethodNotFound(acp.ClientMethodTerminalOutput)
}

func (*turn) ReleaseTerminal(context.Context, acp.ReleaseTerminalRequest) (acp.ReleaseTerminalResponse, error) {
	return acp.ReleaseTerminalResponse{}, acp.NewMethodNotFound(acp.ClientMethodTerminalRelease)
}

func (*turn) WaitForTerminalExit(context.Context, acp.WaitForTerminalExitRequest) (acp.WaitForTerminalExitResponse, error) {
	return acp.WaitForTerminalExitResponse{}, acp.NewMethodNotFound(acp.ClientMethodTerminalWaitForExit)
}

func (*turn) CreateElicitation(context.Context, acp.CreateElicitationRequest) (acp.CreateElicitationResponse, error) {
	return acp.CreateElicitationResponse{}, acp.NewMethodNotFound(acp.ClientMethodElicitationCreate)
}

func (*turn) CompleteElicitation(context.Context, acp.CompleteElicitationNotification) error {
	return nil
}
