package flow

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/platform/suggest"
	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

const (
	maxRoles    = 1000
	maxOverlays = 100
	maxNeverTap = 200
)

// Rules is what a flow or an app's profile knows of an app.
type Rules struct {
	Roles    Roles
	Overlays []Overlay
	NeverTap []*Element
}

// Watched returns the elements of the pop-up rules and the never-tap list.
func (r Rules) Watched() []*Element {
	all := slices.Clone(r.NeverTap)
	for _, o := range r.Overlays {
		if all = append(all, o.Guard); o.Dismiss != nil {
			all = append(all, o.Dismiss)
		}
	}
	return all
}

// Roles holds elements by name.
type Roles map[string]*Element

func (r Roles) names() []string { return slices.Sorted(maps.Keys(r)) }

// Overlay says how to close a pop-up.
type Overlay struct {
	Name string
	// Guard is what tells this pop-up from everything else.
	Guard *Element
	// Dismiss is what to tap, or nil to press Back.
	Dismiss       *Element
	MaxDismissals int // in one run
}

var overlayKeys = []string{"name", "guard", "dismiss", "key", "max_dismissals"}

func (p *parser) rules(m mapping) Rules {
	r := Rules{Roles: Roles{}}
	for _, f := range p.named(m.given("roles"), "roles", `{name: ELEMENT}, such as {save: "id:save_button"}`, maxRoles) {
		used := len(p.flow.roles)
		if r.Roles[f.Key.Value] = p.exactElement(f.Value, f.Key.Value); len(p.flow.roles) > used {
			p.problem(f.Value, "a role cannot be made of another role; write the element out")
			p.flow.roles = p.flow.roles[:used]
		}
	}
	for _, n := range p.list(m.given("overlays"), "overlays", maxOverlays) {
		o := p.overlay(n, r.Roles)
		if o.Name != "" && slices.ContainsFunc(r.Overlays, func(other Overlay) bool { return other.Name == o.Name }) {
			p.problem(n, "there is already an overlay named %q; rename one", o.Name)
		}
		r.Overlays = append(r.Overlays, o)
	}
	for _, n := range p.list(m.given("never_tap"), "never_tap", maxNeverTap) {
		r.NeverTap = append(r.NeverTap, p.exactElement(n, "never_tap"))
	}
	return r
}

// checkFixed refuses a rule with a variable that a step sets. Rules are filled
// in when their flow starts, so it would watch for the wrong thing in silence.
func (p *parser) checkFixed() {
	f := p.flow
	set := map[string]bool{}
	for _, v := range f.Variables {
		set[v.Name] = v.Set
	}
	for _, e := range f.Watched() {
		names := e.Variables(f.Roles)
		if i := slices.IndexFunc(names, func(name string) bool { return set[name] }); i >= 0 {
			p.report(e.Line, e.Column, fmt.Sprintf("a rule holds from the start of its flow, so it cannot use %q, which a step sets; move the rule to a flow that is called after that step", names[i]))
		}
	}
}

// exactElement reads an element of a rule, which is never left to the matcher.
func (p *parser) exactElement(n *yamldoc.Node, what string) *Element {
	e := p.element(n, what, 1)
	if e.Like != nil {
		p.problem(n, `only the element of a step can have "like"; remove it`)
	}
	return e
}

func (p *parser) overlay(n *yamldoc.Node, roles Roles) Overlay {
	m := p.mapping(n, shape{name: "an overlay", keys: overlayKeys, advice: map[string]string{"tap": `write "dismiss"`, "when": `write "guard"`, "if": `write "guard"`}})
	o := Overlay{Guard: &Element{}, MaxDismissals: m.whole("max_dismissals", 2, 1, 1000)}
	if name := m.required("name", "a name, for the report"); name != nil {
		o.Name, _ = p.scalar(name, "name")
	}
	guard := m.required("guard", "a guard: an element that only this pop-up shows")
	if guard != nil {
		o.Guard = p.exactElement(guard, "guard")
	}
	key := m.get("key")
	switch {
	case key == nil:
		if dismiss := m.required("dismiss", `"dismiss:" with the element to tap, or "key: back"`); dismiss != nil {
			o.Dismiss = p.exactElement(dismiss, "dismiss")
		}
	case m.get("dismiss") != nil:
		p.problem(key, "an overlay takes dismiss or key, not both; remove one")
	case !strings.EqualFold(key.Value, "back"):
		p.problem(key, `the only key that closes a pop-up is back; for a button, write "dismiss: ELEMENT"`)
	case o.Guard.Exact() && !o.Guard.hasID() && !roles[o.Guard.role].hasID():
		p.problem(guard, `with "key: back" the guard needs an id: the same words on a page would make the run leave that page`)
	}
	return o
}

func (e *Element) hasID() bool {
	return e != nil && slices.ContainsFunc(e.texts, func(t elementText) bool { return t.key == element.ID })
}

func (p *parser) useRole(at *yamldoc.Node, name string) string {
	if !isName(name) {
		p.problem(at, `%.40q cannot name a role; write "text:@…" for text that starts with @`, name)
		return ""
	}
	p.flow.roles = append(p.flow.roles, p.reference(name, at))
	return name
}

// resolveRoles leaves in the flow the roles that only a profile or a caller can have.
func (p *parser) resolveRoles() {
	f := p.flow
	for _, called := range p.called {
		f.roles = append(f.roles, called.roles...)
	}
	f.roles = slices.DeleteFunc(distinct(f.roles), func(r reference) bool { return f.Roles[r.name] != nil })
	for i, r := range f.roles {
		if r.app == nil && p.hasPackage {
			f.roles[i].app = &f.Package
		}
	}
}

func (f *Flow) checkRoles(values Values, profiles Profiles) (problems []api.Problem) {
	for _, r := range f.roles {
		const text = `, or write "text:@…" for text that starts with @`
		if r.app == nil {
			hint := cmp.Or(suggest.Hint(r.name, f.Roles.names()), `; add it under "roles", give the flow the "package" of an app whose profile has it`+text)
			problems = append(problems, r.problem("there is no role %q%s", r.name, hint))
			continue
		}
		if !values.has(r.app.Variables()) {
			continue // the app is not known until the run
		}
		app := r.app.Expand(values)
		if roles := profiles.Roles(app); roles[r.name] == nil {
			hint := cmp.Or(suggest.Hint(r.name, append(roles.names(), f.Roles.names()...)), `; add it to "roles" in either`+text)
			problems = append(problems, r.problem("there is no role %q in the flow or in the profile of %s%s", r.name, app, hint))
		}
	}
	return problems
}
