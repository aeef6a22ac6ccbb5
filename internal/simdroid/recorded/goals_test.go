package recorded_test

import (
	"encoding/json"
	"fmt"
	"image"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/simdroid/ui"
	"github.com/superfarm/superfarm/internal/simdroid/ui/uitest"
	"github.com/superfarm/superfarm/lab"
)

// This file reads the DroidTask recordings by itself, so that what it expects
// owes nothing to the loader.

type rawView struct {
	Class    string
	ID       string `json:"resource_id"`
	Text     string
	Desc     string `json:"content_description"`
	Bounds   [2][2]int
	Visible  bool
	Checked  bool
	Children []int
}

func (v *rawView) rect() image.Rectangle {
	return image.Rectangle{image.Pt(v.Bounds[0][0], v.Bounds[0][1]), image.Pt(v.Bounds[1][0], v.Bounds[1][1])}
}

type rawState struct {
	Name     string `json:"state_str"`
	Activity string `json:"foreground_activity"`
	Views    []rawView
}

type rawEvent struct {
	From  string `json:"start_state"`
	To    string `json:"stop_state"`
	Event struct {
		Type string `json:"event_type"`
		Text string
		View *rawView
	}
}

type rawApp struct {
	states map[string]*rawState
	events []*rawEvent
}

func readAll[T any](t *testing.T, pattern string) []*T {
	t.Helper()
	var all []*T
	for _, name := range lab.CorpusFiles(t, pattern) {
		data, err := os.ReadFile(name)
		v := new(T)
		if err == nil {
			err = json.Unmarshal(data, v)
		}
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, v)
	}
	return all
}

