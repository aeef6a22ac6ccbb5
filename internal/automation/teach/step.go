package teach

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/android/match"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/engine"
	"github.com/superfarm/superfarm/internal/automation/train"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/suggest"
)

// patience is how long an action waits for its element. Whoever records is
// looking at the screen, so a long wait would only be for a slip.
const patience = 5 * time.Second

// A draft is a step in the making. It is the engine's Script for that step.
type draft struct {
	api.RecordedStep
	picture picture
	typed   string // the text of its variable

	recorder *recorder
	device   *watched
	driver   *engine.Driver
	options  engine.Options
	sought   engine.Finder // the element that the request names, if any
	// make reads the screen, fills in the step and acts.
	make func(context.Context, *draft) error
	// unsaved is the error of storing a step that was made.
	unsaved error
}

// watched notes that the driver has sent input, as it does to close a pop-up.
type watched struct {
	*device.Device
	touched bool
}

func (w *watched) Tap(ctx context.Context, p image.Point) error {
	w.touched = true
	return w.Device.Tap(ctx, p)
}

func (w *watched) Key(ctx context.Context, keys ...device.Keycode) error {
	w.touched = true
	return w.Device.Key(ctx, keys...)
}

// record makes one step on an Android and stores it. It answers once the screen
// has come to rest, so that whoever looks next sees what the step led to.
func (s *Service) record(ctx context.Context, caller *auth.Caller, id int, m Move) (api.Recording, error) {
	return s.drive(ctx, caller, id, func(ctx context.Context, r *recorder) error {
		if len(r.recording.Steps) >= maxSteps {
			return api.Errorf(api.CodeConflict, "the recording has %d steps, which is the limit; stop it, and record the rest as another dataset", maxSteps)
		}
		return r.play(ctx, m, false)
	})
}

// play makes a move, and stores its step if it has a kind.
func (r *recorder) play(ctx context.Context, m Move, fromModel bool) error {
	options, err := r.service.opts.Runs.EngineOptions(r.handle)
	if err != nil {
		return err
	}
	if options.FromModel = fromModel; m.written != "" {
		options.Variables = map[string]string{"text": m.written}
	}
	if r.handle.Sleeps() {
		_ = r.handle.Device().Wake(ctx) // if it stays dark, the step says what it met
	}
	d := &draft{recorder: r, device: &watched{Device: r.handle.Device()}, options: options, make: m.do}
	d.Kind, r.rested = m.kind, nil
	_, err = engine.Play(ctx, d.device, d, options)
	return errors.Join(err, d.unsaved)
}

// Outline implements engine.Script.
func (d *draft) Outline() engine.Outline {
	return engine.Outline{Name: d.recorder.recording.Dataset, Package: d.recorder.pkg, Steps: 1, StepTimeout: min(patience, d.options.StepTimeout)}
}

// Play implements engine.Script.
func (d *draft) Play(ctx context.Context, driver *engine.Driver) error {
	d.driver = driver
	if err := d.make(ctx, d); err != nil {
		return d.explain(ctx, err)
	}
	if d.Kind == "" {
		return nil
	}
	d.unsaved = d.recorder.add(d)
	// The step stands, whatever becomes of the screen.
	if d.recorder.loose() {
		d.recorder.rested, _ = driver.Glance(ctx)
	} else {
		_ = driver.Rest(ctx)
	}
	return nil
}

// explain words a wait that found nothing, with the element that was probably meant.
func (d *draft) explain(ctx context.Context, err error) error {
	if !engine.IsAbsent(err) || api.CodeOf(err) != "" {
		return err
	}
	message := err.Error()
	if tree, _ := d.driver.Glance(ctx); d.sought != nil && tree != nil {
		message = d.sought.String() + ": " + message
		for _, n := range d.sought.Nearest(tree, 1) {
			q, _ := element.Name(tree, n)
			message += "; the nearest is " + q.String()
		}
	}
	return api.Errorf(api.CodeTimeout, "%s", message)
}

// look reads the screen ahead of an action that names no element. The tree is
// nil where the screen cannot be read.
func (d *draft) look(ctx context.Context) (*uitree.Tree, error) {
	tree, err := d.driver.Glance(ctx)
	if err != nil {
		return nil, err
	}
	// The action may have been meant for the pop-up, and would hit what lay under it.
	if d.device.touched {
		return nil, api.Errorf(api.CodeConflict, "a rule of the app's profile has just closed a pop-up, so nothing else was done; look at the screen again")
	}
	d.place(ctx, tree)
	return tree, nil
}

// place notes where the step is made.
func (d *draft) place(ctx context.Context, tree *uitree.Tree) {
	if front, err := d.driver.Foreground(ctx); err == nil {
		d.Package, d.Activity = front.Package, front.Name
	}
	if tree != nil {
		d.Package, d.Screen = tree.Package(), pair(tree.Size())
	}
}

// spot is a point as a request gives it.
type spot struct {
	x, y       float64
	normalized *bool
}

func (s spot) inPixels() bool { return s.normalized != nil && !*s.normalized }

func (s spot) check() error {
	switch {
	case s.inPixels() && (min(s.x, s.y) < 0 || max(s.x, s.y) > math.MaxInt16):
		return api.Errorf(api.CodeValidation, "(%v, %v) is on no screen; pixels count from 0 at the top left", s.x, s.y)
	case !s.inPixels() && (min(s.x, s.y) < 0 || max(s.x, s.y) > 1):
		return api.Errorf(api.CodeValidation, "(%v, %v) is off the screen, which runs from 0 to 1 each way; for pixels, add --pixels (normalized: false)", s.x, s.y)
	}
	return nil
}

