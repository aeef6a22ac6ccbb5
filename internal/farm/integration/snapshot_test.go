package integration_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
)

const (
	keepsake = "/data/local/tmp/keepsake"
	identity = "getprop ro.serialno; settings get secure android_id"
)

func save(selector, name string) api.SnapshotSaveRequest {
	return api.SnapshotSaveRequest{Selector: selector, Name: name}
}

func onto(selector string) api.SnapshotRestoreRequest {
	return api.SnapshotRestoreRequest{Selector: selector}
}

func holds(t *testing.T, f *dt.Farm, id int, want string) {
	t.Helper()
	if got := f.Sh(id, "cat "+keepsake+"; true"); got != want {
		t.Errorf("Android %d has %q, want %q", id, got, want)
	}
}

// tidy checks that every volume is an Android's, a snapshot's or one of these.
func tidy(t *testing.T, f *dt.Farm, others ...string) {
	t.Helper()
	for _, a := range dt.Must(f.Instances(t.Context(), "all"))(t).Instances {
		others = append(others, a.DataVolume)
	}
	for _, s := range dt.Must(f.Snapshots(t.Context()))(t).Snapshots {
		others = append(others, s.Volume)
	}
	for _, volume := range dt.Must(os.ReadDir(f.Home.Path("volumes")))(t) {
		if !slices.Contains(others, volume.Name()) {
			t.Errorf("%s was left", volume.Name())
		}
	}
}

func TestSnapshotsCopyAllButAnAndroidsIdentity(t *testing.T) {
	t.Parallel()
	f, ctx := dt.Start(t), t.Context()
	f.Boot(3)
	dt.Must(f.BulkPatch(ctx, api.BulkPatchRequest{Selector: "1", PatchRequest: patch(t, `{"width":600,"height":900}`)}))(t)
	own := f.Sh(2, identity)
	f.Sh(1, "echo -n first >"+keepsake)
	f.Done(f.SaveSnapshot(ctx, save("1", "base")))
	// The id is now among the stored settings, as it always is on Android.
	f.Sh(1, "echo -n second >"+keepsake+"; settings put secure android_id $(settings get secure android_id); settings put system mark kept")
	f.Done(f.SaveSnapshot(ctx, save("1", "base")))
	f.Do(api.ActionStop, "3")
	f.Done(f.RestoreSnapshot(ctx, "base", onto("2,3")))
	if holds(t, f, 2, "second"); f.Sh(2, identity) != own || f.Android(3).State != api.StateStopped {
		t.Errorf("Android 2 was %q and is %q; 3 is %s", own, f.Sh(2, identity), f.Android(3).State)
	}

	f.Restarted()
	made := f.Done(f.CreateFromSnapshot(ctx, "base", api.CreateRequest{Count: 2, Template: api.Spec{Height: new(800)}}))
	if a := f.Android(5); !slices.Equal(made.Targets, []int{4, 5}) || a.Screen.Width != 600 || a.Screen.Height != 800 {
		t.Errorf("made %v: %+v", made.Targets, a)
	}
	f.Done(f.Clone(ctx, 3, api.CloneRequest{Count: 2, WithData: true}))
	dt.Must(f.RemoveSnapshot(ctx, "base"))(t)
	f.Do(api.ActionStart, "all")
	var names []string
	for id := 1; id <= 7; id++ {
		holds(t, f, id, "second")
		f.Sh(id, "echo -n own >"+keepsake+`; [ "$(settings get system mark)" = kept ]`)
		names = append(names, strings.Fields(f.Sh(id, identity))...)
	}
	if slices.Sort(names); len(slices.Compact(slices.Clone(names))) != 14 {
		t.Errorf("some share a serial or an id: %v", names)
	}
	tidy(t, f)
}

