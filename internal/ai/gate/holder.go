package gate

import (
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// handleTools are all that a handle on one app may call.
var handleTools = []string{
	"list_leases", "get_lease", "observe", "session_act", "call_owner", "complete_lease", "release_lease", "reset_lease",
	"wait_for_task", "get_task", "cancel_task", api.PlanTool,
}

// holderTools are what the token of a lease may call besides. Like its routes, they leave out what the farm's users share.
var holderTools = []string{
	"list_androids", "get_android", "list_apps", "list_tasks", "run_status", "logcat", "list_crashes", "read_screen", "screenshot", "wait_for_element",
	"tap", "swipe", "type_text", "press_key", "launch_app", "open_url", "stop_app", "uninstall_app", "clear_app_data", "run_flow", "run_program", "run_shell",
}

// beyondLease refuses a lease's token any other tool.
func beyondLease(agent *auth.Caller, name string) *refusal {
	if agent.Lease() == "" || slices.Contains(handleTools, name) || agent.Scope() != api.ScopeHandle && slices.Contains(holderTools, name) {
		return nil
	}
	return refuse(whyScope, "This token is a lease's, and %s reaches beyond that. Tell the user.", name)
}
