package server

import (
	"context"
	"io/fs"
	"mime"
	"net/http"
	"path"
	"strconv"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/control"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

type pushQuery struct {
	UploadQuery
	Remote string `query:"remote" doc:"A file, or a folder to keep its name in. /sdcard/Download/ if left out."`
	Mode   string `query:"mode" pattern:"^0?[0-7]{3}$" patternDescription:"permissions in octal, such as 755"`
}

type pathQuery struct {
	OneAndroid
	Path string `query:"path"`
}

// uploading declares a POST that takes a file and starts a task.
func uploading(id, path, summary string) route {
	r := operate(id, path, summary)
	r.upload, r.status = true, http.StatusAccepted
	return r
}

func (s *Server) addFileRoutes() {
	handle(s, uploading("push", "files/push", "Copy a file to Androids"),
		func(ctx context.Context, caller *auth.Caller, in *pushQuery) (api.TaskAnswer, error) {
			upload, err := s.uploadFor(ctx, &in.UploadQuery, map[string]*string{"remote": &in.Remote})
			if err != nil {
				return api.TaskAnswer{}, err
			}
			mode, _ := strconv.ParseUint(in.Mode, 8, 32) // its pattern has checked it
			return taskAnswer(s.Control.Push(ctx, caller, in.Selector, upload, control.Destination{Remote: in.Remote, Mode: fs.FileMode(mode)}))
		})
	handle(s, uploading("gallery", "files/gallery", "Add a picture, video or sound to Androids' galleries"),
		func(ctx context.Context, caller *auth.Caller, in *UploadQuery) (api.TaskAnswer, error) {
			upload, err := s.uploadFor(ctx, in, nil)
			if err != nil {
				return api.TaskAnswer{}, err
			}
			return taskAnswer(s.Control.Gallery(ctx, caller, in.Selector, upload))
		})
	handle(s, uploading("sim-add", "sim/apps", "Install a recorded app on simulated Androids"),
		func(ctx context.Context, caller *auth.Caller, in *UploadQuery) (api.Installation, error) {
			upload, err := s.uploadFor(ctx, in, nil)
			if err != nil {
				return api.Installation{}, err
			}
			return s.Playback.Add(ctx, caller, in.Selector, upload)
		})

	handle(s, route{id: "list-files", pattern: "GET /api/instances/{id}/files", scope: api.ScopeOperate, summary: "List a folder of an Android"},
		func(ctx context.Context, caller *auth.Caller, in *pathQuery) (api.FileList, error) {
			return s.Control.Files(ctx, caller, in.ID, in.Path)
		})
	stream(s, route{id: "pull", pattern: "GET /api/instances/{id}/files/pull", scope: api.ScopeOperate, audited: true, produces: "application/octet-stream", summary: "Copy a file from an Android"},
		func(x *exchange, in *pathQuery) error {
			x.audit.Androids = []int{in.ID}
			x.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(in.Path)}))
			err := s.Control.Pull(x.r.Context(), x.caller, in.ID, in.Path, x.w)
			if err == nil && x.w.status == 0 {
				x.w.WriteHeader(http.StatusOK) // an empty file
			}
			return err
		})
}
