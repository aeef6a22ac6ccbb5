package recorded

import (
	"image"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/simdroid/ui/view"
)

// botState is a file in a DroidBot recording's states folder.
type botState struct {
	Name     string    `json:"state_str"`
	Activity string    `json:"foreground_activity"`
	Width    int       `json:"width"`
	Height   int       `json:"height"`
	Views    []botView `json:"views"`
}

type botView struct {
	Class    string    `json:"class"`
	Package  string    `json:"package"`
	ID       string    `json:"resource_id"`
	Text     string    `json:"text"`
	Desc     string    `json:"content_description"`
	Hash     string    `json:"view_str"`
	Bounds   [2][2]int `json:"bounds"`
	Children []int     `json:"children"`

	Visible       *bool `json:"visible"`
	Enabled       *bool `json:"enabled"`
	Checkable     bool  `json:"checkable"`
	Checked       bool  `json:"checked"`
	Clickable     bool  `json:"clickable"`
	Editable      bool  `json:"editable"`
	Focusable     bool  `json:"focusable"`
	Focused       bool  `json:"focused"`
	LongClickable bool  `json:"long_clickable"`
	Password      bool  `json:"is_password"`
	Scrollable    bool  `json:"scrollable"`
	Selected      bool  `json:"selected"`
}

func (v *botView) rect() image.Rectangle {
	return image.Rectangle{image.Pt(v.Bounds[0][0], v.Bounds[0][1]), image.Pt(v.Bounds[1][0], v.Bounds[1][1])}
}

func (v *botView) shown() bool { return (v.Visible == nil || *v.Visible) && !v.rect().Empty() }

// screen converts a state that has views. It also returns the view_str of each view that it kept.
func (b *botState) screen() (s *screen, hashes []string) {
	s = &screen{Name: b.Name, Activity: fullComponent(b.Activity), Width: b.Width, Height: b.Height}
	seen := make([]bool, len(b.Views))
	var add func(i, parent int)
	add = func(i, parent int) {
		if !within(i, len(b.Views)) || seen[i] || len(s.Views) > maxViews {
			return
		}
		seen[i] = true
		v := &b.Views[i]
		hashes = append(hashes, v.Hash)
		if !v.shown() {
			s.Views = append(s.Views, node{Parent: parent, Flags: view.Invisible})
			return
		}
		s.Views = append(s.Views, node{
			Parent: parent, Class: v.Class, Package: v.Package, ID: v.ID, Text: v.Text, Desc: v.Desc,
			Field: v.Editable, Bounds: corners(v.rect()),
			Flags: view.Clickable.If(v.Clickable) | view.LongClickable.If(v.LongClickable) | view.Checkable.If(v.Checkable) |
				view.Checked.If(v.Checked) | view.Disabled.If(v.Enabled != nil && !*v.Enabled) | view.Focusable.If(v.Focusable) |
				view.Focused.If(v.Focused) | view.Scrollable.If(v.Scrollable) | view.Selected.If(v.Selected) | view.Password.If(v.Password),
		})
		self := len(s.Views) - 1
		for _, child := range v.Children {
			add(child, self)
		}
	}
	add(0, 0)
	// The stated size is that of the screen upright, even if the device was turned.
	if s.Views[0].rect().Max.X > s.Width && s.Width < s.Height {
		s.Width, s.Height = s.Height, s.Width
	}
	return s, hashes
}

// locate finds in s the view that an event names, or returns none. Its number
// cannot be trusted: the event may come from another visit to the screen, on
// which the views differed a little.
func locate(s *screen, hashes []string, target *botView) int {
	best, bestScore := none, 2
	for i := range s.Views {
		n, score := &s.Views[i], 0
		for _, clue := range [...]struct {
			same   bool
			weight int
		}{
			{hashes[i] == target.Hash && target.Hash != "", 3},
			{n.rect() == target.rect(), 4},
			{n.ID == target.ID && n.ID != "", 3},
			{n.Text == target.Text && n.Text != "", 3},
			{n.Desc == target.Desc && n.Desc != "", 3},
			{n.Class == target.Class, 1},
		} {
			if clue.same {
				score += clue.weight
			}
		}
		if score > bestScore && n.Flags&view.Invisible == 0 {
			best, bestScore = i, score
		}
	}
	if best == none && !target.rect().Empty() {
		return s.viewAt(middle(target.rect()))
	}
	return best
}

// viewAt returns the last view that contains p, or none.
func (s *screen) viewAt(p image.Point) int {
	for i, n := range slices.Backward(s.Views) {
		if p.In(n.rect()) {
			return i
		}
	}
	return none
}

func (s *screen) pkg() string {
	if pkg, _, ok := strings.Cut(s.Activity, "/"); ok {
		return pkg
	}
	return s.Views[0].Package
}

func middle(r image.Rectangle) image.Point { return r.Min.Add(r.Max).Div(2) }
