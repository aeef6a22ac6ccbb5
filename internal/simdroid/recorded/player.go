package recorded

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/simdroid/ui"
	"github.com/superfarm/superfarm/internal/simdroid/ui/view"
)

// memory bounds what a player keeps of its past: frames, steps and edits.
const memory = 64

const logTag = "RecordedApp"

// player is a running recording. It plays every screen in one activity.
type player struct {
	*app
	c       *ui.Context
	frames  []*frame // what Back returns to, the current one last
	path    []int    // the steps taken since launch, scrolls aside
	renames []rename
}

// frame is a screen with the live state of its fields.
type frame struct {
	screen int
	fields map[int]*view.Field // by view
	typing *typing
}

// scheme is that of links to a screen: recorded://STATE, where the start of a
// state_str will do.
const scheme = "recorded"

func newPlayer(a *app, c *ui.Context, in ui.Intent) *player {
	p := &player{app: a, c: c}
	p.frames = []*frame{p.newFrame(p.firstScreen(in), nil, none)}
	p.arrive()
	return p
}

func (p *player) firstScreen(in ui.Intent) int {
	rec, activity := p.Recording, in.Package+"/"+in.Activity
	if name, ok := strings.CutPrefix(in.Data, scheme+"://"); ok {
		if i := slices.IndexFunc(rec.Screens, func(s *screen) bool { return strings.HasPrefix(s.Name, name) }); i >= 0 {
			return i
		}
		p.c.Log('W', logTag, fmt.Sprintf("no screen %.64q was recorded; showing the start screen", name))
	} else if in.Activity != p.Info.Launcher && activity != rec.Screens[rec.Start].Activity {
		return max(0, slices.IndexFunc(rec.Screens, func(s *screen) bool { return s.Activity == activity }))
	}
	return rec.Start
}

func (p *player) top() *frame            { return p.frames[len(p.frames)-1] }
func (p *player) screenAt(i int) *screen { return p.Recording.Screens[i] }
func (p *player) screen() *screen        { return p.screenAt(p.top().screen) }

// arrive makes the system agree with the current frame. It reports whether the
// field that had the focus is still there.
func (p *player) arrive() (sameFocus bool) {
	s := p.screen()
	p.trail(showing, p.top().screen)
	p.c.Become(cmp.Or(s.Activity, p.Info.Package+"/"+p.Info.Launcher))
	var recorded *view.Field
	for i := range s.Views {
		f := p.top().fields[i]
		if f != nil && f == p.c.Focused() {
			return true
		}
		if f != nil && s.Views[i].Flags&view.Focused != 0 {
			recorded = f
		}
	}
	p.c.Focus(recorded)
	return false
}

// choose returns the step among candidates whose recorded history is most like
// the path taken, then the one whose outcome was recorded most often.
func (p *player) choose(candidates []int) int {
	steps := p.Recording.Steps
	outcomes := map[int]int{}
	for _, i := range candidates {
		outcomes[steps[i].To]++
	}
	return slices.MaxFunc(candidates, func(a, b int) int {
		return cmp.Or(cmp.Compare(p.likeness(a), p.likeness(b)), cmp.Compare(outcomes[steps[a].To], outcomes[steps[b].To]))
	})
}

// likeness counts how many steps back a step's history is the path taken.
// Having come straight from a launch in both counts as one more.
func (p *player) likeness(i int) int {
	steps, n := p.Recording.Steps, 0
	i = steps[i].After
	for _, taken := range slices.Backward(p.path) {
		if i == none || steps[i].To != steps[taken].To || steps[i].Action != steps[taken].Action {
			return n
		}
		if n++; steps[i].From != steps[taken].From {
			return n
		}
		n++
		i = steps[i].After
	}
	if i == none {
		n++
	}
	return n
}

// stepsFrom returns the steps of one action that start on a screen.
func (p *player) stepsFrom(screen int, a action) []int {
	return slices.DeleteFunc(slices.Clone(p.out[screen]), func(i int) bool { return p.Recording.Steps[i].Action != a })
}

// perform follows a recorded key or scroll, and reports whether there was one.
func (p *player) perform(a action) bool {
	candidates := p.stepsFrom(p.top().screen, a)
	if len(candidates) > 0 {
		p.follow(p.choose(candidates))
	}
	return len(candidates) > 0
}

func (p *player) follow(i int) {
	s, from := p.Recording.Steps[i], p.top()
	p.played(s)
	p.trail(followed, i)
	if s.To == none {
		p.c.Finish()
		return
	}
	p.adopt(s)
	scroll := s.Action.opposite() != ""
	if !scroll {
		p.path = remember(p.path, i)
	}
	if s.To == from.screen {
		return
	}
	if at := slices.IndexFunc(p.frames, func(f *frame) bool { return f.screen == s.To }); at >= 0 && !scroll {
		p.frames = p.frames[:at+1]
	} else {
		// Back returns neither to a dialog that was answered nor to another part of the same page.
		if scroll || s.Action == back || p.screen().floating() {
			p.frames = p.frames[:len(p.frames)-1]
		}
		p.frames = remember(p.frames, p.newFrame(s.To, from, s.From))
	}
	if !p.arrive() {
		p.c.Transition()
	}
}

func (p *player) back() {
	switch {
	case p.perform(back):
	case len(p.frames) == 1:
		p.c.Finish()
	default:
		p.frames = p.frames[:len(p.frames)-1]
		p.arrive()
		p.c.Transition()
	}
}

func remember[T any](list []T, v T) []T {
	return append(slices.Delete(list, 0, max(0, len(list)+1-memory)), v)
}

// played logs a recorded step that the app's input has repeated. It is the app's
// own word on what it received, against which a run's report can be checked.
func (p *player) played(s step) {
	from, to, what := p.screenAt(s.From), "the end", string(s.Action)
	if s.To != none {
		to = fmt.Sprintf("screen %.12s", p.screenAt(s.To).Name)
	}
	if s.touches() {
		what += fmt.Sprint(" at ", from.Views[s.View].Bounds)
	}
	p.c.Log('I', logTag, fmt.Sprintf("played %s from screen %.12s to %s", what, from.Name, to))
}

func (p *player) unrecorded(what string) {
	p.c.Log('W', logTag, fmt.Sprintf("nothing was recorded for %s on screen %.12s", what, p.screen().Name))
}
