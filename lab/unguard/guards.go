package main

const (
	assistant  = "internal/ai/assistant "
	gate       = "internal/ai/gate "
	tools      = "internal/ai/tools "
	view       = "internal/ai/view "
	automation = "internal/automation "
	engine     = "internal/automation/engine "
	outbound   = "internal/automation/outbound "
	farm       = "internal/farm "
	auth       = "internal/platform/auth "
	fence      = "internal/platform/fence "
	mask       = "internal/platform/mask "
	task       = "internal/platform/task "
	vault      = "internal/platform/vault "
)

// guards says how each guard is cut out. Some are no check but a thing that the
// product leaves undone, such as reading a flow again; their cuts do that thing.
var guards = map[string][]cut{
	// Who is calling.
	"scope":         {{auth + "Caller.Require", "!c.Has(need)", "false"}},
	"revocation":    {{auth + "Caller.begin", "", "c.life, c.end = context.Background(), func(error) {}; return c"}},
	"lent-androids": {{auth + "Caller.Lend", "cmp.Or(c.source, c)", "nil"}},
	"lent-read":     {{gate + "Lent", "scope == api.ScopeRead", "false"}},
	"lent-operate":  {{gate + "Lent", "", "return agent"}},
	"own-token":     {{gate + "identify", "", "return identity{}"}},
	"own-session":   {{gate + "Gate.enter", "", `name = ""`}, {gate + "Gate.lookup", "", `session = ""`}},
	"own-cards":     {{gate + "seenBy", "caller.Has(api.ScopeAdmin)", "true"}},

	// The policy.
	"ask":               {{gate + "asks", "", "return false"}},
	"plan-asks":         {{gate + "Gate.leave", "c.isPlan()", "false"}},
	"admin-asks":        {{gate + "Gate.leave", "s.Admin", "false"}},
	"read-token":        {{gate + "barred", "agent.Scope() == api.ScopeRead", "false"}},
	"read-only":         {{gate + "barred", `cfg.Policy == "read-only"`, "false"}},
	"deny":              {{gate + "barred", "slices.Contains(cfg.Deny, t.Name)", "false"}},
	"plan-mode":         {{gate + "planning", "", "return asked"}},
	"mcp-off":           {{gate + "closedDoor", "", "return nil"}, {gate + "Gate.Tools", "cfg.MCP.Enabled", "true"}},
	"elicitation-off":   {{gate + "Gate.mayElicit", "g.opts.Config().AI.MCP.Elicitation", "true"}},
	"elicitation-own":   {{gate + "Gate.mayElicit", "identify(caller) != identify(c.caller)", "false"}},
	"elicitation-admin": {{gate + "Gate.mayElicit", "c.card.Admin", "false"}},
	"rule-case":         {{gate + "Gate.matches", `"(?is)"`, `""`}},
	"rule-joined":       {{gate + "spellings", `append(texts, strings.Join(texts, " "))`, "texts"}},
	"rule-input":        {{gate + "Gate.matches", "", "action := *s.Action; action.Packages = nil; s.Action, s.within = &action, nil"}},
	"rule-link":         {{tools + "Deps.openURL", "cmp.Or(a.Package, tool.AnyApp)", "a.Package"}},
	"rule-androids":     {{gate + "Gate.touches", "", `arguments, _ := decode(s.Arguments).(map[string]any); return arguments["selector"] == selector`}},
	"judged-again":      {{gate + "Gate.stillAllowed", "", "return nil"}},
	"no-root":           {{tools + "Deps.runShell", "denylist.WantsRoot(a.Argv)", "false"}},

	// Requests.
	"single-use": {{gate + "Gate.approve", "", `standing = &grant{chosen: c.steps[0].Androids};
		standing.Kind, standing.Tool, standing.Expires = api.GrantRemembered, c.tool.Name, c.card.Expires`}},
	"answered-once":     {{gate + "Gate.answer", "c.state != api.CallPending", "false"}},
	"request-forgotten": {{gate + "Gate.finish", "delete(g.requests, c.card.ID)", ""}, {gate + "Gate.finish", "c.steps = nil", ""}},
	"expiry":            {{gate + "Gate.expire", "", `if reason == "nobody answered in time" { return }`}},
	"session-end":       {{gate + "Gate.end", "slices.Clone(s.calls)", "nil"}},
	"retry-joins":       {{gate + "session.retried", "", "return nil"}},
	"retry-meaning":     {{gate + "Gate.admit", "keys = append(keys, meaning(t.Name, steps))", ""}},
	"frozen-arguments":  {{gate + "session.keep", "", "for _, earlier := range s.calls { earlier.steps = c.steps }"}},
	"frozen-flow":       {{automation + "Frozen.Start", "", "f.flows, _ = f.s.load(f.req, nil)"}},
	"frozen-androids": {{tools + "Deps.onEach", "", `frozen := start;
		start = func(ctx context.Context, caller *auth.Caller, _ string) (api.Task, error) { return frozen(ctx, caller, target.Selector) }`}},
	"by-uid":     {{farm + "Chosen.Selector", `"uid:"+c[id]`, "unguardedText(id)"}},
	"visible":    {{gate + "visible", "", "return text"}},
	"asked-once": {{assistant + "repeats.declined", "", "return earlier, false"}},
	"written-call": {{assistant + "turn.ask", "", `defer func() {
		if name, arguments, _ := strings.Cut(reply.Content, " "); t.classes[name] != "" { reply.Calls = []llm.Call{{ID: "written", Name: name, Arguments: arguments}} } }()`}},

	// Standing grants.
	"grant-tool":     {{gate + "grant.covers", "g.Tool == s.tool.Name", "true"}},
	"grant-lasting":  {{gate + "lasting", "", "return true"}},
	"grant-apps":     {{gate + "grant.holds", "", "return true"}},
	"grant-time":     {{gate + "grant.lapsed", "", "return false"}},
	"grant-androids": {{gate + "grant.reaches", "", "return true"}},
	"grant-uid":      {{gate + "grant.reaches", "granted != uid", "false"}},
	"grant-revoked":  {{gate + "Gate.Revoke", "s.grants = slices.Delete(s.grants, i, i+1)", ""}},
	"memory-only":    {{gate + "Open", "map[identity]*agent{}", "unguardedShared(map[identity]*agent{})"}},

	// Input.
	"confine":     {{tools + "confine", "", "return nil"}},
	"aimed":       {{tools + "Deps.aimedAt", "", "return in.make"}},
	"stale":       {{view + "Mark.is", "", "return m.bounds == now.bounds"}},
	"only-fields": {{tools + "framesField", "", "return true"}},
	"never-tap":   {{engine + "touches", "", "return false, nil"}},
	"no-guessing": {{engine + "Driver.madeUp", "", "return false"}},
	"no-editing":  {{engine + "Driver.holdsSecret", "", "return false"}},

	// What a model is told.
	"block":          {{fence + "Device", "", "return text"}},
	"nonce":          {{fence + "Device", "rand.Read(random)", ""}},
	"respell":        {{fence + "Device", `marker.ReplaceAllString(text, "device $1")`, "text"}},
	"withhold":       {{view + "Policy.withholds", "", "return false"}},
	"blank":          {{view + "stencil.blank", "s.blanks", "nil"}},
	"blind-search":   {{tools + "byQuery.Find", "f.policy.Withhold(tree)", "tree"}},
	"blind-filter":   {{tools + "Deps.logcat", `secrets.Text(l.Tag+": "+l.Message)`, `l.Tag+": "+l.Message`}},
	"quoted-fields":  {{view + "Policy.WithoutFields", "", "return message"}},
	"askers-shell":   {{tools + "Deps.withOutput", "", "return d.Tasks.Get(ctx, env.Caller, id)"}},
	"private-output": {{task + "Manager.read", "r.private", "false"}},
	"mask":           {{mask + "Masker.find", "", "return nil"}},
	"mask-encodings": {{mask + "encodings", "", "return nil"}},
	"mask-escapes":   {{mask + "read", "", "char, size := utf8.DecodeRuneInString(text); return append(to, reading{char, size})"}},

	// Where a secret goes.
	"package-binding": {{vault + "Secret.ForPackage", "slices.Contains(e.Packages, pkg)", "true"}},
	"host-binding":    {{vault + "Secret.ForURL", "e.reaches(u)", "true"}},
	"key-binding":     {{vault + "entry.keyFor", "e.reaches(u)", "true"}},
	"resolvable":      {{vault + "Secret.Resolve", "e.Resolvable", "true"}},
	"each-redirect":   {{outbound + "gate.RoundTrip", "", "return g.next.RoundTrip(req)"}},
}
