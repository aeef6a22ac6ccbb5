package apps

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/appfile"
	"github.com/superfarm/superfarm/internal/control"
	"github.com/superfarm/superfarm/internal/platform/atomicfile"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/suggest"
)

// extension is the same for every format, so that one rename replaces any build of an id.
const extension = ".app"

// mayChange keeps the library from a token that has only some Androids: an app
// that it replaced would be installed on the others.
func mayChange(caller *auth.Caller) error {
	if err := caller.Require(api.ScopeOperate, "change the library of apps"); err != nil {
		return err
	}
	if !caller.ReachesAll() {
		return api.Errorf(api.CodeForbidden, "all Androids share the library of apps, and this token has only some; install the file itself, with `sf app install SELECTOR FILE`")
	}
	return nil
}

// mayRead keeps the library, which has other teams' builds, from the holder of a lease.
func mayRead(caller *auth.Caller, what string) error {
	if caller.Lease() != "" {
		return api.Errorf(api.CodeForbidden, "a lease's token cannot %s; give the app's file instead", what)
	}
	return caller.Require(api.ScopeRead, what)
}

// List describes the library.
func (s *Service) List(ctx context.Context, caller *auth.Caller) (api.Library, error) {
	if err := mayRead(caller, "list the library of apps"); err != nil {
		return api.Library{}, err
	}
	list := api.Library{MaxSize: min(s.limit().Bytes(), int64(s.Config().Server.MaxUploadMB)<<20)}
	if err := mayChange(caller); err != nil {
		list.Locked = err.Error()
	}
	good, damaged, err := s.entries(ctx)
	for _, e := range good {
		list.Apps, list.Size = append(list.Apps, e.view()), list.Size+e.size()
	}
	for _, e := range damaged {
		list.Damaged, list.Size = append(list.Damaged, api.DamagedApp{ID: e.id, Size: e.size(), Error: e.err.Error()}), list.Size+e.size()
	}
	return list, err
}

// Add keeps an upload, in place of any other build with its id.
func (s *Service) Add(ctx context.Context, caller *auth.Caller, upload control.Upload) (api.AddedApp, error) {
	if err := mayChange(caller); err != nil {
		return api.AddedApp{}, err
	}
	app, file, err := s.receive(ctx, upload)
	if err != nil {
		return api.AddedApp{}, err
	}
	defer file.Discard()
	if err := errors.Join(file.Sync(), file.Close(), os.MkdirAll(s.Dir, 0o700)); err != nil {
		return api.AddedApp{}, err
	}

	s.changing.Lock()
	defer s.changing.Unlock()
	var old *appfile.App
	if e, f, err := s.load(ctx, app.ID()); err == nil {
		f.Close()
		old = e.app
	}
	if old != nil && old.Signed && !app.Signed {
		return api.AddedApp{}, api.Errorf(api.CodeConflict, "%s is not signed, and would replace a signed %s; sign it with apksigner", upload.Label(), app.ID())
	}
	if err := cmp.Or(context.Cause(ctx), caller.Err()); err != nil {
		return api.AddedApp{}, err
	}
	if err := move(file.Name(), filepath.Join(s.Dir, app.ID()+extension)); err != nil {
		return api.AddedApp{}, err
	}
	defer s.Events.Changed(api.TopicApps)
	e, err := s.adopt(app)
	if err != nil {
		return api.AddedApp{}, err
	}
	return api.AddedApp{App: e.view(), Replaced: old != nil && old.Build() != app.Build()}, nil
}

// adopt notes that the file which has just been placed is an app that is checked already.
func (s *Service) adopt(app *appfile.App) (*entry, error) {
	f, err := os.OpenInRoot(s.Dir, app.ID()+extension)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	stat, err := f.Stat()
	if err != nil {
		return nil, err
	}
	e := newEntry(app.ID(), f, stat, app, nil)
	s.remember(e)
	return e, nil
}

