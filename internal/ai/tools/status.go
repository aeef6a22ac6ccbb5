package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/tool"
	"github.com/superfarm/superfarm/internal/platform/task"
	"github.com/superfarm/superfarm/internal/platform/version"
)

func (d *Deps) statusTools() []tool.Tool {
	return []tool.Tool{
		tool.Typed(about(api.ToolRead, "farm_status", "How many Androids there are and run, how many this machine can run, and active tasks."), d.farmStatus),
		tool.Typed(about(api.ToolRead, "list_androids", "List Androids with their ids, states, names and tags. Only a booted one can be used."), d.listAndroids),
		tool.Typed(about(api.ToolRead, "get_android", "One Android's state, settings, last error and recent events."), d.getAndroid),
		tool.Typed(about(api.ToolRead, "system_doctor", "Check that the host is fit to run Androids, with a fix for each fault."), d.systemDoctor),
		tool.Typed(about(api.ToolRead, "network_status", "An Android's network mode, tunnel and public address.", openWorld), d.networkStatus),
	}
}

func (d *Deps) farmStatus(context.Context, tool.Env, *none) (*tool.Action, error) {
	return act("Read the farm's status", nil, func(ctx context.Context, env tool.Env) (tool.Result, error) {
		all, err := d.Farm.List(env.Caller, "all")
		if err != nil {
			return tool.Result{}, err
		}
		active, err := d.Tasks.List(ctx, env.Caller, task.Filter{Active: true})
		if err != nil {
			return tool.Result{}, err
		}
		byState, running, simulated := map[api.State][]int{}, 0, 0
		for _, in := range all {
			byState[in.State] = append(byState[in.State], in.ID)
			if in.State.Up() {
				running++
			}
			if in.Simulated {
				simulated++
			}
		}
		lines := []string{fmt.Sprintf("Super Farm %s has %d Androids, of which %d are running and %d are simulated.", version.Version, len(all), running, simulated)}
		for _, state := range slices.Sorted(maps.Keys(byState)) {
			lines = append(lines, fmt.Sprintf("%s: %d (ids %s)", stateName(state), len(byState[state]), ranges(byState[state])))
		}
		// A token for some Androids is not told of the host.
		if capacity, err := d.Hosting.Capacity(env.Caller, ""); err == nil {
			lines = append(lines, fmt.Sprintf("This machine can run about %d Androids in containers, limited by %s.", capacity.Estimate, capacity.LimitedBy))
		}
		lines = append(lines, fmt.Sprintf("Active tasks: %d. Policy for agents: %s.", len(active), d.Config().AI.Policy))
		return tool.Result{Text: strings.Join(lines, "\n")}, nil
	}), nil
}

func stateName(state api.State) string {
	if state == api.StateMissing {
		return "missing (never started)"
	}
	return string(state)
}

type listAndroidsArgs struct {
	Selector string    `json:"selector,omitempty" limit:"4096" joined:""`
	State    api.State `json:"state,omitempty" enum:"missing,stopped,starting,running,booted,error"`
	Tag      string    `json:"tag,omitempty"`
}

// admits takes running and stopped as a selector does, since that is what one who asks for them means.
func (a *listAndroidsArgs) admits(in api.Instance) bool {
	state := a.State == "" || a.State == in.State || a.State == api.StateRunning && in.State.Up() || a.State == api.StateStopped && in.State == api.StateMissing
	return state && (a.Tag == "" || slices.Contains(in.Tags, a.Tag))
}

func (d *Deps) listAndroids(_ context.Context, env tool.Env, a *listAndroidsArgs) (*tool.Action, error) {
	a.Selector, a.Tag = cmp.Or(a.Selector, "all"), strings.ToLower(a.Tag)
	if _, err := d.Farm.List(env.Caller, a.Selector); err != nil {
		return nil, err
	}
	return act(fmt.Sprintf("List the Androids matching %.200q", a.Selector), nil, func(_ context.Context, env tool.Env) (tool.Result, error) {
		found, err := d.Farm.List(env.Caller, a.Selector)
		var lines []string
		for _, in := range found {
			if a.admits(in) {
				lines = append(lines, androidLine(in))
			}
		}
		return listed(lines, "Androids", "No Android matches. With no arguments this lists all; create_androids makes one."), err
	}), nil
}

