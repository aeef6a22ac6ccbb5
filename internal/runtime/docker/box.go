package docker

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/excerpt"
)

// The labels of all that the farm makes. Nothing without the first is ever touched.
const (
	labelFarm     = "io.superfarm.farm"
	labelInstance = "io.superfarm.instance" // an Android's id
	labelRole     = "io.superfarm.role"
	labelPlan     = "io.superfarm.plan" // the digest of a wish
	// labelUID tells apart Androids with one id: of two homes, or of two times.
	labelUID   = "io.superfarm.uid"
	labelHome  = "io.superfarm.home"
	labelFacts = "io.superfarm.facts" // as JSON
)

// A role is what a container or a volume is for, and the middle of its name.
const (
	roleAndroid  = "android"
	roleNet      = "net"
	roleGateway  = "gateway"
	roleData     = "data"
	roleSnapshot = "snapshot"
	roleTool     = "tool"
	roleAnchor   = "anchor"
)

const (
	// changeTimeout bounds a call that changes something. Such a call is never
	// cancelled: Docker would finish it later, after the farm had looked.
	changeTimeout = 2 * time.Minute
	maxLogBytes   = 64 << 10
)

// box is a container of the farm's, as Docker last described it.
type box struct {
	id, name string
	labels   map[string]string
	state    container.State
	facts    facts
	address  netip.Addr // on the farm's bridge, while it runs
}

// runs is false of a nil box.
func (b *box) runs() bool { return b != nil && b.state.Status == container.StateRunning }

// stillRuns reports whether b is among newer boxes, and has run ever since.
func (b *box) stillRuns(newer map[string]*box) bool {
	now := newer[b.labels[labelRole]]
	return now != nil && now.id == b.id && now.state.Running && now.state.StartedAt == b.state.StartedAt
}

func (r *Runtime) name(role string, id int) string {
	return r.opts.Prefix + "-" + role + "-" + strconv.Itoa(id)
}

// inspect returns a container by its id or name, or nil if there is none.
func (r *Runtime) inspect(ctx context.Context, id string) (*box, error) {
	got, err := r.engine.ContainerInspect(ctx, id, client.ContainerInspectOptions{})
	if err != nil {
		return nil, r.unlessGone(err)
	}
	c := got.Container
	b := &box{id: c.ID, name: strings.TrimPrefix(c.Name, "/"), labels: c.Config.Labels, state: *c.State, facts: factsOf(c.Config.Labels)}
	if link := c.NetworkSettings.Networks[r.bridgeName()]; link != nil {
		b.address = link.IPAddress
	}
	return b, nil
}

func factsOf(labels map[string]string) (f facts) {
	_ = json.Unmarshal([]byte(labels[labelFacts]), &f) // only an Android's container has any
	return f
}

func (r *Runtime) unlessGone(err error) error {
	if errdefs.IsNotFound(err) {
		return nil
	}
	return r.explain(err)
}

func uncancelled(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), changeTimeout)
}

// create makes a container, in place of one that this home has lost track of.
func (r *Runtime) create(ctx context.Context, options client.ContainerCreateOptions) (id string, err error) {
	if err := context.Cause(ctx); err != nil {
		return "", err
	}
	ctx, cancel := uncancelled(ctx)
	defer cancel()
	for {
		made, err := r.engine.ContainerCreate(ctx, options)
		if !errdefs.IsConflict(err) {
			return made.ID, r.explain(err)
		}
		if err := r.freeName(ctx, options.Name, options.Config.Labels[labelUID]); err != nil {
			return "", err
		}
		// The name may be held by a request of a daemon that was killed.
		time.Sleep(pollPause)
	}
}

// freeName removes the container with a name if it is this home's, and refuses otherwise.
func (r *Runtime) freeName(ctx context.Context, name, uid string) error {
	holder, err := r.inspect(ctx, name)
	switch {
	case holder == nil || holder.name != name:
		return err
	case holder.labels[labelFarm] != r.opts.Prefix || holder.labels[labelUID] == "":
		return api.Errorf(api.CodeConflict, "a container called %s exists that this farm did not make, so it is left alone; "+
			"rename it with `docker rename`, or change docker.name_prefix", name)
	case holder.labels[labelUID] != uid && holder.labels[labelHome] != string(r.opts.Home):
		return api.Errorf(api.CodeConflict, "the container %s belongs to the farm in %.200q, so it is left alone; "+
			"give one of the two farms another docker.name_prefix", name, holder.labels[labelHome])
	}
	return r.remove(ctx, holder)
}

func (r *Runtime) start(ctx context.Context, id string) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	ctx, cancel := uncancelled(ctx)
	defer cancel()
	_, err := r.engine.ContainerStart(ctx, id, client.ContainerStartOptions{})
	return r.explain(err)
}

// halt stops a container, which may be nil.
func (r *Runtime) halt(ctx context.Context, b *box) error {
	if b == nil || !b.state.Running {
		return nil
	}
	grace := r.opts.Config().Docker.StopTimeout.Duration()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace+changeTimeout)
	defer cancel()
	_, err := r.engine.ContainerStop(ctx, b.id, client.ContainerStopOptions{Timeout: new(int(grace.Seconds()))})
	return r.unlessGone(err)
}

// remove removes containers, which may be nil. Named volumes stay.
func (r *Runtime) remove(ctx context.Context, boxes ...*box) error {
	ctx, cancel := uncancelled(ctx)
	defer cancel()
	for _, b := range boxes {
		for tries := 0; b != nil; tries++ {
			_, err := r.engine.ContainerRemove(ctx, b.id, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
			// It is being removed already, or ended by itself just as Docker went to kill it.
			if errdefs.IsConflict(err) || errdefs.IsInternal(err) && tries < 3 {
				time.Sleep(pollPause)
				continue
			}
			if err := r.unlessGone(err); err != nil {
				return err
			}
			break
		}
	}
	return nil
}

// logOf returns the end of what a container has written, as far as it can be read.
func (r *Runtime) logOf(ctx context.Context, id string) string {
	stream, err := r.engine.ContainerLogs(ctx, id, client.ContainerLogsOptions{ShowStdout: true, ShowStderr: true, Tail: "60"})
	if err != nil {
		return ""
	}
	defer stream.Close()
	var text bytes.Buffer
	_, _ = stdcopy.StdCopy(&text, &text, io.LimitReader(stream, maxLogBytes))
	return text.String()
}

// lastWords returns the last line that a container wrote, fit for a message.
func (r *Runtime) lastWords(ctx context.Context, id string) string {
	log := strings.TrimSpace(r.logOf(ctx, id))
	line := log[strings.LastIndexByte(log, '\n')+1:]
	return excerpt.Printable(line[:min(len(line), 400)])
}
