package ui

import "time"

// changed releases the lock after whatever may have changed the screen or the clipboard.
func (m *Manager) changed() {
	if m.watched != nil {
		close(m.watched)
		m.watched = nil
	}
	m.mu.Unlock()
}

// Changes returns a channel that is closed when a call may next have changed the
// screen or the clipboard. Take it before looking.
func (m *Manager) Changes() <-chan struct{} {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.watched == nil {
		m.watched = make(chan struct{})
	}
	return m.watched
}

// StillUntil returns when a picture that was rendered at t goes stale by itself:
// at once during an animation, and at the latest when the clock moves on.
func (m *Manager) StillUntil(t time.Time) time.Time {
	m.mu.Lock()
	defer m.mu.Unlock()
	minute := t.Truncate(time.Minute).Add(time.Minute)
	switch {
	case m.settles.After(t):
		return t
	case m.due.After(t) && m.due.Before(minute):
		return m.due
	}
	return minute
}
