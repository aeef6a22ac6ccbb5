package client

import (
	"context"
	"net/http"

	"github.com/superfarm/superfarm/api"
)

const channelsPath = "/api/channels"

func channelPath(name string) string { return channelsPath + "/" + segment(name) }

// Channels lists the webhooks and chats that the farm sends to.
func (c *Client) Channels(ctx context.Context) (api.ChannelList, error) {
	return get[api.ChannelList](ctx, c, channelsPath, nil)
}

// AddChannel makes a channel. The answer is the only place where a webhook's secret is shown.
func (c *Client) AddChannel(ctx context.Context, req api.ChannelRequest) (api.NewChannel, error) {
	return post[api.NewChannel](ctx, c, channelsPath, req)
}

// ChangeChannel changes a channel, which from then on lasts as long as the client's token.
func (c *Client) ChangeChannel(ctx context.Context, name string, req api.ChannelPatchRequest) (api.Channel, error) {
	return send[api.Channel](ctx, c, http.MethodPatch, channelPath(name), req)
}

// RemoveChannel deletes a channel, with what it had yet to send.
func (c *Client) RemoveChannel(ctx context.Context, name string) (api.Channel, error) {
	return send[api.Channel](ctx, c, http.MethodDelete, channelPath(name), nil)
}

// TestChannel sends one message now. The error says why it was not taken.
func (c *Client) TestChannel(ctx context.Context, name string) (api.Delivery, error) {
	return post[api.Delivery](ctx, c, channelPath(name)+"/test", nil)
}

// Deliveries lists a channel's latest deliveries: limit of them, or 50 if that is 0.
func (c *Client) Deliveries(ctx context.Context, name string, limit int) (api.DeliveryList, error) {
	return get[api.DeliveryList](ctx, c, channelPath(name)+"/deliveries", query{"limit": limit})
}
