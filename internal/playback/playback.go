// Package playback puts recorded apps on simulated Androids.
package playback

import (
	"archive/zip"
	"bytes"
	"context"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/appfile"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/install"
	"github.com/superfarm/superfarm/internal/apps"
	"github.com/superfarm/superfarm/internal/control"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/simdroid"
	"github.com/superfarm/superfarm/internal/simdroid/recorded"
)

var limit = control.Limit{MiB: 256}

// Service is the actions that only a simulated Android can take.
type Service struct {
	Control *control.Service
	Apps    *apps.Service
}

// Add installs a recording as an app: a zipped DroidBot folder, an app model or
// one screen dump. It becomes a package, and takes the road of any other.
func (s *Service) Add(ctx context.Context, caller *auth.Caller, selector string, upload control.Upload) (api.Installation, error) {
	chosen, err := s.Control.Farm.Select(caller, selector)
	if err != nil {
		return api.Installation{}, err
	}
	for _, id := range chosen.IDs() {
		if android, err := s.Control.Farm.Get(caller, id); err == nil && !android.Simulated {
			return api.Installation{}, api.Errorf(api.CodeRefused, "Android %d is an attached device, and only a simulated one can play a recording back; select those, or make one with `sf create --runtime sim`", id)
		}
	}
	file, err := s.Control.Spool(upload, limit)
	if err != nil {
		return api.Installation{}, err
	}
	defer file.Discard()
	model, err := load(file, upload.Name)
	if err != nil {
		return api.Installation{}, api.Errorf(api.CodeValidation, "%w", err)
	}
	packed, err := model.Pack()
	if err != nil {
		return api.Installation{}, api.Errorf(api.CodeValidation, "%w", err)
	}
	build := &apps.Build{App: appfile.Opaque(model.Package(), int64(len(packed))), File: bytes.NewReader(packed)}
	return s.Apps.Start(ctx, caller, chosen, build, install.Options{InstallOptions: device.InstallOptions{Grant: true, Downgrade: true}})
}

func load(file *control.Spooled, name string) (*recorded.Model, error) {
	archive, err := zip.NewReader(file, file.Size)
	if err == nil {
		name = strings.TrimSuffix(name, ".zip")
	}
	if name = path.Base(strings.ReplaceAll(name, `\`, "/")); !fs.ValidPath(name) || name == "." {
		name = "upload"
	}
	if err != nil {
		return recorded.Load(oneFile{name: name, path: file.Name()}, name)
	}
	// People zip a folder itself as often as they zip what is in it.
	if top, _ := fs.ReadDir(archive, "."); len(top) == 1 && top[0].IsDir() && top[0].Name() != "states" && top[0].Name() != "all_states" {
		return recorded.Load(archive, top[0].Name())
	}
	return recorded.Load(oneFolder{name: name, content: archive}, name)
}

// oneFolder is a file system that holds a single folder.
type oneFolder struct {
	name    string
	content fs.FS
}

func (f oneFolder) Open(name string) (fs.File, error) {
	if top, rest, _ := strings.Cut(name, "/"); top == f.name {
		return f.content.Open(path.Clean(rest))
	}
	return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
}

// oneFile is a file system that holds a single file, under the name that its
// sender gave it, so that errors speak of that.
type oneFile struct{ name, path string }

func (f oneFile) Open(name string) (fs.File, error) {
	if name != f.name {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	return os.Open(f.path)
}

// Faults lists the ways in which a simulated Android can be told to misbehave.
func (*Service) Faults(caller *auth.Caller) (api.SimFaultList, error) {
	var list api.SimFaultList
	for _, kind := range simdroid.FaultKinds() {
		list.Faults = append(list.Faults, api.SimFault(kind))
	}
	return list, caller.Require(api.ScopeRead, "list the simulator's faults")
}
