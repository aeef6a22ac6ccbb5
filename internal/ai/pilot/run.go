package pilot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/pilot/steer"
	"github.com/superfarm/superfarm/internal/automation/teach"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/excerpt"
	"github.com/superfarm/superfarm/internal/platform/mask"
	"github.com/superfarm/superfarm/internal/platform/pause"
)

// Outcome is how a run ended: done, unverified, failed or cancelled.
type Outcome struct {
	api.PilotRun
	// Err is nil if the run is done. Reason has its words.
	Err error
	// Recorded is the steps that were kept, without a launch or an expectation.
	// Only a run that is done or unverified has any.
	Recorded []api.RecordedStep

	cut teach.Cut
	// evidence is the model's, if this run has made it the flight's check.
	evidence string
}

// Cut returns the recording of a run that is done or unverified, for teach to keep.
func (o Outcome) Cut() teach.Cut { return o.cut }

// run is one attempt at a flight's goal.
type run struct {
	*Flight
	api.PilotRun
	handle *farm.Handle
	take   *teach.Take
	seat   *seat // nil if nobody attends
	clock  *pause.Clock

	steering steer.Options
	steerer  steer.Steerer
	goal     *check // nil until there is evidence
	// proving says that the run holds the flight's binding.
	proving bool
	// lent says that a person has taken it over at some time.
	lent bool
	// withheld is the label of the last element that the Steerer kept back for what it may cost.
	withheld string

	// start and now are nil where the screen could not be read.
	start, now *scene
	steps      []*step
	tried      map[attempt]bool
	// own counts the steps that no person made. idle and bad count those in a row.
	own, idle, bad, claims int
}

// unverified is why a run is set aside.
type unverified struct{ error }

func (u unverified) Unwrap() error { return u.error }

func limitf(format string, args ...any) error { return api.Errorf(api.CodeTimeout, format, args...) }

// Run makes one run on an Android whose screen the caller's task holds. Nobody
// attends it, so what would need attention fails it.
func (f *Flight) Run(ctx context.Context, h *farm.Handle) Outcome {
	o := f.newRun(h, 1, nil).fly(ctx)
	if f.mission.Watch != nil {
		f.mission.Watch(h.Instance().ID, o.PilotRun)
	}
	return o
}

func (f *Flight) newRun(h *farm.Handle, n int, st *seat) *run {
	return &run{
		Flight: f, PilotRun: api.PilotRun{N: n, Started: time.Now().UTC()}, handle: h, seat: st, tried: map[attempt]bool{},
		take: f.service.opts.Teach.NewTake(h, f.dataset, f.mission.Request.Package, f.dataset != ""),
	}
}

func (r *run) fly(outer context.Context) (o Outcome) {
	limit := time.Duration(r.limits.MaxMinutes * float64(time.Minute))
	ctx, clock := pause.StartClock(outer, limit, limitf("the run used up its %v, which is ai.pilot.max_minutes", limit))
	defer clock.Stop()
	r.clock = clock
	defer r.unbind()
	r.take.Hide(r.secretTexts())
	r.enter(api.PilotRunning, "")

	saveMap, err := r.prepare(ctx)
	defer saveMap()
	if err == nil {
		err = r.begin(ctx, r.limits.RestartApp)
	}
	if err == nil {
		if err = r.loop(ctx); err != nil && r.withheld != "" {
			err = fmt.Errorf("%w; the Pilot held back %.40q, which may cost something, so if that is meant, put it in the goal", err, r.discreet(r.withheld))
		}
	}
	kept := r.all()
	if err == nil {
		clock.Pause()
		kept, err = r.prove(ctx)
	}
	if err != nil {
		err = cmp.Or(context.Cause(ctx), r.handle.Err(), err)
	}
	return r.conclude(kept, err)
}

