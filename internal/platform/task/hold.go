package task

import "slices"

// turn is a task's place in the line for one Android's screen.
//
// A task joins all its lines at once, so every line has the same order, and two
// tasks can never each be waiting for what the other holds.
type turn struct {
	run     *run
	granted chan struct{}
	wanted  chan struct{} // closed once it is granted and another waits behind it
}

// noTurn is that of a job which does not need the screen.
var noTurn = func() *turn {
	t := &turn{granted: make(chan struct{})}
	close(t.granted)
	return t
}()

// Holder returns the id of the task that holds an Android, or "".
func (m *Manager) Holder(android int) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if r := m.holder(android); r != nil {
		return FormatID(r.id)
	}
	return ""
}

// Turn is closed once the job holds its Android's screen. Only under Spec.Queue
// is that not so from the start.
func (j *Job) Turn() <-chan struct{} { return j.turn.granted }

// Wanted is closed when another task waits for the Android that the job holds.
func (j *Job) Wanted() <-chan struct{} { return j.turn.wanted }

// Release lets go of the Android, or of its place in line, before the job ends.
func (j *Job) Release() { j.release() }

func closed(c chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// The rest of this file needs Manager.mu.

func (m *Manager) holder(android int) *run {
	if r := m.holds[hold{android, HoldLife}]; r != nil {
		return r
	}
	return m.holds[hold{android, HoldScreen}]
}

// take gives a task its hold on an Android, or its place in line.
func (m *Manager) take(r *run, android int) {
	switch r.hold {
	case HoldLife:
		m.holds[hold{android, HoldLife}] = r
		m.Events.AndroidChanged(android)
	case HoldScreen:
		t := &turn{run: r, granted: make(chan struct{}), wanted: make(chan struct{})}
		r.turns[android], m.lines[android] = t, append(m.lines[android], t)
		m.advance(android)
	}
}

// release undoes take. It may be called again.
func (m *Manager) release(r *run, android int) {
	if key := (hold{android, r.hold}); m.holds[key] == r {
		delete(m.holds, key)
		m.Events.AndroidChanged(android)
	}
	m.lines[android] = slices.DeleteFunc(m.lines[android], func(t *turn) bool { return t.run == r })
	m.advance(android)
}

// advance hands a free Android to the first in line.
func (m *Manager) advance(android int) {
	if line := m.lines[android]; len(line) > 0 && m.holder(android) == nil {
		m.holds[hold{android, HoldScreen}], m.lines[android] = line[0].run, line[1:]
		close(line[0].granted)
		m.Events.AndroidChanged(android)
	}
	if len(m.lines[android]) == 0 {
		delete(m.lines, android)
	} else if r := m.holds[hold{android, HoldScreen}]; r != nil && !closed(r.turns[android].wanted) {
		close(r.turns[android].wanted)
	}
}

// Idle reports whether no task has work left on an Android.
func (m *Manager) Idle(android int) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, r := range m.live {
		if _, done := r.results[android]; !done && !closed(r.ended) && slices.Contains(r.targets, android) {
			return false
		}
	}
	return m.holder(android) == nil
}

// IfIdle calls do if all of some Androids are idle, and lets no task start meanwhile.
func (m *Manager) IfIdle(androids []int, do func()) bool {
	m.starting.Lock()
	defer m.starting.Unlock()
	if slices.ContainsFunc(androids, func(id int) bool { return !m.Idle(id) }) {
		return false
	}
	do()
	return true
}
