package backup_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/backup/archive"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
	"github.com/superfarm/superfarm/lab/farmlab"
)

func TestARestoredAndroidIsOfflineAndAnotherWhileItsOriginalExists(t *testing.T) {
	t.Parallel()
	r, ctx := start(t), t.Context()
	r.marked("kept", api.Spec{Name: "bank", Autostart: true, Width: new(400)})
	r.Do(api.ActionStart, "1")
	const identity = "getprop ro.serialno; settings get secure android_id"
	original, name := r.Sh(1, identity), r.backUp(1)
	if a := r.Android(1); a.State != api.StateBooted {
		t.Errorf("after its backup it is %s", a.State)
	}
	lab.Check(t, filepath.WalkDir(r.Home.Path("backups"), func(path string, entry fs.DirEntry, _ error) error {
		if mode := dt.Must(entry.Info())(t).Mode(); mode&0o077 != 0 {
			t.Errorf("%s has the mode %v", path, mode)
		}
		return nil
	}))

	check := func(req api.RestoreRequest, mode string, same bool) {
		t.Helper()
		req.Archive = name
		id := r.restore(req).Targets[0]
		spec := r.Android(id).Spec
		r.Do(api.ActionStart, fmt.Sprint(id))
		r.wantMark(id, "kept")
		lines := strings.Fields(r.Sh(id, identity))
		if spec.Network.Mode != mode || spec.Autostart != same || *spec.Width != 400 || strings.Contains(original, lines[0]) != same || strings.Contains(original, lines[1]) != same {
			t.Errorf("Android %d is %q, the original %q: %+v", id, lines, original, spec)
		}
	}
	check(api.RestoreRequest{}, api.NetNone, false)
	check(api.RestoreRequest{KeepNetwork: true}, "", false)
	dt.Must(r.Bulk(ctx, api.BulkRequest{Action: api.ActionStop, Selector: "all"}))(t)
	dt.Eventually(t, "all have stopped", func() bool { return len(dt.Must(r.Tasks(ctx, true, 0))(t).Tasks) == 0 })
	r.Do(api.ActionDelete, "1")
	check(api.RestoreRequest{}, "", true)
	check(api.RestoreRequest{}, api.NetNone, false) // the last one has taken the original's place
}

func TestRestoringOverCanBeUndone(t *testing.T) {
	t.Parallel()
	r := start(t)
	r.marked("old", api.Spec{})
	for _, compression := range []string{"zstd", "gzip", "none"} {
		r.Set("backup.compression=" + compression)
		name := r.backUp(1)
		if got := lab.Sh(t, r.path(name), `tar -xOf "$1" --wildcards '*media/0/mark'`, archive.DataFiles[compression]); got != "old" {
			t.Errorf("GNU tar reads %q", got)
		}
		r.setMark(1, "new")
		r.restore(api.RestoreRequest{Archive: name, ID: new(1)})
		r.wantMark(1, "old")
	}
	// The oldest safety backup is the one that the next would push out.
	safety := slices.DeleteFunc(r.list(), func(b api.Backup) bool { return b.Reason != api.BeforeRestore })
	r.restore(api.RestoreRequest{Archive: safety[2].Archive, ID: new(1)})
	r.wantMark(1, "new")
	r.wantTidy()
}

