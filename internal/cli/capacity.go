package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/host"
	"github.com/superfarm/superfarm/internal/host/doctor"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/home"
)

func (a *app) hostCapacityCommand() *cobra.Command {
	var workload string
	cmd := &cobra.Command{
		Use:   "capacity",
		Short: "Estimate how many Androids in containers and pods run at once",
		Long: `The costs of an Android that it reckons with are estimates, not measured on this
machine. While $SUPERFARM_URL or $SUPERFARM_TOKEN is set, it asks the daemon.`,
		Example: `sf host capacity
sf host capacity --workload light`,
		PreRunE: func(*cobra.Command, []string) error {
			return oneOf("--workload", &workload, doctor.Video, doctor.Light)
		},
		RunE: offline(func(ctx context.Context, _ []string) error {
			capacity, err := askHost(a,
				func(_ home.Dir, cfg *config.Config) (api.Capacity, error) {
					c, err := doctor.Capacity(host.This(), cfg, workload)
					c.Over, c.Cluster = doctor.Exceeded(c, cfg, 0), doctor.ClusterCapacity(ctx, cfg)
					return c, err
				},
				func() (api.Capacity, error) { return a.farm.Capacity(ctx, workload) })
			if err != nil {
				return err
			}
			return a.answer(capacity, func() { a.showCapacity(capacity) })
		}),
	}
	cmd.Flags().StringVar(&workload, "workload", doctor.Video, "the `KIND` of work: video, or light for screens that mostly stand still")
	completeFlag(cmd, "workload", fixedWords(doctor.Video, doctor.Light))
	return cmd
}

func (a *app) showCapacity(c api.Capacity) {
	if a.quiet {
		a.Out.Linef("%d", c.Estimate)
		return
	}
	a.Out.Linef("About %s at once, limited by %s (%s workload, %s rendering).", count(c.Estimate, "Android"), c.LimitedBy, c.Workload, c.Renderer)
	table := a.Out.Table()
	table.Row("  memory", c.ByMemory, sizeMB(c.MemoryMB)+", "+sizeMB(c.AvailableMB)+" available")
	table.Row("  cpu", c.ByCPU, count(c.Threads, "thread"))
	if c.ByGPU != nil {
		table.Row("  gpu", *c.ByGPU)
	}
	if c.Running != nil {
		table.Row("  running", *c.Running)
	}
	a.Out.Print(table.Lines()...)
	if c.Note != "" {
		a.notef("%s", c.Note)
	}
	if c.Over != "" && c.Enforced {
		a.notef("A start would be refused: %s", c.Over)
	} else if c.Over != "" {
		a.notef("A start would warn: %s", c.Over)
	}
	a.notef("This comes from fixed estimates of an Android's cost, not from a measurement.")
	if c.Cluster != nil {
		a.showClusterCapacity(*c.Cluster)
	}
}

func (a *app) showClusterCapacity(c api.ClusterCapacity) {
	if c.Error != "" {
		a.Out.Linef("The cluster's capacity is not known: %s", c.Error)
		return
	}
	a.Out.Linef("In the cluster, about %s at once, if nothing else runs on its nodes.", count(c.Estimate, "Android"))
	table := a.Out.Table()
	for _, node := range c.Nodes {
		table.Row("  "+node.Name, node.Estimate, cmp.Or(node.Unfit, fmt.Sprintf("limited by %s (%g CPUs, %s)", node.LimitedBy, node.CPUs, sizeMB(node.MemoryMB))))
	}
	if c.Running != nil {
		table.Row("  running", *c.Running)
	}
	a.Out.Print(table.Lines()...)
}

func sizeMB(mb int) string { return size(int64(mb) << 20) }
