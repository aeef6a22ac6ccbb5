package gate

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/config"
)

// refusal says why a call does not run.
type refusal struct {
	why  why
	text string // for the agent, in the farm's words
	// problem is a tool's error, which may quote a device.
	problem string
}

// why is a kind of refusal, as the audit log has it.
type why struct {
	word   string
	status int
}

var (
	whyUnknown   = why{"no such tool", http.StatusNotFound}
	whyArguments = why{"arguments", http.StatusUnprocessableEntity}
	whyToken     = why{"token", http.StatusUnauthorized}
	whyScope     = why{"scope", http.StatusForbidden}
	whyMCP       = why{"ai.mcp.enabled", http.StatusForbidden}
	whyPolicy    = why{"ai.policy", http.StatusForbidden}
	whyPlan      = why{"plan mode", http.StatusForbidden}
	whyDeny      = why{"ai.deny", http.StatusForbidden}
	whyDenied    = why{"denied", http.StatusForbidden}
	whyExpired   = why{"expired", http.StatusRequestTimeout}
	whyLimit     = why{"limit", http.StatusTooManyRequests}
	whyStorage   = why{"storage", http.StatusInternalServerError}
)

func refuse(why why, format string, args ...any) *refusal {
	return &refusal{why: why, text: fmt.Sprintf(format, args...)}
}

// barred says why an agent may not use a tool, whatever the arguments.
func barred(cfg *config.AI, agent *auth.Caller, t api.Tool) *refusal {
	if no := beyondLease(agent, t.Name); no != nil {
		return no
	}
	if t.Class != api.ToolRead && agent.Scope() == api.ScopeRead {
		return refuse(whyScope, "%s changes the farm, and this token may only read. Tell the user what you would do.", t.Name)
	}
	if t.Class != api.ToolRead && cfg.Policy == "read-only" {
		return refuse(whyPolicy, "%s changes the farm, and the owner's policy is read-only. Tell the user what you would do.", t.Name)
	}
	if slices.Contains(cfg.Deny, t.Name) {
		return refuse(whyDeny, "The owner has switched %s off. Do not try to reach the same end another way; tell the user.", t.Name)
	}
	return nil
}

// planning reports whether a call is in plan mode. An agent can enter it, and cannot leave the owner's.
func planning(cfg *config.AI, asked bool) bool { return cfg.PlanMode || asked }

// outsidePlan refuses a change that is made on its own in plan mode.
func outsidePlan(cfg *config.AI, asked bool, t api.Tool) *refusal {
	if planning(cfg, asked) && t.Class != api.ToolRead && t.Name != api.PlanTool && t.Name != api.PermissionTool {
		return refuse(whyPlan, "Plan mode is on, so only tools that read run. Put %s, with the other changes that you need, in one call of %s.", t.Name, api.PlanTool)
	}
	return nil
}

// closedDoor refuses a call that came over MCP while that is switched off.
func closedDoor(cfg *config.AI, mcp bool) *refusal {
	if mcp && !cfg.MCP.Enabled {
		return refuse(whyMCP, "The owner has switched MCP off, with the setting ai.mcp.enabled. Tell the user.")
	}
	return nil
}

// asks reports whether the policy makes a tool wait for approval.
func asks(cfg *config.AI, t api.Tool) bool {
	return cfg.Policy != "allow" && slices.Contains(cfg.AskFor, string(t.Class)) && !slices.Contains(cfg.AutoApprove, t.Name)
}

func treatment(cfg *config.AI, agent *auth.Caller, t api.Tool, plan bool) api.Treatment {
	switch {
	case barred(cfg, agent, t) != nil:
		return api.TreatRefuse
	case plan && t.Class != api.ToolRead, asks(cfg, t):
		return api.TreatAsk
	default:
		return api.TreatRun
	}
}
