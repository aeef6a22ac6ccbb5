package apps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/appfile"
)

var idPattern = regexp.MustCompile(`^([A-Za-z][\w.]{0,222})-(\d{1,19})$`)

// entry is what was read from one file of the library. It holds while the file is the same.
type entry struct {
	id   string
	stat fs.FileInfo
	app  *appfile.App // nil if it is damaged
	icon bool
	err  error
}

func (e *entry) describes(stat fs.FileInfo) bool {
	return e != nil && os.SameFile(e.stat, stat) && e.stat.Size() == stat.Size() && e.stat.ModTime().Equal(stat.ModTime())
}

func newEntry(id string, file io.ReaderAt, stat fs.FileInfo, app *appfile.App, err error) *entry {
	if err == nil && app.ID() != id {
		err = fmt.Errorf("its file holds %s", app.ID())
	}
	if err != nil {
		return &entry{id: id, stat: stat, err: err}
	}
	_, _, noIcon := app.Picture(file, stat.Size())
	return &entry{id: id, stat: stat, app: app, icon: noIcon == nil}
}

func (s *Service) remember(e *entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.known == nil {
		s.known = map[string]*entry{}
	}
	s.known[e.id] = e
}

// load opens a file of the library. Anyone may have put it there, a restored
// backup for one, so its name is believed no more than an upload's.
func (s *Service) load(ctx context.Context, id string) (*entry, *os.File, error) {
	if stat, err := os.Lstat(filepath.Join(s.Dir, id+extension)); err != nil {
		return nil, nil, err
	} else if !stat.Mode().IsRegular() {
		return nil, nil, errors.New("it is no plain file")
	}
	f, err := os.OpenInRoot(s.Dir, id+extension)
	if err != nil {
		return nil, nil, err
	}
	stat, err := f.Stat()
	if err != nil {
		f.Close()
		return nil, nil, err
	}
	s.mu.Lock()
	e := s.known[id]
	s.mu.Unlock()
	if !e.describes(stat) {
		app, err := appfile.Open(ctx, f, stat.Size())
		if e = newEntry(id, f, stat, app, err); ctx.Err() == nil {
			s.remember(e)
		}
	}
	return e, f, nil
}

// entries reads the library, by package and then newest first.
func (s *Service) entries(ctx context.Context) (good, damaged []*entry, err error) {
	files, err := os.ReadDir(s.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	present := map[string]bool{}
	for _, file := range files {
		id, ours := strings.CutSuffix(file.Name(), extension)
		if !ours || !idPattern.MatchString(id) {
			continue
		}
		present[id] = true
		e, f, err := s.load(ctx, id)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case err != nil:
			e = &entry{id: id, err: err}
		default:
			f.Close()
		}
		if e.err != nil {
			damaged = append(damaged, e)
		} else {
			good = append(good, e)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.known, func(id string, _ *entry) bool { return !present[id] })
	slices.SortFunc(good, func(a, b *entry) int {
		return cmp.Or(strings.Compare(a.app.Package, b.app.Package), cmp.Compare(b.app.VersionCode, a.app.VersionCode))
	})
	return good, damaged, context.Cause(ctx)
}

func (e *entry) size() int64 {
	if e.stat == nil {
		return 0
	}
	return e.stat.Size()
}

func (e *entry) view() api.LibraryApp {
	app := e.app
	if app == nil {
		return api.LibraryApp{ID: e.id, Size: e.size(), Format: api.FormatZip}
	}
	v := api.LibraryApp{
		ID: e.id, Package: app.Package, Label: app.Label, VersionCode: app.VersionCode, VersionName: app.VersionName,
		MinSDK: app.MinSDK, TargetSDK: app.TargetSDK, ABIs: app.ABIs, Format: app.Format, Size: e.size(), Build: app.Build(),
		Added: e.stat.ModTime().UTC(), Icon: e.icon, Debuggable: app.Debuggable, Permissions: app.Permissions, Warnings: app.Warnings,
	}
	if signing := app.Signing; signing.Signers != nil {
		v.Signer = &api.AppSigner{SHA256: signing.Signers[0].SHA256(), Subject: signing.Signers[0].Subject(), Schemes: signing.Schemes}
		for _, key := range signing.Past {
			v.Signer.Past = append(v.Signer.Past, key.SHA256())
		}
	}
	for _, p := range app.Parts {
		v.Parts = append(v.Parts, api.AppPart{Name: p.Name, Kind: string(p.Kind), Size: p.Size})
	}
	return v
}
