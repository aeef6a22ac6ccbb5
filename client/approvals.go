package client

import (
	"context"
	"net/http"
	"strings"

	"github.com/superfarm/superfarm/api"
)

const approvalsPath = "/api/approvals"

func approvalPath(id string) string { return approvalsPath + "/" + segment(id) }

// Tools lists the tools that an AI agent with this token has.
func (c *Client) Tools(ctx context.Context, q api.ToolQuery) (api.ToolList, error) {
	return get[api.ToolList](ctx, c, "/api/ai/tools", query{"toolsets": strings.Join(q.Toolsets, ","), "all": q.All, "plan": q.Plan})
}

// CallTool takes a call through the gate. A refusal, wrong arguments and a
// failure are results, worded for a model, and not errors.
func (c *Client) CallTool(ctx context.Context, req api.CallRequest) (api.CallResult, error) {
	return post[api.CallResult](ctx, c, "/api/ai/calls", req)
}

// SubmitCall is CallTool that waits for no approval and no task. The result names the request, if one was needed.
func (c *Client) SubmitCall(ctx context.Context, req api.CallRequest) (api.CallResult, error) {
	return post[api.CallResult](ctx, c, approvalsPath, req)
}

// Approvals lists requests, newest first: those in a state unless that is "",
// and at most limit, or 100 if that is 0. Only an admin sees those of others.
func (c *Client) Approvals(ctx context.Context, state api.ApprovalState, limit int) (api.ApprovalList, error) {
	return get[api.ApprovalList](ctx, c, approvalsPath, query{"state": string(state), "limit": limit})
}

// Approval returns one request.
func (c *Client) Approval(ctx context.Context, id string) (api.Approval, error) {
	return get[api.Approval](ctx, c, approvalPath(id), nil)
}

// WaitApproval returns a request once it is no longer pending, or after some
// seconds: 45 at most, and 20 if they are 0.
func (c *Client) WaitApproval(ctx context.Context, id string, seconds int) (api.Approval, error) {
	return get[api.Approval](ctx, c, approvalPath(id)+"/wait", query{"timeout": seconds})
}

// Approve says yes to a request, which the daemon then runs.
func (c *Client) Approve(ctx context.Context, id string, req api.ApproveRequest) (api.Approval, error) {
	return post[api.Approval](ctx, c, approvalPath(id)+"/approve", req)
}

// Deny says no to a request.
func (c *Client) Deny(ctx context.Context, id, reason string) (api.Approval, error) {
	return post[api.Approval](ctx, c, approvalPath(id)+"/deny", api.DenyRequest{Reason: reason})
}

// CancelApproval withdraws a pending request.
func (c *Client) CancelApproval(ctx context.Context, id string) (api.Approval, error) {
	return post[api.Approval](ctx, c, approvalPath(id)+"/cancel", nil)
}

// AnswerElicited passes on what the user of an MCP client answered to this
// token's own request. It is refused unless ai.mcp.elicitation is on.
func (c *Client) AnswerElicited(ctx context.Context, id string, approve bool) (api.Approval, error) {
	return post[api.Approval](ctx, c, approvalPath(id)+"/elicited", api.ElicitedRequest{Approve: approve})
}

// EndAgentSession ends an agent's session, with its pending requests and standing grants.
func (c *Client) EndAgentSession(ctx context.Context, session string) (api.SessionEnded, error) {
	return send[api.SessionEnded](ctx, c, http.MethodDelete, approvalsPath+"/sessions/"+segment(session), nil)
}

// StandingGrants lists the remembered approvals and the grants of input.
func (c *Client) StandingGrants(ctx context.Context) (api.StandingGrantList, error) {
	return get[api.StandingGrantList](ctx, c, approvalsPath+"/grants", nil)
}

// RevokeStandingGrant ends a standing grant, and returns it.
func (c *Client) RevokeStandingGrant(ctx context.Context, id string) (api.StandingGrant, error) {
	return send[api.StandingGrant](ctx, c, http.MethodDelete, approvalsPath+"/grants/"+segment(id), nil)
}
