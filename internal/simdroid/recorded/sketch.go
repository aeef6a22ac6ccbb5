package recorded

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/simdroid/ui"
	"github.com/superfarm/superfarm/internal/simdroid/ui/view"
	"github.com/superfarm/superfarm/internal/simdroid/ui/widget"
)

// sketch is an app model: an app written by hand. Unlike a recording it has no
// bounds, and is laid out for whatever display it runs on.
type sketch struct {
	Start   string                  `json:"start"`
	Screens map[string]sketchScreen `json:"screens"`
}

type sketchScreen struct {
	Title    string    `json:"title,omitempty"`
	Dialog   bool      `json:"dialog,omitempty"`
	Elements []element `json:"elements,omitempty"`
}

type element struct {
	Kind    string            `json:"kind"`
	Label   string            `json:"label"`
	ID      string            `json:"id,omitempty"`
	Desc    string            `json:"desc,omitempty"`
	Summary string            `json:"summary,omitempty"`
	Value   string            `json:"value,omitempty"`
	Checked bool              `json:"checked,omitempty"`
	Tap     string            `json:"tap,omitempty"`
	If      map[string]string `json:"if,omitempty"`
	Else    string            `json:"else,omitempty"`
}

func (e *element) isField() bool { return e.Kind == "field" || e.Kind == "password" }

// goBack is where a tap leads that closes its screen.
const goBack = "back"

const maxElements = 1_000 // on one screen

func (s *sketch) check() error {
	if _, ok := s.Screens[s.Start]; !ok {
		return errors.New("it has no start screen")
	}
	for name, screen := range s.Screens {
		if len(screen.Elements) > maxElements {
			return fmt.Errorf("screen %.40q has %d elements, and the limit is %d", name, len(screen.Elements), maxElements)
		}
	}
	return nil
}

// sketchPlayer is a running sketch. What is typed and switched lasts until the
// app is stopped.
type sketchPlayer struct {
	*sketch
	pkg      string
	fields   map[string]*view.Field // by id
	switched map[*element]bool
	open     []openScreen
}

type openScreen struct {
	name string
	c    *ui.Context
}

func newSketchPlayer(s *sketch) *sketchPlayer {
	p := &sketchPlayer{sketch: s, fields: map[string]*view.Field{}, switched: map[*element]bool{}}
	for _, screen := range s.Screens {
		for _, e := range screen.Elements {
			if e.isField() {
				p.fields[e.ID] = &view.Field{Hint: e.Label, Password: e.Kind == "password"}
				p.fields[e.ID].SetText(e.Value)
			}
		}
	}
	return p
}

func (p *sketchPlayer) launch(c *ui.Context, in ui.Intent) ui.Activity {
	p.pkg, p.open = in.Package, []openScreen{{p.Start, c}}
	return p.activity(p.Start)
}

// goTo opens a screen, or returns to it if it is on the back stack. A dialog
// closes when it is answered.
func (p *sketchPlayer) goTo(name string) {
	keep, top := len(p.open), p.open[len(p.open)-1]
	at := slices.IndexFunc(p.open, func(o openScreen) bool { return o.name == name })
	switch {
	case at >= 0:
		keep = at + 1
	case name == goBack, p.Screens[top.name].Dialog && keep > 1:
		keep--
	}
	for _, o := range p.open[keep:] {
		o.c.Finish()
	}
	if p.open = p.open[:keep]; at < 0 && name != goBack {
		class := p.pkg + "." + capitalize(strings.ReplaceAll(name, "-", "_")) + "Activity"
		p.open = append(p.open, openScreen{name, p.open[keep-1].c.Push(class, p.activity(name))})
	}
}

func (p *sketchPlayer) activity(name string) ui.Activity {
	var scroll view.Scroll
	screen, back := p.Screens[name], func() { p.goTo(goBack) }
	return func(c *ui.Context) (w ui.Window) {
		views := make([]*view.View, len(screen.Elements))
		for i := range screen.Elements {
			views[i] = p.view(&screen.Elements[i])
		}
		form, title := widget.Form(&scroll, views...), p.expand(screen.Title)
		switch {
		case screen.Dialog:
			panel := widget.Column(widget.Text("android:id/alertTitle", title, view.Style{Size: 22}), form)
			panel.Box.Pad = view.Sides(8, 16)
			w = c.Dialog(panel)
		case name == p.Start:
			w = c.Page(widget.Column(widget.AppBar("", title, nil), form))
		default:
			w = c.Page(widget.Column(widget.AppBar("", title, back), form))
		}
		w.OnBack = back
		return w
	}
}

func (p *sketchPlayer) view(e *element) (v *view.View) {
	label, onClick := p.expand(e.Label), func() { p.tap(e) }
	switch e.Kind {
	case "button":
		v = widget.Button("", label, onClick)
	case "item":
		v = widget.Preference("", label, p.expand(e.Summary), onClick)
	case "field", "password":
		v = widget.Input("", p.fields[e.ID])
	case "switch", "checkbox":
		v = widget.Text("", label, view.Style{})
		v.Class, v.Box.Height = view.Switch, 40
		if e.Kind == "checkbox" {
			v.Class = view.CheckBox
		}
		v.Flags = view.Checkable | view.Checked.If(e.Checked != p.switched[e])
		v.OnClick = func() { p.switched[e] = !p.switched[e] }
	default:
		v = widget.Text("", label, view.Style{})
		if e.Tap != "" {
			v.OnClick = onClick
		}
	}
	if v.Desc = p.expand(e.Desc); e.ID != "" {
		v.ID = p.pkg + ":id/" + e.ID
	}
	return v
}

func (p *sketchPlayer) tap(e *element) {
	to := e.Tap
	for id, want := range e.If {
		if f := p.fields[id]; f == nil || f.Text() != want {
			to = e.Else
		}
	}
	if to != "" {
		p.goTo(to)
	}
}

// expand puts what a field holds in place of each ${id}.
func (p *sketchPlayer) expand(text string) string {
	return substitute(text, func(id string) string {
		if f := p.fields[id]; f != nil && !f.Password {
			return f.Text()
		}
		return ""
	})
}

// maxExpanded stops a text of many ${id} from growing without bound.
const maxExpanded = 64 << 10

func substitute(text string, value func(id string) string) string {
	var out strings.Builder
	for out.Len() < maxExpanded {
		before, rest, _ := strings.Cut(text, "${")
		id, after, closed := strings.Cut(rest, "}")
		if !closed {
			break
		}
		out.WriteString(before + value(id))
		text = after
	}
	return out.String() + text
}
