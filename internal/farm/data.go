package farm

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"io"
	"log/slog"
	"math"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/datadir"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/failure"
	"github.com/superfarm/superfarm/internal/platform/store"
	"github.com/superfarm/superfarm/internal/runtime"
)

// ErrNoData is in the error for an Android that has no data to read, as one that never ran.
var ErrNoData = runtime.ErrNoData

// Data is one Android's /data, for a task to read or replace.
type Data struct {
	a      *android
	store  runtime.Storer
	report func(step string)
	// own makes it the Android's own volume, though it runs on an adopted one.
	own bool
}

// Data returns that of a chosen Android, and refuses an attached device. Report,
// which may be nil, is told what is being done.
func (f *Farm) Data(caller *auth.Caller, chosen Chosen, id int, report func(step string)) (*Data, error) {
	a, err := f.find(caller, api.ScopeOperate, "reach an Android's data", id)
	switch {
	case err != nil:
		return nil, err
	case !chosen.has(a):
		return nil, deleted(id)
	case caller.Lease() != "":
		return nil, api.Errorf(api.CodeForbidden, "a lease can neither copy nor replace an Android's data; `sf lease reset` puts it back as its owner has chosen")
	}
	return a.data(report)
}

func (a *android) data(report func(string)) (*Data, error) {
	storer, ok := a.runtime.(runtime.Storer)
	if !ok {
		return nil, api.Errorf(api.CodeRefused, "Android %d is %s, whose data the farm cannot copy", a.id, a.info.Noun)
	}
	if report == nil {
		report = func(string) {}
	}
	return &Data{a: a, store: storer, report: report}, nil
}

// Origin is the kind of Android that wrote some data.
type Origin struct {
	Runtime string
	Version string
	// Writer is the uid of the very Android, if that is known. Another that
	// gets the data is then given its own Android id, whatever the settings say.
	Writer string
	// Packed data is in an archive, and not in a volume that only its own runtime can read.
	Packed bool
}

// Fidelity is how archives of this origin are unpacked, and so how datadir.Verify is to check them.
func (o Origin) Fidelity() datadir.Fidelity {
	if o.Runtime == api.RuntimeSim {
		return datadir.Plain
	}
	return datadir.Exact
}

// fits refuses data that an Android of another kind could not boot on.
func (o Origin) fits(to Origin) error {
	release := func(version string) (n int) {
		_, _ = fmt.Sscanf(version, "%d", &n) // what is no number is older than any
		return n
	}
	switch {
	case o.Runtime != to.Runtime && (!o.Packed || o.Fidelity() != to.Fidelity()):
		return api.Errorf(api.CodeRefused, "the data is from the runtime %.40q, and an Android of the runtime %s cannot boot on it; use one of the same runtime", o.Runtime, to.Runtime)
	case release(o.Version) > release(to.Version):
		return api.Errorf(api.CodeRefused, "the data was written by Android %d, which Android %s cannot read; use one of version %[1]d or later", release(o.Version), to.Version)
	}
	return nil
}

// DataInfo describes an Android to whoever keeps a copy of its data.
type DataInfo struct {
	Origin
	ID   int
	UID  string
	Name string
	// Spec is as its owner wrote it. Serial and AndroidID are those in force.
	Spec              api.Spec
	Serial, AndroidID string
	Volume            string
	// Adopted data can be read, and never replaced.
	Adopted bool
	// Exists is false of an Android that has never had data.
	Exists bool
	// Running says that it runs, or will once it is let go.
	Running bool
}

func (info DataInfo) check() error {
	if info.Exists {
		return nil
	}
	return api.Errorf(api.CodeNotFound, "Android %d %w, as it has never run; `sf start %[1]d` first", info.ID, ErrNoData)
}

func (info DataInfo) source() runtime.Source {
	if info.Adopted {
		return runtime.Source{Volume: runtime.Volume{Name: info.Volume}}
	}
	return runtime.Source{Volume: runtime.Volume{Name: info.Volume, Owner: info.UID}}
}

// Info describes the Android as it is now.
func (d *Data) Info() DataInfo {
	rec := d.a.record()
	if d.own {
		rec.spec.DataVolume = ""
	}
	plan, adopted := rec.plan(d.a.farm.opts.Config()), rec.spec.DataVolume != ""
	return DataInfo{
		Origin: Origin{Runtime: rec.runtime, Version: plan.Version, Writer: rec.uid}, ID: rec.id, UID: rec.uid, Name: rec.name(), Spec: rec.spec,
		Serial: plan.Serial, AndroidID: plan.AndroidID, Volume: plan.Volume,
		Adopted: adopted, Exists: !rec.filling && (rec.started || adopted), Running: rec.running,
	}
}

// Lacking reports whether the Android has no data: it has never run, or its own volume is not here.
func (d *Data) Lacking(ctx context.Context) (bool, error) {
	info := d.Info()
	if info.Adopted || !info.Exists {
		return !info.Exists, nil
	}
	holds, err := d.store.Holds(ctx, info.source().Volume)
	return err == nil && !holds, err
}

// WhileStopped stops the Android for as long as do takes, and then brings it back
// as it was, even if do fails, ctx ends or the daemon is killed. It waits for the
// boot, whose failure the Android shows itself. Pack and Replace do all that
// themselves; inside do, they share one stop. Meanwhile the Android cannot be deleted.
func (d *Data) WhileStopped(ctx context.Context, do func() error) error {
	if d.a.record().running && !d.a.held() {
		d.report("stopping")
	}
	release, err := d.a.keepDown(ctx)
	if err != nil {
		return err
	}
	defer d.awaitReturn(ctx)
	defer release()
	return do()
}

