package tools

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/tool"
	"github.com/superfarm/superfarm/internal/ai/view"
	"github.com/superfarm/superfarm/internal/farm"
)

// leasePatience is how long get_lease waits, which is within what the gate allows a call.
const leasePatience = 30 * time.Second

func forLeases(t *api.Tool) { t.Toolset = api.ToolsetLeases }

func (d *Deps) leaseTools() []tool.Tool {
	return []tool.Tool{
		tool.Typed(about(api.ToolRead, "list_leases", "Your leases, and the signed-in apps that you may lease.", forLeases), d.listLeases),
		tool.Typed(about(api.ToolRead, "get_lease", "A lease's state. It waits while the lease is queued or needs the owner, and keeps it alive.", forLeases), d.getLease),
		tool.Typed(about(api.ToolRead, "observe", "The elements and the picture of a leased Android's screen, in one call.", openWorld, forLeases), d.observe),
		tool.Typed(about(api.ToolChange, "acquire_lease", "Get Androids that nobody else can use meanwhile. Your other tools then reach them. Release or complete the lease when done.", forLeases), d.acquireLease),
		tool.Typed(about(api.ToolChange, "session_act", "Tap, scroll, go back or open the app, in the lease of a signed-in app.", openWorld, forLeases), d.sessionAct),
		tool.Typed(about(api.ToolChange, "call_owner", "Pause a lease until the farm's owner has dealt with something, such as a check for a human.", forLeases), d.callOwner),
		tool.Typed(about(api.ToolChange, "complete_lease", "Say that the work is done. The farm checks the lease's proof, and ends the lease only if it holds.", forLeases), d.completeLease),
		tool.Typed(about(api.ToolChange, "release_lease", "Give a lease's Androids back. They are reset.", idempotent, forLeases), d.releaseLease),
		tool.Typed(about(api.ToolDestructive, "reset_lease", "Undo what was done on a lease's Androids, and keep them.", forLeases), d.resetLease),
	}
}

type leaseArg struct {
	Lease string `json:"lease" doc:"Such as l7"`
}

// leased returns a lease and its Androids, or the one that id names.
func (d *Deps) leased(ctx context.Context, env tool.Env, arg *leaseArg, id int) (api.Lease, farm.Chosen, error) {
	l, err := d.Leases.Get(ctx, env.Caller, arg.Lease, 0)
	if err != nil {
		return l, nil, err
	}
	arg.Lease = l.ID
	chosen := d.Leases.Androids(l)
	if id == 0 {
		return l, chosen, nil
	} else if chosen[id] == "" {
		return l, nil, api.Errorf(api.CodeValidation, "Android %d is not among those of the lease %s", id, l.ID)
	}
	return l, farm.Chosen{id: chosen[id]}, nil
}

// aboutLease words a lease. Its reason may quote a device.
func aboutLease(l api.Lease, err error) (tool.Result, error) {
	text := fmt.Sprintf("The lease %s is %s.", l.ID, l.State)
	switch {
	case l.State.Waits(), l.State == api.LeaseAttention:
		text += " Call get_lease until it is active."
	case l.State.Holds() && l.Session != "":
		text += fmt.Sprintf(" Use observe and session_act, within %s, until %s.", l.Package, l.Expires.UTC().Format(time.RFC3339))
	case l.State.Holds():
		text += fmt.Sprintf(" It has the Androids %s until %s.", ranges(l.Androids), l.Expires.UTC().Format(time.RFC3339))
	}
	if l.State.Holds() {
		text += fmt.Sprintf(" It ends sooner if it is not used for %.0f seconds.", l.Heartbeat)
	}
	return tool.Result{Text: text, Device: l.Reason}, err
}

func (d *Deps) listLeases(context.Context, tool.Env, *none) (*tool.Action, error) {
	return act("List leases", nil, func(_ context.Context, env tool.Env) (tool.Result, error) {
		list, err := d.Leases.List(env.Caller, false)
		var lines []string
		for _, l := range list.Leases {
			lines = append(lines, fmt.Sprintf("lease %s: %s, Androids [%s], note %q", l.ID, l.State, ranges(l.Androids), l.Note))
		}
		sessions, _ := d.Leases.Sessions(env.Caller) // a handle has none
		for _, one := range sessions.Sessions {
			lines = append(lines, fmt.Sprintf("session %s: %s", one.Name, one.Package))
		}
		return listed(lines, "Leases and sessions", "You have no lease, and no signed-in app is lent to you."), err
	}), nil
}

