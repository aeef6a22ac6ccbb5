package tools

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/tool"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

func (d *Deps) backupTools() []tool.Tool {
	return []tool.Tool{
		tool.Typed(about(api.ToolRead, "list_backups", "List the backups of Androids, newest first."), d.listBackups),
		tool.Typed(about(api.ToolChange, "create_backup", "Back up Androids' data. One that runs is stopped meanwhile."), d.createBackup),
		tool.Typed(about(api.ToolDestructive, "restore_backup", "Restore a backup over the data of the stopped Android id, or without id as a new one."), d.restoreBackup),
	}
}

func (d *Deps) listBackups(context.Context, tool.Env, *none) (*tool.Action, error) {
	return act("List the backups", nil, func(ctx context.Context, env tool.Env) (tool.Result, error) {
		list, err := d.Backups.List(ctx, env.Caller, string(api.BackupOfAndroid))
		var lines []string
		for _, b := range list.Backups {
			line := fmt.Sprintf("archive=%s made=%s reason=%s size=%s", b.Archive, b.Created.UTC().Format(time.RFC3339), b.Reason, humanize.IBytes(uint64(b.Size)))
			if b.Android != nil && b.Android.Exists {
				line += fmt.Sprintf(" id=%d", b.Android.ID)
			} else {
				line += " (its Android is gone)"
			}
			if b.Problem != "" {
				line += " unusable: " + b.Problem
			}
			lines = append(lines, line)
		}
		return listed(lines, "Backups", "There are no backups; create_backup makes one."), err
	}), nil
}

func (d *Deps) createBackup(_ context.Context, env tool.Env, a *some) (*tool.Action, error) {
	return d.onEach(env, a, "Back up {}, stopping meanwhile any that runs", func(ctx context.Context, caller *auth.Caller, selector string) (api.Task, error) {
		return d.Backups.BackUp(ctx, caller, api.BackupRequest{Selector: selector})
	})
}

type restoreArgs struct {
	Archive string `json:"archive"`
	ID      *int   `json:"id,omitempty"`
}

func (d *Deps) restoreBackup(_ context.Context, env tool.Env, a *restoreArgs) (*tool.Action, error) {
	restore, err := d.Backups.Freeze(env.Caller, a.Archive, a.ID)
	if err != nil {
		return nil, err
	}
	a.Archive = restore.Archive
	summary := fmt.Sprintf("Make a new Android from the backup %q", a.Archive)
	if a.ID != nil {
		summary = fmt.Sprintf("Replace all data of Android %d with the backup %q", *a.ID, a.Archive)
		if restore.Admin {
			summary += ", which is not its own"
		}
	}
	action := act(summary, restore.Over, func(ctx context.Context, env tool.Env) (tool.Result, error) {
		started, err := restore.Start(ctx, env.Caller)
		if err != nil {
			return tool.Result{}, err
		}
		return d.follow(env, started, nil), nil
	})
	action.Admin = restore.Admin
	return action, nil
}
