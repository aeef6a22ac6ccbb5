package server

import (
	"context"
	"io"
	"net/http"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

type deliveryQuery struct {
	Name  string `path:"name"`
	Limit int    `query:"limit" minimum:"0" maximum:"2000" doc:"50 if left out."`
}

func (s *Server) addChannelRoutes() {
	handle(s, route{id: "list-channels", pattern: "GET /api/channels", scope: api.ScopeAdmin, summary: "List the channels"},
		func(ctx context.Context, caller *auth.Caller, _ *none) (api.ChannelList, error) {
			return s.Channels.List(ctx, caller)
		})
	post(s, route{id: "add-channel", pattern: "POST /api/channels", scope: api.ScopeAdmin, secret: true, status: http.StatusCreated, summary: "Add a webhook, or a chat of Slack or Telegram"},
		func(ctx context.Context, caller *auth.Caller, in api.ChannelRequest) (api.NewChannel, error) {
			return s.Channels.Add(ctx, caller, in)
		})
	handle(s, route{id: "change-channel", pattern: "PATCH /api/channels/{name}", scope: api.ScopeAdmin, summary: "Change a channel's events or approvers, or pause it"},
		func(ctx context.Context, caller *auth.Caller, in *byNameWith[api.ChannelPatchRequest]) (api.Channel, error) {
			return s.Channels.Change(ctx, caller, in.Name, in.Body)
		})
	handle(s, route{id: "remove-channel", pattern: "DELETE /api/channels/{name}", scope: api.ScopeAdmin, summary: "Remove a channel"},
		func(ctx context.Context, caller *auth.Caller, in *byName) (api.Channel, error) {
			return s.Channels.Remove(ctx, caller, in.Name)
		})
	handle(s, route{id: "test-channel", pattern: "POST /api/channels/{name}/test", scope: api.ScopeAdmin, summary: "Send a test message through a channel"},
		func(ctx context.Context, caller *auth.Caller, in *byName) (api.Delivery, error) {
			return s.Channels.Test(ctx, caller, in.Name)
		})
	handle(s, route{id: "list-deliveries", pattern: "GET /api/channels/{name}/deliveries", scope: api.ScopeAdmin, summary: "List a channel's latest deliveries"},
		func(ctx context.Context, caller *auth.Caller, in *deliveryQuery) (api.DeliveryList, error) {
			return s.Channels.Deliveries(ctx, caller, in.Name, in.Limit)
		})
	handle(s, route{id: "receive-answer", pattern: "POST /api/channels/{name}/receive", scope: scopePublic, signed: true, secret: true, summary: "Take a press of a button from Slack or Telegram, which must sign it"},
		func(ctx context.Context, _ *auth.Caller, in *byName) (api.ChannelReceipt, error) {
			x := exchangeOf(ctx)
			body, err := io.ReadAll(x.r.Body)
			if err != nil {
				return api.ChannelReceipt{}, err
			}
			receipt, err := s.Channels.Receive(ctx, in.Name, x.r.Header, body)
			if api.CodeOf(err) == api.CodeBadSignature {
				err = s.countFailure(x, err)
			}
			return receipt, err
		})
}
