package farm

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/hex"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/superfarm/superfarm/internal/android/datadir"
	"github.com/superfarm/superfarm/internal/platform/failure"
	"github.com/superfarm/superfarm/internal/platform/store"
	"github.com/superfarm/superfarm/internal/runtime"
)

// No volume is written over. Data is replaced by filling a new volume and naming
// it in one commit. Before that commit the new one is loose, and after it the old
// one, so whenever the daemon dies the next one knows what to remove. A volume
// that merely has no Android, as after `sf rm --keep-data`, is not loose.

// sweepPause is between attempts to remove loose volumes that would not go.
const sweepPause = time.Minute

// volume is a volume of some runtime.
type volume struct {
	runtime string
	runtime.Volume
}

func (r record) ownVolume() volume {
	return volume{r.runtime, runtime.Volume{Name: r.volume, Owner: r.uid, Android: r.id, Nodes: r.spec.NodeSelector}}
}

func newUID() string {
	var uid [16]byte
	rand.Read(uid[:])
	return hex.EncodeToString(uid[:])
}

func loosen(tx *sql.Tx, v volume) error {
	_, err := tx.Exec(`INSERT OR REPLACE INTO loose_volumes (runtime, name, owner) VALUES (?, ?, ?)`, v.runtime, v.Name, v.Owner)
	return err
}

func unloosen(tx *sql.Tx, v volume) error {
	_, err := tx.Exec(`DELETE FROM loose_volumes WHERE runtime = ? AND name = ? AND owner = ?`, v.runtime, v.Name, v.Owner)
	return err
}

// isLoose reports whether a volume is due to be removed, or may be. It needs f.writing.
func (f *Farm) isLoose(runtime, name string) bool {
	var loose bool
	err := f.opts.DB.QueryRowContext(f.life, `SELECT EXISTS (SELECT 1 FROM loose_volumes WHERE runtime = ? AND name = ?)`, runtime, name).Scan(&loose)
	return loose || err != nil
}

// pin keeps a volume from being swept while it is read or filled. It needs
// f.writing, and the function that it returns needs that to be free.
func (f *Farm) pin(name string) (unpin func()) {
	f.pins[name]++
	return sync.OnceFunc(func() {
		f.writing.Lock()
		if f.pins[name]--; f.pins[name] == 0 {
			delete(f.pins, name)
		}
		f.writing.Unlock()
		f.sweep(name)
	})
}

// fillLoose fills a new volume, and calls commit, which must unloosen it.
func (f *Farm) fillLoose(ctx context.Context, v volume, from runtime.Source, report func(string), commit func(datadir.Stats) error) error {
	f.writing.Lock()
	unpin := f.pin(v.Name)
	f.writing.Unlock()
	defer unpin()
	if err := store.Tx(ctx, f.opts.DB, func(tx *sql.Tx) error { return loosen(tx, v) }); err != nil {
		return err
	}
	stats, err := f.runtimes[v.runtime].(runtime.Storer).Fill(ctx, v.Volume, from, report)
	if err != nil {
		return err
	}
	return commit(stats)
}

// sweep removes the loose volume with a name, if there is one and it is idle.
func (f *Farm) sweep(name string) {
	if !f.sweepNow(name) {
		select {
		case f.unswept <- struct{}{}:
		default:
		}
	}
}

// keepSweeping removes what the last daemon left, and whatever would not go at once.
func (f *Farm) keepSweeping() {
	for {
		if f.sweepNow("") {
			select {
			case <-f.unswept:
			case <-f.life.Done():
			}
		}
		if !sleep(f.life, sweepPause, nil) {
			return
		}
	}
}

// sweepNow is sweep for one name or, given none, for all. It reports whether that worked.
func (f *Farm) sweepNow(name string) bool {
	loose, err := f.idleLoose(name)
	for _, v := range loose {
		storer, ok := f.runtimes[v.runtime].(runtime.Storer)
		if !ok {
			continue
		}
		dropped := storer.Drop(f.life, v.Volume)
		if dropped == nil {
			dropped = store.Tx(f.life, f.opts.DB, func(tx *sql.Tx) error { return unloosen(tx, v) })
		}
		err = errors.Join(err, dropped)
	}
	if err != nil && f.life.Err() == nil {
		f.opts.Log.Warn("cannot remove a volume that is no longer used, and will try again", "error", failure.Describe(err))
	}
	return err == nil
}

func (f *Farm) idleLoose(name string) (loose []volume, err error) {
	f.writing.Lock()
	defer f.writing.Unlock()
	err = store.Each(f.life, f.opts.DB, func(rows *sql.Rows) error {
		var v volume
		if err := rows.Scan(&v.runtime, &v.Name, &v.Owner); err != nil {
			return err
		}
		// A new Android may still be waiting for it, or a commit that seemed to fail may have held.
		named := f.snapshotIn(v.Name) != "" || slices.ContainsFunc(f.all(), func(a *android) bool {
			rec := a.record()
			return rec.volume == v.Name || rec.spec.DataVolume == v.Name
		})
		if !named && f.pins[v.Name] == 0 {
			loose = append(loose, v)
		}
		return nil
	}, `SELECT runtime, name, owner FROM loose_volumes WHERE ? IN ('', name)`, name)
	return loose, err
}
