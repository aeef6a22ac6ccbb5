package kube

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"net"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/datadir"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/pause"
	"github.com/superfarm/superfarm/internal/runtime"
	"github.com/superfarm/superfarm/internal/runtime/kube/inpod"
	"github.com/superfarm/superfarm/internal/runtime/pair"
	"github.com/superfarm/superfarm/internal/runtime/tool"
)

// NameVolume implements runtime.Storer.
func (*Runtime) NameVolume(stem string) string { return "sf-" + stem }

// Assign implements runtime.Storer.
func (r *Runtime) Assign(ctx context.Context, plan runtime.Plan, borrowed bool) error {
	if borrowed {
		if err := r.borrowers.Set(ctx, plan.ID, "true"); err != nil {
			return err
		}
	}
	return cmp.Or(r.known.Set(ctx, plan.ID, "true"), r.volumes.Set(ctx, plan.ID, plan.OwnVolume))
}

// Holds implements runtime.Storer.
func (r *Runtime) Holds(ctx context.Context, want runtime.Volume) (bool, error) {
	l, err := r.open(ctx)
	if err != nil {
		return false, err
	}
	claim, err := l.Claims.Get(ctx, want.Name)
	return err == nil && claim != nil && claim.Spec.VolumeName != "" && (want.Owner == "" || claim.Labels[labelUID] == want.Owner), err
}

// Pack implements runtime.Storer.
func (r *Runtime) Pack(ctx context.Context, volume runtime.Volume, w io.Writer, c datadir.Compression, report func(string)) (stats datadir.Stats, err error) {
	l, err := r.open(ctx)
	if err != nil {
		return stats, err
	}
	switch claim, err := l.Claims.Get(ctx, volume.Name); {
	case err != nil:
		return stats, err
	case claim == nil || claim.Spec.VolumeName == "":
		return stats, api.Errorf(api.CodeNotFound, "it %w: the claim %s never got a volume, or was deleted from outside the farm", runtime.ErrNoData, volume.Name)
	case volume.Owner != "" && claim.Labels[labelUID] != volume.Owner:
		return stats, api.Errorf(api.CodeNotFound, "it %w: the claim %s was not made for it, so it is left alone", runtime.ErrNoData, volume.Name)
	default:
		return r.runTool(ctx, l, errand{Job: tool.Job{Kind: tool.Pack, Compression: c}, claim: claim, out: w, report: report})
	}
}

// Fill implements runtime.Storer. Data from another claim passes through the daemon:
// one pod for both would put every copy on its source's node.
func (r *Runtime) Fill(ctx context.Context, to runtime.Volume, from runtime.Source, report func(string)) (stats datadir.Stats, err error) {
	l, err := r.open(ctx)
	if err == nil && from.Folder != "" {
		err = datadir.Check(from.Folder)
	}
	if err == nil && to.Android != 0 {
		err = r.enrol(ctx, l, to.Android)
	}
	if err != nil {
		return stats, err
	}
	e := errand{Job: tool.Job{Kind: tool.Unpack, Limit: from.Limit}, in: from.Archive, nodes: config.Labels(r.settings().NodeSelector, to.Nodes), report: report}
	if e.claim, err = r.makeClaim(ctx, l, to); err != nil {
		return stats, err
	}
	if from.Archive != nil {
		return r.runTool(ctx, l, e)
	}
	archive, feed := io.Pipe()
	packed := make(chan struct{})
	packing, stop := context.WithCancel(ctx)
	go func() {
		defer close(packed)
		var err error
		if fast := (datadir.Compression{Method: datadir.Zstd, Level: 1}); from.Folder != "" {
			_, err = datadir.Pack(packing, feed, from.Folder, datadir.Exact, fast)
		} else {
			_, err = r.Pack(packing, from.Volume, feed, fast, func(string) {})
		}
		feed.CloseWithError(err)
	}()
	e.in, e.Limit = archive, math.MaxInt64/2 // the claim's size is the limit
	stats, err = r.runTool(ctx, l, e)
	stop()
	archive.Close()
	<-packed
	return stats, err
}

// errand is one run of the tool, on one claim.
type errand struct {
	tool.Job
	claim *corev1.PersistentVolumeClaim
	// nodes are the labels of those that may get a new volume.
	nodes  map[string]string
	in     io.Reader
	out    io.Writer
	report func(string)
}

