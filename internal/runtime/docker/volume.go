package docker

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/volume"
	"github.com/moby/moby/client"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/internal/runtime"
	"github.com/superfarm/superfarm/internal/runtime/pair"
)

const (
	// glanceTimeout bounds a question that creating an Android can do without.
	glanceTimeout = 3 * time.Second
	// letGoTimeout bounds the wait for a volume that is in use by no container.
	letGoTimeout = 30 * time.Second
)

// NameVolumes implements runtime.Keeper. A volume that an earlier Android left
// is never taken up unasked.
func (r *Runtime) NameVolumes(ctx context.Context, ids []int) map[int]string {
	ctx, cancel := context.WithTimeout(ctx, glanceTimeout)
	defer cancel()
	list, err := r.engine.VolumeList(ctx, client.VolumeListOptions{})
	if err != nil {
		return nil
	}
	names := map[int]string{}
	for _, id := range ids {
		if name := r.name(roleData, id); !slices.ContainsFunc(list.Items, func(v volume.Volume) bool { return v.Name == name }) {
			names[id] = name
		}
	}
	return names
}

// volume returns the volume with a name, or nil if there is none.
func (r *Runtime) volume(ctx context.Context, name string) (*volume.Volume, error) {
	got, err := r.engine.VolumeInspect(ctx, name, client.VolumeInspectOptions{})
	if err != nil {
		return nil, r.unlessGone(err)
	}
	return &got.Volume, nil
}

// FindVolume implements runtime.Keeper.
func (r *Runtime) FindVolume(ctx context.Context, uid, last string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, glanceTimeout)
	defer cancel()
	list, _ := r.engine.VolumeList(ctx, client.VolumeListOptions{Filters: client.Filters{}.Add("label", labelUID+"="+uid)}) // a farm can be restored before Docker runs
	for _, v := range list.Items {
		if other := r.otherHome(&v); other != "" {
			return "", inOtherHome(v.Name, other)
		}
	}
	name := func(v volume.Volume) string { return v.Name }
	byAge := func(a, b volume.Volume) int { return strings.Compare(a.CreatedAt, b.CreatedAt) }
	return pair.ChooseVolume(list.Items, last, name, byAge), nil
}

// otherHome returns the farm home that made a volume, if that is not this one and
// is still there. A farm that was restored or copied beside it has the same uids.
func (r *Runtime) otherHome(v *volume.Volume) string {
	other := home.Dir(v.Labels[labelHome])
	if other == "" || other == r.opts.Home {
		return ""
	}
	theirs, err := os.Stat(other.Database())
	if ours, _ := os.Stat(r.opts.Home.Database()); errors.Is(err, fs.ErrNotExist) || os.SameFile(ours, theirs) {
		return ""
	}
	return string(other)
}

func inOtherHome(name, other string) error {
	return api.Errorf(api.CodeConflict, "its volume %s belongs to the farm in %.200q, so it is left alone; if that farm is no longer used, rename its folder", name, other)
}

// removeVolume waits for Docker, which says that a container is gone a moment
// before it lets go of that container's volumes.
func (r *Runtime) removeVolume(ctx context.Context, name string) error {
	for giveUp := time.Now().Add(letGoTimeout); ; time.Sleep(pollPause) {
		_, err := r.engine.VolumeRemove(ctx, name, client.VolumeRemoveOptions{})
		if !errdefs.IsConflict(err) || time.Now().After(giveUp) {
			return r.unlessGone(err)
		}
		users, _ := r.engine.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: client.Filters{}.Add("volume", name)})
		if len(users.Items) > 0 {
			return r.explain(err)
		}
	}
}

func noVolume(name string) error {
	return api.Errorf(api.CodeValidation, "data_volume: there is no volume %q to adopt; `docker volume ls` lists them, and `sf create --data-from` copies a folder in", name).With("reason", "no_volume")
}

// checkAdopted refuses to adopt a volume that Docker says it does not have.
func (r *Runtime) checkAdopted(plan runtime.Plan) error {
	if plan.Volume == plan.OwnVolume {
		return nil
	}
	ctx, cancel := context.WithTimeout(r.life, glanceTimeout)
	defer cancel()
	if v, err := r.volume(ctx, plan.Volume); v == nil && err == nil {
		return noVolume(plan.Volume)
	}
	return nil
}

// checkVolume refuses a volume that an Android must not start on.
func (r *Runtime) checkVolume(ctx context.Context, plan runtime.Plan) error {
	if err := r.sweepTools(ctx); err != nil {
		return err
	}
	switch v, err := r.volume(ctx, plan.Volume); {
	case err != nil:
		return err
	case v == nil && plan.Volume != plan.OwnVolume:
		return noVolume(plan.Volume)
	case v == nil:
		if made, err := r.volumes.Get(ctx, plan.ID); made == "" {
			return err
		}
		return api.Errorf(api.CodeNotFound, "the volume %s, with Android %d's data, is on another machine or was removed from outside the farm, as by `docker volume prune`; "+
			"`sf backup restore ARCHIVE --over %[2]d` gives it a backup's, and `sf recreate %[2]d` boots it with none", plan.Volume, plan.ID)
	case plan.Volume == plan.OwnVolume && v.Labels[labelUID] != plan.UID:
		return api.Errorf(api.CodeConflict, "a volume called %s exists that was not made for Android %d, so it is left alone; "+
			"remove this Android and create another, with `--data-volume %[1]s` if it is to have that data", v.Name, plan.ID)
	}
	return r.checkIdle(ctx, plan.Volume)
}

// checkIdle refuses a volume that a container is using, other than a tool: the farm orders those itself.
func (r *Runtime) checkIdle(ctx context.Context, name string) error {
	users, err := r.engine.ContainerList(ctx, client.ContainerListOptions{Filters: client.Filters{}.Add("volume", name)})
	users.Items = slices.DeleteFunc(users.Items, func(c container.Summary) bool {
		return c.Labels[labelRole] == roleTool && c.Labels[labelHome] == string(r.opts.Home)
	})
	if err != nil || len(users.Items) == 0 {
		return r.explain(err)
	}
	user := strings.TrimPrefix(strings.Join(users.Items[0].Names, ","), "/")
	return api.Errorf(api.CodeBusy, "the volume %s is in use by the container %s, and two writers would ruin it; stop that, or wait until it has ended", name, user)
}

// ensureVolume makes an Android's own volume, unless it has it or another.
func (r *Runtime) ensureVolume(ctx context.Context, plan runtime.Plan) error {
	if plan.Volume != plan.OwnVolume {
		return nil
	}
	ctx, cancel := uncancelled(ctx)
	defer cancel()
	if _, err := r.engine.VolumeCreate(ctx, client.VolumeCreateOptions{Name: plan.Volume, Labels: r.labels(plan, roleData)}); err != nil {
		return r.explain(err)
	}
	return r.volumes.Set(ctx, plan.ID, plan.Volume)
}
