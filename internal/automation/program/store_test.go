package program

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
)

func trained(flow, shot string) api.Program {
	return api.Program{ProgramInfo: api.ProgramInfo{Slug: "goal"}, Flow: flow, Steps: []api.ProgramStep{{TaughtStep: api.TaughtStep{Shot: shot}}}}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestEditsAreNotReplacedInSilence(t *testing.T) {
	s := NewStore(filepath.Join(t.TempDir(), "programs"))
	file := filepath.Join(s.dir, "goal", flowFile)
	save := func(flow string, force bool, wantKept string, want api.Code) {
		t.Helper()
		if kept, err := s.Save(trained(flow, ""), nil, force); kept != wantKept || api.CodeOf(err) != want || want == "" && err != nil {
			t.Fatalf("kept %q, %v", kept, err)
		}
	}
	save("steps: [home]\n", false, "", "")
	write(t, file, "\uFEFFsteps: [home]\r\n") // only opened and saved
	save("steps: [back]\n", false, "", "")

	for _, copy := range []string{"flow.edited-1.yaml", "flow.edited-2.yaml"} {
		write(t, file, "# "+copy)
		save("steps: [home]\n", false, "", api.CodeNeedsForce)
		if text, _ := s.FlowText("goal"); string(text) != "# "+copy || !s.List()[0].Edited {
			t.Fatalf("the flow is %q", text)
		}
		save("steps: [home]\n", true, copy, "")
		if text, _ := os.ReadFile(filepath.Join(s.dir, "goal", copy)); string(text) != "# "+copy || s.List()[0].Edited {
			t.Fatalf("the copy is %q", text)
		}
	}
}

func TestTheFlowAloneIsAProgram(t *testing.T) {
	s := NewStore(t.TempDir())
	if _, err := s.Save(trained("steps: [home]\n", ""), nil, false); err != nil {
		t.Fatal(err)
	}
	for _, damage := range []string{"{", `{"version": 2}`} {
		write(t, filepath.Join(s.dir, "goal", recordFile), damage)
		if p, err := s.Get("goal"); err != nil || p.Flow != "steps: [home]\n" || !p.Edited || len(p.Warnings) != 1 {
			t.Errorf("got %+v, %v", p, err)
		}
	}
	write(t, filepath.Join(s.dir, "goal", flowFile), strings.Repeat("#", 300<<10))
	if _, err := s.FlowText("goal"); api.CodeOf(err) != api.CodeTooLarge || len(s.List()) != 1 {
		t.Errorf("got %v", err)
	}
	if _, err := s.Remove("goal"); err != nil || len(s.List()) != 0 {
		t.Errorf("got %v", err)
	}
}

func TestNoNameLeavesTheFolder(t *testing.T) {
	root := t.TempDir()
	s := NewStore(filepath.Join(root, "programs"))
	write(t, filepath.Join(root, flowFile), "outside")
	for _, shot := range []string{"old.png", "new.png"} {
		if _, err := s.Save(trained("steps: [home]\n", shot), map[string][]byte{shot: []byte("png")}, false); err != nil {
			t.Fatal(err)
		}
	}
	if left, _ := os.ReadDir(filepath.Join(s.dir, "goal", shotsDir)); len(left) != 1 {
		t.Errorf("the pictures are %v", left)
	}
	if png, err := s.Shot("goal", "new.png"); string(png) != "png" {
		t.Errorf("the control: %v", err)
	}
	for _, name := range []string{"", ".", "..", "goal/../..", "../" + flowFile, "old.png"} {
		_, textErr := s.FlowText(name)
		_, shotErr := s.Shot("goal", name)
		_, removeErr := s.Remove(name)
		for _, err := range []error{textErr, shotErr, removeErr} {
			if api.CodeOf(err) != api.CodeNotFound {
				t.Errorf("%q: %v", name, err)
			}
		}
	}
}

func TestAProgramWithoutAFlowSaysWhatItLacks(t *testing.T) {
	s := NewStore(t.TempDir())
	if err := os.Mkdir(filepath.Join(s.dir, "old"), 0o700); err != nil {
		t.Fatal(err)
	}
	write(t, filepath.Join(s.dir, "old", recordFile), `{"slug":"old","steps":[]}`)
	if _, err := s.Get("old"); api.CodeOf(err) != api.CodeNotFound || !strings.Contains(err.Error(), "has no flow.yaml") {
		t.Errorf("got %v", err)
	}
}
