package integration_test

import (
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
)

func TestAHandleStaysWithinItsApp(t *testing.T) {
	f, ctx := booted(t, 2), t.Context()
	token, guest := f.As(api.ScopeOperate, "2")
	operators, operator := f.As(api.ScopeOperate, "")
	f.Done(f.StartRun(ctx, api.RunRequest{Selector: "1", Text: `steps: [{launch: ` + notes + `}, {tap: "desc:New note"}, {type: {text: Groceries, into: "id:title"}}, {tap: Save}]`}))
	saveSnapshot(t, f, 1, "signed-in")
	lend := api.AppSessionRequest{Name: "Notes", Android: 1, Package: notes, Tokens: []string{token.Name}}
	dt.Refused(f.LendApp(ctx, api.AppSessionRequest{Name: "x", Android: 1, Package: notes, Tokens: []string{"nobody"}}))(t, api.CodeValidation, "sf token ls")
	dt.Must(f.LendApp(ctx, lend))(t)
	dt.Refused(f.LendApp(ctx, lend))(t, api.CodeConflict, "already")

	// Nobody goes around the handle.
	dt.Refused(operator.CreateFromSnapshot(ctx, "signed-in", api.CreateRequest{}))(t, api.CodeNotFound, "no snapshot")
	dt.Refused(operator.Files(ctx, 1, "/sdcard"))(t, api.CodeBusy, "signed-in app")
	dt.Refused(operator.Screenshot(ctx, 1))(t, api.CodeBusy, "signed-in app")
	dt.Refused(operator.RequestLease(ctx, api.LeaseTerms{Selector: "1"}))(t, api.CodeUnsatisfiable, "kept for a signed-in app")
	dt.Refused(operator.RequestLease(ctx, api.LeaseTerms{Session: "notes"}))(t, api.CodeNotFound, "is lent to this token")
	dt.Refused(guest.RequestLease(ctx, api.LeaseTerms{Session: "notes", Proof: []api.ProofCheck{{Flow: "steps: [back]"}}}))(t, api.CodeBadContract, "past the session's app")
	if len(dt.Must(operator.AppSessions(ctx))(t).Sessions) != 0 || len(dt.Must(guest.AppSessions(ctx))(t).Sessions) != 1 {
		t.Error("it is listed for the wrong token")
	}

	f.Done(f.LaunchApp(ctx, api.LaunchRequest{AppRequest: api.AppRequest{Selection: api.Selection{Selector: "1"}, Package: settings}}))
	dt.Must(f.SaveAppProfile(ctx, settings, api.AppProfileRequest{Text: "package: " + settings + "\noverlays: [{name: x, guard: Apps, dismiss: Apps}]"}))(t)
	h := acquire(t, guest, api.LeaseTerms{Session: "notes"})
	refused := func(move api.Move, code api.Code, words string) {
		t.Helper()
		_, err := h.Act(ctx, h.l.ID, api.ActRequest{Move: move})
		if dt.Refused(0, err)(t, code, words); err != nil && strings.Contains(err.Error(), settings) {
			t.Errorf("it names the other app: %v", err)
		}
	}
	if seen := dt.Must(h.Observe(ctx, h.l.ID, api.ObserveRequest{}))(t); !seen.Outside || len(seen.Screen.Elements) > 0 || seen.Screen.Package != "" {
		t.Errorf("of another app it sees %+v", seen)
	}
	for _, move := range []api.Move{tap("Apps"), {Action: api.ActTap, At: []float64{0.5, 0.5}}, {Action: api.ActScroll, Direction: "down"}, {Action: api.ActKey, Key: "back"}} {
		refused(move, api.CodeForbidden, "only within "+notes)
	}
	// Nor did the rules of that app's profile tap there for it.
	if !shows(dt.Must(f.Screen(ctx, 1, client.ScreenOptions{}))(t), "Battery") {
		t.Error("the other app was touched")
	}
	if seen := h.act(t, api.Move{Action: api.ActLaunch}); !shows(seen.Screen, "New note") {
		t.Fatalf("it sees %+v", seen)
	}
	for _, move := range []api.Move{
		{Action: api.ActLaunch, Package: settings}, {Action: api.ActKey, Key: "PASTE"}, {Action: api.ActKey, Key: "HOME"}, {Action: api.ActType, Text: "x"},
		{Action: api.ActLongPress, At: []float64{0.5, 0.5}}, {Action: api.ActSwipe, At: []float64{0.5, 0}, To: []float64{0.5, 1}},
	} {
		refused(move, api.CodeForbidden, "can only tap")
	}
	refused(api.Move{Action: api.ActTap, At: []float64{0.5, 0}}, api.CodeForbidden, "only within") // the status bar
	dt.Refused(h.Observe(ctx, h.l.ID, api.ObserveRequest{Screenshot: true}))(t, api.CodeForbidden, "no picture")
	h.act(t, api.Move{Action: api.ActScroll, Direction: "down"})

	// What a field holds is withheld: the owner sees it.
	var fields []string
	for _, e := range h.act(t, tap("Groceries")).Screen.Elements {
		if e.Editable {
			fields = append(fields, e.Text)
		}
	}
	if owners := dt.Must(f.Screen(ctx, 1, client.ScreenOptions{Find: "id:title"}))(t).Elements; len(fields) == 0 || strings.Join(fields, "") != "" || len(owners) != 1 || owners[0].Text == "" {
		t.Errorf("the handle reads %q, and the owner %+v", fields, owners)
	}
	refused(tap("id:title"), api.CodeForbidden, "clipboard")
	h.act(t, api.Move{Action: api.ActKey, Key: "BACK"})

	// It outlasts the daemon, and ends with the session.
	f.Restarted()
	f.AwaitState(1, api.StateBooted)
	h.Client = f.WithToken(h.l.Token)
	h.act(t, api.Move{Action: api.ActLaunch})
	dt.Must(f.WithdrawApp(ctx, "notes"))(t)
	refused(api.Move{Action: api.ActLaunch}, api.CodeLeaseEnded, "no longer lent")
	awaitTenancy(t, f, 1, "")
	if len(dt.Must(f.WithToken(operators.Token).Snapshots(ctx))(t).Snapshots) != 1 {
		t.Error("its snapshot stays hidden")
	}
}

