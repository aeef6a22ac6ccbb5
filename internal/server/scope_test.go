package server_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/server"
)

func TestMain(m *testing.M) { dt.Main(m) }

// holders says which tokens each declared scope lets in. "" is no token.
var holders = map[api.Scope][]api.Scope{
	"public":         {"", api.ScopeAssistant, api.ScopeRead, api.ScopeOperate, api.ScopeAdmin},
	"any":            {api.ScopeAssistant, api.ScopeRead, api.ScopeOperate, api.ScopeAdmin},
	api.ScopeRead:    {api.ScopeRead, api.ScopeOperate, api.ScopeAdmin},
	api.ScopeOperate: {api.ScopeOperate, api.ScopeAdmin},
	api.ScopeAdmin:   {api.ScopeAdmin},
}

// leastScope is the policy, stated apart from the routes, so that one declared
// too loosely fails the test instead of defining it.
func leastScope(pattern string) api.Scope {
	method, path, _ := strings.Cut(strings.Replace(pattern, " /api/", " ", 1), " ")
	under := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(path, p) })
	}
	switch {
	case under("health", "auth/login", "auth/logout", "auth/session", "oauth/", "channels/{name}/receive"):
		return "public"
	case under("auth/me", "auth/code", "openapi.json"):
		return "any"
	case under("approvals/{id}/approve", "approvals/{id}/deny"):
		return api.ScopeAdmin
	case under("ai/tools", "ai/calls", "approvals"): // the tests of the gate hold each token to its own
		return "any"
	case under("leases/{id}/revoke", "leases/{id}/resume", "instances/{id}/readmit"), method != http.MethodGet && under("broker"):
		return api.ScopeAdmin
	case under("leases/{id}"), pattern == "GET /api/leases": // the tests of leases hold each token to its own
		return "any"
	case under("mcp/"):
		return api.ScopeAdmin
	case under("config/schema", "automation/flows/validate"):
		return api.ScopeRead
	case under("config", "tokens", "secrets", "channels", "adb/", "audit", "reverse", "images/", "instances/attach", "instances/import", "camera/key", "camera/install-hal"):
		return api.ScopeAdmin
	case under("backups/farm", "backups/prune", "backups/download", "backups/upload"), method == http.MethodDelete && under("backups"):
		return api.ScopeAdmin
	case under("ai/conversations"):
		return api.ScopeOperate
	case under("ai/models/", "ai/bench", "ai/pilot/sessions/{id}/apply"):
		return api.ScopeAdmin
	case under("net/credentials"), method != http.MethodGet && under("net/profiles", "net/gateways"):
		return api.ScopeAdmin
	case method != http.MethodGet && under("helpers", "automation/profiles", "automation/flows", "automation/values/shared", "automation/values/pools", "automation/programs", "automation/fixes"):
		return api.ScopeAdmin
	case method != http.MethodGet, under("shell", "input/", "instances/{id}/files", "instances/{id}/terminal", "instances/{id}/adb", "automation/values"):
		return api.ScopeOperate
	default:
		return api.ScopeRead
	}
}

var fillPath = strings.NewReplacer("tasks/{id}", "tasks/t1", "{id}", "2", "{task}", "t1", "{name}", "x", "{session}", "x",
	"{slug}", "x", "{rid}", "r1", "{file}", "x", "{file...}", "x", "{package}", "a.b", "{app_id}", "a.b-1", "{role}", "x", "{index}", "0", "{instance}", "2", "{dataset}", "x")

