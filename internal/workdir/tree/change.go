package tree

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/superfarm/superfarm/api"
)

// maxCount is the most occurrences that one edit replaces.
const maxCount = 1000

// draftPrefix begins the name of a file that is being written.
const draftPrefix = ".sf-"

// Change is one change to one file or folder. The functions that return one are all that a tree can do.
type Change struct {
	Path string
	// Binary says that it puts bytes there that are not checked to be text.
	Binary bool

	plan func(place) (deed, error)
}

// deed is a change that has been checked.
type deed struct {
	// before and after are a text file's content.
	before, after []byte
	do            func() (api.WorkdirEntry, error)
}

// Check says why a change cannot be made now. If it can, and is to a text, it returns the diff.
func (t *Tree) Check(c Change) (unified string, err error) {
	err = t.with(c, func(p place, d deed) error {
		unified = Diff(p.path, d.before, d.after)
		return nil
	})
	return unified, err
}

// Diff shows how a text file changes, apart from its line ends.
func Diff(path string, before, after []byte) string {
	_, unified, _ := strings.Cut(string(diff.Diff("a/"+path, []byte(Plain(before)), "b/"+path, []byte(Plain(after)))), "\n")
	return unified
}

// Apply makes a change, whole or not at all. It returns what it made or, for a delete, what was there.
func (t *Tree) Apply(c Change) (e api.WorkdirEntry, err error) {
	err = t.with(c, func(p place, d deed) error {
		if e, err = d.do(); err == nil {
			_ = p.dir.Sync() // the change is made, and some file systems sync no folder
		}
		return explain(quote(p.path), err)
	})
	return e, err
}

func (t *Tree) with(c Change, use func(place, deed) error) error {
	p, err := t.reach(c.Path)
	if err != nil {
		return err
	}
	defer p.dir.Close()
	if p.path == "." {
		return api.Errorf(api.CodeValidation, "the top of a workdir cannot be changed; give the path of a file or a folder in it")
	}
	d, err := c.plan(p)
	if err != nil {
		return err
	}
	return use(p, d)
}

// Create makes a text file, where there is nothing yet.
func Create(req api.CreateFileRequest) Change {
	return Change{Path: req.Path, plan: func(p place) (deed, error) {
		content := []byte(req.Content)
		if err := cmp.Or(checkWrite(p.path, content), p.vacant()); err != nil {
			return deed{}, err
		}
		return deed{after: content, do: func() (api.WorkdirEntry, error) { return p.write(content, nil) }}, nil
	}}
}

// Upload makes a file of any bytes, where there is nothing yet.
func Upload(path string, content []byte) Change {
	return Change{Path: path, Binary: true, plan: func(p place) (deed, error) {
		if len(content) > api.MaxBinaryBytes {
			return deed{}, errTooLarge(p.path, int64(len(content)), api.MaxBinaryBytes)
		}
		return deed{do: func() (api.WorkdirEntry, error) { return p.write(content, nil) }}, cmp.Or(p.vacant(), withoutKey(p.path, content))
	}}
}

// Mkdir makes one folder, in one that exists.
func Mkdir(path string) Change {
	return Change{Path: path, plan: func(p place) (deed, error) {
		return deed{do: func() (api.WorkdirEntry, error) {
			if err := mkdirAt(p.dir, p.name); err != nil {
				return api.WorkdirEntry{}, cmp.Or(p.vacant(), err)
			}
			return p.t.Stat(p.path)
		}}, p.vacant()
	}}
}

// Edit replaces a text in a file, which keeps its line ends, its byte order mark and its mode.
func Edit(req api.EditFileRequest) Change {
	return Change{Path: req.Path, plan: func(p place) (deed, error) {
		was, before, err := p.current(api.PathFile, req.ExpectedRevision)
		switch {
		case err != nil:
			return deed{}, err
		case was.size > api.MaxWriteBytes:
			return deed{}, errTooLarge(p.path, was.size, api.MaxWriteBytes)
		case was.perm&0o222 == 0:
			return deed{}, api.Errorf(api.CodeForbidden, "%s is marked read-only, with the mode %04o; only its owner can change that", quote(p.path), was.perm)
		}
		if err := cmp.Or(CheckText(p.path, before), p.t.withoutSecrets(p.path, before)); err != nil {
			return deed{}, err
		}
		after, err := edited(p.path, before, req)
		return deed{before, after, func() (api.WorkdirEntry, error) { return p.write(after, &was) }}, err
	}}
}

func edited(path string, content []byte, req api.EditFileRequest) ([]byte, error) {
	lf := strings.NewReplacer("\r\n", "\n")
	plain, old, fresh, want := Plain(content), lf.Replace(req.OldText), lf.Replace(req.NewText), max(req.Count, 1)
	switch found := strings.Count(plain, old); {
	case want > maxCount:
		return nil, api.Errorf(api.CodeValidation, "count: one edit replaces up to %d occurrences", maxCount)
	case old == "" && plain != "":
		return nil, api.Errorf(api.CodeValidation, "old_text is empty, and %s is not; to add text, give a line beside the place as old_text and repeat it in new_text", quote(path))
	case old == fresh:
		return nil, api.Errorf(api.CodeValidation, "new_text is the same as old_text, so nothing would change")
	case found == 0:
		return nil, api.Errorf(api.CodeValidation, "old_text is not in %s; copy it from the file, with its spaces and letter case", quote(path))
	case found != want:
		return nil, api.Errorf(api.CodeValidation, "old_text is in %s %d times, not %d; give more of the text around the one that is meant, or count %[2]d to replace all", quote(path), found, want)
	}
	if size := len(plain) + want*(len(fresh)-len(old)); size > api.MaxWriteBytes {
		return nil, errTooLarge(path, int64(size), api.MaxWriteBytes)
	}
	after := replace(content, old, fresh)
	return after, checkWrite(path, after)
}

