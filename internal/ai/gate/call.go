package gate

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/tool"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/failure"
)

const (
	// maxWait keeps an answer ahead of the minute after which MCP clients give up.
	maxWait    = 45 * time.Second
	maxPrepare = 40 * time.Second
	maxName    = 64
)

// step is a prepared call of one tool.
type step struct {
	tool api.Tool
	*tool.Action
	// within, if not nil, is the apps that its input is held to.
	within []string
	midway bool // a plan goes on after it
}

// origin is who made a call, and how.
type origin struct {
	caller  *auth.Caller
	label   string
	address string
	plan    bool
	mcp     bool
}

// call is one call that has been prepared, from then until its result is forgotten.
type call struct {
	origin
	session *session
	handle  string
	tool    api.Tool
	summary string
	steps   []step   // one, or those of a plan
	keys    []string // a call with one of these is this call again

	state   api.CallState
	changed chan struct{} // closed and replaced at each change
	card    *api.Approval // nil if it needed no approval
	leave   string        // what let it run, for the audit log
	disarm  func()        // stops the clocks of a pending request
	abandon context.CancelFunc
	task    string
	result  outcome

	// known says that the agent was given the handle, submitted that it did not
	// mean to wait, and delivered that it was given the result.
	known, submitted, delivered bool
}

func (c *call) ended() bool { return c.state != api.CallPending && c.state != api.CallRunning }

func (c *call) isPlan() bool { return c.tool.Name == api.PlanTool }

// glance reports whether a call only reads and waits for nobody, so that to repeat it is harmless.
func (c *call) glance() bool { return c.tool.Class == api.ToolRead && c.card == nil }

// joinable reports whether the same call again would be a retry of this one.
func (c *call) joinable() bool {
	return !c.glance() && !c.delivered && (!c.submitted || !c.ended())
}

func (c *call) move(state api.CallState) {
	c.state = state
	close(c.changed)
	c.changed = make(chan struct{})
}

type addressKey struct{}

// From returns a context whose calls are audited as coming from an address.
func From(ctx context.Context, address string) context.Context {
	return context.WithValue(ctx, addressKey{}, address)
}

// Call takes a call through the gate, and returns within 45 seconds. Whatever a
// model should hear is a result: the errors are an ended grant, a stopping daemon
// and the end of ctx. A call that changes something outlasts ctx.
func (g *Gate) Call(ctx context.Context, caller *auth.Caller, req api.CallRequest) (api.CallResult, error) {
	return g.call(ctx, caller, req, false)
}

// Submit is Call for one who waits for no approval and no task, and follows the request instead of the handle.
func (g *Gate) Submit(ctx context.Context, caller *auth.Caller, req api.CallRequest) (api.CallResult, error) {
	req.Wait = new(0.0)
	return g.call(ctx, caller, req, true)
}

func (g *Gate) call(ctx context.Context, caller *auth.Caller, req api.CallRequest, submit bool) (api.CallResult, error) {
	if err := cmp.Or(g.opts.Recheck(caller), context.Cause(g.life)); err != nil {
		return api.CallResult{}, err
	}
	if len(req.Session) > 4*maxName {
		return api.CallResult{}, api.Errorf(api.CodeValidation, "session: the limit is %d characters", maxName)
	}
	address, _ := ctx.Value(addressKey{}).(string)
	from := origin{caller: caller, label: g.line(req.Caller, maxName), address: address, plan: req.Plan, mcp: req.MCP}
	w := wish{limit: time.Now().Add(maxWait), chars: req.MaxChars, submit: submit}
	if w.patience = w.limit; req.Wait != nil {
		w.shorten(*req.Wait)
	}

	t, no := g.find(caller, req.Tool)
	if no != nil {
		return g.turnAway(from, api.Tool{}, nil, no, w), nil
	}
	if no := closedDoor(&g.opts.Config().AI, req.MCP); no != nil {
		return g.turnAway(from, t.Tool, nil, no, w), nil
	}
	if limit := t.MaxArguments(); len(req.Arguments) > limit {
		return g.turnAway(from, t.Tool, nil, refuse(whyArguments, "The arguments are longer than %d bytes. Send less at a time.", limit), w), nil
	}
	if result, ours, err := g.intercept(ctx, from, t.Tool, req, w); ours {
		return result, err
	}
	c, joined, steps, no := g.admit(ctx, from, t, req)
	if no != nil {
		return g.turnAway(from, t.Tool, steps, no, w), context.Cause(ctx)
	}
	if w.joined = joined; joined {
		g.audit(from, t.Name, api.AuditEntry{Status: http.StatusOK, Detail: "a retry, joined to " + c.handle})
	}
	return g.follow(ctx, c, w)
}

