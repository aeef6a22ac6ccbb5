package client

import (
	"context"
	"io"
	"math"
	"net/http"

	"github.com/superfarm/superfarm/api"
)

const backupsPath = "/api/backups"

// Backups lists the backups of one kind, or all of them if kind is empty.
func (c *Client) Backups(ctx context.Context, kind api.BackupKind) (api.BackupList, error) {
	return get[api.BackupList](ctx, c, backupsPath, query{"kind": string(kind)})
}

// BackUp backs up the data of the selected Androids.
func (c *Client) BackUp(ctx context.Context, selector string) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, backupsPath, api.BackupRequest{Selector: selector}))
}

// BackUpFarm backs up what the farm keeps, apart from its Androids' data.
func (c *Client) BackUpFarm(ctx context.Context, r api.FarmBackupRequest) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, backupsPath+"/farm", r))
}

// VerifyBackup checks a backup. Damage is no error: it is in the answer's Check.
func (c *Client) VerifyBackup(ctx context.Context, r api.VerifyRequest) (api.Backup, error) {
	return post[api.Backup](ctx, c, backupsPath+"/verify", r)
}

// RestoreBackup restores an Android's backup or a farm's.
func (c *Client) RestoreBackup(ctx context.Context, r api.RestoreRequest) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, backupsPath+"/restore", r))
}

// PruneBackups removes old backups.
func (c *Client) PruneBackups(ctx context.Context, r api.PruneRequest) (api.Pruned, error) {
	return post[api.Pruned](ctx, c, backupsPath+"/prune", r)
}

// RemoveBackup deletes a backup.
func (c *Client) RemoveBackup(ctx context.Context, archive string) (api.Backup, error) {
	return call[api.Backup](ctx, c, request{method: http.MethodDelete, path: backupsPath, query: query{"archive": archive}})
}

// DownloadBackup copies a backup to w as one tar file, and returns how many bytes
// it wrote. After an error, those are only a part of the file.
func (c *Client) DownloadBackup(ctx context.Context, archive string, w io.Writer) (int64, error) {
	r := request{method: http.MethodGet, path: backupsPath + "/download", query: query{"archive": archive}}
	return c.download(ctx, r, w, math.MaxInt64)
}

// UploadBackup adds what DownloadBackup wrote to the backups of this farm.
func (c *Client) UploadBackup(ctx context.Context, file Upload) (api.Backup, error) {
	return upload[api.Backup](ctx, c, backupsPath+"/upload", query{}, file)
}
