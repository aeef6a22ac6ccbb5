package train

import (
	"encoding/json"
	"math"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/match"
	"github.com/superfarm/superfarm/internal/automation/flow"
)

// A path is a recording without what differs from one demonstration to the next
// and means nothing: how the app was opened, fields were focused and lists scrolled.
type path struct {
	id    string
	steps []*step
	// cut is set if the recording ended before its goal, for all that is known.
	cut bool
	// launch is the step that opened the app, if there was one.
	launch *step
	// before counts the steps that were made before the app was open.
	before int
}

type step struct {
	api.RecordedStep
	path      *path
	signature *match.Signature
	// swipes counts the scrolls that led to its element.
	swipes int
}

func newPath(r api.Recording, pkg string) *path {
	p := &path{id: r.ID, cut: r.State != api.RecordingDone}
	var steps []*step
	for _, recorded := range r.Steps {
		s := &step{RecordedStep: recorded, path: p}
		if s.Selector != "" && !slices.Contains(s.Candidates, s.Selector) {
			s.Candidates = append([]string{s.Selector}, s.Candidates...)
		}
		if json.Unmarshal(s.Element, &s.signature) != nil {
			s.signature = nil // the selector alone will do
		}
		s.Intent = Intent(s.TaughtStep)
		steps = append(steps, s)
	}

	// A program launches its app, which stands for whatever way led there.
	if i := slices.IndexFunc(steps, func(s *step) bool { return s.Kind == api.TaughtLaunch || s.Package == pkg }); i >= 0 {
		p.before, steps = i, steps[i:]
		if steps[0].Kind == api.TaughtLaunch && steps[0].Package == pkg {
			p.launch, steps = steps[0], steps[1:]
		}
	}
	p.steps = foldScrolls(dropFocusTaps(steps))
	return p
}

// dropFocusTaps drops taps on the field that the next step types into.
func dropFocusTaps(steps []*step) (kept []*step) {
	for _, s := range steps {
		for s.Kind == api.TaughtType && len(kept) > 0 {
			last := kept[len(kept)-1]
			if last.Kind != api.TaughtTap || !last.Field || last.Activity != s.Activity || !shareName(last, s) {
				break
			}
			kept = kept[:len(kept)-1]
		}
		kept = append(kept, s)
	}
	return kept
}

// foldScrolls makes the scrolls ahead of a step a part of that step.
func foldScrolls(steps []*step) (kept []*step) {
	for _, s := range steps {
		// Which match an index means depends on how far the list is scrolled.
		if s.Selector != "" && s.Kind != api.TaughtSwipe && !isIndexed(s.Selector) {
			first := len(kept)
			for first > 0 && kept[first-1].scrollsTo(s) && kept[first-1].sameList(kept[len(kept)-1]) {
				first--
			}
			s.arriveBy(kept[first:])
			kept = kept[:first]
		}
		kept = append(kept, s)
	}
	return kept
}

// scrollsTo reports whether s scrolled a list that the next step's element is in.
// Any other swipe may be the point of the recording, as one that turns a picker is.
func (s *step) scrollsTo(next *step) bool {
	return s.Kind == api.TaughtSwipe && s.Scroll != "" && len(s.Lists) > 0 && slices.Contains(next.Lists, s.Lists[0])
}

func (s *step) sameList(other *step) bool {
	return slices.Equal(s.Lists, other.Lists) && flow.Direction(s.Scroll).Sideways() == flow.Direction(other.Scroll).Sideways()
}

// arriveBy notes where some scrolls of one list went on balance.
func (s *step) arriveBy(scrolls []*step) {
	if len(scrolls) == 0 {
		return
	}
	way, distance := flow.Direction(scrolls[0].Scroll), 0.0
	for _, swipe := range scrolls {
		dx, dy := swipe.stroke()
		if flow.Direction(swipe.Scroll) == way {
			distance += math.Hypot(dx, dy)
		} else {
			distance -= math.Hypot(dx, dy)
		}
	}
	if distance < 0 {
		way = way.Opposite()
	}
	if math.Abs(distance) > 0.01 {
		s.Scroll, s.In, s.swipes = string(way), scrolls[0].In, len(scrolls)
	}
}

// stroke returns how far a swipe moved, in fractions of the screen.
func (s *step) stroke() (dx, dy float64) {
	from, to := share(s.Device, s.Screen), share(s.To, s.Screen)
	return to[0] - from[0], to[1] - from[1]
}

func (s *step) heading() flow.Direction { return Heading(s.TaughtStep) }

// Heading returns the way that the finger went in a swipe.
func Heading(s api.TaughtStep) flow.Direction {
	switch dx, dy := s.To[0]-s.Device[0], s.To[1]-s.Device[1]; {
	case dy*dy >= dx*dx && dy < 0:
		return flow.Up
	case dy*dy >= dx*dx:
		return flow.Down
	case dx < 0:
		return flow.Left
	}
	return flow.Right
}
