package daemon_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/network/vpn"
	"github.com/superfarm/superfarm/internal/platform/store"
	"github.com/superfarm/superfarm/lab"
)

// released serves the home that a release wrote, for the promise that it opens in
// every later one. An archive is never made again; its secrets guard nothing.
func released(t *testing.T, version string) *dt.Farm {
	t.Parallel()
	f := dt.New(t)
	dt.Must(exec.Command(lab.Program(t, "tar"), "--no-same-owner", "-xzf", "testdata/home-"+version+".tar.gz", "-C", string(f.Home)).Output())(t)
	f.Serve()
	return f
}

func TestAHomeOf010OpensWhole(t *testing.T) {
	f, ctx := released(t, "0.1.0"), t.Context()
	f.AwaitState(1, api.StateBooted)
	if a := f.Android(1); a.Name != "kept" || a.Tags[0] != "qa" || a.Screen.Width != 400 || a.Reverses[0].Port != 8080 {
		t.Errorf("got %+v", a)
	}
	if got := f.Sh(1, "cat /sdcard/mark; settings get system font_scale"); got != "kept\n1.15\n" {
		t.Errorf("its data: %q", got)
	}
	for pkg, shows := range map[string]string{"dev.superfarm.notes": "regex:Kept.*", "com.example.coffee": "Flat white"} {
		f.Done(f.LaunchApp(ctx, api.LaunchRequest{AppRequest: api.AppRequest{Selection: api.Selection{Selector: "1"}, Package: pkg}}))
		if got := dt.Must(f.Screen(ctx, 1, client.ScreenOptions{Find: shows}))(t); len(got.Elements) == 0 {
			t.Errorf("%s does not show %s", pkg, shows)
		}
	}

	if run, command := f.Done(f.Task(ctx, "t2")), f.Done(f.Task(ctx, "t4")); len(run.Output[1].Run.Steps) != 7 || command.Output[1].Shell.Stdout != "printed\n" {
		t.Errorf("old tasks: %+v, %+v", run, command)
	}
	f.Faults(2) // which lets the start that was left unfinished end
	f.Done(f.Task(ctx, "t5"))

	token := strings.TrimSpace(string(dt.Must(os.ReadFile(f.Home.Path("reader-token")))(t)))
	if got := f.Raw("GET /api/auth/me", "", dt.Bearer(token)).Body; !strings.Contains(got, `"scope":"read","all_androids":false,"androids":[1]`) {
		t.Errorf("the named token: %s", got)
	}
	if keys := dt.Must(f.ADBKeys(ctx))(t).Keys; len(keys) != 1 || keys[0].Name != "guest" {
		t.Errorf("ADB keys: %+v", keys)
	}
	if verdict := dt.Must(f.VerifyAudit(ctx))(t); !verdict.OK || verdict.Entries < 10 || dt.Must(f.System(ctx))(t).Name != "Fixture" {
		t.Errorf("the audit log: %+v", verdict)
	}
}

func TestAHomeOf020OpensWhole(t *testing.T) {
	f, ctx := released(t, "0.2.0"), t.Context()
	if a := f.Android(1); a.Name != "kept" || a.Runtime != api.RuntimeDocker || a.DataVolume != "farm1-data-1" || *a.Spec.Resources.MemoryMB != 1024 {
		t.Errorf("got %+v", a)
	}
	if p := dt.Must(f.Profiles(ctx))(t).Profiles; len(p) != 3 || slices.ContainsFunc(p, func(p api.Profile) bool { return p.Error != "" }) {
		t.Errorf("profiles: %+v", p)
	}
	if g := dt.Must(f.Gateways(ctx))(t).Gateways; len(g) != 1 || g[0].Profile != "wg1" || !slices.Equal(g[0].UsedBy.Androids, []int{2}) {
		t.Errorf("gateways: %+v", g)
	}
	f.Halt()

	// The rest shows only with Docker.
	if login := dt.Must(vpn.NewStore(f.Home).Login("default"))(t); login.Password != "sesame" {
		t.Errorf("credentials: %+v", login)
	}
	dt.Must(sidecar.ParseAuthority(dt.Must(os.ReadFile(f.Home.Path("secrets", "sidecar-authority")))(t)))(t)
	db := dt.Must(store.Open(ctx, f.Home.Path("farm.db")))(t)
	defer db.Close()
	var kept string
	lab.Check(t, db.QueryRowContext(ctx, `SELECT group_concat(value, ' ' ORDER BY kind) || ' ' || (SELECT count(*) FROM image_pins WHERE reference LIKE '%redroid%')
		FROM choices WHERE android = 1`).Scan(&kept))
	if kept != "software farm1 farm1-data-1 udp 1" {
		t.Errorf("its choices and the pins: %s", kept)
	}
}

