package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
)

func (a *app) backupCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:     "backup",
		Aliases: []string{"backups"},
		Short:   "Back up and restore Androids and the farm",
		Example: `sf backup create tag:keep
sf backup farm
sf backup restore android-3/20270101-033000`,
		RunE: a.online(func(ctx context.Context, _ []string) error { return a.listBackups(ctx, "all") }),
	}, &cobra.Command{
		Use:     "create SELECTOR",
		Short:   "Back up the data of Androids",
		Long:    "One that runs is stopped meanwhile, and then booted again.",
		Example: `sf backup create 3`,
		RunE:    a.task(func(ctx context.Context, args []string) (api.Task, error) { return a.farm.BackUp(ctx, args[0]) }),
	}, a.backupFarmCommand(), a.backupListCommand(), a.backupVerifyCommand(), a.backupRestoreCommand(), a.backupPruneCommand(),
		a.backupRmCommand(), a.backupDownloadCommand(), &cobra.Command{
			Use:     "upload FILE",
			Short:   "Add a backup that was downloaded, here or from another farm",
			Example: `sf backup upload android-3-20270101-033000.tar`,
			RunE: a.online(func(ctx context.Context, args []string) error {
				file, err := a.openUpload(ctx, args[0])
				if err != nil {
					return err
				}
				defer file.Close()
				b, err := a.farm.UploadBackup(ctx, file.Upload)
				if err != nil {
					return err
				}
				return a.answer(b, func() { a.donef("Added %s (%s)", b.Archive, size(b.Size)) })
			}),
		})
}

func (a *app) archiveWords() cobra.CompletionFunc {
	return a.liveWords(func(ctx context.Context) []string {
		list, _ := a.farm.Backups(ctx, "")
		return wordsOf(list.Backups, func(b api.Backup) string { return described(b.Archive, string(b.Reason)) })
	})
}

func (a *app) backupListCommand() *cobra.Command {
	kind := "all"
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List the backups, newest first",
		Example: `sf backup ls --kind farm`,
		PreRunE: func(*cobra.Command, []string) error { return oneOf("--kind", &kind, "all", "android", "farm") },
		RunE:    a.online(func(ctx context.Context, _ []string) error { return a.listBackups(ctx, kind) }),
	}
	cmd.Flags().StringVar(&kind, "kind", kind, "all, android or farm")
	completeFlag(cmd, "kind", fixedWords("all", "android", "farm"))
	return cmd
}

func (a *app) listBackups(ctx context.Context, kind string) error {
	list, err := a.farm.Backups(ctx, api.BackupKind(kind))
	if err != nil {
		return err
	}
	return a.answer(list, func() {
		listing(a, list.Backups, "No backups. Make one with `sf backup create` or `sf backup farm`.", []string{"ARCHIVE", "OF", "MADE", "WHY", "SIZE", "CHECK"}, a.backupRow)
		var ofDeleted int64
		for _, b := range list.Backups {
			if b.Problem != "" {
				a.warnf("%s: %s", b.Archive, hanging(b.Problem, 2))
			}
			if b.Sealed && b.Android != nil && !b.Android.Exists {
				ofDeleted += b.Size
			}
		}
		if ofDeleted > 0 {
			a.notef("%s of %s are of deleted Androids; `sf backup prune --deleted-days 30` removes the old ones.", size(ofDeleted), size(list.Size))
		}
		if sc := list.Schedule; sc != nil {
			if !sc.Next.IsZero() {
				a.notef("The next scheduled backups are at %s.", when(sc.Next))
			}
			for _, failure := range sc.Failures {
				a.warnf("scheduled backups: %s", hanging(failure, 2))
			}
		}
	})
}

func (a *app) backupRow(b api.Backup) []any {
	of := "-"
	switch {
	case b.Encrypted:
		of = "the farm, with secrets"
	case b.Kind == api.BackupOfFarm:
		of = "the farm"
	case b.Android != nil:
		of = b.Android.Name
	}
	if !b.Sealed && b.Problem == "" {
		of += " (from elsewhere)"
	} else if b.Android != nil && !b.Android.Exists {
		of += " (deleted)"
	}
	check := a.Out.Paint(term.Plain, "-")
	if b.Problem != "" {
		check = a.Out.Paint(term.Red, "unusable")
	} else if b.Check != nil {
		check = a.Out.Paint(term.Green, "ok "+when(b.Check.Time))
	}
	return []any{b.Archive, of, when(b.Created), orDash(string(b.Reason)), size(b.Size), check}
}

