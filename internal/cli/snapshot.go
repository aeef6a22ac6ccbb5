package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
)

func (a *app) snapshotCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:     "snapshot",
		Aliases: []string{"snapshots"},
		Short:   "Save an Android's state, and give it to others",
		Long: `A snapshot is a copy of all of an Android's data: its apps, its settings and its
logins. Each Android that gets it keeps a serial and an Android id of its own.
The ids that apps made for themselves are copied.`,
		Example: `sf snapshot save 1 signed-in
sf create -n 10 --from signed-in
sf snapshot restore tag:qa signed-in`,
	}, &cobra.Command{
		Use:   "save SELECTOR SNAPSHOT",
		Short: "Save one Android's data under a name",
		Long: `If it runs, it is stopped for the copy and started again. A snapshot that has the
name is replaced, once the new one is whole.`,
		Example: `sf snapshot save 1 signed-in`,
		RunE: a.task(func(ctx context.Context, args []string) (api.Task, error) {
			return a.farm.SaveSnapshot(ctx, api.SnapshotSaveRequest{Selector: args[0], Name: args[1]})
		}),
	}, a.snapshotRestoreCommand(), &cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List the snapshots",
		Example: `sf snapshot ls`,
		RunE:    a.online(a.listSnapshots),
	}, &cobra.Command{
		Use:     "rm SNAPSHOT",
		Aliases: []string{"delete"},
		Short:   "Delete a snapshot",
		Long:    "Androids that were made or restored from it keep their data.",
		Example: `sf snapshot rm signed-in`,
		RunE: a.online(func(ctx context.Context, args []string) error {
			removed, err := a.farm.RemoveSnapshot(ctx, args[0])
			if err != nil {
				return err
			}
			return a.answer(removed, func() { a.donef("Deleted the snapshot %s", removed.Name) })
		}),
	})
}

func (a *app) snapshotRestoreCommand() *cobra.Command {
	var yes bool
	var request api.SnapshotRestoreRequest
	cmd := &cobra.Command{
		Use:   "restore SELECTOR SNAPSHOT",
		Short: "Replace all data of Androids with a snapshot's",
		Long: `Those that run are stopped and started again. It asks first, and without a
terminal to ask on it needs --yes.`,
		Example: `sf snapshot restore 2-10 signed-in
sf snapshot restore tag:ci clean --yes`,
		RunE: a.task(func(ctx context.Context, args []string) (_ api.Task, err error) {
			if err := a.canConfirmRestore(yes); err != nil {
				return api.Task{}, err
			}
			request.Selector = args[0]
			if !yes {
				if request.Selector, err = a.confirmRestore(ctx, args[0], args[1], ""); err != nil {
					return api.Task{}, err
				}
			}
			return a.farm.RestoreSnapshot(ctx, args[1], request)
		}),
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&request.Force, "force", false, "go on even if the safety backup fails")
	return cmd
}

func (a *app) canConfirmRestore(yes bool) error {
	if !yes && !a.CanPrompt() {
		return usagef("a snapshot replaces all of an Android's data, and there is no terminal to ask on; add --yes to go on without being asked")
	}
	return nil
}

// confirmRestore is confirmDelete for data that a snapshot is to replace.
func (a *app) confirmRestore(ctx context.Context, selector, name, when string) (string, error) {
	ids, err := a.showSelected(ctx, selector)
	if err != nil {
		return "", err
	}
	agreed, err := a.Confirm(fmt.Sprintf("Replace all data of %s with the snapshot %s%s?", androids(ids), name, when))
	if err == nil && !agreed {
		err = errors.New("nothing was changed")
	}
	return idList(ids), err
}

func (a *app) listSnapshots(ctx context.Context, _ []string) error {
	list, err := a.farm.Snapshots(ctx)
	if err != nil {
		return err
	}
	return a.answer(list, func() {
		headings := []string{"NAME", "OF", "RUNTIME", "ANDROID", "SIZE", "REFLINKS", "SAVED"}
		listing(a, list.Snapshots, "No snapshots. Make one with `sf snapshot save ID NAME`.", headings, func(s api.Snapshot) []any {
			reflinks := "no"
			if s.Reflinked {
				reflinks = "yes"
			}
			return []any{s.Name, fmt.Sprintf("%d (%s)", s.Source, s.SourceName), s.Runtime, s.AndroidVersion, size(s.Bytes), reflinks, when(s.Created)}
		})
	})
}

func (a *app) snapshotWords(ctx context.Context) []string {
	list, _ := a.farm.Snapshots(ctx)
	return wordsOf(list.Snapshots, func(s api.Snapshot) string { return described(s.Name, s.SourceName) })
}
