package server

import (
	"maps"
	"sync"
	"time"
)

const (
	failureWindow = time.Minute
	// maxAddresses bounds the memory that wrong tokens from many addresses can take.
	maxAddresses = 10_000
)

// failures counts wrong tokens per client address.
type failures struct {
	mu     sync.Mutex
	counts map[string]failureCount
}

type failureCount struct {
	n     int
	until time.Time
}

// add counts one, and returns how many there are in the present window. The one
// that reaches the limit starts the window anew, so a refusal lasts a full minute.
func (f *failures) add(address string, limit int) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	now := time.Now()
	if len(f.counts) >= maxAddresses {
		maps.DeleteFunc(f.counts, func(_ string, c failureCount) bool { return now.After(c.until) })
	}
	if f.counts == nil || len(f.counts) >= maxAddresses {
		f.counts = map[string]failureCount{}
	}
	c := f.counts[address]
	if now.After(c.until) {
		c.n = 0
	}
	if c.n++; c.n == 1 || c.n == limit {
		c.until = now.Add(failureWindow)
	}
	f.counts[address] = c
	return c.n
}
