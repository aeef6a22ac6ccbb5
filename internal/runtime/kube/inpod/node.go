package inpod

import (
	"context"
	"io"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/superfarm/superfarm/internal/host"
	"github.com/superfarm/superfarm/internal/host/cluster"
	"github.com/superfarm/superfarm/internal/host/setup"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/pause"
)

const (
	// nodeRoot is where the DaemonSet has the node's files, and nodeEnv holds its name.
	nodeRoot = "/host"
	nodeEnv  = "SF_NODE"
	// nodePause is between two rounds, each of which also puts back what an Android has overwritten.
	nodePause = time.Minute
)

// keepNode does on a node what `sf host apply` does, and labels it fit or not, until ctx ends.
func keepNode(ctx context.Context) error {
	client, err := cluster.Open(config.Kubernetes{})
	if err != nil {
		return err
	}
	// The node's own modprobe, for its own modules.
	run := func(ctx context.Context, out io.Writer, argv ...string) error {
		return setup.Run(ctx, out, append([]string{"chroot", nodeRoot}, argv...)...)
	}
	for said, first := "", true; ctx.Err() == nil; _ = pause.For(ctx, nodePause) {
		unfit := prepareNode(ctx, host.Machine{Root: nodeRoot}, run)
		if unfit == said && !first || ctx.Err() != nil {
			continue
		}
		var why *string // whose null removes the annotation
		if unfit != "" {
			why = &unfit
		}
		if err := client.Nodes.Merge(ctx, os.Getenv(nodeEnv), map[string]any{"metadata": map[string]any{
			"labels":      map[string]string{cluster.LabelFit: strconv.FormatBool(unfit == "")},
			"annotations": map[string]*string{cluster.AnnotationUnfit: why},
		}}); err != nil {
			return err
		}
		slog.Info("labelled the node", "fit", unfit == "", "why", unfit)
		if err := os.WriteFile(sidecar.ReadyFile, nil, 0o600); err != nil {
			return err
		}
		said, first = unfit, false
	}
	return nil
}

// prepareNode returns why a node cannot run Androids after all that it could do, or "".
func prepareNode(ctx context.Context, m host.Machine, run setup.Runner) (unfit string) {
	plan := setup.Plan(m, setup.Wanted(config.Default(), 0), "")
	plan.Steps = slices.DeleteFunc(plan.Steps, func(s setup.Step) bool { return s.ID == "relay" }) // no pod uses NVIDIA's
	for _, step := range setup.Apply(ctx, m, run, plan).Steps {
		if step.Status != setup.Done {
			slog.Info(step.Title, "status", step.Status, "note", step.Note)
		}
	}
	switch binder, err := m.Binder(); {
	case err != nil:
		cause, fix := m.BinderFault(m.Kernel())
		return cause + ". Fix: " + fix
	case !binder.FS:
		return "its kernel has no binderfs, and pods cannot be given binder nodes of their own; boot one built with CONFIG_ANDROID_BINDERFS"
	case m.Text("/sys/fs/selinux/enforce") == "1":
		return "SELinux is enforcing, under which redroid does not boot; give the farm nodes where it is permissive"
	}
	return ""
}