func TestABadBackupOfAnAndroidChangesNothing(t *testing.T) {
	t.Parallel()
	r, ctx := start(t, "backup.compression=gzip", "backup.keep=0"), t.Context()
	r.marked("precious", api.Spec{})
	const data = "data.tar.gz"
	holding := func(members ...member) func(string) {
		return func(name string) {
			r.forge(name, map[string][]byte{data: tarGz(t, members...)}, func(m *archive.Manifest) { m.Unpacked = 1 << 20 })
		}
	}
	manifest := func(edit func(*archive.Manifest)) func(string) { return func(name string) { r.forge(name, nil, edit) } }
	spec := func(text string) func(string) {
		return func(name string) { r.forge(name, map[string][]byte{archive.SpecFile: []byte(text)}, nil) }
	}
	for _, c := range []struct {
		want  string
		spoil func(name string)
	}{
		{"data.tar.gz has 10 bytes", func(name string) { lab.Check(t, os.Truncate(r.path(name, data), 10)) }},
		{"does not match its checksum", func(name string) { rot(t, r.path(name, data)) }},
		{"is missing", func(name string) { lab.Check(t, os.Remove(r.path(name, archive.SpecFile))) }},
		{"manifest.json cannot be read", func(name string) { lab.Check(t, os.Truncate(r.path(name, "manifest.json"), 100)) }},
		{"is not a plain file", func(name string) { lab.Sh(t, r.path(name), `mv $1 ../elsewhere && ln -s ../elsewhere $1`, data) }},
		{"upgrade sf", manifest(func(m *archive.Manifest) { m.Format++ })},
		{"does not consist of", manifest(func(m *archive.Manifest) { m.Files[0].Name = "../../../secrets/api-token" })},
		{"over 100 times its size", manifest(func(m *archive.Manifest) { m.Unpacked = 1 << 40 })},
		{"unpacks to more than", holding(file("zeros", strings.Repeat("\x00", 2<<20)))},
		{"leaves its folder", holding(file("../escaped", "x"))},
		{"is damaged", holding(link("out", ".."), file("out/escaped", "x"))},
		{"cut short", func(name string) {
			whole := dt.Must(os.ReadFile(r.path(name, data)))(t)
			r.forge(name, map[string][]byte{data: whole[:len(whole)/2]}, nil)
		}},
		{"instance.yaml cannot be read", spec("privileged: true\n")},
		{"instance.yaml cannot be read", spec("tags: &a [x]\nextra_boot_args: *a\n")},
	} {
		name := r.backUp(1)
		c.spoil(name)
		for _, over := range []*int{nil, new(1)} {
			holds(t, r.failure(r.RestoreBackup(ctx, api.RestoreRequest{Archive: name, ID: over, Force: true})), c.want)
		}
		b, err := r.VerifyBackup(ctx, api.VerifyRequest{Archive: name, Deep: true})
		holds(t, fmt.Sprint(b.Problem, err), strings.TrimPrefix(c.want, "is damaged"))
		r.wantListed(name)
		if err == nil && r.list()[0].Problem == "" {
			t.Errorf("the list does not show that it %s", c.want)
		}
		dt.Must(r.RemoveBackup(ctx, name))(t)
	}
	r.wantMark(1, "precious")
	r.wantTidy()
	if left := dt.Must(os.ReadDir(r.Home.Path("volumes")))(t); len(left) != 1 || len(dt.Must(r.Instances(ctx, "all"))(t).Instances) != 1 {
		t.Errorf("left behind: %v", left)
	}
	for _, name := range []string{"../secrets", "android-1/../../logs", "android-1", "/etc"} {
		dt.Refused(r.RemoveBackup(ctx, name))(t, api.CodeValidation, "cannot name a backup")
	}
}

func TestAnAndroidFromElsewhereIsRestoredInSafeMode(t *testing.T) {
	t.Parallel()
	there, here, ctx := start(t), start(t), t.Context()
	there.marked("theirs", api.Spec{Name: "guest", Autostart: true, Image: "evil/image", ExtraBootArgs: []string{"init=/x"}, ExtraProps: map[string]string{"ro.secure": "0"}})
	name := there.backUp(1)
	var packed bytes.Buffer
	dt.Must(there.DownloadBackup(ctx, name, &packed))(t)
	dt.Refused(here.UploadBackup(ctx, dt.File("b", packed.String()[:packed.Len()/2])))(t, api.CodeValidation, "backup")
	here.wantListed()
	if b := dt.Must(here.UploadBackup(ctx, dt.File("b", packed.String())))(t); b.Sealed || b.Archive != name {
		t.Errorf("got %+v", b)
	}
	dt.Refused(here.UploadBackup(ctx, dt.File("b", packed.String())))(t, api.CodeConflict, "already")

	holds(t, here.restore(api.RestoreRequest{Archive: name}).Results[1].Detail, "safe mode", "dropped: autostart, extra_boot_args, extra_props, image")
	here.wantMark(1, "theirs")
	if spec := here.Android(1).Spec; spec.Name != "guest" || spec.Image != "" || spec.Autostart || len(spec.ExtraBootArgs)+len(spec.ExtraProps) > 0 {
		t.Errorf("got %+v", spec)
	}
	here.restore(api.RestoreRequest{Archive: name, Trust: true})
	if spec := here.Android(2).Spec; spec.Image != "evil/image" || len(spec.ExtraBootArgs) != 1 {
		t.Errorf("trusted: %+v", spec)
	}

	// The seal covers the definition, and not only the data.
	there.forge(name, map[string][]byte{archive.SpecFile: []byte("image: other/image\n")}, nil)
	if done := there.restore(api.RestoreRequest{Archive: name}); !done.Output[2].Backup.SafeMode || there.Android(2).Spec.Image != "" {
		t.Errorf("got %+v", done)
	}
}

