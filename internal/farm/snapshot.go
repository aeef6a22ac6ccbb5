package farm

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/datadir"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/store"
	"github.com/superfarm/superfarm/internal/platform/suggest"
	"github.com/superfarm/superfarm/internal/platform/task"
	"github.com/superfarm/superfarm/internal/runtime"
)

const maxSnapshots = 500

var snapshotPattern = pattern{tagPattern.re, 64, "small letters, digits and _ . -, starting with a letter or a digit"}

// snapshot is a row of the table snapshots. Saving over a name makes a new one.
type snapshot struct {
	api.Snapshot
	uid  string
	spec api.Spec
}

func (s snapshot) origin() Origin {
	return Origin{Runtime: s.Runtime, Version: s.AndroidVersion, Writer: s.SourceUID}
}

func (s snapshot) volume() volume {
	return volume{s.Runtime, runtime.Volume{Name: s.Volume, Owner: s.uid}}
}

func (s snapshot) source() runtime.Source { return runtime.Source{Volume: s.volume().Volume} }

func loadSnapshots(ctx context.Context, db *sql.DB) (map[string]snapshot, error) {
	all := map[string]snapshot{}
	err := store.Each(ctx, db, func(rows *sql.Rows) error {
		var s snapshot
		err := rows.Scan(&s.uid, store.JSON{V: &s.Snapshot}, store.JSON{V: &s.spec})
		all[s.Name] = s
		return err
	}, `SELECT uid, facts, spec FROM snapshots`)
	return all, err
}

// snapshotIn returns the name of the snapshot that a volume holds, or "". It needs f.writing.
func (f *Farm) snapshotIn(volume string) string {
	for name, s := range f.snapshots {
		if s.Volume == volume {
			return name
		}
	}
	return ""
}

// mayUse reports whether a caller may have a snapshot's data, with the logins in
// it: a narrow token only if it reaches the very Android that wrote them, and
// only an admin while one of those is lent.
func (f *Farm) mayUse(caller *auth.Caller, s snapshot) bool {
	source := f.byID(s.Source)
	exists := Chosen{s.Source: s.SourceUID}.has(source)
	if caller.Lease() != "" || exists && source.present().SignedIn && !caller.Has(api.ScopeAdmin) {
		return false
	}
	return caller.ReachesAll() || exists && caller.Reaches(s.Source)
}

// mayName keeps for admins the names from which leases get their data, or anybody could choose what the next holder runs on.
func (f *Farm) mayName(caller *auth.Caller, name string) error {
	is := func(other string) bool { return strings.EqualFold(other, name) }
	if slices.ContainsFunc(f.opts.Config().Leases.Snapshots, is) || slices.ContainsFunc(f.all(), func(a *android) bool { return is(a.record().spec.Reset.Snapshot) }) {
		return caller.Require(api.ScopeAdmin, "change a snapshot that leases start from")
	}
	return nil
}

// mayChange refuses a narrow token a snapshot that others saved, and rely on.
func (f *Farm) mayChange(caller *auth.Caller, s snapshot) error {
	if caller.ReachesAll() || f.mayUse(caller, s) && s.Owner == caller.Name() && !s.Created.Before(caller.Since()) {
		return nil
	}
	return api.Errorf(api.CodeForbidden, "the snapshot %s is another's, and a token that is held to some Androids replaces and removes only its own", s.Name)
}

// usable returns the names of the caller's snapshots, in order. It needs f.writing.
func (f *Farm) usable(caller *auth.Caller) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f.snapshots)), func(name string) bool { return !f.mayUse(caller, f.snapshots[name]) })
}

// findSnapshot tells a narrow token the same of others' snapshots as of none. It needs f.writing.
func (f *Farm) findSnapshot(caller *auth.Caller, name string) (snapshot, error) {
	if err := caller.Require(api.ScopeOperate, "use a snapshot"); err != nil {
		return snapshot{}, err
	}
	if s, ok := f.snapshots[name]; ok && f.mayUse(caller, s) {
		return s, nil
	}
	among := ""
	if !caller.ReachesAll() {
		among = " of an Android that this token reaches"
	}
	return snapshot{}, api.Errorf(api.CodeNotFound, "there is no snapshot %.64q%s%s", name, among, cmp.Or(suggest.Hint(name, f.usable(caller)), "; `sf snapshot ls` lists them"))
}

// Snapshots lists those that the caller may use.
func (f *Farm) Snapshots(caller *auth.Caller) (api.SnapshotList, error) {
	if err := caller.Require(api.ScopeRead, "list snapshots"); err != nil {
		return api.SnapshotList{}, err
	}
	var takers []DataInfo
	for _, a := range f.all() {
		if d, err := a.data(nil); err == nil && caller.Reaches(a.id) {
			takers = append(takers, d.Info())
		}
	}
	f.writing.Lock()
	defer f.writing.Unlock()
	list := api.SnapshotList{Snapshots: []api.Snapshot{}}
	for _, name := range f.usable(caller) {
		s := f.snapshots[name]
		for _, to := range takers {
			if !to.Adopted && s.origin().fits(to.Origin) == nil {
				s.Fits = append(s.Fits, to.ID)
			}
		}
		list.Snapshots = append(list.Snapshots, s.Snapshot)
	}
	return list, nil
}

