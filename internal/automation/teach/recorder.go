package teach

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/match"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/train"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/atomicfile"
)

// recorder keeps one recording, and its file the same as it.
type recorder struct {
	service   *Service
	handle    *farm.Handle
	pkg       string // the dataset's
	recording api.Recording
	// lastID only grows, so that a picture's name is not used again after an undo.
	lastID int
	// lines holds what was taken from each pool.
	lines map[string]string

	pictures bool
	pictured map[int][]string // the labels in each step's picture

	// shots is nil but in a Take, which keeps its pictures there and writes no file.
	shots map[string][]byte
	// rested is the screen that a Take's last step led to, if that could be read.
	rested *uitree.Tree
}

func (r *recorder) loose() bool { return r.shots != nil }

func (r *recorder) active() bool { return r.recording.State == api.RecordingActive }

func (r *recorder) veil(pkg string) veil {
	return r.service.memory.veil(r.recording.RecordingInfo, pkg)
}

// save makes next the recording, once it is on the disk. Its steps must not be
// changed afterwards, since answers share them.
func (r *recorder) save(next api.Recording) error {
	next.StepCount = len(next.Steps)
	if r.loose() {
		r.recording = next
		return nil
	}
	defer r.service.opts.Events.Changed(api.TopicDatasets, api.TopicRecordings)
	if err := r.service.files.saveRecording(next); err != nil {
		return err
	}
	for _, old := range r.recording.Steps {
		if old.Shot != "" && !slices.ContainsFunc(next.Steps, func(s api.RecordedStep) bool { return s.Shot == old.Shot }) {
			if err := os.Remove(r.service.files.shotPath(next.RecordingInfo, old.Shot)); err != nil {
				r.service.opts.Log.Warn("cannot remove a recording's picture", "error", err)
			}
		}
	}
	r.recording = next
	return nil
}

// add stores a step that was just made.
func (r *recorder) add(d *draft) error {
	r.lastID++
	step := d.RecordedStep
	step.ID, step.Intent = r.lastID, train.Intent(step.TaughtStep)
	if p := d.picture; p.png != nil {
		file := fmt.Sprintf("%d.png", step.ID)
		// The step is worth more than its picture.
		if r.saveShot(file, p.png) == nil {
			step.Shot, step.ShotBox = file, [4]int{p.box.Min.X, p.box.Min.Y, p.box.Max.X, p.box.Max.Y}
			r.pictured[step.ID] = p.labels
		}
	}
	next := r.recording
	next.Steps = append(r.rescrubbed(veil{}.with("", d.typed)), step)
	if err := r.save(next); err != nil {
		return fmt.Errorf("the step was made, but could not be stored: %w", err)
	}
	return nil
}

func (r *recorder) saveShot(file string, png []byte) error {
	if r.loose() {
		r.shots[file] = png
		return nil
	}
	return atomicfile.Write(r.service.files.shotPath(r.recording.RecordingInfo, file), png, 0o600)
}

// rescrubbed returns the steps so far without a text that was just typed, which
// the app may have shown in their signatures and pictures from some time before.
func (r *recorder) rescrubbed(v veil) []api.RecordedStep {
	steps := slices.Clone(r.recording.Steps)
	for i := range steps {
		s := &steps[i]
		var signature match.Signature
		if v.shows(string(s.Element)) && json.Unmarshal(s.Element, &signature) == nil {
			// The element's own label was the app's before it was typed, and names the step.
			scrubbed := signature.Without(v.scrub)
			scrubbed.Text, scrubbed.Desc = signature.Text, signature.Desc
			s.Element = encode(scrubbed)
		}
		if slices.ContainsFunc(r.pictured[s.ID], v.shows) {
			s.Shot, s.ShotBox = "", [4]int{}
		}
	}
	return steps
}

func encode(signature match.Signature) json.RawMessage {
	data, _ := json.Marshal(signature) // it has only strings and numbers
	return data
}

func (r *recorder) undo() error {
	if r.loose() {
		return r.notTheirs()
	}
	next, last := r.recording, len(r.recording.Steps)-1
	if last < 0 {
		return api.Errorf(api.CodeConflict, "the recording has no step to undo")
	}
	id := next.Steps[last].ID
	next.Steps = next.Steps[:last]
	if err := r.save(next); err != nil {
		return err
	}
	r.forgetTyping(id)
	return nil
}

// forgetTyping ends a step's claim on its variable.
func (r *recorder) forgetTyping(step int) {
	r.service.memory.detach(func(t typing) bool { return t.of(r.recording.RecordingInfo) && t.step == step })
}

// finish ends the recording. One without steps is not worth keeping.
func (r *recorder) finish(state api.RecordingState, problem string) error {
	if r.loose() {
		return r.notTheirs()
	}
	next := r.recording
	next.State, next.Problem, next.Finished = state, problem, time.Now().UTC()
	if state != api.RecordingDiscarded && len(next.Steps) > 0 {
		return r.save(next)
	}
	if err := r.service.discard(next.RecordingInfo); err != nil {
		return err
	}
	r.recording = next
	r.recording.State = api.RecordingDiscarded
	return nil
}
