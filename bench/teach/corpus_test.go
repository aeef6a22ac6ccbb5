package teach_test

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
)

// This file reads the DroidTask recordings by itself, so that what the tests
// expect owes nothing to the simulator's loader.

// The screen that the recordings were made on.
const width, height = 1080, 2280

type view struct {
	Class  string
	ID     string `json:"resource_id"`
	Text   string
	Desc   string `json:"content_description"`
	Bounds [2][2]int
}

func (v *view) box() [4]int {
	return [4]int{v.Bounds[0][0], v.Bounds[0][1], v.Bounds[1][0], v.Bounds[1][1]}
}

type event struct {
	From  string `json:"start_state"`
	To    string `json:"stop_state"`
	Event struct {
		Type   string `json:"event_type"`
		Text   string
		Intent string
		View   *view
	}
	file string
}

type app struct {
	name, dir, pkg string
	events         []*event
	goals          []*goal
}

// A goal is a task that a person did, as the pages that it went through.
type goal struct {
	name string
	// pages holds each page's screens, from its top to its bottom.
	pages [][]string
	// events joins each page to the next. missing says where none does.
	events  []*event
	missing []string
}

func loadApps(t *testing.T) (apps []*app) {
	t.Helper()
	for _, dir := range lab.CorpusFiles(t, "graphs/droidtask/*") {
		a := &app{name: filepath.Base(dir), dir: dir}
		for _, file := range lab.CorpusFiles(t, "graphs/droidtask/"+a.name+"/events/*.json") {
			e := &event{file: file}
			if err := json.Unmarshal(dt.Must(os.ReadFile(file))(t), e); err != nil {
				t.Fatal(err)
			}
			if a.events = append(a.events, e); e.launches() {
				a.pkg, _, _ = strings.Cut(strings.TrimPrefix(e.Event.Intent, "am start "), "/")
			}
		}
		for _, file := range lab.CorpusFiles(t, "graphs/droidtask/"+a.name+"/task*.yaml") {
			a.goals = append(a.goals, a.loadGoal(t, file))
		}
		apps = append(apps, a)
	}
	return apps
}

func (e *event) launches() bool { return strings.HasPrefix(e.Event.Intent, "am start ") }

func (a *app) loadGoal(t *testing.T, file string) *goal {
	t.Helper()
	var task struct {
		Records []struct {
			State any `yaml:"state_str"`
		}
	}
	if err := yaml.Unmarshal(dt.Must(os.ReadFile(file))(t), &task); err != nil {
		t.Fatal(err)
	}
	g := &goal{name: a.name + "-" + strings.TrimSuffix(filepath.Base(file), ".yaml")}
	for _, r := range task.Records {
		states, ok := r.State.([]any)
		if !ok {
			states = []any{r.State}
		}
		var page []string
		for _, s := range states {
			page = append(page, fmt.Sprint(s))
		}
		g.pages = append(g.pages, slices.Compact(page))
	}
	for i := range len(g.pages) - 1 {
		at := slices.IndexFunc(a.events, func(e *event) bool {
			return e.Event.View != nil && slices.Contains(g.pages[i], e.From) && slices.Contains(g.pages[i+1], e.To)
		})
		if at < 0 {
			g.missing = append(g.missing, fmt.Sprintf("action %d (screen %.6s to %.6s)", i+1, g.pages[i][0], g.pages[i+1][0]))
		} else {
			g.events = append(g.events, a.events[at])
		}
	}
	return g
}

// pack zips the recording so that the app opens on one screen. Real apps keep
// state, and launches were recorded that led to several; the others are left out.
func (a *app) pack(t *testing.T, start string) []byte {
	t.Helper()
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, pattern := range []string{"states/*.json", "events/*.json", "task*.yaml"} {
		for _, file := range dt.Must(filepath.Glob(filepath.Join(a.dir, pattern)))(t) {
			if slices.ContainsFunc(a.events, func(e *event) bool { return e.file == file && e.launches() && e.To != start }) {
				continue
			}
			name := filepath.ToSlash(dt.Must(filepath.Rel(a.dir, file))(t))
			w := dt.Must(archive.CreateHeader(&zip.FileHeader{Name: name}))(t)
			dt.Must(w.Write(dt.Must(os.ReadFile(file))(t)))(t)
		}
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return packed.Bytes()
}
