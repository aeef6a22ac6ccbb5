package cli

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	"github.com/superfarm/superfarm/internal/cli/term"
	"github.com/superfarm/superfarm/internal/network/vpn"
)

// maxImportLines is how many imported profiles are named before they are only counted.
const maxImportLines = 20

func (a *app) profilesCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "profiles",
		Aliases: []string{"ls", "list"},
		Short:   "List the VPN profiles",
		Example: `sf vpn profiles`,
		RunE: a.online(func(ctx context.Context, _ []string) error {
			list, err := a.farm.Profiles(ctx)
			if err != nil {
				return err
			}
			return a.answer(list, func() {
				headings := []string{"NAME", "PROVIDER", "SERVER", "LOGIN", "USED BY", "DROPPED"}
				listing(a, list.Profiles, "No profiles. Add some with `sf vpn import`.", headings, a.profileRow)
				for _, p := range list.Profiles {
					if p.Error != "" {
						a.warnf("%s", hanging(p.Error, 2))
					}
				}
			})
		}),
	}
}

func (a *app) profileRow(p api.Profile) []any {
	if p.Error != "" {
		return []any{p.Name, a.Out.Paint(term.Red, "unusable"), "-", "-", usersLabel(p.UsedBy), "-"}
	}
	login := "-"
	if p.NeedsLogin {
		login = "needed"
	}
	return []any{p.Name, p.Provider, serversLabel(p.Remotes), login, usersLabel(p.UsedBy), orDash(strings.Join(p.Dropped, ", "))}
}

func serversLabel(remotes []api.Remote) string {
	if len(remotes) == 0 {
		return "-"
	}
	label := fmt.Sprintf("%s:%d/%s", remotes[0].Host, remotes[0].Port, remotes[0].Proto)
	if len(remotes) > 1 {
		label += fmt.Sprintf(" and %d more", len(remotes)-1)
	}
	return label
}

func (a *app) importProfilesCommand() *cobra.Command {
	var (
		name    string
		replace bool
	)
	cmd := &cobra.Command{
		Use:   "import FILE...",
		Short: "Import OpenVPN and WireGuard profiles",
		Long: `FILE is a profile, a folder or a zip of them, or - for stdin. Only plain settings
are kept: scripts, plugins, routes and proxies are dropped, and named. A certificate
or key that a profile names is looked for beside it, and nowhere else. A file that
is refused does not stop the rest. A profile may have 256 KiB, and a zip 64 MiB.`,
		Example: `sf vpn import oslo.ovpn wg0.conf
sf vpn import provider.zip --replace
sf vpn import client.ovpn --name office`,
		PreRunE: func(cmd *cobra.Command, _ []string) error { return notEmpty(cmd, "name") },
		RunE: a.online(func(ctx context.Context, args []string) error {
			found := a.gatherProfiles(ctx, args)
			switch {
			case len(found) == 1 && found[0].Err != nil:
				return prefixed(found[0].File, found[0].Err)
			case name != "" && len(found) != 1:
				return usagef("--name takes one profile, and there are %d", len(found))
			case name != "":
				found[0].File = strings.ReplaceAll(name, "/", "-")
			}
			answer, err := a.sendProfiles(ctx, found, replace)
			if err != nil {
				return err
			}
			if err := a.answer(answer, func() { a.showImport(answer) }); err != nil || len(answer.Refused) == 0 {
				return err
			}
			return fmt.Errorf("refused %d of %s", len(answer.Refused), count(len(found), "file"))
		}),
	}
	cmd.Flags().StringVar(&name, "name", "", "the `NAME` of a single profile (default its file's)")
	cmd.Flags().BoolVar(&replace, "replace", false, "replace a profile of the same name, instead of adding a number")
	return cmd
}

