package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
	"github.com/superfarm/superfarm/internal/platform/config"
)

func (a *app) tokenCommand() *cobra.Command {
	var rotate bool
	cmd := &cobra.Command{
		Use:   "token",
		Short: "Print the owner's API token, or manage narrower ones",
		Long: `The owner's token can do everything: treat it like a root password, and give
others a named token from "sf token create". Printing and rotating it need no
daemon, and are refused while $SUPERFARM_URL or $SUPERFARM_TOKEN is set.`,
		Example: `sf token
sf token --rotate
sf token create ci --scope operate --androids tag:ci`,
		RunE: offline(func(context.Context, []string) error { return a.ownerToken(rotate) }),
	}
	cmd.Flags().BoolVar(&rotate, "rotate", false, "replace it; the old one stops working at once")
	return group(cmd, a.tokenCreateCommand(), &cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List the named tokens",
		Example: `sf token ls`,
		RunE: a.online(func(ctx context.Context, _ []string) error {
			list, err := a.farm.Tokens(ctx)
			if err != nil {
				return err
			}
			return a.answer(list, func() {
				listing(a, list.Tokens, "No named tokens. Make one with `sf token create`.", grantHeadings(), a.grantRow)
			})
		}),
	}, &cobra.Command{
		Use:               "revoke NAME",
		Short:             "End a named token",
		Example:           `sf token revoke ci`,
		ValidArgsFunction: a.liveWords(a.tokenWords),
		RunE: a.online(func(ctx context.Context, args []string) error {
			grant, err := a.farm.RevokeToken(ctx, args[0])
			if err != nil {
				return err
			}
			return a.answer(grant, func() { a.donef("Revoked the token %s", grant.Name) })
		}),
	})
}

func (a *app) ownerToken(rotate bool) error {
	if delegated() {
		return api.Errorf(api.CodeForbidden, "the owner's token is out of reach while $%s or $%s is set; unset them to act as the owner of this home", envURL, envToken)
	}
	dir, err := a.homeFiles()
	if err != nil {
		return err
	}
	get, command := dir.Token, "token"
	if rotate {
		get, command = dir.RotateToken, "token --rotate"
	}
	token, err := get()
	if err != nil {
		return err
	}
	if cfg := config.OpenAnyway(dir.Config()).Current(); cfg.Server.AuditLog {
		a.record(dir, cfg, command, "")
	}
	return a.answer(map[string]string{"token": token}, func() {
		a.Out.Linef("%s", token)
		if rotate {
			a.notef("The old token no longer works. Named tokens and ADB keys still do: see `sf token ls` and `sf adb keys`.")
		}
	})
}

func (a *app) tokenCreateCommand() *cobra.Command {
	var request api.TokenRequest
	scopes := []string{string(api.ScopeRead), string(api.ScopeOperate), string(api.ScopeAssistant), string(api.ScopeAdmin)}
	cmd := &cobra.Command{
		Use:   "create NAME",
		Short: "Make a named token",
		Long: `It is printed once, on stdout. The scope read looks; operate also acts on its
Androids, without root; assistant may neither look nor act directly; admin may do
everything.`,
		Example: `sf token create dashboard --scope read
sf token create ci --scope operate --androids tag:ci --ttl 30d`,
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			if request.Scope == "" {
				return usagef("--scope is missing: read, operate, assistant or admin")
			}
			return cmp.Or(oneOf("--scope", (*string)(&request.Scope), scopes...), notEmpty(cmd, "androids", "ttl"))
		},
		RunE: a.online(func(ctx context.Context, args []string) error {
			request.Name = args[0]
			made, err := a.farm.CreateToken(ctx, request)
			if err != nil {
				return err
			}
			return a.answer(made, func() {
				a.Out.Linef("%s", made.Token)
				a.notef("Made the token %s (%s). It is not shown again; use it as $%s.", made.Name, grantSummary(made.Grant), envToken)
			})
		}),
	}
	cmd.Flags().StringVar((*string)(&request.Scope), "scope", "", "the `SCOPE`: read, operate, assistant or admin")
	cmd.Flags().StringVar(&request.TTL, "ttl", "", "the `TIME` it lives, such as 90m, 12h, 30d or never (default 90d)")
	a.androidsFlag(cmd, &request.Androids)
	completeFlag(cmd, "scope", fixedWords(scopes...))
	return cmd
}

func (a *app) androidsFlag(cmd *cobra.Command, expression *string) {
	cmd.Flags().StringVar(expression, "androids", "", "limit it to those that this `SELECTOR` chooses now (default all, also later ones)")
	completeFlag(cmd, "androids", a.completeSelector)
}

func grantHeadings() []string { return []string{"NAME", "SCOPE", "ANDROIDS", "EXPIRES"} }

func (a *app) grantRow(g api.Grant) []any {
	expires := a.Out.Paint(term.Plain, expiry(g))
	if g.Expired {
		expires = a.Out.Paint(term.Red, "expired")
	}
	return []any{g.Name, g.Scope, reach(g), expires}
}

func grantSummary(g api.Grant) string {
	return fmt.Sprintf("scope: %s; Androids: %s; expires: %s", g.Scope, reach(g), expiry(g))
}

func reach(g api.Grant) string {
	if g.AllAndroids {
		return "all"
	}
	return cmp.Or(idList(g.Androids), "none")
}

func expiry(g api.Grant) string {
	if g.Expires.IsZero() {
		return "never"
	}
	return when(g.Expires)
}