func TestEveryRouteHoldsEveryTokenToItsScope(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	headers := map[api.Scope][]string{"": nil}
	for _, scope := range holders["any"] {
		made, _ := f.As(scope, "")
		headers[scope] = []string{dt.Bearer(made.Token)}
	}
	routes := server.MountedRoutes()
	if len(routes) < 60 {
		t.Fatalf("only %d routes", len(routes))
	}
	for pattern, declared := range routes {
		if want := leastScope(pattern); declared != want {
			t.Errorf("%s declares %q, want %q", pattern, declared, want)
		}
		for scope, header := range headers {
			got := f.Raw(fillPath.Replace(pattern), "", header...)
			refusal := http.StatusForbidden
			if scope == "" {
				refusal = http.StatusUnauthorized
			}
			// No token stands in for a channel's signature, and none is asked for.
			refused := got.Status == http.StatusForbidden || got.Status == http.StatusUnauthorized && !strings.Contains(got.Body, string(api.CodeBadSignature))
			if pattern == "GET /api/images" && strings.Contains(got.Body, "/no/such/docker.sock") {
				got.Status = http.StatusOK // it was let through to Docker, which is not there
			}
			if let := slices.Contains(holders[declared], scope); refused == let || !let && got.Status != refusal || got.Status >= http.StatusInternalServerError {
				t.Errorf("%s (%s) with a token of %q: %d %s", pattern, declared, scope, got.Status, got.Body)
			}
		}
	}
}

func TestARouteWithoutAScopeCannotBeMounted(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("it was mounted")
		}
	}()
	server.MountUndeclared()
}

