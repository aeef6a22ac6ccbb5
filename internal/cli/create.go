package cli

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
)

func (a *app) createCommand() *cobra.Command {
	request := api.CreateRequest{Count: 1}
	spec := &request.Template
	var dataFrom, snapshot string
	cmd := &cobra.Command{
		Use:   "create",
		Short: "Create Androids",
		Long:  "They are made stopped. What you leave out follows the farm's settings or, with\n--from, those that the snapshot's Android had.",
		Example: `sf create -n 8 --tag qa --android 14
sf create --name tablet --width 1280 --height 800 --vpn de-berlin
sf create --android 12 --data-from ~/redroid/data
sf create -n 10 --from signed-in
sf create --runtime sim`,
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			flags := cmd.Flags()
			spec.Width, spec.Height = given(flags, "width", flags.GetInt), given(flags, "height", flags.GetInt)
			spec.DPI, spec.FPS = given(flags, "dpi", flags.GetInt), given(flags, "fps", flags.GetInt)
			spec.Resources.MemoryMB, spec.Resources.CPUs = given(flags, "memory", flags.GetInt), given(flags, "cpus", flags.GetFloat64)
			if dataFrom != "" && request.Count > 1 {
				return usagef("--data-from makes one Android; `sf clone --with-data` makes more of it")
			}
			if dataFrom != "" && request.ID != 0 {
				return usagef("--data-from takes the lowest id that is free; leave --id out")
			}
			if dataFrom != "" && snapshot != "" {
				return usagef("--from and --data-from each give the data; give one")
			}
			return cmp.Or(notEmpty(cmd, "from"), implyNetworkMode(&spec.Network))
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if dataFrom == "" && snapshot == "" {
				return a.online(func(ctx context.Context, _ []string) error { return a.create(ctx, request) })(cmd, args)
			}
			return a.creating(func(ctx context.Context, _ []string) (api.Task, error) {
				if snapshot != "" {
					return a.farm.CreateFromSnapshot(ctx, snapshot, request)
				}
				from, err := filepath.Abs(dataFrom)
				if err != nil {
					return api.Task{}, err
				}
				return a.farm.Import(ctx, api.ImportRequest{From: from, Name: request.Name, Runtime: request.Runtime, Template: *spec})
			})(cmd, args)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.VarP(upTo(&request.Count, api.MaxCreate), "count", "n", "how many")
	flags.Var(upTo(&request.ID, api.MaxID), "id", "the id for one Android, in place of the lowest that is free")
	flags.StringVar(&snapshot, "from", "", "a `SNAPSHOT` whose apps, data and logins each of them gets")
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
	flags.StringVar(&spec.Network.Proxy, "proxy", "", "for a container, a `PROXY` as HOST:PORT or socks5://HOST:PORT; implies --net proxy")
	flags.StringVar(&spec.Network.ProxyCredentials, "proxy-credentials", "", "the `NAME` under which sf vpn credentials stored the proxy's password")
	flags.StringVar(&dataFrom, "data-from", "", "for a container, an existing /data `FOLDER` on the daemon's machine, to copy in")
	flags.StringVar(&spec.DataVolume, "data-volume", "", "for a container, an existing `VOLUME` to adopt")
	flags.StringVar(&spec.NodeSelector, "node-selector", "", "for a pod, the `LABELS` that its node needs, as KEY=VALUE joined by commas")
	flags.StringVar(&spec.Image, "image", "", "for a container, the `IMAGE` to run")
	completeFlag(cmd, "from", a.liveWords(a.snapshotWords))
	completeFlag(cmd, "runtime", a.liveWords(a.runtimeWords))
	completeFlag(cmd, "net", fixedWords("direct", "vpn", "gateway", "proxy", "none"))
	return cmd
}

func (a *app) create(ctx context.Context, request api.CreateRequest) error {
	list, err := a.farm.Create(ctx, request)
	if err != nil {
		return err
	}
	return a.answer(list, func() {
		a.Out.Print(a.instanceLines(list.Instances)...)
		a.notef("Boot with: sf start %s", idList(idsOf(list.Instances)))
	})
}

// creating is task for one that makes Androids. With --quiet it prints their ids, as a plain create does.
func (a *app) creating(start func(ctx context.Context, args []string) (api.Task, error)) func(*cobra.Command, []string) error {
	return a.taskShown(start, func(t api.Task) {
		a.showResults(t)
		for _, id := range t.Targets {
			if a.quiet && t.Results[id].OK {
				a.Out.Linef("%d", id)
			}
		}
	})
}

func implyNetworkMode(network *api.NetworkSpec) error {
	var mode string
	for _, flag := range [][2]string{{api.NetVPN, network.VPNProfile}, {api.NetGateway, network.Gateway}, {api.NetProxy, network.Proxy}} {
		switch name := flag[0]; {
		case flag[1] == "":
		case mode != "":
			return usagef("--%s and --%s are two ways out; give one", mode, name)
		case network.Mode != "" && !strings.EqualFold(network.Mode, name):
			return usagef("--%s implies --net %[1]s, not %q", name, network.Mode)
		default:
			mode, network.Mode = name, name
		}
	}
	return nil
}

func (a *app) cloneCommand() *cobra.Command {
	request := api.CloneRequest{Count: 1}
	cmd := &cobra.Command{
		Use:   "clone ID",
		Short: "Create Androids like another",
		Long:  "Each gets the other's settings, and a serial and an Android id of its own. They are made stopped.",
		Example: `sf clone 1
sf stop 1
sf clone 1 -n 10 --with-data --name signed-in`,
		RunE: a.creating(func(ctx context.Context, args []string) (api.Task, error) {
			if request.Count == 1 {
				request.Count = 0 // which a daemon that has no count takes too
			}
			return a.farm.Clone(ctx, atoi(args[0]), request)
		}),
	}
	cmd.Flags().VarP(upTo(&request.Count, api.MaxCreate), "count", "n", "how many")
	cmd.Flags().StringVar(&request.Name, "name", "", "the new one's `NAME`; with several, each ends in its id")
	cmd.Flags().BoolVar(&request.WithData, "with-data", false, "copy its apps and their data too; it must be stopped")
	return cmd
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
