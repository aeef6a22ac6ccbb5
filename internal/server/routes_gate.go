package server

import (
	"cmp"
	"context"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/gate"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

type toolQuery struct {
	Toolsets []string `query:"toolsets" maxItems:"16" doc:"The default is farm."`
	All      bool     `query:"all" doc:"Also those that are refused."`
	Plan     bool     `query:"plan" doc:"As in plan mode."`
}

type approvalQuery struct {
	State api.ApprovalState `query:"state" enum:"pending,approved,denied,expired"`
	Limit int               `query:"limit" minimum:"0" maximum:"2000" doc:"The default is 100."`
}

type oneApproval struct {
	ID string `path:"id"`
}

type approvalWait struct {
	ID      string  `path:"id"`
	Timeout float64 `query:"timeout" default:"20" minimum:"0" maximum:"45" doc:"Seconds to wait for an answer."`
}

// approvalAnswer is a request's id, with a body that may be left out.
type approvalAnswer[T any] struct {
	ID   string `path:"id"`
	Body *T
}

// throughGate mounts a route that hands a call to the gate, which writes the audit log's line itself.
func throughGate(s *Server, r route, do func(*gate.Gate, context.Context, *auth.Caller, api.CallRequest) (api.CallResult, error)) {
	r.bulky = true
	handle(s, r, func(ctx context.Context, caller *auth.Caller, in *body[api.CallRequest]) (api.CallResult, error) {
		x := exchangeOf(ctx)
		in.Body.Caller = cmp.Or(in.Body.Caller, x.r.Header.Get("X-SF-Caller"))
		result, err := do(s.Gate, gate.From(ctx, x.address), caller, in.Body)
		x.recorded = err == nil
		return result, err
	})
}

func (s *Server) addGateRoutes() {
	handle(s, route{id: "list-tools", pattern: "GET /api/ai/tools", scope: scopeAny, summary: "List the tools that an agent has"},
		func(_ context.Context, caller *auth.Caller, in *toolQuery) (api.ToolList, error) {
			return s.Gate.Tools(caller, api.ToolQuery(*in))
		})
	throughGate(s, route{id: "call-tool", pattern: "POST /api/ai/calls", scope: scopeAny, summary: "Call a tool through the gate"}, (*gate.Gate).Call)
	throughGate(s, route{id: "submit-call", pattern: "POST /api/approvals", scope: scopeAny, summary: "Call a tool without waiting for its approval"}, (*gate.Gate).Submit)

	handle(s, route{id: "list-approvals", pattern: "GET /api/approvals", scope: scopeAny, summary: "List requests for approval: the caller's own or, for an admin, all"},
		func(ctx context.Context, caller *auth.Caller, in *approvalQuery) (api.ApprovalList, error) {
			return s.Gate.Approvals(ctx, caller, in.State, in.Limit)
		})
	handle(s, route{id: "get-approval", pattern: "GET /api/approvals/{id}", scope: scopeAny, summary: "Read a request for approval"},
		func(ctx context.Context, caller *auth.Caller, in *oneApproval) (api.Approval, error) {
			return s.Gate.Approval(ctx, caller, in.ID)
		})
	handle(s, route{id: "wait-approval", pattern: "GET /api/approvals/{id}/wait", scope: scopeAny, summary: "Wait for a request to be answered"},
		func(ctx context.Context, caller *auth.Caller, in *approvalWait) (api.Approval, error) {
			patience, cancel := context.WithTimeout(ctx, time.Duration(in.Timeout*float64(time.Second)))
			defer cancel()
			return s.Gate.Wait(patience, caller, in.ID)
		})

	handle(s, route{id: "approve", pattern: "POST /api/approvals/{id}/approve", scope: api.ScopeAdmin, summary: "Approve a request, which then runs"},
		func(ctx context.Context, caller *auth.Caller, in *approvalAnswer[api.ApproveRequest]) (api.Approval, error) {
			return s.Gate.Approve(ctx, caller, in.ID, *cmp.Or(in.Body, new(api.ApproveRequest)))
		})
	handle(s, route{id: "deny", pattern: "POST /api/approvals/{id}/deny", scope: api.ScopeAdmin, summary: "Deny a request"},
		func(ctx context.Context, caller *auth.Caller, in *approvalAnswer[api.DenyRequest]) (api.Approval, error) {
			return s.Gate.Deny(ctx, caller, in.ID, cmp.Or(in.Body, new(api.DenyRequest)).Reason)
		})
	handle(s, route{id: "cancel-approval", pattern: "POST /api/approvals/{id}/cancel", scope: scopeAny, summary: "Withdraw a request"},
		func(ctx context.Context, caller *auth.Caller, in *oneApproval) (api.Approval, error) {
			return s.Gate.Cancel(ctx, caller, in.ID)
		})
	handle(s, route{id: "answer-elicited", pattern: "POST /api/approvals/{id}/elicited", scope: scopeAny, summary: "Pass on an MCP client's answer to its own request, if ai.mcp.elicitation is on"},
		func(ctx context.Context, caller *auth.Caller, in *struct {
			ID   string `path:"id"`
			Body api.ElicitedRequest
		},
		) (api.Approval, error) {
			return s.Gate.Elicited(ctx, caller, in.ID, in.Body.Approve)
		})

	handle(s, route{id: "end-agent-session", pattern: "DELETE /api/approvals/sessions/{session}", scope: scopeAny, summary: "End an agent's session"},
		func(_ context.Context, caller *auth.Caller, in *struct {
			Session string `path:"session"`
		},
		) (api.SessionEnded, error) {
			return s.Gate.EndSession(caller, in.Session)
		})
	handle(s, route{id: "list-standing-grants", pattern: "GET /api/approvals/grants", scope: scopeAny, summary: "List remembered approvals and grants of input"},
		func(_ context.Context, caller *auth.Caller, _ *none) (api.StandingGrantList, error) {
			return s.Gate.Grants(caller)
		})
	handle(s, route{id: "revoke-standing-grant", pattern: "DELETE /api/approvals/grants/{id}", scope: scopeAny, summary: "Revoke a standing grant"},
		func(_ context.Context, caller *auth.Caller, in *oneApproval) (api.StandingGrant, error) {
			return s.Gate.Revoke(caller, in.ID)
		})
}
