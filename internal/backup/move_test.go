package backup_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
)

func TestAFarmMovesWithItsData(t *testing.T) {
	t.Parallel()
	there, here, ctx := start(t), start(t), t.Context()
	for _, mark := range []string{"old", "two", "never backed up"} {
		there.marked(mark, api.Spec{})
	}
	there.backUp(1)
	there.setMark(1, "one")
	newest, second := there.backUp(1), there.backUp(2)
	there.setMark(1, "thrown away")
	there.restore(api.RestoreRequest{Archive: newest, ID: new(1)})
	holds(t, there.Done(there.BackUpFarm(ctx, api.FarmBackupRequest{})).Message+".", "iB).")
	dt.Must(there.ImportProfiles(ctx, dt.File("oslo.conf", vpnProfile), false))(t)
	made := there.Done(there.BackUpFarm(ctx, api.FarmBackupRequest{}))
	holds(t, made.Message, "--include-secrets adds")
	lab.Check(t, os.CopyFS(here.path(""), os.DirFS(there.path(""))))
	holds(t, here.failure(here.RestoreBackup(ctx, api.RestoreRequest{Archive: newest, WithData: true})), "is for one of the farm")

	// Each false start says what to do next.
	req := api.RestoreRequest{Archive: made.Outcome.Backup.Archive}
	holds(t, here.restore(req).Message, "the data of Androids 1-3 is not here", "`sf rm 1-3`, and restore it with --trust")
	req.Trust = true
	holds(t, here.report(req), "taken in safe mode; to have it as it was defined, `sf rm 1`")
	here.Do(api.ActionDelete, "all")
	if message := here.restore(req).Message; !strings.Contains(message, "again with --with-data") || strings.Contains(message, "sf rm") {
		t.Errorf("got %s", message)
	}

	req.WithData = true
	rot(t, here.path(second, "data.tar.zst"))
	holds(t, here.failure(here.RestoreBackup(ctx, req)), "the data of Android 2 was not restored", "damaged")
	here.wantMark(1, "one")
	here.setMark(1, "newer")
	lab.Check(t, os.RemoveAll(here.path(second)))
	here.copyFrom(there, second)
	dt.Must(here.BulkPatch(ctx, api.BulkPatchRequest{Selector: "2", PatchRequest: api.PatchRequest{Patch: map[string]any{"android_version": "14"}, Force: true}}))(t)
	holds(t, here.failure(here.RestoreBackup(ctx, req)), "--force restores it all the same")
	req.Force = true
	holds(t, here.report(req), "taken data of Android 2: from "+second)
	var audited strings.Builder
	for _, e := range dt.Must(here.Audit(ctx, 10, false))(t).Entries {
		fmt.Fprintln(&audited, e.Method, e.Androids, e.Detail)
	}
	holds(t, audited.String(), "force trust with_data", "TASK [2] "+second)
	here.wantMark(1, "newer")
	here.wantMark(2, "two")
	holds(t, here.restore(req).Message, "0 taken", "no backup here has the data of Android 3")
	here.wantTidy()
}
