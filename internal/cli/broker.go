package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
)

func (a *app) brokerCommand() *cobra.Command {
	var request api.AppSessionRequest
	add := &cobra.Command{
		Use:   "add NAME ID PACKAGE",
		Short: "Lend an app that you have signed in to on one Android",
		Long:  "From then on only admins use that Android directly, and no other lease gets it.",
		Example: `sf broker add shop 3 com.example.shop --for claude-code
sf lease acquire --session shop`,
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) == 2 {
				return a.liveWords(func(ctx context.Context) []string { return a.packageWords(ctx, args[1]) })(cmd, args, typed)
			}
			return a.completeArgs(cmd, args, typed)
		},
		RunE: a.online(func(ctx context.Context, args []string) error {
			request.Name, request.Android, request.Package = args[0], atoi(args[1]), args[2]
			one, err := a.farm.LendApp(ctx, request)
			if err != nil {
				return err
			}
			return a.answer(one, func() {
				a.donef("%s on Android %d is lent as %s, to %s", one.Package, one.Android, one.Name, strings.Join(append(one.Tokens, "admins"), ", "))
			})
		}),
	}
	add.Flags().StringSliceVar(&request.Tokens, "for", nil, "the `TOKENS`, by name, that may lease it besides admins")
	completeFlag(add, "for", a.liveWords(a.tokenWords))
	return group(&cobra.Command{
		Use:   "broker",
		Short: "Lend a signed-in app without its sign-in",
		Long: `Whoever leases it gets a handle that reads and taps within that one app. It has
no shell, files, backup, clipboard or adb.`,
		Example: "sf broker add shop 3 com.example.shop --for ci\nsf broker ls",
	}, add, &cobra.Command{
		Use: "ls", Aliases: []string{"list"}, Short: "List the apps that this token may lease", Example: "sf broker ls",
		RunE: a.online(func(ctx context.Context, _ []string) error {
			list, err := a.farm.AppSessions(ctx)
			if err != nil {
				return err
			}
			return a.answer(list, func() {
				listing(a, list.Sessions, "No app is lent. An admin lends one with `sf broker add`.", []string{"NAME", "ANDROID", "PACKAGE", "FOR"}, func(one api.AppSession) []any {
					return []any{one.Name, one.Android, one.Package, orDash(strings.Join(one.Tokens, ", "))}
				})
			})
		}),
	}, &cobra.Command{
		Use: "rm NAME", Aliases: []string{"delete"}, Short: "Stop lending an app, and cut its handles", Example: "sf broker rm shop",
		ValidArgsFunction: a.firstWord(a.lentWords),
		RunE: a.online(func(ctx context.Context, args []string) error {
			one, err := a.farm.WithdrawApp(ctx, args[0])
			if err != nil {
				return err
			}
			return a.answer(one, func() {
				a.donef("%s is no longer lent", one.Name)
				a.notef("It is still signed in. Unless Android %d lends another app, every token and lease that reaches it now has that: sign out first.", one.Android)
			})
		}),
	})
}

func (a *app) lentWords(ctx context.Context) []string {
	list, _ := a.farm.AppSessions(ctx) // without an answer there is nothing to offer
	return wordsOf(list.Sessions, func(one api.AppSession) string { return described(one.Name, one.Package) })
}
