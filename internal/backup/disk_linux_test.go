package backup_test

import (
	"crypto/rand"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
)

func TestAFullOrMissingDiskLeavesOldBackupsAndTheAndroid(t *testing.T) {
	t.Parallel()
	small := t.TempDir()
	if err := unix.Mount("tmpfs", small, "tmpfs", 0, "size=1m"); err != nil {
		lab.Missing(t, "a small disk takes root: %v", err)
	}
	t.Cleanup(func() { _ = unix.Unmount(small, unix.MNT_DETACH) })
	r, ctx := start(t, "backup.dir="+small+"/backups", "backup.keep=1"), t.Context()
	old := r.backUp(r.marked("small", api.Spec{}))
	large := make([]byte, 3<<20)
	rand.Read(large)
	r.setMark(1, string(large))

	holds(t, r.failure(r.BackUp(ctx, "1")), "disk_full", "the disk that holds the backups is full")
	holds(t, r.failure(r.Bulk(ctx, api.BulkRequest{Action: api.ActionDelete, Selector: "1"})), "needs_force", "is full")
	r.wantMark(1, string(large))
	r.wantListed(old)
	if left := lab.Sh(t, small, "ls -A backups"); left != "android-1\n" {
		t.Errorf("the folder holds %q", left)
	}

	// Without its disk, nothing goes where the disk would hide it.
	lab.Check(t, unix.Unmount(small, unix.MNT_DETACH))
	r.Restarted()
	holds(t, r.failure(r.Bulk(ctx, api.BulkRequest{Action: api.ActionDelete, Selector: "1"})), "needs_force", "mount its disk")
	dt.Refused(r.Backups(ctx, ""))(t, api.CodeUnavailable, "is gone")
	lab.Sh(t, small, "mkdir backups")
	r.wantListed(r.backUpFarm(""))
}