func TestWhatASnapshotRefuses(t *testing.T) {
	t.Parallel()
	f, ctx := dt.Start(t), t.Context()
	for _, version := range []string{"13", "9", "14", "13"} {
		dt.Must(f.Create(ctx, api.CreateRequest{Runtime: api.RuntimeSim, Template: api.Spec{AndroidVersion: version}}))(t)
	}
	dt.Refused(f.SaveSnapshot(ctx, save("1", "base")))(t, api.CodeNotFound, "never run")
	f.Do(api.ActionStart, "all")
	f.Sh(3, "echo -n mine >"+keepsake)
	dt.Refused(f.SaveSnapshot(ctx, save("1,2", "base")))(t, api.CodeValidation, "one Android")
	dt.Refused(f.SaveSnapshot(ctx, save("1", "../base")))(t, api.CodeValidation, "name")
	f.Done(f.SaveSnapshot(ctx, save("1", "base")))

	kept := f.Android(4).DataVolume
	f.Done(f.Bulk(ctx, api.BulkRequest{Action: api.ActionDelete, Selector: "4", KeepData: true}))
	f.Restarted()
	dt.Must(f.Create(ctx, api.CreateRequest{Runtime: api.RuntimeSim, Template: api.Spec{DataVolume: kept}}))(t)
	base := dt.Must(f.Snapshots(ctx))(t).Snapshots[0]
	if !slices.Equal(base.Fits, []int{1, 3}) || base.Source != 1 || base.Files == 0 {
		t.Errorf("got %+v", base)
	}
	dt.Refused(f.RestoreSnapshot(ctx, "bose", onto("3")))(t, api.CodeNotFound, `did you mean "base"`)
	dt.Refused(f.RestoreSnapshot(ctx, "base", onto("2,3")))(t, api.CodeRefused, "written by Android 13")
	dt.Refused(f.RestoreSnapshot(ctx, "base", onto("3,4")))(t, api.CodeRefused, "adopted")
	dt.Refused(f.CreateFromSnapshot(ctx, "base", api.CreateRequest{Runtime: api.RuntimeDocker}))(t, api.CodeRefused, "runtime")
	dt.Refused(f.CreateFromSnapshot(ctx, "base", api.CreateRequest{Template: api.Spec{AndroidVersion: "12"}}))(t, api.CodeRefused, "written by Android 13")
	dt.Refused(f.Create(ctx, api.CreateRequest{Runtime: api.RuntimeSim, Template: api.Spec{DataVolume: base.Volume}}))(t, api.CodeConflict, "snapshot")

	flow := dt.Must(f.StartRun(ctx, api.RunRequest{Selector: "3", Text: "steps: [{sleep: {seconds: 600}}]"}))(t)
	dt.Refused(f.SaveSnapshot(ctx, save("3", "other")))(t, api.CodeBusy, flow.ID)
	dt.Refused(f.RestoreSnapshot(ctx, "base", onto("3")))(t, api.CodeBusy, flow.ID)
	f.Ended(f.CancelRun(ctx, flow.ID))

	// The volume of one that was removed stays for a run, and goes with that.
	f.Done(f.SaveSnapshot(ctx, save("1", "brief")))
	flow = dt.Must(f.StartRun(ctx, api.RunRequest{Selector: "1", From: "brief", Text: "steps: [{sleep: {seconds: 600}}]"}))(t)
	brief := dt.Must(f.RemoveSnapshot(ctx, "brief"))(t)
	dt.Refused(f.Create(ctx, api.CreateRequest{Runtime: api.RuntimeSim, Template: api.Spec{DataVolume: brief.Volume}}))(t, api.CodeConflict, "about to remove")
	f.Ended(f.CancelRun(ctx, flow.ID))

	f.Set("backup.dir=" + lab.WriteFile(t, t.TempDir(), "no-folder", ""))
	if got := f.Ended(f.RestoreSnapshot(ctx, "base", onto("3"))); got.Results[3].Code != api.CodeNeedsForce {
		t.Errorf("without a safety backup: %+v", got)
	}
	f.Done(f.RestoreSnapshot(ctx, "base", api.SnapshotRestoreRequest{Selector: "1", Force: true}))

	// A copy that fails changes nothing, and leaves nothing.
	lab.Check(t, os.RemoveAll(f.Home.Path("volumes", base.Volume)))
	if got := f.Ended(f.RestoreSnapshot(ctx, "base", onto("3"))); got.OK() {
		t.Errorf("got %+v", got)
	}
	if got := f.Ended(f.CreateFromSnapshot(ctx, "base", api.CreateRequest{Count: 2})); len(got.Failed) != 2 || len(dt.Must(f.Instances(ctx, "all"))(t).Instances) != 4 {
		t.Errorf("got %+v", got)
	}
	f.AwaitState(3, api.StateBooted)
	holds(t, f, 3, "mine")
	tidy(t, f)
}

