package atlas

import (
	"maps"
	"slices"
	"sync"
)

// A map that outgrows these learns nothing more of that kind, but for its aims, of which the oldest goes.
const (
	maxPages = 2000
	maxMoves = 200 // of a page
	maxWords = 300 // of a page
	maxAims  = 200
)

// Map is what is known of one version of an app. The zero value knows nothing,
// and is safe for concurrent use.
type Map struct {
	mu    sync.Mutex
	known known
}

type known struct {
	Pages map[ID]*page `json:"pages"`
	Aims  []*aim       `json:"aims"`
}

type page struct {
	Words []ID          `json:"words"`
	Moves map[ID]Result `json:"moves"`
}

// aim is what holds for one goal only.
type aim struct {
	ID ID `json:"id"`
	// Nowhere counts how often each move was taken back.
	Nowhere map[ID]int `json:"nowhere"`
	Route   []Move     `json:"route"`
}

// Move is an action on a page.
type Move struct {
	Page ID `json:"page"`
	// ID is of both.
	ID ID `json:"id"`
}

// Result is what a move last did.
type Result struct {
	// To is the page that it led to.
	To ID `json:"to"`
	// Idle holds the views in which it changed nothing.
	Idle []ID `json:"idle,omitempty"`
	// Works says that it has changed something at least once.
	Works bool `json:"works,omitempty"`
	// Leaves says that it led out of the app.
	Leaves bool `json:"leaves,omitempty"`
}

// page returns a page that is not kept if the map is full.
func (m *Map) page(id ID) *page {
	p := m.known.Pages[id]
	if p == nil {
		p = &page{}
		if m.known.Pages == nil {
			m.known.Pages = map[ID]*page{}
		}
		if len(m.known.Pages) < maxPages {
			m.known.Pages[id] = p
		}
	}
	return p
}

func (m *Map) aim(id ID) *aim {
	if i := slices.IndexFunc(m.known.Aims, func(a *aim) bool { return a.ID == id }); i >= 0 {
		return m.known.Aims[i]
	}
	a := &aim{ID: id}
	m.known.Aims = append(m.known.Aims[max(0, len(m.known.Aims)+1-maxAims):], a)
	return a
}

// Saw notes words that a page shows.
func (m *Map) Saw(id ID, words []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	p := m.page(id)
	for _, word := range words {
		if w := Digest(word); len(p.Words) < maxWords && !slices.Contains(p.Words, w) {
			p.Words = append(p.Words, w)
		}
	}
}

// Note records what a move did. leaves says that it led out of the app.
func (m *Map) Note(move Move, from, to Screen, leaves bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	p := m.page(move.Page)
	r, seen := p.Moves[move.ID]
	if !seen && len(p.Moves) >= maxMoves {
		return
	}
	r.Idle = slices.DeleteFunc(slices.Clone(r.Idle), func(view ID) bool { return view == from.View })
	if from == to {
		r.Idle = append(r.Idle[max(0, len(r.Idle)-15):], from.View)
	} else {
		r.To, r.Works, r.Leaves = to.Page, true, leaves
	}
	if p.Moves == nil {
		p.Moves = map[ID]Result{}
	}
	p.Moves[move.ID] = r
}

// Result returns what a move did, or the zero value if it was never made.
func (m *Map) Result(move Move) Result {
	m.mu.Lock()
	defer m.mu.Unlock()
	if p := m.known.Pages[move.Page]; p != nil {
		return p.Moves[move.ID]
	}
	return Result{}
}

// Beyond returns, for each of the words that a move is known to lead to, how many
// pages lie before it. It looks so many pages deep, and not through those to avoid.
func (m *Map) Beyond(move Move, words []string, depth int, avoid []ID) map[string]int {
	m.mu.Lock()
	defer m.mu.Unlock()
	found, seen := map[string]int{}, append(slices.Clone(avoid), move.Page)
	var moves []Result
	if p := m.known.Pages[move.Page]; p != nil {
		moves = append(moves, p.Moves[move.ID])
	}
	for distance := range depth {
		var next []Result
		for _, r := range moves {
			p := m.known.Pages[r.To]
			if p == nil || r.Leaves || slices.Contains(seen, r.To) {
				continue
			}
			seen, next = append(seen, r.To), slices.AppendSeq(next, maps.Values(p.Moves))
			for _, word := range words {
				if _, nearer := found[word]; !nearer && slices.Contains(p.Words, Digest(word)) {
					found[word] = distance
				}
			}
		}
		moves = next
	}
	return found
}

// TookBack notes that a move brought an aim no nearer.
func (m *Map) TookBack(goal ID, move Move) {
	m.mu.Lock()
	defer m.mu.Unlock()
	a := m.aim(goal)
	if a.Nowhere == nil {
		a.Nowhere = map[ID]int{}
	}
	if len(a.Nowhere) < maxMoves {
		a.Nowhere[move.ID]++
	}
}

// Nowhere returns how often a move has brought an aim no nearer.
func (m *Map) Nowhere(goal ID, move Move) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.aim(goal).Nowhere[move.ID]
}

// Reached notes a verified way to an aim. It replaces the last, which may have stopped working.
func (m *Map) Reached(goal ID, route []Move) {
	m.mu.Lock()
	defer m.mu.Unlock()
	a := m.aim(goal)
	a.Route = slices.Clone(route)
	for _, move := range route {
		delete(a.Nowhere, move.ID)
	}
}

// Route returns the verified way to an aim, if one is known.
func (m *Map) Route(goal ID) []Move {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.aim(goal).Route)
}
