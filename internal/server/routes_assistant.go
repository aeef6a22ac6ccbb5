package server

import (
	"context"
	"net/http"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// OneConversation is the path of a conversation. It is exported as OneAndroid is.
type OneConversation struct {
	ID string `path:"id" example:"c5f3a9c1e07b2"`
}

type oneProfile struct {
	Name string `path:"name" example:"local"`
}

type conversationQuery struct {
	OneConversation
	After    int     `query:"after" minimum:"0" doc:"Leave out the entries up to this n."`
	Wait     float64 `query:"wait" minimum:"0" maximum:"60" doc:"Seconds to wait for another revision."`
	Revision int64   `query:"revision" doc:"With wait, answer as soon as the revision is not this one."`
}

func (s *Server) addAssistantRoutes() {
	handle(s, route{id: "list-models", pattern: "GET /api/ai/models", scope: api.ScopeRead, summary: "List the model profiles"},
		func(_ context.Context, caller *auth.Caller, _ *none) (api.ModelList, error) {
			return s.Models.List(caller)
		})
	handle(s, route{id: "test-model", pattern: "POST /api/ai/models/{name}/test", scope: api.ScopeAdmin, summary: "Test a profile with real requests"},
		func(ctx context.Context, caller *auth.Caller, in *oneProfile) (api.ModelTest, error) {
			return s.Models.Test(ctx, caller, in.Name)
		})

	handle(s, route{id: "list-conversations", pattern: "GET /api/ai/conversations", scope: api.ScopeOperate, summary: "List conversations with the Assistant"},
		func(_ context.Context, caller *auth.Caller, _ *none) (api.ConversationList, error) {
			return s.Assistant.List(caller)
		})
	handle(s, route{id: "new-conversation", pattern: "POST /api/ai/conversations", scope: api.ScopeOperate, status: http.StatusCreated, summary: "Begin a conversation"},
		func(_ context.Context, caller *auth.Caller, in *body[*api.ConversationRequest]) (api.Conversation, error) {
			if in.Body == nil {
				return s.Assistant.Create(caller, api.ConversationRequest{})
			}
			return s.Assistant.Create(caller, *in.Body)
		})
	handle(s, route{id: "get-conversation", pattern: "GET /api/ai/conversations/{id}", scope: api.ScopeOperate, summary: "Read a conversation, or wait for it to change"},
		func(ctx context.Context, caller *auth.Caller, in *conversationQuery) (api.Conversation, error) {
			patience, cancel := context.WithTimeout(ctx, time.Duration(in.Wait*float64(time.Second)))
			defer cancel()
			if err := s.Assistant.Wait(patience, caller, in.ID, in.Revision); err != nil {
				return api.Conversation{}, err
			}
			return s.Assistant.Get(caller, in.ID, in.After)
		})
	handle(s, route{id: "send-message", pattern: "POST /api/ai/conversations/{id}/messages", scope: api.ScopeOperate, status: http.StatusAccepted, summary: "Give the Assistant a message"},
		func(ctx context.Context, caller *auth.Caller, in *struct {
			OneConversation
			Body api.MessageRequest
		},
		) (api.TaskAnswer, error) {
			return taskAnswer(s.Assistant.Send(ctx, caller, in.ID, in.Body.Text))
		})
	handle(s, route{id: "cancel-answer", pattern: "POST /api/ai/conversations/{id}/cancel", scope: api.ScopeOperate, summary: "End the turn that is running"},
		func(ctx context.Context, caller *auth.Caller, in *OneConversation) (api.Conversation, error) {
			return s.Assistant.Cancel(ctx, caller, in.ID)
		})
	handle(s, route{id: "remove-conversation", pattern: "DELETE /api/ai/conversations/{id}", scope: api.ScopeOperate, summary: "Delete a conversation"},
		func(ctx context.Context, caller *auth.Caller, in *OneConversation) (api.Conversation, error) {
			return s.Assistant.Remove(ctx, caller, in.ID)
		})
}