func TestARiskyActionNeedsForceIfItsSafetyBackupFails(t *testing.T) {
	t.Parallel()
	r, ctx := start(t), t.Context()
	r.marked("one", api.Spec{})
	r.marked("two", api.Spec{})
	name := r.backUp(2)
	r.setMark(2, "later")
	r.Do(api.ActionStart, "1")
	// Files stand where their folders of backups would be.
	lab.Sh(t, r.Home.Path("backups"), `touch android-1 android-3`)
	r.marked("three", api.Spec{})

	holds(t, r.failure(r.Bulk(ctx, api.BulkRequest{Action: api.ActionDelete, Selector: "1"})), "needs_force", "safety backup failed")
	r.AwaitState(1, api.StateBooted)
	r.wantMark(1, "one")
	over := api.RestoreRequest{Archive: name, ID: new(3)}
	holds(t, r.failure(r.RestoreBackup(ctx, over)), "needs_force", "safety backup failed")
	r.wantMark(3, "three")
	over.Force = true
	holds(t, r.restore(over).Results[3].Detail, "WITHOUT a safety backup")
	r.wantMark(3, "two")
	version := api.BulkPatchRequest{Selector: "2,3", PatchRequest: api.PatchRequest{Patch: map[string]any{"android_version": "14"}}}
	dt.Refused(r.BulkPatch(ctx, version))(t, api.CodeNeedsForce, "may not be able to read")
	r.wantListed(name)
	version.Force = true
	changed := dt.Must(r.BulkPatch(ctx, version))(t).Instances
	holds(t, fmt.Sprint(changed[0].Warnings), "first backed up as android-2/")
	holds(t, fmt.Sprint(changed[1].Warnings), "WITHOUT a safety backup")
	if b := r.list()[0]; b.Reason != api.BeforeVersionChange || b.Android.AndroidVersion != "13" {
		t.Errorf("got %+v", b)
	}
	holds(t, r.failure(r.RestoreBackup(ctx, api.RestoreRequest{Archive: name, ID: new(2)})), "needs_force", "written by Android 13")
	holds(t, r.Done(r.Bulk(ctx, api.BulkRequest{Action: api.ActionDelete, Selector: "1", Force: true})).Results[1].Detail, "WITHOUT a safety backup")
	r.wantTidy()
}

func TestNoSafetyBackupIsMadeOfDataThatIsNotAtRisk(t *testing.T) {
	t.Parallel()
	r, ctx := start(t), t.Context()
	r.Do(api.ActionDelete, r.Sims(1)) // it never ran
	volume := r.Android(r.marked("kept", api.Spec{})).DataVolume
	r.Done(r.Bulk(ctx, api.BulkRequest{Action: api.ActionDelete, Selector: "1", KeepData: true}))
	r.marked("adopted", api.Spec{DataVolume: volume})
	r.Do(api.ActionDelete, "1")
	r.marked("unwanted", api.Spec{})
	r.Set("backup.auto_before_risky=false")
	r.Do(api.ActionDelete, "1")
	r.wantListed()

	// The control: its own volume goes with it, though it now runs on another.
	r.Set("backup.auto_before_risky=true")
	r.marked("own", api.Spec{})
	dt.Must(r.Patch(ctx, 1, api.PatchRequest{Patch: map[string]any{"data_volume": volume}}))(t)
	r.Do(api.ActionDelete, "1")
	r.restore(api.RestoreRequest{Archive: r.list()[0].Archive})
	r.wantMark(1, "own")
}

