package docker

import (
	"cmp"
	"context"
	"io"
	"strconv"

	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/client"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/datadir"
	"github.com/superfarm/superfarm/internal/runtime"
	"github.com/superfarm/superfarm/internal/runtime/tool"
)

// NameVolume implements runtime.Storer.
func (r *Runtime) NameVolume(stem string) string { return r.opts.Prefix + "-" + stem }

// Holds implements runtime.Storer.
func (r *Runtime) Holds(ctx context.Context, want runtime.Volume) (bool, error) {
	v, err := r.volume(ctx, want.Name)
	return v != nil && (want.Owner == "" || v.Labels[labelUID] == want.Owner), err
}

// Pack implements runtime.Storer. The tool compresses, so that less passes through Docker.
func (r *Runtime) Pack(ctx context.Context, volume runtime.Volume, w io.Writer, c datadir.Compression, report func(string)) (stats datadir.Stats, err error) {
	source, err := r.readable(ctx, volume)
	if err != nil {
		return stats, err
	}
	e := errand{Job: tool.Job{Kind: tool.Pack, Compression: c}, mounts: []mount.Mount{source}, out: w}
	if e.image, err = r.opts.Images.Sidecar(ctx, report); err != nil {
		return stats, err
	}
	return r.runTool(ctx, e)
}

// readable returns the tool's mount of a volume, which must exist and be at rest.
func (r *Runtime) readable(ctx context.Context, want runtime.Volume) (mount.Mount, error) {
	source := volumeMount(want.Name, tool.Source)
	source.ReadOnly = true
	switch v, err := r.volume(ctx, want.Name); {
	case v == nil:
		return source, cmp.Or(err, error(api.Errorf(api.CodeNotFound,
			"it %w: there is no volume %s, which was never booted on or was removed from outside the farm", runtime.ErrNoData, want.Name)))
	case want.Owner != "" && v.Labels[labelUID] != want.Owner:
		return source, api.Errorf(api.CodeNotFound, "it %w: the volume %s was not made for it, so it is left alone", runtime.ErrNoData, want.Name)
	}
	return source, r.checkIdle(ctx, want.Name)
}

// Fill implements runtime.Storer.
func (r *Runtime) Fill(ctx context.Context, to runtime.Volume, from runtime.Source, report func(string)) (stats datadir.Stats, err error) {
	e := errand{mounts: []mount.Mount{volumeMount(to.Name, tool.Target)}}
	switch {
	case from.Archive != nil:
		e.Kind, e.Limit, e.in = tool.Unpack, from.Limit, from.Archive
	case from.Folder != "":
		e.Kind, err = tool.Import, datadir.Check(from.Folder)
		e.mounts = append(e.mounts, mount.Mount{Type: mount.TypeBind, Source: from.Folder, Target: tool.Source, ReadOnly: true})
	default:
		var source mount.Mount
		source, err = r.readable(ctx, from.Volume)
		e.Kind, e.mounts = tool.Copy, append(e.mounts, source)
	}
	if err != nil {
		return stats, err
	}
	if e.image, err = r.opts.Images.Sidecar(ctx, report); err != nil {
		return stats, err
	}
	if err := r.makeVolume(ctx, to); err != nil {
		return stats, err
	}
	if err := r.anchor(ctx, to.Name, e.image); err != nil {
		return stats, err
	}
	return r.runTool(ctx, e)
}

func (r *Runtime) makeVolume(ctx context.Context, v runtime.Volume) error {
	if taken, err := r.volume(ctx, v.Name); taken != nil || err != nil {
		return cmp.Or(err, error(api.Errorf(api.CodeConflict, "a volume called %s exists already, so it is left alone; try again", v.Name)))
	}
	labels := r.labelsOf(v.Owner, roleSnapshot)
	if v.Android != 0 {
		labels[labelRole], labels[labelInstance] = roleData, strconv.Itoa(v.Android)
		// From now on it has something on the engine.
		_, err := r.cards.Choose(ctx, v.Android, func(card string, _ map[string]int) (string, error) { return cmp.Or(card, noCard), nil })
		if err != nil {
			return err
		}
	}
	ctx, cancel := uncancelled(ctx)
	defer cancel()
	_, err := r.engine.VolumeCreate(ctx, client.VolumeCreateOptions{Name: v.Name, Labels: labels})
	return r.explain(err)
}

// Assign implements runtime.Storer.
func (r *Runtime) Assign(ctx context.Context, plan runtime.Plan, borrowed bool) error {
	if borrowed {
		if err := r.borrowers.Set(ctx, plan.ID, "true"); err != nil {
			return err
		}
	}
	return r.volumes.Set(ctx, plan.ID, plan.OwnVolume)
}

// Drop implements runtime.Storer. It goes by the label, never by the name alone.
func (r *Runtime) Drop(ctx context.Context, v runtime.Volume) error {
	found, err := r.volume(ctx, v.Name)
	if found == nil || found.Labels[labelUID] != v.Owner || r.otherHome(found) != "" {
		return err
	}
	if err := cmp.Or(r.sweepTools(ctx), r.unanchor(ctx, v.Name)); err != nil {
		return err
	}
	return r.removeVolume(ctx, v.Name)
}

func (r *Runtime) clearShaders(ctx context.Context, b *build) error {
	if v, err := r.volume(ctx, b.plan.Volume); v == nil {
		return err
	}
	_, err := r.runTool(ctx, errand{Job: tool.Job{Kind: tool.ClearShaders}, image: b.sidecar, mounts: []mount.Mount{volumeMount(b.plan.Volume, tool.Target)}})
	return err
}
