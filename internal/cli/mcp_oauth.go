package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
)

func (a *app) oauthCommands() []*cobra.Command {
	return []*cobra.Command{{
		Use:     "code",
		Short:   "Print a code with which to allow an OAuth client",
		Long:    `It works once, within two minutes, so the owner's token need not enter a browser.`,
		Example: `sf mcp code`,
		RunE: a.online(func(ctx context.Context, _ []string) error {
			code, err := a.farm.SignInCode(ctx)
			if err != nil {
				return err
			}
			return a.answer(code, func() { a.Out.Linef("%s", code.Code) })
		}),
	}, {
		Use:     "grants",
		Short:   "List what OAuth clients were allowed",
		Long:    `Each is a named token, which "sf token revoke NAME" ends.`,
		Example: `sf mcp grants`,
		RunE: a.online(func(ctx context.Context, _ []string) error {
			list, err := a.farm.OAuthGrants(ctx)
			if err != nil {
				return err
			}
			return a.answer(list, func() {
				listing(a, list.Grants, "No OAuth client has been allowed.", append(grantHeadings(), "CLIENT"),
					func(g api.OAuthGrant) []any { return append(a.grantRow(g.Grant), g.ClientName) })
			})
		}),
	}, a.totpCommand()}
}

func (a *app) totpCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "totp",
		Short: "Say whether OAuth consent also takes a code from an authenticator app",
		Example: `sf mcp totp
sf mcp totp enrol`,
		RunE: a.online(func(ctx context.Context, _ []string) error { return a.showTOTP(a.farm.TOTP(ctx)) }),
	}, &cobra.Command{
		Use:     "enrol",
		Aliases: []string{"enroll"},
		Short:   "Make a seed for an authenticator app",
		Long:    `It counts once a code has confirmed it. On a terminal this asks for one.`,
		Example: `sf mcp totp enrol`,
		RunE:    a.online(func(ctx context.Context, _ []string) error { return a.enrolTOTP(ctx) }),
	}, &cobra.Command{
		Use:     "confirm CODE",
		Short:   "Complete an enrolment with a code from the app",
		Example: `sf mcp totp confirm 123456`,
		RunE:    a.online(func(ctx context.Context, args []string) error { return a.showTOTP(a.farm.ConfirmTOTP(ctx, args[0])) }),
	}, &cobra.Command{
		Use:     "rm",
		Short:   "Remove the seed",
		Example: `sf mcp totp rm`,
		RunE:    a.online(func(ctx context.Context, _ []string) error { return a.showTOTP(a.farm.RemoveTOTP(ctx)) }),
	})
}

func (a *app) showTOTP(state api.TOTPState, err error) error {
	if err != nil {
		return err
	}
	return a.answer(state, func() {
		if state.Enrolled {
			a.Out.Linef("TOTP is on: consent also takes a code from the app.")
		} else {
			a.Out.Linef("TOTP is off. `sf mcp totp enrol` turns it on.")
		}
	})
}

func (a *app) enrolTOTP(ctx context.Context) error {
	seed, err := a.farm.EnrolTOTP(ctx)
	if err != nil {
		return err
	}
	err = a.answer(seed, func() {
		if a.Out.Color {
			a.Out.Print(qrLines(seed.QR)...)
		}
		a.Out.Linef("Key: %s\nURI: %s", seed.Secret, seed.URI)
	})
	if err != nil || a.json {
		return err
	}
	if !a.CanPrompt() {
		a.notef("Give that to an authenticator app, and within ten minutes run `sf mcp totp confirm CODE`.")
		return nil
	}
	code, err := a.Secret("The code that your authenticator app shows")
	if err != nil {
		return err
	}
	return a.showTOTP(a.farm.ConfirmTOTP(ctx, code))
}

// qrLines draws two rows on each line, black on white whatever the terminal's colours.
func qrLines(rows []string) (lines []term.Styled) {
	const margin = 4
	dark := func(x, y int) int {
		if y < 0 || y >= len(rows) || x < 0 || x >= len(rows[y]) || rows[y][x] != '1' {
			return 0
		}
		return 1
	}
	for y := -margin; y < len(rows)+margin; y += 2 {
		var line strings.Builder
		for x := -margin; x < len(rows)+margin; x++ {
			line.WriteString([]string{" ", "▀", "▄", "█"}[dark(x, y)+2*dark(x, y+1)])
		}
		lines = append(lines, term.Styled("\x1b[30;107m"+line.String()+"\x1b[0m"))
	}
	return lines
}
