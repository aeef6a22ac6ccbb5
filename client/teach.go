package client

import (
	"context"
	"net/http"
	"strconv"

	"github.com/superfarm/superfarm/api"
)

const (
	datasetsPath = "/api/automation/datasets"
	recordPath   = "/api/automation/record"
	programsPath = "/api/automation/programs"
)

func datasetPath(slug string) string { return datasetsPath + "/" + segment(slug) }

func recordingPath(slug, id string) string { return datasetPath(slug) + "/recordings/" + segment(id) }

func programPath(slug string) string { return programsPath + "/" + segment(slug) }

func (c *Client) record(ctx context.Context, id int, action string, body any) (api.Recording, error) {
	return post[api.Recording](ctx, c, recordPath+"/"+strconv.Itoa(id)+"/"+action, body)
}

// Datasets lists the datasets.
func (c *Client) Datasets(ctx context.Context) (api.DatasetList, error) {
	return get[api.DatasetList](ctx, c, datasetsPath, nil)
}

// Dataset returns one dataset.
func (c *Client) Dataset(ctx context.Context, slug string) (api.Dataset, error) {
	return get[api.Dataset](ctx, c, datasetPath(slug), nil)
}

// AddDataset makes an empty dataset.
func (c *Client) AddDataset(ctx context.Context, r api.DatasetRequest) (api.Dataset, error) {
	return post[api.Dataset](ctx, c, datasetsPath, r)
}

// PatchDataset changes a dataset's name, description or app.
func (c *Client) PatchDataset(ctx context.Context, slug string, r api.DatasetPatchRequest) (api.Dataset, error) {
	return send[api.Dataset](ctx, c, http.MethodPatch, datasetPath(slug), r)
}

// RemoveDataset deletes a dataset and its recordings. Its program stays.
func (c *Client) RemoveDataset(ctx context.Context, slug string) (api.Dataset, error) {
	return send[api.Dataset](ctx, c, http.MethodDelete, datasetPath(slug), nil)
}

// Recording returns one of a dataset's recordings, with its steps.
func (c *Client) Recording(ctx context.Context, slug, id string) (api.Recording, error) {
	return get[api.Recording](ctx, c, recordingPath(slug, id), nil)
}

// RemoveRecording deletes a recording.
func (c *Client) RemoveRecording(ctx context.Context, slug, id string) (api.Recording, error) {
	return send[api.Recording](ctx, c, http.MethodDelete, recordingPath(slug, id), nil)
}

// RecordingShot returns the PNG that a recorded step names.
func (c *Client) RecordingShot(ctx context.Context, slug, id, file string) ([]byte, error) {
	return c.getBytes(ctx, recordingPath(slug, id)+"/shots/"+segment(file))
}

// StartRecording begins a recording, which holds its Android's screen until it ends.
func (c *Client) StartRecording(ctx context.Context, r api.RecordRequest) (api.Recording, error) {
	return post[api.Recording](ctx, c, recordPath+"/start", r)
}

// ActiveRecordings lists the recordings under way.
func (c *Client) ActiveRecordings(ctx context.Context) (api.RecordingList, error) {
	return get[api.RecordingList](ctx, c, recordPath, nil)
}

// ActiveRecording returns the recording under way on an Android.
func (c *Client) ActiveRecording(ctx context.Context, id int) (api.Recording, error) {
	return get[api.Recording](ctx, c, recordPath+"/"+strconv.Itoa(id), nil)
}

// RecordTap taps, and records it.
func (c *Client) RecordTap(ctx context.Context, id int, r api.RecordTargetRequest) (api.Recording, error) {
	return c.record(ctx, id, "tap", r)
}

// RecordLongPress presses and holds, and records it.
func (c *Client) RecordLongPress(ctx context.Context, id int, r api.RecordLongPressRequest) (api.Recording, error) {
	return c.record(ctx, id, "long-press", r)
}

// RecordSwipe swipes, and records it.
func (c *Client) RecordSwipe(ctx context.Context, id int, r api.RecordSwipeRequest) (api.Recording, error) {
	return c.record(ctx, id, "swipe", r)
}

// RecordText types, and records a variable in place of the text.
func (c *Client) RecordText(ctx context.Context, id int, r api.RecordTextRequest) (api.Recording, error) {
	return c.record(ctx, id, "text", r)
}

// RecordKey presses a key, and records it.
func (c *Client) RecordKey(ctx context.Context, id int, r api.RecordKeyRequest) (api.Recording, error) {
	return c.record(ctx, id, "key", r)
}

// RecordLaunch opens an app, and records it.
func (c *Client) RecordLaunch(ctx context.Context, id int, r api.RecordLaunchRequest) (api.Recording, error) {
	return c.record(ctx, id, "launch", r)
}

// RecordWait pauses or waits for an element, and records it.
func (c *Client) RecordWait(ctx context.Context, id int, r api.RecordWaitRequest) (api.Recording, error) {
	return c.record(ctx, id, "wait", r)
}

// RecordAssert records that an element must be visible.
func (c *Client) RecordAssert(ctx context.Context, id int, r api.RecordTargetRequest) (api.Recording, error) {
	return c.record(ctx, id, "assert-visible", r)
}

// UndoRecorded forgets a recording's last step. The app stays as it is.
func (c *Client) UndoRecorded(ctx context.Context, id int) (api.Recording, error) {
	return c.record(ctx, id, "undo", nil)
}

// StopRecording ends a recording and keeps it.
func (c *Client) StopRecording(ctx context.Context, id int) (api.Recording, error) {
	return c.record(ctx, id, "stop", nil)
}

// CancelRecording ends a recording and deletes it.
func (c *Client) CancelRecording(ctx context.Context, id int) (api.Recording, error) {
	return c.record(ctx, id, "cancel", nil)
}

// Train trains a dataset's program. The task replays it, and stores it if it passes.
func (c *Client) Train(ctx context.Context, slug string, r api.TrainRequest) (api.Training, error) {
	return post[api.Training](ctx, c, datasetPath(slug)+"/train", r)
}

// Programs lists the trained programs.
func (c *Client) Programs(ctx context.Context) (api.ProgramList, error) {
	return get[api.ProgramList](ctx, c, programsPath, nil)
}

// Program returns a program with its flow.
func (c *Client) Program(ctx context.Context, slug string) (api.Program, error) {
	return get[api.Program](ctx, c, programPath(slug), nil)
}

// RemoveProgram deletes a program.
func (c *Client) RemoveProgram(ctx context.Context, slug string) (api.Program, error) {
	return send[api.Program](ctx, c, http.MethodDelete, programPath(slug), nil)
}

// ProgramShot returns the PNG that a program's step names.
func (c *Client) ProgramShot(ctx context.Context, slug, file string) ([]byte, error) {
	return c.getBytes(ctx, programPath(slug)+"/shots/"+segment(file))
}
