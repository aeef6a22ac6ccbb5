package teach

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/engine"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/automation/train"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// maxValue is the length in bytes of a flow's longest text, less what doubling its braces may add.
const maxValue = 2048

var variableName = regexp.MustCompile(`^(pool\.)?[\pL_][\pL\p{Nd}_-]*$`)

// RecordText types into a field. It records a variable in place of the text,
// unless the request says that the text is literal.
func (s *Service) RecordText(ctx context.Context, caller *auth.Caller, id int, req api.RecordTextRequest) (api.Recording, error) {
	return s.record(ctx, caller, id, Move{kind: api.TaughtType, do: func(ctx context.Context, d *draft) error {
		into, err := d.aimAtElement(req.Element)
		if err != nil {
			return err
		}
		return d.write(ctx, caller, into, req)
	}})
}

// ErrSecretField refuses a literal text.
var ErrSecretField = errors.New("the field takes a secret, whose text is never stored; give it a name instead of literal")

func (d *draft) write(ctx context.Context, caller *auth.Caller, into aim, req api.RecordTextRequest) error {
	if err := CheckText(req); err != nil {
		return err
	}
	tree, field, err := d.field(ctx, into)
	if err != nil {
		return err
	}
	d.place(ctx, tree)
	d.Device = pair(field.Center())
	name := fieldName(d.recorder.veil(d.Package).with("", req.Value), field)
	secretName := func(name string) bool { return flow.IsSecretName(name, d.options.SecretWords) }
	d.Secret, d.Clear = req.Secret || field.Password || secretName(name) || secretName(req.Name), req.Clear
	if req.Literal && d.Secret {
		return api.Errorf(api.CodeRefused, "%w", ErrSecretField)
	}
	text := req.Value
	if text == "" && req.Name != "" {
		if text, err = d.lookUp(ctx, req.Name); err != nil {
			return err
		}
	}
	if req.Literal || text == "" && req.Name == "" {
		d.Text = text
	} else {
		d.remember(caller, cmp.Or(req.Name, d.unused(name)), text, req.Name == "" && !d.Secret)
	}
	d.describe(ctx, tree, field, into.given)
	return d.typeText(ctx, text, into, req.Enter)
}

// CheckText says why a request could be typed into no field.
func CheckText(req api.RecordTextRequest) error {
	var problem string
	switch {
	case req.Value == "" && req.Name == "" && !req.Clear:
		problem = "give the text as value, or the name of a value that the farm keeps"
	case req.Literal && req.Name != "":
		problem = "a text is either literal or has a name; leave one out"
	case req.Literal && req.Secret:
		problem = "a secret is never stored, so it cannot be literal; leave one out"
	case len(req.Value) > maxValue:
		problem = fmt.Sprintf("the text is too long: the limit is %d bytes", maxValue)
	case req.Name != "" && (len(req.Name) > 64 || !variableName.MatchString(req.Name)):
		problem = "a name is up to 64 letters, digits, _ and -, starting with a letter"
	case req.Value != "" && train.IsBuiltin(req.Name):
		problem = fmt.Sprintf("the farm gives %s its value; leave the text out, or choose another name", req.Name)
	default:
		if err := flow.CheckTypable(req.Value); err != nil {
			problem = err.Error()
		}
	}
	if problem == "" {
		return nil
	}
	return api.Errorf(api.CodeValidation, "%s", problem)
}

// field returns the field that the text is for.
func (d *draft) field(ctx context.Context, into aim) (tree *uitree.Tree, field *uitree.Node, err error) {
	if into.finder == nil {
		err = d.driver.AwaitScreen(ctx, func(t *uitree.Tree) error {
			if tree, field = t, focusedField(t); field == nil {
				return engine.Missf("no field has the focus; tap one first, or name it as the element")
			}
			return nil
		})
		return tree, field, err
	}
	t, err := d.driver.Locate(ctx, into.finder)
	if err != nil {
		return nil, nil, err
	}
	if field = fieldIn(t.Tree, t.Node); field == nil {
		return nil, nil, api.Errorf(api.CodeConflict, "that element is not a field; record a tap on it, and then the text without an element")
	}
	return t.Tree, field, nil
}

// fieldIn returns the field that n is, or the only one that it frames; or nil.
func fieldIn(tree *uitree.Tree, n *uitree.Node) (field *uitree.Node) {
	for _, c := range tree.Nodes[n.N:] {
		if c.Editable && c.Visible() && element.Inside(c, n) {
			if field != nil {
				return nil
			}
			field = c
		}
	}
	return field
}

func focusedField(tree *uitree.Tree) *uitree.Node {
	for _, n := range tree.Nodes {
		if n.Focused && n.Editable && n.Visible() {
			return n
		}
	}
	return nil
}

// fieldName names a variable after a field.
func fieldName(v veil, field *uitree.Node) string {
	labels := []string{uitree.ShortID(field.ID), v.scrub(field.Hint)}
	if field.Password {
		labels = append(labels, "password")
	}
	for _, label := range labels {
		if name := strings.ReplaceAll(train.Slug(label, 40), "-", "_"); variableName.MatchString(name) && !train.IsBuiltin(name) {
			return name
		}
	}
	return "text"
}

// unused numbers a name until no step of the recording has it.
func (d *draft) unused(base string) string {
	name := base
	for n := 2; slices.ContainsFunc(d.recorder.recording.Steps, func(s api.RecordedStep) bool { return s.Dynamic == name }); n++ {
		name = base + "_" + strconv.Itoa(n)
	}
	return name
}

// lookUp returns what a run would have for a name.
func (d *draft) lookUp(ctx context.Context, name string) (value string, err error) {
	pool, isPool := strings.CutPrefix(name, "pool.")
	// A run takes one line of a pool, however often it uses it.
	if value, ok := d.recorder.lines[pool]; isPool && ok {
		return value, nil
	}
	found := true
	switch {
	case name == "instance_id":
		value = strconv.Itoa(d.options.InstanceID)
	case name == "serial":
		value = d.options.Serial
	case isPool:
		if value, err = d.options.Store.Take(ctx, pool); err == nil {
			d.recorder.lines[pool] = value
		}
	default:
		value, found, err = d.options.Store.Value(ctx, name)
	}
	switch {
	case err != nil:
		return "", err
	case !found:
		return "", api.Errorf(api.CodeNotFound, "the farm has no value %q for this Android; give the text too, or store it with `sf auto values set %[1]s`", name)
	}
	return value, CheckText(api.RecordTextRequest{Value: value, Clear: true})
}

// remember makes the text a variable of the step. That is done before any of it
// is typed, since the app may show it even if the typing fails.
func (d *draft) remember(caller *auth.Caller, name, text string, casual bool) {
	r := d.recorder
	d.Dynamic, d.typed = name, text
	r.service.memory.add(typing{
		value: text, pkg: d.Package, dataset: r.recording.Dataset, recording: r.recording.ID, step: r.lastID + 1, name: name,
		casual: casual, secret: d.Secret, owner: caller.Name(), at: time.Now(),
	})
}

func (d *draft) typeText(ctx context.Context, text string, into aim, enter bool) error {
	password, err := d.driver.Type(ctx, engine.Typing{Text: text, Into: into.finder, Clear: d.Clear, Secret: d.Secret})
	if err == nil && password && !d.Secret {
		err = api.Errorf(api.CodeConflict, "the focus moved, and the text went into a password field; it was not recorded")
	}
	if err == nil && enter {
		d.Enter, err = true, d.driver.Press(ctx, device.KeyEnter)
	}
	if err != nil {
		d.recorder.forgetTyping(d.recorder.lastID + 1)
	}
	return err
}
