package selftest

import (
	"context"
	"errors"
	"image"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/android/uitree"
)

// foreign has an accent, two scripts, and a character that Java holds in two halves.
const foreign = "Zoë 東京 😀"

func (t *trial) server(ctx context.Context) (finding, error) {
	t.later(func(ctx context.Context) error {
		resume, err := t.served.Yield(ctx) // which stops it
		if err == nil {
			resume()
		}
		return err
	})
	err := t.served.StartServer(ctx)
	if e, is := errors.AsType[*api.Error](err); is && e.Detail["reason"] == "no_server" {
		return warn("dumps serve instead: they are slower, and only ASCII can be typed"), nil
	}
	t.hasServer = err == nil
	return ok(""), err
}

// readers compares what the engine goes by. A screen can change between two readings, so it tries twice.
func (t *trial) readers(ctx context.Context) (found finding, err error) {
	if !t.hasServer {
		return skip("there is no server"), nil
	}
	_, err = eventually(ctx, 2, func() (bool, error) {
		served, err := t.served.Dump(ctx)
		if err != nil {
			return false, err
		}
		dumped, err := t.dev.Dump(ctx)
		if err != nil {
			return false, err
		}
		found = compare(served, dumped)
		return found.status == api.CheckOK, nil
	})
	return found, err
}

// reach checks what holds an agent to its apps: that the window with the focus is
// the one that is read, and that the bars, which a dump leaves out, are where they are expected.
func (t *trial) reach(ctx context.Context) (finding, error) {
	reader := t.dev
	if t.hasServer {
		reader = t.served
	}
	tree, err := reader.Dump(ctx)
	if err != nil {
		return finding{}, err
	}
	window, err := t.dev.FocusedWindow(ctx)
	if window.Package != tree.Package() {
		return fail("the window that has the focus is not the one that is read"), err
	}
	for _, c := range tree.Covers {
		if c.Package == element.SystemUI && c.Bounds.Overlaps(element.ClearOfBars(tree)) {
			return warn("a window of the system reaches further in than its bars are taken to; with dumps, a tap there would pass for the app's"), nil
		}
	}
	return ok(""), nil
}

func compare(served, dumped *uitree.Tree) finding {
	keyboard := func(t *uitree.Tree) bool {
		return slices.ContainsFunc(t.Covers, func(c uitree.Cover) bool { return c.Keyboard })
	}
	area := dumped.Roots[0].Bounds
	a, b := inSight(served, area, served.Covers), inSight(dumped, area, served.Covers)
	switch {
	case served.Reader != uitree.ReaderServer:
		return fail("the server failed to read the screen")
	case served.Size() != dumped.Size() || served.Package() != dumped.Package():
		return fail("they differ on the screen's size or the app in front")
	case len(a) != len(b) || len(a) == 0:
		return fail("the server sees %d elements and the dump %d", len(a), len(b))
	}
	for i := range a {
		if a[i] != b[i] {
			return fail("they differ on element %d of %d", i+1, len(a))
		}
	}
	if keyboard(served) != keyboard(dumped) {
		return warn("only one of them sees the keyboard")
	}
	return ok("%d elements", len(a))
}

// inSight lists a tree as far as both readers can see it. Up to Android 13 a dump
// ends above the foot of the screen, and the server is not told of what lies under a bar.
func inSight(t *uitree.Tree, area image.Rectangle, covers []uitree.Cover) []api.Element {
	nodes := slices.DeleteFunc(t.Compact(), func(n *uitree.Node) bool {
		seen := n.Bounds.Intersect(area)
		return seen.Empty() || slices.ContainsFunc(covers, func(c uitree.Cover) bool { return !c.Keyboard && seen.In(c.Bounds) })
	})
	elements := t.Listing(nodes).Elements
	for i, n := range nodes {
		e, seen := &elements[i], n.Bounds.Intersect(area)
		e.N, e.Hint = 0, "" // most Androids' dumps have no hints
		e.Bounds = [4]int{seen.Min.X, seen.Min.Y, seen.Max.X, seen.Max.Y}
	}
	return elements
}

func (t *trial) unicode(ctx context.Context) (finding, error) {
	if !t.hasServer {
		return skip("there is no server"), nil
	}
	if _, err := t.see(ctx, 1, t.inSettings); err != nil {
		return finding{}, err
	}
	if !t.inSettings() {
		return finding{}, errLeftSettings
	}
	for _, step := range []struct {
		do   func() error
		want string
		fail words
	}{
		{func() error { return t.served.Type(ctx, foreign) }, foreign, "the text did not arrive as typed"},
		{func() error { return t.served.Type(ctx, "é") }, foreign + "é", "more text was not added to what the field held"},
		{func() error { _, err := t.served.SetText(ctx, ""); return err }, "", "the field was not emptied"},
	} {
		if err := step.do(); err != nil {
			return finding{}, err
		}
		arrived, err := eventually(ctx, 5, func() (_ bool, err error) {
			screen, err := t.served.Read(ctx)
			if err != nil {
				return false, err
			}
			t.screen = screen
			field := t.field()
			return field != nil && (field.Text == step.want || step.want == "" && field.Text == t.hint), nil
		})
		if !arrived {
			return fail(step.fail), err
		}
	}
	return ok(""), nil
}
