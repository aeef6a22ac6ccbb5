package sim

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/datadir"
	"github.com/superfarm/superfarm/internal/runtime"
)

var _ runtime.Storer = (*Runtime)(nil)

// NameVolume implements runtime.Storer.
func (*Runtime) NameVolume(stem string) string { return "sf-" + stem }

// folder returns that of a volume which exists.
func (r *Runtime) folder(volume string) (string, error) {
	dir := filepath.Join(r.volumes, volume)
	_, err := os.Stat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		err = api.Errorf(api.CodeNotFound, "it %w: there is no folder %s", runtime.ErrNoData, dir)
	}
	return dir, err
}

// Holds implements runtime.Storer.
func (r *Runtime) Holds(_ context.Context, volume runtime.Volume) (bool, error) {
	_, err := r.folder(volume.Name)
	if errors.Is(err, runtime.ErrNoData) {
		return false, nil
	}
	return err == nil, err
}

// Pack implements runtime.Storer.
func (r *Runtime) Pack(ctx context.Context, volume runtime.Volume, w io.Writer, c datadir.Compression, _ func(string)) (datadir.Stats, error) {
	dir, err := r.folder(volume.Name)
	if err != nil {
		return datadir.Stats{}, err
	}
	return datadir.Pack(ctx, w, dir, datadir.Plain, c)
}

// Fill implements runtime.Storer.
func (r *Runtime) Fill(ctx context.Context, to runtime.Volume, from runtime.Source, _ func(string)) (stats datadir.Stats, err error) {
	if from.Folder != "" {
		return stats, api.Errorf(api.CodeRefused, "a simulated Android cannot run on a real one's /data; leave out --runtime sim")
	}
	dir := filepath.Join(r.volumes, to.Name)
	if err := os.MkdirAll(r.volumes, 0o700); err != nil {
		return stats, err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return stats, err
	}
	if err := datadir.SyncFolder(r.volumes); err != nil {
		return stats, err
	}
	if from.Archive != nil {
		return datadir.Unpack(ctx, dir, from.Archive, datadir.Plain, from.Limit)
	}
	source, err := r.folder(from.Volume.Name)
	if err != nil {
		return stats, err
	}
	return datadir.Copy(ctx, dir, source, datadir.Plain)
}

// Assign implements runtime.Storer. The plan says all that a simulated Android needs.
func (*Runtime) Assign(context.Context, runtime.Plan, bool) error { return nil }

// Drop implements runtime.Storer. A name is never used again, so it tells the owner.
func (r *Runtime) Drop(_ context.Context, v runtime.Volume) error {
	if v.Name == "" {
		return nil
	}
	return os.RemoveAll(filepath.Join(r.volumes, v.Name))
}
