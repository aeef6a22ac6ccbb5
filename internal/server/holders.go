package server

import (
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// holderPaths are the routes under /api that a lease's token may call, as far as its scope
// goes. One that ends in a slash stands for all below it. What the farm's users share is left
// out, and so is a route that is added later, until somebody has thought about it.
var holderPaths = []string{
	"GET auth/me", "POST auth/code", "GET openapi.json", "GET system", "GET events", "GET stream/capabilities",
	"GET leases", "GET leases/{id}", "GET leases/{id}/", "POST leases/{id}/",
	"GET ai/tools", "POST ai/calls", "GET approvals", "POST approvals", "GET approvals/", "POST approvals/", "DELETE approvals/",
	"GET tasks", "GET tasks/", "POST tasks/",

	"GET instances", "GET instances/{id}", "GET instances/{id}/info", "GET instances/{id}/adb", "GET instances/{id}/terminal",
	"GET instances/{id}/screen", "GET instances/{id}/screenshot", "GET instances/{id}/logcat", "GET instances/{id}/logcat/",
	"GET instances/{id}/h264", "GET instances/{id}/audio", "GET instances/{id}/frame.jpg", "GET instances/{id}/stream.mjpg", "GET frames",
	"GET instances/{id}/files", "GET instances/{id}/files/", "POST files/", "POST shell", "GET shell/", "GET input/", "POST input/", "POST device/",

	"GET instances/{id}/apps", "GET instances/{id}/apps/", "POST apps/sideload", "POST apps/uninstall", "POST apps/launch", "POST apps/stop",
	"POST apps/clear", "POST apps/enable", "POST apps/disable", "POST apps/grant", "POST apps/revoke",

	"GET automation/runs", "GET automation/runs/", "POST automation/runs", "POST automation/runs/", "POST automation/tests",
	"POST automation/uploads", "GET automation/uploads/", "GET automation/screen/", "POST automation/flows/validate", "GET automation/flows/schema",
}

// forHolders reports whether a route is among holderPaths.
func (r route) forHolders() bool {
	pattern := strings.Replace(r.pattern, " /api/", " ", 1)
	return slices.ContainsFunc(holderPaths, func(p string) bool {
		return pattern == p || strings.HasSuffix(p, "/") && strings.HasPrefix(pattern, p)
	})
}

// admitHolder keeps a lease's token to its routes.
func (r route) admitHolder(caller *auth.Caller) error {
	if caller.Scope() == api.ScopeHandle && r.scope != scopeAny {
		return api.Errorf(api.CodeForbidden, "a handle only reads and taps within its app, with `sf lease observe` and `sf lease act`, so it cannot %s", r.purpose())
	}
	if caller.Lease() == "" || r.forHolders() {
		return nil
	}
	return api.Errorf(api.CodeForbidden, "a lease's token reaches only its own Androids and results, so it cannot %s", r.purpose())
}

// witness puts a holder's request in its lease's trajectory. The lease's own routes and the gate tell of theirs.
func (s *Server) witness(x *exchange, entry api.AuditEntry) {
	_, path, _ := strings.Cut(x.route.pattern, " /api/")
	if x.caller.Lease() != "" && !strings.HasPrefix(path, "leases/") && !strings.HasPrefix(path, "ai/") && !strings.HasPrefix(path, "approvals") {
		s.Leases.Witness(x.caller, entry, x.input)
	}
}
