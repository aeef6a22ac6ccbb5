package teach

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/engine"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/automation/train"
	"github.com/superfarm/superfarm/internal/farm"
)

// Take is a recording that a model makes, on an Android that its task holds. It
// is in no dataset and no file. It is not safe for concurrent use.
type Take struct{ recorder }

// NewTake begins a take in an app. dataset is where it may be kept.
func (s *Service) NewTake(h *farm.Handle, dataset, pkg string, pictures bool) *Take {
	return &Take{recorder{
		service: s, handle: h, pkg: pkg, lastID: 1, // the first is the launch of a Cut
		pictures: pictures, pictured: map[int][]string{}, lines: map[string]string{}, shots: map[string][]byte{},
		recording: api.Recording{RecordingInfo: api.RecordingInfo{
			ID: "take-" + rand.Text()[:8], Dataset: dataset, Android: h.Instance().ID, Owner: h.Caller().Name(), State: api.RecordingActive, Started: time.Now().UTC(),
		}},
	}}
}

// Hide keeps secrets out of the steps, also where the app shows one that has not been typed.
func (t *Take) Hide(secrets []string) {
	for _, secret := range secrets {
		t.service.memory.add(typing{value: secret, pkg: t.pkg, dataset: t.recording.Dataset})
	}
}

// Open brings the app to the front, stopped first if fresh, and records nothing.
func (t *Take) Open(ctx context.Context, fresh bool) error {
	return t.play(ctx, Move{do: func(ctx context.Context, d *draft) error {
		if err := Launch(api.RecordLaunchRequest{Fresh: &fresh}).do(ctx, d); err != nil {
			return err
		}
		t.rested, _ = d.driver.Glance(ctx) // Look says what is wrong with it
		return nil
	}}, false)
}

// Make makes a model's move, and records it as the take's next step.
func (t *Take) Make(ctx context.Context, m Move) error { return t.play(ctx, m, true) }

// Look returns the screen at rest, with the pop-ups that rules know closed. Right
// after a move that is the reading which ended the move.
func (t *Take) Look(ctx context.Context) (tree *uitree.Tree, front device.Activity, err error) {
	tree = t.rested
	err = t.play(ctx, Move{do: func(ctx context.Context, d *draft) error {
		return d.driver.Await(ctx, func() (err error) {
			if tree == nil {
				tree, err = d.driver.Screen(ctx)
			}
			if err == nil {
				front, err = d.driver.Foreground(ctx)
			}
			if err != nil {
				tree = nil
			}
			return err
		})
	}}, false)
	return tree, front, err
}

// Steps returns the steps so far.
func (t *Take) Steps() []api.RecordedStep { return t.recording.Steps }

// Typed returns the texts that were typed by name, or those of them that are secret.
func (t *Take) Typed(onlySecret bool) (texts []string) {
	for _, typed := range t.service.memory.allTypedIn(t.recording.RecordingInfo) {
		if typed.secret || !onlySecret {
			texts = append(texts, typed.value)
		}
	}
	return texts
}

// Cut is some of a take's steps, after a launch of its app: a recording that is in no dataset.
type Cut struct {
	api.Recording
	Shots map[string][]byte `json:"shots,omitempty"`
}

// Cut returns the steps at some indexes.
func (t *Take) Cut(kept []int) Cut {
	launch := api.TaughtStep{ID: 1, Kind: api.TaughtLaunch, Package: t.pkg, Fresh: true}
	launch.Intent = train.Intent(launch)
	c := Cut{api.Recording{RecordingInfo: t.recording.RecordingInfo, Steps: []api.RecordedStep{{TaughtStep: launch}}}, map[string][]byte{}}
	for _, i := range kept {
		step := t.recording.Steps[i]
		if c.Steps = append(c.Steps, step); step.Shot != "" {
			c.Shots[step.Shot] = t.shots[step.Shot]
		}
	}
	c.State, c.StepCount, c.Finished = api.RecordingDone, len(c.Steps), time.Now().UTC()
	return c
}

// Replay trains a cut into a program, and plays all of it but its launch, with no
// model or person to mend it. patience is each step's; zero leaves it to the settings.
func (t *Take) Replay(ctx context.Context, patience time.Duration, c Cut) error {
	typed := map[string]string{}
	for _, text := range t.service.memory.allTypedIn(c.RecordingInfo) {
		typed[text.name] = text.value
	}
	c.ID = "r1"
	slug := cmp.Or(t.recording.Dataset, "replay")
	p, err := train.Train(api.Dataset{Slug: slug, Name: slug, Package: t.pkg}, []api.Recording{c.Recording})
	if err != nil {
		return err
	}
	f, err := flow.Parse(slug, []byte(p.Flow))
	if err != nil {
		return api.Errorf(api.CodeConflict, "the steps make no valid flow: %w", err)
	}
	f.Steps = f.Steps[1:]
	options, err := t.service.opts.Runs.EngineOptions(t.handle)
	if err != nil {
		return err
	}
	maps.DeleteFunc(typed, func(name, _ string) bool { return !slices.Contains(p.Variables, name) })
	options.Variables, options.Secrets = typed, slices.Sorted(maps.Keys(typed))
	options.Mender, options.StepTimeout, t.rested = nil, cmp.Or(patience, options.StepTimeout), nil
	v := t.veil(t.pkg)
	report, err := engine.Play(ctx, t.handle.Device(), rehearsal{discreet{engine.Flow(f), v}, t}, options)
	if v.evidence(&report); err != nil && ctx.Err() == nil && report.Failure != nil {
		err = api.Errorf(cmp.Or(api.CodeOf(err), api.CodeCommandFailed), "%s: %s", report.Failure.Summary, report.Failure.Message)
	}
	return err
}

// rehearsal is a script that waits for its last input to take effect.
type rehearsal struct {
	engine.Script
	take *Take
}

func (r rehearsal) Play(ctx context.Context, d *engine.Driver) error {
	err := r.Script.Play(ctx, d)
	if err == nil {
		r.take.rested, _ = d.Glance(ctx)
	}
	return err
}
