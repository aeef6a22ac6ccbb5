package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
)

// firstSamplePause is the wait for a daemon that has only just started.
const firstSamplePause = 100 * time.Millisecond

func (a *app) topCommand() *cobra.Command {
	var once bool
	interval := seconds(3)
	cmd := &cobra.Command{
		Use:   "top",
		Short: "Show what the host and its Androids use",
		Long: `It lists the Androids that are up, the busiest first, until Ctrl-C. An Android's
CPU is in percent of one core. Only containers can be measured, and the host only
if it runs Linux. With --json it prints the host's last hour, once.`,
		Example: `sf top
sf top --once`,
		RunE: a.online(func(ctx context.Context, _ []string) error {
			for draw, reached := a.redrawer(), false; a.Out.Err() == nil; {
				usage, up, err := a.readUsage(ctx)
				switch {
				case err == nil && (once || a.json):
					return a.answer(usage, func() { a.Out.Print(a.usageLines(usage, up)...) })
				case err == nil:
					reached = true
					draw(a.usageLines(usage, up))
				case ctx.Err() != nil || !reached || describe(err).Code != api.CodeUnavailable:
					return err
				default:
					draw([]term.Styled{a.Out.Paint(term.Yellow, "The daemon does not answer; waiting for it.")})
				}
				pause(ctx, interval.duration())
			}
			return a.Out.Err()
		}),
	}
	cmd.Flags().BoolVar(&once, "once", false, "print it once")
	cmd.Flags().Var(&interval, "interval", "the time between two updates")
	return cmd
}

// readUsage returns at least one sample, and the Androids that are up.
func (a *app) readUsage(ctx context.Context) (usage api.Usage, up []api.Instance, err error) {
	last := 1
	if a.json {
		last = 0
	}
	for {
		if usage, err = a.farm.Usage(ctx, last); err != nil {
			return usage, nil, err
		}
		if len(usage.Samples) > 0 {
			list, err := a.farm.Instances(ctx, "running")
			return usage, list.Instances, err
		}
		pause(ctx, firstSamplePause)
	}
}

func (a *app) usageLines(usage api.Usage, up []api.Instance) []term.Styled {
	now := usage.Samples[len(usage.Samples)-1]
	var host []string
	if now.CPU != nil {
		host = append(host, "CPU "+percentLabel(now.CPU))
	}
	if now.MemoryUsed != nil && now.MemoryTotal != nil {
		host = append(host, "memory "+size(*now.MemoryUsed)+" of "+size(*now.MemoryTotal))
	}
	if now.DiskFree != nil {
		host = append(host, size(*now.DiskFree)+" of disk free")
	}
	host = append(host, count(len(up), "Android")+" up", count(now.Tasks, "task"))
	lines := []term.Styled{term.Sprintf("%s", strings.Join(host, ", "))}
	if len(up) == 0 {
		return lines
	}

	uses := map[int]api.AndroidUsage{}
	for _, use := range usage.Androids {
		uses[use.ID] = use
	}
	cpu := func(in api.Instance) float64 { return *cmp.Or(uses[in.ID].CPU, new(-1.0)) }
	slices.SortStableFunc(up, func(x, y api.Instance) int { return cmp.Compare(cpu(y), cpu(x)) })
	table := a.Out.Table("ID", "NAME", "STATE", "RUNTIME", "CPU", "MEMORY", "NOTE")
	for _, in := range up {
		memory := "-"
		if n := uses[in.ID].Memory; n != nil {
			memory = size(*n)
		}
		table.Row(in.ID, orDash(in.Name), stateLabel(a.Out, in.State), runtimeLabel(in), percentLabel(uses[in.ID].CPU), memory, a.instanceNote(in))
	}
	return append(append(lines, ""), table.Lines()...)
}

func percentLabel(percent *float64) string {
	if percent == nil {
		return "-"
	}
	return fmt.Sprintf("%.0f%%", *percent)
}
