package catalog

import (
	"context"
	"database/sql"
	"errors"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/store"
)

// Store is the values and pools as a run on one Android sees them. It is an engine.Store.
type Store struct {
	service *Service
	android int
}

// Store returns the store of an Android.
func (s *Service) Store(android int) Store { return Store{s, android} }

// changeValues runs a transaction that changes values or pools, and announces it.
func (s *Service) changeValues(ctx context.Context, change func(*sql.Tx) error) error {
	err := store.Tx(ctx, s.opts.DB, change)
	if err == nil {
		s.opts.Events.Changed(api.TopicValues)
	}
	return err
}

// Value returns the Android's own value of a name, or else the shared one.
func (s Store) Value(ctx context.Context, name string) (string, bool, error) {
	var value sql.NullString
	err := s.service.opts.DB.QueryRowContext(context.WithoutCancel(ctx), `SELECT coalesce(
		(SELECT value FROM android_values WHERE android = ?1 AND name = ?2),
		(SELECT value FROM shared_values WHERE name = ?2))`, s.android, name).Scan(&value)
	return value.String, value.Valid, err
}

// Take issues the oldest line of a pool. The line is struck off, on the disk,
// before anyone learns it: a crash can lose a line, but not issue it twice.
func (s Store) Take(ctx context.Context, pool string) (string, error) {
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	var line string
	err := s.service.changeValues(ctx, func(tx *sql.Tx) error {
		var id int64
		if err := tx.QueryRow(`SELECT id, line FROM pool_lines WHERE pool = ? AND line IS NOT NULL ORDER BY id LIMIT 1`, pool).Scan(&id, &line); err != nil {
			return err
		}
		_, err := tx.Exec(`UPDATE pool_lines SET line = NULL WHERE id = ?`, id)
		return err
	})
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return "", api.Errorf(api.CodeConflict, "the pool %s has no line left; fill it with `sf auto values pool-add %[1]s FILE`", pool)
	case err != nil:
		return "", err
	}
	return line, nil
}

// Stocked returns, for flow.Inputs, whether each one of some Androids finds a
// value of a name, and whether a pool has a line left.
func (s *Service) Stocked(ctx context.Context, androids []int) (stored, pool func(name string) bool, err error) {
	shared, err := s.sharedValues(ctx)
	if err != nil {
		return nil, nil, err
	}
	own, err := s.androidValues(ctx, func(id int) bool { return slices.Contains(androids, id) })
	if err != nil {
		return nil, nil, err
	}
	filled := map[string]string{}
	err = store.Each(ctx, s.opts.DB, collect(filled), `SELECT name, '' FROM pools WHERE EXISTS (SELECT 1 FROM pool_lines WHERE pool = name AND line IS NOT NULL)`)
	if err != nil {
		return nil, nil, err
	}
	stored = func(name string) bool {
		lacks := func(id int) bool { return !has(own[id], name) }
		return has(shared, name) || len(androids) > 0 && !slices.ContainsFunc(androids, lacks)
	}
	return stored, func(name string) bool { return has(filled, name) }, nil
}

func has(values map[string]string, name string) bool {
	_, ok := values[name]
	return ok
}
