package task

import (
	"context"
	"database/sql"
	"maps"
	"slices"
	"sync"

	"github.com/superfarm/superfarm/internal/platform/store"
)

// maxRecent is a page of the history that is asked for again and again.
const maxRecent = 10

// recent has the newest ended tasks that were read. They never change, no id is
// used again, and on a large farm each is thousands of rows.
type recent struct {
	mu      sync.Mutex
	records map[int64]*record
}

// load is the function of that name, but what it returns is shared: change none of it.
// The database still says which tasks there are.
func (c *recent) load(ctx context.Context, db *sql.DB, where string, args ...any) ([]*record, error) {
	var ids, missing []int64
	if err := store.Each(ctx, db, func(rows *sql.Rows) error {
		ids = append(ids, 0)
		return rows.Scan(&ids[len(ids)-1])
	}, `SELECT id FROM tasks WHERE `+where, args...); err != nil {
		return nil, err
	}
	found := map[int64]*record{}
	c.mu.Lock()
	for _, id := range ids {
		if found[id] = c.records[id]; found[id] == nil {
			missing = append(missing, id)
		}
	}
	c.mu.Unlock()
	if len(missing) > 0 {
		read, err := load(ctx, db, `id IN (SELECT value FROM json_each(?))`, store.JSON{V: missing})
		if err != nil {
			return nil, err
		}
		for _, r := range read {
			found[r.id] = r
			c.keep(r)
		}
	}
	var records []*record
	for _, id := range ids {
		if r := found[id]; r != nil { // or it was pruned meanwhile
			records = append(records, r)
		}
	}
	return records, nil
}

func (c *recent) keep(r *record) {
	if !r.state.Ended() {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.records == nil {
		c.records = map[int64]*record{}
	}
	if c.records[r.id] = r; len(c.records) > maxRecent {
		delete(c.records, slices.Min(slices.Collect(maps.Keys(c.records))))
	}
}
