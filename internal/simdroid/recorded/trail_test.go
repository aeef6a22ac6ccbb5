package recorded_test

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/internal/simdroid/recorded"
	"github.com/superfarm/superfarm/internal/simdroid/ui/uitest"
	"github.com/superfarm/superfarm/lab"
)

func goalsOf(t *testing.T, app string) []*recorded.Goal {
	t.Helper()
	m, err := recorded.Load(os.DirFS(lab.Corpus(t, "graphs/droidtask")), app)
	if err != nil {
		t.Fatal(err)
	}
	return m.Goals()
}

func TestATrailCountsAGoalsActions(t *testing.T) {
	t.Parallel()
	const title, back = "id/locked_note_title", ""
	goals := map[string]*recorded.Goal{}
	for _, app := range []string{"applauncher", "camera", "notes"} {
		for _, g := range goalsOf(t, app) {
			goals[app+"/"+g.Name] = g
		}
	}
	for _, c := range []struct {
		name, goal string
		acts       []string // an element, element=text, or Back
		made       int
		onPath     bool
	}{
		{"the path", "applauncher/task2", []string{"Sort by", "Descending", "OK"}, 3, false},
		{"a part of it", "applauncher/task2", []string{"Sort by"}, 1, true},
		{"a detour", "applauncher/task2", []string{"More options", back, "Sort by", "Descending", "OK"}, 3, false},
		{"a wrong turn", "applauncher/task2", []string{"More options"}, 0, false},
		{"the last screen by itself", "applauncher/task3", []string{"More options", back}, 1, true},
		{"the element that was chosen", "camera/task9", []string{"View last captured media", "More options", "Move to"}, 3, true},
		{"another that leads to the same screen", "camera/task9", []string{"View last captured media", "More options", "Copy to"}, 2, false},
		{"the sentence's text in other letters", "notes/task1", []string{"Create a new note", title + "=newtextnote", "OK"}, 3, false},
		{"another text", "notes/task1", []string{"Create a new note", title + "=Milk", "OK"}, 1, false},
		{"the text of another goal", "notes/task1", []string{"Create a new note", title + "=test", "OK"}, 1, false},
		{"a text that only begins with it", "notes/task1", []string{"Create a new note", title + "=NewTextNotes", "OK"}, 1, false},
		{"any text, if the goal does not ask for the recorded one", "notes/task5", []string{"More options", "Rename note", "Diary=Milk", "OK"}, 4, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			pack, err := goals[c.goal].Pack()
			if err != nil {
				t.Fatal(err)
			}
			app, err := recorded.Open(bytes.NewReader(pack), int64(len(pack)))
			if err != nil {
				t.Fatal(err)
			}
			p := play(t, app)
			for _, act := range c.acts {
				if name, text, typed := strings.Cut(act, "="); typed {
					p.Fill(name, text)
				} else if name == back {
					p.Press(uitest.Back)
				} else {
					p.Click(name)
				}
			}
			trail := goals[c.goal].Trail()
			for _, line := range p.Host.Logcat {
				if message, ok := strings.CutPrefix(line, "D/"+recorded.TrailTag+": "); ok {
					trail.Hear(message)
				}
			}
			if _, onPath := trail.Next(); trail.Made() != c.made || onPath != c.onPath {
				t.Errorf("%d made, on the path: %v; want %d, %v", trail.Made(), onPath, c.made, c.onPath)
			}
			if p.Host.Logged("Milk") {
				t.Error("what was typed is in the log")
			}
		})
	}
}

func TestAGoalSaysWhatItLacks(t *testing.T) {
	t.Parallel()
	var problems []string
	for _, g := range goalsOf(t, "notes") {
		if g.Problem != "" {
			problems = append(problems, g.Name+": "+g.Problem)
		}
	}
	want := []string{"task11: its action 2 was not recorded", "task15: its action 2 was not recorded", "task8: its action 3 was not recorded"}
	if !slices.Equal(problems, want) {
		t.Errorf("got %q, want %q", problems, want)
	}
}
