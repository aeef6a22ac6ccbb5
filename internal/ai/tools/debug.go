package tools

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/tool"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/farm"
)

const (
	maxLogLine  = 500    // characters
	maxLog      = 32_000 // bytes
	stackLength = 2500   // characters
)

func (d *Deps) debugTools() []tool.Tool {
	return []tool.Tool{
		tool.Typed(about(api.ToolRead, "logcat", "The last lines of an Android's log.", openWorld, forDebug), d.logcat),
		tool.Typed(about(api.ToolRead, "list_crashes", "The crashes and hangs (ANRs) in an Android's log, newest first, with their stacks.", openWorld, forDebug), d.listCrashes),
		tool.Typed(about(api.ToolChange, "save_flow", "Save what you did on an Android in this session as a flow that replays with no model. Each wait_for_element becomes a check.", forDebug), d.saveFlow),
	}
}

type logcatArgs struct {
	one
	Lines    int    `json:"lines" default:"100" range:"1..1000"`
	Priority string `json:"priority,omitempty" enum:"V,D,I,W,E,F" doc:"The lowest to list"`
	Package  string `json:"package,omitempty"`
	Filter   string `json:"filter,omitempty" doc:"Text that a line must hold"`
}

// readLog prepares a read of an Android's whole log, or of an app's part.
func (d *Deps) readLog(env tool.Env, id int, what string, options device.LogcatOptions, tell func([]device.LogLine) tool.Result) (*tool.Action, error) {
	chosen, err := d.chooseOne(env, id)
	if err != nil {
		return nil, err
	}
	return act(fmt.Sprintf("%s Android %d", what, id), chosen, func(ctx context.Context, env tool.Env) (result tool.Result, err error) {
		err = d.with(ctx, env, chosen, id, farm.Look, func(ctx context.Context, h *farm.Handle) error {
			log, err := h.Device().Logcat(ctx, options)
			result = tell(log)
			return err
		})
		return result, err
	}), nil
}

func (d *Deps) logcat(_ context.Context, env tool.Env, a *logcatArgs) (*tool.Action, error) {
	options := device.LogcatOptions{Lines: a.Lines, Priority: a.Priority, Package: a.Package, Filter: a.Filter}
	if a.Filter != "" {
		options.Lines = device.MaxLogLines
	}
	return d.readLog(env, a.ID, "Read the log of", options, func(log []device.LogLine) tool.Result {
		var lines []string
		size, secrets := 0, d.Vault.Masker()
		for _, l := range slices.Backward(log) {
			// A filter that matched inside a secret would spell it out, one guess at a time.
			if !strings.Contains(strings.ToLower(secrets.Text(l.Tag+": "+l.Message)), strings.ToLower(a.Filter)) {
				continue
			}
			line := cut(secrets, l.String(), maxLogLine)
			if size += len(line); size > maxLog || len(lines) == a.Lines {
				break
			}
			lines = append(lines, line)
		}
		if lines == nil {
			return tool.Result{Text: "No line of the log matches. Try it without filter, package or priority."}
		}
		slices.Reverse(lines)
		return tool.Result{Text: fmt.Sprintf("The last %d matching lines, oldest first.", len(lines)), Device: strings.Join(lines, "\n")}
	})
}

type crashArgs struct {
	one
	Package string `json:"package,omitempty"`
	Limit   int    `json:"limit" default:"3" range:"1..10"`
}

func (d *Deps) listCrashes(_ context.Context, env tool.Env, a *crashArgs) (*tool.Action, error) {
	// An ANR is logged by the system, so the log is not narrowed to the app.
	return d.readLog(env, a.ID, "List the crashes on", device.LogcatOptions{Lines: device.MaxLogLines, Priority: "E"}, func(log []device.LogLine) tool.Result {
		var reports []string
		for _, in := range slices.Backward(device.Incidents(log)) {
			if len(reports) < a.Limit && (a.Package == "" || a.Package == in.Package) {
				reports = append(reports, fmt.Sprintf("%s of %s at %s: %s\n%s", in.Kind, in.Package, in.Time, d.cut(in.Cause, maxLogLine), d.cut(in.Stack, stackLength)))
			}
		}
		return listed(reports, "Crashes and hangs", "The log tells of no crash or hang. It reaches back only so far; logcat with priority E shows other errors.")
	})
}