func TestAHomeOf030OpensWhole(t *testing.T) {
	f, ctx := released(t, "0.3.0"), t.Context()
	f.AwaitState(2, api.StateBooted)
	// This takes the stored flow, the profile's role, the Android's value and the pool's next line.
	run := f.Done(f.StartRun(ctx, api.RunRequest{Selector: "2", Name: "note"}))
	if got := run.Output[2].Run.Steps[4].Summary; got != `assert "Bergen two"` {
		t.Errorf("got %s", got)
	}
	if added := dt.Must(f.AddToPool(ctx, "words", []string{"one"}))(t); added.Added != 0 {
		t.Errorf("a line that was issued came back: %+v", added)
	}
	if s := dt.Must(f.Schedules(ctx))(t).Schedules; len(s) != 1 || s[0].Cron != "0 3 * * *" || s[0].Enabled {
		t.Errorf("schedules: %+v", s)
	}

	title := map[string]string{"title": "Again"}
	f.Done(f.StartRun(ctx, api.RunRequest{Selector: "2", Kind: "program", Name: "add-note", Variables: title}))
	f.Done(dt.Must(f.Train(ctx, "add-note", api.TrainRequest{Selector: "2", Variables: title}))(t).Task, nil)
	if p := dt.Must(f.Program(ctx, "add-note"))(t); len(p.FromRecordings) != 3 || len(p.Steps) != 5 {
		t.Errorf("trained from the old recordings: %+v", p)
	}

	// Sessions are stored, in a table that this home gains.
	login := f.Raw("POST /api/auth/login", `{"token":"`+f.Token+`"}`)
	defer func() {
		f.Restarted()
		if got := f.Raw("GET /api/auth/me", "", "Cookie: "+login.Header.Get("Set-Cookie")); got.Status != 200 {
			t.Errorf("a session after a restart: %+v", got)
		}
	}()

	var page strings.Builder
	dt.Must(f.RunHTML(ctx, "t8", &page))(t)
	if cases := dt.Must(f.RunReport(ctx, "t8"))(t).Cases; len(cases) != 2 || len(cases[1].Attempts) != 2 || !strings.Contains(page.String(), "data:image/") {
		t.Errorf("an old run: %+v", cases)
	}
}

func TestAHomeOf040OpensWhole(t *testing.T) {
	f, ctx := released(t, "0.4.0"), t.Context()
	// Its session was given a late end by hand, so that it outlasts this test's use.
	cookie := strings.TrimSpace(string(dt.Must(os.ReadFile(f.Home.Path("cookie")))(t)))
	video := dt.Must(f.RunReport(ctx, "t2"))(t).Cases[0].Attempts[0].Video
	got := f.Raw("GET /api/automation/runs/t2/artifacts/"+video.Path, "", "Cookie: "+cookie)
	if got.Header.Get("Content-Type") != "video/mp4" || int64(len(got.Body)) != video.Size {
		t.Errorf("an old run's video, asked for by an old session: %d %v", got.Status, got.Header)
	}
}

func TestAHomeOf050OpensWhole(t *testing.T) {
	f, ctx := released(t, "0.5.0"), t.Context()
	f.AwaitState(1, api.StateBooted)
	ensure := api.EnsureRequest{Selection: api.Selection{Selector: "1"}, AppID: "com.example.shop"}
	if got := f.Done(f.EnsureApp(ctx, ensure)).Results[1].Detail; !strings.Contains(got, "up to date") {
		t.Errorf("the library's app: %s", got)
	}
	if camera := dt.Must(f.CameraStatus(ctx))(t).Cameras[0]; camera.Source != "red.png" || !camera.Muted || camera.Mirror {
		t.Errorf("got %+v", camera)
	}
	f.Done(f.CreateFromSnapshot(ctx, "signed-in", api.CreateRequest{}))
	f.Do(api.ActionStart, "3")
	if got := f.Sh(3, "cat /sdcard/mark"); got != "signed-in\n" {
		t.Errorf("the snapshot's data: %q", got)
	}
}

