package server_test

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/store/storetest"
	"github.com/superfarm/superfarm/internal/server"
	"github.com/superfarm/superfarm/lab"
)

const wireGuard = `[Interface]
PrivateKey = AQIDBAUGBwgJCgsMDQ4PEBESExQVFhcYGRobHB0eH0A=
Address = 10.8.0.2/32
[Peer]
PublicKey = AQIDBAUGBwgJCgsMDQ4PEBESExQVFhcYGRobHB0eH0E=
AllowedIPs = 0.0.0.0/0
Endpoint = no.test:51820
`

// awaitTopics reads until it has heard of all the topics, and returns all that it heard of.
func awaitTopics(t *testing.T, conn *websocket.Conn, topics ...api.Topic) (heard []api.Topic) {
	t.Helper()
	for slices.ContainsFunc(topics, func(topic api.Topic) bool { return !slices.Contains(heard, topic) }) {
		heard = append(heard, next(t, conn).Changed...)
	}
	return heard
}

// The tests of the package desktop announce windows and listen.
func TestEveryChangeAnnouncesItsTopic(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	awaitTopics(t, socket(t, f, bearing(f.Token)), api.TopicUsage)
	f.Boot(1)
	const notes = "automation/profiles/dev.superfarm.notes"
	for _, c := range []struct{ line, body, topics string }{
		{"PUT automation/flows/a", `{"text":"steps: [home]"}`, "flows audit"},
		{"POST automation/schedules", `{"selector":"1","name":"x","target":"a","every":3600}`, "schedules"},
		{"PATCH automation/schedules/s1", `{"enabled":false}`, "schedules"},
		{"DELETE automation/schedules/s1", "", "schedules"},
		{"DELETE automation/flows/a", "", "flows"},
		{"PUT " + notes, `{}`, "profiles"},
		{"PUT " + notes + "/roles/save", `{"selector":"id:save"}`, "profiles"},
		{"DELETE " + notes, "", "profiles"},
		{"PUT automation/values/shared/a", `{"value":"b"}`, "values"},
		{"DELETE automation/values/shared/a", "", "values"},
		{"PUT automation/values/instances/1/a", `{"value":"b"}`, "values"},
		{"DELETE automation/values/instances/1/a", "", "values"},
		{"PUT secrets/a", `{"value":"long enough"}`, "secrets"},
		{"DELETE secrets/a", "", "secrets models"},
		{"POST automation/values/pools/p", `{"lines":["a"]}`, "values"},
		{"DELETE automation/values/pools/p", "", "values"},
		{"POST automation/datasets", `{"name":"d","package":"dev.superfarm.notes"}`, "datasets"},
		{"PATCH automation/datasets/d", `{"description":"e"}`, "datasets"},
		{"POST automation/record/start", `{"dataset":"d","id":1,"no_pictures":true}`, "recordings datasets"},
		{"POST automation/record/1/launch", `{}`, "recordings"},
		{"POST automation/record/1/key", `{"name":"BACK"}`, "recordings"},
		{"POST automation/record/1/undo", "", "recordings"},
		{"POST automation/record/1/stop", "", "recordings datasets"},
		{"POST automation/datasets/d/train", `{}`, "programs datasets"},
		{"DELETE automation/programs/d", "", "programs datasets"},
		{"DELETE automation/datasets/d", "", "datasets recordings"},
		{"DELETE automation/fixes", "", "fixes"},
		{"POST net/profiles?filename=wg.conf", wireGuard, "network"},
		{"PUT net/gateways/g", `{"profile":"wg"}`, "network config"},
		{"POST instances", `{"template":{"network":{"mode":"gateway","gateway":"g"}}}`, "network"},
		{"PATCH instances/2", `{"patch":{"network":null}}`, "network"},
		{"PUT net/credentials/c", `{"username":"a","password":"b"}`, "network"},
		{"DELETE net/credentials/c", "", "network"},
		{"DELETE net/profiles/wg?force=true", "", "network"},
		{"POST images/13/ensure", "", "images"},
		{"DELETE helpers/uiautomator2", "", "helpers"},
		{"PATCH config", `{"patch":{"farm_name":"Other"}}`, "config"},
		{"POST tokens", `{"name":"t","scope":"read"}`, "tokens"},
		{"DELETE tokens/t", "", "tokens"},
		{"POST snapshots", `{"selector":"1","name":"s"}`, "snapshots"},
		{"DELETE snapshots/s", "", "snapshots"},
		{"edit config.yaml", "farm_name=Edited", "config workdirs"},
	} {
		t.Log(c.line)
		conn := socket(t, f, bearing(f.Token)) // a new one has nothing left over from the change before
		next(t, conn)
		if method, path, _ := strings.Cut(c.line, " "); method == "edit" {
			f.Set(c.body)
		} else if got := f.Raw(method+" /api/"+path, c.body, dt.Bearer(f.Token)); got.Status/100 != 2 {
			t.Fatalf("%s: %s", c.line, got.Body)
		}
		var topics []api.Topic
		for topic := range strings.FieldsSeq(c.topics) {
			topics = append(topics, api.Topic(topic))
		}
		awaitTopics(t, conn, topics...)
		_ = conn.CloseNow()
	}
}