// pixel maps a spot to the screen as it is turned now.
func (d *draft) pixel(ctx context.Context, tree *uitree.Tree, s spot) (image.Point, error) {
	screen, err := d.driver.Area(ctx, nil)
	if err != nil {
		return image.Point{}, err
	}
	size := screen.Size()
	d.Screen = pair(size)
	p := image.Pt(int(s.x), int(s.y))
	if !s.inPixels() {
		p = image.Pt(min(int(s.x*float64(size.X)), size.X-1), min(int(s.y*float64(size.Y)), size.Y-1))
	}
	switch {
	case !p.In(screen):
		return p, api.Errorf(api.CodeValidation, "%v is off the screen, which is now %dx%d", p, size.X, size.Y)
	case tree != nil && slices.ContainsFunc(tree.Covers, func(c uitree.Cover) bool { return c.Keyboard && p.In(c.Bounds) }):
		return p, api.Errorf(api.CodeRefused, "%v is on the keyboard, where positions would spell what is typed; record text or a key instead", p)
	}
	return p, nil
}

func pair(p image.Point) [2]int { return [2]int{p.X, p.Y} }

// aim is a request's target: an element or, if finder is nil, a spot.
type aim struct {
	finder engine.Finder
	given  string
	spot   spot
}

func (d *draft) aimAt(t api.RecordTarget) (aim, error) {
	switch {
	case t.Element != "" && t.X == nil && t.Y == nil:
		return d.aimAtElement(t.Element)
	case t.Element != "" || t.X == nil || t.Y == nil:
		return aim{}, api.Errorf(api.CodeValidation, "give either x and y, or an element such as Save or id:title")
	}
	s := spot{*t.X, *t.Y, t.Normalized}
	return aim{spot: s}, s.check()
}

// aimAtElement returns no finder for "".
func (d *draft) aimAtElement(given string) (aim, error) {
	if given == "" {
		return aim{}, nil
	}
	if len(given) > maxLabel {
		return aim{}, api.Errorf(api.CodeValidation, "element: the limit is %d bytes; name it by id:, or by regex: and its first words", maxLabel)
	}
	q, err := d.query(given)
	if err != nil {
		return aim{}, api.Errorf(api.CodeValidation, "element: %w", err)
	}
	d.sought = engine.Query(q)
	return aim{finder: d.sought, given: given}, nil
}

// query reads an element's string form. A role is one of the dataset's app.
func (d *draft) query(given string) (element.Query, error) {
	name, isRole := strings.CutPrefix(given, "@")
	if !isRole {
		return element.Parse(given)
	}
	roles := d.options.Profiles.Roles(d.recorder.pkg)
	switch role := roles[name]; {
	case d.recorder.pkg == "":
		return element.Query{}, errors.New("a role is an app's, and the dataset names no package; name the element by id:, desc: or its text")
	case role == nil:
		return element.Query{}, fmt.Errorf("the profile of %s has no role %.70q%s", d.recorder.pkg, name,
			cmp.Or(suggest.Hint(name, slices.Sorted(maps.Keys(roles))), `; for text that starts with @, write "text:@…"`))
	case role.Varies():
		return element.Query{}, fmt.Errorf("the role %s has a variable, which only a run fills in; name the element by id:, desc: or its text", name)
	default:
		return role.Query(nil, nil)
	}
}

// describe makes n the step's element. If it has no name, the step goes by position.
func (d *draft) describe(ctx context.Context, tree *uitree.Tree, n *uitree.Node, given string) {
	m, memory := newNamer(tree, d.recorder.veil(d.Package)), &d.recorder.service.memory
	memory.notice(m.safe)
	hidden := m.veil.covers(n) && !inField(n) && len(m.variableTerms(n)) == 0
	if hidden && memory.isOwn(n) {
		hidden, m.safe.Nodes[n.N].Text, m.safe.Nodes[n.N].Desc = false, n.Text, n.Desc
	}
	names, byPlace := m.names(n, given)
	if d.Kind == api.TaughtAssert || d.Kind == api.TaughtWait {
		if name := m.visible(n, given); name != "" {
			names, byPlace = slices.Insert(slices.DeleteFunc(names, func(s string) bool { return s == name }), 0, name), false
		}
	}
	if strings.HasPrefix(given, "@") { // so that the program follows the profile
		names, byPlace = slices.Insert(names, 0, train.Quote(given)), false
	}
	d.Field, d.Lists = n.Editable, listsAround(n)
	if len(names) == 0 {
		return
	}
	d.Selector, d.Candidates = names[0], names
	if byPlace {
		d.Note = "only its place among others like it tells it apart"
	}
	if !m.veil.covers(n) || inField(n) {
		d.Element = encode(match.DescribeWithout(tree, n, m.veil.scrub))
	} else if hidden && (byPlace || len(d.Lists) > 0) {
		d.Note = "its label has text that was typed, which is never stored, so it is named without it"
	}
	if d.recorder.pictures && worthPicturing(tree, n, m.veil) {
		// An app may forbid screenshots, and a step needs none.
		if screenshot, err := d.device.Screenshot(ctx); err == nil {
			d.picture, _ = crop(screenshot, tree, n.Bounds, m.veil)
		}
	}
}
