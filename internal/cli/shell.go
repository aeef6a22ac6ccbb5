package cli

import (
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
)

func (a *app) shellCommand() *cobra.Command {
	var (
		request api.ShellRequest
		timeout seconds
	)
	cmd := &cobra.Command{
		Use:   "shell SELECTOR -- ARGV...",
		Short: "Run a command on Androids",
		Long: `Each argument arrives as it is; for pipes and variables, run sh -c. From one
Android you get its stdout and stderr unchanged. From several, each line starts
with its Android's id. If the command exits with anything but 0, sf exits with 1.

For an interactive shell, use adb with the address that "sf ls" shows.`,
		Example: `sf shell 1 -- getprop ro.build.version.release
sf shell running -- sh -c 'dumpsys battery | grep level'
sf shell 1 --root --timeout 5 -- ls /data/data`,
		RunE: a.online(func(ctx context.Context, args []string) error {
			request.Selector, request.Argv, request.Timeout = args[0], args[1:], float64(timeout)
			t, err := begin(ctx, a.farm.Shell, request)
			if err != nil {
				return err
			}
			// Lines of progress would mix with the command's own stderr.
			if t, err = a.await(ctx, t, a.Err.Redraws && len(t.Targets) > 1); err != nil {
				return err
			}
			return a.reportTask(api.TaskAnswer{Task: t}, t, a.showShells)
		}),
	}
	cmd.Flags().BoolVar(&request.Root, "root", false, "run it as root")
	cmd.Flags().Var(&timeout, "timeout", "end it after this long, in place of the setting control.shell_timeout")
	cmd.Flags().BoolVar(&request.Force, "force", false, "run a command that the denylist refuses")
	return cmd
}

func (a *app) showShells(t api.Task) {
	var cut []int
	width := 0
	for _, id := range t.Targets {
		width = max(width, len(strconv.Itoa(id)))
	}
	for _, id := range t.Targets {
		out := t.Output[id].Shell
		if out == nil {
			continue
		}
		if out.Truncated {
			cut = append(cut, id)
		}
		stdout := out.Stdout
		if out.StdoutRaw != nil {
			stdout = string(out.StdoutRaw)
		}
		if len(t.Targets) == 1 {
			a.Out.Text(stdout)
			a.Err.Text(out.Stderr)
			if out.Stderr != "" && !strings.HasSuffix(out.Stderr, "\n") && (out.Truncated || !t.OK()) {
				a.Err.Print("")
			}
			continue
		}
		printPrefixed(a.Out, id, width, stdout)
		printPrefixed(a.Err, id, width, out.Stderr)
	}
	if len(cut) > 0 {
		a.warnf("%s: the output was cut short; raise the setting control.shell_output_kb, or write it to a file and pull that", androids(cut))
	}
	failures := map[int]api.Result{}
	for _, id := range t.Failed {
		failures[id] = t.Results[id]
	}
	a.printResults(failures)
}

func printPrefixed(out *term.Output, id, width int, text string) {
	prefix := out.Paint(term.Cyan, term.Sprintf("%*d:", width, id))
	var lines []term.Styled
	for line := range strings.Lines(string(term.Lines(text))) {
		lines = append(lines, prefix+" "+term.Styled(strings.TrimSuffix(line, "\n")))
	}
	out.Print(lines...)
}
