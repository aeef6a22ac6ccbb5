package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/textfile"
	"github.com/superfarm/superfarm/internal/platform/vault"
)

func (a *app) secretCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "secret",
		Short: "Keep passwords and keys, each for its own apps and hosts",
		Long: `A flow names one as {secret.NAME}, and never has its value. All but "get" work
with or without a daemon. A model's key is entered with "sf ai models key".`,
		Example: `sf secret set shop-password --package com.example.shop
sf secret ls`,
	}, a.secretSetCommand(), &cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List the secrets, without their values",
		Example: `sf secret ls`,
		RunE:    offline(func(ctx context.Context, _ []string) error { return a.listSecrets(ctx) }),
	}, &cobra.Command{
		Use:               "get NAME",
		Short:             "Print a secret that was set with --resolvable",
		Long:              "It takes an admin and a daemon, which records each reading in the audit log and\nallows five a minute.",
		Example:           `sf secret get staging`,
		ValidArgsFunction: a.firstWord(a.secretWords),
		RunE: a.online(func(ctx context.Context, args []string) error {
			secret, err := a.farm.ResolveSecret(ctx, args[0])
			if err != nil {
				return err
			}
			return a.answer(secret, func() { a.Out.Text(secret.Value + "\n") })
		}),
	}, &cobra.Command{
		Use:               "rm NAME",
		Aliases:           []string{"delete"},
		Short:             "Remove a secret or a model key",
		Example:           `sf secret rm shop-password`,
		ValidArgsFunction: a.firstWord(a.secretWords),
		RunE: offline(func(ctx context.Context, args []string) error {
			gone, err := onVault(a, "secret rm", args[0],
				func() (api.Secret, error) { return a.farm.RemoveSecret(ctx, args[0]) },
				func(v *vault.Vault) (api.Secret, error) { return v.Remove(args[0]) })
			if err != nil {
				return err
			}
			return a.answer(gone, func() { a.donef("Removed the secret %s", gone.Name) })
		}),
	})
}

// onVault asks the daemon or, if the home has none, works on its vault and audits the command, if one is named.
func onVault[T any](a *app, command, name string, ask func() (T, error), local func(*vault.Vault) (T, error)) (answer T, err error) {
	if delegated() {
		err = a.connect()
	} else if err = a.connectIfAny(); errors.Is(err, client.ErrNoDaemon) {
		dir, err := a.homeFiles()
		if err != nil {
			return answer, err
		}
		file, err := config.Open(dir.Config())
		if err != nil {
			return answer, err
		}
		if answer, err = local(vault.Open(dir, file.Current)); err == nil && command != "" && file.Current().Server.AuditLog {
			a.record(dir, file.Current(), command, name)
		}
		return answer, err
	}
	if err != nil {
		return answer, err
	}
	return ask()
}

func (a *app) secretSetCommand() *cobra.Command {
	var (
		request api.SecretRequest
		keep    bool
	)
	cmd := &cobra.Command{
		Use:   "set NAME",
		Short: "Store a secret, and say where it may go",
		Long: `The value is read from stdin, less one final line break, or asked for without
being shown. The flags replace all that the secret was bound to before.`,
		Example: `sf secret set shop-password --package com.example.shop
sf secret set staging --host staging.example.com --resolvable < token.txt
sf secret set staging --host staging.example.com --keep-value`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 1 || len(args) == 1 && strings.Contains(args[0], "=") {
				return usagef("give only the NAME, and the value on stdin or at the prompt: a command line is seen by other users, and kept in the shell's history")
			}
			return checkArgs(cmd, args)
		},
		ValidArgsFunction: a.firstWord(a.secretWords),
		RunE: offline(func(ctx context.Context, args []string) error {
			return a.setSecret(ctx, args[0], request, keep)
		}),
	}
	cmd.Flags().StringSliceVar(&request.Hosts, "host", nil, "it may be sent to `HOST[:PORT]` over HTTPS, or to http://HOST; repeatable")
	cmd.Flags().StringSliceVar(&request.Packages, "package", nil, "it may be typed into the app `PACKAGE`; repeatable")
	cmd.Flags().BoolVar(&request.Resolvable, "resolvable", false, `an admin may read it back with "sf secret get"`)
	cmd.Flags().BoolVar(&keep, "keep-value", false, "ask for no value, and only take bindings away")
	return cmd
}

func (a *app) setSecret(ctx context.Context, name string, request api.SecretRequest, keep bool) (err error) {
	// Before anyone is asked to type.
	if err := vault.CheckName(name); err != nil {
		return usagef("%v", err)
	}
	if _, err := vault.CheckBindings(request.SecretBindings); err != nil {
		return usagef("%v", err)
	}
	if !keep {
		if request.Value, err = a.secretValue(ctx, name); err != nil {
			return err
		}
	}
	secret, err := onVault(a, "secret set", name,
		func() (api.Secret, error) { return a.farm.SetSecret(ctx, name, request) },
		func(v *vault.Vault) (api.Secret, error) { return v.Set(name, request) })
	if err != nil {
		return err
	}
	return a.answer(secret, func() {
		places := slices.Concat(secret.Packages, secret.Hosts)
		if len(places) > 0 {
			a.donef("Stored the secret %s, for %s", name, strings.Join(places, ", "))
			return
		}
		a.donef("Stored the secret %s", name)
		a.notef("It is masked, but no flow can use it: set it again with --package or --host.")
	})
}

func (a *app) secretValue(ctx context.Context, name string) (value string, err error) {
	if a.CanPrompt() {
		value, err = a.Secret("Value of " + name)
	} else {
		var text []byte
		text, err = a.readInput(ctx, stdio, 4*api.MaxSecretBytes) // it may be UTF-16
		value = strings.TrimSuffix(string(textfile.Decode(text)), "\n")
	}
	if err == nil && value == "" {
		err = usagef("no value was typed or piped in")
	}
	return value, err
}

func (a *app) listSecrets(ctx context.Context) error {
	list, err := onVault(a, "", "", func() (api.SecretList, error) { return a.farm.Secrets(ctx) }, func(v *vault.Vault) (api.SecretList, error) {
		all, err := v.List()
		return api.SecretList{Secrets: all}, err
	})
	if err != nil {
		return err
	}
	return a.answer(list, func() {
		headings := []string{"NAME", "KIND", "HOSTS", "PACKAGES", "RESOLVABLE", "SET"}
		listing(a, list.Secrets, "No secrets. Store one with `sf secret set`.", headings, func(s api.Secret) []any {
			resolvable := "no"
			if s.Resolvable {
				resolvable = "yes"
			}
			kind := strings.ReplaceAll(string(s.Kind), "_", " ")
			return []any{s.Name, kind, orDash(strings.Join(s.Hosts, ", ")), orDash(strings.Join(s.Packages, ", ")), resolvable, when(s.UpdatedAt)}
		})
		for _, s := range list.Secrets {
			if s.Problem != "" {
				a.warnf("%s", s.Problem)
			}
		}
	})
}

func (a *app) secretWords(ctx context.Context) (words []string) {
	list, _ := a.farm.Secrets(ctx) // without an answer there is nothing to offer
	for _, s := range list.Secrets {
		words = append(words, s.Name)
	}
	return words
}
