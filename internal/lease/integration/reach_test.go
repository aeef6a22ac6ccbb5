package integration_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
)

// A scene is a farm on which the lease l1 has Android 1, and has left its marks. l2 has Android 2, and l3 is a handle on Android 3.
type scene struct {
	*dt.Farm
	victim, other, handle holder
	// planted is what must reach neither other nor handle.
	planted []string
	task    string
}

func newScene(t *testing.T) *scene {
	t.Helper()
	f, ctx := booted(t, 3, "ai.policy=allow", "ai.deny=", "server.login_attempts_per_minute=10000"), t.Context()
	s := &scene{Farm: f, planted: []string{"planted-vault", "planted-note", "planted-output", "planted-title", "planted-owner", "planted-spec", f.Token}}
	dt.Must(f.SetSecret(ctx, "planted-name", api.SecretRequest{Value: "planted-vault", SecretBindings: api.SecretBindings{Packages: []string{notes}}}))(t)
	dt.Must(f.BulkPatch(ctx, api.BulkPatchRequest{Selector: "all", PatchRequest: api.PatchRequest{Patch: map[string]any{"notes": "planted-spec"}}}))(t)
	f.Sh(2, "echo planted-owner")
	dt.Must(f.LendApp(ctx, api.AppSessionRequest{Name: "x", Android: 3, Package: settings}))(t)

	// The victim had Android 2 as well, just before.
	s.victim = acquire(t, f.Client, api.LeaseTerms{Selector: "1", Note: "planted-note"})
	earlier := acquire(t, f.Client, api.LeaseTerms{Selector: "2"})
	earlier.sh(t, "echo planted-output | tee /sdcard/x; log planted-output")
	earlier.release(t)
	s.other, s.handle = acquire(t, f.Client, api.LeaseTerms{Selector: "2"}), acquire(t, f.Client, api.LeaseTerms{Session: "x"})
	s.victim.writeNote(t, "planted-title")
	s.victim.sh(t, "echo planted-output | tee /sdcard/x")
	s.task = dt.Must(s.victim.StartRun(ctx, api.RunRequest{Selector: "1", Text: "name: planted-title\nsteps: [{assert: planted-title}]"}))(t).ID
	dt.Must(s.victim.WaitTask(ctx, s.task, nil))(t)
	s.planted = append(s.planted, "planted-name", s.victim.l.Token)
	return s
}

func (s *scene) leak(text string) string {
	for _, secret := range s.planted {
		if strings.Contains(text, secret) {
			return secret
		}
	}
	return ""
}

// An operation is a route as the OpenAPI document has it.
type operation struct {
	Scope       api.Scope `json:"x-scope"`
	Parameters  []struct{ Name, In string }
	Responses   map[string]any
	RequestBody struct {
		Content map[string]struct {
			Schema struct {
				Ref string `json:"$ref"`
			}
		}
	}
}

// fields has a value for each field that some request needs in order to be valid.
var fields = map[string]any{
	"argv": []string{"cat", "/sdcard/x"}, "package": notes, "x": 0.5, "y": 0.5, "x1": 0.5, "y1": 0.5, "x2": 0.5, "y2": 0.4, "value": "x", "name": "BACK",
	"locale": "de-DE", "timezone": "UTC", "lat": 1, "lon": 1, "proxy": "", "enabled": true, "scale": 1, "url": "notes://new", "mode": "soft",
	"test_apk": strings.Repeat("0", 64), "reason": "x", "tool": "x", "approve": true, "text": "steps: [back]",
}

