package server

import (
	"context"
	"net/http"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

type byLease struct {
	ID string `path:"id" example:"l7"`
}

type byLeaseWith[T any] struct {
	ID   string `path:"id" example:"l7"`
	Body T
}

type leaseWait struct {
	ID   string  `path:"id" example:"l7"`
	Wait float64 `query:"wait" minimum:"0" maximum:"60" doc:"Seconds to wait while it is queued or needs attention. For its own lease, that is a caller's heartbeat."`
}

type readmission struct {
	ID   int `path:"id"`
	Body api.ReadmitRequest
}

type leaseQuery struct {
	All bool `query:"all" doc:"Also those that have ended."`
}

func leaseAnswer(l api.Lease, err error) (api.LeaseAnswer, error) {
	return api.LeaseAnswer{Lease: l}, err
}

// onLease declares a POST on one lease. A handle has no scope but its own, so the service says who may.
func onLease(verb string, scope api.Scope, summary string) route {
	return route{id: verb + "-lease", pattern: "POST /api/leases/{id}/" + verb, scope: scope, summary: summary}
}

func (s *Server) addLeaseRoutes() {
	post(s, route{id: "acquire-lease", pattern: "POST /api/leases", scope: api.ScopeOperate, secret: true, status: http.StatusCreated, summary: "Ask for a lease"},
		func(ctx context.Context, caller *auth.Caller, in api.LeaseRequest) (api.LeaseAnswer, error) {
			return leaseAnswer(s.Leases.Acquire(ctx, caller, in))
		})
	handle(s, route{id: "list-leases", pattern: "GET /api/leases", scope: scopeAny, summary: "List leases and the queue"},
		func(_ context.Context, caller *auth.Caller, in *leaseQuery) (api.LeaseList, error) {
			return s.Leases.List(caller, in.All)
		})
	handle(s, route{id: "lease-usage", pattern: "GET /api/leases/usage", scope: api.ScopeRead, summary: "Read this month's device-minutes"},
		func(_ context.Context, caller *auth.Caller, _ *none) (api.LeaseUsage, error) {
			return s.Leases.Usage(caller)
		})
	handle(s, route{id: "get-lease", pattern: "GET /api/leases/{id}", scope: scopeAny, summary: "Read a lease"},
		func(ctx context.Context, caller *auth.Caller, in *leaseWait) (api.LeaseAnswer, error) {
			return leaseAnswer(s.Leases.Get(ctx, caller, in.ID, time.Duration(in.Wait*float64(time.Second))))
		})
	change := func(r route, do func(context.Context, *auth.Caller, string) (api.Lease, error)) {
		handle(s, r, func(ctx context.Context, caller *auth.Caller, in *byLease) (api.LeaseAnswer, error) {
			return leaseAnswer(do(ctx, caller, in.ID))
		})
	}
	change(onLease("renew", scopeAny, "Send a lease's heartbeat"), func(_ context.Context, caller *auth.Caller, id string) (api.Lease, error) {
		return s.Leases.Renew(caller, id)
	})
	change(onLease("release", scopeAny, "End a lease, or take it out of the queue"), func(_ context.Context, caller *auth.Caller, id string) (api.Lease, error) {
		return s.Leases.Release(caller, id)
	})
	change(onLease("revoke", api.ScopeAdmin, "Take a lease away"), func(_ context.Context, caller *auth.Caller, id string) (api.Lease, error) {
		return s.Leases.Revoke(caller, id)
	})
	change(onLease("resume", api.ScopeAdmin, "Hand a lease that needed attention back"), func(_ context.Context, caller *auth.Caller, id string) (api.Lease, error) {
		return s.Leases.Resume(caller, id)
	})
	change(onLease("check", scopeAny, "Check a lease's proof, and go on"), func(ctx context.Context, caller *auth.Caller, id string) (api.Lease, error) {
		return s.Leases.Complete(ctx, caller, id, true)
	})
	change(onLease("complete", scopeAny, "End a lease if its proof holds"), func(ctx context.Context, caller *auth.Caller, id string) (api.Lease, error) {
		return s.Leases.Complete(ctx, caller, id, false)
	})
	handle(s, route{id: "readmit-instance", pattern: "POST /api/instances/{id}/readmit", scope: api.ScopeAdmin, summary: "Put an Android that was set aside back in service"},
		func(ctx context.Context, caller *auth.Caller, in *readmission) (api.Results, error) {
			return api.Results{Results: map[int]api.Result{in.ID: {OK: true, Detail: "readmitted"}}}, s.Leases.Readmit(ctx, caller, in.ID, in.Body)
		})
	s.addHolderRoutes()
	s.addBrokerRoutes()
}

func (s *Server) addHolderRoutes() {
	// A replay would keep what a screen showed.
	private := func(r route) route { r.secret = true; return r }
	handle(s, private(onLease("observe", scopeAny, "Read a leased Android's elements and picture")),
		func(ctx context.Context, caller *auth.Caller, in *byLeaseWith[api.ObserveRequest]) (api.Observation, error) {
			return s.Leases.Observe(ctx, caller, in.ID, in.Body)
		})
	handle(s, private(onLease("act", scopeAny, "Make one input on a leased Android, and observe")),
		func(ctx context.Context, caller *auth.Caller, in *byLeaseWith[api.ActRequest]) (api.Observation, error) {
			return s.Leases.Act(ctx, caller, in.ID, in.Body)
		})
	handle(s, onLease("reset", scopeAny, "Reset a lease's Androids, and keep them"),
		func(ctx context.Context, caller *auth.Caller, in *byLeaseWith[api.LeaseResetRequest]) (api.Results, error) {
			return s.Leases.Reset(ctx, caller, in.ID, in.Body)
		})
	handle(s, onLease("attention", scopeAny, "Call the farm's owner to a lease"),
		func(_ context.Context, caller *auth.Caller, in *byLeaseWith[api.AttentionRequest]) (api.LeaseAnswer, error) {
			return leaseAnswer(s.Leases.Summon(caller, in.ID, in.Body))
		})
	handle(s, route{id: "lease-trajectory", pattern: "GET /api/leases/{id}/trajectory", scope: scopeAny, summary: "List what was done under a lease"},
		func(_ context.Context, caller *auth.Caller, in *byLease) (api.Trajectory, error) {
			return s.Leases.Trajectory(caller, in.ID)
		})
	stream(s, route{id: "export-lease", pattern: "GET /api/leases/{id}/trajectory.zip", scope: scopeAny, produces: "application/zip", summary: "Export a lease's actions and screens"},
		func(x *exchange, in *byLease) error { return s.Leases.Export(x.caller, in.ID, x.w) })
}

func (s *Server) addBrokerRoutes() {
	handle(s, route{id: "list-app-sessions", pattern: "GET /api/broker", scope: api.ScopeRead, summary: "List the signed-in apps that may be leased"},
		func(_ context.Context, caller *auth.Caller, _ *none) (api.AppSessionList, error) {
			return s.Leases.Sessions(caller)
		})
	post(s, route{id: "lend-app", pattern: "POST /api/broker", scope: api.ScopeAdmin, status: http.StatusCreated, summary: "Lend a signed-in app"}, s.Leases.Lend)
	handle(s, route{id: "withdraw-app", pattern: "DELETE /api/broker/{name}", scope: api.ScopeAdmin, summary: "Stop lending an app"},
		func(_ context.Context, caller *auth.Caller, in *byName) (api.AppSession, error) {
			return s.Leases.Withdraw(caller, in.Name)
		})
}
