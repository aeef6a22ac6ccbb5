package recorded

import (
	"errors"
	"fmt"
	"image"
	"regexp"
	"strings"
	"sync"

	"github.com/superfarm/superfarm/internal/simdroid/ui/view"
)

// recording is a graph of screens, with every step that was taken between them.
type recording struct {
	Start   int       `json:"start"`
	Steps   []step    `json:"steps"`
	Screens []*screen `json:"-"` // a pack has a line for each
}

type screen struct {
	Name     string `json:"name"`     // the recorder's id for it
	Activity string `json:"activity"` // "package/full.Class"
	Width    int    `json:"width"`
	Height   int    `json:"height"`
	Views    []node `json:"views"` // the root first, and a parent before its children
}

type node struct {
	Parent  int        `json:"parent,omitempty"`
	Class   string     `json:"class,omitempty"`
	Package string     `json:"package,omitempty"`
	ID      string     `json:"id,omitempty"`
	Text    string     `json:"text,omitempty"`
	Desc    string     `json:"desc,omitempty"`
	Hint    string     `json:"hint,omitempty"`
	Field   bool       `json:"field,omitempty"` // then Text is what it holds, never its hint
	Flags   view.Flags `json:"flags,omitempty"`
	Bounds  [4]int     `json:"bounds,omitzero"` // left, top, right, bottom
}

// rect keeps inverted bounds inverted, and so empty.
func (n *node) rect() image.Rectangle {
	return image.Rectangle{image.Pt(n.Bounds[0], n.Bounds[1]), image.Pt(n.Bounds[2], n.Bounds[3])}
}

func corners(r image.Rectangle) [4]int { return [4]int{r.Min.X, r.Min.Y, r.Max.X, r.Max.Y} }

func (s *screen) bounds() image.Rectangle { return image.Rect(0, 0, s.Width, s.Height) }

// floating reports whether the screen is a dialog or a menu.
func (s *screen) floating() bool {
	r := s.Views[0].rect()
	return r.Dx()*100 < s.Width*97 && r.Dy()*100 < s.Height*97 || r.Dy()*100 < s.Height*80
}

type action string

const (
	tap       action = "tap"
	longPress action = "long_press"
	setText   action = "set_text"
	back      action = "back"
	enter     action = "enter"
	// Scrolls are named for what they bring into sight.
	scrollUp    action = "up"
	scrollDown  action = "down"
	scrollLeft  action = "left"
	scrollRight action = "right"
)

// opposite returns the scroll that undoes a, or "" if a is not a scroll.
func (a action) opposite() action {
	switch a {
	case scrollUp:
		return scrollDown
	case scrollDown:
		return scrollUp
	case scrollLeft:
		return scrollRight
	case scrollRight:
		return scrollLeft
	}
	return ""
}

// none stands for no screen, view or step.
const none = -1

// step is one recorded action.
type step struct {
	From   int    `json:"from"`
	Action action `json:"action"`
	View   int    `json:"view,omitempty"` // in From, for a tap, long press or text
	Text   string `json:"text,omitempty"`
	To     int    `json:"to"` // none if it left the app
	// After is the step before this one, scrolls aside, or none after a launch.
	After int `json:"after"`
}

// add appends a step, and the way back if it is a scroll. It returns what the
// next step comes after.
func (r *recording) add(s step) (after int) {
	undo := s.Action.opposite()
	if undo == "" {
		r.Steps = append(r.Steps, s)
		return len(r.Steps) - 1
	}
	if s.From != s.To && s.To != none {
		r.Steps = append(r.Steps, s, step{From: s.To, Action: undo, To: s.From, After: s.After})
	}
	return s.After
}

var componentPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w.]{1,223}/[\w.$]{1,500}$`) })

// fullComponent expands "pkg/.Main". It returns "" for what is not a component.
func fullComponent(s string) string {
	if pkg, class, _ := strings.Cut(s, "/"); strings.HasPrefix(class, ".") {
		s = pkg + "/" + pkg + class
	}
	if !componentPattern().MatchString(s) {
		return ""
	}
	return s
}

// check makes sure that playback can trust every index, whoever made the pack.
func (m *Model) check() error {
	switch {
	case !isPackage(m.Info.Package):
		return fmt.Errorf("%.80q is not a package name such as com.example.app", m.Info.Package)
	case fullComponent(m.Info.Package+"/"+m.Info.Launcher) == "":
		return fmt.Errorf("%.80q is not an activity's class", m.Info.Launcher)
	case (m.Recording == nil) == (m.Sketch == nil):
		return errors.New("it must hold either a recording or an app model")
	case m.Sketch != nil:
		return m.Sketch.check()
	}
	return m.Recording.check()
}

func (r *recording) check() error {
	if len(r.Steps) > maxSteps {
		return fmt.Errorf("%d steps, and the limit is %d; record a shorter session", len(r.Steps), maxSteps)
	}
	if !within(r.Start, len(r.Screens)) {
		return errors.New("it has no start screen")
	}
	for i, s := range r.Steps {
		if !within(s.From, len(r.Screens)) || !within(s.View, len(r.Screens[s.From].Views)) ||
			s.To != none && !within(s.To, len(r.Screens)) || s.After != none && !within(s.After, i) {
			return fmt.Errorf("step %d names a screen, view or step that does not exist", i)
		}
	}
	return nil
}

func within(i, length int) bool { return i >= 0 && i < length }

// screenList collects screens, and refuses as soon as a limit is passed.
type screenList struct {
	screens []*screen
	byName  map[string]int
	views   int
}

// index returns the number of the screen with that name, or none.
func (l *screenList) index(name string) int {
	if i, ok := l.byName[name]; ok {
		return i
	}
	return none
}

func (l *screenList) add(s *screen) error {
	if err := s.check(); err != nil {
		return err
	}
	if l.views += len(s.Views); l.views > maxTotalViews || len(l.screens) >= maxScreens {
		return fmt.Errorf("more than %d screens or %d views in all; record a shorter session", maxScreens, maxTotalViews)
	}
	if l.byName == nil {
		l.byName = map[string]int{}
	}
	l.byName[s.Name] = len(l.screens)
	l.screens = append(l.screens, s)
	return nil
}

func (s *screen) check() error {
	switch {
	case len(s.Views) == 0 || s.Views[0].rect().Empty():
		return errors.New("the screen shows nothing")
	case len(s.Views) > maxViews:
		return fmt.Errorf("the screen has %d views, and the limit is %d", len(s.Views), maxViews)
	case s.Width < 1 || s.Height < 1 || s.Width > maxSide || s.Height > maxSide:
		return fmt.Errorf("the screen is %dx%d, and a side must be 1 to %d pixels", s.Width, s.Height, maxSide)
	case s.Activity != "" && fullComponent(s.Activity) != s.Activity:
		return fmt.Errorf("%.80q is not an activity", s.Activity)
	}
	depth := make([]int, len(s.Views))
	for i := 1; i < len(s.Views); i++ {
		parent := s.Views[i].Parent
		if !within(parent, i) {
			return fmt.Errorf("view %d comes before its parent", i)
		}
		if depth[i] = depth[parent] + 1; depth[i] > maxDepth {
			return fmt.Errorf("views are nested more than %d deep", maxDepth)
		}
	}
	return nil
}