// readGoal returns the states of each record.
func readGoal(t *testing.T, name string) (pages [][]string) {
	t.Helper()
	var task struct {
		Records []struct {
			State any `yaml:"state_str"`
		}
	}
	data, err := os.ReadFile(name)
	if err == nil {
		err = yaml.Unmarshal(data, &task)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range task.Records {
		list, ok := r.State.([]any)
		if !ok {
			list = []any{r.State}
		}
		var page []string
		for _, s := range list {
			page = append(page, fmt.Sprint(s))
		}
		pages = append(pages, slices.Compact(page))
	}
	return pages
}

// eventsOf returns the events that join a goal's pages, or nil if one is missing.
func (a *rawApp) eventsOf(pages [][]string) []*rawEvent {
	joins := func(e *rawEvent, i int) bool {
		return e.Event.View != nil && slices.Contains(pages[i], e.From) && slices.Contains(pages[i+1], e.To)
	}
	var events []*rawEvent
	for i := range len(pages) - 1 {
		at := slices.IndexFunc(a.events, func(e *rawEvent) bool { return joins(e, i) })
		if at < 0 {
			return nil
		}
		events = append(events, a.events[at])
	}
	return events
}

// differs says how the phone's screen is not the recorded state, or returns "".
func differs(p *uitest.Phone, s *rawState) string {
	if got := ui.ShortComponent(p.Focus().Activity); got != ui.ShortComponent(s.Activity) {
		return fmt.Sprintf("%s is in front, not %s", got, s.Activity)
	}
	var want []*rawView
	var add func(v *rawView)
	add = func(v *rawView) {
		if v.Visible && !v.rect().Empty() {
			want = append(want, v)
			for _, child := range v.Children {
				add(&s.Views[child])
			}
		}
	}
	add(&s.Views[0])
	got := p.Screen().Nodes
	if len(got) != len(want) {
		return fmt.Sprintf("%d views, not %d", len(got), len(want))
	}
	exact := p.Display().Width == 1080 && !p.KeyboardShown()
	for i, w := range want {
		if g := got[i]; g.Class != w.Class || g.ID != w.ID || g.Text != w.Text || g.Desc != w.Desc || g.Checked != w.Checked || exact && g.Bounds != w.rect() {
			return fmt.Sprintf("view %d is %s %q %q %v, not %+v", i, g.Class, g.ID, g.Text, g.Bounds, *w)
		}
	}
	return ""
}

// act repeats a recorded event with a finger and a keyboard.
func act(p *uitest.Phone, e *rawEvent) {
	v, display := e.Event.View, p.Display()
	at := v.rect().Min.Add(v.rect().Max).Div(2)
	at = image.Pt(at.X*display.Width/1080, at.Y*display.Height/2280)
	if p.KeyboardShown() { // the window has made room for it
		nodes := p.Screen().Nodes
		if i := slices.IndexFunc(nodes, func(n *uitree.Node) bool {
			return n.ID == v.ID && n.Text == v.Text && n.Desc == v.Desc && n.Class == v.Class
		}); i >= 0 {
			at = nodes[i].Center()
		}
	}
	p.Tap(at)
	if e.Event.Type == "set_text" {
		p.Key(uitest.A, ui.MetaCtrl)
		p.Press(uitest.Del)
		p.Text(e.Event.Text)
	}
}

// reach launches the app and taps its way to a goal's first state. If no taps
// lead there, it opens the state's link and returns false.
func (a *rawApp) reach(t *testing.T, p *uitest.Phone, pkg, goal string) (byTaps bool) {
	t.Helper()
	p.Launch(pkg)
	routes := map[string][]*rawEvent{}
	var queue []string
	if i := slices.IndexFunc(a.events, func(e *rawEvent) bool {
		return e.Event.Type == "intent" && a.states[e.To] != nil && differs(p, a.states[e.To]) == ""
	}); i >= 0 {
		routes[a.events[i].To], queue = nil, []string{a.events[i].To}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, e := range a.events {
			if _, known := routes[e.To]; !known && e.From == queue[0] && e.Event.View != nil {
				routes[e.To], queue = append(slices.Clone(routes[e.From]), e), append(queue, e.To)
			}
		}
	}
	route, byTaps := routes[goal]
	for _, e := range route {
		act(p, e)
	}
	if !byTaps {
		if _, err := p.Start(ui.Intent{Action: ui.ActionView, Data: "recorded://" + goal, Package: pkg}); err != nil {
			t.Fatal(err)
		}
	}
	return byTaps
}

// walk makes a goal's actions, and sees every screen of every page on the way.
func (a *rawApp) walk(p *uitest.Phone, pages [][]string, events []*rawEvent) error {
	at := 0
	for i, page := range pages {
		if i > 0 {
			at = slices.Index(page, events[i-1].To)
		}
		stops := []int{at, 0, len(page) - 1}
		if i < len(events) {
			stops = append(stops, slices.Index(page, events[i].From))
		}
		for _, stop := range stops {
			for ; at < stop; at++ {
				p.Drag(200)
			}
			for ; at > stop; at-- {
				p.Drag(-200)
			}
			if d := differs(p, a.states[page[at]]); d != "" {
				return fmt.Errorf("record %d, state %.4s: %s", i, page[at], d)
			}
		}
		if i < len(events) {
			act(p, events[i])
		}
	}
	return nil
}

func TestEveryGoalCanBeWalked(t *testing.T) {
	t.Parallel()
	goals, recorded, linked, toldApart, walked := 0, 0, 0, 0, map[ui.Display]int{}
	displays := []ui.Display{{Width: 1080, Height: 2280, DPI: 440}, {Width: 480, Height: 854, DPI: 160}}
	for _, dir := range lab.CorpusFiles(t, "graphs/droidtask/*") {
		app, in := loadPath(t, dir), "graphs/droidtask/"+filepath.Base(dir)
		raw := rawApp{map[string]*rawState{}, readAll[rawEvent](t, in+"/events/*.json")}
		for _, s := range readAll[rawState](t, in+"/states/*.json") {
			raw.states[s.Name] = s
		}
		for _, file := range lab.CorpusFiles(t, in+"/task*.yaml") {
			goals++
			pages := readGoal(t, file)
			events := raw.eventsOf(pages)
			if events == nil {
				continue
			}
			recorded++
			for _, d := range displays {
				p := uitest.New(t, d, app)
				if !raw.reach(t, p, app.Manifest().Package, pages[0][0]) {
					linked++
				}
				if err := raw.walk(p, pages, events); err != nil {
					t.Errorf("%s/%s at %dx%d: %v", filepath.Base(dir), filepath.Base(file), d.Width, d.Height, err)
					continue
				}
				walked[d]++
				if differs(p, raw.states[events[len(events)-1].From]) != "" {
					toldApart++
				}
			}
		}
	}
	if toldApart < recorded {
		t.Errorf("the comparison told a walk's last screen from the one before only %d times", toldApart)
	}
	linked /= len(displays)
	t.Logf("%d goals, %d fully recorded, %d begun from a link; walked: %v", goals, recorded, linked, walked)
	if goals != 62 || recorded != 59 || linked != 1 {
		t.Error("want 62 goals, 59 fully recorded, 1 begun from a link")
	}
}
