package teach_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
)

func TestMain(m *testing.M) { dt.Main(m) }

const notes = "dev.superfarm.notes"

// person records the dataset "goal" on Android 1.
type person struct {
	*client.Client
	t *testing.T
	// pictures is off unless a test is about them: a screenshot is most of a step's cost.
	pictures bool
}

// start returns a farm with one Android and the dataset, and its owner.
func start(t *testing.T, pkg string, settings ...string) (*dt.Farm, person) {
	t.Helper()
	f := dt.Start(t, settings...)
	return f, prepare(t, f, pkg)
}

func prepare(t *testing.T, f *dt.Farm, pkg string) person {
	t.Helper()
	f.Boot(1)
	dt.Must(f.AddDataset(t.Context(), api.DatasetRequest{Name: "Goal", Package: pkg}))(t)
	return person{Client: f.Client, t: t}
}

func (p person) begin() api.Recording {
	p.t.Helper()
	dt.Must(p.StartRecording(p.t.Context(), api.RecordRequest{Dataset: "goal", ID: 1, NoPictures: !p.pictures}))(p.t)
	return dt.Must(p.RecordLaunch(p.t.Context(), 1, api.RecordLaunchRequest{}))(p.t)
}

func named(element string) api.RecordTargetRequest {
	return api.RecordTargetRequest{RecordTarget: api.RecordTarget{Element: element}}
}

// at returns the pixel in the middle of an element.
func (p person) at(element string) api.RecordTargetRequest {
	p.t.Helper()
	found := dt.Must(p.Screen(p.t.Context(), 1, client.ScreenOptions{Find: element}))(p.t).Elements
	if len(found) == 0 {
		p.t.Fatalf("%s is not on the screen", element)
	}
	b := found[0].Bounds
	return api.RecordTargetRequest{RecordTarget: api.RecordTarget{X: new(float64(b[0]+b[2]) / 2), Y: new(float64(b[1]+b[3]) / 2), Normalized: new(false)}}
}

// tap touches elements by their position, as in a panel.
func (p person) tap(elements ...string) {
	p.t.Helper()
	for _, e := range elements {
		dt.Must(p.RecordTap(p.t.Context(), 1, p.at(e)))(p.t)
	}
}

func (p person) text(req api.RecordTextRequest) {
	p.t.Helper()
	dt.Must(p.RecordText(p.t.Context(), 1, req))(p.t)
}

func (p person) see(element string) {
	p.t.Helper()
	dt.Must(p.RecordAssert(p.t.Context(), 1, named(element)))(p.t)
}

func (p person) shows(element string) bool {
	p.t.Helper()
	return len(dt.Must(p.Screen(p.t.Context(), 1, client.ScreenOptions{Find: element}))(p.t).Elements) > 0
}

func (p person) stop() api.Recording {
	p.t.Helper()
	return dt.Must(p.StopRecording(p.t.Context(), 1))(p.t)
}

// addNote records writing a note.
func (p person) addNote(title string) api.Recording {
	p.t.Helper()
	p.begin()
	p.tap("desc:New note", "id:title")
	p.text(api.RecordTextRequest{Value: title})
	p.tap("Save")
	p.see(title)
	return p.stop()
}

// train waits for a training, however it ends.
func (p person) train(req api.TrainRequest) api.Training {
	p.t.Helper()
	training := dt.Must(p.Train(p.t.Context(), "goal", req))(p.t)
	training.Task = dt.Must(p.WaitTask(p.t.Context(), training.Task.ID, nil))(p.t)
	return training
}

// trained is train for a replay that must pass.
func (p person) trained(req api.TrainRequest) api.Program {
	p.t.Helper()
	training := p.train(req)
	if !training.Task.OK() {
		p.t.Fatalf("%+v\n%s", training.Task.Results, training.Program.Flow)
	}
	return training.Program
}

func wantSteps(t *testing.T, p api.Program, want ...string) {
	t.Helper()
	var got []string
	for _, s := range p.Steps[1:] {
		got = append(got, s.Intent)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}
