package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

const maxPasswordBytes = 4 << 10

func (a *app) networkCommands() []*cobra.Command {
	vpn := group(&cobra.Command{
		Use:   "vpn",
		Short: "Manage VPN profiles, and see how Androids reach the internet",
		Example: `sf vpn import provider.zip
sf vpn credentials --username ada
sf vpn status --refresh`,
	}, a.profilesCommand(), a.importProfilesCommand(), a.removeProfileCommand(), a.credentialsCommand(), a.vpnStatusCommand(), &cobra.Command{
		Use:   "rotate SELECTOR",
		Short: "Move running Androids to another VPN exit",
		Long: `Each gets another profile by the rule network.vpn.selection or, if its profile is
pinned or the only one, another server of it. Android is not restarted.`,
		Example: `sf vpn rotate 3
sf vpn rotate tag:qa`,
		RunE: a.task(func(ctx context.Context, args []string) (api.Task, error) {
			return a.farm.Rotate(ctx, api.RotateRequest{Selector: args[0]})
		}),
	})
	return []*cobra.Command{vpn, a.gatewayCommand()}
}

func (a *app) vpnStatusCommand() *cobra.Command {
	var refresh bool
	cmd := &cobra.Command{
		Use:   "status [SELECTOR]",
		Short: "Show each Android's tunnel and public address",
		Long: `Without SELECTOR it shows those that run. Androids share an exit if they have the
same public address or, until --refresh has found that, the same server.`,
		Example: `sf vpn status
sf vpn status tag:qa --refresh`,
		RunE: a.online(func(ctx context.Context, args []string) error {
			list, err := a.farm.NetStatus(ctx, optionalArg(args, 0, "running"), refresh)
			if err != nil {
				return err
			}
			return a.answer(list, func() { a.showNets(list.Instances) })
		}),
	}
	cmd.Flags().BoolVar(&refresh, "refresh", false, "ask network.vpn.public_ip_url for each one's address, through its own network")
	return cmd
}

func (a *app) showNets(nets []api.InstanceNet) {
	headings := []string{"ID", "NAME", "MODE", "VIA", "TUNNEL", "SERVER", "PUBLIC ADDRESS", "SHARED WITH"}
	listing(a, nets, "No Android matches. With no selector this shows those that run, and `sf vpn status all` the stopped ones too.", headings, func(in api.InstanceNet) []any {
		net := cmp.Or(in.Net, &api.NetStatus{Mode: "not the farm's"})
		tunnel, shared := a.tunnelLabel(net.Tunnel), a.Out.Paint(term.Plain, "-")
		if !in.State.Up() {
			tunnel = stateLabel(a.Out, in.State)
		}
		if len(net.SharedWith) > 0 {
			shared = a.Out.Paint(term.Yellow, idList(net.SharedWith))
		}
		via := orDash(cmp.Or(net.Gateway, net.Proxy, net.Profile))
		return []any{in.ID, orDash(in.Name), net.Mode, via, tunnel, tunnelServer(net.Tunnel), orDash(net.PublicIP), shared}
	})
	var ids []int
	troubles := map[int]string{}
	for _, in := range nets {
		if troubles[in.ID] = troubleOf(in); troubles[in.ID] != "" {
			ids = append(ids, in.ID)
		}
	}
	for _, c := range clusters(ids, func(id int) string { return troubles[id] }) {
		a.warnf("%s", about(androids(c.ids), c.key))
	}
}

// troubleOf says what the table has no room for.
func troubleOf(in api.InstanceNet) string {
	net := in.Net
	if net == nil || !in.State.Up() {
		return ""
	}
	var troubles []string
	if !net.Enforced {
		troubles = append(troubles, "the firewall's rules are not confirmed")
	}
	if net.Tunnel != nil && net.Tunnel.State == api.TunnelDown {
		troubles = append(troubles, cmp.Or(net.Tunnel.Detail, "the tunnel is down"))
	}
	if !net.Killswitch && (net.Mode == api.NetVPN || net.Mode == api.NetGateway) {
		troubles = append(troubles, "the kill switch is off, so traffic leaves directly while the tunnel is down")
	}
	if net.PublicIPError != "" {
		troubles = append(troubles, "no public address: "+net.PublicIPError)
	}
	return strings.Join(troubles, "\n")
}

func (a *app) tunnelLabel(t *api.Tunnel) term.Styled {
	switch {
	case t == nil:
		return a.Out.Paint(term.Plain, "-")
	case t.State == api.TunnelUp:
		return a.Out.Paint(term.Green, t.State)
	case t.Fault != "":
		return a.Out.Paint(term.Red, fmt.Sprintf("%s (%s)", t.State, t.Fault))
	}
	return a.Out.Paint(term.Yellow, t.State)
}

