package client

import (
	"context"

	"github.com/superfarm/superfarm/api"
)

// StartRepair starts a session that mends a program. It is followed like any
// other, and its field Repair says what it found.
func (c *Client) StartRepair(ctx context.Context, r api.RepairRequest) (api.PilotSession, error) {
	return post[api.PilotSession](ctx, c, pilotPath+"/repairs", r)
}

// ApplyRepair writes the flow that a session proposes, and keeps the old one
// beside it. It takes the scope admin, and is refused if the flow has changed since.
func (c *Client) ApplyRepair(ctx context.Context, id string) (api.PilotSession, error) {
	return post[api.PilotSession](ctx, c, pilotSessionPath(id)+"/apply", nil)
}