// prepare gives the run its map and its Steerer.
func (r *run) prepare(ctx context.Context) (saveMap func(), err error) {
	saveMap, req := func() {}, r.mission.Request
	if _, err := r.handle.Device().Prepare(ctx); err != nil {
		return saveMap, err
	}
	version, err := r.Installed(ctx, r.handle)
	if err != nil {
		return saveMap, err
	}
	r.steering = steer.Options{
		Goal: r.secrets().Text(req.Goal), App: req.Package, Others: r.others, Values: r.values, Checked: r.check.Load() != nil,
		Aim: r.secrets().Text(req.Success), Map: r.mission.Map, Ask: r.ask, MaxElements: r.limits.MaxElements,
		Withheld: func(label string) { r.withheld = label },
	}
	if r.steering.Map == nil {
		var done func() error
		r.steering.Map, done = r.service.maps.Open(req.Package, version)
		saveMap = func() {
			if err := done(); err != nil {
				r.service.opts.Log.Warn("cannot store the Pilot's map of an app", "app", req.Package, "error", err)
			}
		}
	}
	r.steer()
	return saveMap, nil
}

// begin brings the app to where the run, or a replay of it, starts.
func (r *run) begin(ctx context.Context, restart bool) error {
	if reset := r.mission.Reset; reset != nil {
		if err := reset(ctx, r.handle); err != nil {
			return err
		}
	}
	if req := r.mission.Request; req.ClearData {
		if err := despiteLosses(func() error { return r.handle.Device().ClearData(ctx, req.Package) }); err != nil {
			return err
		}
	}
	if r.mission.Begin != nil {
		return r.mission.Begin(ctx, r.handle)
	}
	return r.take.Open(ctx, restart)
}

// all returns the index of every step.
func (r *run) all() []int {
	all := make([]int, len(r.steps))
	for i := range all {
		all[i] = i
	}
	return all
}

func (r *run) conclude(kept []int, err error) Outcome {
	o := Outcome{Err: err}
	_, aside := errors.AsType[unverified](err)
	switch r.Reason = ""; {
	case err == nil && r.goal.evidence:
		r.State, r.VerifiedBy, o.evidence = api.PilotDone, api.VerifiedByModel, r.discreet(r.goal.String())
	case err == nil:
		r.State, r.VerifiedBy = api.PilotDone, api.VerifiedByOperator
	case aside:
		r.State = api.PilotUnverified
	case api.CodeOf(err) == api.CodeCancelled:
		r.State = api.PilotCancelled
	default:
		r.State = api.PilotFailed
	}
	if err != nil {
		r.Reason, r.Code = line(r.secrets().Text(err.Error())), cmp.Or(api.CodeOf(err), api.CodeCommandFailed)
	}
	if err == nil || aside {
		o.cut = r.cut(kept)
		o.Recorded, r.Kept = o.cut.Steps[1:1+len(kept)], len(kept)
		for _, i := range kept {
			r.Actions[r.steps[i].listed].Kept = true
		}
	}
	r.Finished = time.Now().UTC()
	o.PilotRun = r.PilotRun
	return o
}

// enter changes the run's state, and shows it.
func (r *run) enter(state api.PilotState, reason string) {
	r.State, r.Reason = state, line(r.secrets().Text(reason))
	r.show()
}

func (r *run) show() {
	shown := r.PilotRun
	shown.Actions = slices.Clone(shown.Actions)
	if r.seat != nil {
		r.seat.show(shown)
	} else if r.mission.Watch != nil {
		r.mission.Watch(r.handle.Instance().ID, shown)
	}
}

// secrets masks all that no model may see.
func (r *run) secrets() *mask.Masker {
	return r.service.opts.Vault.Masker().With(slices.Concat(r.secretTexts(), r.take.Typed(true))...)
}

// discreet makes a text of the app's or the model's fit to store, which no value is.
func (r *run) discreet(text string) string {
	if text == "" {
		return ""
	}
	values := slices.AppendSeq(append(r.take.Typed(false), r.secretTexts()...), maps.Values(r.mission.Request.Values))
	return line(r.service.opts.Vault.Masker().With(values...).Text(text))
}

// line cuts a text short, and takes out what a terminal would obey.
func line(text string) string {
	const limit = 600
	return excerpt.Cut(strings.Join(strings.FieldsFunc(text, func(c rune) bool { return !unicode.IsGraphic(c) }), " "), limit)
}
