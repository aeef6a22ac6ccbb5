package client

import (
	"context"

	"github.com/superfarm/superfarm/api"
)

func workdirPath(name, last string) string { return "/api/workdirs/" + segment(name) + "/" + last }

func page(q api.WorkdirQuery) query {
	return query{"path": q.Path, "pattern": q.Pattern, "query": q.Query, "regex": q.Regex, "ignore_case": q.IgnoreCase, "limit": q.Limit, "cursor": q.Cursor}
}

// Workdirs lists the folders of the farm's machine that the token may use.
func (c *Client) Workdirs(ctx context.Context) (api.WorkdirList, error) {
	return get[api.WorkdirList](ctx, c, "/api/workdirs", nil)
}

// WorkdirEntries returns a page of one folder. Of q, Path, Limit and Cursor may be set.
func (c *Client) WorkdirEntries(ctx context.Context, workdir string, q api.WorkdirQuery) (api.WorkdirListing, error) {
	return get[api.WorkdirListing](ctx, c, workdirPath(workdir, "entries"), page(q))
}

// FindInWorkdir returns a page of the files that q.Pattern chooses.
func (c *Client) FindInWorkdir(ctx context.Context, workdir string, q api.WorkdirQuery) (api.WorkdirListing, error) {
	return get[api.WorkdirListing](ctx, c, workdirPath(workdir, "find"), page(q))
}

// SearchWorkdir returns a page of the lines that hold q.Query.
func (c *Client) SearchWorkdir(ctx context.Context, workdir string, q api.WorkdirQuery) (api.WorkdirHits, error) {
	return get[api.WorkdirHits](ctx, c, workdirPath(workdir, "search"), page(q))
}

// StatInWorkdir describes a file or a folder, with its revision.
func (c *Client) StatInWorkdir(ctx context.Context, workdir, path string) (api.WorkdirEntry, error) {
	return get[api.WorkdirEntry](ctx, c, workdirPath(workdir, "stat"), query{"path": path})
}

// ReadWorkdirText returns a page of a text file. With 0, it starts at the first line, and holds as many as it may.
func (c *Client) ReadWorkdirText(ctx context.Context, workdir, path string, startLine, maxLines int) (api.WorkdirText, error) {
	return get[api.WorkdirText](ctx, c, workdirPath(workdir, "text"), query{"path": path, "start_line": startLine, "max_lines": maxLines})
}

// DownloadWorkdirFile returns a file as it is.
func (c *Client) DownloadWorkdirFile(ctx context.Context, workdir, path string) (api.WorkdirBinary, error) {
	return get[api.WorkdirBinary](ctx, c, workdirPath(workdir, "binary"), query{"path": path})
}

// CreateWorkdirFile makes a text file.
func (c *Client) CreateWorkdirFile(ctx context.Context, workdir string, req api.CreateFileRequest) (api.WorkdirEntry, error) {
	return post[api.WorkdirEntry](ctx, c, workdirPath(workdir, "create"), req)
}

// EditWorkdirFile replaces a text in a file. The error for a stale revision has the current one as Detail["revision"].
func (c *Client) EditWorkdirFile(ctx context.Context, workdir string, req api.EditFileRequest) (api.WorkdirEntry, error) {
	return post[api.WorkdirEntry](ctx, c, workdirPath(workdir, "edit"), req)
}

// UploadWorkdirFile makes a file from bytes or from a URL.
func (c *Client) UploadWorkdirFile(ctx context.Context, workdir string, req api.UploadFileRequest) (api.WorkdirEntry, error) {
	return post[api.WorkdirEntry](ctx, c, workdirPath(workdir, "binary"), req)
}

// DeleteWorkdirFile deletes one file.
func (c *Client) DeleteWorkdirFile(ctx context.Context, workdir string, req api.RevisionRequest) (api.WorkdirEntry, error) {
	return post[api.WorkdirEntry](ctx, c, workdirPath(workdir, "delete"), req)
}

// CreateWorkdirFolder makes one folder.
func (c *Client) CreateWorkdirFolder(ctx context.Context, workdir, path string) (api.WorkdirEntry, error) {
	return post[api.WorkdirEntry](ctx, c, workdirPath(workdir, "mkdir"), api.WorkdirPath{Path: path})
}

// DeleteWorkdirFolder deletes one empty folder.
func (c *Client) DeleteWorkdirFolder(ctx context.Context, workdir string, req api.RevisionRequest) (api.WorkdirEntry, error) {
	return post[api.WorkdirEntry](ctx, c, workdirPath(workdir, "rmdir"), req)
}

// InstallFromWorkdir installs an app that lies in a workdir.
func (c *Client) InstallFromWorkdir(ctx context.Context, workdir string, req api.WorkdirInstallRequest) (api.Installation, error) {
	return post[api.Installation](ctx, c, workdirPath(workdir, "install"), req)
}

// RunFromWorkdir runs flows that lie in a workdir.
func (c *Client) RunFromWorkdir(ctx context.Context, workdir string, req api.WorkdirRunRequest) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, workdirPath(workdir, "run"), req))
}

// FetchApp adds the app at a URL to the library.
func (c *Client) FetchApp(ctx context.Context, req api.FetchAppRequest) (api.AddedApp, error) {
	return post[api.AddedApp](ctx, c, "/api/apps/library/fetch", req)
}
