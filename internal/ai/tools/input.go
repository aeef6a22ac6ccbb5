package tools

import (
	"context"
	"errors"
	"fmt"
	"image"
	"math"
	"slices"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/tool"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/engine"
	"github.com/superfarm/superfarm/internal/automation/flow"
)

func (d *Deps) inputTools() []tool.Tool {
	return []tool.Tool{
		tool.Typed(about(api.ToolChange, "tap", "Tap an element, or the point x,y (0 to 1 from the top left). On one Android, input returns the new screen.", openWorld), d.tap),
		tool.Typed(about(api.ToolChange, "swipe", "Drag a finger from x1,y1 to x2,y2. To scroll down, go from y 0.7 to 0.3.", openWorld), d.swipe),
		tool.Typed(about(api.ToolChange, "type_text", "Type text into element, or the focused field. A password field takes only secret.", openWorld), d.typeText),
		tool.Typed(about(api.ToolChange, "press_key", "Press a key.", openWorld), d.pressKey),
	}
}

type tapArgs struct {
	some
	Element string   `json:"element,omitempty" doc:"A reference such as e7, or an exact label, or id:NAME"`
	X       *float64 `json:"x,omitempty" range:"0..1"`
	Y       *float64 `json:"y,omitempty" range:"0..1"`
	HoldMS  int      `json:"hold_ms,omitempty" range:"0..10000" doc:"700 for a long press"`
}

func (d *Deps) tap(ctx context.Context, env tool.Env, a *tapArgs) (*tool.Action, error) {
	if a.Element != "" && a.X != nil && a.Y != nil && *a.X == 0 && *a.Y == 0 { // from a model that fills in every field
		a.X, a.Y = nil, nil
	}
	if byPoint := a.Element == ""; (a.X != nil) != byPoint || (a.Y != nil) != byPoint {
		return nil, api.Errorf(api.CodeValidation, "give either element, as read_screen lists it, or both x and y")
	}
	chosen, err := d.choose(env, &a.Selector)
	if err != nil {
		return nil, err
	}
	verb, how := "tap", engine.Touch{Hold: time.Duration(a.HoldMS) * time.Millisecond}
	if a.HoldMS > 0 {
		verb = fmt.Sprintf("hold for %d ms", a.HoldMS)
	}
	if a.Element == "" {
		return d.prepareInput(ctx, env, a.Selector, chosen, d.tapAt(verb, flow.Point{X: *a.X, Y: *a.Y}, how))
	}
	f, err := d.finder(env, chosen, &a.Element)
	if err != nil {
		return nil, err
	}
	return d.prepareInput(ctx, env, a.Selector, chosen, input{
		summary: fmt.Sprintf("On {}, %s the element %q", verb, a.Element),
		preview: func(tree *uitree.Tree) (string, *uitree.Node, error) { return previewElement(f, tree) },
		make: func(ctx context.Context, h *hand) (step, error) {
			t, err := h.locate(ctx, f)
			if err != nil {
				return step{}, err
			}
			size := t.Tree.Size()
			at := flow.Point{X: float64(t.Point.X) / float64(size.X), Y: float64(t.Point.Y) / float64(size.Y)}
			return d.touched(t, at, how), h.Tap(ctx, t, how)
		},
	})
}

// previewElement refuses only a stale reference. An element that is named may yet come.
func previewElement(f engine.Finder, tree *uitree.Tree) (app string, on *uitree.Node, err error) {
	found, err := f.Find(tree)
	if len(found) > 0 {
		on = found[0]
	}
	if !errors.As(err, new(staleError)) {
		err = nil
	}
	return tree.Package(), on, err
}

func (d *Deps) tapAt(verb string, at flow.Point, how engine.Touch) input {
	return input{
		summary: fmt.Sprintf("On {}, %s the point %v, %v", verb, at.X, at.Y), byPlace: true,
		preview: func(tree *uitree.Tree) (string, *uitree.Node, error) {
			p := engine.Pixel(image.Rectangle{Max: tree.Size()}, at)
			return element.AppAt(tree, p), element.PointedAt(tree, p), nil
		},
		make: func(ctx context.Context, h *hand) (step, error) {
			tree, err := h.see(ctx)
			if err != nil {
				return step{}, err
			}
			screen, err := h.Area(ctx, nil)
			if err != nil {
				return step{}, err
			}
			t := engine.Target{Tree: tree, Point: engine.Pixel(screen, at)}
			if tree == nil {
				return d.touched(t, at, how), h.TapAt(ctx, t.Point, how)
			}
			// Not TapAt, which might read the screen anew and find another than was checked.
			t.Node = element.At(tree, t.Point)
			return d.touched(t, at, how), h.Tap(ctx, t, how)
		},
	}
}