func TestOpenAPIHasEveryRouteWithItsScope(t *testing.T) {
	t.Parallel()
	var doc struct {
		Paths map[string]map[string]struct {
			Scope api.Scope `json:"x-scope"`
		}
		Components struct {
			Schemas map[string]struct{ AdditionalProperties *bool }
		}
	}
	if err := json.Unmarshal(dt.Must(dt.Start(t).OpenAPI(t.Context()))(t), &doc); err != nil {
		t.Fatal(err)
	}
	for name, schema := range doc.Components.Schemas {
		// Strict clients must survive the fields that answers gain.
		if closed := schema.AdditionalProperties != nil; closed != strings.HasSuffix(name, "Request") || !regexp.MustCompile(`^\w+$`).MatchString(name) {
			t.Errorf("the schema %q; closed: %v", name, closed)
		}
	}
	got := map[string]api.Scope{}
	for path, operations := range doc.Paths {
		for method, operation := range operations {
			got[strings.ToUpper(method)+" "+path] = operation.Scope
		}
	}
	want := map[string]api.Scope{}
	for pattern, scope := range server.MountedRoutes() {
		// A generated client would look for a parameter whose name has the dots.
		want[strings.ReplaceAll(pattern, "...", "")] = scope
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
}

// bodies holds a valid body for each route that names Androids in one.
var bodies = map[string]string{
	"PATCH /api/instances":               `"patch":{}`,
	"POST /api/instances/bulk":           `"action":"start"`,
	"POST /api/snapshots":                `"name":"x"`,
	"POST /api/snapshots/{name}/restore": ``,
	"POST /api/shell":                    `"argv":["true"]`,
	"POST /api/input/tap":                `"x":0,"y":0`,
	"POST /api/input/long-press":         `"x":0,"y":0,"ms":1`,
	"POST /api/input/swipe":              `"x1":0,"y1":0,"x2":0,"y2":0,"ms":1`,
	"POST /api/input/text":               `"value":"x"`,
	"POST /api/input/key":                `"name":"HOME"`,
	"POST /api/apps/install":             `"app_id":"a.b"`,
	"POST /api/apps/ensure":              `"app_id":"a.b"`,
	"POST /api/apps/enable":              `"package":"a.b"`,
	"POST /api/apps/disable":             `"package":"a.b"`,
	"POST /api/apps/grant":               `"package":"a.b"`,
	"POST /api/apps/revoke":              `"package":"a.b"`,
	"POST /api/apps/launch":              `"package":"a.b"`,
	"POST /api/apps/stop":                `"package":"a.b"`,
	"POST /api/apps/clear":               `"package":"a.b"`,
	"POST /api/apps/uninstall":           `"package":"a.b"`,
	"POST /api/device/locale":            `"locale":"de-DE"`,
	"POST /api/device/timezone":          `"timezone":"UTC"`,
	"POST /api/device/geo":               `"lat":1,"lon":1`,
	"POST /api/device/proxy":             `"proxy":""`,
	"POST /api/device/animations":        `"enabled":true`,
	"POST /api/device/dark-mode":         `"enabled":true`,
	"POST /api/device/font-scale":        `"scale":1`,
	"POST /api/device/clipboard":         `"text":"a"`,
	"POST /api/device/open-url":          `"url":"notes://new"`,
	"POST /api/device/reboot":            `"mode":"soft"`,
	"POST /api/automation/tests":         `"test_apk":"` + strings.Repeat("0", 64) + `"`,
	"POST /api/ai/pilot":                 `"goal":"x","package":"a.b"`,
	"POST /api/ai/pilot/repairs":         `"program":"x"`,
	"POST /api/backups":                  ``,
	"POST /api/device/wake":              ``,
	"POST /api/net/rotate":               ``,
	"POST /api/camera/play":              `"source":"x"`,
	"POST /api/camera/stop":              ``,
	"POST /api/camera/mic":               `"mode":"mute"`,
	"POST /api/camera/attach":            ``,
	"POST /api/windows/open":             ``,
	"POST /api/windows/grid":             ``,
	"POST /api/windows/close":            ``,
	"POST /api/automation/runs":          `"name":"examples/add-note"`,
}

func TestNoRouteTakesANarrowTokenPastItsAndroids(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	f.Sims(3)
	f.Do(api.ActionStop, "2") // task t1
	outsider, _ := f.As(api.ScopeOperate, "1,3")
	insider, _ := f.As(api.ScopeOperate, "2")
	namesNone := []string{"GET /api/instances", "GET /api/tasks", "GET /api/automation/runs", "GET /api/system", "GET /api/events", "GET /api/config/schema", "GET /api/sim/faults", "POST /api/automation/flows/validate"}
	namesNone = append(namesNone, "GET /api/net/profiles", "GET /api/net/gateways", "GET /api/net/status", "GET /api/system/gpus", "GET /api/device-profiles", "GET /api/stream/capabilities")
	namesNone = append(namesNone, "GET /api/backups", "POST /api/backups/verify", "POST /api/backups/restore") // but backups, as the tests of backup show
	namesNone = append(namesNone, "GET /api/frames")                                                           // its messages do, as the tests of stills show
	// The tests of apps keep a narrow token from changing the library, and to its own part of the matrix.
	namesNone = append(namesNone, "GET /api/apps/library", "POST /api/apps/library", "GET /api/apps/library/{app_id}/icon", "GET /api/apps/matrix")
	// These answer with, or act on, what the caller reaches, as the tests of desktop show.
	namesNone = append(namesNone, "GET /api/windows", "POST /api/windows/close-all", "GET /api/listen", "DELETE /api/listen")
	namesNone = append(namesNone, "GET /api/camera", "GET /api/camera/sources", "POST /api/media") // as the tests of media show
	// What the whole farm shares. The tests of the packages catalog, schedule and teach hold a
	// narrow token to its own values, schedules and recordings.
	namesNone = append(namesNone, "GET /api/helpers", "GET /api/automation/llm", "GET /api/automation/record", "GET /api/automation/values",
		"GET /api/automation/schedules", "PATCH /api/automation/schedules/{id}", "DELETE /api/automation/schedules/{id}")
	// The tests of the package farm hold a narrow token to the snapshots of its own Androids.
	namesNone = append(namesNone, "GET /api/snapshots", "DELETE /api/snapshots/{name}")
	// The tests of the package assistant hold a narrow token to its own conversations, and their calls to its Androids.
	namesNone = append(namesNone, "GET /api/ai/models", "GET /api/ai/conversations", "POST /api/ai/conversations", "GET /api/ai/conversations/{id}",
		"DELETE /api/ai/conversations/{id}", "POST /api/ai/conversations/{id}/messages", "POST /api/ai/conversations/{id}/cancel")
	// The tests of the package pilot hold a narrow token to the sessions and recordings of its Androids.
	namesNone = append(namesNone, "GET /api/ai/pilot/sessions", "GET /api/ai/pilot/sessions/{id}", "POST /api/ai/pilot/sessions/{id}/cancel", "POST /api/ai/pilot/sessions/{id}/confirm",
		"POST /api/ai/pilot/sessions/{id}/devices/{instance}/resolve", "POST /api/ai/pilot/sessions/{id}/devices/{instance}/takeover",
		"POST /api/ai/pilot/sessions/{id}/devices/{instance}/handback", "GET /api/ai/pilot/{dataset}/summary", "POST /api/ai/pilot/{dataset}/train")
	// The tests of the package lease hold a narrow token to its own Androids, usage and sessions.
	namesNone = append(namesNone, "POST /api/leases", "GET /api/leases/usage", "GET /api/broker")
	// The tests of the packages tools and bridge hold a token to its workdirs, and what it installs or runs from one to its Androids.
	shared := regexp.MustCompile(`/automation/(flows|profiles|programs|datasets|uploads|values/pools)|/workdirs|/bridge(/tasks)?$`)
	wholeFarm := []string{"POST /api/instances", "POST /api/instances/{id}/clone", "POST /api/snapshots/{name}/create", "GET /metrics", "GET /api/images", "GET /api/system/metrics", "GET /api/system/usage", "GET /api/system/doctor", "GET /api/system/capacity", "GET /api/automation/fixes"}
	wholeFarm = append(wholeFarm, "DELETE /api/media/{name}", "DELETE /api/apps/library/{app_id}", "POST /api/apps/library/fetch")

	routes := server.MountedRoutes()
	const deletion = "DELETE /api/instances/{id}" // which comes last
	for _, pattern := range append(slices.DeleteFunc(slices.Sorted(maps.Keys(routes)), func(p string) bool { return p == deletion }), deletion) {
		if scope := routes[pattern]; scope != api.ScopeRead && scope != api.ScopeOperate || slices.Contains(namesNone, pattern) || shared.MatchString(pattern) {
			continue
		}
		line, body := fillPath.Replace(pattern), ""
		switch fields, ok := bodies[pattern]; {
		case ok:
			body = `{` + strings.TrimSuffix(`"selector":"2",`+fields, ",") + `}`
		case pattern == "PATCH /api/instances/{id}":
			body = `{"patch":{}}`
		case pattern == "PUT /api/automation/values/instances/{id}/{name}":
			body = `{"value":"x"}`
		case pattern == "POST /api/automation/schedules":
			body = `{"selector":"2","name":"x","target":"examples/add-note","every":3600}`
		case pattern == "POST /api/apps/library/fetch":
			body = `{"url":"x"}`
		case pattern == "POST /api/automation/record/start":
			body = `{"dataset":"x","id":2}`
		case pattern == "POST /api/automation/runs/{task}/resolve":
			body = `{"id":2,"action":"skip"}`
		case pattern == "GET /api/automation/screen/{id}/element":
			line += "?x=0&y=0"
		case pattern == "GET /api/input/live":
			line += "?selector=2"
		case pattern == "POST /api/instances", pattern == "POST /api/snapshots/{name}/create":
			body = `{"runtime":"sim"}`
		case !strings.Contains(pattern, "{") && strings.HasPrefix(pattern, "POST"):
			line, body = line+"?selector=2&filename=f", "an upload"
		}
		if server.IsSocket(pattern) { // which is refused after the upgrade
			if code := socketRefusal(t, f, line, outsider.Token); code != api.CodeForbidden {
				t.Errorf("%s: %q", line, code)
			}
			if code := socketRefusal(t, f, line, insider.Token); code == api.CodeForbidden {
				t.Errorf("the control of %s is refused", line)
			}
			continue
		}
		got := f.Raw(line, body, dt.Bearer(outsider.Token))
		if hidden := strings.Contains(got.Body, "there is no task"); got.Status != http.StatusForbidden && !hidden {
			t.Errorf("%s: %d %s", line, got.Status, got.Body)
		}
		if slices.Contains(wholeFarm, pattern) {
			continue // for no narrow token
		}
		if got := f.Raw(line, body, dt.Bearer(insider.Token)); got.Status == http.StatusForbidden {
			t.Errorf("the control of %s: %s", line, got.Body)
		}
	}
}

// socketRefusal returns the code in a socket's first message.
func socketRefusal(t *testing.T, f *dt.Farm, line, token string) api.Code {
	t.Helper()
	conn := dial(t, f, strings.TrimPrefix(line, "GET "), dt.Bearer(token))
	defer conn.CloseNow() //nolint:errcheck // it is over either way
	return read[api.StreamError](t, conn).Code
}

func TestANarrowTokenListsOnlyItsOwn(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	f.Sims(3)
	_, narrow := f.As(api.ScopeOperate, "2")
	if got := dt.Must(narrow.Instances(t.Context(), "all"))(t).Instances; len(got) != 1 || got[0].ID != 2 {
		t.Errorf("got %+v", got)
	}
	if got := f.Done(narrow.Bulk(t.Context(), api.BulkRequest{Action: api.ActionDelete, Selector: "all"})); !slices.Equal(got.Targets, []int{2}) {
		t.Errorf("all was %v", got.Targets)
	}
	if id := f.Sims(1); id != "2" {
		t.Fatalf("the new Android is %s", id)
	}
	dt.Refused(narrow.Instance(t.Context(), 2))(t, api.CodeForbidden, "does not reach")
}

func TestOnlyAnAdminChoosesWhatRuns(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	f.Sims(1)
	_, operator := f.As(api.ScopeOperate, "")
	for field, text := range map[string]string{
		"image":           `{"image":"x/y:1"}`,
		"extra_boot_args": `{"extra_boot_args":["a=b"]}`,
		"extra_props":     `{"extra_props":{"a":"b"}}`,
		"device.props":    `{"device":{"props":{"a":"b"}}}`,
		"gpu_node":        `{"gpu_node":"/dev/dri/renderD128"}`,
		"network.mode":    `{"network":{"mode":"none"}}`,
	} {
		var patch map[string]any
		var spec api.Spec
		if json.Unmarshal([]byte(text), &patch) != nil || json.Unmarshal([]byte(text), &spec) != nil {
			t.Fatal(text)
		}
		dt.Refused(operator.Create(t.Context(), api.CreateRequest{Runtime: "sim", Template: spec}))(t, api.CodeForbidden, field)
		dt.Refused(operator.Patch(t.Context(), 1, api.PatchRequest{Patch: patch}))(t, api.CodeForbidden, field)
		dt.Must(f.Patch(t.Context(), 1, api.PatchRequest{Patch: patch}))(t)
	}
	dt.Refused(operator.Patch(t.Context(), 1, api.PatchRequest{Patch: map[string]any{"network": nil}}))(t, api.CodeForbidden, "network.mode")
	dt.Must(operator.Patch(t.Context(), 1, api.PatchRequest{Patch: map[string]any{"width": 720, "tags": []string{"qa"}}}))(t)
}

func TestAnOperatorGetsNoRoot(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	f.Boot(1)
	_, operator := f.As(api.ScopeOperate, "1")
	asRoot := dt.Command(1, "id", "-u")
	asRoot.Root = true
	bySu := dt.Command(1, "sh", "-c", "su 0 id -u")
	bySu.Force = true
	for _, req := range []api.ShellRequest{asRoot, bySu} {
		dt.Refused(operator.Shell(t.Context(), req))(t, api.CodeForbidden, "root")
		owners := f.Done(f.Shell(t.Context(), req))
		if got := owners.Output[1].Shell.Stdout; got != "0\n" {
			t.Errorf("the owner got uid %q", got)
		}
		dt.Refused(operator.ShellOutput(t.Context(), owners.ID))(t, api.CodeForbidden, "who ran it")
	}
	if got := f.Done(operator.Shell(t.Context(), dt.Command(1, "id", "-u"))).Output[1].Shell.Stdout; got != "2000\n" {
		t.Errorf("the operator got uid %q", got)
	}
	f.Faults(1, "no-root")
	dt.Refused(operator.Patch(t.Context(), 1, api.PatchRequest{Patch: map[string]any{"sim": nil}}))(t, api.CodeForbidden, "sim.faults")
}