// androidLine is Device text: a phone names its own model and version.
func androidLine(in api.Instance) string {
	line := fmt.Sprintf("id=%d state=%s name=%q runtime=%s android=%s", in.ID, stateName(in.State), in.Name, in.Runtime, in.AndroidVersion)
	if len(in.Tags) > 0 {
		line += " tags=" + strings.Join(in.Tags, ",")
	}
	if in.Busy != "" {
		line += " busy=" + in.Busy
	}
	if in.LastError != "" {
		line += " error: " + in.LastError
	}
	return line
}

func (d *Deps) getAndroid(_ context.Context, env tool.Env, a *one) (*tool.Action, error) {
	return d.readOne(env, a.ID, "Read the state of", func(_ context.Context, env tool.Env) (tool.Result, error) {
		in, err := d.Farm.Get(env.Caller, a.ID)
		if err != nil {
			return tool.Result{}, err
		}
		lines := append([]string{androidLine(in)}, in.Warnings...)
		if in.Screen.Width > 0 {
			lines = append(lines, fmt.Sprintf("screen: %dx%d at %d dpi", in.Screen.Width, in.Screen.Height, in.Screen.DPI))
		}
		result := tool.Result{Text: fmt.Sprintf("Android %d is %s.", in.ID, stateName(in.State)), Device: strings.Join(lines, "\n")}
		if env.Caller.Lease() != "" { // the settings are the owner's, and the log tells of earlier holders
			return result, nil
		}
		if set := settingsOf(*in.Spec).String(); set != "" {
			lines = append(lines, "settings: "+set)
		}
		events, err := d.Farm.Log(env.Caller, a.ID, 10)
		for _, event := range events {
			lines = append(lines, event.Time.UTC().Format("15:04:05 ")+event.Message)
		}
		result.Device = strings.Join(lines, "\n")
		return result, err
	})
}

type doctorArgs struct {
	Fresh bool `json:"fresh,omitempty"`
}

func (d *Deps) systemDoctor(_ context.Context, _ tool.Env, a *doctorArgs) (*tool.Action, error) {
	return act("Check the host", nil, func(ctx context.Context, env tool.Env) (tool.Result, error) {
		report, err := d.Hosting.Doctor(ctx, env.Caller, a.Fresh)
		counts, lines := map[api.CheckStatus]int{}, []string{}
		for _, c := range report.Checks {
			if counts[c.Status]++; c.Status == api.CheckWarn || c.Status == api.CheckFail {
				lines = append(lines, fmt.Sprintf("%s: %s (needed for %s): %s. The owner's fix: %s", c.Status, c.Title, c.NeededFor, c.Detail, cmp.Or(c.Fix, "none")))
			}
		}
		text := fmt.Sprintf("Checks: %d passed, %d warn, %d failed. %s", counts[api.CheckOK], counts[api.CheckWarn], counts[api.CheckFail], report.Note)
		return tool.Result{Text: strings.TrimSpace(text), Device: strings.Join(lines, "\n")}, err
	}), nil
}

type networkArgs struct {
	one
	Refresh bool `json:"refresh,omitempty" doc:"Look up the public address"`
}

func (d *Deps) networkStatus(_ context.Context, env tool.Env, a *networkArgs) (*tool.Action, error) {
	return d.readOne(env, a.ID, "Read the network of", func(ctx context.Context, env tool.Env) (tool.Result, error) {
		status, err := d.Network.Net(ctx, env.Caller, a.ID, a.Refresh)
		if in, _ := d.Farm.Get(env.Caller, a.ID); err != nil && in.Net == nil {
			return tool.Result{Text: fmt.Sprintf("The farm does not control the network of Android %d, whose runtime is %s.", a.ID, in.Runtime)}, nil
		} else if err != nil {
			return tool.Result{}, err
		}
		details, err := json.Marshal(status)
		return tool.Result{Text: fmt.Sprintf("Android %d has the network mode %s.", a.ID, status.Mode), Device: string(details)}, err
	})
}

// readOne prepares a read of one Android, with a service that goes by its id.
func (d *Deps) readOne(env tool.Env, id int, what string, read deed) (*tool.Action, error) {
	chosen, err := d.chooseOne(env, id)
	if err != nil {
		return nil, err
	}
	return act(fmt.Sprintf("%s Android %d", what, id), chosen, func(ctx context.Context, env tool.Env) (tool.Result, error) {
		result, err := read(ctx, env)
		// If it is still there afterwards, it was the one that was read.
		if gone := d.present(env, chosen); gone != nil {
			return tool.Result{}, gone
		}
		return result, err
	}), nil
}
