package tools

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/tool"
	"github.com/superfarm/superfarm/internal/ai/view"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/engine"
	"github.com/superfarm/superfarm/internal/control"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/task"
)

const (
	// elementPatience is how long input waits for its element. The agent has just
	// seen the screen, so a long wait would only be for a slip.
	elementPatience = 3 * time.Second
	// previewPatience bounds the reading that says which app a call would reach, and one that is likely to fail.
	previewPatience = 10 * time.Second
)

// input is one thing to do on a screen.
type input struct {
	// summary has {} for the Androids.
	summary string
	// preview says which app it would reach on a screen, or "" if that is none or
	// not known, and which element, if any. An error refuses the call, and must quote no device.
	preview func(*uitree.Tree) (app string, on *uitree.Node, err error)
	// toSystem is set if it goes to no app, whatever is on the screen.
	toSystem bool
	// byPlace is set if it names no element, and so takes whatever is under it.
	byPlace bool
	// variables holds the text that the agent gave to be typed.
	variables map[string]string
	// make does it, and returns it as a step of a flow.
	make func(context.Context, *hand) (step, error)
}

// prepareInput looks at each Android's screen, to say what the input would reach.
// One that cannot be read now is left for Run: a plan may start it first.
func (d *Deps) prepareInput(ctx context.Context, env tool.Env, selector string, chosen farm.Chosen, in input) (*tool.Action, error) {
	var mu sync.Mutex
	var apps, labels []string
	var refusal error
	aims := map[int]*aim{}
	task.Each(chosen.IDs(), func(id int) (string, error) {
		var app, label string
		var objection error
		var seen *aim
		_ = d.with(ctx, env, chosen, id, farm.Look, func(ctx context.Context, h *farm.Handle) error {
			reading, cancel := context.WithTimeout(ctx, previewPatience)
			defer cancel()
			tree, err := h.Device().Read(reading)
			if err != nil {
				if window := outline(ctx, h.Device()); window != nil {
					app, _, _ = in.preview(window)
				}
				return err
			}
			var on *uitree.Node
			if app, on, objection = in.preview(tree); objection != nil {
				var fresh tool.Result
				d.show(&fresh, env, chosen[id], tree, view.DefaultRows)
				objection = tool.OwnWordsError{Err: api.Errorf(api.CodeConflict, "%w.%s", objection, fresh.Text), Device: fresh.Device}
			}
			if label = d.labelOf(tree, on); label != "" || in.byPlace {
				seen = &aim{app, label}
			}
			return nil
		})
		mu.Lock()
		defer mu.Unlock()
		aims[id] = seen
		if apps, labels = append(apps, app), append(labels, label); objection != nil {
			refusal = objection
		}
		return "", nil
	})
	if refusal != nil {
		return nil, refusal
	}
	action := &tool.Action{
		Summary: strings.Replace(in.summary, "{}", whom(selector, chosen), 1), Androids: chosen, OnScreen: true,
		Label: d.cut(strings.Join(distinct(labels), " | "), 300),
		Run: func(ctx context.Context, env tool.Env, within []string) (tool.Result, error) {
			return d.runInput(ctx, env, chosen, within, in, aims), nil
		},
	}
	// An app that is not known is left out, and so stays closed to a call that is held to its packages.
	if !in.toSystem {
		action.Packages = append([]string{}, distinct(apps)...)
	}
	return action, nil
}

// distinct returns texts in order, each once, and without "".
func distinct(texts []string) []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(texts))), func(text string) bool { return text == "" })
}

func (d *Deps) runInput(ctx context.Context, env tool.Env, chosen farm.Chosen, within []string, in input, aims map[int]*aim) tool.Result {
	var screen *uitree.Tree
	results := task.Each(chosen.IDs(), func(id int) (detail string, err error) {
		err = d.with(ctx, env, chosen, id, farm.Act, func(ctx context.Context, handle *farm.Handle) error {
			h := &hand{input: in, device: &confined{Device: handle.Device(), within: within}}
			if env.Shown && aims[id] != nil {
				h.make = d.aimedAt(*aims[id], in)
			}
			var err error
			if detail, err = d.drive(ctx, handle, h); h.made != nil {
				memoryOf(env).add(chosen[id], *h.made)
			}
			if len(chosen) == 1 {
				screen = h.after
			}
			return err
		})
		return detail, err
	})
	result := tool.Result{Text: "Done.", Failed: len(results.Failed) > 0}
	if result.Failed || len(chosen) > 1 {
		result.Text = "The input " + tally(len(chosen), results.Results)
	}
	if len(chosen) > 1 || results.Results[chosen.IDs()[0]].Detail != "" {
		result.Device = strings.Join(resultLines(results.Results), "\n")
	}
	if env.Midway && !result.Failed {
		return result
	}
	if screen == nil {
		if len(results.Failed) < len(chosen) {
			result.Text += " read_screen shows the screen."
		}
		return result
	}
	result.Text += " The screen now follows."
	d.show(&result, env, chosen[chosen.IDs()[0]], screen, view.DefaultRows)
	return result
}

