// Package teach_test measures the recorder and the trainer, through a daemon's
// API, on recordings of real apps. Run it with -v for the figures.
package teach_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
)

func TestMain(m *testing.M) { dt.Main(m) }

// rig is a farm with one simulated Android, on which one recorded app is installed.
type rig struct {
	*dt.Farm
	app   *app
	start string // the screen that the app opens on
}

func newRig(t *testing.T, a *app) *rig {
	t.Helper()
	r := &rig{Farm: dt.Start(t, "automation.step_timeout=10"), app: a}
	r.Boot(1)
	return r
}

// prepare makes a goal's dataset, and the app open where the goal begins.
func (r *rig) prepare(t *testing.T, g *goal, dataset string) {
	t.Helper()
	if start := g.pages[0][0]; start != r.start {
		packed := r.app.pack(t, start)
		added := dt.Must(r.AddSimApp(t.Context(), "1", client.Upload{Name: r.app.name + ".zip", Body: bytes.NewReader(packed), Size: int64(len(packed))}))(t)
		r.Done(added.Task, nil)
		r.start = start
	}
	dt.Must(r.AddDataset(t.Context(), api.DatasetRequest{Name: dataset, Package: r.app.pkg}))(t)
}

// record does a goal as its recorder did: by touching points and typing. It
// names no element. before, if not nil, is called ahead of each action and after
// the last, and can have the recording cancelled.
func (r *rig) record(t *testing.T, g *goal, req api.RecordRequest, before func(action int) (goOn bool)) (_ api.Recording, ok bool) {
	t.Helper()
	ctx := t.Context()
	req.ID = 1
	dt.Must(r.StartRecording(ctx, req))(t)
	defer func() { _, _ = r.CancelRecording(ctx, 1) }() // unless it was stopped
	dt.Must(r.RecordLaunch(ctx, 1, api.RecordLaunchRequest{}))(t)
	for i, e := range g.events {
		if before != nil && !before(i) {
			return api.Recording{}, false
		}
		at := 0
		if i > 0 {
			at = slices.Index(g.pages[i], g.events[i-1].To)
		}
		for ; at < slices.Index(g.pages[i], e.From); at++ {
			dt.Must(r.RecordSwipe(ctx, 1, api.RecordSwipeRequest{X1: 0.5, Y1: 0.75, X2: 0.5, Y2: 0.3, Millis: 50}))(t)
		}
		r.touch(t, e.Event.View)
		if e.Event.Type == "set_text" {
			dt.Must(r.RecordText(ctx, 1, api.RecordTextRequest{Value: e.Event.Text, Clear: true}))(t)
		}
	}
	if before != nil && !before(len(g.events)) {
		return api.Recording{}, false
	}
	return dt.Must(r.StopRecording(ctx, 1))(t), true
}

// touch taps the middle of a recorded view.
func (r *rig) touch(t *testing.T, v *view) {
	t.Helper()
	box := v.box()
	x, y := float64(box[0]+box[2])/2/width, float64(box[1]+box[3])/2/height
	// With the keyboard up, the window has made room for it.
	screen := dt.Must(r.Screen(t.Context(), 1, client.ScreenOptions{All: true}))(t)
	if slices.ContainsFunc(screen.Elements, func(e api.Element) bool { return e.Editable && e.Focused }) {
		same := slices.DeleteFunc(screen.Elements, func(e api.Element) bool {
			return e.ID != v.ID || e.Class != v.Class || !e.Editable && (e.Text != v.Text || e.Desc != v.Desc)
		})
		if len(same) == 1 {
			b := same[0].Bounds
			x, y = float64(b[0]+b[2])/2/float64(screen.Width), float64(b[1]+b[3])/2/float64(screen.Height)
		}
	}
	dt.Must(r.RecordTap(t.Context(), 1, api.RecordTargetRequest{RecordTarget: api.RecordTarget{X: &x, Y: &y}}))(t)
}

// heard returns what the app says that it received during do, scrolls aside.
func (r *rig) heard(t *testing.T, do func()) (lines []string) {
	t.Helper()
	r.Sh(1, "logcat -c")
	do()
	for _, line := range dt.Must(r.Logcat(t.Context(), 1, client.LogcatOptions{Filter: "RecordedApp", Lines: 1000}))(t).Lines {
		scroll := strings.HasPrefix(line.Message, "played down ") || strings.HasPrefix(line.Message, "played up ") || strings.Contains(line.Message, "for scrolling")
		if line.Tag == "RecordedApp" && !scroll {
			lines = append(lines, line.Message)
		}
	}
	return lines
}

// replay trains a dataset, and returns what the app received from the replay.
func (r *rig) replay(t *testing.T, dataset string) (training api.Training, heard []string) {
	t.Helper()
	heard = r.heard(t, func() {
		training = dt.Must(r.Train(t.Context(), dataset, api.TrainRequest{}))(t)
		training.Task = r.Ended(training.Task, nil)
	})
	return training, heard
}

// wanted returns what the app says when it receives a goal's recorded actions and nothing else.
func (g *goal) wanted() (lines []string) {
	for _, e := range g.events {
		action := map[string]string{"click": "tap", "set_text": "set_text"}[e.Event.Type]
		lines = append(lines, fmt.Sprintf("played %s at %v from screen %.12s to screen %.12s", action, e.Event.View.box(), e.From, e.To))
	}
	return lines
}