// Delete removes one file or, with the kind api.PathDirectory, one empty folder.
func Delete(req api.RevisionRequest, kind api.PathKind) Change {
	return Change{Path: req.Path, plan: func(p place) (deed, error) {
		if kind == api.PathDirectory {
			if err := p.empty(); err != nil {
				return deed{}, err
			}
		}
		was, _, err := p.current(kind, req.ExpectedRevision)
		return deed{do: func() (api.WorkdirEntry, error) {
			if err := p.still(was); err != nil {
				return api.WorkdirEntry{}, err
			}
			err := removeAt(p.dir, p.name, kind)
			if errors.Is(err, syscall.ENOTEMPTY) {
				err = errSwapped(p.path)
			}
			return was.entry(p.path), err
		}}, err
	}}
}

func checkWrite(path string, content []byte) error {
	if len(content) > api.MaxWriteBytes {
		return errTooLarge(path, int64(len(content)), api.MaxWriteBytes)
	}
	if bytes.IndexByte(content, 0) >= 0 {
		return api.Errorf(api.CodeValidation, "the text for %s holds a NUL character; leave that out", quote(path))
	}
	return cmp.Or(CheckText(path, content), withoutKey(path, content))
}

// withoutKey refuses what would make a file that is denied, and so could not be deleted either.
func withoutKey(path string, content []byte) error {
	if holdsKey(content) {
		return api.Errorf(api.CodeForbidden, "%s would hold a private key, and a workdir takes none", quote(path))
	}
	return nil
}

func (p place) vacant() error {
	s, err := lookAt(p.dir, p.name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return explain(quote(p.path), err)
	}
	return cmp.Or[error](p.t.admit(s, p.path, ""), api.Errorf(api.CodeConflict, "%s exists, and nothing is overwritten; edit or delete it, with its revision", quote(p.path)))
}

func (p place) empty() error {
	dir, err := p.open(api.PathDirectory)
	if err != nil {
		return err
	}
	defer dir.Close()
	if names, _ := dir.Readdirnames(1); len(names) > 0 { // to remove it tells the rest
		return api.Errorf(api.CodeConflict, "%s is not empty, and nothing is deleted recursively; delete what it holds first, though that may be what listings leave out", quote(p.path))
	}
	return nil
}

// current returns what is at the place, if it has the revision.
func (p place) current(kind api.PathKind, revision string) (status, []byte, error) {
	f, err := p.open(kind)
	if err != nil {
		return status{}, nil, err
	}
	defer f.Close()
	e, content, err := f.describe()
	if err == nil && !strings.EqualFold(strings.TrimSpace(revision), e.Revision) {
		err = api.Errorf(api.CodeConflict, "the revision %.40q is stale: %s now has the revision %s; read it again before you change it", revision, quote(p.path), e.Revision).
			With("revision", e.Revision)
	}
	return f.status, content, err
}

// still sees that no other program has touched the place. One can yet do so in the instant before the change.
func (p place) still(was status) error {
	if now, err := lookAt(p.dir, p.name); err != nil || now != was {
		return errSwapped(p.path)
	}
	return nil
}

// write fills a file under a name that is denied, and then gives it the place: in place of was, unless that is nil.
func (p place) write(content []byte, was *status) (e api.WorkdirEntry, err error) {
	draft, perm := draftPrefix+rand.Text(), fs.FileMode(0o666)
	if was != nil {
		perm = 0o600
	}
	if note := p.t.guard.Drafting; note != nil {
		defer note(filepath.Join(p.t.folder, filepath.Dir(p.path), draft))()
	}
	f, err := openAt(p.dir, draft, asNew, perm)
	if err != nil {
		return e, err
	}
	defer func() {
		if f.Close(); err != nil {
			_ = removeAt(p.dir, draft, api.PathFile) // the first error says more
		}
	}()
	if was != nil {
		// Only root may give a file away, and an owner only to a group of its own.
		if f.Chown(was.uid, was.gid) != nil {
			_ = f.Chown(-1, was.gid)
		}
		if err := f.Chmod(was.perm); err != nil {
			return e, err
		}
	}
	if _, err := f.Write(content); err != nil {
		return e, err
	}
	s, err := lookOpen(f)
	if err = cmp.Or(err, f.Sync()); err == nil && was != nil {
		err = p.still(*was)
	}
	if err == nil {
		err = renameAt(p.dir, draft, p.name, was != nil)
	}
	if errors.Is(err, fs.ErrExist) {
		err = cmp.Or(p.vacant(), errSwapped(p.path))
	}
	return p.t.entryOf(s, p.path, content), err
}

// RemoveDraft removes what a write that never ended left at a path that Guard.Drafting was told, if anything.
func RemoveDraft(path string) error {
	folder, name := filepath.Split(path)
	if !strings.HasPrefix(name, draftPrefix) {
		return fmt.Errorf("%s is no draft", path)
	}
	t, err := Open(folder, Guard{})
	if err == nil {
		defer t.Close()
		err = explain("it", removeAt(t.top, name, api.PathFile))
	}
	if err != nil && api.CodeOf(err) != api.CodeNotFound {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
