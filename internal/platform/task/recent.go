package task

import (
	"maps"
	"slices"
	"sync"

	"github.com/superfarm/superfarm/api"
)

// maxRecent is a page of the history that is asked for again and again.
const maxRecent = 10

// recent has the results of the newest ended tasks that were read. They never change,
// no id is used again, and on a large farm each is thousands of rows.
type recent struct {
	mu      sync.Mutex
	results map[int64]map[int]api.Result
}

func (c *recent) get(id int64) map[int]api.Result {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.results[id]
}

func (c *recent) put(id int64, results map[int]api.Result) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.results == nil {
		c.results = map[int64]map[int]api.Result{}
	}
	if c.results[id] = results; len(c.results) > maxRecent {
		delete(c.results, slices.Min(slices.Collect(maps.Keys(c.results))))
	}
}