func tunnelServer(t *api.Tunnel) string { return orDash(cmp.Or(t, &api.Tunnel{}).Server) }

func usersLabel(u api.Users) string {
	var parts []string
	if len(u.Androids) > 0 {
		parts = append(parts, androids(u.Androids))
	}
	for _, name := range u.Gateways {
		parts = append(parts, "gateway "+name)
	}
	return orDash(strings.Join(append(parts, u.Settings...), ", "))
}

func (a *app) credentialsCommand() *cobra.Command {
	var (
		request                  api.CredentialsRequest
		fromStdin, remove, force bool
	)
	cmd := &cobra.Command{
		Use:   "credentials [NAME]",
		Short: "Store, list or delete user names and passwords for VPNs and proxies",
		Long: `With --username it stores them, and asks for the password or reads it from stdin.
Without NAME they are those that an Android's own tunnel uses. With no flag it
lists the names. What is stored is never shown again.`,
		Example: `sf vpn credentials --username ada
sf vpn credentials work --username ada --password-stdin < password.txt
sf vpn credentials
sf vpn credentials work --delete`,
		ValidArgsFunction: a.liveWords(a.credentialsWords),
		PreRunE: func(cmd *cobra.Command, args []string) error {
			switch stores := request.Username != ""; {
			case remove && (stores || fromStdin):
				return usagef("--delete takes no user name or password")
			case force && !remove:
				return usagef("--force goes with --delete")
			case !remove && !stores && (fromStdin || len(args) > 0):
				return usagef("--username is missing")
			case stores && !fromStdin && !a.CanPrompt():
				return usagef("there is no terminal to ask for the password on; add --password-stdin, and send it to stdin")
			}
			return notEmpty(cmd, "username")
		},
		RunE: a.online(func(ctx context.Context, args []string) error {
			list, err := a.farm.Credentials(ctx)
			switch name := optionalArg(args, 0, list.Default); {
			case err != nil:
				return err
			case remove:
				removed, err := a.farm.RemoveCredentials(ctx, name, force)
				if err != nil {
					return err
				}
				return a.answer(removed, func() { a.donef("Deleted the credentials %s", removed.Name) })
			case request.Username != "":
				return a.storeCredentials(ctx, name, request, fromStdin)
			}
			return a.answer(list, func() {
				listing(a, list.Credentials, "No credentials. Store some with `sf vpn credentials --username USER`.", []string{"NAME", "USED BY"},
					func(c api.Credentials) []any { return []any{c.Name, usersLabel(c.UsedBy)} })
			})
		}),
	}
	cmd.Flags().StringVar(&request.Username, "username", "", "the `USER` name to store")
	cmd.Flags().BoolVar(&fromStdin, "password-stdin", false, "read the password from stdin")
	cmd.Flags().BoolVar(&remove, "delete", false, "delete them")
	cmd.Flags().BoolVar(&force, "force", false, "delete them even if they are in use")
	return cmd
}

func (a *app) storeCredentials(ctx context.Context, name string, request api.CredentialsRequest, fromStdin bool) (err error) {
	if fromStdin {
		var data []byte
		data, err = a.readInput(ctx, stdio, maxPasswordBytes)
		lines := slices.DeleteFunc(strings.Split(string(textfile.Decode(data)), "\n"), func(line string) bool { return strings.TrimSpace(line) == "" })
		request.Password = strings.Join(lines, "\n")
	} else {
		request.Password, err = a.Secret("Password")
	}
	if err != nil {
		return err
	}
	stored, err := a.farm.SetCredentials(ctx, name, request)
	if err != nil {
		return err
	}
	return a.answer(stored, func() {
		a.donef("Stored the credentials %s", stored.Name)
		if strings.TrimFunc(request.Password, func(c rune) bool { return unicode.IsSpace(c) || c == '\u200b' }) != request.Password {
			a.warnf("The password starts or ends with a space, which was kept. If that is no part of it, store it again.")
		}
		if len(stored.UsedBy.Androids)+len(stored.UsedBy.Gateways) > 0 {
			a.notef("They apply at the next start of: %s", usersLabel(stored.UsedBy))
		}
	})
}

func (a *app) credentialsWords(ctx context.Context) []string {
	list, _ := a.farm.Credentials(ctx)
	return wordsOf(list.Credentials, func(c api.Credentials) string { return term.Clean(c.Name) })
}
