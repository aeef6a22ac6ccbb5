package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	"github.com/superfarm/superfarm/internal/cli/term"
)

const maxLogLines = 1_000_000

func (a *app) logsCommand() *cobra.Command {
	var logcat, follow bool
	options := client.LogcatOptions{Lines: 200}
	cmd := &cobra.Command{
		Use:   "logs ID",
		Short: "Show what happened to an Android, or its logcat",
		Example: `sf logs 1
sf logs 1 --logcat -n 50
sf logs 1 --logcat --package dev.superfarm.notes --priority E
sf logs 1 --follow`,
		PreRunE: func(*cobra.Command, []string) error {
			switch {
			case follow && options != (client.LogcatOptions{Lines: options.Lines}):
				return usagef("--follow shows every line, so it does not go with --package, --priority or --filter; pipe it to grep")
			case follow && options.Lines > api.MaxLogTail:
				return usagef("with --follow, --lines takes up to %d, not %d", api.MaxLogTail, options.Lines)
			case follow && a.json:
				return usagef("--json prints one value, so it does not go with --follow; for a stream, use the API's socket")
			}
			return nil
		},
		RunE: a.online(func(ctx context.Context, args []string) error {
			if follow {
				return a.followLogcat(ctx, atoi(args[0]), options.Lines)
			}
			if logcat || options != (client.LogcatOptions{Lines: options.Lines}) {
				return a.logcat(ctx, atoi(args[0]), options)
			}
			log, err := a.farm.Logs(ctx, atoi(args[0]), options.Lines)
			if err != nil {
				return err
			}
			return a.answer(log, func() {
				for _, line := range log.Lines {
					a.Out.Linef("%s  %s", a.Out.Paint(term.Dim, when(line.Time)), line.Message)
				}
				if len(log.Lines) == 0 {
					a.notef("Nothing has happened to Android %s since the daemon started.", args[0])
				}
			})
		}),
	}
	flags := cmd.Flags()
	flags.VarP(upTo(&options.Lines, maxLogLines), "lines", "n", "how many lines, from the end")
	flags.BoolVar(&logcat, "logcat", false, "show Android's own log")
	flags.BoolVarP(&follow, "follow", "f", false, "show Android's own log as it grows, until Ctrl-C")
	flags.StringVar(&options.Priority, "priority", "", "only logcat's lines of this `LEVEL` and above: V, D, I, W, E or F")
	flags.StringVar(&options.Package, "package", "", "only logcat's lines from this `PACKAGE`")
	flags.StringVar(&options.Filter, "filter", "", "only logcat's lines that hold this `TEXT`")
	completeFlag(cmd, "priority", fixedWords("V", "D", "I", "W", "E", "F"))
	return cmd
}

func (a *app) logcat(ctx context.Context, id int, options client.LogcatOptions) error {
	log, err := a.farm.Logcat(ctx, id, options)
	if err != nil {
		return err
	}
	return a.answer(log, func() { a.printLogcat(log.Lines) })
}

func (a *app) followLogcat(ctx context.Context, id, tail int) error {
	for batch, err := range a.farm.FollowLogcat(ctx, id, tail) {
		if err != nil {
			return err
		}
		if batch.Dropped > 0 {
			a.warnf("Missed %s, which came faster than they were read.", count(batch.Dropped, "line"))
		}
		if a.printLogcat(batch.Lines); a.Out.Err() != nil {
			break
		}
	}
	return a.Out.Err()
}

func (a *app) printLogcat(lines []api.LogcatLine) {
	styles := map[string]term.Style{"W": term.Yellow, "E": term.Red, "F": term.Red}
	for _, line := range lines {
		a.Out.Linef("%s %5d %5d %s %s: %s", a.Out.Paint(term.Dim, line.Time), line.PID, line.TID,
			a.Out.Paint(styles[line.Priority], line.Priority), line.Tag, hanging(line.Message, 4))
	}
}