func (d *Deps) getLease(_ context.Context, _ tool.Env, a *leaseArg) (*tool.Action, error) {
	return act("Read a lease", nil, func(ctx context.Context, env tool.Env) (tool.Result, error) {
		return aboutLease(d.Leases.Get(ctx, env.Caller, a.Lease, leasePatience))
	}), nil
}

type acquireArgs struct {
	Selector       string `json:"selector,omitempty" limit:"4096" joined:"" doc:"The Androids to choose among; all if left out"`
	Count          int    `json:"count" default:"1" range:"1..1000"`
	AndroidVersion string `json:"android_version,omitempty"`
	Session        string `json:"session,omitempty" doc:"In place of selector: a signed-in app, from list_leases"`
	From           string `json:"from,omitempty" doc:"In place of selector: a snapshot to make Androids from"`
	TTLSeconds     int    `json:"ttl_seconds,omitempty" range:"0..604800"`
	ProofElement   string `json:"proof_element,omitempty" doc:"A label, or id:NAME, that must be on screen for complete_lease"`
	Note           string `json:"note,omitempty"`
}

func (d *Deps) acquireLease(_ context.Context, env tool.Env, a *acquireArgs) (*tool.Action, error) {
	asked := api.LeaseTerms{
		Selector: a.Selector, Count: a.Count, Where: api.Properties{AndroidVersion: a.AndroidVersion},
		Session: a.Session, From: a.From, TTL: float64(a.TTLSeconds), Note: a.Note,
	}
	if a.ProofElement != "" {
		asked.Proof = []api.ProofCheck{{Element: a.ProofElement}}
	}
	terms, err := d.Leases.Vet(env.Caller, asked)
	if err != nil {
		return nil, err
	}
	var chosen farm.Chosen
	var what, app string
	switch {
	case terms.Session != "":
		chosen, app = d.Leases.SessionOf(terms.Session)
		what = fmt.Sprintf("the signed-in app %s (%s)", terms.Session, app)
	case terms.From != "":
		what = fmt.Sprintf("%d new Androids from the snapshot %q", a.Count, terms.From)
	default:
		a.Selector = cmp.Or(a.Selector, "all")
		if chosen, err = d.match(env, &a.Selector); err != nil {
			return nil, err
		}
		terms.Selector, what = frozen(chosen), fmt.Sprintf("%d of %s", a.Count, whom(a.Selector, chosen))
	}
	action := act(fmt.Sprintf("Lease %s for %s", what, time.Duration(terms.TTL)*time.Second), chosen, func(ctx context.Context, env tool.Env) (tool.Result, error) {
		return aboutLease(d.Leases.Acquire(ctx, env.Caller, api.LeaseRequest{LeaseTerms: terms}))
	})
	action.App = app
	return action, nil
}

// onLease prepares a call that takes a whole lease. The summary has a place for its id.
func (d *Deps) onLease(ctx context.Context, env tool.Env, a *leaseArg, summary string, do deed) (*tool.Action, error) {
	l, chosen, err := d.leased(ctx, env, a, 0)
	if err != nil {
		return nil, err
	}
	return act(fmt.Sprintf(summary, l.ID), chosen, do), nil
}

func (d *Deps) releaseLease(ctx context.Context, env tool.Env, a *leaseArg) (*tool.Action, error) {
	return d.onLease(ctx, env, a, "Release the lease %s", func(_ context.Context, env tool.Env) (tool.Result, error) {
		return aboutLease(d.Leases.Release(env.Caller, a.Lease))
	})
}

func (d *Deps) completeLease(ctx context.Context, env tool.Env, a *leaseArg) (*tool.Action, error) {
	return d.onLease(ctx, env, a, "Check the proof of the lease %s, and end it if that holds", func(ctx context.Context, env tool.Env) (tool.Result, error) {
		return aboutLease(d.Leases.Complete(ctx, env.Caller, a.Lease, false))
	})
}

func (d *Deps) resetLease(ctx context.Context, env tool.Env, a *leaseArg) (*tool.Action, error) {
	return d.onLease(ctx, env, a, "Reset the Androids of the lease %s", func(ctx context.Context, env tool.Env) (tool.Result, error) {
		results, err := d.Leases.Reset(ctx, env.Caller, a.Lease, api.LeaseResetRequest{})
		return tool.Result{Text: "The reset " + tally(len(results.Results), results.Results), Device: strings.Join(resultLines(results.Results), "\n"), Failed: len(results.Failed) > 0}, err
	})
}

type callOwnerArgs struct {
	leaseArg
	Reason string `json:"reason"`
}