func (a *app) backupVerifyCommand() *cobra.Command {
	var request api.VerifyRequest
	cmd := &cobra.Command{
		Use:               "verify ARCHIVE",
		Short:             "Check a backup against its checksums",
		Long:              "It exits with 1 if the backup is damaged. The list remembers the verdict.",
		Example:           `sf backup verify android-3/20270101-033000 --deep`,
		ValidArgsFunction: a.archiveWords(),
		RunE: a.online(func(ctx context.Context, args []string) error {
			request.Archive = args[0]
			b, err := withPassphrase(ctx, a, false, func(ctx context.Context, passphrase string) (api.Backup, error) {
				request.Passphrase = passphrase
				return a.farm.VerifyBackup(ctx, request)
			})
			if err != nil {
				return err
			}
			err = a.answer(b, func() {
				if b.Problem == "" {
					a.donef("%s: %s", b.Archive, b.Check.Detail)
				}
			})
			if err == nil && b.Problem != "" {
				return fmt.Errorf("%s is damaged: %s", b.Archive, b.Problem)
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&request.Deep, "deep", false, "also read its contents as a restore would")
	return cmd
}

func (a *app) backupPruneCommand() *cobra.Command {
	var request api.PruneRequest
	cmd := &cobra.Command{
		Use:   "prune",
		Short: "Remove old backups, but never the last good one",
		Long: `It first reads those that it keeps, and one that is damaged does not count.
Backups that this farm did not make are left alone.`,
		Example: `sf backup prune --dry-run
sf backup prune --keep 3 --deleted-days 30`,
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			request.Keep, request.DeletedDays = given(cmd.Flags(), "keep", cmd.Flags().GetInt), given(cmd.Flags(), "deleted-days", cmd.Flags().GetInt)
			return nil
		},
		RunE: a.online(func(ctx context.Context, _ []string) error {
			pruned, err := a.farm.PruneBackups(ctx, request)
			if err != nil {
				return err
			}
			return a.answer(pruned, func() {
				for _, b := range pruned.Removed {
					a.Out.Linef("%s", b.Archive)
				}
				for _, note := range pruned.Notes {
					a.warnf("%s", hanging(note, 2))
				}
				verb := "Removed"
				if request.DryRun {
					verb = "Would remove"
				}
				a.donef("%s %s (%s)", verb, count(len(pruned.Removed), "backup"), size(pruned.Freed))
			})
		}),
	}
	cmd.Flags().Int("keep", 0, "keep `N` of each Android and of the farm, in place of backup.keep")
	cmd.Flags().Int("deleted-days", 0, "also remove all backups of each deleted Android whose newest is `N` days old")
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "only say what would be removed")
	return cmd
}

// agreed asks a question, unless yes has answered it.
func (a *app) agreed(yes bool, question string) error {
	if yes {
		return nil
	}
	if !a.CanPrompt() {
		return usagef("there is no terminal to ask on; add --yes to go on without being asked")
	}
	agreed, err := a.Confirm(question)
	if err == nil && !agreed {
		err = errors.New("nothing was changed")
	}
	return err
}

func (a *app) backupRmCommand() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:               "rm ARCHIVE",
		Aliases:           []string{"delete"},
		Short:             "Remove a backup",
		Example:           `sf backup rm android-3/20270101-033000 --yes`,
		ValidArgsFunction: a.archiveWords(),
		RunE: a.online(func(ctx context.Context, args []string) error {
			if err := a.agreed(yes, "Remove the backup "+args[0]+"?"); err != nil {
				return err
			}
			b, err := a.farm.RemoveBackup(ctx, args[0])
			if err != nil {
				return err
			}
			return a.answer(b, func() { a.donef("Removed %s (%s)", b.Archive, size(b.Size)) })
		}),
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return cmd
}

func (a *app) backupDownloadCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:               "download ARCHIVE",
		Short:             "Save a backup as one tar file",
		Long:              "An Android's backup holds its logins, so a new file is for its owner alone. A\nbackup with the farm's secrets cannot be downloaded.",
		Example:           `sf backup download android-3/20270101-033000 -o /mnt/usb/`,
		ValidArgsFunction: a.archiveWords(),
		PreRunE:           func(*cobra.Command, []string) error { return a.checkOutput(output) },
		RunE: a.online(func(ctx context.Context, args []string) error {
			return a.downloadAs(0o600, output, strings.ReplaceAll(strings.TrimSuffix(args[0], "/"), "/", "-")+".tar", func(w io.Writer) (int64, error) {
				return a.farm.DownloadBackup(ctx, args[0], w)
			})
		}),
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "the `FILE` or folder to write, or - for stdout")
	return cmd
}
