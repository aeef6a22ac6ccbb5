package docker

import (
	"context"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/client"

	"github.com/superfarm/superfarm/internal/runtime/docker/image"
	"github.com/superfarm/superfarm/internal/runtime/tool"
)

// `docker volume prune` takes every volume that no container names. So a volume
// that the farm fills gets an anchor: a container that is never started, and
// stays until an Android has started on the volume, or that is removed.

func anchorName(volume string) string { return volume + "-" + roleAnchor }

func (r *Runtime) anchor(ctx context.Context, volume string, img image.Image) error {
	held := volumeMount(volume, tool.Source)
	held.ReadOnly = true
	_, err := r.create(ctx, client.ContainerCreateOptions{
		Name:       anchorName(volume),
		Config:     &container.Config{Image: img.ID, Entrypoint: toolCommand(img), Labels: r.labelsOf(anchorName(volume), roleAnchor)},
		HostConfig: &container.HostConfig{NetworkMode: "none", ReadonlyRootfs: true, Mounts: []mount.Mount{held}},
	})
	return err
}

func (r *Runtime) unanchor(ctx context.Context, volume string) error {
	filters := client.Filters{}.Add("label", labelRole+"="+roleAnchor, labelUID+"="+anchorName(volume))
	list, err := r.engine.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: filters})
	if err != nil || len(list.Items) == 0 {
		return r.explain(err)
	}
	return r.remove(ctx, &box{id: list.Items[0].ID})
}
