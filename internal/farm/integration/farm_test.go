// Package integration_test tests the farm through a whole daemon.
package integration_test

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
)

func TestMain(m *testing.M) { dt.Main(m) }

func patch(t *testing.T, text string) (req api.PatchRequest) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &req.Patch); err != nil {
		t.Fatal(err)
	}
	return req
}

func TestCreate(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	dt.Refused(f.Create(t.Context(), api.CreateRequest{Runtime: "kubernetes"}))(t, api.CodeRefused, "no cluster yet")
	dt.Refused(f.Create(t.Context(), api.CreateRequest{Runtime: "phone"}))(t, api.CodeValidation, "sf attach")
	dt.Refused(f.Create(t.Context(), api.CreateRequest{Runtime: "sim", Count: 1001}))(t, api.CodeValidation, "1000")
	dt.Refused(f.Bulk(t.Context(), api.BulkRequest{Action: api.ActionStart, Selector: "all"}))(t, api.CodeNotFound, "no Androids")

	f.Set("android.runtime=sim")
	made := dt.Must(f.Create(t.Context(), api.CreateRequest{Count: 3, Name: "qa", Template: api.Spec{Tags: []string{" B", "a", "b"}, Width: new(720)}}))(t).Instances
	if a := made[2]; a.ID != 3 || a.Name != "qa-3" || a.State != api.StateMissing || !a.Simulated || !slices.Equal(a.Tags, []string{"a", "b"}) || a.Screen.Width != 720 || a.Screen.Height != 854 {
		t.Errorf("got %+v", a)
	}
	dt.Refused(f.Create(t.Context(), api.CreateRequest{ID: 3}))(t, api.CodeConflict, "an Android 3 already")
	dt.Refused(f.Create(t.Context(), api.CreateRequest{ID: 8, Count: 2}))(t, api.CodeValidation, "one at a time")
	dt.Refused(f.Create(t.Context(), api.CreateRequest{ID: api.MaxID + 1}))(t, api.CodeValidation, "9999")
	f.Do(api.ActionStart, "tag:a,!2")
	const identity = "getprop ro.serialno; settings get secure android_id"
	if one, three := strings.Fields(f.Sh(1, identity)), strings.Fields(f.Sh(3, identity)); one[0] == three[0] || one[1] == three[1] {
		t.Errorf("they share an identity: %v %v", one, three)
	}
	if got := dt.Must(f.Instances(t.Context(), "stopped"))(t).Instances; len(got) != 1 || got[0].ID != 2 {
		t.Errorf("stopped: %+v", got)
	}
}

func TestSetRefusesBadValuesAndChangesNothing(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	f.Sims(1)
	for text, words := range map[string]string{
		`{"widht":300}`:                       `did you mean "width"`,
		`{"widht":null}`:                      `no field`,
		`{"Image":"x"}`:                       `no field`,
		`{"resources":{"cpu":1}}`:             `"resources.cpus"`,
		`{"resources.cpus":1}`:                `nest`,
		`{"resources":3}`:                     `resources: give an object`,
		`{"width":"wide"}`:                    `width: give a whole number`,
		`{"width":0}`:                         `width: 0 is not from 240 to 3840`,
		`{"name":"ok","dpi":641}`:             `dpi`,
		`{"name":"a\u001b[2J"}`:               `control characters`,
		`{"tags":["a b"]}`:                    `tags`,
		`{"tags":[""]}`:                       `tags`,
		`{"android_version":"8"}`:             `android_version`,
		`{"data_volume":"../secrets"}`:        `never a path`,
		`{"data_volume":"absent"}`:            `no volume`,
		`{"device":{"timezone":"a b"}}`:       `device.timezone`,
		`{"sim":{"faults":["slwo=1s"]}}`:      `slow`,
		`{"network":{"mode":"vpn"}}`:          `does not control the network`,
		`{"network":{"vpn_profile":"de-01"}}`: `mode vpn`,
	} {
		if _, err := f.Patch(t.Context(), 1, patch(t, text)); err == nil || !strings.Contains(err.Error(), words) || api.CodeOf(err) == api.CodeInternal {
			t.Errorf("%s: %v, want %q", text, err, words)
		}
	}
	if got := string(dt.Must(json.Marshal(f.Android(1).Spec))(t)); got != `{"android_version":"13"}` {
		t.Errorf("the spec is now %s", got)
	}
}

