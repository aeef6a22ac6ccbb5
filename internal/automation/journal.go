package automation

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/superfarm/superfarm/api"
)

// maxRecalled is how many of an interrupted flow's last steps are reported.
const maxRecalled = 5000

// journal is a file with a line for each step that a flow has begun. It is read
// only if the daemon dies under the flow. A step must not cost a commit, so the
// file is never synced: it outlasts kill -9, and a power cut may shorten it.
type journal struct{ file *os.File }

func (l *ledger) journalPath(number int) string {
	return filepath.Join(l.dir(), fmt.Sprintf("steps-%d.jsonl", number))
}

// note adds a step. The flow is worth running without it, so it cannot fail.
func (j *journal) note(path string, step api.StepReport) {
	if j.file == nil {
		_ = os.MkdirAll(filepath.Dir(path), 0o700)
		j.file, _ = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	}
	if j.file != nil {
		_ = json.NewEncoder(j.file).Encode(step)
	}
}

func (j *journal) discard() {
	if j.file != nil {
		j.file.Close()
		os.Remove(j.file.Name())
	}
}

// recall gives an attempt that never ended the steps in its journal.
func (l *ledger) recall(e *entry) {
	f, err := os.Open(l.journalPath(e.number))
	if err != nil {
		return
	}
	defer f.Close()
	var steps []api.StepReport
	for lines := json.NewDecoder(f); ; {
		var step api.StepReport
		if lines.Decode(&step) != nil {
			break
		}
		if n := len(steps); n > 0 {
			steps[n-1].Millis = step.At - steps[n-1].At
		}
		if n := len(steps); n > 0 && steps[n-1].Number == step.Number {
			step.Depth = 1
		}
		step.State = api.StepDone
		steps = append(steps[max(0, len(steps)-maxRecalled+1):], step)
	}
	if len(steps) == 0 {
		return
	}
	last := steps[len(steps)-1]
	steps[len(steps)-1].State = api.StepFailed
	steps[slices.IndexFunc(steps, func(s api.StepReport) bool { return s.Number == last.Number })].State = api.StepFailed
	e.attempt.Millis = last.At
	e.attempt.Run = &api.RunReport{Flow: l.cases[e.position].Name, Steps: steps, Millis: last.At, Failure: &api.RunFailure{
		Kind: api.FailureDevice, Step: last.Number, Line: last.Line, Summary: last.Summary, Message: e.attempt.Message,
	}}
}
