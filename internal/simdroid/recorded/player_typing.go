package recorded

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/superfarm/superfarm/internal/simdroid/ui/view"
)

// A recorder sets a field's text in one step, but a keyboard types it a
// character at a time. So after each edit the player goes back to the screen
// where the typing began, and takes the step that suits the text so far.

// typing is an edit in progress.
type typing struct {
	field  *view.Field
	origin int   // the screen where it began
	view   int   // the field, on that screen
	steps  []int // the recorded ways to set its text there
	path   []int // the player's path before it
}

// rename shows what a field holds wherever the recording has the text that was
// typed into it then.
type rename struct {
	recorded string
	field    *view.Field
}

// newFrame makes the fields of a screen. When the recording reached it from the
// screen source, fields that did not change on the way stay those of old.
func (p *player) newFrame(at int, old *frame, source int) *frame {
	s, f := p.screenAt(at), &frame{screen: at, fields: map[int]*view.Field{}}
	for i := range s.Views {
		n := &s.Views[i]
		if !n.Field {
			continue
		}
		if old != nil {
			if j := p.screenAt(source).twin(s, i); j != none && p.screenAt(source).Views[j].Text == n.Text {
				f.fields[i] = old.fields[p.screenAt(old.screen).twin(s, i)]
			}
		}
		if f.fields[i] == nil {
			f.fields[i] = p.newField(n, n.rect().Dy() > s.Height/8)
		}
	}
	return f
}

func (p *player) newField(n *node, multiLine bool) *view.Field {
	f := &view.Field{Hint: n.Hint, Password: n.Flags&view.Password != 0, MultiLine: multiLine}
	f.SetText(p.renamed(n.Text))
	f.OnChange = func() { p.edited(f) }
	f.OnEnter = func() {
		if !p.perform(enter) {
			p.unrecorded("Enter")
		}
	}
	return f
}

func (p *player) edited(f *view.Field) {
	old := p.top()
	t := old.typing
	if t == nil || t.field != f {
		if t = p.beginTyping(f); t == nil {
			return
		}
	}
	p.path = slices.Clone(t.path)
	p.renames = slices.DeleteFunc(p.renames, func(r rename) bool { return r.field == f })
	to := t.origin
	if f.Len() == 0 {
		p.trail(emptied, t.steps[0])
	} else {
		i := p.stepForText(t.steps, f.Text())
		to, p.path = p.Recording.Steps[i].To, remember(p.path, i)
		p.rename(t, i)
		s, how := p.Recording.Steps[i], typedOther
		if s.Text == f.Text() {
			p.played(s)
		}
		if strings.EqualFold(s.Text, f.Text()) {
			how = typedSame
		}
		p.trail(how, i)
	}
	old.typing = t
	if to == old.screen {
		return
	}
	next := p.newFrame(to, old, old.screen)
	if i := p.screenAt(to).twin(p.screenAt(t.origin), t.view); i != none {
		next.fields[i], next.typing = f, t
	}
	p.frames[len(p.frames)-1] = next
	p.arrive()
}

// beginTyping returns nil if nothing was typed into f on this screen.
func (p *player) beginTyping(f *view.Field) *typing {
	t := &typing{field: f, origin: p.top().screen, path: slices.Clone(p.path)}
	for _, i := range p.stepsFrom(t.origin, setText) {
		if s := p.Recording.Steps[i]; p.top().fields[s.View] == f && s.To != none {
			t.view, t.steps = s.View, append(t.steps, i)
		}
	}
	if t.steps == nil {
		return nil
	}
	return t
}

// stepForText prefers the steps that typed this text, best of all in this letter case.
func (p *player) stepForText(steps []int, text string) int {
	for _, same := range []func(a, b string) bool{strings.EqualFold, func(a, b string) bool { return a == b }} {
		if like := slices.DeleteFunc(slices.Clone(steps), func(i int) bool { return !same(p.Recording.Steps[i].Text, text) }); len(like) > 0 {
			steps = like
		}
	}
	return p.choose(steps)
}

// rename makes later screens show the typed text in place of step i's.
func (p *player) rename(t *typing, i int) {
	recorded := p.Recording.Steps[i].Text
	// A word that was on screen already, such as a name searched for, is not ours.
	known := slices.ContainsFunc(p.screenAt(t.origin).Views, func(n node) bool { return n.Text == recorded })
	if recorded != "" && !known && !t.field.Password {
		p.renames = slices.DeleteFunc(p.renames, func(r rename) bool { return r.recorded == recorded })
		p.renames = remember(p.renames, rename{recorded, t.field})
	}
}

// equivalents returns the current screen and, while typing, those that differ
// from it only in what the field holds. A button recorded on one works on all.
func (p *player) equivalents() []int {
	screens := []int{p.top().screen}
	if t := p.top().typing; t != nil && t.field.Len() > 0 {
		for _, i := range t.steps {
			screens = append(screens, p.Recording.Steps[i].To)
		}
		screens = append(screens, t.origin)
	}
	return screens
}

// adopt is called before following a step recorded on one of the equivalents.
func (p *player) adopt(s step) {
	if t := p.top().typing; t != nil && s.From != p.top().screen {
		for _, i := range t.steps {
			if p.Recording.Steps[i].To == s.From {
				p.rename(t, i)
			}
		}
	}
}

// renamed replaces whole words only, and never in text that it has put in.
func (p *player) renamed(text string) string {
	for _, r := range slices.Backward(p.renames) {
		for from := 0; ; {
			i := strings.Index(text[from:], r.recorded)
			if i < 0 {
				break
			}
			start, end := from+i, from+i+len(r.recorded)
			before, _ := utf8.DecodeLastRuneInString(text[:start])
			after, _ := utf8.DecodeRuneInString(text[end:])
			if !inWord(before) && !inWord(after) {
				return text[:start] + r.field.Text() + text[end:]
			}
			from = end
		}
	}
	return text
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
