package server

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// OnePilotSession is the path of a session of the Pilot. It is exported as OneAndroid is.
type OnePilotSession struct {
	ID string `path:"id" example:"t7"`
}

// OnePilotAndroid is the path of an Android in such a session.
type OnePilotAndroid struct {
	OnePilotSession
	Instance int `path:"instance" example:"1"`
}

// OnePilotDataset is the path of a dataset under the Pilot's routes.
type OnePilotDataset struct {
	Dataset string `path:"dataset" example:"add-note"`
}

type pilotQuery struct {
	OnePilotSession
	Wait     float64 `query:"wait" minimum:"0" maximum:"60" doc:"Seconds to wait for another revision."`
	Revision int64   `query:"revision" doc:"With wait, answer as soon as the revision is not this one."`
}

func (s *Server) addPilotRoutes() {
	handle(s, route{id: "start-pilot", pattern: "POST /api/ai/pilot", scope: api.ScopeOperate, status: http.StatusAccepted, summary: "Let a model work a goal out in an app"},
		func(ctx context.Context, caller *auth.Caller, in *body[api.PilotRequest]) (api.PilotSession, error) {
			return s.Pilot.Start(ctx, caller, in.Body)
		})
	handle(s, route{id: "list-pilot-sessions", pattern: "GET /api/ai/pilot/sessions", scope: api.ScopeRead, summary: "List the Pilot's sessions"},
		func(_ context.Context, caller *auth.Caller, _ *none) (api.PilotSessionList, error) {
			return s.Pilot.Sessions(caller)
		})
	handle(s, route{id: "get-pilot-session", pattern: "GET /api/ai/pilot/sessions/{id}", scope: api.ScopeRead, summary: "Read a session of the Pilot, or wait for it to change"},
		func(ctx context.Context, caller *auth.Caller, in *pilotQuery) (api.PilotSession, error) {
			patience, cancel := context.WithTimeout(ctx, time.Duration(in.Wait*float64(time.Second)))
			defer cancel()
			if err := s.Pilot.Wait(patience, caller, in.ID, in.Revision); err != nil {
				return api.PilotSession{}, err
			}
			return s.Pilot.Session(caller, in.ID)
		})
	s.addPilotAnswerRoutes()
	s.addRepairRoutes()

	handle(s, route{id: "pilot-summary", pattern: "GET /api/ai/pilot/{dataset}/summary", scope: api.ScopeRead, yields: true, summary: "Say what a dataset's recordings agree on"},
		func(_ context.Context, caller *auth.Caller, in *OnePilotDataset) (api.PilotSummary, error) {
			return s.Pilot.Summary(caller, in.Dataset)
		})
	handle(s, route{id: "pilot-train", pattern: "POST /api/ai/pilot/{dataset}/train", scope: api.ScopeOperate, status: http.StatusAccepted, summary: "Train a dataset's program, with its summary"},
		func(ctx context.Context, caller *auth.Caller, in *struct {
			OnePilotDataset
			Body *api.TrainRequest
		},
		) (api.PilotTraining, error) {
			return s.Pilot.Train(ctx, caller, in.Dataset, *cmp.Or(in.Body, &api.TrainRequest{}))
		})
}

func (s *Server) addPilotAnswerRoutes() {
	const session = "POST /api/ai/pilot/sessions/{id}"
	handle(s, route{id: "cancel-pilot", pattern: session + "/cancel", scope: api.ScopeOperate, summary: "Stop a session of the Pilot, or one of its Androids"},
		func(ctx context.Context, caller *auth.Caller, in *struct {
			OnePilotSession
			Body *api.PilotCancelRequest
		},
		) (api.PilotSession, error) {
			return s.Pilot.Cancel(ctx, caller, in.ID, *cmp.Or(in.Body, &api.PilotCancelRequest{}))
		})
	handle(s, route{id: "confirm-pilot", pattern: session + "/confirm", scope: api.ScopeOperate, summary: "Keep the recording of an unverified run"},
		func(_ context.Context, caller *auth.Caller, in *struct {
			OnePilotSession
			Body api.PilotConfirmRequest
		},
		) (api.PilotSession, error) {
			return s.Pilot.Confirm(caller, in.ID, in.Body)
		})
	handle(s, route{id: "resolve-pilot", pattern: session + "/devices/{instance}/resolve", scope: api.ScopeOperate, summary: "Answer for a run of the Pilot that needs attention"},
		func(ctx context.Context, caller *auth.Caller, in *struct {
			OnePilotAndroid
			Body api.PilotResolveRequest
		},
		) (api.PilotSession, error) {
			return s.Pilot.Resolve(ctx, caller, in.ID, in.Instance, in.Body.Action)
		})
	handle(s, route{id: "take-over-pilot", pattern: session + "/devices/{instance}/takeover", scope: api.ScopeOperate, summary: "Take a run of the Pilot over"},
		func(ctx context.Context, caller *auth.Caller, in *OnePilotAndroid) (api.PilotSession, error) {
			return s.Pilot.TakeOver(ctx, caller, in.ID, in.Instance)
		})
	handle(s, route{id: "hand-back-pilot", pattern: session + "/devices/{instance}/handback", scope: api.ScopeOperate, summary: "Hand a run back to the Pilot"},
		func(ctx context.Context, caller *auth.Caller, in *OnePilotAndroid) (api.PilotSession, error) {
			return s.Pilot.HandBack(ctx, caller, in.ID, in.Instance)
		})
}
