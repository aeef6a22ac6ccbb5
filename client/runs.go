package client

import (
	"context"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/api"
)

// StartRun runs flows on the selected Androids. For a single flow the task's
// Output has the reports; [Client.RunReport] has those of any run.
func (c *Client) StartRun(ctx context.Context, r api.RunRequest) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, "/api/automation/runs", r))
}

// Runs lists the runs of flows, newest first.
func (c *Client) Runs(ctx context.Context) (api.TaskList, error) {
	return get[api.TaskList](ctx, c, "/api/automation/runs", nil)
}

// Run returns one run as it is now.
func (c *Client) Run(ctx context.Context, taskID string) (api.Task, error) {
	return task(get[api.TaskAnswer](ctx, c, runPath(taskID), nil))
}

// CancelRun asks a run to stop.
func (c *Client) CancelRun(ctx context.Context, taskID string) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, runPath(taskID)+"/cancel", nil))
}

// ValidateFlow checks a flow without running it.
func (c *Client) ValidateFlow(ctx context.Context, r api.ValidateRequest) (api.Validation, error) {
	return post[api.Validation](ctx, c, "/api/automation/flows/validate", r)
}

func runPath(taskID string) string { return "/api/automation/runs/" + segment(taskID) }

// ResolveRun answers for an Android whose run needs attention.
func (c *Client) ResolveRun(ctx context.Context, taskID string, r api.ResolveRequest) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, runPath(taskID)+"/resolve", r))
}

// RunReport returns every case of a run, with the attempts that have ended.
func (c *Client) RunReport(ctx context.Context, taskID string) (api.SuiteReport, error) {
	return get[api.SuiteReport](ctx, c, runPath(taskID)+"/report", nil)
}

// RunJUnit writes a run's report to w as JUnit XML, and returns its size.
func (c *Client) RunJUnit(ctx context.Context, taskID string, w io.Writer) (int64, error) {
	return c.download(ctx, request{method: http.MethodGet, path: runPath(taskID) + "/junit.xml"}, w, math.MaxInt64)
}

// RunHTML writes a run's report to w as a page that needs no other file, and returns its size.
func (c *Client) RunHTML(ctx context.Context, taskID string, w io.Writer) (int64, error) {
	return c.download(ctx, request{method: http.MethodGet, path: runPath(taskID) + "/report.html"}, w, math.MaxInt64)
}

// RunArtifact writes the file with an [api.Artifact]'s path to w, and returns its size.
func (c *Client) RunArtifact(ctx context.Context, taskID, path string, w io.Writer) (int64, error) {
	parts := strings.Split(path, "/")
	for i, part := range parts {
		parts[i] = segment(part)
	}
	return c.download(ctx, request{method: http.MethodGet, path: runPath(taskID) + "/artifacts/" + strings.Join(parts, "/")}, w, math.MaxInt64)
}

// UploadForRuns sends an APK, or a zip of flows, that this token's runs can then
// name by its SHA-256.
func (c *Client) UploadForRuns(ctx context.Context, file Upload) (api.Upload, error) {
	return upload[api.Upload](ctx, c, "/api/automation/uploads", query{}, file)
}

// Uploaded fails with not_found unless the daemon has this token's upload with a SHA-256.
func (c *Client) Uploaded(ctx context.Context, sha256 string) (api.Upload, error) {
	return get[api.Upload](ctx, c, "/api/automation/uploads/"+segment(sha256), nil)
}

// ElementAt returns the element at a point of an Android's screen, from 0 to 1
// across it, and what a flow would call it.
func (c *Client) ElementAt(ctx context.Context, id int, x, y float64) (api.ElementAt, error) {
	return get[api.ElementAt](ctx, c, "/api/automation/screen/"+strconv.Itoa(id)+"/element", query{"x": x, "y": y})
}