// move puts a file in place whole, also if the library has a disk of its own.
func move(from, to string) error {
	if os.Rename(from, to) == nil {
		return nil
	}
	f, err := os.Open(from)
	if err != nil {
		return err
	}
	defer f.Close()
	return atomicfile.WriteFunc(to, 0o600, func(w io.Writer) error {
		_, err := io.Copy(w, f)
		return err
	})
}

// Remove deletes an app from the library, and from no Android. A package's name
// will do while it has one version.
func (s *Service) Remove(ctx context.Context, caller *auth.Caller, name string) (api.LibraryApp, error) {
	if err := mayChange(caller); err != nil {
		return api.LibraryApp{}, err
	}
	s.changing.Lock()
	defer s.changing.Unlock()
	found, err := s.find(ctx, name)
	if err != nil {
		return api.LibraryApp{}, err
	}
	if len(found) > 1 {
		return api.LibraryApp{}, api.Errorf(api.CodeConflict, "the library has %d versions of %s; name one by its id, such as %s", len(found), name, found[len(found)-1].id)
	}
	defer s.Events.Changed(api.TopicApps)
	return found[0].view(), os.Remove(filepath.Join(s.Dir, found[0].id+extension))
}

// find returns the app of an id, or the versions of a package, newest first. A
// damaged one counts, or else an older version would be installed in its place.
func (s *Service) find(ctx context.Context, name string) (found []*entry, err error) {
	good, damaged, err := s.entries(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, e := range slices.Concat(good, damaged) {
		pkg, _, _ := strings.Cut(e.id, "-")
		if names = append(names, e.id, pkg); name == e.id || name == pkg {
			found = append(found, e)
		}
	}
	if found == nil {
		return nil, api.Errorf(api.CodeNotFound, "the library has no app %.250q%s", name, cmp.Or(suggest.Hint(name, names), "; `sf apps ls` lists them, and `sf apps add` adds one"))
	}
	// Within a package, the longer id has the higher version code.
	slices.SortFunc(found, func(a, b *entry) int { return cmp.Or(len(b.id)-len(a.id), strings.Compare(b.id, a.id)) })
	return found, nil
}

// open opens an app of the library, which may not have been checked yet.
func (s *Service) open(ctx context.Context, caller *auth.Caller, name string) (*entry, *os.File, error) {
	if err := mayRead(caller, "use the library of apps"); err != nil {
		return nil, nil, err
	}
	found, err := s.find(ctx, name)
	if err != nil {
		return nil, nil, err
	}
	e, f, err := s.load(ctx, found[0].id)
	if err == nil && e.err != nil {
		f.Close()
		err = e.err
	}
	if err != nil {
		return nil, nil, cmp.Or(context.Cause(ctx), damaged(found[0].id, err))
	}
	return e, f, nil
}

func damaged(id string, why error) error {
	return api.Errorf(api.CodeConflict, "the library's %s cannot be used (%s); add it again, or remove it with `sf apps rm %[1]s`", id, why)
}

// Take opens and checks an app of the library: by its id, or a package's newest version.
func (s *Service) Take(ctx context.Context, caller *auth.Caller, name string) (*Build, error) {
	e, f, err := s.open(ctx, caller, name)
	if err != nil {
		return nil, err
	}
	if err := e.app.Check(ctx, f); err != nil {
		if f.Close(); ctx.Err() != nil {
			return nil, err
		}
		s.remember(&entry{id: e.id, stat: e.stat, err: err})
		s.Events.Changed(api.TopicApps)
		return nil, damaged(e.id, err)
	}
	return &Build{App: e.app, File: f, close: func() { f.Close() }}, nil
}

// Icon returns an app's icon and its media type.
func (s *Service) Icon(ctx context.Context, caller *auth.Caller, name string) ([]byte, string, error) {
	e, f, err := s.open(ctx, caller, name)
	if err != nil {
		return nil, "", err
	}
	defer f.Close()
	return e.app.Picture(f, e.size())
}
