package program

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/superfarm/superfarm/api"
)

func TestAmend(t *testing.T) {
	s := NewStore(t.TempDir())
	steps := func(intent string) []api.ProgramStep {
		return []api.ProgramStep{{TaughtStep: api.TaughtStep{Intent: intent}}}
	}
	if _, err := s.Save(api.Program{ProgramInfo: api.ProgramInfo{Slug: "a"}, Flow: "one\n", Steps: steps("one")}, nil, false); err != nil {
		t.Fatal(err)
	}
	amend := func(from, to string) (api.ProgramRepair, error) {
		return s.Amend("a", "t1", Amendment{Base: Digest(from + "\n"), Flow: to + "\n", Steps: steps(to)})
	}
	want := func(flow, step string, edited bool, repairs int) {
		t.Helper()
		if p, err := s.Get("a"); err != nil || p.Flow != flow+"\n" || p.Steps[0].Intent != step || p.Edited != edited || len(p.Repairs) != repairs {
			t.Fatalf("got %+v, %v", p, err)
		}
	}
	wantKept := func(done api.ProgramRepair, err error, name, text string) {
		t.Helper()
		if kept, _ := os.ReadFile(filepath.Join(s.dir, "a", name)); err != nil || done.Kept != name || string(kept) != text {
			t.Fatalf("%s has %q: %v", done.Kept, kept, err)
		}
	}

	done, err := amend("one", "two")
	wantKept(done, err, "flow.before-repair-1.yaml", "one\n")
	want("two", "two", false, 1)

	if _, err := amend("one", "three"); api.CodeOf(err) != api.CodeConflict {
		t.Errorf("a change to an earlier flow: %v", err)
	}
	want("two", "two", false, 1)

	// A person's edits stay protected from training, and the record does not claim to describe them.
	if err := os.WriteFile(filepath.Join(s.dir, "a", flowFile), []byte("mine\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	done, err = amend("mine", "mended")
	wantKept(done, err, "flow.before-repair-2.yaml", "mine\r\n")
	want("mended", "two", true, 2)
}