// awaitReturn waits until the Android has booted, has failed to, or is kept down.
func (d *Data) awaitReturn(ctx context.Context) {
	a := d.a
	if a.record().running && !a.held() {
		d.report("starting again")
	}
	_ = a.await(ctx, func() bool { return a.session == nil || a.state == api.StateBooted || a.state == api.StateError })
}

// pinned returns the Android's volume, which stays until unpin is called.
func (d *Data) pinned() (info DataInfo, unpin func(), err error) {
	f := d.a.farm
	f.writing.Lock()
	defer f.writing.Unlock()
	info = d.Info()
	if err := info.check(); err != nil {
		return info, nil, err
	}
	return info, f.pin(info.Volume), nil
}

// read calls do while the Android's volume is at rest.
func (d *Data) read(ctx context.Context, do func(DataInfo) error) error {
	return d.WhileStopped(ctx, func() error {
		info, unpin, err := d.pinned()
		if err != nil {
			return err
		}
		defer unpin()
		return do(info)
	})
}

// Pack writes the data to w as a compressed tar archive. An error of w's is returned as it is.
func (d *Data) Pack(ctx context.Context, w io.Writer, c datadir.Compression) (stats datadir.Stats, err error) {
	err = d.read(ctx, func(info DataInfo) (err error) {
		d.report("packing its data")
		stats, err = d.store.Pack(ctx, info.source().Volume, w, c, d.report)
		return err
	})
	return stats, err
}

// Archive is what Pack wrote, or GNU tar, compressed or not.
type Archive struct {
	Origin
	// Reader is read to its end. If it fails, even there, nothing is swapped in.
	Reader io.Reader
	// Limit is the most that it may unpack to: the TarBytes that Pack returned.
	Limit int64
}

// Accepts refuses data that Replace would, before any is read.
func (d *Data) Accepts(from Origin) error {
	info := d.Info()
	if info.Adopted {
		return api.Errorf(api.CodeRefused, "Android %d runs on the adopted volume %s, which the farm never writes over; make a new Android from the data instead", info.ID, info.Volume)
	}
	return from.fits(info.Origin)
}

// Replace gives the Android other data. Until that is whole and on the disk, the
// Android keeps its own, and runs on.
func (d *Data) Replace(ctx context.Context, from Archive) error {
	if from.Limit <= 0 || from.Limit > math.MaxInt64/2 {
		return api.Errorf(api.CodeValidation, "the archive is refused: %d bytes cannot be its size", from.Limit)
	}
	_, err := d.replace(ctx, from.Origin, runtime.Source{Archive: from.Reader, Limit: from.Limit}, nil)
	return err
}

// replace calls lastChance, unless it is nil, when the new data is whole and the Android stopped.
func (d *Data) replace(ctx context.Context, origin Origin, from runtime.Source, lastChance func() error) (stats datadir.Stats, err error) {
	if err := d.Accepts(origin); err != nil {
		return stats, err
	}
	rec := d.a.record()
	next := rec.ownVolume()
	d.report("copying the data")
	if !rec.filling {
		next.Name = d.store.NameVolume(fmt.Sprintf("data-%d-%s", rec.id, newUID()[:8]))
	}
	err = d.a.farm.fillLoose(ctx, next, from, d.report, func(filled datadir.Stats) error {
		if stats = filled; rec.filling { // it has no data to lose, and goes with its volume unless this works
			return d.swap(ctx, origin, next)
		}
		return d.WhileStopped(ctx, func() error {
			if lastChance != nil {
				if err := lastChance(); err != nil {
					return err
				}
			}
			// Its containers name the old volume.
			if err := d.a.order(ctx, change{Action: actionDismantle}); err != nil {
				return err
			}
			return d.swap(ctx, origin, next)
		})
	})
	return stats, err
}

// swap makes a filled volume the Android's own.
func (d *Data) swap(ctx context.Context, origin Origin, next volume) error {
	a, f := d.a, d.a.farm
	if err := context.Cause(ctx); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	old, err := d.commit(ctx, origin, next)
	if err != nil {
		return err
	}
	plan := a.record().plan(f.opts.Config())
	if err := d.store.Assign(ctx, plan, origin.Writer != "" && origin.Writer != plan.UID); err != nil {
		a.note(slog.LevelWarn, "cannot note that it has a volume: %v", failure.Describe(err))
	}
	if old != next {
		a.note(slog.LevelInfo, "its data was replaced")
		f.sweep(old.Name)
	}
	return nil
}

func (d *Data) commit(ctx context.Context, origin Origin, next volume) (old volume, err error) {
	a, f := d.a, d.a.farm
	f.writing.Lock()
	defer f.writing.Unlock()
	if f.byID(a.id) != a {
		return old, deleted(a.id)
	}
	if err := d.Accepts(origin); err != nil { // its spec may have changed
		return old, err
	}
	rec := a.record()
	old = rec.ownVolume()
	rec.volume, rec.started, rec.filling = next.Name, true, false
	err = store.Tx(ctx, f.opts.DB, func(tx *sql.Tx) error {
		// In this order, as the two are one in an Android that is new.
		return cmp.Or(rec.save(tx), loosen(tx, old), unloosen(tx, next))
	})
	if err == nil {
		a.update(func() { a.rec, a.state = rec, api.StateStopped })
	}
	return old, err
}
