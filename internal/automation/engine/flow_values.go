package engine

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/flow"
)

// variables is the values of one run of a flow.
type variables struct {
	driver *Driver
	values flow.Values
	// shown holds those that may be written out; a secret stays "{name}". One that
	// the flow types joins them when its field has turned out not to be a password field.
	shown         flow.Values
	typed, secret map[string]bool
}

// bind gives a run its variables, and refuses it if one is missing.
func bind(ctx context.Context, d *Driver, f *flow.Flow) (*variables, error) {
	v := &variables{driver: d, values: flow.Values{}, shown: flow.Values{}, typed: map[string]bool{}, secret: map[string]bool{}}
	values := f.Bind(d.opts.Variables, d.opts.InstanceID, d.opts.Serial)
	for _, variable := range f.Variables {
		name := variable.Name
		v.typed[name], v.secret[name] = variable.Typed, variable.Secret || d.IsSecret(name)
		if _, ok := values[name]; ok || !variable.Required && !variable.Set || d.opts.Store == nil {
			continue
		}
		if value, ok, err := d.opts.Store.Value(ctx, name); err != nil {
			return nil, err
		} else if ok {
			values[name] = value
		}
	}
	for name, value := range values {
		v.put(name, value)
	}
	return v, f.Check(flow.Inputs{
		Given: d.opts.Variables, Secrets: d.opts.Secrets, Profiles: d.opts.Profiles, Vault: d.CheckSecret, Lacks: d.LacksSecret,
		Stored: func(name string) bool { return v.missing([]string{name}) == "" },
		Pool:   func(string) bool { return d.opts.Store != nil },
	})
}

func (v *variables) put(name, value string) {
	v.values[name] = value
	delete(v.shown, name)
	if v.secret[name] {
		v.driver.Hide(value)
	} else if !v.typed[name] || v.driver.opts.DryRun {
		v.shown[name] = value
	}
}

// missing returns the first of names that has no value, or "".
func (v *variables) missing(names []string) string {
	for _, name := range names {
		if _, ok := v.values[name]; !ok {
			return name
		}
	}
	return ""
}

// provide sees that a step's variables have values. A pool's line is taken only
// now, so that a run which fails earlier wastes none.
func (v *variables) provide(ctx context.Context, names []string) error {
	for name := v.missing(names); name != ""; name = v.missing(names) {
		pool, ok := strings.CutPrefix(name, flow.PoolPrefix)
		if !ok {
			return failf("the variable %q has no value yet; set it before this step, or give it a default", name)
		}
		line, err := v.take(ctx, pool)
		if err != nil {
			return err
		}
		v.put(name, line)
	}
	return nil
}

func (v *variables) take(ctx context.Context, pool string) (string, error) {
	if v.driver.opts.DryRun {
		return "{" + flow.PoolPrefix + pool + "}", nil
	}
	line, err := v.driver.opts.Store.Take(ctx, pool)
	if err != nil {
		return "", failf("%v", err)
	}
	return line, nil
}

// conceal makes secrets of the variables of a text.
func (v *variables) conceal(t flow.Text) {
	for _, name := range t.Variables() {
		if v.typed[name] {
			v.secret[name] = true
			v.put(name, v.values[name])
		}
	}
}

// reveal lets the variables of a text be shown, unless they are secret.
func (v *variables) reveal(t flow.Text) {
	for _, name := range t.Variables() {
		if !v.secret[name] {
			v.shown[name] = v.values[name]
		}
	}
}

// lend gives a called flow its own variables, until leave is called. What it
// sets besides those, its caller keeps.
func (v *variables) lend(call flow.Call) (leave func(), err error) {
	own := flow.Values{}
	for _, variable := range call.Flow.Variables {
		if _, ok := v.values[variable.Name]; !ok && variable.HasDefault {
			own[variable.Name] = variable.Default
		}
	}
	for name, text := range call.With {
		if own[name], err = v.expand(name, text); err != nil {
			return nil, err
		}
	}
	before := maps.Clone(v.values)
	for name, value := range own {
		v.put(name, value)
	}
	return func() {
		for name := range own {
			delete(v.values, name)
			delete(v.shown, name)
			if value, ok := before[name]; ok {
				v.put(name, value)
			}
		}
	}, nil
}

// expand returns a text as the value of a variable, which is secret if it is made of one.
func (v *variables) expand(name string, t flow.Text) (string, error) {
	v.secret[name] = v.secret[name] || slices.ContainsFunc(t.Variables(), func(part string) bool { return v.secret[part] })
	value := t.Expand(v.values)
	if len(value) > flow.MaxText {
		return "", failf("the value of %q is too long: the limit is %d bytes", name, flow.MaxText)
	}
	return value, nil
}

// keeper returns a function that gives a pattern's first group in a text, or all of it if there is no pattern.
func (p *player) keeper(written flow.Text) (func(string) (string, error), error) {
	if written.IsZero() || p.opts.DryRun {
		return func(text string) (string, error) { return text, nil }, nil
	}
	pattern, err := element.ParsePattern(written.Expand(p.values))
	return func(text string) (string, error) {
		groups, err := pattern.Find(text)
		if err != nil {
			return "", err
		} else if groups == nil {
			return "", missf("the pattern %q is not found in it", written.Expand(p.shown))
		}
		return groups[min(1, len(groups)-1)], nil
	}, err
}

func (p *player) set(ctx context.Context, a flow.Set) error {
	keep, err := p.keeper(a.Pattern)
	if err != nil {
		return err
	}
	var value string
	switch {
	case a.From != nil && p.opts.DryRun:
		value = "{" + a.Variable + "}"
	case a.From != nil:
		value, err = p.readOff(ctx, a, keep)
	case a.Pool != "":
		value, err = p.take(ctx, a.Pool)
	default:
		value, err = p.expand(a.Variable, a.Value)
	}
	if err == nil && a.From == nil {
		value, err = keep(value)
	}
	if err != nil {
		return err
	}
	p.put(a.Variable, value)
	if shown, ok := p.shown[a.Variable]; ok && !p.opts.DryRun {
		p.Note("%q", shown)
	}
	return nil
}

// readOff waits for an element to show something that keep takes.
func (p *player) readOff(ctx context.Context, a flow.Set, keep func(string) (string, error)) (value string, err error) {
	from, err := p.finder(a.From)
	if err != nil {
		return "", err
	}
	err = p.AwaitScreen(ctx, func(tree *uitree.Tree) error {
		n, err := container(from, tree)
		if err != nil {
			return err
		}
		text := map[string]string{element.Text: n.Text, element.Desc: n.Desc, element.ID: n.ID}[a.Attr]
		switch {
		case a.Attr == element.Text && n.Password:
			return failf("it is a password field, whose text Android hides")
		case a.Attr == element.Text && n.Editable && isEmpty(n):
			text = ""
		case a.Attr == element.Text && p.withholds(n):
			return failf("it has been given a secret of the vault, so its text cannot be read")
		}
		if value, err = keep(text); len(value) > flow.MaxText {
			return failf("its text is too long for a variable: the limit is %d bytes; keep a part with regex", flow.MaxText)
		}
		// A part of a secret would not be known for one.
		p.secret[a.Variable] = p.secret[a.Variable] || p.Scrub(text) != text
		return err
	})
	return value, seeking(err, from.String())
}
