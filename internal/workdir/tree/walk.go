package tree

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/excerpt"
)

// errPageEnd stops a walk whose page is complete.
var errPageEnd = errors.New("the page is complete")

// walk goes through a folder in the order of the paths, from where a cursor says.
type walk struct {
	t        *Tree
	start    string
	limit    int
	deadline time.Time
	files    glob
	// from is what is left of the cursor's path, and line the place in that file.
	from []string
	line int

	names []string // from start to the entry in hand
	begun bool
	page  api.WorkdirPage
}

func (t *Tree) newWalk(q api.WorkdirQuery, most int) (w *walk, err error) {
	if q.Limit < 0 || q.Limit > most {
		return nil, api.Errorf(api.CodeValidation, "limit: a page holds 1 to %d; its cursor leads to the next", most)
	}
	w = &walk{t: t, limit: cmp.Or(q.Limit, most), deadline: time.Now().Add(cmp.Or(t.guard.Patience, api.MaxSearchTime))}
	if w.start, err = Clean(q.Path); err != nil {
		return nil, err
	}
	if w.files, err = parseGlob(q.Pattern); err != nil || q.Cursor == "" {
		return w, err
	}
	text, err := base64.RawURLEncoding.DecodeString(q.Cursor)
	line, from, ok := strings.Cut(string(text), ":")
	if err == nil {
		w.line, err = strconv.Atoi(line)
	}
	if err != nil || !ok {
		return nil, api.Errorf(api.CodeValidation, "that is no cursor; give the one that the last page ended with, or none for the first")
	}
	w.from = strings.Split(from, "/")
	return w, nil
}

// end makes the next page start at a line of the entry in hand.
func (w *walk) end(line int) error {
	w.page.Cursor = base64.RawURLEncoding.EncodeToString([]byte(strconv.Itoa(line) + ":" + strings.Join(w.names, "/")))
	return errPageEnd
}

// late reports whether the time is up. The page must then end.
func (w *walk) late() bool {
	w.page.TimedOut = time.Now().After(w.deadline)
	return w.page.TimedOut
}

func (w *walk) path() string { return path.Join(w.start, path.Join(w.names...)) }

// visitor is given a name in dir, and what that was when dir was listed.
type visitor func(dir *os.File, name string, kind fs.FileMode) error

// run visits each entry of the start.
func (w *walk) run(ctx context.Context, visit visitor) error {
	top, err := w.t.openPath(w.start, api.PathDirectory)
	if err != nil {
		return err
	}
	defer top.Close()
	if err := w.each(ctx, top.File, visit); !errors.Is(err, errPageEnd) {
		return explain(quote(w.start), err)
	}
	return nil
}

func (w *walk) each(ctx context.Context, dir *os.File, visit visitor) error {
	entries, err := allowed(dir)
	if err != nil && len(w.names) == 0 {
		return err
	} else if err != nil {
		w.page.Skipped++
	}
	for _, e := range entries {
		switch {
		case len(w.from) > 0 && e.Name() < w.from[0]:
			continue
		case len(w.from) > 0 && e.Name() == w.from[0]:
			w.from = w.from[1:]
		default:
			w.from, w.line = nil, 0
			// Not on the way to the cursor, so that each page gets further than the last.
			if w.begun && w.late() {
				w.names = append(w.names, e.Name())
				return w.end(0)
			}
		}
		w.names, w.begun = append(w.names, e.Name()), true
		if err := cmp.Or(context.Cause(ctx), visit(dir, e.Name(), e.Type())); err != nil {
			return err
		}
		w.names, w.from, w.line = w.names[:len(w.names)-1], nil, 0
	}
	return nil
}

// allowed lists a folder in order, without the names that are denied or that no caller could give.
func allowed(dir *os.File) ([]fs.DirEntry, error) {
	entries, err := dir.ReadDir(-1)
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return !excerpt.IsPlain(e.Name()) || denied(e.Name()) })
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}

// eachFile returns a visitor that goes down into folders, and hands on the plain files that the pattern chooses.
func (w *walk) eachFile(ctx context.Context, visit func(dir *os.File, name string) error) (deep visitor) {
	return func(dir *os.File, name string, kind fs.FileMode) error {
		switch {
		case kind.IsRegular() && w.files.matches(w.names):
			return visit(dir, name)
		case !kind.IsDir():
			return nil
		case len(w.names) >= maxDepth:
			w.page.Skipped++
			return nil
		}
		below := w.open(dir, name, api.PathDirectory)
		if below == nil {
			return nil
		}
		defer below.Close()
		return w.each(ctx, below.File, deep)
	}
}

// open returns nil for what is denied, has gone or cannot be read. Only the last counts as skipped.
func (w *walk) open(dir *os.File, name string, kind api.PathKind) *File {
	f, s, err := w.t.open(dir, name, name, kind)
	if err == nil {
		return &File{File: f, status: s}
	}
	if errors.Is(err, fs.ErrPermission) || api.CodeOf(err) == api.CodeInternal {
		w.page.Skipped++
	}
	return nil
}

// collect returns a visitor that adds each entry to a listing.
func (w *walk) collect(list *api.WorkdirListing) func(*os.File, string) error {
	list.Entries = []api.WorkdirEntry{}
	return func(dir *os.File, name string) error {
		if s, err := lookAt(dir, name); err == nil && !slices.Contains(w.t.barred, s.id) {
			if len(list.Entries) == w.limit {
				return w.end(0)
			}
			list.Entries = append(list.Entries, s.entry(w.path()))
		}
		return nil
	}
}

// List returns a page of what one folder holds.
func (t *Tree) List(ctx context.Context, q api.WorkdirQuery) (list api.WorkdirListing, err error) {
	w, err := t.newWalk(q, api.MaxEntries)
	if err != nil {
		return list, err
	}
	add := w.collect(&list)
	err = w.run(ctx, func(dir *os.File, name string, _ fs.FileMode) error { return add(dir, name) })
	list.WorkdirPage = w.page
	return list, err
}

// Find returns a page of the files at any depth that a pattern chooses.
func (t *Tree) Find(ctx context.Context, q api.WorkdirQuery) (list api.WorkdirListing, err error) {
	w, err := t.newWalk(q, api.MaxEntries)
	if err != nil {
		return list, err
	}
	err = w.run(ctx, w.eachFile(ctx, w.collect(&list)))
	list.WorkdirPage = w.page
	return list, err
}
