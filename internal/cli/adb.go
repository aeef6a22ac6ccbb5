package cli

import (
	"bytes"
	"context"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

const maxKeyBytes = 64 << 10

func (a *app) adbCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "adb",
		Short: "Give a command adb access, or choose whose adb may connect",
		Long: `The daemon gives each Android a port for stock adb, which "sf ls" shows. It takes
the key of the daemon's own user, ~/.android/adbkey.pub, and those trusted here.
"sf adb run" needs no key or port, and works from any machine that reaches the API.`,
		Example: `sf adb run 1 -- adb shell
sf adb trust adbkey.pub --name ada
sf adb keys`,
	}, a.adbRunCommand(), a.trustCommand(), &cobra.Command{
		Use:     "keys",
		Aliases: []string{"ls", "list"},
		Short:   "List the trusted keys",
		Example: `sf adb keys`,
		RunE: a.online(func(ctx context.Context, _ []string) error {
			list, err := a.farm.ADBKeys(ctx)
			if err != nil {
				return err
			}
			return a.answer(list, func() {
				listing(a, list.Keys, "No keys. Trust one with `sf adb trust FILE`.", append(grantHeadings(), "FINGERPRINT"),
					func(key api.ADBKey) []any { return append(a.grantRow(key.Grant), key.Fingerprint) })
			})
		}),
	}, &cobra.Command{
		Use:               "untrust NAME",
		Short:             "Stop trusting a key",
		Example:           `sf adb untrust ada`,
		ValidArgsFunction: a.liveWords(a.keyWords),
		RunE: a.online(func(ctx context.Context, args []string) error {
			key, err := a.farm.UntrustADBKey(ctx, args[0])
			if err != nil {
				return err
			}
			return a.answer(key, func() { a.donef("The key %s is no longer trusted", key.Name) })
		}),
	})
}

func (a *app) trustCommand() *cobra.Command {
	var request api.TrustRequest
	scopes := []string{string(api.ScopeOperate), string(api.ScopeAdmin)}
	cmd := &cobra.Command{
		Use:   "trust FILE",
		Short: "Trust a public key",
		Long:  "FILE is an adbkey.pub, or - for stdin. Anything else is refused, and not sent.",
		Example: `sf adb trust adbkey.pub
sf adb trust ci.pub --name ci --androids tag:ci --ttl 30d`,
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flag("scope").Changed {
				if err := oneOf("--scope", (*string)(&request.Scope), scopes...); err != nil {
					return err
				}
			}
			return notEmpty(cmd, "androids", "ttl")
		},
		RunE: offline(func(ctx context.Context, args []string) (err error) {
			if request.Key, err = a.readPublicKey(ctx, args[0]); err != nil {
				return err
			}
			if err := a.connect(); err != nil {
				return err
			}
			key, err := a.farm.TrustADBKey(ctx, request)
			if err != nil {
				return err
			}
			return a.answer(key, func() { a.donef("Trusted the key %s (%s)", key.Name, grantSummary(key.Grant)) })
		}),
	}
	cmd.Flags().StringVar(&request.Name, "name", "", "its `NAME` (default the key's own comment)")
	cmd.Flags().StringVar((*string)(&request.Scope), "scope", "", "the `SCOPE`: operate, or admin, which may use root (default operate with --androids, else admin)")
	cmd.Flags().StringVar(&request.TTL, "ttl", "", "the `TIME` it is trusted, such as 12h or 30d (default never ends)")
	a.androidsFlag(cmd, &request.Androids)
	completeFlag(cmd, "scope", fixedWords(scopes...))
	return cmd
}

// readPublicKey returns the key in a file and nothing else of it, so that no
// slip of the hand sends a secret to the daemon.
func (a *app) readPublicKey(ctx context.Context, path string) (string, error) {
	data, err := a.readInput(ctx, path, maxKeyBytes)
	if err != nil {
		return "", err
	}
	if data = textfile.Decode(data); bytes.Contains(data, []byte("PRIVATE KEY")) {
		return "", api.Errorf(api.CodeValidation, "%s is a private key, and was not sent; give the public one, such as adbkey.pub", inputName(path))
	}
	key, err := adb.ParsePublicKey(data)
	if err != nil {
		return "", api.Errorf(api.CodeValidation, "%s: %w", inputName(path), err)
	}
	return key.String(), nil
}
