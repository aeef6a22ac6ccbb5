package integration_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/platform/store"
	"github.com/superfarm/superfarm/internal/simdroid/simtest"
)

func TestWhatEachPolicyLeaves(t *testing.T) {
	f := booted(t, 3)
	saveSnapshot(t, f, 2, "base")
	setReset(t, f, "2", map[string]any{"snapshot": "base"})
	setReset(t, f, "3", map[string]any{"policy": "NONE"})
	for _, c := range []struct {
		policy, android string
		file, note      bool
	}{{"clean", "1", false, true}, {"snapshot", "2", false, false}, {"none", "3", true, true}} {
		t.Run(c.policy, func(t *testing.T) {
			t.Parallel()
			h := acquire(t, f.Client, api.LeaseTerms{Selector: c.android})
			before := h.sh(t, "settings get system font_scale")
			h.sh(t, "echo mine > /sdcard/mine.txt; settings put system font_scale 1.75")
			h.writeNote(t, "Mine")
			h.release(t)

			next := acquire(t, f.Client, api.LeaseTerms{Selector: c.android})
			if got := strings.Contains(next.sh(t, "ls /sdcard/"), "mine.txt"); got != c.file || (next.sh(t, "settings get system font_scale") != before) != c.file {
				t.Errorf("the file and the setting are left: %v", got)
			}
			if got := shows(next.act(t, api.Move{Action: api.ActLaunch, Package: notes}).Screen, "Mine"); got != c.note {
				t.Errorf("the note is left: %v", got)
			}
			for _, task := range dt.Must(next.Tasks(t.Context(), false, 0))(t).Tasks {
				if task.Owner != "lease:"+next.l.ID {
					t.Errorf("it sees %+v", task)
				}
			}

			// The same in the middle of a lease.
			next.sh(t, "echo again > /sdcard/again.txt")
			results, err := next.ResetLease(t.Context(), next.l.ID, 0)
			if c.policy == "none" {
				dt.Refused(results, err)(t, api.CodeRefused, "policy of Android 3 is none")
			} else if err != nil || len(results.Failed) > 0 || strings.Contains(next.sh(t, "ls /sdcard/"), "again.txt") {
				t.Errorf("%+v, %v", results, err)
			}
		})
	}
}

func TestOnlyAnAdminChoosesAPolicy(t *testing.T) {
	f := booted(t, 1)
	_, operator := f.As(api.ScopeOperate, "")
	patch := func(reset map[string]any) api.PatchRequest {
		return api.PatchRequest{Patch: map[string]any{"reset": reset}}
	}
	dt.Refused(operator.Patch(t.Context(), 1, patch(map[string]any{"policy": "none"})))(t, api.CodeForbidden, "reset.policy")
	dt.Refused(f.Patch(t.Context(), 1, patch(map[string]any{"policy": "wipe"})))(t, api.CodeValidation, "clean, snapshot or none")
	dt.Refused(f.Patch(t.Context(), 1, patch(map[string]any{"policy": "snapshot"})))(t, api.CodeValidation, "needs the name")

	// One that could not be put back is not handed out.
	setReset(t, f, "1", map[string]any{"snapshot": "missing"})
	if l := dt.Must(f.RequestLease(t.Context(), api.LeaseTerms{}))(t); l.State != api.LeaseQueued || !strings.Contains(l.Reason, "could not be made ready") || f.Android(1).Lease != nil {
		t.Errorf("got %+v", l)
	}
}

func TestAnAndroidWhoseResetFailsIsSetAside(t *testing.T) {
	f, ctx := booted(t, 2), t.Context()
	_, operator := f.As(api.ScopeOperate, "")
	h := acquire(t, operator, api.LeaseTerms{Count: 2})
	h.sh(t, "echo mine > /sdcard/mine.txt")
	waiting := dt.Must(operator.RequestLease(ctx, api.LeaseTerms{Selector: "1"}))(t)
	f.Faults(1, "garbage")
	f.Faults(2, "garbage")
	h.release(t)
	awaitTenancy(t, f, 1, api.TenancySetAside)
	awaitTenancy(t, f, 2, api.TenancySetAside)
	dt.Refused(f.Readmit(ctx, 1, api.ReadmitRequest{}))(t, api.CodeCommandFailed, "stays aside")
	dt.Refused(operator.Files(ctx, 1, "/sdcard"))(t, api.CodeBusy, "set aside")
	dt.Refused(operator.RequestLease(ctx, api.LeaseTerms{}))(t, api.CodeUnsatisfiable, "1-2: set aside")
	if reason := dt.Must(operator.Instance(ctx, 1))(t).Lease.Reason; reason != "" || f.Android(1).Lease.Reason == "" {
		t.Errorf("an operator is told %q", reason)
	}
	f.Faults(1)
	f.Faults(2)

	f.Restarted()
	f.AwaitState(1, api.StateBooted)
	if !strings.Contains(f.Sh(1, "ls /sdcard/"), "mine.txt") || dt.Must(f.Lease(ctx, waiting.ID))(t).State != api.LeaseQueued {
		t.Fatal("it was reset or handed on")
	}
	dt.Must(f.Readmit(ctx, 1, api.ReadmitRequest{}))(t)
	next := holder{f.WithToken(waiting.Token), awaitLease(t, f, waiting.ID, api.LeaseActive)}
	if strings.Contains(next.sh(t, "ls /sdcard/"), "mine.txt") {
		t.Error("the file is left")
	}
	dt.Must(f.Readmit(ctx, 2, api.ReadmitRequest{AsIs: true}))(t)
	dt.Refused(f.Readmit(ctx, 2, api.ReadmitRequest{}))(t, api.CodeConflict, "not set aside")
}

