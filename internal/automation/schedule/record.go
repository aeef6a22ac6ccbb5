package schedule

import (
	"context"
	"database/sql"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/store"
)

func formatID(n int64) string { return "s" + strconv.FormatInt(n, 10) }

// rowOf returns the row that an id names, or 0, which is none.
func rowOf(id string) int64 {
	n, _ := strconv.ParseInt(strings.TrimPrefix(strings.ToLower(id), "s"), 10, 64)
	return n
}

// load returns the schedules that fit a condition, oldest first.
func load(ctx context.Context, db *sql.DB, where string, args ...any) ([]api.Schedule, error) {
	list := []api.Schedule{}
	err := store.Each(ctx, db, func(rows *sql.Rows) error {
		var sc api.Schedule
		var row int64
		err := rows.Scan(&row, &sc.Owner, store.Time{V: &sc.Created}, store.JSON{V: &sc.ScheduleTerms}, &sc.Enabled,
			store.Time{V: &sc.Next}, store.JSON{V: &sc.ScheduleHistory})
		sc.ID = formatID(row)
		list = append(list, sc)
		return err
	}, `SELECT id, owner, created, terms, enabled, due, history FROM schedules WHERE `+where+` ORDER BY id`, args...)
	return list, err
}

// insert stores a new schedule and gives it its id.
func insert(ctx context.Context, db *sql.DB, sc *api.Schedule) error {
	return store.Tx(ctx, db, func(tx *sql.Tx) error {
		var all, own int
		if err := tx.QueryRow(`SELECT count(*), count(*) FILTER (WHERE owner = ?) FROM schedules`, sc.Owner).Scan(&all, &own); err != nil {
			return err
		}
		if all >= maxSchedules || own >= maxEach {
			return api.Errorf(api.CodeRefused, "the limit is %d schedules for one token, and %d for the farm; remove some", maxEach, maxSchedules)
		}
		var row int64
		err := tx.QueryRow(`INSERT INTO schedules (owner, created, terms, enabled, due, history) VALUES (?, ?, ?, ?, ?, ?) RETURNING id`,
			sc.Owner, store.Time{V: &sc.Created}, store.JSON{V: sc.ScheduleTerms}, sc.Enabled, store.Time{V: &sc.Next}, store.JSON{V: sc.ScheduleHistory}).Scan(&row)
		sc.ID = formatID(row)
		return err
	})
}

// save announces only what it has stored: listing tries a failed one again, and must not cause more listing.
func (s *Service) save(ctx context.Context, sc *api.Schedule) error {
	err := store.Exec(ctx, s.opts.DB, `UPDATE schedules SET terms = ?, enabled = ?, due = ?, history = ? WHERE id = ?`,
		store.JSON{V: sc.ScheduleTerms}, sc.Enabled, store.Time{V: &sc.Next}, store.JSON{V: sc.ScheduleHistory}, rowOf(sc.ID))
	if err == nil {
		s.opts.Events.Changed(api.TopicSchedules)
	}
	return err
}

func remove(ctx context.Context, db *sql.DB, id string) error {
	return store.Exec(ctx, db, `DELETE FROM schedules WHERE id = ?`, rowOf(id))
}

// Stored returns the schedules in a farm's database.
func Stored(ctx context.Context, db *sql.DB) ([]api.Schedule, error) { return load(ctx, db, `true`) }