// SaveSnapshot starts a task that copies one Android's data under a name.
func (f *Farm) SaveSnapshot(ctx context.Context, caller *auth.Caller, req api.SnapshotSaveRequest) (api.Task, error) {
	chosen, err := f.Select(caller, req.Selector)
	if err = cmp.Or(err, snapshotPattern.require("name", req.Name)); err != nil {
		return api.Task{}, err
	}
	if len(chosen) > 1 {
		return api.Task{}, api.Errorf(api.CodeValidation, "selector: a snapshot is of one Android, and %.80q picks %d; give one id", req.Selector, len(chosen))
	}
	d, err := f.Data(caller, chosen, chosen.IDs()[0], nil)
	if err != nil {
		return api.Task{}, err
	}
	f.writing.Lock()
	err = cmp.Or(f.roomFor(caller, req.Name), d.Info().check(), f.CheckIdle(chosen))
	f.writing.Unlock()
	if err != nil {
		return api.Task{}, err
	}
	spec := task.Spec{Kind: api.TaskSnapshotSave, Title: "save snapshot " + req.Name, Targets: chosen.IDs(), Hold: task.HoldLife}
	return f.opts.Tasks.Start(ctx, caller, spec, func(ctx context.Context, job *task.Job) (detail string, err error) {
		d.report = job.Say
		err = d.read(ctx, func(info DataInfo) error {
			s, err := f.save(ctx, caller, d, info, req.Name)
			how := "copied, as the file system gave no reflinks"
			if s.Reflinked {
				how = "with reflinks"
			}
			detail = fmt.Sprintf("saved as %s: %s, %s", s.Name, humanize.IBytes(uint64(s.Bytes)), how)
			return err
		})
		return detail, err
	})
}

// roomFor refuses a name that the caller cannot save under. It needs f.writing.
func (f *Farm) roomFor(caller *auth.Caller, name string) error {
	if err := f.mayName(caller, name); err != nil {
		return err
	}
	if old, taken := f.snapshots[name]; taken {
		return f.mayChange(caller, old)
	}
	if len(f.snapshots) >= maxSnapshots {
		return api.Errorf(api.CodeRefused, "a farm keeps at most %d snapshots; remove some with `sf snapshot rm`", maxSnapshots)
	}
	return nil
}

func (f *Farm) save(ctx context.Context, caller *auth.Caller, d *Data, info DataInfo, name string) (snapshot, error) {
	s := snapshot{uid: newUID(), spec: withoutIdentity(info.Spec), Snapshot: api.Snapshot{
		Name: name, Runtime: info.Runtime, AndroidVersion: info.Version, Source: info.ID, SourceUID: info.UID, SourceName: info.Name,
		Owner: caller.Name(), Created: store.Now(),
	}}
	s.Volume = d.store.NameVolume("snapshot-" + s.uid[:12])
	d.report("copying the data")
	err := f.fillLoose(ctx, s.volume(), info.source(), d.report, func(stats datadir.Stats) error {
		s.Bytes, s.Files, s.Reflinked = stats.Bytes, stats.Files, stats.Reflinked
		return f.putSnapshot(ctx, name, &s, func() error { return f.roomFor(caller, name) })
	})
	return s, err
}

// RemoveSnapshot removes one. Work that has begun with it still has its data.
func (f *Farm) RemoveSnapshot(ctx context.Context, caller *auth.Caller, name string) (api.Snapshot, error) {
	var s snapshot
	err := f.putSnapshot(ctx, name, nil, func() (err error) {
		if s, err = f.findSnapshot(caller, name); err != nil {
			return err
		}
		return cmp.Or(f.mayName(caller, name), f.mayChange(caller, s))
	})
	return s.Snapshot, err
}

// putSnapshot gives a name to a snapshot, or to none, if check allows. It then
// removes the data that had the name.
func (f *Farm) putSnapshot(ctx context.Context, name string, s *snapshot, check func() error) error {
	f.writing.Lock()
	old, had := f.snapshots[name]
	err := cmp.Or(context.Cause(ctx), check())
	if err == nil {
		err = store.Tx(context.WithoutCancel(ctx), f.opts.DB, func(tx *sql.Tx) error {
			_, err := tx.Exec(`DELETE FROM snapshots WHERE name = ?`, name)
			if err == nil && had {
				err = loosen(tx, old.volume())
			}
			if err != nil || s == nil {
				return err
			}
			_, err = tx.Exec(`INSERT INTO snapshots (name, uid, facts, spec) VALUES (?, ?, ?, ?)`, name, s.uid, store.JSON{V: s.Snapshot}, store.JSON{V: s.spec})
			return cmp.Or(err, unloosen(tx, s.volume()))
		})
	}
	if err == nil {
		if delete(f.snapshots, name); s != nil {
			f.snapshots[name] = *s
		}
	}
	f.writing.Unlock()
	if err != nil {
		return err
	}
	f.opts.Events.Changed(api.TopicSnapshots)
	if had {
		f.sweep(old.Volume)
	}
	return nil
}
