package backup_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/platform/store"
	"github.com/superfarm/superfarm/lab"
)

func TestAScheduleCatchesUpOnceAndShowsItsFailures(t *testing.T) {
	t.Parallel()
	r, ctx := start(t, "backup.schedule=0 0 29 2 *", "backup.schedule_selector=all,!5"), t.Context()
	r.marked("backed up", api.Spec{})
	r.Do(api.ActionStart, "1")
	r.marked("fails", api.Spec{})
	lab.Sh(t, string(r.Home), "mkdir backups && touch backups/android-2")
	r.Sims(1) // it has no data
	dt.Must(r.Bulk(ctx, api.BulkRequest{Action: api.ActionStart, Selector: r.Sims(1, "never-boots")}))(t)
	r.marked("not selected", api.Spec{})
	state := func() api.BackupSchedule { return *dt.Must(r.Backups(ctx, ""))(t).Schedule }
	if sc := state(); sc.Next.Local().Day() != 29 || !sc.Last.IsZero() {
		t.Fatalf("got %+v", sc)
	}

	// The daemon was down over two due times.
	r.Halt()
	db := dt.Must(store.Open(ctx, r.Home.Database()))(t)
	dt.Must(db.Exec(`UPDATE backup_state SET schedule = ?`, `{"cron": "0 0 29 2 *", "next": "2020-02-29T00:00:00Z"}`))(t)
	db.Close()
	r.Serve()
	dt.Eventually(t, "the round has ended", func() bool { return !state().Last.IsZero() && !state().Running })
	sc := state()
	if sc.Made != 2 || len(sc.Failures) != 2 || !sc.Next.After(time.Now()) {
		t.Fatalf("got %+v", sc)
	}
	holds(t, sc.Failures[0], "Android 2: cannot write a backup")
	holds(t, sc.Failures[1], "Android 4: it stayed busy")
	r.AwaitState(1, api.StateBooted)

	r.Restarted()
	if list := r.list(); len(list) != 2 || list[0].Reason != api.BackupScheduled || list[1].Kind != api.BackupOfFarm || !state().Last.Equal(sc.Last) {
		t.Errorf("got %+v", list)
	}
}

func TestAScheduleKeepsNothingOfALeasesHolder(t *testing.T) {
	t.Parallel()
	r, ctx := start(t, "backup.schedule=0 0 29 2 *"), t.Context()
	r.Boot(3)
	held := dt.Must(r.AcquireLease(ctx, api.LeaseTerms{Selector: "1"}, nil))(t)
	dt.Must(r.WithToken(held.Token).CallOwner(ctx, held.ID, "help"))(t)
	uid := r.Android(2).UID

	// A round is due, and Android 2 was set aside.
	r.Halt()
	db := dt.Must(store.Open(ctx, r.Home.Database()))(t)
	dt.Must(db.Exec(`UPDATE backup_state SET schedule = ?`, `{"cron": "0 0 29 2 *", "next": "2020-02-29T00:00:00Z"}`))(t)
	dt.Must(db.Exec(`INSERT INTO holdings VALUES (?, ?)`, uid, fmt.Sprintf(`{"id":2,"uid":%q,"lease":"l99","aside":"its reset failed"}`, uid)))(t)
	db.Close()
	r.Serve()
	var sc api.BackupSchedule
	dt.Eventually(t, "the round has ended", func() bool {
		sc = *dt.Must(r.Backups(ctx, ""))(t).Schedule
		return !sc.Last.IsZero() && !sc.Running
	})
	holds(t, fmt.Sprint(sc.Failures), "Android 1: it is as a lease left it", "Android 2: it is as a lease left it")
	for _, b := range r.list() {
		if b.Android != nil && b.Android.ID != 3 {
			t.Errorf("it made %s", b.Archive)
		}
	}
	r.backUp(2) // by hand, an admin still can
}
