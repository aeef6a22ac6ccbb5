package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
)

func (a *app) deviceCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "device",
		Short: "Change Android's own settings",
		Example: `sf device dark-mode all on
sf device geo 1 -33.857 151.215`,
	}, a.localeCommand(), &cobra.Command{
		Use:     "timezone SELECTOR ZONE",
		Short:   "Set the time zone",
		Example: `sf device timezone all Europe/Berlin`,
		RunE: a.task(func(ctx context.Context, args []string) (api.Task, error) {
			return a.farm.SetTimezone(ctx, api.TimezoneRequest{Selection: selection(args), Timezone: args[1]})
		}),
	}, a.geoCommand(), &cobra.Command{
		Use:   "proxy SELECTOR HOST:PORT|none",
		Short: "Set or clear Android's HTTP proxy",
		Long:  "Apps are free to ignore it.",
		Example: `sf device proxy 1 10.0.0.2:8888
sf device proxy 1 none`,
		RunE: a.task(func(ctx context.Context, args []string) (api.Task, error) {
			request := api.ProxyRequest{Selection: selection(args), Proxy: args[1]}
			if strings.EqualFold(args[1], "none") || strings.EqualFold(args[1], "off") {
				request.Proxy = ""
			}
			return a.farm.SetProxy(ctx, request)
		}),
	},
		a.toggleCommand("animations", "Turn animations on or off", (*client.Client).SetAnimations),
		a.toggleCommand("dark-mode", "Turn the dark theme on or off", (*client.Client).SetDarkMode),
		&cobra.Command{
			Use:     "font-scale SELECTOR SCALE",
			Short:   "Set the size of text, where 1 is normal",
			Example: `sf device font-scale 1 1.3`,
			RunE: a.task(func(ctx context.Context, args []string) (api.Task, error) {
				return a.farm.SetFontScale(ctx, api.FontScaleRequest{Selection: selection(args), Scale: atof(args[1])})
			}),
		}, &cobra.Command{
			Use:   "clipboard SELECTOR TEXT",
			Short: "Put a text on the clipboard",
			Long:  "An empty TEXT clears it. It takes the UiAutomator2 server, which the farm installs.",
			Example: `sf device clipboard all 'https://example.com/invite?code=7'
sf device clipboard 1 ''`,
			RunE: a.task(func(ctx context.Context, args []string) (api.Task, error) {
				return a.farm.SetClipboard(ctx, api.ClipboardRequest{Selection: selection(args), Text: args[1]})
			}),
		}, a.openURLCommand("sf device"), &cobra.Command{
			Use:     "wake SELECTOR",
			Short:   "Turn the screen on",
			Example: `sf device wake running`,
			RunE: a.task(func(ctx context.Context, args []string) (api.Task, error) {
				return a.farm.Wake(ctx, selection(args))
			}),
		}, a.rebootCommand())
}

func (a *app) toggleCommand(name, short string, set func(*client.Client, context.Context, api.ToggleRequest) (api.Task, error)) *cobra.Command {
	return &cobra.Command{
		Use:     name + " SELECTOR on|off",
		Short:   short,
		Example: "sf device " + name + " all off",
		RunE: a.task(func(ctx context.Context, args []string) (api.Task, error) {
			return set(a.farm, ctx, api.ToggleRequest{Selection: selection(args), Enabled: strings.EqualFold(args[1], "on")})
		}),
	}
}

func (a *app) localeCommand() *cobra.Command {
	var restart bool
	cmd := &cobra.Command{
		Use:     "locale SELECTOR LOCALE",
		Short:   "Set the language",
		Example: `sf device locale 1 de-DE --restart`,
		RunE: a.task(func(ctx context.Context, args []string) (api.Task, error) {
			return a.farm.SetLocale(ctx, api.LocaleRequest{Selection: selection(args), Locale: args[1], Restart: restart})
		}),
	}
	cmd.Flags().BoolVar(&restart, "restart", false, "restart Android's framework so that the change shows now")
	return cmd
}

func (a *app) geoCommand() *cobra.Command {
	var accuracy float64
	cmd := &cobra.Command{
		Use:     "geo SELECTOR LAT LON",
		Short:   "Set a test location",
		Example: `sf device geo 1 -33.857 151.215 --accuracy 20`,
		RunE: a.task(func(ctx context.Context, args []string) (api.Task, error) {
			return a.farm.SetGeo(ctx, api.GeoRequest{Selection: selection(args), Lat: atof(args[1]), Lon: atof(args[2]), Accuracy: accuracy})
		}),
	}
	cmd.Flags().Float64Var(&accuracy, "accuracy", 5, "in `METRES`")
	return cmd
}

// openURLCommand is in two places; parent is the one that its examples show.
func (a *app) openURLCommand(parent string) *cobra.Command {
	var pkg string
	cmd := &cobra.Command{
		Use:     "open-url SELECTOR URL",
		Short:   "Open a link",
		Example: parent + " open-url 1 https://example.com\n" + parent + " open-url 1 'shop://cart?item=7' --package com.example.shop",
		RunE: a.task(func(ctx context.Context, args []string) (api.Task, error) {
			return a.farm.OpenURL(ctx, api.OpenURLRequest{Selection: selection(args), URL: args[1], Package: pkg})
		}),
	}
	cmd.Flags().StringVar(&pkg, "package", "", "the `PACKAGE` to open it in")
	return cmd
}

func (a *app) rebootCommand() *cobra.Command {
	var mode string
	cmd := &cobra.Command{
		Use:     "reboot SELECTOR",
		Short:   "Reboot Android",
		Example: `sf device reboot 1`,
		PreRunE: func(*cobra.Command, []string) error { return oneOf("--mode", &mode, "soft", "container") },
		RunE: a.task(func(ctx context.Context, args []string) (api.Task, error) {
			return a.farm.Reboot(ctx, api.RebootRequest{Selection: selection(args), Mode: mode})
		}),
	}
	cmd.Flags().StringVar(&mode, "mode", "soft", "the `MODE`: soft asks Android to reboot, container is sf restart")
	completeFlag(cmd, "mode", fixedWords("soft", "container"))
	return cmd
}
