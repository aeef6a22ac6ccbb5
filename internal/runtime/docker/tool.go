package docker

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/client"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/datadir"
	"github.com/superfarm/superfarm/internal/runtime"
	"github.com/superfarm/superfarm/internal/runtime/docker/image"
)

// ToolCommand is the argument that makes sf call Tool.
const ToolCommand = "volume-tool"

// Where the tool's container has an Android's volume, and what is copied into it.
const (
	toolData   = "/sf-data"
	toolSource = "/sf-source"
)

// Tool does a job on an Android's volume, as root in a container of its own: the
// daemon itself may not read those files.
func Tool(ctx context.Context, job string) error {
	switch job {
	case roleCopy:
		if err := datadir.Check(toolSource); err != nil { // the daemon may not have been able to look
			return errors.New("it is not an Android's /data, which has the folders system and local in it")
		}
		return datadir.Copy(ctx, toolData, toolSource)
	case roleTool:
		return datadir.ClearShaderCaches(toolData)
	default:
		return errors.New("this command is only for the farm's own containers")
	}
}

// CopyData implements runtime.Copier.
func (r *Runtime) CopyData(ctx context.Context, to runtime.Plan, from runtime.Data, report func(string)) error {
	source := mount.Mount{Type: mount.TypeBind, Source: from.Folder, Target: toolSource}
	if from.Volume != "" {
		if v, err := r.volume(ctx, from.Volume); v == nil {
			return cmp.Or(err, error(api.Errorf(api.CodeNotFound, "there is no volume %s to copy, as its Android has never booted; clone it without its data", from.Volume)))
		}
		if err := r.checkIdle(ctx, from.Volume); err != nil {
			return err
		}
		source = volumeMount(from.Volume, toolSource)
	} else if err := datadir.Check(from.Folder); err != nil {
		return err
	}
	source.ReadOnly = true
	tools, err := r.opts.Images.Sidecar(ctx, report)
	if err != nil {
		return err
	}
	if err := r.checkVolume(ctx, to); err != nil {
		return err
	}
	if err := r.cards.Set(ctx, to.ID, noCard); err != nil {
		return err
	}
	if err := r.ensureVolume(ctx, to); err != nil {
		return err
	}
	report("copying the data")
	if err := r.startTool(ctx, to, tools, roleCopy, source); err != nil {
		return err
	}
	return r.finishCopy(ctx, to)
}

// finishCopy waits for a copy into an Android's volume, if there is one. The
// container of one that failed stays, so that nothing boots on half the data.
func (r *Runtime) finishCopy(ctx context.Context, plan runtime.Plan) error {
	boxes, err := r.look(ctx, r.unit(plan.UID))
	if boxes[roleCopy] == nil {
		return err
	}
	if err := r.awaitTool(ctx, boxes[roleCopy]); err != nil {
		return api.Errorf(cmp.Or(api.CodeOf(err), api.CodeCancelled), "copying the data for Android %d: %w; the original is unchanged", plan.ID, err)
	}
	return r.remove(ctx, boxes[roleCopy])
}

func (r *Runtime) clearShaders(ctx context.Context, b *build) error {
	if v, err := r.volume(ctx, b.plan.Volume); v == nil {
		return err
	}
	err := r.startTool(ctx, b.plan, b.sidecar, roleTool)
	boxes, lookErr := r.look(context.WithoutCancel(ctx), b.unit)
	if err = cmp.Or(err, lookErr); err == nil && boxes[roleTool] != nil {
		err = r.awaitTool(ctx, boxes[roleTool])
	}
	return errors.Join(err, r.remove(ctx, boxes[roleTool]))
}

func (r *Runtime) startTool(ctx context.Context, plan runtime.Plan, tools image.Image, role string, mounts ...mount.Mount) error {
	program := tools.Entrypoint[:len(tools.Entrypoint)-1]
	id, err := r.create(ctx, client.ContainerCreateOptions{
		Name:   r.name(role, plan.ID),
		Config: &container.Config{Image: tools.ID, Entrypoint: slices.Concat(program, []string{ToolCommand, role}), Labels: r.labels(plan, role)},
		HostConfig: &container.HostConfig{
			NetworkMode: "none", ReadonlyRootfs: true, LogConfig: logLimitOf(r.opts.Config()).config(),
			Mounts:      append(mounts, volumeMount(plan.Volume, toolData)),
			CapAdd:      []string{"SYS_ADMIN"}, // to read and write every kind of extended attribute
			SecurityOpt: []string{"no-new-privileges", "label=disable"},
		},
	})
	if err != nil {
		return err
	}
	return r.start(ctx, id)
}

func (r *Runtime) awaitTool(ctx context.Context, tool *box) error {
	if tool.state.Status == container.StateCreated {
		return api.Errorf(api.CodeRefused, "it never began; remove this Android and make it again")
	}
	wait := r.engine.ContainerWait(ctx, tool.id, client.ContainerWaitOptions{Condition: container.WaitConditionNotRunning})
	select {
	case err := <-wait.Error:
		return r.explain(err)
	case end := <-wait.Result:
		if end.StatusCode == 0 {
			return nil
		}
		why := cmp.Or(r.lastWords(ctx, tool.id), "it was stopped half-way; remove this Android and make it again")
		if full := r.explain(errors.New(why)); api.CodeOf(full) == api.CodeDiskFull {
			return full
		}
		return api.Errorf(api.CodeRefused, "%s", why)
	}
}