func TestSetAppliesAtTheNextStart(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	f.Sims(2)
	f.Do(api.ActionStart, "2")
	a := dt.Must(f.Patch(t.Context(), 2, patch(t, `{"width":720,"resources":{"cpus":2}}`)))(t)
	if warnings := strings.Join(a.Warnings, "|"); !strings.Contains(warnings, "ignores resources.cpus") || !strings.Contains(warnings, "sf restart") {
		t.Errorf("warnings: %s", warnings)
	}
	for _, size := range []string{"480x854", "720x854"} {
		if got := f.Sh(2, "wm size"); !strings.Contains(got, size) {
			t.Errorf("got %q, want %s", got, size)
		}
		f.Do(api.ActionRestart, "2")
	}
	if a := dt.Must(f.Patch(t.Context(), 2, patch(t, `{"width":null}`)))(t); a.Screen.Width != 480 || a.Spec.Resources.CPUs == nil {
		t.Errorf("after clearing the width: %+v", a)
	}

	// Android 2 has data, so the change is refused for both.
	upgrade := api.BulkPatchRequest{Selector: "all", PatchRequest: patch(t, `{"android_version":"15"}`)}
	dt.Refused(f.BulkPatch(t.Context(), upgrade))(t, api.CodeNeedsForce, "Android 2")
	f.Set("android.default_version=11")
	if got := f.Android(1).AndroidVersion; got != "13" {
		t.Errorf("Android 1 has version %s", got)
	}
	upgrade.Force = true
	dt.Must(f.BulkPatch(t.Context(), upgrade))(t)
}

func TestKeptDataIsOnlyEverAdopted(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	f.Boot(1)
	f.Sh(1, "echo mine > /sdcard/mark")
	volume := f.Android(1).DataVolume
	adopt := api.CreateRequest{Runtime: "sim", Template: api.Spec{DataVolume: volume}}
	dt.Refused(f.Create(t.Context(), adopt))(t, api.CodeConflict, "belongs to Android 1")
	if got := f.Done(f.Bulk(t.Context(), api.BulkRequest{Action: api.ActionDelete, Selector: "1", KeepData: true})); !strings.Contains(got.Results[1].Detail, volume) {
		t.Errorf("got %+v", got.Results)
	}

	f.Boot(1)
	if got := f.Sh(1, "cat /sdcard/mark 2>/dev/null || echo nothing"); got != "nothing\n" {
		t.Errorf("the next Android 1 found %q", got)
	}
	dt.Must(f.Create(t.Context(), adopt))(t)
	f.Do(api.ActionStart, "2")
	if got := f.Sh(2, "cat /sdcard/mark"); got != "mine\n" {
		t.Errorf("the adopter found %q", got)
	}
	dt.Must(f.Patch(t.Context(), 2, patch(t, `{"data_volume":null}`)))(t)
	dt.Refused(f.Create(t.Context(), adopt))(t, api.CodeConflict, "Android 2") // which still runs on it
	f.Do(api.ActionDelete, "all")
	if left := dt.Must(os.ReadDir(f.Home.Path("volumes")))(t); len(left) != 1 || left[0].Name() != volume {
		t.Errorf("volumes left: %v", left)
	}
}

func TestWhatRunsAfterTheDaemonRestarts(t *testing.T) {
	t.Parallel()
	f := dt.Start(t, "performance.autostart=tag:always")
	f.Boot(4)
	dt.Must(f.Patch(t.Context(), 2, patch(t, `{"autostart":true}`)))(t)
	dt.Must(f.Patch(t.Context(), 3, patch(t, `{"tags":["always"]}`)))(t)
	f.Do(api.ActionStop, "2-4")
	f.Restarted()
	for id, state := range map[int]api.State{1: api.StateBooted, 2: api.StateBooted, 3: api.StateBooted, 4: api.StateStopped} {
		f.AwaitState(id, state)
	}
}

func TestBusyAndCancel(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	f.Sims(1, "never-boots")
	f.Sims(1)
	stuck := dt.Must(f.Start(t.Context(), 1))(t)
	f.AwaitState(1, api.StateRunning)
	dt.Refused(f.Bulk(t.Context(), api.BulkRequest{Action: api.ActionStart, Selector: "all"}))(t, api.CodeBusy, stuck.ID)
	if one, two := f.Android(1), f.Android(2); one.Busy != stuck.ID || two.State != api.StateMissing {
		t.Errorf("got %+v and %+v", one, two)
	}
	if got := f.Ended(f.Shell(t.Context(), dt.Command(1, "true"))).Results[1]; !strings.Contains(got.Detail, "still booting") {
		t.Errorf("a command while it boots: %+v", got)
	}
	if got := f.Ended(f.CancelTask(t.Context(), stuck.ID)); got.State != api.TaskCancelled {
		t.Errorf("got %+v", got)
	}
	if a := f.Android(1); a.State != api.StateStopped || a.Busy != "" {
		t.Errorf("after the cancel: %+v", a)
	}
}

