package integration_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
)

func TestRunsDrawOnValuesAndPools(t *testing.T) {
	t.Parallel()
	f, ctx := dt.Start(t), t.Context()
	f.Boot(2)
	run := api.RunRequest{Selector: "all", Text: `steps: [{fail: "{user} got {pool.codes}"}]`}
	dt.Must(f.AddToPool(ctx, "codes", []string{"c1", "c2"}))(t)
	dt.Must(f.SetInstanceValue(ctx, 1, "user", "ada"))(t)
	dt.Refused(f.StartRun(ctx, run))(t, api.CodeValidation, `"user" has no value`)
	dt.Must(f.SetValue(ctx, "user", "anyone"))(t)

	results := f.Ended(f.StartRun(ctx, run)).Results
	both := results[1].Detail + results[2].Detail
	if !strings.Contains(results[1].Detail, "ada got") || !strings.Contains(results[2].Detail, "anyone got") || !strings.Contains(both, "c1") || !strings.Contains(both, "c2") {
		t.Errorf("got %+v", results)
	}
	same(t, dt.Must(f.Pool(ctx, "codes"))(t), api.Pool{Name: "codes", Issued: 2})
	dt.Refused(f.StartRun(ctx, run))(t, api.CodeValidation, "pool-add codes")
}

func TestAStoredMaestroFlowKeepsToTheProfile(t *testing.T) {
	t.Parallel()
	f, ctx := dt.Start(t), t.Context()
	f.Boot(1)
	dt.Must(f.SaveFlow(ctx, "note", string(dt.Must(os.ReadFile("../../../../examples/flows/maestro-note.yaml"))(t))))(t)
	run := api.RunRequest{Selector: "1", Name: "note", Variables: map[string]string{"TITLE": "Milk"}}
	// The last is the first again, and each edit by hand counts at once.
	for _, never := range []string{"Delete", "Save", "Delete"} {
		byHand(t, f, "profiles/"+notes+".yaml", "version: 1\npackage: "+notes+"\nnever_tap: "+never)
		if got := f.Ended(f.StartRun(ctx, run)).Results[1]; got.OK != (never == "Delete") || !got.OK && !strings.Contains(got.Detail, "never_tap") {
			t.Errorf("with %s under never_tap: %+v", never, got)
		}
	}
}

func TestADamagedProfileRefusesEveryRun(t *testing.T) {
	t.Parallel()
	f, ctx := dt.Start(t), t.Context()
	f.Boot(1)
	run := api.RunRequest{Selector: "1", Name: "examples/add-note"}
	const guarded = "package: " + notes + "\nnever_tap: [Save]\n"
	byHand(t, f, "profiles/"+notes+".yaml", guarded)
	if got := f.Ended(f.StartRun(ctx, run)).Results[1]; got.OK || !strings.Contains(got.Detail, "never") {
		t.Errorf("got %+v", got)
	}

	for text, want := range map[string]string{
		strings.Replace(guarded, "]", "", 1): notes + ".yaml:", strings.Replace(guarded, "tap", "tpa", 1): `did you mean "never_tap"`,
		strings.Replace(guarded, "notes", "note", 1): "make the two the same", "": "is damaged",
	} {
		byHand(t, f, "profiles/"+notes+".yaml", text)
		dt.Refused(f.StartRun(ctx, run))(t, api.CodeConflict, want)
		dt.Refused(f.AddNeverTap(ctx, notes, "x"))(t, api.CodeConflict, "damaged")
		if got := dt.Must(f.AppProfiles(ctx))(t).Profiles[0]; got.Valid || len(got.Problems) == 0 {
			t.Errorf("got %+v", got)
		}
	}
	dt.Must(f.RemoveAppProfile(ctx, notes))(t)
	f.Done(f.StartRun(ctx, run))
}

func TestATaughtRoleNamesWhatIsAtAPoint(t *testing.T) {
	t.Parallel()
	f, ctx := dt.Start(t), t.Context()
	f.Boot(1)
	play := func(steps string) {
		t.Helper()
		f.Done(f.StartRun(ctx, api.RunRequest{Selector: "1", Text: "package: " + notes + "\nsteps: " + steps}))
	}
	at := func(role, find string) api.TeachRoleRequest {
		t.Helper()
		b, size := dt.Must(f.Screen(ctx, 1, client.ScreenOptions{Find: find}))(t).Elements[0].Bounds, f.Android(1).Screen
		return api.TeachRoleRequest{ID: 1, Role: role, X: float64(b[0]+b[2]) / 2 / float64(size.Width), Y: float64(b[1]+b[3]) / 2 / float64(size.Height)}
	}
	play(`[launch]`)
	dt.Refused(f.TeachRole(ctx, "com.example.shop", at("new", "desc:New note")))(t, api.CodeConflict, "belongs to "+notes)
	same(t, dt.Must(f.TeachRole(ctx, notes, at("new", "desc:New note")))(t).Selector, any("id:new_note"))
	play(`[{tap: "@new"}, {type: {text: private, into: "id:title"}}]`)

	field, button := at("title", "id:title"), at("save", "Save")
	field.WithText, button.WithText = true, true
	same(t, dt.Must(f.TeachRole(ctx, notes, field))(t).Selector, any("id:title"))
	taught := dt.Must(f.TeachRole(ctx, notes, button))(t)
	if element := string(dt.Must(json.Marshal(taught.Selector))(t)); !strings.Contains(element, `"text":"Save"`) || strings.Contains(taught.Text, "private") {
		t.Errorf("got %+v", taught)
	}
	play(`[{tap: "@save"}, {assert: "@new"}]`)
}