func TestACheckForAHumanGoesToTheOwner(t *testing.T) {
	f, ctx := booted(t, 1), t.Context()
	dt.Must(f.LendApp(ctx, api.AppSessionRequest{Name: "notes", Android: 1, Package: notes}))(t)
	h := acquire(t, f.Client, api.LeaseTerms{Session: "notes", Proof: []api.ProofCheck{{Element: "Are you a human?"}}})
	owner := func(flow string) {
		t.Helper()
		f.Done(f.StartRun(ctx, api.RunRequest{Selector: "1", Text: "steps: " + flow}))
	}
	h.act(t, api.Move{Action: api.ActLaunch})
	dt.Refused(f.Shell(ctx, dt.Command(1, "true")))(t, api.CodeBusy, h.l.ID)
	dt.Refused(f.ResumeLease(ctx, h.l.ID))(t, api.CodeConflict, "needs no attention")

	dt.Refused(h.Act(ctx, h.l.ID, api.ActRequest{Move: tap("desc:Sign in")}))(t, api.CodeNeedsAttention, "asks for a password")
	dt.Refused(h.Act(ctx, h.l.ID, api.ActRequest{Move: api.Move{Action: api.ActKey, Key: "BACK"}}))(t, api.CodeNeedsAttention, "waits for the farm's owner")
	dt.Refused(h.ResumeLease(ctx, h.l.ID))(t, api.CodeForbidden, "only reads and taps")
	awaitTenancy(t, f, 1, api.TenancyAttention)
	owner(`[{launch: {package: ` + notes + `, fresh: true}}, {tap: "desc:New note"}, {type: {text: "Are you a human?", into: "id:title"}}, {tap: Save}]`)
	dt.Must(f.ResumeLease(ctx, h.l.ID))(t)
	dt.Refused(f.Shell(ctx, dt.Command(1, "true")))(t, api.CodeBusy, h.l.ID)

	// Words that only look like one are excused by the owner's resuming.
	dt.Refused(h.Observe(ctx, h.l.ID, api.ObserveRequest{}))(t, api.CodeNeedsAttention, "proof of a human")
	dt.Must(f.ResumeLease(ctx, h.l.ID))(t)
	dt.Must(h.Observe(ctx, h.l.ID, api.ObserveRequest{}))(t)

	if l := dt.Must(h.CallOwner(ctx, h.l.ID, "a code\nis asked"))(t); l.State != api.LeaseAttention || l.Reason != `its holder says "a code\nis asked"` {
		t.Errorf("got %+v", l)
	}
	dt.Must(f.ResumeLease(ctx, h.l.ID))(t)
	dt.Must(h.CompleteLease(ctx, h.l.ID))(t)
	awaitTenancy(t, f, 1, api.TenancyBrokered)
}
