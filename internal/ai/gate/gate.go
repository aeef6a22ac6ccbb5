// Package gate stands between every AI caller and the farm's tools. A call
// passes scope, plan mode, the deny rules and approval, runs once, and is audited.
package gate

import (
	"context"
	"database/sql"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/tool"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/event"
	"github.com/superfarm/superfarm/internal/platform/suggest"
)

// Farm is what the gate needs to know of Androids.
type Farm interface {
	List(caller *auth.Caller, selector string) ([]api.Instance, error)
	Select(caller *auth.Caller, selector string) (farm.Chosen, error)
}

// Options is what a Gate needs.
type Options struct {
	Tools  []tool.Tool
	Farm   Farm
	DB     *sql.DB
	Events *event.Hub
	Config func() *config.Config
	Log    *slog.Logger
	// URL is the panel's.
	URL string
	// Recheck says why a caller's grant has ended, if it has.
	Recheck func(*auth.Caller) error
	// Audit adds a line to the audit log.
	Audit func(*auth.Caller, api.AuditEntry)
	// Mask hides the farm's secrets in a text.
	Mask func(string) string
	// Journal gets a line of JSON for each request that stops being pending.
	Journal io.Writer
	// Announce, if not nil, is told of each request as it is made and as it stops being pending. It must not call the gate.
	Announce func(api.Approval)
	// Notify raises a notification on the owner's desktop.
	Notify func(ctx context.Context, title, text string) error
	// Ask puts one question to a model profile.
	Ask func(ctx context.Context, profile, instructions, question string) (string, error)
}

// Gate runs tools for agents, as far as the owner allows.
type Gate struct {
	opts Options
	life context.Context
	stop context.CancelCauseFunc
	work sync.WaitGroup

	news      chan struct{} // a request came of which the desktop was not told
	questions chan *call    // for the advisor

	// previews has those of each pending request's steps, by its id. They hold what files do, and so are never stored.
	previews sync.Map

	// mu guards what follows, and all that changes in a session or a call.
	mu       sync.Mutex
	agents   map[identity]*agent
	requests map[string]*call // those that are pending or running, by the approval's id
}

var errStopping = api.Errorf(api.CodeUnavailable, "the daemon is stopping")

// Open returns a Gate. The requests that the last daemon left pending expire.
func Open(ctx context.Context, opts Options) (*Gate, error) {
	g := &Gate{
		opts: opts, agents: map[identity]*agent{}, requests: map[string]*call{},
		news: make(chan struct{}, 1), questions: make(chan *call, maxQuestions),
	}
	if err := g.closeLeftovers(ctx); err != nil {
		return nil, err
	}
	g.opts.Tools = append(slices.Clone(opts.Tools), planTool)
	g.life, g.stop = context.WithCancelCause(context.WithoutCancel(ctx))
	g.work.Go(g.announce)
	g.work.Go(g.advise)
	return g, nil
}

// Close expires the pending requests, interrupts what runs, and waits for it.
func (g *Gate) Close() {
	g.mu.Lock()
	g.stop(errStopping)
	for _, c := range g.requests {
		g.expire(c, "", "the daemon stopped")
	}
	g.mu.Unlock()
	g.work.Wait()
}

// Tools lists the tools that an agent has, with what the policy now does with each.
func (g *Gate) Tools(caller *auth.Caller, q api.ToolQuery) (api.ToolList, error) {
	if err := caller.Err(); err != nil {
		return api.ToolList{}, err
	}
	cfg := &g.opts.Config().AI
	list := api.ToolList{
		Tools: []api.Tool{}, Toolsets: []string{api.ToolsetFarm}, Policy: cfg.Policy,
		Plan: planning(cfg, q.Plan), MCP: cfg.MCP.Enabled, Elicitation: cfg.MCP.Elicitation,
	}
	if len(q.Toolsets) == 0 {
		q.Toolsets = []string{api.ToolsetFarm}
	}
	for _, t := range g.opts.Tools {
		if !slices.Contains(list.Toolsets, t.Toolset) {
			list.Toolsets = append(list.Toolsets, t.Toolset)
		}
		offered := slices.Contains(q.Toolsets, t.Toolset)
		if t.Name == api.PlanTool {
			offered = list.Plan
		}
		if t.Treatment = treatment(cfg, caller, t.Tool, list.Plan); offered && (q.All || t.Treatment != api.TreatRefuse) {
			list.Tools = append(list.Tools, t.Tool)
		}
	}
	for _, name := range q.Toolsets {
		if !slices.Contains(list.Toolsets, name) {
			return api.ToolList{}, api.Errorf(api.CodeValidation, "there is no toolset %.40q; the farm has %s", name, strings.Join(list.Toolsets, ", "))
		}
	}
	return list, nil
}

// find returns the tool that has a name.
func (g *Gate) find(caller *auth.Caller, name string) (*tool.Tool, *refusal) {
	var usable []string
	for i, t := range g.opts.Tools {
		if t.Name == name {
			return &g.opts.Tools[i], nil
		}
		if t.Name != api.PlanTool && barred(&g.opts.Config().AI, caller, t.Tool) == nil {
			usable = append(usable, t.Name)
		}
	}
	if near := suggest.Closest(name, usable); near != "" {
		return nil, refuse(whyUnknown, "There is no tool %.64q. Did you mean %s?", name, near)
	}
	return nil, refuse(whyUnknown, "There is no tool %.64q. Call one of these: %s.", name, strings.Join(usable, ", "))
}

// Lent returns the caller that tools run as for an agent. Even an admin's agent
// only operates, a token that reads only reads, and a handle stays one.
func Lent(agent *auth.Caller) *auth.Caller {
	if scope := agent.Scope(); scope == api.ScopeRead || scope == api.ScopeHandle {
		return agent.Lend(scope)
	}
	return agent.Lend(api.ScopeOperate)
}