// admit prepares a call and starts it or asks for it, unless it is a retry.
// With a refusal come the steps, if it got as far as having any.
func (g *Gate) admit(ctx context.Context, from origin, t *tool.Tool, req api.CallRequest) (_ *call, joined bool, _ []step, _ *refusal) {
	// Before it is prepared, which may fail for the very reason that the first try worked.
	keys := []string{key("sent", t.Name, decode(req.Arguments))}
	g.mu.Lock()
	s, no := g.enter(from.caller, req.Session)
	if no != nil {
		g.mu.Unlock()
		return nil, false, nil, no
	}
	if first := s.retried(keys); first != nil {
		g.mu.Unlock()
		return first, true, nil, nil
	}
	if s.agent.preparing+s.agent.count(api.CallRunning) >= maxRunning {
		g.mu.Unlock()
		return nil, false, nil, refuse(whyLimit, "This token has %d calls running, which is the limit. Wait for one with wait_for_task.", maxRunning)
	}
	s.agent.preparing++
	g.mu.Unlock()

	steps, no := g.prepareAll(ctx, from, s, t, req.Arguments)
	if no == nil {
		keys = append(keys, meaning(t.Name, steps))
	}

	g.mu.Lock()
	defer g.mu.Unlock()
	s.agent.preparing--
	if first := s.retried(keys); first != nil {
		return first, true, nil, nil
	}
	if no != nil {
		return nil, false, steps, no
	}
	if s.ended || g.life.Err() != nil || ctx.Err() != nil {
		return nil, false, steps, refuse(whyExpired, "The call was interrupted before it began. Call again.")
	}
	c := &call{origin: from, session: s, handle: newHandle(), tool: t.Tool, steps: steps, keys: keys, changed: make(chan struct{})}
	if c.summary = g.line(steps[0].Summary, maxSummary); c.isPlan() {
		c.tool.Class, c.summary = worst(steps), g.planSummary(steps)
	}
	if c.leave = g.leave(c); c.leave != "" {
		g.launch(c)
	} else if no := g.request(c); no != nil {
		return nil, false, steps, no
	}
	s.keep(c)
	return c, false, steps, nil
}

// retried returns the call that one with these keys would be a retry of, or nil.
func (s *session) retried(keys []string) *call {
	for _, c := range s.calls {
		if c.joinable() && slices.ContainsFunc(keys, func(key string) bool { return slices.Contains(c.keys, key) }) {
			return c
		}
	}
	return nil
}

// meaning is the same for calls that do the same, however they were spelled.
func meaning(name string, steps []step) string {
	parts := []any{"meant", name}
	for _, s := range steps {
		arguments := decode(s.Arguments)
		if fields, ok := arguments.(map[string]any); ok && len(s.Androids) > 0 {
			delete(fields, "selector")
		}
		parts = append(parts, s.tool.Name, arguments, s.Androids)
	}
	return key(parts...)
}

// key is a digest, since arguments may hold a whole file.
func key(parts ...any) string {
	sum := sha256.Sum256(tool.Encode(parts))
	return string(sum[:])
}

func (g *Gate) prepareAll(ctx context.Context, from origin, s *session, t *tool.Tool, arguments json.RawMessage) ([]step, *refusal) {
	cfg := &g.opts.Config().AI
	if no := cmp.Or(barred(cfg, from.caller, t.Tool), outsidePlan(cfg, from.plan, t.Tool)); no != nil {
		return nil, no
	}
	ctx, cancel := context.WithTimeout(ctx, maxPrepare)
	defer cancel()
	env := tool.Env{Caller: Lent(from.caller), Session: &s.memory}
	if t.Name == api.PlanTool {
		return g.preparePlan(ctx, from.caller, env, arguments)
	}
	one, no := prepare(ctx, env, t, arguments)
	if no != nil {
		return nil, no
	}
	return []step{one}, g.forbidden(cfg, one)
}

func prepare(ctx context.Context, env tool.Env, t *tool.Tool, arguments json.RawMessage) (step, *refusal) {
	action, err := failure.Contain(func() (*tool.Action, error) { return t.Prepare(ctx, env, arguments) })
	if err != nil {
		code := failure.Describe(err).Code
		no := &refusal{why: why{string(code), code.Status()}}
		no.text, no.problem = explain(t.Name+" cannot be done as asked", err)
		return step{}, no
	}
	return step{tool: t.Tool, Action: action}, nil
}

// leave says what lets a call run without asking, or is "" if it must ask. It needs g.mu.
func (g *Gate) leave(c *call) string {
	cfg, s := &g.opts.Config().AI, &c.steps[0]
	if c.isPlan() || s.Admin {
		return ""
	}
	if guardsPackages(cfg, s.tool.Name) {
		s.within = s.Packages
	}
	if !asks(cfg, s.tool) {
		return "policy " + cfg.Policy
	}
	for _, standing := range c.session.grants {
		if standing.covers(*s) {
			if standing.Kind == api.GrantInput && s.within == nil {
				s.within = standing.Packages
			}
			standing.Uses++
			g.opts.Events.Changed(api.TopicApprovals)
			return standing.Kind + " " + standing.ID
		}
	}
	return ""
}

// turnAway audits and words a call that never began.
func (g *Gate) turnAway(from origin, t api.Tool, steps []step, no *refusal, w wish) api.CallResult {
	g.auditRefusal(from, cmp.Or(t.Name, "(unknown)"), steps, no, "")
	result := api.CallResult{State: api.CallRefused, Tool: t.Name, Class: t.Class, Text: g.render(no.outcome(), w.chars)}
	if len(steps) == 1 {
		result.Summary = g.line(steps[0].Summary, maxSummary)
	}
	return result
}

// handlePrefix begins a handle, and no task's id.
const handlePrefix = "call-"

func newHandle() string {
	random := make([]byte, 4)
	rand.Read(random)
	return handlePrefix + hex.EncodeToString(random)
}
