package pilot

import (
	"context"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/view"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/teach"
	"github.com/superfarm/superfarm/internal/farm"
)

const (
	checkPackage  = "package"
	checkActivity = "activity"
	// maxCheck is the length in bytes of the longest check, which a recording can still hold.
	maxCheck = 200
)

// ErrHoldsAlready is in the error of a run whose check holds before anything is done.
var ErrHoldsAlready = errors.New("the check holds already when the app opens, so it would prove nothing; choose something that only the last screen has")

// check says whether a goal is reached.
type check struct {
	kind, value string
	query       element.Query
	// evidence says that a model named it.
	evidence bool
	// own takes the place of all the rest.
	own func(context.Context, *farm.Handle, *uitree.Tree) (bool, error)
}

func parseCheck(text string) (*check, error) {
	kind, value, _ := strings.Cut(text, ":")
	c := &check{kind: kind, value: value}
	var err error
	switch {
	case len(text) > maxCheck || !utf8.ValidString(text):
		return nil, api.Errorf(api.CodeValidation, "success: the limit is %d bytes of UTF-8; use id:, or regex: and the first words", maxCheck)
	case !slices.Contains([]string{"text", "id", "desc", "regex", checkPackage, checkActivity}, kind):
		return nil, api.Errorf(api.CodeValidation, "success: begin it with text:, id:, desc:, regex:, package: or activity:, as in \"text:Saved\"")
	case strings.TrimSpace(value) == "":
		return nil, api.Errorf(api.CodeValidation, "success: nothing follows %s:", kind)
	case kind == checkPackage || kind == checkActivity:
		if c.value = strings.TrimSpace(value); c.app() != "" {
			err = device.CheckPackage(c.app())
		}
	default:
		c.query, err = element.Parse(text)
	}
	if err != nil {
		return nil, api.Errorf(api.CodeValidation, "success: %w", err)
	}
	return c, nil
}

func (c *check) String() string { return c.kind + ":" + c.value }

// app returns the package that the check names, if it does.
func (c *check) app() string {
	if pkg, _, named := strings.Cut(c.value, "/"); c.kind == checkActivity && named {
		return pkg
	} else if c.kind == checkPackage {
		return c.value
	}
	return ""
}

func (c *check) holds(ctx context.Context, h *farm.Handle, s *scene) (bool, error) {
	switch {
	case c.own != nil:
		return c.own(ctx, h, s.tree)
	case c.kind == checkPackage:
		return s.front.Package == c.value, nil
	case c.kind == checkActivity:
		short := s.front.Package + "/" + strings.TrimPrefix(s.front.Name, s.front.Package)
		return strings.Contains(s.front.String(), c.value) || strings.Contains(short, c.value), nil
	}
	return c.shows(s.tree)
}

// shows passes over what a field holds, or a model could type its own proof.
func (c *check) shows(tree *uitree.Tree) (bool, error) {
	found, err := c.query.Find(tree)
	byText := c.kind == "text" || c.kind == "regex"
	return slices.ContainsFunc(found, func(n *uitree.Node) bool {
		return !byText || !n.Editable || n.ShowsHint || n.Text == n.Hint
	}), err
}

// expectation returns the move that records the check.
func (c *check) expectation() teach.Move {
	switch c.kind {
	case checkPackage:
		return teach.AssertApp(c.value)
	case checkActivity:
		return teach.AssertActivity(c.value)
	}
	return teach.Assert(api.RecordTargetRequest{RecordTarget: api.RecordTarget{Element: c.String()}})
}

// evidenceIn makes a check of a row that a model has named, or tells the model
// why that proves nothing. start is nil if the first screen could not be read.
func evidenceIn(row *view.Row, start, now *scene) (c *check, why string) {
	if row == nil {
		return nil, "name an element that shows that the goal is reached"
	}
	var names []string
	for _, n := range append([]*uitree.Node{row.Node}, row.Parts...) {
		if !n.Editable && element.HasLabel(n) {
			names = append(names, "text:"+n.Text, "desc:"+n.Desc)
		}
	}
	if len(names) == 0 {
		names = append(names, "id:"+uitree.ShortID(row.Node.ID))
	}
	why = "that element is not on the screen now, or has no name by which to find it"
	for _, name := range names {
		c, err := parseCheck(name)
		if err != nil || !c.isOn(now) {
			continue
		}
		if c.evidence = true; !c.isOn(start) {
			return c, ""
		}
		why = "that element was there already when the app opened"
	}
	return nil, why
}

func (c *check) isOn(s *scene) bool {
	if s == nil {
		return false
	}
	shows, _ := c.shows(s.tree) // only a pattern can fail
	return shows
}