// gatherProfiles reads here what the daemon cannot: the files beside a profile.
func (a *app) gatherProfiles(ctx context.Context, paths []string) []vpn.Found {
	var found []vpn.Found
	for _, path := range paths {
		switch isKey := slices.Contains([]string{".crt", ".cer", ".pem", ".crl", ".key", ".p12"}, strings.ToLower(filepath.Ext(path))); {
		case isKey && slices.ContainsFunc(paths, vpn.IsProfile):
			// The shell's * has named it, and the profiles find it themselves.
		case path == stdio:
			data, err := a.readInput(ctx, stdio, vpn.MaxUpload)
			var some []vpn.Found
			if err == nil {
				some, err = vpn.ReadUpload(ctx, inputName(path), data)
			}
			if found = append(found, some...); err != nil {
				found = append(found, vpn.Found{File: inputName(path), Err: err})
			}
		default:
			found = append(found, vpn.ReadPath(ctx, path)...)
		}
	}
	return found
}

// sendProfiles uploads those that were not refused, and adds the rest to the answer.
func (a *app) sendProfiles(ctx context.Context, found []vpn.Found, replace bool) (api.ProfileImport, error) {
	answer := api.ProfileImport{Profiles: []api.ImportedProfile{}, Warnings: []string{}}
	if slices.ContainsFunc(found, func(f vpn.Found) bool { return f.Err == nil }) {
		data, err := vpn.Pack(found)
		if err != nil {
			return answer, err
		}
		if answer, err = a.farm.ImportProfiles(ctx, client.Upload{Body: bytes.NewReader(data), Size: int64(len(data))}, replace); err != nil {
			return answer, err
		}
	}
	for _, f := range found {
		if f.Err != nil {
			answer.Refused = append(answer.Refused, api.RefusedFile{File: f.File, Reason: f.Err.Error()})
		}
	}
	return answer, nil
}

func (a *app) showImport(answer api.ProfileImport) {
	var dropped []string
	for _, p := range answer.Profiles {
		dropped = append(dropped, p.Dropped...)
		if len(answer.Profiles) <= maxImportLines {
			verb := map[api.ImportOutcome]string{api.ImportReplaced: "Replaced", api.ImportUnchanged: "Already had"}[p.Outcome]
			if verb == "" {
				verb = "Imported"
			}
			a.donef("%s %s (%s, %s)%s", verb, p.Name, p.Provider, serversLabel(p.Remotes), droppedLabel(p.Dropped))
		}
		if p.Outcome == api.ImportRenamed {
			a.warnf("%s is named %s, since a different profile has its name; --replace takes that one's place", p.File, p.Name)
		}
	}
	if len(answer.Profiles) > maxImportLines {
		a.donef("Imported %d profiles, which `sf vpn profiles` lists%s", len(answer.Profiles), droppedLabel(dropped))
	}
	for _, warning := range answer.Warnings {
		a.warnf("%s", hanging(warning, 2))
	}
	for _, refused := range answer.Refused {
		a.failedf("%s: %s", refused.File, hanging(refused.Reason, 2))
	}
}

func droppedLabel(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return "; dropped: " + strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", ")
}

func (a *app) removeProfileCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:               "rm NAME",
		Aliases:           []string{"delete"},
		Short:             "Remove a VPN profile",
		Example:           `sf vpn rm oslo`,
		ValidArgsFunction: a.liveWords(a.profileWords),
		RunE: a.online(func(ctx context.Context, args []string) error {
			removed, err := a.farm.RemoveProfile(ctx, args[0], force)
			if err != nil {
				return err
			}
			return a.answer(removed, func() { a.donef("Removed the profile %s", removed.Name) })
		}),
	}
	cmd.Flags().BoolVar(&force, "force", false, "even if it is in use; tunnels that are up go on until they are stopped")
	return cmd
}

func (a *app) profileWords(ctx context.Context) []string {
	list, _ := a.farm.Profiles(ctx)
	return wordsOf(list.Profiles, func(p api.Profile) string { return described(p.Name, p.Provider) })
}