func TestABootThatFailsSaysWhyAndKeepsTrying(t *testing.T) {
	t.Parallel()
	f := dt.Start(t, "performance.boot_timeout=1")
	f.Sims(1, "never-boots")
	f.Sims(1, "bad-protocol")
	got := f.Ended(f.Bulk(t.Context(), api.BulkRequest{Action: api.ActionStart, Selector: "all"}))
	for id, words := range map[int]string{1: "boot_timeout", 2: "protocol"} {
		if a := f.Android(id); !regexp.MustCompile(words).MatchString(got.Results[id].Detail) || a.State != api.StateError || a.LastError == "" {
			t.Errorf("%+v, %+v", got.Results[id], a)
		}
	}
	f.Set("performance.boot_timeout=180")
	f.Faults(2)
	f.AwaitState(2, api.StateBooted)

	// Starting one that fails applies its present settings.
	dt.Must(f.Patch(t.Context(), 1, patch(t, `{"width":720}`)))(t)
	start := dt.Must(f.Start(t.Context(), 1))(t)
	f.AwaitState(1, api.StateRunning)
	f.Faults(1)
	if f.Done(start, nil); !strings.Contains(f.Sh(1, "wm size"), "720x") {
		t.Error("it kept its old screen")
	}
}

func TestHungAndroidsStallNoOther(t *testing.T) {
	t.Parallel()
	f := dt.Start(t, "control.concurrency=1", "performance.start_concurrency=1")
	stuck := dt.Must(f.Bulk(t.Context(), api.BulkRequest{Action: api.ActionStart, Selector: f.Sims(2, "never-boots")}))(t)
	f.Boot(3)
	f.Faults(3, "hang")
	f.Faults(4, "hang")
	command := api.ShellRequest{Selection: api.Selection{Selector: "3-5"}, Argv: []string{"true"}, Timeout: 3600}
	id := dt.Must(f.Shell(t.Context(), command))(t).ID
	dt.Eventually(t, "Android 5 has answered", func() bool { return dt.Must(f.Task(t.Context(), id))(t).Results[5].OK })

	// Stopping an Android revokes its handles, and so ends what hangs on it.
	f.Do(api.ActionStop, "3")
	f.Do(api.ActionDelete, "4")
	got := f.Ended(f.Task(t.Context(), id))
	if got.Results[3].Detail != "Android 3 was stopped" || got.Results[4].Detail != "Android 4 was stopped to be deleted" {
		t.Errorf("got %+v", got.Results)
	}
	if dt.Must(f.Task(t.Context(), stuck.ID))(t).State.Ended() {
		t.Error("the stuck start has ended, so it stalled nothing")
	}
}

func TestItReconnects(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	f.Boot(1)
	port := f.Android(1).ADBPort
	f.Faults(1, "drop=0.3")
	failed := 0
	for range 30 {
		// A command that met a lost connection may have run, so it is never repeated.
		if got := f.Ended(f.Shell(t.Context(), dt.Command(1, "sh", "-c", "echo >> /sdcard/count"))).Results[1]; !got.OK {
			if failed++; got.Code != api.CodeDeviceUnavailable {
				t.Errorf("got %+v", got)
			}
		}
	}
	f.Faults(1)
	f.AwaitState(1, api.StateBooted)
	if ran := len(f.Sh(1, "cat /sdcard/count")); failed == 0 || ran < 30-failed || ran > 30 || f.Android(1).ADBPort != port {
		t.Errorf("%d of 30 failed and %d ran; the port was %d and is %d", failed, ran, port, f.Android(1).ADBPort)
	}
}

func TestAPresetGivesItsScreenHoweverItIsWritten(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	f.Sims(2)
	f.Set("device.profile=fairphone-4")
	a := dt.Must(f.Patch(t.Context(), 2, patch(t, `{"width":720,"android_version":" 14","device":{"profile":" Honor-90"}}`)))(t)
	if a.AndroidVersion != "14" || len(a.Warnings) > 0 {
		t.Errorf("got %+v", a)
	}
	f.Do(api.ActionStart, "all")
	for id, size := range map[int]string{1: "1080x2340", 2: "720x2664"} {
		if got := f.Sh(id, "wm size"); !strings.Contains(got, size) {
			t.Errorf("Android %d: got %q, want %s", id, got, size)
		}
	}
}
