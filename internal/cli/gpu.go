package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/host"
	"github.com/superfarm/superfarm/internal/host/gpu"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/home"
)

func (a *app) gpuCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "gpu",
		Short: "See and choose what renders Androids' screens",
		Example: `sf gpu ls
sf gpu set 1-4 igpu`,
	}, &cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List the graphics cards, and the Androids on each",
		Example: `sf gpu ls`,
		RunE:    a.online(func(ctx context.Context, _ []string) error { return a.listGPUs(a.farm.GPUs(ctx)) }),
	}, a.gpuSetCommand())
}

func (a *app) hostGPUsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "gpus",
		Short:   "List the graphics cards",
		Long:    "While $SUPERFARM_URL or $SUPERFARM_TOKEN is set, it asks the daemon.",
		Example: `sf host gpus`,
		RunE: offline(func(ctx context.Context, _ []string) error {
			return a.listGPUs(askHost(a,
				func(_ home.Dir, cfg *config.Config) (api.GPUList, error) {
					return gpu.List(gpu.Cards(host.This()), cfg.GPU), nil
				},
				func() (api.GPUList, error) { return a.farm.GPUs(ctx) }))
		}),
	}
}

func (a *app) listGPUs(list api.GPUList, err error) error {
	if err != nil {
		return err
	}
	return a.answer(list, func() {
		listing(a, list.GPUs, "The host has no graphics card.", []string{"NODE", "PCI", "NAME", "KIND", "DRIVER", "MEMORY", "SHARE", "ANDROIDS"},
			func(c api.GPUStatus) []any {
				memory := "-"
				if c.VRAMMB > 0 {
					memory = sizeMB(c.VRAMMB)
				}
				return []any{orDash(c.Node), orDash(c.PCI), c.Name, c.Kind, orDash(c.Driver), memory, c.Share, orDash(idList(c.Androids))}
			})
		for _, c := range list.GPUs {
			if c.Note != "" {
				a.notef("auto and balanced pass over %s: %s", cmp.Or(c.Node, c.PCI), c.Note)
			}
		}
		if len(list.Software) > 0 {
			a.notef("On the processor: %s.", androids(list.Software))
		}
		a.notef("The farm's mode is %s.", list.Mode)
	})
}

func (a *app) gpuSetCommand() *cobra.Command {
	var node string
	cmd := &cobra.Command{
		Use:   "set SELECTOR auto|balanced|software|igpu|dgpu|intel|amd|nvidia|default",
		Short: "Choose what renders some Androids",
		Long: `It applies at their next start. The mode default follows the setting gpu.mode.
Without --node, an earlier pin is taken away.`,
		Example: `sf gpu set all software
sf gpu set 3 auto --node 0000:01:00.0
sf gpu set 3 default`,
		PreRunE: func(cmd *cobra.Command, args []string) error {
			if node != "" && strings.EqualFold(args[1], "software") {
				return usagef("the mode software uses no card; leave --node out, or use the mode auto")
			}
			return notEmpty(cmd, "node")
		},
		RunE: a.online(func(ctx context.Context, args []string) error {
			return a.setGPU(ctx, args[0], strings.ToLower(args[1]), node)
		}),
	}
	cmd.Flags().StringVar(&node, "node", "", "pin them to the `CARD` with this render node or PCI address")
	return cmd
}

func (a *app) setGPU(ctx context.Context, selector, mode, node string) error {
	patch := map[string]any{"gpu_mode": nil, "gpu_node": nil}
	if mode != "default" {
		patch["gpu_mode"] = mode
	}
	if node != "" {
		patch["gpu_node"] = node
	}
	changed, err := a.farm.BulkPatch(ctx, api.BulkPatchRequest{Selector: selector, PatchRequest: api.PatchRequest{Patch: patch}})
	if err != nil {
		return err
	}
	// Only a warning, as the card may be there by the next start.
	if list, err := a.farm.GPUs(ctx); err == nil && node != "" {
		cards := make([]api.GPU, len(list.GPUs))
		for i, c := range list.GPUs {
			cards[i] = c.GPU
		}
		if _, err := gpu.Find(cards, node); err != nil {
			a.warnf("%v", err)
		}
	}
	return a.answer(changed, func() {
		a.donef("%s: GPU mode %s from the next start", androids(idsOf(changed.Instances)), mode)
		a.noteWarnings(changed.Instances)
	})
}
