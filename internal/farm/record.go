package farm

import (
	"cmp"
	"context"
	"database/sql"
	"strconv"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/redroid"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/store"
	"github.com/superfarm/superfarm/internal/runtime"
)

// record is what is wanted of an Android, as the table androids has it. Its
// slices and maps are replaced, never changed, so a copy is a snapshot.
type record struct {
	id       int
	runtime  string
	source   string
	uid      string // 32 hex digits
	volume   string
	spec     api.Spec
	reverses []api.Reverse
	running  bool
	started  bool
	filling  bool // data is still to be copied into it
	created  time.Time
}

func (r record) name() string { return cmp.Or(r.spec.Name, "android-"+strconv.Itoa(r.id)) }

// plan fills in what the spec leaves to the farm.
func (r record) plan(cfg *config.Config) runtime.Plan {
	serial, androidID := r.identity()
	screen, isPreset := redroid.ScreenOf(cmp.Or(r.spec.Device.Profile, cfg.Device.Profile))
	if !isPreset {
		screen = api.ScreenSize{Width: cfg.Android.Width, Height: cfg.Android.Height, DPI: cfg.Android.DPI}
	}
	return runtime.Plan{
		ID:        r.id,
		UID:       r.uid,
		Source:    r.source,
		Volume:    cmp.Or(r.spec.DataVolume, r.volume),
		OwnVolume: r.volume,
		Version:   cmp.Or(r.spec.AndroidVersion, cfg.Android.DefaultVersion),
		Screen: api.ScreenSize{
			Width:  valueOr(r.spec.Width, screen.Width),
			Height: valueOr(r.spec.Height, screen.Height),
			DPI:    valueOr(r.spec.DPI, screen.DPI),
			FPS:    valueOr(r.spec.FPS, cfg.Android.FPS),
		},
		Serial:    serial,
		AndroidID: androidID,
		Faults:    r.spec.Sim.Faults,
		Spec:      r.spec,
	}
}

func (r record) identity() (serial, androidID string) {
	return cmp.Or(r.spec.Device.Serial, "SF"+strings.ToUpper(r.uid[:10])), cmp.Or(r.spec.Device.AndroidID, r.uid[16:])
}

func valueOr[T any](p *T, otherwise T) T {
	if p == nil {
		return otherwise
	}
	return *p
}

func loadRecords(ctx context.Context, db *sql.DB) ([]record, error) {
	var records []record
	err := store.Each(ctx, db, func(rows *sql.Rows) error {
		var r record
		err := rows.Scan(&r.id, &r.runtime, &r.source, &r.uid, &r.volume, store.JSON{V: &r.spec}, store.JSON{V: &r.reverses},
			&r.running, &r.started, &r.filling, store.Time{V: &r.created})
		records = append(records, r)
		return err
	}, `SELECT id, runtime, source, uid, volume, spec, reverses, running, started, filling, created FROM androids ORDER BY id`)
	return records, err
}

// saveRecords stores all of the records or none.
func saveRecords(ctx context.Context, db *sql.DB, records ...record) error {
	return store.Tx(ctx, db, func(tx *sql.Tx) error {
		for _, r := range records {
			if err := r.save(tx); err != nil {
				return err
			}
		}
		return nil
	})
}

func (r record) save(tx *sql.Tx) error {
	_, err := tx.Exec(`
		INSERT INTO androids (id, runtime, source, uid, volume, spec, reverses, running, started, filling, created)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT (id) DO UPDATE SET volume = excluded.volume,
			spec = excluded.spec, reverses = excluded.reverses, running = excluded.running, started = excluded.started, filling = excluded.filling`,
		r.id, r.runtime, r.source, r.uid, r.volume, store.JSON{V: r.spec}, store.JSON{V: r.reverses},
		r.running, r.started, r.filling, store.Time{V: &r.created})
	return err
}

func deleteRecord(ctx context.Context, db *sql.DB, id int) error {
	return store.Exec(ctx, db, `DELETE FROM androids WHERE id = ?`, id)
}