func TestPruningLeavesEachAndroidAGoodBackup(t *testing.T) {
	t.Parallel()
	r, ctx := start(t, "backup.keep=2", "backup.dir=backups"), t.Context()
	r.marked("first", api.Spec{})
	ofDeleted := []string{r.backUp(1)}
	r.Do(api.ActionDelete, "1")
	ofDeleted = append(ofDeleted, r.list()[0].Archive)

	r.marked("second", api.Spec{}) // another Android 1
	r.backUp(1)
	older, newer := r.backUp(1), r.backUp(1)
	r.wantListed(append(ofDeleted, older, newer)...)

	rot(t, r.path(newer, "data.tar.zst"))
	pruned := dt.Must(r.PruneBackups(ctx, api.PruneRequest{Keep: new(1)}))(t)
	holds(t, fmt.Sprint(pruned.Notes), newer, "checksum")
	r.wantListed(append(ofDeleted, older, newer)...)
	rot(t, r.path(newer, "data.tar.zst")) // which mends it
	dt.Must(r.PruneBackups(ctx, api.PruneRequest{Keep: new(1), DeletedDays: new(1)}))(t)
	r.wantListed(append(ofDeleted, newer)...)

	// What another farm made is neither counted nor removed.
	r.forge(ofDeleted[0], nil, nil)
	dt.Must(r.PruneBackups(ctx, api.PruneRequest{DeletedDays: new(0)}))(t)
	r.wantListed(ofDeleted[0], newer)
}

func TestWhatATokenMayDoWithBackups(t *testing.T) {
	t.Parallel()
	r, ctx := start(t, "backup.keep=1"), t.Context()
	r.marked("an earlier Android 1", api.Spec{})
	r.Do(api.ActionDelete, "1")
	earlier := r.list()[0].Archive
	own, others, ofFarm := r.backUp(r.marked("own", api.Spec{})), r.backUp(r.marked("another's", api.Spec{})), r.backUpFarm("")
	_, narrow := r.As(api.ScopeOperate, "1")
	_, wide := r.As(api.ScopeOperate, "")

	if list := dt.Must(narrow.Backups(ctx, ""))(t); !slices.Equal(names(list.Backups), []string{own}) || list.Dir != "" {
		t.Errorf("a narrow token lists %+v", list)
	}
	if got := names(dt.Must(wide.Backups(ctx, ""))(t).Backups); len(got) != 3 || slices.Contains(got, ofFarm) {
		t.Errorf("an operator lists %q", got)
	}
	for _, name := range []string{earlier, others, ofFarm, "android-1/20200101-000000"} {
		dt.Refused(narrow.VerifyBackup(ctx, api.VerifyRequest{Archive: name}))(t, api.CodeForbidden, "does not reach")
		dt.Refused(narrow.RestoreBackup(ctx, api.RestoreRequest{Archive: name, ID: new(1)}))(t, api.CodeForbidden, "does not reach")
	}
	dt.Refused(narrow.RestoreBackup(ctx, api.RestoreRequest{Archive: own, ID: new(2)}))(t, api.CodeForbidden, "does not reach")
	dt.Refused(wide.RestoreBackup(ctx, api.RestoreRequest{Archive: others, ID: new(1)}))(t, api.CodeForbidden, "its own backup")
	dt.Refused(wide.RestoreBackup(ctx, api.RestoreRequest{Archive: own}))(t, api.CodeForbidden, "takes admin")
	dt.Refused(wide.RestoreBackup(ctx, api.RestoreRequest{Archive: ofFarm}))(t, api.CodeForbidden, "does not reach")
	dt.Refused(wide.DownloadBackup(ctx, own, io.Discard))(t, api.CodeForbidden, "admin")

	// Its backups of wiped data do not push the owner's out.
	r.setMark(1, "wiped")
	r.Done(narrow.BackUp(ctx, "1"))
	r.Done(narrow.BackUp(ctx, "1"))
	dt.Must(narrow.VerifyBackup(ctx, api.VerifyRequest{Archive: own, Deep: true}))(t)
	r.Done(narrow.RestoreBackup(ctx, api.RestoreRequest{Archive: own, ID: new(1)}))
	r.wantMark(1, "own")
}

