package cli

import (
	"context"
	"io"
	"path"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
)

func (a *app) workdirReadCommands() []*cobra.Command {
	return []*cobra.Command{a.workdirListing("files WORKDIR [PATH]", "List one folder of a workdir", "files app flows",
		func(ctx context.Context, args []string, q api.WorkdirQuery) (api.WorkdirListing, error) {
			q.Path = optionalArg(args, 1, "")
			return a.farm.WorkdirEntries(ctx, args[0], q)
		}), a.workdirListing("find WORKDIR PATTERN [PATH]", "Find a workdir's files by name", "find app '*.apk'",
		func(ctx context.Context, args []string, q api.WorkdirQuery) (api.WorkdirListing, error) {
			q.Pattern, q.Path = args[1], optionalArg(args, 2, "")
			return a.farm.FindInWorkdir(ctx, args[0], q)
		}), a.workdirSearchCommand(), a.workdirCatCommand(), {
		Use:     "stat WORKDIR PATH",
		Short:   "Describe a file or a folder, with its revision",
		Example: `sf workdir stat app flows/login.yaml`,
		RunE: a.online(func(ctx context.Context, args []string) error {
			e, err := a.farm.StatInWorkdir(ctx, args[0], args[1])
			if err != nil {
				return err
			}
			return a.answer(e, func() {
				listing(a, []api.WorkdirEntry{e}, "", []string{"REVISION", "PATH", "KIND", "SIZE", "MODIFIED"}, func(e api.WorkdirEntry) []any {
					return append([]any{e.Revision}, entryCells(e)...)
				})
			})
		}),
	}, a.workdirGetCommand()}
}

func entryCells(e api.WorkdirEntry) []any {
	bytes := "-"
	if e.Kind == api.PathFile {
		bytes = size(e.Size)
	}
	return []any{e.Path, e.Kind, bytes, when(e.Modified)}
}

func pageFlags(cmd *cobra.Command, q *api.WorkdirQuery, most int) {
	q.Limit = most
	cmd.Flags().Var(upTo(&q.Limit, most), "limit", "how many a page holds")
	cmd.Flags().StringVar(&q.Cursor, "cursor", "", "go on from the `CURSOR` that the last page ended with")
}

func (a *app) endPage(page api.WorkdirPage) {
	if page.Skipped > 0 {
		a.warnf("Passed over as unreadable, too large or too deep: %d", page.Skipped)
	}
	if page.Cursor != "" {
		a.warnf("There may be more: add --cursor %s", page.Cursor)
	}
}

func (a *app) workdirListing(use, short, example string, list func(context.Context, []string, api.WorkdirQuery) (api.WorkdirListing, error)) *cobra.Command {
	var q api.WorkdirQuery
	cmd := &cobra.Command{
		Use: use, Short: short, Example: "sf workdir " + example,
		RunE: a.online(func(ctx context.Context, args []string) error {
			page, err := list(ctx, args, q)
			if err != nil {
				return err
			}
			return a.answer(page, func() {
				listing(a, page.Entries, "Nothing.", []string{"PATH", "KIND", "SIZE", "MODIFIED"}, entryCells)
				a.endPage(page.WorkdirPage)
			})
		}),
	}
	pageFlags(cmd, &q, api.MaxEntries)
	return cmd
}

func (a *app) workdirSearchCommand() *cobra.Command {
	var q api.WorkdirQuery
	cmd := &cobra.Command{
		Use:     "search WORKDIR QUERY [PATH]",
		Short:   "Find the lines that hold a text",
		Example: `sf workdir search app 'sign in' flows --ignore-case`,
		RunE: a.online(func(ctx context.Context, args []string) error {
			q.Query, q.Path = args[1], optionalArg(args, 2, "")
			page, err := a.farm.SearchWorkdir(ctx, args[0], q)
			if err != nil {
				return err
			}
			return a.answer(page, func() {
				for _, hit := range page.Hits {
					a.Out.Linef("%s:%d:%s", hit.Path, hit.Line, hit.Text)
				}
				if len(page.Hits) == 0 {
					a.notef("No line holds that.")
				}
				a.endPage(page.WorkdirPage)
			})
		}),
	}
	cmd.Flags().BoolVar(&q.Regex, "regex", false, "take QUERY for a regular expression")
	cmd.Flags().BoolVarP(&q.IgnoreCase, "ignore-case", "i", false, "match in any letter case")
	cmd.Flags().StringVar(&q.Pattern, "pattern", "", "search only the files that the `GLOB` chooses")
	pageFlags(cmd, &q, api.MaxHits)
	return cmd
}

func (a *app) workdirCatCommand() *cobra.Command {
	first := 1
	cmd := &cobra.Command{
		Use:     "cat WORKDIR PATH",
		Short:   "Print a page of a text file, as an agent reads it",
		Example: `sf workdir cat app flows/login.yaml`,
		RunE: a.online(func(ctx context.Context, args []string) error {
			page, err := a.farm.ReadWorkdirText(ctx, args[0], args[1], first, 0)
			if err != nil {
				return err
			}
			return a.answer(page, func() {
				if a.Out.Text(page.Text); page.NextLine > 0 {
					a.warnf("There is more: add --from %d", page.NextLine)
				}
			})
		}),
	}
	cmd.Flags().Var(upTo(&first, 1<<31-1), "from", "the line to start at")
	return cmd
}

func (a *app) workdirGetCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:     "get WORKDIR PATH",
		Short:   "Save a file of a workdir that allows binary transfer",
		Example: `sf workdir get app shots/1.png -o 1.png`,
		RunE: a.online(func(ctx context.Context, args []string) error {
			if err := a.checkOutput(output); err != nil {
				return err
			}
			file, err := a.farm.DownloadWorkdirFile(ctx, args[0], args[1])
			if err != nil {
				return err
			}
			return a.download(output, path.Base(args[1]), func(w io.Writer) (int64, error) {
				n, err := w.Write(file.Data)
				return int64(n), err
			})
		}),
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "the `FILE` or folder to save to, or - for stdout")
	return cmd
}