func (d *Deps) callOwner(ctx context.Context, env tool.Env, a *callOwnerArgs) (*tool.Action, error) {
	return d.onLease(ctx, env, &a.leaseArg, "Pause the lease %s for the farm's owner", func(_ context.Context, env tool.Env) (tool.Result, error) {
		return aboutLease(d.Leases.Summon(env.Caller, a.Lease, api.AttentionRequest{Reason: a.Reason}))
	})
}

type observeArgs struct {
	leaseArg
	ID int `json:"id,omitempty" doc:"Which Android, if the lease has several"`
}

func (d *Deps) observe(ctx context.Context, env tool.Env, a *observeArgs) (*tool.Action, error) {
	l, chosen, err := d.leased(ctx, env, &a.leaseArg, a.ID)
	switch {
	case err != nil:
		return nil, err
	case len(chosen) != 1:
		return nil, api.Errorf(api.CodeValidation, "the lease %s is %s, with the Androids [%s]; observe takes one, by id", l.ID, l.State, ranges(chosen.IDs()))
	case l.Session != "":
		action := act("Read the app of the lease "+l.ID, chosen, func(ctx context.Context, env tool.Env) (tool.Result, error) {
			return aboutApp(d.Leases.Observe(ctx, env.Caller, l.ID, api.ObserveRequest{}))
		})
		action.App = l.Package
		return action, nil
	}
	// As read_screen and screenshot show it, so that the same is withheld and references work.
	id := chosen.IDs()[0]
	return d.look(env, id, fmt.Sprintf("Observe Android %d", id), func(ctx context.Context, env tool.Env, h *farm.Handle) (tool.Result, error) {
		tree, err := h.Device().Dump(ctx)
		if err != nil {
			return tool.Result{}, err
		}
		result, err := d.picture(ctx, h, 0)
		if err == nil {
			d.show(&result, env, chosen[id], tree, view.DefaultRows)
			d.Leases.Saw(env.Caller, l.ID, id, tree)
		}
		return result, err
	})
}

// aboutApp lists what a handle sees.
func aboutApp(seen api.Observation, err error) (tool.Result, error) {
	if seen.Outside {
		return tool.Result{Text: "Another app is in front. session_act with launch goes back."}, err
	}
	var lines []string
	for _, e := range seen.Screen.Elements {
		words := []string{fmt.Sprintf("%.200q", cmp.Or(e.Text, e.Desc, e.Hint))}
		if _, id, ok := strings.Cut(e.ID, "/"); ok {
			words = append(words, fmt.Sprintf("id:%.100s", id))
		}
		for _, flag := range []struct {
			word string
			on   bool
		}{{"clickable", e.Clickable}, {"checked", e.Checked}, {"field", e.Editable}, {"scrollable", e.Scrollable}, {"disabled", !e.Enabled}} {
			if flag.on {
				words = append(words, flag.word)
			}
		}
		lines = append(lines, strings.Repeat(" ", min(e.Depth, 10))+strings.Join(words, " "))
	}
	return listed(lines, "The app's elements", "The app shows nothing that can be read."), err
}

type sessionActArgs struct {
	leaseArg
	Action    string `json:"action" enum:"tap,scroll,back,launch"`
	Element   string `json:"element,omitempty" doc:"An exact label, or id:NAME"`
	Direction string `json:"direction,omitempty" enum:"up,down,left,right"`
}

func (d *Deps) sessionAct(ctx context.Context, env tool.Env, a *sessionActArgs) (*tool.Action, error) {
	l, chosen, err := d.leased(ctx, env, &a.leaseArg, 0)
	if err != nil {
		return nil, err
	} else if l.Session == "" {
		return nil, api.Errorf(api.CodeValidation, "the lease %s is of whole Androids; use tap, swipe, type_text and press_key", l.ID)
	}
	move := api.Move{Action: a.Action, Element: a.Element, Direction: a.Direction}
	if a.Action == "back" {
		move.Action, move.Key = api.ActKey, "BACK"
	}
	summary := strings.TrimSpace(fmt.Sprintf("In the signed-in app %s, %s %s", l.Package, a.Action, a.Direction))
	if a.Element != "" {
		summary += fmt.Sprintf(" the element %q", a.Element)
	}
	return &tool.Action{Summary: summary, Androids: chosen, Packages: []string{l.Package}, Run: func(ctx context.Context, env tool.Env, within []string) (tool.Result, error) {
		if err := confine(within, l.Package); err != nil {
			return tool.Result{}, err
		}
		return aboutApp(d.Leases.Act(ctx, env.Caller, l.ID, api.ActRequest{Move: move}))
	}}, nil
}
