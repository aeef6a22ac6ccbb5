package server

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// OneAndroid is the path of every route under /api/instances/{id}. It is
// exported because huma fills only exported embedded structs.
type OneAndroid struct {
	ID int `path:"id" minimum:"0" maximum:"9999"`
}

type forceBody struct {
	Force bool `json:"force,omitempty"`
}

func instanceList(instances []api.Instance, err error) (api.InstanceList, error) {
	return api.InstanceList{Instances: instances}, err
}

func (s *Server) addInstanceRoutes() {
	handle(s, route{id: "list-instances", pattern: "GET /api/instances", scope: api.ScopeRead, summary: "List Androids"},
		func(_ context.Context, caller *auth.Caller, in *struct {
			Selector string `query:"selector" doc:"all if left out."`
		},
		) (api.InstanceList, error) {
			return instanceList(s.Farm.List(caller, cmp.Or(in.Selector, "all")))
		})
	post(s, route{id: "create-instances", pattern: "POST /api/instances", scope: api.ScopeOperate, status: http.StatusCreated, summary: "Create Androids"},
		func(ctx context.Context, caller *auth.Caller, req api.CreateRequest) (api.InstanceList, error) {
			return instanceList(s.Farm.Create(ctx, caller, req))
		})
	post(s, route{id: "patch-instances", pattern: "PATCH /api/instances", scope: api.ScopeOperate, summary: "Change the selected Androids"},
		func(ctx context.Context, caller *auth.Caller, req api.BulkPatchRequest) (api.InstanceList, error) {
			return instanceList(s.Farm.Set(ctx, caller, req))
		})
	postTask(s, route{id: "bulk", pattern: "POST /api/instances/bulk", scope: api.ScopeOperate, summary: "Start, stop, restart, recreate or delete Androids"}, s.Farm.Act)
	postTask(s, route{id: "import-instance", pattern: "POST /api/instances/import", scope: api.ScopeAdmin, summary: "Create an Android from a copy of a /data folder"}, s.Farm.Import)
	post(s, route{id: "attach", pattern: "POST /api/instances/attach", scope: api.ScopeAdmin, summary: "Attach phones, emulators or any adbd"}, s.Farm.Attach)
	post(s, route{id: "reverse", pattern: "POST /api/reverse", scope: api.ScopeAdmin, summary: "Let apps reach a server through the host"}, s.Farm.Reverse)

	handle(s, route{id: "get-instance", pattern: "GET /api/instances/{id}", scope: api.ScopeRead, summary: "Read an Android"},
		func(_ context.Context, caller *auth.Caller, in *OneAndroid) (api.Instance, error) {
			return s.Farm.Get(caller, in.ID)
		})
	handle(s, route{id: "patch-instance", pattern: "PATCH /api/instances/{id}", scope: api.ScopeOperate, summary: "Change an Android"},
		func(ctx context.Context, caller *auth.Caller, in *struct {
			OneAndroid
			Body api.PatchRequest
		},
		) (api.Instance, error) {
			if _, err := s.Farm.Set(ctx, caller, api.BulkPatchRequest{Selector: strconv.Itoa(in.ID), PatchRequest: in.Body}); err != nil {
				return api.Instance{}, err
			}
			exchangeOf(ctx).noteRequest(in.Body)
			return s.Farm.Get(caller, in.ID)
		})
	handle(s, route{id: "delete-instance", pattern: "DELETE /api/instances/{id}", scope: api.ScopeOperate, status: http.StatusAccepted, summary: "Delete an Android"},
		func(ctx context.Context, caller *auth.Caller, in *struct {
			OneAndroid
			KeepData bool `query:"keep_data"`
			NoBackup bool `query:"no_backup"`
			Force    bool `query:"force"`
		},
		) (api.TaskAnswer, error) {
			return taskAnswer(s.Farm.Act(ctx, caller, api.BulkRequest{Action: api.ActionDelete, Selector: strconv.Itoa(in.ID), KeepData: in.KeepData, NoBackup: in.NoBackup, Force: in.Force}))
		})
	for _, action := range []api.Action{api.ActionStart, api.ActionStop, api.ActionRestart, api.ActionRecreate} {
		verb := string(action)
		summary := strings.ToUpper(verb[:1]) + verb[1:] + " an Android"
		handle(s, route{id: verb + "-instance", pattern: "POST /api/instances/{id}/" + verb, scope: api.ScopeOperate, status: http.StatusAccepted, summary: summary},
			func(ctx context.Context, caller *auth.Caller, in *struct {
				OneAndroid
				Body *forceBody
			},
			) (api.TaskAnswer, error) {
				return taskAnswer(s.Farm.Act(ctx, caller, api.BulkRequest{Action: action, Selector: strconv.Itoa(in.ID), Force: in.Body != nil && in.Body.Force}))
			})
	}
	handle(s, route{id: "clone-instance", pattern: "POST /api/instances/{id}/clone", scope: api.ScopeOperate, status: http.StatusAccepted, summary: "Clone an Android"},
		func(ctx context.Context, caller *auth.Caller, in *struct {
			OneAndroid
			Body *api.CloneRequest
		},
		) (api.TaskAnswer, error) {
			return taskAnswer(s.Farm.Clone(ctx, caller, in.ID, *cmp.Or(in.Body, &api.CloneRequest{})))
		})
	handle(s, route{id: "instance-log", pattern: "GET /api/instances/{id}/logs", scope: api.ScopeRead, summary: "Read what happened to an Android"},
		func(_ context.Context, caller *auth.Caller, in *struct {
			OneAndroid
			Tail int `query:"tail" default:"200" minimum:"1"`
		},
		) (api.InstanceLog, error) {
			lines, err := s.Farm.Log(caller, in.ID, in.Tail)
			return api.InstanceLog{Lines: lines}, err
		})
}