func TestATopicIsHeardByThoseWhoMayReadIt(t *testing.T) {
	t.Parallel()
	routes := map[api.Topic]string{
		"apps": "apps/library", "snapshots": "snapshots", "backups": "backups",
		"datasets": "automation/datasets", "recordings": "automation/record", "programs": "automation/programs", "flows": "automation/flows",
		"profiles": "automation/profiles", "values": "automation/values", "schedules": "automation/schedules", "fixes": "automation/fixes",
		"network": "net/profiles", "images": "images", "helpers": "helpers", "config": "config", "tokens": "tokens", "audit": "audit",
		"secrets": "secrets", "usage": "system/usage", "windows": "windows", "listen": "listen", "camera": "camera",
		"conversations": "ai/conversations", "models": "ai/models", "approvals": "approvals", "pilot": "ai/pilot/sessions",
		"channels": "channels", "leases": "leases/usage", "workdirs": "workdirs",
	}
	field, _ := reflect.TypeFor[api.Event]().FieldByName("Changed")
	for topic := range strings.SplitSeq(field.Tag.Get("enum"), ",") {
		if routes[api.Topic(topic)] == "" {
			t.Errorf("which route reads %s?", topic)
		}
	}
	f := dt.Start(t)
	f.Sims(1)
	authority := dt.Must(auth.Open(t.Context(), storetest.Open(t), f.Home.ReadToken))(t)
	for _, terms := range []auth.Terms{
		{Scope: api.ScopeRead}, {Scope: api.ScopeRead, Androids: []int{1}}, {Scope: api.ScopeOperate}, {Scope: api.ScopeOperate, Androids: []int{1}}, {Scope: api.ScopeAdmin},
	} {
		made, _ := f.As(terms.Scope, strings.Repeat("1", len(terms.Androids)))
		terms.Name = made.Name
		caller := dt.Must(authority.Authenticate(dt.Must(authority.CreateToken(t.Context(), auth.Daemon(), terms))(t).Token))(t)
		for _, topic := range slices.Sorted(maps.Keys(routes)) {
			if got := f.Raw("GET /api/"+routes[topic], "", dt.Bearer(made.Token)); server.Hears(caller, topic) == (got.Status == 403) {
				t.Errorf("%+v reads %s with %d, and hears of it: %v", terms, topic, got.Status, server.Hears(caller, topic))
			}
		}
	}

	reader, _ := f.As(api.ScopeRead, "1")
	conn := socket(t, f, bearing(reader.Token))
	next(t, conn)
	f.As(api.ScopeRead, "")
	_, err := f.SaveFlow(t.Context(), "a", "steps: [home]")
	lab.Check(t, err)
	if heard := awaitTopics(t, conn, api.TopicFlows); len(heard) != 1 {
		t.Errorf("a reader heard of %v", heard)
	}
}

func TestSocketsAreInTheDocument(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	served := f.Raw("GET /api/openapi.json", "", dt.Bearer(f.Token))
	if printed := dt.Must(server.New(server.Options{Metrics: server.NewMetrics()}).Document())(t); string(printed) != served.Body {
		t.Error("the document differs without a daemon")
	}
	doc := decode[struct {
		Components struct{ Schemas map[string]any }
	}](t, served)
	for name := range strings.FieldsSeq("Event StreamError VideoInfo AudioInfo LiveInput InputNotice FrameWatch TerminalMessage LogLines") {
		if doc.Components.Schemas[name] == nil {
			t.Errorf("it lacks %s", name)
		}
	}
}

func TestEveryDeviceProfileCanBeCreated(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	profiles := dt.Must(f.DeviceProfiles(t.Context()))(t).Profiles
	settings := dt.Must(f.ConfigSchema(t.Context()))(t).Settings
	choices := settings[slices.IndexFunc(settings, func(s api.Setting) bool { return s.Key == "device.profile" })].Choices
	if len(profiles) != len(choices)-len([]string{"random", "none"}) {
		t.Errorf("%d profiles, and the setting takes %v", len(profiles), choices)
	}
	for _, p := range profiles {
		made := dt.Must(f.Create(t.Context(), api.CreateRequest{Template: api.Spec{Device: api.DeviceSpec{Profile: p.Name}}}))(t)
		if got := made.Instances[0].Screen; got != (api.ScreenSize{Width: p.Width, Height: p.Height, DPI: p.DPI, FPS: got.FPS}) {
			t.Errorf("%+v gave %+v", p, got)
		}
	}
}

func TestAnEventCountsTheRequestsThatWait(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	reader, _ := f.As(api.ScopeRead, "")
	owners, readers := socket(t, f, bearing(f.Token)), socket(t, f, bearing(reader.Token))
	next(t, owners)
	next(t, readers)
	dt.Must(f.SubmitCall(t.Context(), api.CallRequest{Tool: "create_androids"}))(t)
	for conn, want := range map[*websocket.Conn]int{owners: 1, readers: 0} {
		e := next(t, conn)
		for e.Approvals == nil {
			e = next(t, conn)
		}
		if *e.Approvals != want {
			t.Errorf("%d wait, want %d", *e.Approvals, want)
		}
	}
}
