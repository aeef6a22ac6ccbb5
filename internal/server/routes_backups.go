package server

import (
	"context"
	"io"
	"mime"
	"net/http"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

type archiveQuery struct {
	Archive string `query:"archive" example:"android-3/20270101-033000"`
}

func (s *Server) addBackupRoutes() {
	handle(s, route{id: "list-backups", pattern: "GET /api/backups", scope: api.ScopeRead, summary: "List backups"},
		func(ctx context.Context, caller *auth.Caller, in *struct {
			Kind string `query:"kind" enum:"all,android,farm" default:"all"`
		},
		) (api.BackupList, error) {
			return s.Backups.List(ctx, caller, in.Kind)
		})
	postTask(s, route{id: "back-up", pattern: "POST /api/backups", scope: api.ScopeOperate, summary: "Back up the data of Androids"}, s.Backups.BackUp)
	// These three are never replayed: that would store a quick digest of the passphrase.
	handle(s, route{id: "back-up-farm", pattern: "POST /api/backups/farm", scope: api.ScopeAdmin, secret: true, status: http.StatusAccepted, summary: "Back up the farm"},
		func(ctx context.Context, caller *auth.Caller, in *struct{ Body *api.FarmBackupRequest }) (api.TaskAnswer, error) {
			if in.Body == nil {
				in.Body = &api.FarmBackupRequest{}
			}
			started, err := s.Backups.BackUpFarm(ctx, caller, *in.Body)
			if err == nil {
				exchangeOf(ctx).noteRequest(*in.Body)
			}
			return taskAnswer(started, err)
		})
	post(s, route{id: "verify-backup", pattern: "POST /api/backups/verify", scope: api.ScopeOperate, secret: true, summary: "Check a backup"}, s.Backups.Verify)
	postTask(s, route{id: "restore-backup", pattern: "POST /api/backups/restore", scope: api.ScopeOperate, secret: true, summary: "Restore a backup"}, s.Backups.Restore)

	handle(s, route{id: "prune-backups", pattern: "POST /api/backups/prune", scope: api.ScopeAdmin, summary: "Remove old backups"},
		func(ctx context.Context, caller *auth.Caller, in *struct{ Body *api.PruneRequest }) (api.Pruned, error) {
			if in.Body == nil {
				in.Body = &api.PruneRequest{}
			}
			return s.Backups.Prune(ctx, caller, *in.Body)
		})
	handle(s, route{id: "remove-backup", pattern: "DELETE /api/backups", scope: api.ScopeAdmin, summary: "Remove a backup"},
		func(_ context.Context, caller *auth.Caller, in *archiveQuery) (api.Backup, error) {
			return s.Backups.Remove(caller, in.Archive)
		})
	stream(s, route{id: "download-backup", pattern: "GET /api/backups/download", scope: api.ScopeAdmin, audited: true, produces: "application/x-tar", summary: "Download a backup"},
		func(x *exchange, in *archiveQuery) error {
			return s.Backups.Download(x.r.Context(), x.caller, in.Archive, func(b api.Backup) io.Writer {
				x.noteAnswer(b)
				name := strings.ReplaceAll(b.Archive, "/", "-") + ".tar"
				x.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
				return x.w
			})
		})
	handle(s, route{id: "upload-backup", pattern: "POST /api/backups/upload", scope: api.ScopeAdmin, upload: true, status: http.StatusCreated, summary: "Add a backup that was downloaded"},
		func(ctx context.Context, caller *auth.Caller, _ *struct {
			Filename string `query:"filename" doc:"It is ignored: a backup has its name in it."`
		},
		) (api.Backup, error) {
			upload, err := exchangeOf(ctx).upload(&UploadQuery{}, nil)
			if err != nil {
				return api.Backup{}, err
			}
			return s.Backups.Upload(caller, upload.Body)
		})
}
