package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

// maxCredential has room for the longest URL in UTF-16.
const maxCredential = 8 << 10

var channelKinds = []string{string(api.ChannelWebhook), string(api.ChannelSlack), string(api.ChannelTelegram)}

func (a *app) channelAddCommand() *cobra.Command {
	var request api.ChannelRequest
	cmd := &cobra.Command{
		Use:   "add NAME",
		Short: "Add a webhook, or a chat of Slack or Telegram",
		Long: `Credentials come from these variables. What is missing is asked for without being
shown or, if it is only one, read from stdin.

  SUPERFARM_CHANNEL_URL             a webhook's URL, which may hold a key
  SUPERFARM_CHANNEL_TOKEN           the bot's token
  SUPERFARM_CHANNEL_APP_TOKEN       Slack's app-level token, to fetch answers
  SUPERFARM_CHANNEL_SIGNING_SECRET  Slack's signing secret, with --inbound

For a webhook it prints the secret that signs it, this once.`,
		Example: `sf channel add ci --kind webhook --events failures,tunnels < url.txt
sf channel add team --kind slack --chat C0123456789 --approver U0123456789
sf channel add phone --kind telegram --chat 123456789 --approver 123456789`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 1 || len(args) == 1 && strings.ContainsAny(args[0], ":=") {
				return usagef("give only the NAME, and a URL or a token in a variable, on stdin or at the prompt: a command line is seen by other users, and kept in the shell's history")
			}
			return cmp.Or(checkArgs(cmd, args), notEmpty(cmd, "events", "approver", "farm-url", "api-url"))
		},
		RunE: offline(func(ctx context.Context, args []string) error {
			request.Name = args[0]
			return a.addChannel(ctx, request)
		}),
	}
	flags := cmd.Flags()
	flags.StringVar((*string)(&request.Kind), "kind", "", "the `KIND`: webhook, slack or telegram")
	flags.StringVar(&request.Chat, "chat", "", "the `ID` of Slack's channel or Telegram's chat")
	flags.StringSliceVar(&request.Events, "events", nil, eventsUsage)
	flags.StringSliceVar(&request.Approvers, "approver", nil, approverUsage)
	flags.StringVar(&request.FarmURL, "farm-url", "", "the farm's `URL` as others reach it, for links and --inbound")
	flags.BoolVar(&request.Inbound, "inbound", false, "have the platform post answers to the farm, instead of fetching them")
	flags.StringVar(&request.APIURL, "api-url", "", "the `URL` of another server for the platform's API")
	completeFlag(cmd, "kind", fixedWords(channelKinds...))
	completeFlag(cmd, "events", fixedWords(eventGroups...))
	return cmd
}

func (a *app) addChannel(ctx context.Context, request api.ChannelRequest) error {
	// Before anyone is asked to type.
	if err := oneOf("--kind", (*string)(&request.Kind), channelKinds...); err != nil {
		return err
	}
	if request.Kind != api.ChannelWebhook && request.Chat == "" {
		return usagef("--chat is missing; give the id of the channel or chat to post in")
	}
	if err := a.connect(); err != nil {
		return err
	}
	if err := a.readCredentials(ctx, credentialsOf(&request)); err != nil {
		return err
	}
	// Slack is told where to post in its own settings, and the signing secret says that it will.
	request.Inbound = request.Inbound && request.Kind != api.ChannelSlack
	made, err := a.farm.AddChannel(ctx, request)
	if err != nil {
		return err
	}
	return a.answer(made, func() {
		channel := made.Channel
		if made.Secret != "" {
			a.Out.Linef("%s", made.Secret)
			a.notef("Added the channel %s. Its receiver checks signatures with this secret, which is not shown again.", channel.Name)
		} else {
			a.donef("Added the channel %s", channel.Name)
		}
		if channel.Receiver != "" {
			a.notef("Answers come to %s%s, whose origin must be in server.allowed_origins.", cmp.Or(channel.FarmURL, "https://FARM"), channel.Receiver)
		}
		if channel.Receiver != "" && channel.Kind == api.ChannelSlack {
			a.notef("Give that to Slack as the Request URL under Interactivity.")
		}
		a.notef("Try it with `sf channel test %s`.", channel.Name)
	})
}

// A credential is a field of a request that no flag may fill.
type credential struct {
	field           *string
	variable, label string
	optional        bool
}

func credentialsOf(r *api.ChannelRequest) []credential {
	token := credential{&r.Token, "SUPERFARM_CHANNEL_TOKEN", "The bot's token", false}
	switch {
	case r.Kind == api.ChannelWebhook:
		return []credential{{&r.URL, "SUPERFARM_CHANNEL_URL", "The webhook's URL", false}}
	case r.Kind == api.ChannelTelegram:
		return []credential{token}
	case r.Inbound:
		return []credential{token, {&r.SigningSecret, "SUPERFARM_CHANNEL_SIGNING_SECRET", "The signing secret", false}}
	}
	return []credential{token, {&r.AppToken, "SUPERFARM_CHANNEL_APP_TOKEN", "The app-level token", len(r.Approvers) == 0}}
}

func (a *app) readCredentials(ctx context.Context, wanted []credential) (err error) {
	var missing []credential
	for _, c := range wanted {
		if *c.field = env(c.variable); *c.field == "" && !c.optional {
			missing = append(missing, c)
		}
	}
	if len(missing) > 1 && !a.CanPrompt() {
		return usagef("stdin holds only one credential; set $%s and $%s, or run this on a terminal", missing[0].variable, missing[1].variable)
	}
	for _, c := range missing {
		if a.CanPrompt() {
			*c.field, err = a.Secret(c.label)
		} else {
			var text []byte
			text, err = a.readInput(ctx, stdio, maxCredential)
			*c.field = string(textfile.Decode(text))
		}
		if err != nil {
			return err
		}
		if strings.TrimSpace(*c.field) == "" {
			return usagef("nothing was typed or piped in, and $%s is not set", c.variable)
		}
	}
	return nil
}