func TestABackupWaitsForNothingAndACancelLeavesNothing(t *testing.T) {
	t.Parallel()
	r, ctx := start(t, "backup.compression=gzip", "backup.level=9", "backup.stop_for_backup=false"), t.Context()
	r.marked("kept", api.Spec{})
	r.Do(api.ActionStart, "1")
	holds(t, r.failure(r.BackUp(ctx, "1")), "conflict", "backup.stop_for_backup")
	r.Set("backup.stop_for_backup=true")

	// This takes far longer to pack than a cancel takes to arrive.
	noise, dir := make([]byte, 1<<20), filepath.Dir(r.markPath(1))
	rand.Read(noise)
	for i := range 64 {
		lab.Check(t, os.WriteFile(filepath.Join(dir, fmt.Sprint("noise", i)), noise, 0o600))
	}
	started := dt.Must(r.BackUp(ctx, "1"))(t)
	dt.Refused(r.BackUp(ctx, "1"))(t, api.CodeBusy, started.ID)
	dt.Refused(r.Stop(ctx, 1))(t, api.CodeBusy, started.ID)
	dt.Eventually(t, "it writes", func() bool {
		partial, _ := filepath.Glob(r.Home.Path("backups/.partial*/data*"))
		return len(partial) > 0
	})
	r.wantListed()
	if got := r.Ended(r.CancelTask(ctx, started.ID)); got.State != api.TaskCancelled {
		t.Errorf("got %+v", got)
	}
	r.wantListed()
	r.wantTidy()
	r.AwaitState(1, api.StateBooted)
}

func aCopyBootsOfflineAndOutlivesTheHome(t *testing.T, f *farmlab.Farm) {
	r := rig{f.Farm, t}
	f.Sh(1, "echo kept > /data/local/tmp/mark")
	image, name := f.Android(1).Image, r.backUp(1)
	if f.Exit(1) == "" {
		t.Error("the original is offline after its backup")
	}
	for id, c := range []struct{ theirs, want string }{{image, image}, {"absent/image:1", ""}} {
		r.forge(name, map[string][]byte{archive.SpecFile: []byte("image: " + c.theirs)}, nil)
		holds(t, f.Run("backup", "restore", name), "safe mode")
		if got := f.Android(id + 2).Spec.Image; got != c.want {
			t.Errorf("the image %s became %q", c.theirs, got)
		}
	}
	f.Run("start", "2")
	if got, exit := f.Sh(2, "cat /data/local/tmp/mark"), f.Exit(2); got != "kept\n" || exit != "" {
		t.Errorf("the copy holds %q, and leaves by %q", got, exit)
	}

	// Another farm on the engine does not take up its volumes.
	ofFarm, lost, other := r.backUpFarm(""), f.Android(3).DataVolume, start(t)
	other.copyFrom(r, ofFarm)
	holds(t, other.report(api.RestoreRequest{Archive: ofFarm, Trust: true}), "taken Android 3", "dropped volume "+lost)
	if other.Android(3).DataVolume == lost {
		t.Error("two farms have one volume")
	}

	// The home is lost while 2 runs, and the volume of 3 with it.
	f.Kill()
	lab.Sh(t, string(f.Home), `rm -r farm.db* run logs $(ls secrets/* | grep -v farm-key)`)
	f.Engine.Docker(t, "rm", lost+"-anchor")
	f.Engine.Docker(t, "volume", "rm", lost)
	f.Serve()
	f.Run("backup", "restore", ofFarm)
	holds(t, r.failure(f.Bulk(t.Context(), api.BulkRequest{Action: api.ActionStart, Selector: "3"})), "was removed")
	f.Run("stop", "3")
	f.Run("backup", "restore", name, "--over", "3", "--yes")
	f.Run("start", "2")
	if got := f.Sh(2, "cat /data/local/tmp/mark"); got != "kept\n" {
		t.Errorf("after the loss it holds %q", got)
	}
}
