// Package places shares a limited number of places among those who want some.
package places

import "sync"

// Places counts who holds how many. The zero value has none taken.
type Places struct {
	mu    sync.Mutex
	taken int
	held  map[string]int
}

// Take gives a holder a place, unless limit are taken. One who holds none gets
// a place all the same, so that nobody can shut the others out.
func (p *Places) Take(holder string, limit int) (leave func(), ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.taken >= limit && p.held[holder] > 0 {
		return nil, false
	}
	if p.held == nil {
		p.held = map[string]int{}
	}
	p.taken++
	p.held[holder]++
	return sync.OnceFunc(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.taken--
		if p.held[holder]--; p.held[holder] == 0 {
			delete(p.held, holder)
		}
	}), true
}
