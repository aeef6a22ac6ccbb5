package server

import (
	"context"
	"net/http"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// OneSnapshot is the path of a snapshot. It is exported as OneAndroid is.
type OneSnapshot struct {
	Name string `path:"name" example:"signed-in"`
}

func (s *Server) addSnapshotRoutes() {
	handle(s, route{id: "list-snapshots", pattern: "GET /api/snapshots", scope: api.ScopeRead, summary: "List the snapshots"},
		func(_ context.Context, caller *auth.Caller, _ *none) (api.SnapshotList, error) {
			return s.Farm.Snapshots(caller)
		})
	postTask(s, route{id: "save-snapshot", pattern: "POST /api/snapshots", scope: api.ScopeOperate, summary: "Save an Android's data as a snapshot"}, s.Farm.SaveSnapshot)
	handle(s, route{id: "remove-snapshot", pattern: "DELETE /api/snapshots/{name}", scope: api.ScopeOperate, summary: "Remove a snapshot"},
		func(ctx context.Context, caller *auth.Caller, in *OneSnapshot) (api.Snapshot, error) {
			return s.Farm.RemoveSnapshot(ctx, caller, in.Name)
		})
	handle(s, route{id: "restore-snapshot", pattern: "POST /api/snapshots/{name}/restore", scope: api.ScopeOperate, status: http.StatusAccepted, summary: "Replace the data of Androids with a snapshot's"},
		func(ctx context.Context, caller *auth.Caller, in *struct {
			OneSnapshot
			Body api.SnapshotRestoreRequest
		},
		) (api.TaskAnswer, error) {
			exchangeOf(ctx).noteRequest(in.Body)
			return taskAnswer(s.Farm.RestoreSnapshot(ctx, caller, in.Name, in.Body))
		})
	handle(s, route{id: "create-from-snapshot", pattern: "POST /api/snapshots/{name}/create", scope: api.ScopeOperate, status: http.StatusAccepted, summary: "Create Androids from a snapshot"},
		func(ctx context.Context, caller *auth.Caller, in *struct {
			OneSnapshot
			Body api.CreateRequest
		},
		) (api.TaskAnswer, error) {
			return taskAnswer(s.Farm.CreateFromSnapshot(ctx, caller, in.Name, in.Body))
		})
}
