package server

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"mime"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation"
	"github.com/superfarm/superfarm/internal/automation/report"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/task"
)

// inert is the policy for what a run made of text from flows and devices: a
// browser shows it, runs nothing from it, and gives it no origin.
const inert = "sandbox; default-src 'none'; img-src data:; media-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'"

type resolveInput struct {
	Task string `path:"task"`
	Body api.ResolveRequest
}

type artifactPath struct {
	Task string `path:"task"`
	File string `path:"file"`
}

type uploadName struct {
	Filename string `query:"filename" doc:"What errors call a raw body."`
}

type uploadPath struct {
	SHA256 string `path:"sha256"`
}

type pointQuery struct {
	OneAndroid
	X      float64 `query:"x" required:"true" doc:"From 0 to 1 across the screen."`
	Y      float64 `query:"y" required:"true"`
	Pixels bool    `query:"pixels" doc:"Take x and y as pixels."`
}

func (s *Server) addAutomationRoutes() {
	postTask(s, operate("run", "automation/runs", "Run flows"), s.Automation.Run)
	handle(s, route{id: "list-runs", pattern: "GET /api/automation/runs", scope: api.ScopeRead, summary: "List runs"},
		func(ctx context.Context, caller *auth.Caller, in *taskQuery) (api.TaskList, error) {
			runs, err := s.Automation.Runs(ctx, caller, task.Filter{Active: in.Active, Limit: in.Limit})
			return api.TaskList{Tasks: runs}, err
		})
	handle(s, route{id: "get-run", pattern: "GET /api/automation/runs/{task}", scope: api.ScopeRead, summary: "Read a run and its reports"},
		func(ctx context.Context, caller *auth.Caller, in *byTask) (api.TaskAnswer, error) {
			return taskAnswer(s.Automation.Get(ctx, caller, in.Task))
		})
	handle(s, operate("cancel-run", "automation/runs/{task}/cancel", "Cancel a run"),
		func(ctx context.Context, caller *auth.Caller, in *byTask) (api.TaskAnswer, error) {
			return taskAnswer(s.Automation.Cancel(ctx, caller, in.Task))
		})
	handle(s, operate("resolve-run", "automation/runs/{task}/resolve", "Answer for an Android that needs attention"),
		func(ctx context.Context, caller *auth.Caller, in *resolveInput) (api.TaskAnswer, error) {
			exchangeOf(ctx).audit.Detail = fmt.Sprintf("%s %d", in.Body.Action, in.Body.ID)
			return taskAnswer(s.Automation.Resolve(ctx, caller, in.Task, in.Body))
		})
	s.addReportRoutes()

	uploads := operate("upload-for-runs", "automation/uploads", "Upload an APK or a zip of flows, for runs to name")
	uploads.upload, uploads.status = true, http.StatusCreated
	handle(s, uploads, func(ctx context.Context, caller *auth.Caller, in *uploadName) (api.Upload, error) {
		file, err := exchangeOf(ctx).upload(&UploadQuery{Filename: in.Filename}, nil)
		if err != nil {
			return api.Upload{}, err
		}
		return s.Automation.Upload(caller, file)
	})
	handle(s, route{id: "get-upload", pattern: "GET /api/automation/uploads/{sha256}", scope: api.ScopeRead, summary: "See whether an upload of yours is still there"},
		func(_ context.Context, caller *auth.Caller, in *uploadPath) (api.Upload, error) {
			return s.Automation.Uploaded(caller, in.SHA256)
		})

	handle(s, route{id: "automation-screen", pattern: "GET /api/automation/screen/{id}", scope: api.ScopeRead, summary: "List what is on the screen"},
		func(ctx context.Context, caller *auth.Caller, in *screenQuery) (api.Screen, error) {
			return s.Control.Screen(ctx, caller, in.ID, in.Find, in.All, in.Selectors)
		})
	handle(s, route{id: "element-at", pattern: "GET /api/automation/screen/{id}/element", scope: api.ScopeRead, summary: "Name the element at a point"},
		func(ctx context.Context, caller *auth.Caller, in *pointQuery) (api.ElementAt, error) {
			return s.Automation.ElementAt(ctx, caller, in.ID, in.X, in.Y, in.Pixels)
		})
}

func (s *Server) addReportRoutes() {
	reading := func(id, file, produces, summary string) route {
		return route{id: id, pattern: "GET /api/automation/runs/{task}/" + file, scope: api.ScopeRead, produces: produces, summary: summary}
	}
	handle(s, reading("run-report", "report", "", "Read a run's cases and attempts"),
		func(ctx context.Context, caller *auth.Caller, in *byTask) (api.SuiteReport, error) {
			r, _, err := s.Automation.Report(ctx, caller, in.Task)
			return r, err
		})
	rendered := func(write func(io.Writer, api.SuiteReport, fs.FS) error) func(*exchange, *byTask) error {
		return func(x *exchange, in *byTask) error {
			r, files, err := s.Automation.Report(x.r.Context(), x.caller, in.Task)
			if err != nil {
				return err
			}
			x.w.Header().Set("Content-Security-Policy", inert)
			return write(x.w, r, files)
		}
	}
	stream(s, reading("run-junit", "junit.xml", "application/xml", "Read a run as JUnit XML"),
		rendered(func(w io.Writer, r api.SuiteReport, _ fs.FS) error { return report.JUnit(w, r) }))
	stream(s, reading("run-html", "report.html", "text/html; charset=utf-8", "Read a run as a page"),
		func(x *exchange, in *byTask) error {
			if x.session != nil { // a browser shows it here, while a client saves it with the run's files
				return rendered(report.HTMLAlone)(x, in)
			}
			return rendered(report.HTML)(x, in)
		})
	artifact := reading("run-artifact", "artifacts/{file...}", "*/*", "Read a file that a run kept")
	artifact.ranged = true
	stream(s, artifact,
		func(x *exchange, in *artifactPath) error {
			f, err := s.Automation.Artifact(x.r.Context(), x.caller, in.Task, in.File)
			if err != nil {
				return err
			}
			defer f.Close()
			h, kind := x.w.Header(), automation.MediaType(in.File)
			h.Set("Content-Security-Policy", inert)
			h.Set("Content-Type", kind)
			if !strings.HasPrefix(kind, "image/") {
				h.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(in.File)}))
			}
			http.ServeContent(x.w, x.r, "", time.Time{}, f) // with ranges, by which a player seeks
			return nil
		})
}
