package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
)

// maxAndroids is how many ids a farm has.
const maxAndroids = 10000

func (a *app) createCommand() *cobra.Command {
	request := api.CreateRequest{Count: 1}
	spec := &request.Template
	cmd := &cobra.Command{
		Use:   "create",
		Short: "Create Androids",
		Long:  "They are made stopped. What you leave out follows the farm's settings.",
		Example: `sf create --runtime sim
sf create -n 8 --runtime sim --tag qa --android 14
sf create --runtime sim --name tablet --width 1280 --height 800`,
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			flags := cmd.Flags()
			spec.Width, spec.Height = given(flags, "width", flags.GetInt), given(flags, "height", flags.GetInt)
			spec.DPI, spec.FPS = given(flags, "dpi", flags.GetInt), given(flags, "fps", flags.GetInt)
			spec.Resources.MemoryMB, spec.Resources.CPUs = given(flags, "memory", flags.GetInt), given(flags, "cpus", flags.GetFloat64)
			return implyNetworkMode(&spec.Network)
		},
		RunE: a.online(func(ctx context.Context, _ []string) error {
			list, err := a.farm.Create(ctx, request)
			if err != nil {
				return err
			}
			return a.answer(list, func() {
				a.Out.Print(a.instanceLines(list.Instances)...)
				a.notef("Boot with: sf start %s", idList(idsOf(list.Instances)))
			})
		}),
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.VarP(upTo(&request.Count, maxAndroids), "count", "n", "how many")
	flags.StringVar(&request.Runtime, "runtime", "", "the `RUNTIME` that runs them, in place of the setting android.runtime; sim is the simulator")
	flags.StringVar(&request.Name, "name", "", "a `NAME`; with several, each ends in its id")
	flags.StringSliceVar(&spec.Tags, "tag", nil, "a `TAG` for selectors; repeat it for more")
	flags.BoolVar(&spec.Autostart, "autostart", false, "start them whenever the daemon starts")
	flags.StringVar(&spec.AndroidVersion, "android", "", "the `VERSION` of Android, such as 13")
	flags.Int("width", 0, "the screen's width in `PIXELS`")
	flags.Int("height", 0, "the screen's height in `PIXELS`")
	flags.Int("dpi", 0, "the screen's density in `DPI`")
	flags.Int("fps", 0, "the screen's `FRAMES` a second")
	flags.Float64("cpus", 0, "for a container, how many `CORES` it may use")
	flags.Int("memory", 0, "for a container, its memory in `MIB`")
	flags.StringVar(&spec.GPUMode, "gpu", "", "for a container, the GPU `MODE`")
	flags.StringVar(&spec.Network.Mode, "net", "", "for a container, the network `MODE`: direct, vpn, gateway, proxy or none")
	flags.StringVar(&spec.Network.VPNProfile, "vpn", "", "for a container, a VPN `PROFILE`; implies --net vpn")
	flags.StringVar(&spec.Network.Gateway, "gateway", "", "for a container, a gateway's `NAME`; implies --net gateway")
	flags.StringVar(&spec.DataVolume, "data-volume", "", "for a container, an existing `VOLUME` to adopt")
	flags.StringVar(&spec.Image, "image", "", "for a container, the `IMAGE` to run")
	completeFlag(cmd, "runtime", a.liveWords(a.runtimeWords))
	completeFlag(cmd, "net", fixedWords("direct", "vpn", "gateway", "proxy", "none"))
	return cmd
}

func implyNetworkMode(network *api.NetworkSpec) error {
	mode := network.Mode
	switch {
	case network.VPNProfile != "" && network.Gateway != "":
		return usagef("--vpn and --gateway are two ways out; give one")
	case network.VPNProfile != "":
		mode = "vpn"
	case network.Gateway != "":
		mode = "gateway"
	}
	if network.Mode != "" && network.Mode != mode {
		return usagef("--%s implies --net %[1]s, not %q", mode, network.Mode)
	}
	network.Mode = mode
	return nil
}

func (a *app) attachCommand() *cobra.Command {
	var request api.AttachRequest
	cmd := &cobra.Command{
		Use:   "attach [TARGET...]",
		Short: "Add phones and emulators to the farm",
		Long: `A TARGET is the HOST:PORT of a device with ADB over the network, or a serial as
"adb devices" lists it. If the device asks whether to allow USB debugging, say yes.`,
		Example: `sf attach --all
sf attach emulator-5554 --tag ci
sf attach 192.168.1.40:5555`,
		PreRunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 && !request.All {
				return usagef("name a TARGET, or give --all for every device that adb lists")
			}
			request.Targets = args
			return nil
		},
		RunE: a.online(func(ctx context.Context, _ []string) error {
			attached, err := a.farm.Attach(ctx, request)
			if err != nil {
				return err
			}
			if err := a.answer(attached, func() { a.showAttached(attached) }); err != nil {
				return err
			}
			if n := len(attached.Failed); n > 0 {
				return fmt.Errorf("could not attach %s", count(n, "device"))
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&request.All, "all", false, "attach every device that the adb server lists")
	cmd.Flags().StringSliceVar(&request.Tags, "tag", nil, "a `TAG` for selectors; repeat it for more")
	return cmd
}

func (a *app) showAttached(attached api.Attached) {
	if len(attached.Instances) > 0 {
		a.Out.Print(a.instanceLines(attached.Instances)...)
	}
	for _, skipped := range attached.Skipped {
		a.notef("Skipped: %s", about(skipped.Target, skipped.Message))
	}
	for _, failed := range attached.Failed {
		a.failedf("%s", about(failed.Target, failed.Message))
	}
	if len(attached.Instances)+len(attached.Skipped)+len(attached.Failed) == 0 {
		a.notef("adb lists no device. Plug one in with USB debugging on, or start an emulator.")
	}
}
