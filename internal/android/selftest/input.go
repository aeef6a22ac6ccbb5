package selftest

import (
	"context"
	"image"
	"slices"
	"strings"
	"time"

	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/uitree"
)

// awkward is short enough for any search field, and has what shells and `input text` treat specially.
const awkward = "Sf 9%s'\"$(x)`~#&;|<>\\*?[]{}!-"

// errLeftSettings stops input from reaching an app that is not ours to touch.
const errLeftSettings = ownError("Settings is no longer in front")

func (t *trial) inSettings() bool { return slices.Contains(t.ours, t.screen.Package()) }

// see reads the screen up to tries times, until want accepts it.
func (t *trial) see(ctx context.Context, tries int, want func() bool) (bool, error) {
	return eventually(ctx, tries, func() (bool, error) {
		screen, err := t.dev.Dump(ctx)
		if err != nil {
			return false, err
		}
		t.screen = screen
		return want(), nil
	})
}

// first returns the first visible node that want accepts, or nil.
func (t *trial) first(want func(*uitree.Node) bool) *uitree.Node {
	for _, n := range t.screen.Nodes {
		if n.Visible() && want(n) {
			return n
		}
	}
	return nil
}

// field returns the field that has the focus, or nil.
func (t *trial) field() *uitree.Node {
	return t.first(func(n *uitree.Node) bool { return n.Editable && n.Focused && !n.Password })
}

func (t *trial) swipe(ctx context.Context) (finding, error) {
	if !t.inSettings() {
		return finding{}, errLeftSettings
	}
	list := t.first(func(n *uitree.Node) bool { return n.Scrollable && n.Bounds.Dy() > t.screen.Size().Y/3 })
	if list == nil {
		return skip("Settings has no list long enough to scroll"), nil
	}
	start := t.screen
	moved := func() bool {
		return !slices.EqualFunc(start.Nodes, t.screen.Nodes, func(a, b *uitree.Node) bool { return a.Bounds == b.Bounds })
	}
	reach := image.Pt(0, list.Bounds.Dy()/6)
	low, high := list.Center().Add(reach), list.Center().Sub(reach)
	if err := t.dev.Swipe(ctx, low, high, 400*time.Millisecond); err != nil {
		return finding{}, err
	}
	scrolled, err := t.see(ctx, 1, moved)
	if err != nil || !t.inSettings() {
		return fail("the swipe left Settings"), err
	}
	// Back again, and faster so as to reach the top, where the search bar is.
	if err := t.dev.Swipe(ctx, high, low, 150*time.Millisecond); err != nil {
		return finding{}, err
	}
	if scrolledBack, err := t.see(ctx, 1, moved); err != nil || !scrolled && !scrolledBack {
		return fail("the list did not move"), err
	}
	return ok(""), nil
}

// isSearch goes by the id, which is the same in every language.
func isSearch(n *uitree.Node) bool {
	_, id, _ := strings.Cut(strings.ToLower(n.ID), ":id/")
	tappable := n.Clickable || n.Parent != nil && n.Parent.Clickable
	return tappable && !n.Checkable && strings.Contains(id, "search") && !strings.Contains(id, "voice") && !strings.Contains(id, "mic")
}

func (t *trial) tap(ctx context.Context) (finding, error) {
	if !slices.Contains(t.held, "swipe") { // it may have moved the list and left no fresh dump
		if _, err := t.see(ctx, 1, t.inSettings); err != nil {
			return finding{}, err
		}
	}
	if !t.inSettings() {
		return finding{}, errLeftSettings
	}
	search := t.first(isSearch)
	if search == nil {
		return skip("Settings has no search bar that can be told by its id"), nil
	}
	// The search is an app of its own on most Androids.
	t.ours = append(t.ours, "com.android.settings.intelligence", "com.google.android.settings.intelligence")
	t.left = t.screen
	if err := t.dev.Tap(ctx, search.Center()); err != nil {
		return finding{}, err
	}
	opened, err := t.see(ctx, 3, func() bool { return t.field() != nil })
	// A maker's own search app. The app that was in front before is never that.
	if pkg := t.screen.Package(); pkg != t.before.Package && !t.inSettings() &&
		(strings.Contains(pkg, "settings") || strings.Contains(pkg, "search")) {
		t.ours = append(t.ours, pkg)
	}
	if !opened || !t.inSettings() {
		return fail("no field of Settings took the focus"), err
	}
	t.hint = t.field().Text
	return ok(""), nil
}

// holds waits for the search field to show one of some texts, and returns what it shows.
func (t *trial) holds(ctx context.Context, texts ...string) (shown string, accepted bool, err error) {
	accepted, err = t.see(ctx, 2, func() bool {
		field := t.field()
		if field != nil {
			shown = field.Text
		}
		return field != nil && slices.Contains(texts, shown)
	})
	return shown, accepted, err
}

func (t *trial) typing(ctx context.Context) (finding, error) {
	if err := t.dev.Type(ctx, awkward); err != nil {
		return finding{}, err
	}
	shown, same, err := t.holds(ctx, awkward)
	if !same {
		right := 0
		for right < min(len(shown), len(awkward)) && shown[right] == awkward[right] {
			right++
		}
		return fail("only the first %d of %d characters arrived as typed", right, len(awkward)), err
	}
	if field := t.field(); field != nil && field.Package != t.screen.Package() {
		return fail("the field is not given as its app's, so no secret of the vault would be typed into one"), nil
	}
	return ok(""), nil
}

func (t *trial) clear(ctx context.Context) (finding, error) {
	if err := t.dev.ClearField(ctx, len(awkward)); err != nil {
		return finding{}, err
	}
	if _, empty, err := t.holds(ctx, "", t.hint); !empty {
		return fail("text is left in the field"), err
	}
	return ok(""), nil
}

func (t *trial) key(ctx context.Context) (finding, error) {
	for range 2 { // the first press may only hide the keyboard
		if !t.inSettings() {
			return finding{}, errLeftSettings
		}
		if err := t.dev.Key(ctx, device.KeyBack); err != nil {
			return finding{}, err
		}
		if left, err := t.see(ctx, 1, func() bool { return t.field() == nil }); left || err != nil {
			return ok(""), err
		}
	}
	return fail("the search field is still there"), nil
}

func (t *trial) receipt(ctx context.Context) (finding, error) {
	works, err := t.dev.ReceiptsWork(ctx)
	if !works {
		return fail("a command's receipt did not come back"), err
	}
	return ok(""), nil
}

func (t *trial) revisit(ctx context.Context) (finding, error) {
	same, err := t.see(ctx, 2, func() bool {
		return slices.EqualFunc(t.left.Compact(), t.screen.Compact(), func(a, b *uitree.Node) bool { return a.Class == b.Class && a.ID == b.ID })
	})
	if !same {
		return fail("Settings has other elements than before its search was opened"), err
	}
	return ok(""), nil
}
