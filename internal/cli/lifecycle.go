package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
)

func (a *app) startCommand() *cobra.Command {
	return a.lifecycle(api.ActionStart, "Boot Androids", `sf start 1
sf start tag:qa --no-wait`)
}

func (a *app) stopCommand() *cobra.Command {
	return a.lifecycle(api.ActionStop, "Stop Androids, keeping their data", `sf stop running
sf stop 'all,!1'`)
}

func (a *app) restartCommand() *cobra.Command {
	return a.lifecycle(api.ActionRestart, "Stop Androids and boot them again", `sf restart 1-4`)
}

func (a *app) recreateCommand() *cobra.Command {
	return a.lifecycle(api.ActionRecreate, "Rebuild everything of Androids but their data", `sf recreate 3`)
}

func (a *app) lifecycle(action api.Action, short, example string) *cobra.Command {
	request := api.BulkRequest{Action: action}
	cmd := &cobra.Command{
		Use:     string(action) + " SELECTOR",
		Short:   short,
		Example: example,
		RunE: a.task(func(ctx context.Context, args []string) (api.Task, error) {
			request.Selector = args[0]
			return a.farm.Bulk(ctx, request)
		}),
	}
	if action != api.ActionStop {
		cmd.Flags().BoolVar(&request.Force, "force", false, "start containers even if the host has no room for them")
	}
	return cmd
}

func (a *app) rmCommand() *cobra.Command {
	var yes bool
	request := api.BulkRequest{Action: api.ActionDelete}
	cmd := &cobra.Command{
		Use:     "rm SELECTOR",
		Aliases: []string{"delete"},
		Short:   "Delete Androids and their data",
		Long: `It asks first, and without a terminal to ask on it needs --yes. An attached phone
only leaves the farm: nothing on it is deleted. Data that would go is backed up
first, unless backup.auto_before_risky is off.`,
		Example: `sf rm 3
sf rm tag:scratch --yes`,
		PreRunE: func(*cobra.Command, []string) error {
			if !yes && !a.CanPrompt() {
				return usagef("there is no terminal to ask on; add --yes to delete without being asked")
			}
			return nil
		},
		RunE: a.task(func(ctx context.Context, args []string) (_ api.Task, err error) {
			request.Selector = args[0]
			if !yes {
				if request.Selector, err = a.confirmDelete(ctx, request); err != nil {
					return api.Task{}, err
				}
			}
			return a.farm.Bulk(ctx, request)
		}),
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&request.KeepData, "keep-data", false, "keep their data")
	cmd.Flags().BoolVar(&request.NoBackup, "no-backup", false, "make no safety backup")
	cmd.Flags().BoolVar(&request.Force, "force", false, "go on even if their safety backup fails, or their runtime cannot clean up")
	return cmd
}

// confirmDelete returns a selector of exactly the Androids that the person saw
// and agreed to: the one they typed may choose others by the time they answer.
func (a *app) confirmDelete(ctx context.Context, request api.BulkRequest) (string, error) {
	ids, err := a.showSelected(ctx, request.Selector)
	if err != nil {
		return "", err
	}
	data := "and all data"
	if request.KeepData {
		data = "but keep the data"
	}
	agreed, err := a.Confirm(fmt.Sprintf("Delete %s %s?", androids(ids), data))
	if err == nil && !agreed {
		err = errors.New("nothing was deleted")
	}
	return idList(ids), err
}

// showSelected lists the Androids that a question is about, and returns their ids.
func (a *app) showSelected(ctx context.Context, expression string) ([]int, error) {
	instances, err := a.selected(ctx, expression)
	if err != nil {
		return nil, err
	}
	table := a.Err.Table("ID", "NAME", "STATE", "RUNTIME")
	for _, in := range instances {
		table.Row(in.ID, orDash(in.Name), stateLabel(a.Err, in.State), runtimeLabel(in))
	}
	a.Err.Print(table.Lines()...)
	return idsOf(instances), nil
}

// selected returns the Androids that expression chooses, and fails if there are none.
func (a *app) selected(ctx context.Context, expression string) ([]api.Instance, error) {
	list, err := a.farm.Instances(ctx, expression)
	if err == nil && len(list.Instances) == 0 {
		err = api.Errorf(api.CodeNotFound, "no Android matches %q; `sf ls` lists them", expression)
	}
	return list.Instances, err
}
