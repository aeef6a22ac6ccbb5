package client

import (
	"context"
	"strconv"

	"github.com/superfarm/superfarm/api"
)

const pilotPath = "/api/ai/pilot"

func pilotSessionPath(id string) string { return pilotPath + "/sessions/" + segment(id) }

func pilotDevicePath(id string, android int) string {
	return pilotSessionPath(id) + "/devices/" + strconv.Itoa(android)
}

// StartPilot starts a session. Its id is that of its task.
func (c *Client) StartPilot(ctx context.Context, r api.PilotRequest) (api.PilotSession, error) {
	return post[api.PilotSession](ctx, c, pilotPath, r)
}

// PilotSessions lists the sessions, newest first, without their runs' actions.
func (c *Client) PilotSessions(ctx context.Context) (api.PilotSessionList, error) {
	return get[api.PilotSessionList](ctx, c, pilotPath+"/sessions", nil)
}

// PilotSession returns a session with all its actions.
func (c *Client) PilotSession(ctx context.Context, id string) (api.PilotSession, error) {
	return get[api.PilotSession](ctx, c, pilotSessionPath(id), nil)
}

// FollowPilot waits until a session differs from seen, or for 20 seconds, and returns it.
func (c *Client) FollowPilot(ctx context.Context, seen api.PilotSession) (api.PilotSession, error) {
	return get[api.PilotSession](ctx, c, pilotSessionPath(seen.ID), query{"revision": strconv.FormatInt(seen.Revision, 10), "wait": "20"})
}

// CancelPilot stops a session, or one of its Androids, and returns once that has stopped.
func (c *Client) CancelPilot(ctx context.Context, id string, r api.PilotCancelRequest) (api.PilotSession, error) {
	return post[api.PilotSession](ctx, c, pilotSessionPath(id)+"/cancel", r)
}

// ResolvePilot answers for an Android that needs attention.
func (c *Client) ResolvePilot(ctx context.Context, id string, android int, r api.PilotResolveRequest) (api.PilotSession, error) {
	return post[api.PilotSession](ctx, c, pilotDevicePath(id, android)+"/resolve", r)
}

// ConfirmPilot puts the recording of an unverified run in its dataset.
func (c *Client) ConfirmPilot(ctx context.Context, id string, r api.PilotConfirmRequest) (api.PilotSession, error) {
	return post[api.PilotSession](ctx, c, pilotSessionPath(id)+"/confirm", r)
}

// TakeOverPilot pauses the run on an Android, and returns once it is taken_over.
// [Client.RecordTap] and its like then add steps to the run, which ends by itself
// if its check comes to hold. Undoing, stopping and cancelling the recording are refused.
func (c *Client) TakeOverPilot(ctx context.Context, id string, android int) (api.PilotSession, error) {
	return post[api.PilotSession](ctx, c, pilotDevicePath(id, android)+"/takeover", nil)
}

// HandBackPilot lets the model go on with a run that was taken over.
func (c *Client) HandBackPilot(ctx context.Context, id string, android int) (api.PilotSession, error) {
	return post[api.PilotSession](ctx, c, pilotDevicePath(id, android)+"/handback", nil)
}

// PilotSummary says what a dataset's recordings agree on, and trains nothing.
func (c *Client) PilotSummary(ctx context.Context, dataset string) (api.PilotSummary, error) {
	return get[api.PilotSummary](ctx, c, pilotPath+"/"+segment(dataset)+"/summary", nil)
}

// TrainPilot is [Client.Train] with the dataset's summary.
func (c *Client) TrainPilot(ctx context.Context, dataset string, r api.TrainRequest) (api.PilotTraining, error) {
	return post[api.PilotTraining](ctx, c, pilotPath+"/"+segment(dataset)+"/train", r)
}
