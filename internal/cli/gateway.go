package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
)

func (a *app) gatewayCommand() *cobra.Command {
	var force bool
	down := &cobra.Command{
		Use:               "down NAME",
		Short:             "Stop a gateway",
		Example:           `sf gateway down eu`,
		ValidArgsFunction: a.liveWords(a.gatewayWords),
		RunE: a.onGateway("Stopped", func(ctx context.Context, name string) (api.Gateway, error) {
			return a.farm.GatewayDown(ctx, name, force)
		}),
	}
	down.Flags().BoolVar(&force, "force", false, "even if Androids run behind it; they lose their tunnel")
	return group(&cobra.Command{
		Use:   "gateway",
		Short: "Manage tunnels that several Androids share",
		Example: `sf gateway add eu --profile oslo
sf create -n 10 --gateway eu`,
	}, &cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List the gateways",
		Example: `sf gateway ls`,
		RunE: a.online(func(ctx context.Context, _ []string) error {
			list, err := a.farm.Gateways(ctx)
			if err != nil {
				return err
			}
			return a.answer(list, func() {
				headings := []string{"NAME", "PROFILE", "PROVIDER", "TUNNEL", "SERVER", "SUBNET", "USED BY"}
				listing(a, list.Gateways, "No gateways. Define one with `sf gateway add`.", headings, a.gatewayRow)
				for _, g := range list.Gateways {
					a.warnOfGateway(g)
				}
			})
		}),
	}, a.gatewayAddCommand(), a.gatewayRmCommand(), &cobra.Command{
		Use:               "up NAME",
		Short:             "Start a gateway",
		Long:              "A gateway also starts by itself with its first Android.",
		Example:           `sf gateway up eu`,
		ValidArgsFunction: a.liveWords(a.gatewayWords),
		RunE:              a.onGateway("Started", func(ctx context.Context, name string) (api.Gateway, error) { return a.farm.GatewayUp(ctx, name) }),
	}, down)
}

// onGateway adapts a command that does something to the gateway that it names.
func (a *app) onGateway(done string, act func(ctx context.Context, name string) (api.Gateway, error)) func(*cobra.Command, []string) error {
	return a.online(func(ctx context.Context, args []string) error {
		g, err := act(ctx, args[0])
		if err != nil {
			return err
		}
		return a.answer(g, func() {
			a.donef("%s the gateway %s", done, g.Name)
			a.warnOfGateway(g)
		})
	})
}

func (a *app) gatewayRow(g api.Gateway) []any {
	tunnel := a.tunnelLabel(g.Tunnel)
	if !g.Running && g.Warning == "" {
		tunnel = a.Out.Paint(term.Plain, "stopped")
	}
	return []any{g.Name, g.Profile, g.Provider, tunnel, tunnelServer(g.Tunnel), orDash(g.Subnet), usersLabel(g.UsedBy)}
}

func (a *app) warnOfGateway(g api.Gateway) {
	if g.Warning != "" {
		a.warnf("%s: %s", g.Name, hanging(g.Warning, 2))
	}
	if g.Tunnel != nil && g.Tunnel.State == api.TunnelDown {
		a.warnf("%s: the tunnel is down (%s): %s", g.Name, g.Tunnel.Fault, hanging(g.Tunnel.Detail, 2))
	}
}

func (a *app) gatewayAddCommand() *cobra.Command {
	var request api.GatewayRequest
	cmd := &cobra.Command{
		Use:   "add NAME",
		Short: "Define a gateway, or change one",
		Long:  "It is stored in the setting network.gateways. What you leave out stays as it was.",
		Example: `sf gateway add eu --profile oslo
sf gateway add us --profile denver --credentials work --subnet 10.90.0.0/24`,
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			if request.Profile == "" {
				return usagef("--profile is missing; `sf vpn profiles` lists them")
			}
			if cmd.Flags().Changed("provider") {
				return oneOf("--provider", &request.Provider, api.ProviderOpenVPN, api.ProviderWireGuard)
			}
			return nil
		},
		RunE: a.onGateway("Defined", func(ctx context.Context, name string) (api.Gateway, error) {
			return a.farm.SetGateway(ctx, name, request)
		}),
	}
	cmd.Flags().StringVar(&request.Profile, "profile", "", "its VPN `PROFILE`")
	cmd.Flags().StringVar(&request.Provider, "provider", "", "the `KIND` of tunnel: openvpn or wireguard (default the profile's)")
	cmd.Flags().StringVar(&request.Credentials, "credentials", "", "the `NAME` of its credentials, if not default")
	cmd.Flags().StringVar(&request.Subnet, "subnet", "", "its members' network, a `RANGE` from /17 to /29 (default a /24 from docker.subnet_pool)")
	completeFlag(cmd, "profile", a.liveWords(a.profileWords))
	completeFlag(cmd, "provider", fixedWords(api.ProviderOpenVPN, api.ProviderWireGuard))
	completeFlag(cmd, "credentials", a.liveWords(a.credentialsWords))
	return cmd
}

func (a *app) gatewayRmCommand() *cobra.Command {
	var yes, force bool
	cmd := &cobra.Command{
		Use:               "rm NAME",
		Aliases:           []string{"delete"},
		Short:             "Stop a gateway and remove its definition",
		Long:              "It asks first, and without a terminal to ask on it needs --yes.",
		Example:           `sf gateway rm eu --yes`,
		ValidArgsFunction: a.liveWords(a.gatewayWords),
		PreRunE: func(*cobra.Command, []string) error {
			if !yes && !a.CanPrompt() {
				return usagef("there is no terminal to ask on; add --yes to remove it without being asked")
			}
			return nil
		},
		RunE: a.onGateway("Removed", func(ctx context.Context, name string) (api.Gateway, error) {
			if !yes {
				if agreed, err := a.Confirm(fmt.Sprintf("Remove the gateway %s?", term.Clean(name))); err != nil {
					return api.Gateway{}, err
				} else if !agreed {
					return api.Gateway{}, errors.New("nothing was removed")
				}
			}
			return a.farm.RemoveGateway(ctx, name, force)
		}),
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&force, "force", false, "even if Androids use it")
	return cmd
}

func (a *app) gatewayWords(ctx context.Context) []string {
	list, _ := a.farm.Gateways(ctx)
	return wordsOf(list.Gateways, func(g api.Gateway) string { return described(g.Name, g.Profile) })
}