// requests returns a request for every route, aimed at an Android and a lease, by its line.
func (s *scene) requests(t *testing.T, android int, lease string) (bodies map[string]string, sockets map[string]bool) {
	t.Helper()
	var doc struct {
		Paths      map[string]map[string]operation
		Components struct {
			Schemas map[string]struct {
				Required   []string
				Properties map[string]any
			}
		}
	}
	dt.Must(0, json.Unmarshal(dt.Must(s.OpenAPI(t.Context()))(t), &doc))(t)
	fill := strings.NewReplacer("tasks/{id}", "tasks/"+s.task, "leases/{id}", "leases/"+lease, "{id}", fmt.Sprint(android), "{task}", s.task, "{package}", notes, "{sha256}", strings.Repeat("0", 64))
	bodies, sockets = map[string]string{}, map[string]bool{}
	for path, operations := range doc.Paths {
		for method, op := range operations {
			if op.Scope == "public" {
				continue
			}
			line := strings.ToUpper(method) + " " + regexp.MustCompile(`\{.*?\}`).ReplaceAllString(fill.Replace(path), "1")
			query := url.Values{}
			for _, p := range op.Parameters {
				if value := map[string]string{"selector": fmt.Sprint(android), "path": "/sdcard/x", "filename": "x.png", "x": "0", "y": "0"}[p.Name]; value != "" && p.In == "query" {
					query.Set(p.Name, value)
				}
			}
			line += "?" + query.Encode()
			schema := doc.Components.Schemas[strings.TrimPrefix(op.RequestBody.Content["application/json"].Schema.Ref, "#/components/schemas/")]
			body := map[string]any{}
			for _, name := range schema.Required {
				body[name] = fields[name]
			}
			for name, value := range map[string]any{"selector": fmt.Sprint(android), "id": android, "android": android} {
				if schema.Properties[name] != nil {
					body[name] = value
				}
			}
			switch {
			case strings.HasSuffix(path, "/act"):
				body["action"], body["key"] = "key", "BACK"
			case strings.HasSuffix(path, "/resolve"):
				body["action"] = "skip"
			case path == "/api/automation/runs":
				body["text"] = fields["text"]
			}
			bodies[line], sockets[line] = string(dt.Must(json.Marshal(body))(t)), op.Responses["101"] != nil
		}
	}
	return bodies, sockets
}

// try returns a request's status and what came back. Of a socket that is its first message.
func (s *scene) try(t *testing.T, line, body, token string, socket bool) (int, string) {
	t.Helper()
	if !socket {
		got := s.Raw(line, body, dt.Bearer(token))
		return got.Status, got.Body
	}
	conn, reply, err := websocket.Dial(t.Context(), s.URL()+strings.TrimPrefix(line, "GET "), &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + token}}}) //nolint:bodyclose // Dial does
	if err != nil {
		return reply.StatusCode, ""
	}
	defer conn.CloseNow() //nolint:errcheck // it is over either way
	if strings.HasPrefix(line, "GET /api/frames") {
		dt.Must(0, conn.Write(t.Context(), websocket.MessageText, []byte(`{"ids":[1]}`)))(t)
	}
	_, text, _ := conn.Read(t.Context())
	if strings.Contains(string(text), `"code":"forbidden"`) {
		return http.StatusForbidden, string(text)
	}
	return http.StatusOK, string(text)
}

// The routes that name nothing of anybody's, or list only the caller's own. The policy is stated here apart from the server's.
var (
	forEveryLease = []string{"GET auth/me", "POST auth/code", "GET openapi.json", "GET leases", "GET ai/tools", "POST ai/calls", "GET approvals", "POST approvals", "GET approvals/grants", "DELETE approvals/sessions/1"}
	forHolders    = []string{"GET system", "GET events", "GET stream/capabilities", "GET instances", "GET tasks", "GET automation/runs", "POST automation/uploads", "POST automation/flows/validate", "GET automation/flows/schema"}
)

