// Package apps keeps the farm's library of apps, installs them, and tells which
// Android has which. Every install that a caller asks for passes through here.
package apps

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/appfile"
	"github.com/superfarm/superfarm/internal/control"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/host"
	"github.com/superfarm/superfarm/internal/ingress"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/event"
	"github.com/superfarm/superfarm/internal/platform/task"
)

// Service is the library and the installs.
type Service struct {
	Farm    *farm.Farm
	Tasks   *task.Manager
	Control *control.Service
	Ingress *ingress.Service
	Events  *event.Hub
	Config  func() *config.Config
	// Dir is the library: one file for each app, and no index that could disagree.
	Dir string

	// changing is held while a file of the library is replaced or removed.
	changing sync.Mutex
	mu       sync.Mutex
	known    map[string]*entry // by id
	sums     map[installedFile]string
}

// Build is an app whose file is open. It stays the same whatever happens to the
// library. Close it when done.
type Build struct {
	*appfile.App
	File  io.ReaderAt
	close func()
}

// Close lets go of the file.
func (b *Build) Close() {
	if b.close != nil {
		b.close()
	}
}

func (s *Service) limit() control.Limit {
	return control.Limit{MiB: s.Config().Control.MaxAppMB, Setting: "control.max_app_mb"}
}

// receive stores an upload, and returns it checked, in the form that the library keeps.
func (s *Service) receive(ctx context.Context, upload control.Upload) (*appfile.App, *control.Spooled, error) {
	if upload.Size <= s.limit().Bytes() { // else it has a plainer refusal coming
		if err := s.hasRoom(upload.Size); err != nil {
			return nil, nil, err
		}
	}
	file, err := s.Control.Spool(upload, s.limit())
	if err != nil {
		return nil, nil, err
	}
	app, inflated, err := s.read(ctx, upload.Label(), file, file.Size)
	if err != nil || inflated != nil {
		file.Discard()
		file = inflated
	}
	return app, file, err
}

// Open checks the app in a file that its caller keeps. done is called once the file is no longer needed.
func (s *Service) Open(ctx context.Context, name string, file *io.SectionReader, done func()) (*Build, error) {
	app, inflated, err := s.read(ctx, name, file, file.Size())
	if err == nil && inflated == nil {
		return &Build{App: app, File: file, close: done}, nil
	}
	if done(); err != nil {
		return nil, err
	}
	return &Build{App: app, File: inflated, close: inflated.Discard}, nil
}

// read checks an app. A compressed bundle is unpacked once, and not for each
// Android: the app then lies in the file that read returns.
func (s *Service) read(ctx context.Context, name string, file io.ReaderAt, size int64) (app *appfile.App, inflated *control.Spooled, err error) {
	app, err = appfile.Open(ctx, file, size)
	if errors.Is(err, appfile.ErrCompressed) {
		if inflated, err = s.inflate(ctx, file, size); err == nil {
			file = inflated
			app, err = appfile.Open(ctx, file, inflated.Size)
		}
	}
	if err == nil {
		err = app.Check(ctx, file)
	}
	if err == nil {
		return app, inflated, nil
	}
	if inflated != nil {
		inflated.Discard()
	}
	return nil, nil, fmt.Errorf("%s: %w", name, err)
}

func (s *Service) inflate(ctx context.Context, file io.ReaderAt, size int64) (*control.Spooled, error) {
	f, err := os.CreateTemp(s.Control.SpoolDir, "app-*")
	if err != nil {
		return nil, err
	}
	inflated := &control.Spooled{File: f}
	err = appfile.Inflate(ctx, f, file, size, func(size int64) error {
		if size > s.limit().Bytes() {
			return s.limit().ExceededBy("what it unpacks to")
		}
		return s.hasRoom(size)
	})
	if err == nil {
		inflated.Size, err = f.Seek(0, io.SeekCurrent)
	}
	if err != nil {
		inflated.Discard()
		return nil, err
	}
	return inflated, nil
}

// hasRoom refuses beforehand what would fill the disk, which the Androids may live on too.
func (s *Service) hasRoom(size int64) error {
	if free, known := host.FreeBytes(s.Control.SpoolDir); known && size > free {
		return api.Errorf(api.CodeDiskFull, "the app takes %s, and the disk that holds the farm home has %s left; free some space and try again",
			humanize.IBytes(uint64(size)), humanize.IBytes(uint64(free)))
	}
	return nil
}