// toolName is the same for each run, so that no claim has two.
func toolName(claim string) string { return claim + "-" + roleTool }

func (e errand) pod(settings config.Kubernetes) *corev1.Pod {
	pod := basePod(toolName(e.claim.Name), labelsFor(roleTool, e.claim.Labels[labelUID], 0), e.claim.Name, settings)
	c, mount := helper(roleTool, pod, settings, inpod.Command, inpod.Tool), dataMount(e.claim, tool.Target)
	if e.Kind == tool.Pack {
		mount.MountPath, mount.ReadOnly = tool.Source, true
	}
	c.VolumeMounts = []corev1.VolumeMount{mount}
	c.SecurityContext.Capabilities = &corev1.Capabilities{Add: []corev1.Capability{"SYS_ADMIN"}} // to read and write every kind of extended attribute
	pod.Spec.Containers, pod.Spec.NodeSelector = []corev1.Container{c}, e.nodes
	pod.Spec.Affinity = preferring(config.Labels(settings.NodeSelector))
	return pod
}

// preferring draws a pod to the nodes with some labels. A volume that any node can attach
// would otherwise be read on one that cannot run the tool's image, as for another processor.
// It is no demand: a local volume must be read where it is, even if that node is no longer fit.
func preferring(labels map[string]string) *corev1.Affinity {
	if len(labels) == 0 {
		return nil
	}
	var nodes corev1.NodeSelectorTerm
	for key, value := range labels {
		nodes.MatchExpressions = append(nodes.MatchExpressions, corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}})
	}
	return &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{Weight: 100, Preference: nodes}},
	}}
}

// runTool returns once the tool has ended.
func (r *Runtime) runTool(ctx context.Context, l *link, e errand) (stats datadir.Stats, err error) {
	done, err := r.takeClaim(ctx, l, e.claim.Name)
	if err != nil {
		return stats, err
	}
	defer done()
	pod := e.pod(r.settings())
	defer r.remove(r.life, l, pod.Name) //nolint:errcheck // whatever next uses the claim tries again
	if err := r.create(ctx, l, pod, nil); err != nil {
		return stats, err
	}
	conn, err := r.reachTool(ctx, l, pod.Name, e.report)
	if err != nil {
		return stats, api.Errorf(cmp.Or(api.CodeOf(err), api.CodeUnavailable), "the tool that copies the claim %s: %w", e.claim.Name, err)
	}
	hangUp := func() { conn.Close() }
	defer context.AfterFunc(ctx, hangUp)()
	watching, stop := context.WithCancel(ctx)
	defer stop()
	r.wg.Go(func() { // a node that is lost sends no last packet
		if r.await(watching, pod.Name, func(seen *corev1.Pod) bool { return seen == nil || lost(seen) }) == nil {
			hangUp()
		}
	})
	ends := tool.Streams{In: conn, Out: conn, HangUp: hangUp, DiskFull: "the claim " + e.claim.Name + " is full; raise kubernetes.volume_gb"}
	stats, err = ends.Call(e.Job, e.in, cmp.Or(e.out, io.Discard))
	if errors.Is(err, tool.ErrEnded) {
		err = api.Errorf(api.CodeUnavailable, "the tool that copies the claim %s ended half-way, or its node was lost; try again", e.claim.Name)
	}
	return stats, cmp.Or(context.Cause(ctx), err)
}

// reachTool waits until the tool in a new pod answers.
func (r *Runtime) reachTool(ctx context.Context, l *link, name string, report func(string)) (net.Conn, error) {
	authority, err := r.opts.Authority()
	if err != nil {
		return nil, err
	}
	pod, err := r.awaitStart(ctx, l, name, roleTool, report)
	if err != nil {
		return nil, err
	}
	report("copying the data")
	for dial, began := authority.Secure(name, r.dialer(l, pod)), time.Now(); ; {
		conn, err := dial(ctx)
		if err == nil {
			return conn, nil
		}
		if api.CodeOf(err) != "" || time.Since(began) > pair.AnswerTimeout || pause.For(ctx, 5*pollPause) != nil {
			return nil, cmp.Or(context.Cause(ctx), unreachable(pod, err))
		}
	}
}
