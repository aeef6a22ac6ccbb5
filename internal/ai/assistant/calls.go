package assistant

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/fence"
	"github.com/superfarm/superfarm/internal/platform/llm"
)

// label is what approval cards and the audit log call the Assistant.
const label = "Assistant"

// offer asks the gate what tools the asker's agent has.
func (t *turn) offer() error {
	list, err := t.Gate.Tools(t.asker, api.ToolQuery{Plan: t.c.Plan})
	t.classes, t.planning = map[string]api.ToolClass{}, list.Plan
	for _, tool := range list.Tools {
		t.classes[tool.Name] = tool.Class
		if tool.Name != "screenshot" || t.model.Vision {
			t.tools = append(t.tools, llm.Tool{Name: tool.Name, Description: tool.Description, Parameters: tool.InputSchema})
		}
	}
	return err
}

// callAll makes a reply's calls, one after the other.
func (t *turn) callAll(ctx context.Context, reply llm.Message) error {
	if err := t.say(api.EntryModel, reply.Content); err != nil {
		return err
	}
	t.c.note(func() { t.c.remember(reply) })
	for _, call := range reply.Calls {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if t.calls++; t.calls > t.limits.MaxToolCalls {
			return limitReached("max_tool_calls", t.limits.MaxToolCalls, "tool calls")
		}
		if err := t.call(ctx, call); err != nil {
			return err
		}
	}
	return nil
}

func (t *turn) call(ctx context.Context, call llm.Call) error {
	arguments, wellFormed := call.Object()
	shown := api.EntryCall{Tool: call.Name, Arguments: arguments, Class: t.classes[call.Name], State: api.CallRunning}
	result := api.CallResult{State: api.CallRefused, Class: shown.Class}
	if !wellFormed {
		shown.Arguments = jsonString(call.Arguments)
		result.Text = "Nothing ran. The arguments are not a JSON object. Call again with one."
	} else if earlier, declined := t.repeats.declined(shown); declined {
		result.Summary, result.Text = earlier.Summary, "Nothing ran. The operator was asked for this already, and did not approve it. Tell them so."
	} else {
		var err error
		if result, err = t.pass(ctx, shown); err != nil {
			return err
		}
	}
	shown = withResult(shown, result)
	times := t.repeats.count(shown)
	message := llm.Message{Role: llm.Result, CallID: call.ID, Tool: call.Name, Content: result.Text}
	switch {
	case len(result.Image) > 0 && t.model.Vision:
		t.picture = llm.Message{CallID: call.ID, Images: []llm.Image{{Type: result.ImageType, Data: result.Image}}}
	case len(result.Image) > 0:
		message.Content = "You cannot see pictures; use read_screen.\n" + message.Content
	case times > 1:
		message.Content = "You have made this call before, with the same result. Do something else, or answer.\n" + message.Content
	}
	if err := t.show(shown, message); err != nil || times < maxRepeats {
		return err
	}
	return api.Errorf(api.CodeRefused, "the model is going round in circles: it made the same call %d times, with the same result; word the request differently, or use a larger model", times)
}

// pass takes a call through the gate, and waits for its end. The gate decides
// as it does for any agent: that the asker could approve counts for nothing.
func (t *turn) pass(ctx context.Context, shown api.EntryCall) (result api.CallResult, err error) {
	request := api.CallRequest{
		Tool: shown.Tool, Arguments: shown.Arguments, Session: t.c.ID, Caller: label, Plan: t.c.Plan, MaxChars: t.limits.MaxResultChars, Wait: new(0.0),
	}
	err = t.timed(ctx, func(ctx context.Context) (err error) {
		// First, so that after a crash the record has every call that may have run.
		if err := t.show(shown); err != nil {
			return err
		}
		if result, err = t.Gate.Call(ctx, t.asker, request); err != nil {
			// With no handle, this is the only way to withdraw what it may have asked for.
			_, _ = t.Gate.EndSession(auth.Daemon(), t.c.ID)
		}
		return err
	})
	if err != nil || !unsettled(result.State) {
		return result, err
	}
	handle := result.Handle
	defer t.Gate.Abandon(t.asker, t.c.ID, handle)
	// The gate's text is then for an agent that has to poll.
	progress := func(now api.CallResult) {
		now.Text = ""
		_ = t.show(withResult(shown, now)) // a write that fails here fails again at the call's end
	}
	progress(result)
	if result.State == api.CallPending {
		_, _ = t.Gate.Wait(ctx, t.asker, result.Approval) // Await tells how that went
	}
	err = t.timed(ctx, func(ctx context.Context) (err error) {
		result, err = t.Gate.Await(ctx, t.asker, request, handle, progress)
		return err
	})
	return result, err
}

func withResult(call api.EntryCall, r api.CallResult) api.EntryCall {
	call.Class, call.Summary, call.State, call.Approval, call.Task, call.Image = r.Class, r.Summary, r.State, r.Approval, r.Task, len(r.Image) > 0
	if r.Tool != "" && r.Tool != call.Tool {
		// The tools for tasks can answer with an earlier call's result, which did not run again.
		call.Class, call.Summary, call.Approval = api.ToolRead, "Look up an earlier call: "+r.Summary, ""
	}
	call.Result, call.Device = fence.Split(r.Text)
	return call
}

// show stores how far a call has come and, at its end, the result for the model.
func (t *turn) show(call api.EntryCall, result ...llm.Message) error {
	return t.c.change(func() {
		t.c.add(api.Entry{Kind: api.EntryTool, Call: &call})
		for _, m := range result {
			t.c.remember(m)
		}
		if t.c.State = api.ConversationAnswering; call.State == api.CallPending {
			t.c.State = api.ConversationWaiting
		}
	})
}

// giveUpCall says what is known of a call whose end nobody waits for any more.
func (c *conversation) giveUpCall() {
	v := c.view(0)
	if v.Settled == v.Length {
		return
	}
	call := *v.Entries[v.Settled].Call
	call.State, call.Result = api.CallUnfinished, "The turn ended while this ran. It may have taken effect."
	card, err := c.opts.Gate.Approval(context.Background(), auth.Daemon(), call.Approval)
	switch {
	case err == nil && slices.Contains([]api.ApprovalState{api.ApprovalDenied, api.ApprovalExpired}, card.State):
		call.State, call.Result = api.CallRefused, "Nothing ran. The turn ended, and the request was not approved."
	case call.Class == api.ToolRead:
		call.State, call.Result = api.CallFailed, "The turn ended before this had a result."
	}
	c.note(func() { c.add(api.Entry{Kind: api.EntryTool, Call: &call}) })
}

func jsonString(text string) json.RawMessage {
	quoted, _ := json.Marshal(text) // any string has a form
	return quoted
}
