package mcp

import (
	"context"
	"encoding/json"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/superfarm/superfarm/api"
)

const (
	// statelessRevision is the first in which a server asks by answering, and is called again.
	statelessRevision = "2026-07-28"
	questionKey       = "approval"
)

func (c call) canElicit() bool {
	can := c.req.ClientCapabilities()
	return can != nil && can.Elicitation != nil && (can.Elicitation.Form != nil || can.Elicitation.URL == nil)
}

func (c call) asksByResult() bool { return c.req.ProtocolVersion() >= statelessRevision }

func question(pending api.CallResult) *sdk.ElicitParams {
	return &sdk.ElicitParams{
		Mode: "form", Message: "Super Farm asks for your approval: " + pending.Summary,
		RequestedSchema: json.RawMessage(`{"type":"object","properties":{"approve":{"type":"boolean","title":"Approve"}},"required":["approve"]}`),
	}
}

// answer passes on a yes or a no. A question that was only dismissed stays open in the panel.
func (c call) answer(ctx context.Context, approval string, reply *sdk.ElicitResult) {
	if reply != nil && (reply.Action == "accept" || reply.Action == "decline") {
		// If the gate does not take it, the wait for the call says how things stand.
		_, _ = c.Farm.AnswerElicited(ctx, approval, reply.Action == "accept" && reply.Content["approve"] == true)
	}
}

// askMeanwhile asks the client's user while the call waits, since the panel may answer first.
func (c call) askMeanwhile(ctx context.Context, pending api.CallResult) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		if reply, err := c.req.Session.Elicit(ctx, question(pending)); err == nil {
			c.answer(ctx, pending.Approval, reply)
		}
	}()
	return func() { cancel(); <-done }
}

// askByResult needs no seal on its state: the gate checks both ids against the token.
func askByResult(pending api.CallResult) *sdk.CallToolResult {
	return &sdk.CallToolResult{InputRequests: sdk.InputRequestMap{questionKey: question(pending)}, RequestState: pending.Approval + " " + pending.Handle}
}

// resume takes up a call that askByResult answered.
func (c call) resume(ctx context.Context) (api.CallResult, error) {
	approval, handle, _ := strings.Cut(label(c.req.Params.RequestState), " ")
	reply, _ := c.req.Params.InputResponses[questionKey].(*sdk.ElicitResult)
	c.answer(ctx, approval, reply)
	return c.await(ctx, api.CallResult{State: api.CallPending, Approval: approval, Handle: handle})
}
