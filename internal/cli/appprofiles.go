package cli

import (
	"context"
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/cli/term"
	"github.com/superfarm/superfarm/internal/platform/excerpt"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

func (a *app) appProfilesCommand() *cobra.Command {
	stored := a.liveWords(func(ctx context.Context) []string {
		list, _ := a.farm.AppProfiles(ctx)
		return wordsOf(list.Profiles, func(p api.AppProfile) string { return term.Clean(p.Package) })
	})
	return group(&cobra.Command{
		Use:   "profiles",
		Short: "Keep what holds for every run in an app",
		Long: `An app's profile names its elements (roles), says how to close its pop-ups
(overlays), and lists what no run may tap (never_tap).`,
		Example: `sf auto profiles save shop.yaml
sf auto profiles teach com.example.shop checkout 1 0.5 0.93`,
		RunE: a.online(a.listAppProfiles),
	}, &cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List the profiles",
		Example: `sf auto profiles ls`,
		RunE:    a.online(a.listAppProfiles),
	}, &cobra.Command{
		Use:               "show PACKAGE",
		Short:             "Print an app's profile",
		Example:           `sf auto profiles show com.example.shop > shop.yaml`,
		ValidArgsFunction: stored,
		RunE: a.online(func(ctx context.Context, args []string) error {
			p, err := a.farm.AppProfile(ctx, args[0])
			if err != nil {
				return err
			}
			return a.answerStored(p, p.Package, p.Text, p.Problems)
		}),
	}, &cobra.Command{
		Use:     "save FILE",
		Short:   "Check a profile and store it",
		Long:    "It takes the place of any profile of the package that it names. FILE may be -\nfor stdin.",
		Example: `sf auto profiles save shop.yaml`,
		RunE:    a.online(a.saveAppProfile),
	}, &cobra.Command{
		Use:               "rm PACKAGE",
		Aliases:           []string{"delete"},
		Short:             "Remove an app's profile",
		Example:           `sf auto profiles rm com.example.shop`,
		ValidArgsFunction: stored,
		RunE: a.online(func(ctx context.Context, args []string) error {
			p, err := a.farm.RemoveAppProfile(ctx, args[0])
			if err != nil {
				return err
			}
			return a.answer(p, func() { a.donef("Removed the profile of %s", p.Package) })
		}),
	}, &cobra.Command{
		Use:     "validate FILE...",
		Short:   "Check profiles without storing them",
		Long:    "It needs no daemon, and exits with 1 if there is a mistake.",
		Example: `sf auto profiles validate shop.yaml`,
		RunE:    offline(a.validateAppProfiles),
	}, a.teachRoleCommand(stored), a.schemaCommand("profile", flow.ProfileSchema))
}

// answerStored prints a stored file, and its mistakes. One that cannot be read is a failure.
func (a *app) answerStored(answer any, name, text string, problems []api.Problem) error {
	err := a.answer(answer, func() {
		a.Out.Text(text)
		a.showProblems(name, problems)
	})
	if err == nil && text == "" {
		return errReported
	}
	return err
}

func (a *app) listAppProfiles(ctx context.Context, _ []string) error {
	list, err := a.farm.AppProfiles(ctx)
	if err != nil {
		return err
	}
	return a.answer(list, func() {
		headings := []string{"PACKAGE", "ROLES", "OVERLAYS", "NEVER TAP", "NOTES"}
		listing(a, list.Profiles, "No profiles. Store one with `sf auto profiles save`.", headings, func(p api.AppProfile) []any {
			if !p.Valid {
				return []any{p.Package, "-", "-", "-", a.Out.Paint(term.Red, "damaged: no run starts until it is mended")}
			}
			return []any{p.Package, len(p.Roles), len(p.Overlays), len(p.NeverTap), excerpt.FirstLine(p.Notes)}
		})
		for _, p := range list.Profiles {
			a.showProblems(p.Package, p.Problems)
			a.showWarnings(p.Warnings)
		}
	})
}

func (a *app) readAppProfile(ctx context.Context, path string) (*flow.Profile, []byte, error) {
	text, err := a.readInput(ctx, path, flow.MaxBytes)
	if err != nil {
		return nil, nil, err
	}
	profile, err := flow.ParseProfile(inputName(path), text)
	return profile, textfile.Decode(text), err
}

func (a *app) saveAppProfile(ctx context.Context, args []string) error {
	profile, text, err := a.readAppProfile(ctx, args[0])
	if err != nil {
		return err
	}
	p, err := a.farm.SaveAppProfile(ctx, profile.Package, api.AppProfileRequest{Text: string(text)})
	if err != nil {
		return err
	}
	return a.answer(p, func() {
		a.donef("Stored the profile of %s: %s, %s and %d never to tap", p.Package, count(len(p.Roles), "role"), count(len(p.Overlays), "overlay"), len(p.NeverTap))
		a.showWarnings(p.Warnings)
	})
}

func (a *app) validateAppProfiles(ctx context.Context, paths []string) error {
	var files []api.Validation
	for _, path := range paths {
		profile, _, err := a.readAppProfile(ctx, path)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		v := verdictOf(inputName(path), err)
		if v.Valid {
			v.Name, v.Warnings = profile.Package, profile.Warnings(v.File)
		}
		files = append(files, v)
	}
	return a.answerValidations("profile", files, func(v api.Validation) string { return "the profile of " + v.Name })
}

func (a *app) teachRoleCommand(packages cobra.CompletionFunc) *cobra.Command {
	var withText bool
	cmd := &cobra.Command{
		Use:   "teach PACKAGE ROLE ID X Y",
		Short: "Name the element at a point of an Android's screen",
		Long: `X and Y are from 0 to 1. Nothing is tapped. Flows of that app can then call the
element "@ROLE".`,
		Example: `sf auto profiles teach com.example.shop checkout 1 0.5 0.93`,
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return packages(cmd, args, typed)
			}
			return a.completeArgs(cmd, args, typed)
		},
		PreRunE: func(_ *cobra.Command, args []string) error {
			if x, y := atof(args[3]), atof(args[4]); min(x, y) < 0 || max(x, y) > 1 {
				return usagef("X and Y are from 0 to 1: 0.5 0.5 is the middle of the screen")
			}
			return nil
		},
		RunE: a.online(func(ctx context.Context, args []string) error {
			taught, err := a.farm.TeachRole(ctx, args[0], api.TeachRoleRequest{Role: args[1], ID: atoi(args[2]), X: atof(args[3]), Y: atof(args[4]), WithText: withText})
			if err != nil {
				return err
			}
			return a.answer(taught, func() {
				element, _ := json.Marshal(taught.Selector) // it came as JSON
				a.donef("In %s, @%s is now %s", taught.Package, taught.Role, string(element))
			})
		}),
	}
	cmd.Flags().BoolVar(&withText, "with-text", false, "demand the element's text too, though its id would do")
	return cmd
}