func TestALateResetTakesNothingFromAPhone(t *testing.T) {
	t.Parallel()
	f, ctx := dt.Start(t), t.Context()
	phone, _ := simtest.Boot(t)
	dt.Must(f.Attach(ctx, api.AttachRequest{Targets: []string{simtest.Listen(t, phone)}}))(t)
	hasPhoto := func() bool { return strings.Contains(f.Sh(1, "ls /sdcard/"), "photo.jpg") }
	h := acquire(t, f.Client, api.LeaseTerms{})
	h.sh(t, "touch /sdcard/photo.jpg")
	h.release(t)
	if awaitTenancy(t, f, 1, ""); hasPhoto() {
		t.Fatal("a prompt reset left it")
	}

	// The daemon is away until long after the lease's end.
	acquire(t, f.Client, api.LeaseTerms{}).sh(t, "touch /sdcard/photo.jpg")
	f.Halt()
	db := dt.Must(store.Open(ctx, f.Home.Database()))(t)
	dt.Must(db.Exec(`UPDATE leases SET record = json_set(record, '$.expires', '2020-01-01T00:00:00Z')`))(t)
	dt.Must(0, db.Close())(t)
	f.Serve()
	if awaitTenancy(t, f, 1, api.TenancySetAside); !hasPhoto() {
		t.Fatal("a late reset removed it")
	}
	if dt.Must(f.Readmit(ctx, 1, api.ReadmitRequest{}))(t); hasPhoto() {
		t.Error("the owner's own reset left it")
	}
}

func TestOnlyWhatWasMadeForALeaseIsDeleted(t *testing.T) {
	f, ctx := booted(t, 1, "leases.snapshots=base"), t.Context()
	f.Sh(1, "echo base > /sdcard/base.txt")
	saveSnapshot(t, f, 1, "base")
	_, narrow := f.As(api.ScopeOperate, "1")
	_, operator := f.As(api.ScopeOperate, "")
	// What holders start from is the admins' to choose.
	setReset(t, f, "1", map[string]any{"policy": "clean", "snapshot": "later"})
	for _, name := range []string{"base", "later"} {
		dt.Refused(operator.SaveSnapshot(ctx, api.SnapshotSaveRequest{Selector: "1", Name: name}))(t, api.CodeForbidden, "leases start from")
	}
	dt.Refused(operator.RemoveSnapshot(ctx, "base"))(t, api.CodeForbidden, "leases start from")
	dt.Refused(narrow.RequestLease(ctx, api.LeaseTerms{From: "base"}))(t, api.CodeForbidden, "held to some")

	made, lent := acquire(t, f.Client, api.LeaseTerms{From: "base", Count: 2}), acquire(t, f.Client, api.LeaseTerms{})
	if !slices.Equal(made.l.Androids, []int{2, 3}) || made.sh(t, "cat /sdcard/base.txt") != "base\n" {
		t.Fatalf("got %+v", made.l)
	}
	dt.Refused(f.RequestLease(ctx, api.LeaseTerms{Count: 2}))(t, api.CodeUnsatisfiable, "2-3: made for another lease")
	f.Restarted()
	for _, h := range []holder{made, lent} {
		dt.Must(f.ReleaseLease(ctx, h.l.ID))(t)
	}
	dt.Eventually(t, "one Android is left, and free", func() bool {
		left := dt.Must(f.Instances(ctx, "all"))(t).Instances
		return len(left) == 1 && left[0].ID == 1 && left[0].Lease == nil
	})
	if backups := dt.Must(f.Backups(ctx, "all"))(t); len(backups.Backups) != 0 {
		t.Errorf("a holder's data is kept in %+v", backups.Backups)
	}
}
