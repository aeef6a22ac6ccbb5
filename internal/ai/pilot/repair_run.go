package pilot

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/pilot/atlas"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/engine"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/automation/repair"
	"github.com/superfarm/superfarm/internal/farm"
)

// mending is a repair at work: the repair.Android of its job. All that it does shows as one run.
type mending struct {
	job    *repair.Job
	slug   string
	values map[string]string

	seat   *seat
	flight *Flight
	handle *farm.Handle
	shown  api.PilotRun
}

// fly makes the repair, and shows how it ended.
func (m *mending) fly(ctx context.Context, st *seat, h *farm.Handle) {
	x := st.session
	m.seat, m.flight, m.handle, m.shown = st, x.flight, h, api.PilotRun{N: 1, State: api.PilotRunning, Started: time.Now().UTC()}
	m.job.Say = func(doing string) {
		m.shown.Reason = m.masked(doing)
		st.show(m.shown)
	}
	m.job.Found = func(b api.BrokenStep) {
		b.Summary, b.Message = m.masked(b.Summary), m.masked(b.Message)
		x.change(func() { x.revise(func(r *api.Repair) { r.Broken = &b }) })
	}
	var p repair.Proposal
	_, err := h.Device().Prepare(ctx)
	if err == nil {
		p, err = m.job.Run(ctx, m)
	}
	if err != nil {
		err = cmp.Or(context.Cause(ctx), h.Err(), err)
		endRun(&m.shown, err)
		m.unkeep()
		m.shown.Reason = m.masked(m.shown.Reason)
		st.show(m.shown)
		return
	}
	state, reason := api.RepairProposed, "a change is proposed: "+m.masked(p.Summary)
	if p.Flow == "" {
		state, reason = api.RepairUnneeded, "the program passes, and needs no repair"
	}
	x.change(func() {
		if p.Flow != "" {
			x.Amendment = &p.Amendment
		}
		x.revise(func(r *api.Repair) {
			r.State, r.Summary, r.Diff, r.Warnings = state, p.Summary, p.Diff, append([]string{}, p.Warnings...)
		})
	})
	m.shown.State, m.shown.Reason, m.shown.VerifiedBy, m.shown.Finished = api.PilotDone, reason, api.VerifiedByOperator, time.Now().UTC()
	st.show(m.shown)
}

func (m *mending) masked(text string) string {
	return line(m.flight.service.opts.Vault.Masker().With(m.flight.secretTexts()...).Text(text))
}

// unkeep says that none of the actions so far is in the repair.
func (m *mending) unkeep() {
	m.shown.Kept, m.shown.Actions = 0, slices.Clone(m.shown.Actions)
	for i := range m.shown.Actions {
		m.shown.Actions[i].Kept = false
	}
}

// Reset implements repair.Android.
func (m *mending) Reset(ctx context.Context) error {
	if m.job.Clears {
		return m.handle.Device().ClearData(ctx, m.job.Package)
	}
	return m.handle.Device().ForceStop(ctx, m.job.Package)
}

// Play implements repair.Android.
func (m *mending) Play(ctx context.Context, f *flow.Flow, script engine.Script) (api.RunReport, error) {
	return m.flight.service.opts.Teach.Rehearse(ctx, m.handle, m.job.Package, f, script, m.values)
}

// Pilot implements repair.Android. The legs of a repair share its limit on model calls.
func (m *mending) Pilot(ctx context.Context, leg repair.Leg) ([]api.RecordedStep, error) {
	f := m.flight
	r := f.newRun(m.handle, 1, m.seat)
	r.take = f.service.opts.Teach.NewTake(m.handle, m.slug, m.job.Package, false)
	r.take.Knows(m.values)
	m.unkeep()
	r.Started, r.Actions, r.Usage, r.Replays = m.shown.Started, m.shown.Actions, m.shown.Usage, m.shown.Replays

	var unbegun error
	fresh := false
	// What the farm's map knows is of the way to the goal, and may be of the app as it was.
	f.mission.Map = new(atlas.Map)
	f.mission.Begin = func(ctx context.Context, _ *farm.Handle) error {
		fresh, unbegun = true, leg.Begin(ctx)
		return unbegun
	}
	f.check.Store(&check{own: func(ctx context.Context, _ *farm.Handle, tree *uitree.Tree) (bool, error) {
		actions := r.take.Steps()
		if fresh && r.State == api.PilotReplaying {
			actions = nil // a replay is about to make them
		}
		fresh = false
		screen := atlas.Recognise(r.policy().List(tree), "").Exact
		return leg.Arrived(ctx, actions, strconv.FormatUint(uint64(screen), 10))
	}})

	o := r.fly(ctx)
	replayed := o.Replays > m.shown.Replays
	o.Steps += m.shown.Steps
	m.shown = o.PilotRun
	m.shown.State, m.shown.Reason, m.shown.Code, m.shown.VerifiedBy, m.shown.Finished = api.PilotReplaying, "", "", "", time.Time{}
	switch {
	case o.Err == nil:
		return o.Recorded, nil
	case errors.Is(o.Err, ErrHoldsAlready): // the step has gone, and the next can be taken
		return nil, nil
	case ctx.Err() != nil, lostDevice(o.Err), errors.Is(o.Err, errAborted), o.Code == api.CodeUnavailable:
		return nil, o.Err
	case unbegun != nil:
		return nil, unbegun
	}
	if !replayed {
		o.Recorded = nil // the model only claimed to be done
		m.unkeep()
	}
	return o.Recorded, repair.Strand(api.Errorf(o.Code, "%s", o.Reason))
}
