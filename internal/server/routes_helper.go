package server

import (
	"context"
	"net/http"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

type oneHelper struct {
	Name string `path:"name" doc:"A helper's name, such as uiautomator2."`
}

type helperUpload struct {
	Filename string `query:"filename" doc:"For a raw body. It is used only in messages: a file is known by its hash."`
}

func (s *Server) addHelperRoutes() {
	handle(s, route{id: "list-helpers", pattern: "GET /api/helpers", scope: api.ScopeRead, summary: "List the programs that the farm puts on Androids"},
		func(_ context.Context, caller *auth.Caller, _ *none) (api.HelperList, error) {
			return s.Helpers.List(caller)
		})
	handle(s, route{id: "add-helper", pattern: "POST /api/helpers", scope: api.ScopeAdmin, upload: true, summary: "Add a helper's pinned file"},
		func(ctx context.Context, caller *auth.Caller, in *helperUpload) (api.Helper, error) {
			upload, err := exchangeOf(ctx).upload(&UploadQuery{Filename: in.Filename}, nil)
			if err != nil {
				return api.Helper{}, err
			}
			return s.Helpers.Add(caller, upload.Name, upload.Size, upload.Body)
		})
	handle(s, route{id: "fetch-helper", pattern: "POST /api/helpers/{name}/fetch", scope: api.ScopeAdmin, status: http.StatusAccepted, summary: "Download a helper from its makers"},
		func(ctx context.Context, caller *auth.Caller, in *oneHelper) (api.TaskAnswer, error) {
			return taskAnswer(s.Helpers.Fetch(ctx, caller, in.Name))
		})
	handle(s, route{id: "remove-helper", pattern: "DELETE /api/helpers/{name}", scope: api.ScopeAdmin, summary: "Delete the farm's copy of a helper"},
		func(_ context.Context, caller *auth.Caller, in *oneHelper) (api.Helper, error) {
			return s.Helpers.Remove(caller, in.Name)
		})
}
