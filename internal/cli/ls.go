package cli

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
	"github.com/superfarm/superfarm/internal/platform/selector"
)

const reconnectPause = 500 * time.Millisecond

func (a *app) lsCommand() *cobra.Command {
	var watch bool
	interval := seconds(2)
	cmd := &cobra.Command{
		Use:     "ls [SELECTOR]",
		Aliases: []string{"list"},
		Short:   "List Androids",
		Example: `sf ls
sf ls tag:qa --json
sf ls --watch`,
		PreRunE: func(*cobra.Command, []string) error {
			if watch && a.json {
				return usagef("--json prints one value, so it does not go with --watch; for a stream, use the API's event socket")
			}
			return nil
		},
		RunE: a.online(func(ctx context.Context, args []string) error {
			if watch {
				return a.watch(ctx, optionalArg(args, 0, "all"), interval.duration())
			}
			list, err := a.farm.Instances(ctx, optionalArg(args, 0, ""))
			if err != nil {
				return err
			}
			return a.answer(list, func() {
				switch {
				case len(list.Instances) > 0:
					a.Out.Print(a.instanceLines(list.Instances)...)
				case len(args) > 0:
					a.notef("No Android matches %s.", args[0])
				default:
					a.notef("No Androids yet. Add a container with `sf create`, a phone with `sf attach --all`, or a simulated one with `sf create --runtime sim`.")
				}
			})
		}),
	}
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "keep the list up to date until Ctrl-C")
	cmd.Flags().Var(&interval, "interval", "with --watch, the least time between two updates")
	return cmd
}

func (a *app) instanceLines(instances []api.Instance) []term.Styled {
	if a.quiet {
		table := a.Out.Table()
		for _, in := range instances {
			table.Row(in.ID)
		}
		return table.Lines()
	}
	const nodeColumn = 4 // which only a list with pods has
	pods := slices.ContainsFunc(instances, func(in api.Instance) bool { return in.Runtime == api.RuntimeKubernetes })
	head := []string{"ID", "NAME", "STATE", "RUNTIME", "ANDROID", "ADB", "TAGS", "NOTE"}
	if pods {
		head = slices.Insert(head, nodeColumn, "NODE")
	}
	table := a.Out.Table(head...)
	for _, in := range instances {
		row := []any{
			in.ID, orDash(in.Name), stateLabel(a.Out, in.State), runtimeLabel(in), orDash(in.AndroidVersion),
			orDash(in.Serial), orDash(strings.Join(in.Tags, ",")), a.instanceNote(in),
		}
		if pods {
			row = slices.Insert(row, nodeColumn, any(orDash(in.Node)))
		}
		table.Row(row...)
	}
	return table.Lines()
}

// instanceNote is the one thing most worth knowing about an Android.
func (a *app) instanceNote(in api.Instance) term.Styled {
	switch {
	case in.LastError != "":
		return a.Out.Paint(term.Red, in.LastError)
	case in.Lease != nil && in.Lease.State == api.TenancySetAside:
		return a.Out.Paint(term.Red, tenancyNote(in.Lease))
	case in.Lease != nil:
		return a.Out.Paint(term.Dim, tenancyNote(in.Lease))
	case in.Busy != "":
		return a.Out.Paint(term.Dim, "busy with task "+in.Busy)
	}
	return a.Out.Paint(term.Yellow, strings.Join(in.Warnings, "; "))
}

// watch shows the selected Androids whenever they change, until ctx ends.
func (a *app) watch(ctx context.Context, expression string, interval time.Duration) error {
	chosen, err := selector.Parse(expression)
	if err != nil {
		return err
	}
	latest := make(chan []term.Styled, 1)
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() error {
		return a.listChanges(ctx, chosen, func(lines []term.Styled) {
			select {
			case <-latest: // never shown, and out of date
			default:
			}
			latest <- lines
		})
	})
	g.Go(func() error {
		draw := a.redrawer()
		for a.Out.Err() == nil {
			select {
			case lines := <-latest:
				if draw(lines) {
					pause(ctx, interval)
				}
			case <-ctx.Done():
				return nil
			}
		}
		return a.Out.Err()
	})
	return g.Wait()
}

// listChanges calls show with the list after each event. Once it has reached
// the daemon, it waits for one that goes away to come back.
func (a *app) listChanges(ctx context.Context, chosen selector.Selector, show func([]term.Styled)) error {
	known, reached := map[int]api.Instance{}, false
	for {
		for event, err := range a.farm.Events(ctx) {
			switch {
			case err == nil:
				reached = true
				show(a.instanceLines(applyEvent(known, event, chosen)))
			case ctx.Err() != nil || !reached || describe(err).Code != api.CodeUnavailable:
				return err
			case !a.quiet:
				show([]term.Styled{a.Out.Paint(term.Yellow, "The daemon does not answer; waiting for it.")})
			}
		}
		pause(ctx, reconnectPause)
	}
}

// applyEvent brings known up to date, and returns the chosen Androids by id.
func applyEvent(known map[int]api.Instance, event api.Event, chosen selector.Selector) []api.Instance {
	if event.Type != api.EventUpdate {
		clear(known)
	}
	for _, id := range event.Removed {
		delete(known, id)
	}
	for _, in := range event.Instances {
		known[in.ID] = in
	}
	var list []api.Instance
	for _, id := range slices.Sorted(maps.Keys(known)) {
		if in := known[id]; chosen.Matches(selector.Candidate{ID: id, Running: in.State.Up(), Tags: in.Tags}) {
			list = append(list, in)
		}
	}
	return list
}

// redrawer returns a function that shows lines, in place on a terminal, and
// reports whether they differ from the last.
func (a *app) redrawer() func([]term.Styled) bool {
	var last []term.Styled
	live := a.Out.Live()
	return func(lines []term.Styled) bool {
		switch {
		case slices.Equal(lines, last):
			return false
		case a.Out.Redraws:
			live.Draw(lines)
		default:
			a.Out.Print(append(lines, "")...)
		}
		last = lines
		return true
	}
}
