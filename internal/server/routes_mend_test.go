package server_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
)

func TestLearnedFixesAndTheModel(t *testing.T) {
	t.Parallel()
	f, ctx := dt.Start(t, "automation.llm.provider=ollama", "automation.llm.base_url=http://127.0.0.1:1", "automation.llm.model=m"), t.Context()
	f.Sims(2)
	path := f.Home.Path("automation", "memory", "fixes.jsonl")
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(`{"version":1,"id":"a"}`+"\n"+`{"version":1,"id":"b"}`+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, reader := f.As(api.ScopeRead, "")
	_, held := f.As(api.ScopeRead, "1")
	dt.Refused(held.LearnedFixes(ctx))(t, api.CodeForbidden, "held to some Androids")
	dt.Must(f.ForgetFix(ctx, "a"))(t)
	dt.Refused(f.ForgetFix(ctx, "a"))(t, api.CodeNotFound, "no learned fix")
	if left := dt.Must(reader.LearnedFixes(ctx))(t).Fixes; len(left) != 1 || left[0].ID != "b" {
		t.Errorf("left: %+v", left)
	}
	if gone := dt.Must(f.ForgetAllFixes(ctx))(t).Fixes; len(gone) != 1 || len(dt.Must(f.LearnedFixes(ctx))(t).Fixes) != 0 {
		t.Errorf("forgot %+v", gone)
	}

	// Settings are an admin's to read, and so is the address in the problem.
	owners, readers := dt.Must(f.RecoveryModel(ctx))(t), dt.Must(reader.RecoveryModel(ctx))(t)
	if owners.Available || !strings.Contains(owners.Problem, "127.0.0.1:1") || readers.Problem == "" || strings.Contains(readers.Problem, "127.0.0.1") {
		t.Errorf("the owner got %+v, a reader %+v", owners, readers)
	}
}