// touched words a touch as a step: by its element if that has a name, or else by its place.
func (d *Deps) touched(t engine.Target, at flow.Point, how engine.Touch) (s step) {
	what, indexed := d.nameOf(t.Tree, t.Node)
	if what == "" {
		what, s.byPlace = fmt.Sprintf("{at: [%.3f, %.3f]}", at.X, at.Y), true
	} else if list := mainList(t.Tree); !indexed && list != nil && element.Inside(t.Node, list) {
		s.inList = what
	}
	if s.text = "tap: " + what; how.Hold > 0 {
		s.text = fmt.Sprintf("long_press: %s\n    ms: %d", what, how.Hold.Milliseconds())
	}
	return s
}

// mainList returns the one thing that scrolls on a screen, or nil if there is none or several.
func mainList(tree *uitree.Tree) (list *uitree.Node) {
	for _, n := range tree.Nodes {
		if n.Scrollable && n.Visible() {
			if list != nil && !element.Inside(n, list) {
				return nil
			} else if list == nil {
				list = n
			}
		}
	}
	return list
}

type swipeArgs struct {
	some
	X1         float64 `json:"x1" range:"0..1"`
	Y1         float64 `json:"y1" range:"0..1"`
	X2         float64 `json:"x2" range:"0..1"`
	Y2         float64 `json:"y2" range:"0..1"`
	DurationMS int     `json:"duration_ms" default:"300" range:"1..10000"`
}

func (d *Deps) swipe(ctx context.Context, env tool.Env, a *swipeArgs) (*tool.Action, error) {
	across, along := math.Abs(a.X2-a.X1), math.Abs(a.Y2-a.Y1)
	if max(across, along) < 0.01 {
		return nil, api.Errorf(api.CodeValidation, "the swipe ends where it starts; use tap, with hold_ms for a long press")
	}
	chosen, err := d.choose(env, &a.Selector)
	if err != nil {
		return nil, err
	}
	start, end := flow.Point{X: a.X1, Y: a.Y1}, flow.Point{X: a.X2, Y: a.Y2}
	return d.prepareInput(ctx, env, a.Selector, chosen, input{
		summary: fmt.Sprintf("On {}, swipe from %v, %v to %v, %v in %d ms", a.X1, a.Y1, a.X2, a.Y2, a.DurationMS),
		preview: func(tree *uitree.Tree) (string, *uitree.Node, error) {
			p := engine.Pixel(image.Rectangle{Max: tree.Size()}, start)
			return element.AppSwiped(tree, p), element.PointedAt(tree, p), nil
		},
		make: func(ctx context.Context, h *hand) (step, error) {
			tree, err := h.see(ctx)
			if err != nil {
				return step{}, err
			}
			screen, err := h.Area(ctx, nil)
			if err != nil {
				return step{}, err
			}
			from := engine.Pixel(screen, start)
			s := step{text: fmt.Sprintf("swipe: {from: [%.3f, %.3f], to: [%.3f, %.3f], ms: %d}", a.X1, a.Y1, a.X2, a.Y2, a.DurationMS)}
			if tree != nil {
				list := mainList(tree)
				s.scrollsDown = list != nil && from.In(list.Bounds.Intersect(element.ClearOfBars(tree))) && along > across && a.Y2 < a.Y1
			}
			return s, h.Swipe(ctx, from, engine.Pixel(screen, end), time.Duration(a.DurationMS)*time.Millisecond)
		},
	})
}

type keyArgs struct {
	some
	Key string `json:"key" enum:"HOME,BACK,ENTER,TAB,DEL,APP_SWITCH,MENU,ESCAPE,DPAD_UP,DPAD_DOWN,DPAD_LEFT,DPAD_RIGHT,DPAD_CENTER,VOLUME_UP,VOLUME_DOWN,WAKEUP"`
}

func (d *Deps) pressKey(ctx context.Context, env tool.Env, a *keyArgs) (*tool.Action, error) {
	key, err := device.ParseKey(a.Key)
	if err != nil {
		return nil, err
	}
	chosen, err := d.choose(env, &a.Selector)
	if err != nil {
		return nil, err
	}
	return d.prepareInput(ctx, env, a.Selector, chosen, input{
		summary: "On {}, press the key " + a.Key, toSystem: slices.Contains(systemKeys, a.Key),
		preview: func(tree *uitree.Tree) (app string, on *uitree.Node, err error) {
			if a.Key == "ENTER" || a.Key == "DPAD_CENTER" || a.Key == "DEL" {
				on = focused(tree)
			}
			return appKeyed(tree, key), on, nil
		},
		make: func(ctx context.Context, h *hand) (step, error) {
			if _, err := h.see(ctx); err != nil {
				return step{}, err
			}
			return step{text: "key: " + a.Key}, h.Press(ctx, key)
		},
	})
}

// focused returns the innermost node that has the focus, or nil.
func focused(tree *uitree.Tree) *uitree.Node {
	for _, n := range slices.Backward(tree.Nodes) {
		if n.Focused && n.Visible() {
			return n
		}
	}
	return nil
}
