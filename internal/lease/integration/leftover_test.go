package integration_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/platform/store"
)

func TestAHolderGetsNothingThatTheFarmKeepsForOthers(t *testing.T) {
	var asked atomic.Int32
	backend := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { asked.Add(1) }))
	t.Cleanup(backend.Close)
	f, ctx := booted(t, 1, "automation.script_hosts="+backend.Listener.Addr().String()), t.Context()
	setReset(t, f, "1", map[string]any{"policy": "none"})
	dt.Must(f.SetValue(ctx, "city", "planted"))(t)
	dt.Must(f.AddToPool(ctx, "users", []string{"planted"}))(t)
	run := func(step string) api.RunRequest { return api.RunRequest{Selector: "1", Text: "steps:\n  - " + step} }
	value, pool, request := run(`fail: "{city}"`), run(`fail: "{pool.users}"`), run("http: "+backend.URL)
	frame := func(h holder) string {
		t.Helper()
		got := f.Raw("GET /api/instances/1/frame.jpg?max_age=3600", "", dt.Bearer(h.l.Token))
		if got.Status != http.StatusOK {
			t.Fatalf("%d %s", got.Status, got.Body)
		}
		return got.Body
	}

	h := acquire(t, f.Client, api.LeaseTerms{})
	dt.Refused(h.StartRun(ctx, value))(t, api.CodeValidation, "none of the farm's values")
	dt.Refused(h.StartRun(ctx, pool))(t, api.CodeValidation, "none of the farm's values")
	if f.Ended(h.StartRun(ctx, request)).OK() || asked.Load() != 0 {
		t.Error("the farm sent its request")
	}
	if got := call(t, h.Client, "get_android", map[string]any{"id": 1}).Text; !strings.Contains(got, "id=1") || strings.Contains(got, "settings:") {
		t.Errorf("get_android: %s", got)
	}
	theirs := frame(h)
	h.act(t, api.Move{Action: api.ActLaunch, Package: notes})
	h.release(t)

	// However old a frame may be, it is not from before the lease.
	next := acquire(t, f.Client, api.LeaseTerms{})
	if frame(next) == theirs {
		t.Error("it got the last holder's frame")
	}
	dt.Must(next.CallOwner(ctx, next.l.ID, "help"))(t)
	dt.Refused(next.Screenshot(ctx, 1))(t, api.CodeNeedsAttention, "waits for the farm's owner")

	// The control: the owner's runs get all three.
	for _, req := range []api.RunRequest{value, pool} {
		if got := f.Ended(f.StartRun(ctx, req)).Results[1].Detail; !strings.Contains(got, "planted") {
			t.Errorf("the owner gets %s", got)
		}
	}
	if f.Done(f.StartRun(ctx, request)); asked.Load() != 1 {
		t.Error("the owner's request was not sent")
	}
}

func TestALeasesUploadsEndWithIt(t *testing.T) {
	f, ctx := booted(t, 1), t.Context()
	setReset(t, f, "1", map[string]any{"policy": "none"})
	copies := func() int { return len(dt.Must(filepath.Glob(f.Home.Path("automation", "uploads", "*", "*")))(t)) }
	owners := dt.Must(f.UploadForRuns(ctx, dt.File("app.apk", "a build")))(t)
	h := acquire(t, f.Client, api.LeaseTerms{})
	dt.Must(h.UploadForRuns(ctx, dt.File("app.apk", "a build")))(t)
	if f.Restarted(); copies() != 2 {
		t.Fatalf("while it is held there are %d copies", copies())
	}
	dt.Must(f.ReleaseLease(ctx, h.l.ID))(t)
	dt.Eventually(t, "its copy is gone", func() bool { return copies() == 1 })
	dt.Must(f.Uploaded(ctx, owners.SHA256))(t)
}

func TestWhatAFullDiskAndACrashLeave(t *testing.T) {
	f, ctx := booted(t, 1, "leases.snapshots=base", "leases.max_active=1"), t.Context()
	saveSnapshot(t, f, 1, "base")
	f.Sims(1)
	h := acquire(t, f.Client, api.LeaseTerms{Selector: "1"})
	waiting := dt.Must(f.RequestLease(ctx, api.LeaseTerms{From: "base"}))(t)
	uid := f.Android(2).UID

	// As if a daemon had been killed while it made Android 2 for the second lease, and the next could not delete that.
	f.Halt()
	db := dt.Must(store.Open(ctx, f.Home.Database()))(t)
	defer db.Close()
	dt.Must(db.ExecContext(ctx, `INSERT INTO holdings VALUES (?, ?)`, uid, fmt.Sprintf(`{"id":2,"uid":%q,"lease":%q,"made":true,"aside":"x"}`, uid, waiting.ID)))(t)
	// The disk takes no change of a lease while the table no_room has a row.
	dt.Must(db.ExecContext(ctx, `CREATE TABLE no_room (n); INSERT INTO no_room VALUES (1);
		CREATE TRIGGER refuse BEFORE UPDATE ON leases WHEN EXISTS (SELECT 1 FROM no_room) BEGIN SELECT RAISE(ABORT, 'full'); END`))(t)
	stored := func() (state api.LeaseState) {
		dt.Must(0, db.QueryRowContext(ctx, `SELECT record ->> 'state' FROM leases WHERE n = 1`).Scan(&state))(t)
		return state
	}
	f.Serve()

	dt.Must(f.RevokeLease(ctx, h.l.ID))(t)
	awaitTenancy(t, f, 1, api.TenancySetAside)
	dt.Eventually(t, "the second lease waits for what is left", func() bool {
		return strings.Contains(dt.Must(f.Lease(ctx, waiting.ID))(t).Reason, "yet to be deleted")
	})
	if stored() != api.LeaseActive {
		t.Fatal("the disk was not full")
	}
	dt.Must(db.ExecContext(ctx, `DELETE FROM no_room`))(t)
	dt.Eventually(t, "the revocation is stored", func() bool { return stored() == api.LeaseRevoked })
}
