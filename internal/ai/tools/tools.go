// Package tools declares what an agent can ask of the farm. Each tool calls the
// service that the API calls, and only the gate runs one.
package tools

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/bridge"
	"github.com/superfarm/superfarm/internal/ai/tool"
	"github.com/superfarm/superfarm/internal/apps"
	"github.com/superfarm/superfarm/internal/automation"
	"github.com/superfarm/superfarm/internal/automation/teach"
	"github.com/superfarm/superfarm/internal/backup"
	"github.com/superfarm/superfarm/internal/control"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/hosting"
	"github.com/superfarm/superfarm/internal/lease"
	"github.com/superfarm/superfarm/internal/network"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/mask"
	"github.com/superfarm/superfarm/internal/platform/task"
	"github.com/superfarm/superfarm/internal/platform/vault"
	"github.com/superfarm/superfarm/internal/workdir"
)

// Deps is the services that tools call. All only keeps them, so a zero Deps is enough to list the tools.
type Deps struct {
	Config     func() *config.Config
	Farm       *farm.Farm
	Tasks      *task.Manager
	Bridge     *bridge.Service
	Control    *control.Service
	Apps       *apps.Service
	Automation *automation.Service
	Backups    *backup.Service
	Hosting    *hosting.Service
	Leases     *lease.Service
	Network    *network.Service
	Teach      *teach.Service
	Vault      *vault.Vault
	Workdirs   *workdir.Service

	turns *turns
}

// All returns every tool: those that read, then those that change, then the destructive.
func All(deps Deps) []tool.Tool {
	d := &deps
	d.turns = new(turns)
	all := slices.Concat(d.statusTools(), d.androidTools(), d.appTools(), d.screenTools(), d.inputTools(), d.flowTools(), d.taskTools(), d.backupTools(), d.shellTools(), d.debugTools(), d.leaseTools(), d.readingTools(), d.writingTools(), d.usingTools())
	for i := range all {
		all[i] = advising(d.tellingPassedOver(all[i]))
	}
	classes := []api.ToolClass{api.ToolRead, api.ToolChange, api.ToolDestructive}
	slices.SortStableFunc(all, func(a, b tool.Tool) int {
		return cmp.Compare(slices.Index(classes, a.Class), slices.Index(classes, b.Class))
	})
	return all
}

// A trait is something more that is true of a tool.
type trait func(*api.Tool)

func idempotent(t *api.Tool) { t.Idempotent = true }
func openWorld(t *api.Tool)  { t.OpenWorld = true }
func forDebug(t *api.Tool)   { t.Toolset = api.ToolsetDebug }
func forFiles(t *api.Tool)   { t.Toolset = api.ToolsetFiles }

func about(class api.ToolClass, name, description string, traits ...trait) api.Tool {
	t := api.Tool{Name: name, Description: description, Class: class, Toolset: api.ToolsetFarm, Idempotent: class == api.ToolRead}
	for _, add := range traits {
		add(&t)
	}
	return t
}

// deed is an Action's Run for all that is not input.
type deed func(ctx context.Context, env tool.Env) (tool.Result, error)

func act(summary string, androids farm.Chosen, do deed) *tool.Action {
	return &tool.Action{Summary: summary, Androids: androids, Run: func(ctx context.Context, env tool.Env, _ []string) (tool.Result, error) {
		return do(ctx, env)
	}}
}

type none struct{}

// cut shortens a text to so many characters. The gate masks every result, but would
// not know half a secret, so this masks first.
func cut(secrets *mask.Masker, text string, limit int) string {
	runes := []rune(secrets.Text(text))
	if len(runes) > limit {
		return string(runes[:limit]) + "…"
	}
	return string(runes)
}

func (d *Deps) cut(text string, limit int) string { return cut(d.Vault.Masker(), text, limit) }

// listed is the result of a tool that lists things, whose names are not the farm's words.
func listed(lines []string, what, ifNone string) tool.Result {
	if len(lines) == 0 {
		return tool.Result{Text: ifNone}
	}
	text := fmt.Sprintf("%s: %d.", what, len(lines))
	if len(lines) > maxLines {
		text, lines = text+fmt.Sprintf(" Only the first %d are listed.", maxLines), lines[:maxLines]
	}
	return tool.Result{Text: text, Device: strings.Join(lines, "\n")}
}

const maxLines = 500
