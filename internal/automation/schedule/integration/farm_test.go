// Package integration_test tests schedules through a whole daemon.
package integration_test

import (
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/platform/store"
)

func TestMain(m *testing.M) { dt.Main(m) }

func hourly(target, selector string, variables ...string) api.ScheduleRequest {
	terms := api.ScheduleTerms{Name: "hourly", Target: target, Selector: selector, Every: 3600, Variables: map[string]string{}}
	for _, v := range variables {
		name, value, _ := strings.Cut(v, "=")
		terms.Variables[name] = value
	}
	return api.ScheduleRequest{ScheduleTerms: terms}
}

func TestAKilledDaemonCatchesUpOnce(t *testing.T) {
	t.Parallel()
	f := dt.New(t)
	f.Spawn()
	f.Boot(2)
	maker, operator := f.As(api.ScopeOperate, "2")
	dt.Must(operator.AddSchedule(t.Context(), hourly("examples/add-note", "all", "title=Late")))(t)
	f.Halt()
	db := dt.Must(store.Open(t.Context(), f.Home.Database()))(t)
	dt.Must(db.Exec(`UPDATE schedules SET due = due - 10 * 3600 * 1000`))(t) // as if it had been down that long
	db.Close()

	f.Spawn()
	var got api.Schedule
	dt.Eventually(t, "the run has ended", func() bool {
		got = dt.Must(f.Schedules(t.Context()))(t).Schedules[0]
		return got.Last.Outcome != "" && got.Last.Outcome != api.ScheduleRunning
	})
	if run := dt.Must(f.Task(t.Context(), got.Last.Task))(t); got.Last.Outcome != api.SchedulePassed || run.Owner != maker.Name || len(run.Targets) != 1 {
		t.Fatalf("got %+v, with the run %+v", got, run)
	}
	if found := dt.Must(f.Screen(t.Context(), 2, client.ScreenOptions{Find: "Late 2"}))(t); len(found.Elements) == 0 {
		t.Error("the note is not on the screen")
	}
	f.Halt()
	f.Spawn()
	if again := dt.Must(f.Schedules(t.Context()))(t).Schedules[0]; again.Runs != 1 || !again.Next.Equal(got.Next) || again.Last != got.Last {
		t.Errorf("got %+v, want %+v", again, got)
	}
}

func TestAScheduleIsCheckedWhenItIsAdded(t *testing.T) {
	t.Parallel()
	f := dt.Start(t, "automation.forbidden_field_words=iban")
	f.Sims(2)
	ctx := t.Context()
	dt.Must(f.SaveFlow(ctx, "greet", `steps: [{type: "{who}"}]`))(t)
	dt.Must(f.SaveFlow(ctx, "unlock", `steps: [{type: {text: "{code}", secret: true}}]`))(t)
	dt.Must(f.SetInstanceValue(ctx, 1, "who", "Ada"))(t)
	program, nameless := hourly("greet", "1"), hourly("greet", "1")
	program.Kind, nameless.Name = api.RunProgram, " "

	dt.Refused(f.AddSchedule(ctx, hourly("gret", "1")))(t, api.CodeNotFound, `did you mean "greet"`)
	dt.Refused(f.AddSchedule(ctx, program))(t, api.CodeNotFound, "no program")
	dt.Refused(f.AddSchedule(ctx, nameless))(t, api.CodeValidation, "name")
	dt.Refused(f.AddSchedule(ctx, hourly("greet", "all")))(t, api.CodeValidation, `"who" has no value`)
	dt.Refused(f.AddSchedule(ctx, hourly("greet", "1", "whom=x")))(t, api.CodeValidation, `no variable "whom"`)
	dt.Refused(f.AddSchedule(ctx, hourly("greet", "1", "userPin=1")))(t, api.CodeValidation, "--secret userPin")
	dt.Refused(f.AddSchedule(ctx, hourly("greet", "1", "my_iban=1")))(t, api.CodeValidation, "--secret my_iban")
	dt.Refused(f.AddSchedule(ctx, hourly("unlock", "1", "code=1")))(t, api.CodeValidation, "--secret code")
	if _, err := f.AddSchedule(ctx, hourly("greet", "one")); err == nil {
		t.Error("a selector that is none was taken")
	}
	if got := dt.Must(f.AddSchedule(ctx, hourly("greet", "1")))(t); got.ID != "s1" || got.Warning != "" || got.Next.IsZero() {
		t.Errorf("got %+v", got)
	}
	if got := dt.Must(f.AddSchedule(ctx, hourly("greet", "running", "who=x")))(t); !strings.Contains(got.Warning, "matches no Android") {
		t.Errorf("got %+v", got)
	}

	got := dt.Must(f.ChangeSchedule(ctx, "s2", api.SchedulePatchRequest{Cron: new("0 3 * * *")}))(t)
	if got.Every != 0 || got.Next.Local().Hour() != 3 || got.Variables["who"] != "x" {
		t.Errorf("got %+v", got)
	}
	dt.Refused(f.ChangeSchedule(ctx, "s2", api.SchedulePatchRequest{Variables: &map[string]string{"otp": "1"}}))(t, api.CodeValidation, "--secret")
	dt.Must(f.RemoveFlow(ctx, "greet"))(t)
	dt.Must(f.ChangeSchedule(ctx, "s2", api.SchedulePatchRequest{Enabled: new(false)}))(t)
	dt.Refused(f.ChangeSchedule(ctx, "s2", api.SchedulePatchRequest{Enabled: new(true)}))(t, api.CodeNotFound, "greet")
}

func TestOnlyItsMakerOrAnAdminChangesASchedule(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	f.Sims(2)
	ctx, off := t.Context(), api.SchedulePatchRequest{Enabled: new(false)}
	_, maker := f.As(api.ScopeOperate, "1")
	_, neighbour := f.As(api.ScopeOperate, "1")
	_, operator := f.As(api.ScopeOperate, "")
	_, reader := f.As(api.ScopeRead, "")
	dt.Refused(maker.AddSchedule(ctx, hourly("examples/add-note", "2")))(t, api.CodeForbidden, "this token reaches")
	dt.Must(maker.AddSchedule(ctx, hourly("examples/add-note", "1", "title=x")))(t)

	for who, want := range map[*client.Client][2]int{maker: {1, 1}, neighbour: {0, 0}, operator: {1, 1}, reader: {1, 0}} {
		list := dt.Must(who.Schedules(ctx))(t).Schedules
		if len(list) != want[0] || len(list) > 0 && len(list[0].Variables) != want[1] {
			t.Errorf("got %+v, want %d with %d variables", list, want[0], want[1])
		}
	}
	dt.Refused(neighbour.ChangeSchedule(ctx, "s1", off))(t, api.CodeNotFound, "no schedule")
	dt.Refused(operator.ChangeSchedule(ctx, "s1", off))(t, api.CodeForbidden, "or an admin")
	dt.Refused(operator.RemoveSchedule(ctx, "s1"))(t, api.CodeForbidden, "or an admin")
	// An admin's change lends it no rights.
	dt.Refused(f.ChangeSchedule(ctx, "s1", api.SchedulePatchRequest{Selector: new("2")}))(t, api.CodeForbidden, "this token reaches")
	dt.Must(maker.ChangeSchedule(ctx, "s1", off))(t)
	dt.Must(f.RemoveSchedule(ctx, "s1"))(t)
}
