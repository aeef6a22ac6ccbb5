package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

const maxPassphraseInput = 8 << 10

// withPassphrase makes a call and, if the daemon wants a passphrase for it, asks
// for one and makes it again. A new passphrase is typed twice.
func withPassphrase[T any](ctx context.Context, a *app, isNew bool, call func(ctx context.Context, passphrase string) (T, error)) (T, error) {
	answer, err := begin(ctx, call, "")
	if refusal, ok := errors.AsType[*api.Error](err); !ok || refusal.Detail["field"] != "passphrase" {
		return answer, err
	}
	passphrase, unread := a.readPassphrase(ctx, isNew)
	switch {
	case unread != nil:
		return answer, unread
	case passphrase == "":
		return answer, fmt.Errorf("%w: type it on a terminal, or send it to stdin", err)
	}
	return begin(ctx, call, passphrase)
}

func (a *app) readPassphrase(ctx context.Context, isNew bool) (string, error) {
	if !a.CanPrompt() {
		data, err := a.readInput(ctx, stdio, maxPassphraseInput)
		line, _, _ := strings.Cut(string(textfile.Decode(data)), "\n")
		return line, err
	}
	passphrase, err := a.Secret("Passphrase")
	if err != nil || !isNew {
		return passphrase, err
	}
	again, err := a.Secret("The same again")
	if err == nil && again != passphrase {
		err = errors.New("the two differ, so no backup was made")
	}
	return passphrase, err
}

func (a *app) backupFarmCommand() *cobra.Command {
	var request api.FarmBackupRequest
	cmd := &cobra.Command{
		Use:   "farm",
		Short: "Back up the farm's settings, Android definitions, flows and values",
		Long: `It holds no Android's data. With secrets it is encrypted, and its passphrase is
asked for, or is the first line of stdin.`,
		Example: `sf backup farm
sf backup farm --include-secrets < passphrase.txt`,
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			request.IncludeSecrets = given(cmd.Flags(), "include-secrets", cmd.Flags().GetBool)
			return nil
		},
		RunE: a.online(func(ctx context.Context, _ []string) error {
			t, err := withPassphrase(ctx, a, true, func(ctx context.Context, passphrase string) (api.Task, error) {
				request.Passphrase = passphrase
				return a.farm.BackUpFarm(ctx, request)
			})
			if err != nil {
				return err
			}
			return a.finishTask(ctx, t, a.showResults)
		}),
	}
	cmd.Flags().Bool("include-secrets", false, "include secrets and VPN profiles; backup.include_secrets if not given")
	return cmd
}

func (a *app) backupRestoreCommand() *cobra.Command {
	var (
		request api.RestoreRequest
		yes     bool
	)
	cmd := &cobra.Command{
		Use:   "restore ARCHIVE",
		Short: "Restore a backup: as a new Android, over an old one, or into the farm",
		Long: `An Android's backup makes a new Android, which has no network if the original
exists. With --over it replaces the data of a stopped one, after a safety backup.
A farm's backup is merged in, and overwrites nothing; --with-data also gives its
Androids their newest backups. A backup that this farm did not make is restored
in safe mode, so to move your own farm give all the flags of the last example.`,
		Example: `sf backup restore android-3/20270101-033000
sf backup restore android-3/20270101-033000 --over 3 --yes
sf backup restore farm/20270101-033000 --trust --restore-config --restore-secrets --with-data`,
		ValidArgsFunction: a.archiveWords(),
		PreRunE: func(cmd *cobra.Command, args []string) error {
			request.Archive, request.ID = args[0], given(cmd.Flags(), "over", cmd.Flags().GetInt)
			return nil
		},
		RunE: a.online(func(ctx context.Context, _ []string) error {
			if request.ID != nil {
				if err := a.agreed(yes, fmt.Sprintf("Replace all data of Android %d with %s?", *request.ID, request.Archive)); err != nil {
					return err
				}
			}
			t, err := withPassphrase(ctx, a, false, func(ctx context.Context, passphrase string) (api.Task, error) {
				request.Passphrase = passphrase
				return a.farm.RestoreBackup(ctx, request)
			})
			if err != nil {
				return err
			}
			return a.finishTask(ctx, t, a.showRestored)
		}),
	}
	flags := cmd.Flags()
	flags.Int("over", 0, "replace the data of the Android with this `ID`")
	flags.BoolVarP(&yes, "yes", "y", false, "do not ask before replacing data")
	flags.BoolVar(&request.Force, "force", false, "with --over or --with-data, go on if a safety backup fails or the Android is a later one")
	flags.BoolVar(&request.KeepNetwork, "keep-network", false, "keep the network although the original exists")
	flags.BoolVar(&request.Trust, "trust", false, "from elsewhere, take Androids as they are defined, and schedules")
	flags.BoolVar(&request.RestoreConfig, "restore-config", false, "from elsewhere, take plain settings, and with --trust the others")
	flags.BoolVar(&request.RestoreSecrets, "restore-secrets", false, "from elsewhere, take secrets and VPN profiles")
	flags.BoolVar(&request.RestorePools, "restore-pools", false, "take pools' lines, although some may have been issued since")
	flags.BoolVar(&request.WithData, "with-data", false, "with a farm's backup, give each Android that has no data that of its newest backup")
	completeFlag(cmd, "over", a.liveWords(func(ctx context.Context) []string { return idWords(a.allInstances(ctx)) }))
	return cmd
}

func (a *app) showRestored(t api.Task) {
	if t.Outcome != nil && t.Outcome.Backup != nil && len(t.Outcome.Backup.Things) > 0 && !a.quiet {
		styles := map[api.Fate]term.Style{api.FateTaken: term.Green, api.FateSkipped: term.Dim, api.FateDropped: term.Yellow}
		table := a.Out.Table("FATE", "KIND", "NAME", "NOTE")
		for _, thing := range t.Outcome.Backup.Things {
			table.Row(a.Out.Paint(styles[thing.Fate], string(thing.Fate)), thing.Kind, thing.Name, thing.Detail)
		}
		a.Out.Print(table.Lines()...)
	}
	a.showResults(t)
}
