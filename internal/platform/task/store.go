package task

import (
	"context"
	"database/sql"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/store"
)

// ending is how and when a task ended.
type ending struct {
	state api.TaskState
	err   string
	at    time.Time
}

// minAge keeps an ended task past the limit on their number, for long enough
// that whoever started it can read it however busy the farm is.
const minAge = time.Minute

func insert(ctx context.Context, db *sql.DB, r *record, also func(*sql.Tx, int64) error) error {
	var params store.JSON
	if r.params != nil {
		params.V = r.params
	}
	return store.Tx(ctx, db, func(tx *sql.Tx) error {
		result, err := tx.Exec(
			`INSERT INTO tasks (kind, title, owner, private, targets, params, state, error, created, finished) VALUES (?, ?, ?, ?, ?, ?, ?, '', ?, 0)`,
			r.kind, r.title, r.owner, r.private, store.JSON{V: r.targets}, params, r.state, store.Time{V: &r.created})
		if err != nil {
			return err
		}
		if r.id, err = result.LastInsertId(); err != nil || also == nil {
			return err
		}
		return also(tx, r.id)
	})
}

// markCancelled leaves the error for a Reviver to see, and no params to resume with.
func markCancelled(ctx context.Context, db *sql.DB, id int64) error {
	return store.Exec(ctx, db, `UPDATE tasks SET params = NULL, error = ? WHERE id = ? AND state = ?`, ErrCancelled.Message, id, api.TaskRunning)
}

// save stores results and, if end is not nil, ends the task and drops all but
// the keep tasks that ended last.
func save(ctx context.Context, db *sql.DB, id int64, outcomes []outcome, end *ending, keep int) error {
	return store.Tx(ctx, db, func(tx *sql.Tx) error {
		add, err := tx.Prepare(`INSERT OR REPLACE INTO task_results (task, android, ok, code, detail, output) VALUES (?, ?, ?, ?, ?, ?)`)
		if err != nil {
			return err
		}
		defer add.Close()
		for _, o := range outcomes {
			var output store.JSON
			if o.output != nil {
				output.V = o.output
			}
			if _, err := add.Exec(id, o.android, o.result.OK, o.result.Code, o.result.Detail, output); err != nil {
				return err
			}
		}
		if end == nil {
			return nil
		}
		if _, err := tx.Exec(`UPDATE tasks SET state = ?, error = ?, finished = ? WHERE id = ?`, end.state, end.err, store.Time{V: &end.at}, id); err != nil {
			return err
		}
		_, err = tx.Exec(`DELETE FROM tasks WHERE finished < ? AND id IN (SELECT id FROM tasks WHERE finished > 0 ORDER BY finished DESC, id DESC LIMIT -1 OFFSET ?)`,
			end.at.Add(-minAge).UnixMilli(), keep)
		return err
	})
}

// load returns the tasks that a WHERE clause picks, with their results.
func load(ctx context.Context, db *sql.DB, where string, args ...any) ([]*record, error) {
	var records []*record
	byID := map[int64]*record{}
	ids := []int64{}
	err := store.Each(ctx, db, func(rows *sql.Rows) error {
		r := &record{results: map[int]api.Result{}}
		err := rows.Scan(&r.id, &r.kind, &r.title, &r.owner, &r.private, store.JSON{V: &r.targets}, store.JSON{V: &r.params},
			&r.state, &r.err, store.Time{V: &r.created}, store.Time{V: &r.finished})
		records, ids, byID[r.id] = append(records, r), append(ids, r.id), r
		return err
	}, `SELECT id, kind, title, owner, private, targets, params, state, error, created, finished FROM tasks WHERE `+where, args...)
	if err != nil {
		return nil, err
	}
	err = store.Each(ctx, db, func(rows *sql.Rows) error {
		var id int64
		var android int
		var result api.Result
		if err := rows.Scan(&id, &android, &result.OK, &result.Code, &result.Detail); err != nil {
			return err
		}
		byID[id].results[android] = result
		return nil
	}, `SELECT task, android, ok, code, detail FROM task_results WHERE task IN (SELECT value FROM json_each(?))`, store.JSON{V: ids})
	return records, err
}

func loadOutputs(ctx context.Context, db *sql.DB, id int64) (map[int]api.Output, error) {
	outputs := map[int]api.Output{}
	err := store.Each(ctx, db, func(rows *sql.Rows) error {
		var android int
		var output api.Output
		if err := rows.Scan(&android, store.JSON{V: &output}); err != nil {
			return err
		}
		outputs[android] = output
		return nil
	}, `SELECT android, output FROM task_results WHERE task = ? AND output IS NOT NULL`, id)
	return outputs, err
}