func TestANarrowTokenHasOnlyTheSnapshotsOfItsAndroids(t *testing.T) {
	t.Parallel()
	f, ctx := dt.Start(t), t.Context()
	f.Boot(2)
	f.Sh(1, "echo -n login >"+keepsake)
	f.Done(f.SaveSnapshot(ctx, save("1", "theirs")))
	f.Done(f.SaveSnapshot(ctx, save("2", "given")))
	_, narrow := f.As(api.ScopeOperate, "2")
	if got := dt.Must(narrow.Snapshots(ctx))(t).Snapshots; len(got) != 1 || got[0].Name != "given" || !slices.Equal(got[0].Fits, []int{2}) {
		t.Errorf("got %+v", got)
	}
	const unknown = "no snapshot"
	dt.Refused(narrow.RestoreSnapshot(ctx, "theirs", onto("2")))(t, api.CodeNotFound, unknown)
	dt.Refused(narrow.StartRun(ctx, api.RunRequest{Selector: "2", Text: "steps: [home]", From: "theirs"}))(t, api.CodeNotFound, unknown)
	terms := api.ScheduleTerms{Name: "n", Target: "examples/add-note", Selector: "2", Every: 3600, From: "theirs"}
	dt.Refused(narrow.AddSchedule(ctx, api.ScheduleRequest{ScheduleTerms: terms}))(t, api.CodeNotFound, unknown)
	dt.Refused(narrow.RemoveSnapshot(ctx, "theirs"))(t, api.CodeNotFound, unknown)
	dt.Refused(narrow.RemoveSnapshot(ctx, "given"))(t, api.CodeForbidden, "another's")
	dt.Refused(narrow.SaveSnapshot(ctx, save("2", "theirs")))(t, api.CodeForbidden, "another's")
	holds(t, f, 2, "")

	f.Done(narrow.RestoreSnapshot(ctx, "given", onto("2")))
	f.Done(narrow.SaveSnapshot(ctx, save("2", "own")))
	f.Done(narrow.SaveSnapshot(ctx, save("2", "own")))
	dt.Must(narrow.RemoveSnapshot(ctx, "own"))(t)

	// An id is used again, and its snapshots do not pass to the newcomer.
	f.Do(api.ActionDelete, "1")
	_, newcomer := f.As(api.ScopeOperate, f.Sims(1))
	dt.Refused(newcomer.RestoreSnapshot(ctx, "theirs", onto("1")))(t, api.CodeNotFound, unknown)
}

func TestEachAttemptOfARunStartsFromItsSnapshot(t *testing.T) {
	t.Parallel()
	f, ctx := dt.Start(t), t.Context()
	f.Boot(2)
	f.Done(f.SaveSnapshot(ctx, save("1", "clean")))
	f.Sh(1, "echo -n dirty >"+keepsake)
	f.Sh(2, "echo -n mine >"+keepsake)
	f.Do(api.ActionStop, "2")

	// It gets to its last step, and fails there, only on an Android that it has not been on.
	run := api.RunRequest{Selector: "all", From: "clean", SuiteOptions: api.SuiteOptions{Retries: 2}, Text: `steps:
  - launch: {package: dev.superfarm.notes}
  - {wait_gone: Mark, timeout: 2}
  - tap: "desc:New note"
  - type: {text: Mark, into: {id: title}}
  - tap: Save
  - wait_for: Mark
  - {tap: Absent, timeout: 0.01}
`}
	run.DryRun = true
	f.Ended(f.StartRun(ctx, run))
	holds(t, f, 1, "dirty")

	run.DryRun = false
	ended := f.Ended(f.StartRun(ctx, run))
	attempts := dt.Must(f.RunReport(ctx, ended.ID))(t).Cases[0].Attempts
	if len(attempts) != 3 || slices.ContainsFunc(attempts, func(a api.Attempt) bool { return a.Run.Failure.Step != 7 }) {
		t.Errorf("got %+v", attempts)
	}
	holds(t, f, 1, "")
	if kept := dt.Must(filepath.Glob(f.Home.Path("backups", "android-*", "*")))(t); len(kept) != 1 {
		t.Errorf("the safety backups are %v", kept)
	}
	f.Do(api.ActionStart, "2")
	holds(t, f, 2, "mine") // it could not run the flow
	dt.Must(f.RemoveSnapshot(ctx, "clean"))(t)
	tidy(t, f)
}
