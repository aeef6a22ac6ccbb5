package server

import (
	"context"
	"net/http"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/excerpt"
	"github.com/superfarm/superfarm/internal/workdir/tree"
)

// InWorkdir names a file or a folder. It is exported as OneAndroid is.
type InWorkdir struct {
	Name string `path:"name"`
	Path string `query:"path" doc:"From the top of the workdir, which is the default."`
}

// WorkdirPaging asks for a page. It is exported as OneAndroid is.
type WorkdirPaging struct {
	InWorkdir
	Limit  int    `query:"limit" minimum:"0" doc:"The default and the most is 500 entries, or 100 hits."`
	Cursor string `query:"cursor" doc:"That of the page before."`
}

type findQuery struct {
	WorkdirPaging
	Pattern string `query:"pattern" doc:"A glob, in any letter case: *.apk, or flows/**/*.yaml."`
}

type searchQuery struct {
	WorkdirPaging
	Query      string `query:"query" required:"true"`
	Pattern    string `query:"pattern" doc:"Only the files that this glob chooses."`
	Regex      bool   `query:"regex" doc:"The query is a regular expression, in RE2's syntax."`
	IgnoreCase bool   `query:"ignore_case"`
}

type textQuery struct {
	InWorkdir
	StartLine int `query:"start_line" minimum:"0"`
	MaxLines  int `query:"max_lines" minimum:"0" maximum:"500"`
}

func (p WorkdirPaging) query(pattern string) api.WorkdirQuery {
	return api.WorkdirQuery{Path: p.Path, Pattern: pattern, Limit: p.Limit, Cursor: p.Cursor}
}

// notePath tells the audit log which file a request is about.
func notePath(ctx context.Context, path string) {
	exchangeOf(ctx).audit.Detail = excerpt.Cut(path, 200)
}

func (s *Server) addWorkdirRoutes() {
	reading := func(id, last, summary string) route {
		return route{id: id, pattern: "GET /api/workdirs/{name}/" + last, scope: api.ScopeRead, summary: summary}
	}
	// What gives out a file's contents is recorded, as a change is.
	revealing := func(id, last, summary string) route {
		r := reading(id, last, summary)
		r.audited = true
		return r
	}
	handle(s, route{id: "list-workdirs", pattern: "GET /api/workdirs", scope: api.ScopeRead, summary: "List the workdirs"},
		func(_ context.Context, caller *auth.Caller, _ *none) (api.WorkdirList, error) {
			return s.Workdirs.List(caller)
		})
	handle(s, reading("list-workdir-entries", "entries", "List one folder of a workdir"),
		func(ctx context.Context, caller *auth.Caller, in *WorkdirPaging) (api.WorkdirListing, error) {
			return s.Workdirs.Entries(ctx, caller, in.Name, in.query(""))
		})
	handle(s, reading("find-workdir-files", "find", "Find a workdir's files by name"),
		func(ctx context.Context, caller *auth.Caller, in *findQuery) (api.WorkdirListing, error) {
			return s.Workdirs.Find(ctx, caller, in.Name, in.query(in.Pattern))
		})
	handle(s, reading("stat-workdir-path", "stat", "Describe a workdir's file or folder, with its revision"),
		func(_ context.Context, caller *auth.Caller, in *InWorkdir) (api.WorkdirEntry, error) {
			return s.Workdirs.Stat(caller, in.Name, in.Path)
		})
	handle(s, revealing("search-workdir", "search", "Search a workdir's text files"),
		func(ctx context.Context, caller *auth.Caller, in *searchQuery) (api.WorkdirHits, error) {
			notePath(ctx, in.Path)
			q := in.query(in.Pattern)
			q.Query, q.Regex, q.IgnoreCase = in.Query, in.Regex, in.IgnoreCase
			return s.Workdirs.Search(ctx, caller, in.Name, q)
		})
	handle(s, revealing("read-workdir-text", "text", "Read a page of a workdir's text file"),
		func(ctx context.Context, caller *auth.Caller, in *textQuery) (api.WorkdirText, error) {
			notePath(ctx, in.Path)
			return s.Workdirs.Read(ctx, caller, in.Name, in.Path, in.StartLine, in.MaxLines)
		})
	handle(s, revealing("download-workdir-file", "binary", "Get a workdir's file as it is"),
		func(ctx context.Context, caller *auth.Caller, in *InWorkdir) (api.WorkdirBinary, error) {
			notePath(ctx, in.Path)
			return s.Workdirs.Download(caller, in.Name, in.Path)
		})
	s.addWorkdirChanges()
}

// inWorkdir mounts a route whose body names a path of a workdir.
func inWorkdir[I interface{ Where() string }, O any](s *Server, r route, do func(context.Context, *auth.Caller, string, I) (O, error)) {
	r.pattern, r.scope = "POST /api/workdirs/{name}/"+r.pattern, api.ScopeOperate
	handle(s, r, func(ctx context.Context, caller *auth.Caller, in *struct {
		Name string `path:"name"`
		Body I
	},
	) (O, error) {
		notePath(ctx, in.Body.Where())
		return do(ctx, caller, in.Name, in.Body)
	})
}

func changeWorkdir[I interface{ Where() string }](s *Server, r route, change func(I) tree.Change) {
	inWorkdir(s, r, func(_ context.Context, caller *auth.Caller, name string, in I) (api.WorkdirEntry, error) {
		return s.Workdirs.Apply(caller, name, change(in))
	})
}

func (s *Server) addWorkdirChanges() {
	changeWorkdir(s, route{id: "create-workdir-file", pattern: "create", bulky: true, status: http.StatusCreated, summary: "Make a text file in a workdir"}, tree.Create)
	changeWorkdir(s, route{id: "edit-workdir-file", pattern: "edit", bulky: true, summary: "Replace a text in a workdir's file"}, tree.Edit)
	changeWorkdir(s, route{id: "delete-workdir-file", pattern: "delete", summary: "Delete one file of a workdir"},
		func(in api.RevisionRequest) tree.Change { return tree.Delete(in, api.PathFile) })
	changeWorkdir(s, route{id: "create-workdir-folder", pattern: "mkdir", status: http.StatusCreated, summary: "Make one folder in a workdir"},
		func(in api.WorkdirPath) tree.Change { return tree.Mkdir(in.Path) })
	changeWorkdir(s, route{id: "delete-workdir-folder", pattern: "rmdir", summary: "Delete one empty folder of a workdir"},
		func(in api.RevisionRequest) tree.Change { return tree.Delete(in, api.PathDirectory) })
	inWorkdir(s, route{id: "upload-workdir-file", pattern: "binary", bulky: true, status: http.StatusCreated, summary: "Make a file in a workdir, from bytes or a URL"}, s.Workdirs.Upload)

	inWorkdir(s, route{id: "install-from-workdir", pattern: "install", status: http.StatusAccepted, summary: "Install an app that lies in a workdir"},
		func(ctx context.Context, caller *auth.Caller, name string, in api.WorkdirInstallRequest) (api.Installation, error) {
			return s.Workdirs.Install(ctx, caller, name, in, "")
		})
	inWorkdir(s, route{id: "run-from-workdir", pattern: "run", status: http.StatusAccepted, summary: "Run flows that lie in a workdir"},
		func(ctx context.Context, caller *auth.Caller, name string, in api.WorkdirRunRequest) (api.TaskAnswer, error) {
			return taskAnswer(s.Workdirs.Run(ctx, caller, name, in))
		})
}