// aim is what a card said that an input would act on.
type aim struct{ app, label string }

// aimedAt returns an input's make, which refuses if the app has put another element
// in the place of the one on the card. Another app is for confine to refuse.
func (d *Deps) aimedAt(was aim, in input) func(context.Context, *hand) (step, error) {
	return func(ctx context.Context, h *hand) (step, error) {
		tree, err := h.Glance(ctx)
		if err != nil {
			return step{}, err
		}
		if tree != nil {
			if app, on, stale := in.preview(tree); stale == nil && app == was.app && d.labelOf(tree, on) != was.label {
				return step{}, api.Errorf(api.CodeConflict, "refused: the screen has changed, and this would now act on another element than was approved; call again to ask for that")
			}
		}
		return in.make(ctx, h)
	}
}

// drive has the engine make the input, and returns what else happened meanwhile.
func (d *Deps) drive(ctx context.Context, handle *farm.Handle, h *hand) (string, error) {
	android := handle.Instance()
	if android.Busy != "" {
		return "", api.Errorf(api.CodeBusy, "task %s is using this Android", android.Busy)
	}
	leave, err := d.turns.take(ctx, android.UID)
	if err != nil {
		return "", err
	}
	defer leave()
	options, err := d.Automation.EngineOptions(handle)
	if err != nil {
		return "", err
	}
	options.FromModel, options.Variables, options.StepTimeout = true, h.variables, min(options.StepTimeout, elementPatience)
	control.Rouse(ctx, handle)
	report, err := engine.Play(ctx, h.device, h, options)
	if err == nil && h.refused != nil {
		err = api.Errorf(codeOf(h.refused), "%s", h.Scrub(h.refused.Error()))
	}
	return strings.Join(report.Warnings, "; "), err
}

func codeOf(err error) api.Code {
	if code := api.CodeOf(err); code != "" {
		return code
	}
	return api.CodeCommandFailed
}

// hand is the engine's script for one input on one Android.
type hand struct {
	input
	*engine.Driver
	device *confined

	made    *step        // if it was
	refused error        // if it was not
	after   *uitree.Tree // the screen afterwards, either way, if it can be read
}

// Outline implements engine.Script.
func (h *hand) Outline() engine.Outline { return engine.Outline{Name: "input", Steps: 1} }

// Play implements engine.Script. It keeps a failure to itself, since the listing is all the evidence that an agent gets.
func (h *hand) Play(ctx context.Context, driver *engine.Driver) error {
	h.Driver = driver
	if made, err := h.make(ctx, h); err == nil {
		h.made = &made
	} else if h.refused = err; ctx.Err() != nil {
		return err
	}
	if h.device.blind { // it will likely fail again, and as slowly
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, previewPatience)
		defer cancel()
	}
	if h.after, _ = h.Glance(ctx); h.after == nil { // the input stands, whatever becomes of the screen
		h.after = h.device.screen
	}
	return nil
}

// see reads the screen ahead of input that names no element. The tree is nil where it cannot be read.
func (h *hand) see(ctx context.Context) (*uitree.Tree, error) {
	tree, err := h.Glance(ctx)
	if h.device.blind = tree == nil; err == nil && h.device.sent > 0 { // the input may have been meant for the pop-up
		err = errors.New("a rule of the app's profile has just closed a pop-up, so nothing else was done; look at the screen again")
	}
	return tree, err
}

// locate is Locate, with advice in an agent's terms.
func (h *hand) locate(ctx context.Context, f engine.Finder) (engine.Target, error) {
	t, err := h.Locate(ctx, f)
	if err != nil && api.CodeOf(err) == "" && !errors.As(err, new(staleError)) {
		why, _, _ := strings.Cut(err.Error(), "; say which with")
		err = fmt.Errorf("%s: %s; take a reference such as e7 from the screen, or swipe to bring the element into view", f, why)
	}
	return t, err
}

// turns lets one input at a time onto an Android, so that none moves the focus under another's checks.
type turns struct{ byUID sync.Map }

func (t *turns) take(ctx context.Context, uid string) (leave func(), err error) {
	kept, _ := t.byUID.LoadOrStore(uid, make(chan struct{}, 1))
	turn := kept.(chan struct{})
	select {
	case turn <- struct{}{}:
		return func() { <-turn }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
