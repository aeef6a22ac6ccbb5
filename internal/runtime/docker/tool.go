package docker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/client"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/datadir"
	"github.com/superfarm/superfarm/internal/platform/excerpt"
	"github.com/superfarm/superfarm/internal/runtime/docker/image"
	"github.com/superfarm/superfarm/internal/runtime/tool"
)

// errand is one run of the tool.
type errand struct {
	tool.Job
	image  image.Image
	mounts []mount.Mount
	in     io.Reader
	out    io.Writer
}

// runTool returns once the tool has ended.
func (r *Runtime) runTool(ctx context.Context, e errand) (stats datadir.Stats, err error) {
	name := r.opts.Prefix + "-" + roleTool + "-" + strings.ToLower(rand.Text()[:12])
	r.mu.Lock()
	r.tools[name] = true
	r.mu.Unlock()
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.tools, name)
	}()
	var id string
	var pipe *os.File
	if e.out != nil {
		path := filepath.Join(r.pipeFolder(), name)
		defer os.Remove(path)
		if pipe, _ = tool.MakePipe(path); pipe != nil {
			defer pipe.Close()
			id, _ = r.createTool(ctx, name, e, mount.Mount{Type: mount.TypeBind, Source: path, Target: tool.Pipe})
		}
	}
	if id == "" { // a confined Docker, as Ubuntu's snap is, may not see the farm home
		if id, err = r.createTool(ctx, name, e); err != nil {
			return stats, err
		}
	}
	stats, err = r.callTool(ctx, id, e, pipe)
	_ = r.remove(ctx, &box{id: id}) // which has no bearing on its work, and sweepTools tries again
	return stats, cmp.Or(context.Cause(ctx), err)
}

func (r *Runtime) pipeFolder() string { return r.opts.Home.Path("run", "tools") }

// toolCommand is the sidecar's entry point, with another command of sf.
func toolCommand(sidecar image.Image) []string {
	return slices.Concat(sidecar.Entrypoint[:len(sidecar.Entrypoint)-1], []string{tool.Command})
}

func (r *Runtime) createTool(ctx context.Context, name string, e errand, more ...mount.Mount) (id string, err error) {
	security, err := r.securityOptions(ctx, "label=disable")
	if err != nil {
		return "", err
	}
	return r.create(ctx, client.ContainerCreateOptions{
		Name: name,
		Config: &container.Config{
			Image: e.image.ID, Entrypoint: toolCommand(e.image), Labels: r.labelsOf(name, roleTool),
			OpenStdin: true, StdinOnce: true, AttachStdin: true, AttachStdout: true, AttachStderr: true,
		},
		HostConfig: &container.HostConfig{
			NetworkMode: "none", ReadonlyRootfs: true, AutoRemove: true, Mounts: slices.Concat(e.mounts, more),
			LogConfig:   container.LogConfig{Type: "none"}, // its output is an Android's data
			CapAdd:      []string{"SYS_ADMIN"},             // to read and write every kind of extended attribute
			SecurityOpt: security,
		},
	})
}

func (r *Runtime) callTool(ctx context.Context, id string, e errand, pipe *os.File) (datadir.Stats, error) {
	streams, err := r.engine.ContainerAttach(ctx, id, client.ContainerAttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true})
	if err != nil {
		return datadir.Stats{}, r.explain(err)
	}
	defer streams.Close()
	defer context.AfterFunc(ctx, streams.Close)()
	if err := r.start(ctx, id); err != nil {
		return datadir.Stats{}, err
	}
	complaint := excerpt.Head{Limit: 400}
	output, feed := io.Pipe()
	split := make(chan struct{})
	go func() {
		defer close(split)
		_, err := stdcopy.StdCopy(feed, &complaint, streams.Reader)
		feed.CloseWithError(err)
		pipe.Close() // which may be nil
	}()
	ends := tool.Streams{
		In: streams.Conn, Out: output, Pipe: pipe, HangUp: func() { streams.Close(); output.Close() },
		DiskFull: "the disk that holds Docker's data is full; `docker system df` shows what takes the space",
	}
	stats, err := ends.Call(e.Job, e.in, cmp.Or(e.out, io.Discard))
	<-split
	if errors.Is(err, tool.ErrEnded) {
		why := cmp.Or(strings.TrimSpace(excerpt.Printable(complaint.String())), "its container or Docker was stopped")
		return stats, api.Errorf(api.CodeUnavailable, "the tool that copies volumes ended half-way (%s); try again", why)
	}
	return stats, err
}

// sweepTools removes the tools that an earlier daemon of this home left.
func (r *Runtime) sweepTools(ctx context.Context) error {
	filters := r.ours().Add("label", labelRole+"="+roleTool, labelHome+"="+string(r.opts.Home))
	list, err := r.engine.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: filters})
	if err != nil {
		return r.explain(err)
	}
	var left []*box
	r.mu.Lock()
	for _, item := range list.Items {
		if !r.tools[item.Labels[labelUID]] {
			left = append(left, &box{id: item.ID})
		}
	}
	r.mu.Unlock()
	return r.remove(ctx, left...)
}