func TestAHomeOf060OpensWhole(t *testing.T) {
	f, ctx := released(t, "0.6.0"), t.Context()
	if got := dt.Must(f.ResolveSecret(ctx, "login"))(t).Value; got != "correct horse" {
		t.Errorf("the secret: %q", got)
	}
	if m := dt.Must(f.Models(ctx))(t).Models[0]; m.Key != api.KeyStored || m.Problem != "" {
		t.Errorf("the profile: %+v", m)
	}
	if a := dt.Must(f.Approvals(ctx, "", 10))(t).Approvals; len(a) != 2 || a[0].State != api.ApprovalExpired || a[1].Reason != "it is in use" {
		t.Errorf("approvals: %+v", a)
	}
	id := dt.Must(f.Conversations(ctx))(t).Conversations[0].ID
	if e := dt.Must(f.Conversation(ctx, id, 0))(t).Entries; len(e) != 4 || e[1].Call.Device == "" || e[3].Record.Reads != 1 {
		t.Errorf("the conversation: %+v", e)
	}
	question := dt.Must(f.CheckOAuthRequest(ctx, api.OAuthRequest{
		ClientID:    strings.TrimSpace(string(dt.Must(os.ReadFile(f.Home.Path("oauth-client")))(t))),
		RedirectURI: "http://127.0.0.1/back", ResponseType: "code", CodeChallenge: strings.Repeat("a", 43), CodeChallengeMethod: "S256",
	}))(t)
	if question.ClientName != "An editor" || !question.TOTP {
		t.Errorf("the OAuth client: %+v", question)
	}
}

func TestAHomeOf070OpensWhole(t *testing.T) {
	f, ctx := released(t, "0.7.0"), t.Context()
	f.AwaitState(1, api.StateBooted)
	if s := dt.Must(f.PilotSession(ctx, "t4"))(t); s.Verified != 1 || len(s.Androids[0].Runs[0].Actions) != 3 || s.Androids[0].Runs[0].Actions[0].Reason != "it fits" {
		t.Errorf("the session: %+v", s)
	}
	dt.Must(f.ConfirmPilot(ctx, "t2", api.PilotConfirmRequest{Instance: 1}))(t)
	if d := dt.Must(f.Dataset(ctx, "open-the-apps"))(t); len(d.Recordings) != 1 {
		t.Errorf("the run that was set aside: %+v", d)
	}
	dt.Must(f.ApplyRepair(ctx, "t7"))(t)
	f.Done(f.StartRun(ctx, api.RunRequest{Selector: "1", Kind: "program", Name: "order-a-drink", Variables: map[string]string{"name": "Cy"}}))
}

func TestAHomeOf080OpensWhole(t *testing.T) {
	f, ctx := released(t, "0.8.0"), t.Context()
	if done := dt.Must(f.Trajectory(ctx, "l1"))(t); done.Lease.State != api.LeaseCompleted || !done.Lease.Verdict.Proven || len(done.Steps) != 2 || done.Steps[0].Screen == "" {
		t.Errorf("the lease that was completed: %+v", done)
	}
	// The other was held when the daemon stopped.
	dt.Eventually(t, "its Android is reset", func() bool { return f.Android(2).Lease == nil })
	if l := dt.Must(f.Lease(ctx, "l2"))(t); l.State != api.LeaseExpired || f.Sh(2, "test -e /sdcard/left.txt || echo gone") != "gone\n" {
		t.Errorf("the lease that ran out: %+v", l)
	}
	if lent := dt.Must(f.AppSessions(ctx))(t).Sessions; len(lent) != 1 || lent[0].Tokens[0] != "ci" || f.Android(3).Lease.State != api.TenancyBrokered {
		t.Errorf("the app that is lent: %+v", lent)
	}
	if c := dt.Must(f.Channels(ctx))(t).Channels; len(c) != 1 || !c[0].Paused || len(dt.Must(f.Deliveries(ctx, "ci", 0))(t).Deliveries) != 1 {
		t.Errorf("the channel: %+v", c)
	}
	dt.Refused(f.TestChannel(ctx, "ci"))(t, api.CodeCommandFailed, "127.0.0.1:1") // so its credentials opened
}

func TestAHomeOf090OpensWhole(t *testing.T) {
	f, ctx := released(t, "0.9.0"), t.Context()
	list := dt.Must(f.Workdirs(ctx))(t)
	if w := list.Workdirs[0]; !list.Ingress || w.Name != "flows" || w.Path != "/srv/flows" || !w.Write || w.Tokens[0] != "ci" {
		t.Errorf("the workdirs: %+v", list)
	}
	r := dt.Must(f.AgentTask(ctx, "t3"))(t).Report
	if r.Run != "t2" || !f.Done(f.Task(ctx, r.Rerun)).OK() || !r.Changes[0].Applied || !strings.Contains(r.Changes[0].Diff, `+  - tap: "desc:New note"`) {
		t.Errorf("the coding agent's report: %+v", r)
	}
	if card := dt.Must(f.Approval(ctx, r.Events[2].Approval))(t); card.Tool != api.PermissionTool || card.Workdir != "flows" || card.State != api.ApprovalApproved {
		t.Errorf("its permission: %+v", card)
	}
}
