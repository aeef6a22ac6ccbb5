package apps

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/failure"
)

// How long the matrix waits for the Androids that are left, after the last answer
// of any. So a loaded farm gets its time, and one hung device costs little.
const (
	listPatience   = 4 * time.Second
	detailPatience = 20 * time.Second
)

// maxSums bounds the digests that are remembered.
const maxSums = 50_000

// The states of a cell.
const (
	current  = "current"
	older    = "older"
	newer    = "newer"
	rebuilt  = "rebuilt"
	unlisted = "unlisted"
)

// installedFile is an APK on an Android, which gives each install a folder with a random name.
type installedFile struct {
	android int
	path    string
}

// column is one Android's apps.
type column struct {
	api.MatrixAndroid
	cells map[string]api.MatrixCell // by package
}

// Matrix compares the apps of the selected Androids with the library. With
// detail it also reads their version names, and compares their content.
func (s *Service) Matrix(ctx context.Context, caller *auth.Caller, selector string, detail bool) (api.AppMatrix, error) {
	androids, err := s.Farm.List(caller, cmp.Or(selector, "all"))
	if err != nil {
		return api.AppMatrix{}, err
	}
	library, _, err := s.entries(ctx)
	if err != nil {
		return api.AppMatrix{}, err
	}
	rows := map[string]api.MatrixApp{}
	for _, e := range slices.Backward(library) { // the newest comes last, and stays
		rows[e.app.Package] = api.MatrixApp{Package: e.app.Package, Label: e.app.Label, AppID: e.id, VersionCode: e.app.VersionCode}
	}
	columns := make([]*column, len(androids))
	for i, android := range androids {
		columns[i] = &column{MatrixAndroid: api.MatrixAndroid{ID: android.ID, Name: android.Name}, cells: map[string]api.MatrixCell{}}
	}
	s.askAll(ctx, caller, columns, listPatience, func(ctx context.Context, d *device.Device, c *column) error { return c.list(ctx, d, rows) })
	if detail {
		builds := s.takeCurrent(ctx, caller, columns, rows)
		s.askAll(ctx, caller, columns, detailPatience, func(ctx context.Context, d *device.Device, c *column) error { return s.inspect(ctx, d, c, builds) })
	}
	return assemble(columns, rows), context.Cause(ctx)
}

// askAll asks, all at once, each Android that has not failed yet.
func (s *Service) askAll(ctx context.Context, caller *auth.Caller, columns []*column, patience time.Duration, ask func(context.Context, *device.Device, *column) error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(patience, func() {
		cancel(api.Errorf(api.CodeTimeout, "it did not answer within %s of the others; if it stays so, restart it", patience))
	})
	defer silence.Stop()
	var asking sync.WaitGroup
	for _, c := range columns {
		if c.Error != "" {
			continue
		}
		asking.Go(func() {
			err := s.Farm.With(ctx, caller, c.ID, farm.Look, func(ctx context.Context, h *farm.Handle) error { return ask(ctx, h.Device(), c) })
			if silence.Reset(patience); err != nil {
				described := failure.Describe(err)
				c.Error, c.Code = described.Message, described.Code
			}
		})
	}
	asking.Wait()
}

func (c *column) list(ctx context.Context, d *device.Device, library map[string]api.MatrixApp) error {
	packages, err := d.Inventory(ctx)
	for _, p := range packages {
		row, listed := library[p.Name]
		cell := api.MatrixCell{VersionCode: p.VersionCode, Disabled: p.Disabled, State: unlisted}
		if listed {
			cell.State = []string{older, current, newer}[1+cmp.Compare(p.VersionCode, row.VersionCode)]
		}
		if listed || !p.System {
			c.cells[p.Name] = cell
		}
	}
	return err
}

// takeCurrent returns, by package, the library's apps whose version code some
// Android has. Only their digests are needed, so their files are closed.
func (s *Service) takeCurrent(ctx context.Context, caller *auth.Caller, columns []*column, rows map[string]api.MatrixApp) map[string]*Build {
	builds := map[string]*Build{}
	for pkg, row := range rows {
		if !slices.ContainsFunc(columns, func(c *column) bool { return c.cells[pkg].State == current }) {
			continue
		}
		if build, err := s.Take(ctx, caller, row.AppID); err == nil { // the library's list tells of one that is damaged
			build.Close()
			builds[pkg] = build
		}
	}
	return builds
}

func (s *Service) inspect(ctx context.Context, d *device.Device, c *column, builds map[string]*Build) error {
	names, err := d.VersionNames(ctx)
	for pkg, cell := range c.cells {
		cell.VersionName = names[pkg]
		if build := builds[pkg]; build != nil && cell.State == current && err == nil {
			if err = s.compare(ctx, d, c.ID, build); errors.Is(err, errRebuilt) {
				cell.State, err = rebuilt, nil
			}
		}
		c.cells[pkg] = cell
	}
	return err
}

var errRebuilt = errors.New("another build")

func (s *Service) compare(ctx context.Context, d *device.Device, android int, build *Build) error {
	paths, err := d.AppPaths(ctx, build.Package)
	for _, path := range paths {
		if sum, err := s.hash(ctx, d, installedFile{android, path}); err != nil {
			return err
		} else if !build.Holds(sum) {
			return errRebuilt
		}
	}
	return err
}

// hash spares an Android from reading a large app again for each look at the matrix.
func (s *Service) hash(ctx context.Context, d *device.Device, file installedFile) (string, error) {
	s.mu.Lock()
	sum, known := s.sums[file]
	s.mu.Unlock()
	if known {
		return sum, nil
	}
	sum, err := d.Hash(ctx, file.path)
	if random := strings.Contains(file.path, "==/"); err == nil && random {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.sums == nil || len(s.sums) >= maxSums {
			s.sums = map[installedFile]string{}
		}
		s.sums[installedFile{file.android, strings.Clone(file.path)}] = strings.Clone(sum)
	}
	return sum, err
}

func assemble(columns []*column, rows map[string]api.MatrixApp) (m api.AppMatrix) {
	for _, c := range columns {
		m.Androids = append(m.Androids, c.MatrixAndroid)
		for pkg, cell := range c.cells {
			row := rows[pkg]
			if row.Package = pkg; row.Installed == nil {
				row.Installed = map[int]api.MatrixCell{}
			}
			row.Installed[c.ID], rows[pkg] = cell, row
		}
	}
	for _, pkg := range slices.Sorted(maps.Keys(rows)) {
		m.Apps = append(m.Apps, rows[pkg])
	}
	return m
}
