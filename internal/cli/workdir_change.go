package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/workdir/tree"
)

func (a *app) workdirChangeCommands() []*cobra.Command {
	return []*cobra.Command{{
		Use:   "put WORKDIR PATH FILE",
		Short: "Make a file that does not exist yet",
		Long: `FILE is a file here, - for stdin, or an https URL for the farm to fetch. All but
text of up to 1 MiB takes a workdir that allows binary transfer.`,
		Example: `sf workdir put app flows/login.yaml login.yaml`,
		RunE:    a.workdirChange("Made", a.putInWorkdir),
	}, a.workdirEditCommand(), {
		Use:     "mkdir WORKDIR PATH",
		Short:   "Make one folder",
		Example: `sf workdir mkdir app flows/checkout`,
		RunE: a.workdirChange("Made", func(ctx context.Context, args []string) (api.WorkdirEntry, error) {
			return a.farm.CreateWorkdirFolder(ctx, args[0], args[1])
		}),
	}, {
		Use:     "delete WORKDIR PATH REVISION",
		Short:   "Delete one file, or one empty folder",
		Long:    `"sf workdir stat" gives the REVISION.`,
		Example: `sf workdir delete app flows/old.yaml r3f9c2a7b1d4e5f60`,
		RunE: a.workdirChange("Deleted", func(ctx context.Context, args []string) (api.WorkdirEntry, error) {
			if e, err := a.farm.StatInWorkdir(ctx, args[0], args[1]); err == nil && e.Kind == api.PathDirectory {
				return a.farm.DeleteWorkdirFolder(ctx, args[0], atRevision(args))
			}
			return a.farm.DeleteWorkdirFile(ctx, args[0], atRevision(args))
		}),
	}, {
		Use:     "install WORKDIR PATH SELECTOR",
		Short:   "Install an app that lies in a workdir",
		Example: `sf workdir install app build/app-debug.apk tag:qa`,
		RunE: a.installation(func(ctx context.Context, args []string) (api.Installation, error) {
			return a.farm.InstallFromWorkdir(ctx, args[0], api.WorkdirInstallRequest{WorkdirPath: api.WorkdirPath{Path: args[1]}, Selector: args[2]})
		}),
	}, a.workdirRunCommand()}
}

func atRevision(args []string) api.RevisionRequest {
	return api.RevisionRequest{WorkdirPath: api.WorkdirPath{Path: args[1]}, ExpectedRevision: args[2]}
}

func (a *app) workdirChange(verb string, change func(context.Context, []string) (api.WorkdirEntry, error)) func(*cobra.Command, []string) error {
	return a.online(func(ctx context.Context, args []string) error {
		e, err := change(ctx, args)
		if err != nil {
			return err
		}
		return a.answer(e, func() {
			if e.Revision == "" {
				a.donef("%s %s", verb, e.Path)
			} else {
				a.donef("%s %s, which has the revision %s", verb, e.Path, e.Revision)
			}
		})
	})
}

// isURL reports whether an argument that may name a file is for the farm to fetch.
func isURL(arg string) bool {
	scheme, _, found := strings.Cut(strings.ToLower(arg), "://")
	return found && (scheme == "https" || scheme == "http")
}

func (a *app) putInWorkdir(ctx context.Context, args []string) (api.WorkdirEntry, error) {
	at := api.WorkdirPath{Path: args[1]}
	if isURL(args[2]) {
		return a.farm.UploadWorkdirFile(ctx, args[0], api.UploadFileRequest{WorkdirPath: at, URL: args[2]})
	}
	data, err := a.readInput(ctx, args[2], api.MaxBinaryBytes)
	if err != nil {
		return api.WorkdirEntry{}, err
	}
	if len(data) <= api.MaxWriteBytes && tree.CheckText(args[2], data) == nil {
		return a.farm.CreateWorkdirFile(ctx, args[0], api.CreateFileRequest{WorkdirPath: at, Content: string(data)})
	}
	return a.farm.UploadWorkdirFile(ctx, args[0], api.UploadFileRequest{WorkdirPath: at, Data: data})
}

func (a *app) workdirEditCommand() *cobra.Command {
	req := api.EditFileRequest{Count: 1}
	cmd := &cobra.Command{
		Use:     "edit WORKDIR PATH REVISION",
		Short:   "Replace a text in a file",
		Long:    `"sf workdir stat" gives the REVISION.`,
		Example: `sf workdir edit app flows/login.yaml r3f9c2a7b1d4e5f60 --old 'tap: Login' --new 'tap: Sign in'`,
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			if !cmd.Flags().Changed("old") || !cmd.Flags().Changed("new") {
				return usagef("give both --old and --new; either may be ''")
			}
			return param{name: "TEXT"}.check(req.OldText + " " + req.NewText)
		},
		RunE: a.workdirChange("Edited", func(ctx context.Context, args []string) (api.WorkdirEntry, error) {
			req.RevisionRequest = atRevision(args)
			return a.farm.EditWorkdirFile(ctx, args[0], req)
		}),
	}
	cmd.Flags().StringVar(&req.OldText, "old", "", "the exact `TEXT` to replace")
	cmd.Flags().StringVar(&req.NewText, "new", "", "the `TEXT` to put in its place")
	cmd.Flags().Var(upTo(&req.Count, 1000), "count", "how often the old text occurs")
	return cmd
}

func (a *app) workdirRunCommand() *cobra.Command {
	var (
		req       api.WorkdirRunRequest
		variables []string
	)
	cmd := &cobra.Command{
		Use:     "run WORKDIR PATH SELECTOR",
		Short:   "Run a flow of a workdir, or a folder of them",
		Example: `sf workdir run app flows/login.yaml tag:qa --var user=ada`,
		RunE: a.online(func(ctx context.Context, args []string) (err error) {
			req.Path, req.Selector = args[1], args[2]
			if req.Variables, err = parseVariables(variables, nil); err != nil {
				return err
			}
			t, err := begin(ctx, func(ctx context.Context, name string) (api.Task, error) { return a.farm.RunFromWorkdir(ctx, name, req) }, args[0])
			if err != nil {
				return err
			}
			return a.finishRun(ctx, t, reportFlags{})
		}),
	}
	cmd.Flags().StringArrayVar(&variables, "var", nil, "set a variable, as `NAME=VALUE`; repeat it for more")
	cmd.Flags().BoolVar(&req.DryRun, "dry-run", false, "list the steps, and take none")
	return cmd
}
