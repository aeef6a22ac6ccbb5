package teach

import (
	"slices"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

const (
	// maxTypings is how many texts the daemon remembers. It then forgets the oldest.
	maxTypings = 5000
	// maxOwn is how many of the apps' own labels it remembers. It then starts again.
	maxOwn = 50_000
)

// typing is a text that was typed during a recording.
type typing struct {
	value string
	pkg   string // the app that got it, and may show it again

	// These are cleared when the step is undone or its recording deleted. The app
	// still has the text then, so it is still kept out of the files.
	dataset, recording string
	step               int
	name               string
	// casual is set for a text that is no secret, and got its name from its field.
	casual bool
	secret bool

	owner string
	at    time.Time
}

func (t typing) of(r api.RecordingInfo) bool { return t.dataset == r.Dataset && t.recording == r.ID }

// memory holds what was typed, until the daemon stops: to know it when an app
// repeats it, and for its owner's replay.
type memory struct {
	mu      sync.Mutex
	typings []typing // oldest first
	// own holds labels that an app showed before anything like them was typed.
	// "Rename note" is still the app's after a note has been called "rename".
	own map[appLabel]bool
}

type appLabel struct{ pkg, text string }

// notice remembers the labels of a screen under the veil as their app's own.
func (m *memory) notice(safe *uitree.Tree) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.own == nil || len(m.own) > maxOwn {
		m.own = map[appLabel]bool{}
	}
	for _, n := range safe.Nodes {
		if element.HasLabel(n) && len(n.Text)+len(n.Desc) <= maxLabel {
			m.own[labelOf(n)] = true
		}
	}
}

func labelOf(n *uitree.Node) appLabel { return appLabel{n.Package, n.Text + "\x00" + n.Desc} }

func (m *memory) isOwn(n *uitree.Node) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.own[labelOf(n)] && !inField(n)
}

func (m *memory) add(t typing) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.typings = append(slices.Delete(m.typings, 0, max(0, len(m.typings)+1-maxTypings)), t)
}

// detach ends the tie between some texts and their variables.
func (m *memory) detach(which func(typing) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for i, t := range m.typings {
		if which(t) {
			m.typings[i] = typing{value: t.value, pkg: t.pkg}
		}
	}
}

// move makes the texts of one recording another's.
func (m *memory) move(from, to api.RecordingInfo) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for i, t := range m.typings {
		if t.of(from) {
			m.typings[i].dataset, m.typings[i].recording = to.Dataset, to.ID
		}
	}
}

// veil returns what a recording must not store of an app's screen: all that was
// typed for its dataset, or into that app.
func (m *memory) veil(r api.RecordingInfo, pkg string) veil {
	m.mu.Lock()
	defer m.mu.Unlock()
	var v veil
	named := map[string]bool{"": true}
	for _, t := range slices.Backward(m.typings) {
		switch {
		case t.of(r) && !named[t.name]:
			named[t.name] = true
			v = v.with(t.name, t.value)
		case t.dataset == r.Dataset, t.pkg == pkg:
			v = v.with("", t.value)
		}
	}
	return v
}

// typedIn returns what the caller typed in a recording, oldest first.
func (m *memory) typedIn(caller *auth.Caller, r api.RecordingInfo) []typing {
	return slices.DeleteFunc(m.allTypedIn(r), func(t typing) bool { return !made(caller, t.owner, t.at) })
}

func (m *memory) allTypedIn(r api.RecordingInfo) (typed []typing) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, t := range m.typings {
		if t.of(r) {
			typed = append(typed, t)
		}
	}
	return typed
}
