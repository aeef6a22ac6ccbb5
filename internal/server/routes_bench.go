package server

import (
	"context"
	"net/http"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

type startBenchQuery struct {
	api.BenchRequest
	Filename string `query:"filename" doc:"What to call the app, if the zip is of one recording."`
}

type benchQuery struct {
	ID   string `path:"id" doc:"That of its task."`
	From int    `query:"from" minimum:"0" doc:"Leave out so many runs, which were read before."`
}

func (s *Server) addBenchRoutes() {
	handle(s, route{id: "start-bench", pattern: "POST /api/ai/bench", scope: api.ScopeAdmin, upload: true, status: http.StatusAccepted, summary: "Measure the Pilot, with a zip of DroidTask recordings or an empty body"},
		func(ctx context.Context, caller *auth.Caller, in *startBenchQuery) (api.TaskAnswer, error) {
			upload, err := exchangeOf(ctx).upload(&UploadQuery{Filename: in.Filename}, nil)
			if err != nil {
				return api.TaskAnswer{}, err
			}
			return taskAnswer(s.Bench.Start(ctx, caller, in.BenchRequest, upload))
		})
	handle(s, route{id: "get-bench", pattern: "GET /api/ai/bench/{id}", scope: api.ScopeAdmin, summary: "Read what a bench has found so far"},
		func(ctx context.Context, caller *auth.Caller, in *benchQuery) (api.Bench, error) {
			return s.Bench.Get(ctx, caller, in.ID, in.From)
		})
}