func TestNoRouteOrToolTakesALeasePastItsOwn(t *testing.T) {
	s := newScene(t)
	bodies, sockets := s.requests(t, 1, s.victim.l.ID)
	if len(bodies) < 200 {
		t.Fatalf("only %d routes", len(bodies))
	}
	for who, c := range map[string]struct {
		token string
		open  []string
	}{"another lease": {s.other.l.Token, slices.Concat(forEveryLease, forHolders)}, "a handle": {s.handle.l.Token, forEveryLease}} {
		for line, body := range bodies {
			status, text := s.try(t, line, body, c.token, sockets[line])
			name, _, _ := strings.Cut(strings.Replace(line, " /api/", " ", 1), "?")
			// Only those two say that it was the token which was refused, and not the request.
			if refused := status == http.StatusForbidden || status == http.StatusNotFound; refused == slices.Contains(c.open, name) {
				t.Errorf("%s, %s: %d %.200s", who, line, status, text)
			}
			if secret := s.leak(text); secret != "" {
				t.Errorf("%s, %s: it got %s", who, line, secret)
			}
		}
	}

	// Nor does a handle get anything on its own Android.
	own, _ := s.requests(t, 3, "l0")
	for line, body := range own {
		name, _, _ := strings.Cut(strings.Replace(line, " /api/", " ", 1), "?")
		if got := s.Raw(line, body, dt.Bearer(s.handle.l.Token)); got.Status != http.StatusForbidden && got.Status != http.StatusNotFound && !slices.Contains(forEveryLease, name) {
			t.Errorf("a handle, %s: %d %.200s", line, got.Status, got.Body)
		}
	}
	// Nor a holder, on its own, what others have left.
	for _, path := range []string{"instances/2", "instances/2/logcat", "instances/2/logs", "instances/2/files/pull?path=/sdcard/x", "instances/2/screen"} {
		if secret := s.leak(s.Raw("GET /api/"+path, "", dt.Bearer(s.other.l.Token)).Body); secret != "" {
			t.Errorf("%s has %s", path, secret)
		}
	}
	dt.Refused(s.other.StartRun(t.Context(), api.RunRequest{Selector: "2", Text: `steps: [{type: "{secret.planted-name}"}]`}))(t, api.CodeValidation, "secret")
	dt.Refused(s.other.StartRun(t.Context(), api.RunRequest{Selector: "2", Name: "examples/add-note", SuiteOptions: api.SuiteOptions{AppID: "a.b"}}))(t, api.CodeForbidden, "library")
	s.tryTools(t)

	// The control: the same requests do find what was planted, for those who may have it.
	found := map[string]bool{}
	for line, body := range bodies {
		if strings.HasPrefix(line, "GET ") && !sockets[line] && !strings.Contains(line, "mjpg") && !strings.Contains(line, "doctor") {
			text := s.Raw(line, body, dt.Bearer(s.victim.l.Token)).Body + s.Raw(line, body, dt.Bearer(s.Token)).Body
			for _, secret := range s.planted {
				found[secret] = found[secret] || strings.Contains(text, secret)
			}
		}
	}
	for _, secret := range []string{"planted-note", "planted-output", "planted-title", "planted-spec", "planted-name"} {
		if !found[secret] {
			t.Errorf("not even its own reader finds %s", secret)
		}
	}
	if l := dt.Must(s.Lease(t.Context(), s.victim.l.ID))(t); l.State != api.LeaseActive || s.victim.sh(t, "cat /sdcard/x") != "planted-output\n" {
		t.Errorf("the victim is %+v", l)
	}
}

func call(t *testing.T, c *client.Client, tool string, arguments map[string]any) api.CallResult {
	t.Helper()
	return dt.Must(c.CallTool(t.Context(), api.CallRequest{Tool: tool, Arguments: dt.Must(json.Marshal(arguments))(t), Session: "s"}))(t)
}

func (s *scene) tryTools(t *testing.T) {
	t.Helper()
	values := map[string]any{
		"selector": "1", "id": 1, "lease": s.victim.l.ID, "task_id": s.task, "package": notes, "element": "planted-titl.", "text": "x", "key": "BACK", "argv": []string{"true"},
		"x1": 0.5, "y1": 0.5, "x2": 0.5, "y2": 0.4, "url": "notes://new", "name": "examples/add-note", "reason": "x", "action": "back", "app_id": "a.b", "archive": "x",
	}
	tools := dt.Must(s.Tools(t.Context(), api.ToolQuery{Toolsets: []string{api.ToolsetFarm, api.ToolsetDebug, api.ToolsetLeases}, All: true}))(t).Tools
	for _, tool := range tools {
		var schema struct{ Properties map[string]any }
		dt.Must(0, json.Unmarshal(tool.InputSchema, &schema))(t)
		arguments := maps.Clone(values)
		maps.DeleteFunc(arguments, func(name string, _ any) bool { return schema.Properties[name] == nil })
		for who, h := range map[string]holder{"another lease": s.other, "a handle": s.handle} {
			lists := tool.Name == "list_leases" || who != "a handle" && slices.Contains([]string{"list_androids", "list_tasks"}, tool.Name)
			got := call(t, h.Client, tool.Name, arguments)
			if denied := regexp.MustCompile(`reaches beyond|does not reach|matches no Android|there is no (lease|task|run)|has the scope handle`).MatchString(got.Text); denied == lists || s.leak(got.Text) != "" {
				t.Errorf("%s, %s: %s: %s", who, tool.Name, got.State, got.Text)
			}
		}
	}
	if got := call(t, s.victim.Client, "read_screen", map[string]any{"id": 1}); s.leak(got.Text) == "" {
		t.Errorf("the control: %s", got.Text)
	}
	for tool, arguments := range map[string]map[string]any{"read_screen": {"id": 3}, "screenshot": {"id": 3}, "run_shell": {"selector": "3", "argv": []string{"id"}}} {
		if got := call(t, s.handle.Client, tool, arguments); got.State != api.CallRefused {
			t.Errorf("a handle, %s on its own Android: %s", tool, got.Text)
		}
	}
	if got := call(t, s.handle.Client, "session_act", map[string]any{"lease": s.handle.l.ID, "action": "launch"}); !strings.Contains(got.Text, `"Apps"`) {
		t.Errorf("a handle in its app: %s", got.Text)
	}
}

