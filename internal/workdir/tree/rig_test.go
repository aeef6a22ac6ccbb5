//go:build linux || darwin

package tree_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/workdir/tree"
)

// rig is a tree in the folder "in", beside a folder "out".
type rig struct {
	*tree.Tree
	t       *testing.T
	in, out string
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused[T any](_ T, err error) func(t *testing.T, code api.Code, words string) {
	return func(t *testing.T, code api.Code, words string) {
		t.Helper()
		if api.CodeOf(err) != code || !strings.Contains(err.Error(), words) {
			t.Errorf("got %s (%v), want %s with %q", api.CodeOf(err), err, code, words)
		}
	}
}

// grow takes paths and contents in turn.
func grow(t *testing.T, files ...string) *rig {
	top := must(filepath.EvalSymlinks(t.TempDir()))(t)
	r := &rig{t: t, in: filepath.Join(top, "in"), out: filepath.Join(top, "out")}
	check(t, os.Mkdir(r.in, 0o755))
	r.put("../out/a.txt", "outside\n")
	for i := 0; i < len(files); i += 2 {
		r.put(files[i], files[i+1])
	}
	return r.guarded(tree.Guard{})
}

func (r *rig) guarded(guard tree.Guard) *rig {
	other := *r
	other.Tree = must(tree.Open(r.in, guard))(r.t)
	r.t.Cleanup(other.Close)
	return &other
}

func (r *rig) at(path string) string { return filepath.Join(r.in, path) }

func (r *rig) put(path, content string) {
	r.t.Helper()
	check(r.t, os.MkdirAll(filepath.Dir(r.at(path)), 0o755))
	check(r.t, os.WriteFile(r.at(path), []byte(content), 0o644))
}

func (r *rig) disk(path string) string { return string(must(os.ReadFile(r.at(path)))(r.t)) }

// all names everything under a folder, as the system has it.
func all(t *testing.T, folder string) string {
	var names []string
	check(t, fs.WalkDir(os.DirFS(folder), ".", func(path string, _ fs.DirEntry, err error) error {
		names = append(names, path)
		return err
	}))
	return strings.Join(names[1:], " ")
}

func (r *rig) current(path string) api.RevisionRequest {
	e, _ := r.Stat(path) // a change to what cannot be described fails in the same way
	return api.RevisionRequest{WorkdirPath: api.WorkdirPath{Path: path}, ExpectedRevision: e.Revision}
}

func (r *rig) edit(path, old, fresh string) (api.WorkdirEntry, error) {
	return r.Apply(tree.Edit(api.EditFileRequest{RevisionRequest: r.current(path), OldText: old, NewText: fresh}))
}

func (r *rig) create(path, content string) (api.WorkdirEntry, error) {
	return r.Apply(tree.Create(api.CreateFileRequest{WorkdirPath: api.WorkdirPath{Path: path}, Content: content}))
}

func paths(list api.WorkdirListing) string {
	var names []string
	for _, e := range list.Entries {
		names = append(names, e.Path)
	}
	return strings.Join(names, " ")
}

// every tries all that can be done with a path, and returns each error by the name of the try.
func (r *rig) every(path string) map[string]error {
	errs, ctx := map[string]error{}, r.t.Context()
	_, errs["stat"] = r.Stat(path)
	_, errs["read"] = r.Read(ctx, path, 0, 0)
	_, errs["whole"] = r.Whole(path, api.MaxBinaryBytes)
	_, errs["list"] = r.List(ctx, api.WorkdirQuery{Path: path})
	_, errs["find"] = r.Find(ctx, api.WorkdirQuery{Path: path})
	_, errs["search"] = r.Search(ctx, api.WorkdirQuery{Path: path, Query: "e"})
	_, errs["fs"] = fs.ReadFile(r.FS(false), path)
	_, errs["edit"] = r.edit(path, "e", "E")
	_, errs["create"] = r.create(path, "x")
	_, errs["upload"] = r.Apply(tree.Upload(path, []byte{0}))
	_, errs["mkdir"] = r.Apply(tree.Mkdir(path))
	_, errs["delete"] = r.Apply(tree.Delete(r.current(path), api.PathFile))
	_, errs["rmdir"] = r.Apply(tree.Delete(r.current(path), api.PathDirectory))
	return errs
}

func (r *rig) forbidden(path, words string) {
	r.t.Helper()
	for try, err := range r.every(path) {
		if api.CodeOf(err) != api.CodeForbidden || !strings.Contains(err.Error(), words) {
			r.t.Errorf("%s %q: %v", try, path, err)
		}
	}
}

// shown is every file that a find, a search or a walk of the FS gives, which must agree.
func (r *rig) shown() string {
	r.t.Helper()
	found := paths(must(r.Find(r.t.Context(), api.WorkdirQuery{}))(r.t))
	var hits, walked []string
	for _, hit := range must(r.Search(r.t.Context(), api.WorkdirQuery{Query: "e"}))(r.t).Hits {
		hits = append(hits, hit.Path)
	}
	check(r.t, fs.WalkDir(r.FS(false), ".", func(path string, e fs.DirEntry, err error) error {
		if err == nil && !e.IsDir() {
			walked = append(walked, path)
		}
		return err
	}))
	if strings.Join(hits, " ") != found || strings.Join(walked, " ") != found {
		r.t.Errorf("found %q, searched %q, walked %q", found, hits, walked)
	}
	return found
}