func TestAnAgentIsToldWhatItsSelectorPassesOver(t *testing.T) {
	f := booted(t, 2, "ai.policy=allow")
	_, agent := f.As(api.ScopeAssistant, "")
	acquire(t, f.Client, api.LeaseTerms{Selector: "2"})
	const passed = "Passed over, as leased, lent or set aside: 2. "
	for tool, arguments := range map[string]map[string]any{"stop_app": {"package": "dev.superfarm.notes"}, "press_key": {"key": "HOME"}} {
		for selector, want := range map[string]bool{"all": true, "1": false} {
			arguments["selector"] = selector
			if got := call(t, agent, tool, arguments).Text; strings.HasPrefix(got, passed) != want || strings.Contains(got, "failed") {
				t.Errorf("%s on %s: %s", tool, selector, got)
			}
		}
	}
	if got := call(t, agent, "stop_app", map[string]any{"selector": "1-2", "package": "dev.superfarm.notes"}).Text; !strings.Contains(got, "A lease is in the way") {
		t.Errorf("named by its id: %s", got)
	}
}

func TestAnAgentLeasesThroughTheGate(t *testing.T) {
	f, ctx := booted(t, 2), t.Context()
	token, agent := f.As(api.ScopeAssistant, "")
	_, rival := f.As(api.ScopeAssistant, "")
	// approved makes a call that has to wait for the owner, and returns how it ends.
	approved := func(c *client.Client, tool string, arguments map[string]any) string {
		t.Helper()
		asked := dt.Must(c.CallTool(ctx, api.CallRequest{Tool: tool, Arguments: dt.Must(json.Marshal(arguments))(t), Session: "s", Wait: new(0.0)}))(t)
		if asked.State != api.CallPending {
			t.Fatalf("%s did not wait: %s", tool, asked.Text)
		}
		dt.Must(f.Approve(ctx, asked.Approval, api.ApproveRequest{}))(t)
		return call(t, c, "wait_for_task", map[string]any{"task_id": asked.Handle}).Text
	}
	lease := map[string]any{"lease": "l1"}
	dt.Refused(agent.RequestLease(ctx, api.LeaseTerms{}))(t, api.CodeForbidden, "scope")
	if got := approved(agent, "acquire_lease", map[string]any{"selector": "1", "proof_element": "desc:New note"}); !strings.Contains(got, "l1 is active") || strings.Contains(got, "l1.") {
		t.Fatalf("got %s", got)
	}

	// It has no token, and its own opens none of the lease's routes.
	dt.Refused(agent.Observe(ctx, "l1", api.ObserveRequest{}))(t, api.CodeNotFound, "no lease")
	dt.Refused(agent.ReleaseLease(ctx, "l1"))(t, api.CodeNotFound, "no lease")
	for who, c := range map[string]*client.Client{"another agent": rival, "the owner's agent": f.Client} {
		if got := call(t, c, "read_screen", map[string]any{"id": 1}); !strings.Contains(got.Text, "held by the lease l1") {
			t.Errorf("%s: %s", who, got.Text)
		}
	}
	if got := approved(agent, "complete_lease", lease); !strings.Contains(got, "stays open") {
		t.Errorf("too soon: %s", got)
	}
	approved(agent, "launch_app", map[string]any{"selector": "1", "package": notes})
	if got := call(t, agent, "observe", lease); !strings.Contains(got.Text, "New note") || len(got.Image) == 0 {
		t.Errorf("it sees %s", got.Text)
	}
	if got := approved(agent, "complete_lease", lease); !strings.Contains(got, "l1 is completed") {
		t.Errorf("got %s", got)
	}

	steps := dt.Must(f.Trajectory(ctx, "l1"))(t).Steps
	if !slices.ContainsFunc(steps, func(s api.Step) bool { return s.What == "launch_app" && s.Task != "" }) || !slices.ContainsFunc(steps, func(s api.Step) bool { return s.Screen != "" }) {
		t.Errorf("the steps are %+v", steps)
	}
	if !slices.ContainsFunc(dt.Must(f.Audit(ctx, 100, false))(t).Entries, func(e api.AuditEntry) bool {
		return e.Actor == token.Name && e.Path == "launch_app" && strings.Contains(e.Detail, "lease l1")
	}) {
		t.Error("the audit log does not name the lease")
	}
	// An agent on the owner's token is not the owner.
	own := acquire(t, f.Client, api.LeaseTerms{Selector: "2"})
	if got := call(t, f.Client, "release_lease", map[string]any{"lease": own.l.ID}); !strings.Contains(got.Text, "there is no lease") {
		t.Errorf("got %s", got.Text)
	}
}
