package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
)

const (
	eventsUsage   = "send only this `GROUP`: approvals, attention, failures or tunnels; repeatable"
	approverUsage = "let the person with this `ID` at Slack or Telegram answer requests; repeatable"
)

var eventGroups = []string{api.EventsApprovals, api.EventsAttention, api.EventsFailures, api.EventsTunnels}

func (a *app) channelCommand() *cobra.Command {
	named := func(cmd *cobra.Command, run runFunc) *cobra.Command {
		cmd.ValidArgsFunction, cmd.RunE = a.firstWord(a.channelWords), a.online(run)
		return cmd
	}
	return group(&cobra.Command{
		Use:     "channel",
		Aliases: []string{"channels"},
		Short:   "Send requests and failures to a webhook, Slack or Telegram",
		Long:    "It takes an admin. A channel stops when the token that made or last changed it does.",
		Example: `sf channel add ci --kind webhook
sf channel ls`,
	}, a.channelAddCommand(), &cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List the channels, and say why one does not work",
		Example: `sf channel ls`,
		RunE:    a.online(a.listChannels),
	}, a.channelSetCommand(), named(&cobra.Command{
		Use:     "pause NAME",
		Short:   "Send no news through a channel, and take no answers",
		Long:    "What happens meanwhile is not sent later.",
		Example: `sf channel pause team`,
	}, func(ctx context.Context, args []string) error {
		return a.changeChannel(ctx, args[0], "Paused", api.ChannelPatchRequest{Paused: new(true)})
	}), named(&cobra.Command{
		Use:     "resume NAME",
		Short:   "Resume a channel, or take over one whose token has ended",
		Example: `sf channel resume team`,
	}, func(ctx context.Context, args []string) error {
		return a.changeChannel(ctx, args[0], "Resumed", api.ChannelPatchRequest{Paused: new(false)})
	}), named(&cobra.Command{
		Use:     "rm NAME",
		Aliases: []string{"delete"},
		Short:   "Remove a channel, with its credentials and what it has yet to send",
		Example: `sf channel rm team`,
	}, func(ctx context.Context, args []string) error {
		gone, err := a.farm.RemoveChannel(ctx, args[0])
		if err != nil {
			return err
		}
		return a.answer(gone, func() { a.donef("Removed the channel %s", gone.Name) })
	}), named(&cobra.Command{
		Use:     "test NAME",
		Short:   "Send one message now, and say why if that fails",
		Example: `sf channel test team`,
	}, func(ctx context.Context, args []string) error {
		sent, err := a.farm.TestChannel(ctx, args[0])
		if err != nil {
			return err
		}
		return a.answer(sent, func() { a.donef("The channel %s took the message", args[0]) })
	}), a.channelLogCommand())
}

func (a *app) channelSetCommand() *cobra.Command {
	var nobody bool
	cmd := &cobra.Command{
		Use:   "set NAME",
		Short: "Change what a channel sends, or who may answer",
		Long:  "Each flag replaces the whole list. To change anything else, remove the channel\nand add it again.",
		Example: `sf channel set team --events approvals,tunnels
sf channel set team --approver U0123456789 --approver U0987654321`,
		ValidArgsFunction: a.firstWord(a.channelWords),
	}
	flags := cmd.Flags()
	flags.StringSlice("events", nil, eventsUsage)
	flags.StringSlice("approver", nil, approverUsage)
	flags.BoolVar(&nobody, "no-approvers", false, "let nobody answer through it")
	completeFlag(cmd, "events", fixedWords(eventGroups...))
	cmd.RunE = offline(func(ctx context.Context, args []string) error {
		if err := notEmpty(cmd, "events", "approver"); err != nil {
			return err
		}
		patch := api.ChannelPatchRequest{Events: given(flags, "events", flags.GetStringSlice), Approvers: given(flags, "approver", flags.GetStringSlice)}
		switch {
		case nobody && patch.Approvers != nil:
			return usagef("--approver and --no-approvers contradict each other; give one")
		case nobody:
			patch.Approvers = &[]string{}
		case patch.Events == nil && patch.Approvers == nil:
			return usagef("there is nothing to change; give --events, --approver or --no-approvers")
		}
		if err := a.connect(); err != nil {
			return err
		}
		return a.changeChannel(ctx, args[0], "Changed", patch)
	})
	return cmd
}

func (a *app) changeChannel(ctx context.Context, name, verb string, patch api.ChannelPatchRequest) error {
	channel, err := a.farm.ChangeChannel(ctx, name, patch)
	if err != nil {
		return err
	}
	return a.answer(channel, func() { a.donef("%s the channel %s", verb, channel.Name) })
}

func (a *app) listChannels(ctx context.Context, _ []string) error {
	list, err := a.farm.Channels(ctx)
	if err != nil {
		return err
	}
	return a.answer(list, func() {
		headings := []string{"NAME", "KIND", "TO", "STATE", "WAITING", "EVENTS", "APPROVERS"}
		listing(a, list.Channels, "No channels. Add one with `sf channel add`.", headings, func(c api.Channel) []any {
			state := "ok"
			if c.Paused {
				state = "paused"
			} else if c.Problem != "" {
				state = "failing"
			}
			return []any{c.Name, c.Kind, c.Target, state, c.Waiting, strings.Join(c.Events, ","), orDash(strings.Join(c.Approvers, ","))}
		})
		for _, c := range list.Channels {
			if c.Problem != "" {
				a.warnf("%s: %s", c.Name, c.Problem)
			}
		}
	})
}

func (a *app) channelLogCommand() *cobra.Command {
	limit := 50
	cmd := &cobra.Command{
		Use:               "log NAME",
		Short:             "List what a channel has sent or is to send, newest first",
		Example:           `sf channel log ci --limit 10`,
		ValidArgsFunction: a.firstWord(a.channelWords),
		RunE: a.online(func(ctx context.Context, args []string) error {
			list, err := a.farm.Deliveries(ctx, args[0], limit)
			if err != nil {
				return err
			}
			return a.answer(list, func() {
				headings := []string{"ID", "TIME", "TYPE", "STATE", "TRIES", "SUMMARY", "ERROR"}
				listing(a, list.Deliveries, "It has had nothing to send.", headings, func(d api.Delivery) []any {
					state := string(d.State)
					if !d.Due.IsZero() {
						state += " until " + when(d.Due)
					}
					return []any{d.ID, when(d.Created), d.Type, state, d.Attempts, d.Summary, orDash(d.Error)}
				})
			})
		}),
	}
	cmd.Flags().Var(upTo(&limit, 2000), "limit", "list at most `N`")
	return cmd
}

func (a *app) channelWords(ctx context.Context) []string {
	list, _ := a.farm.Channels(ctx) // without an answer there is nothing to offer
	return wordsOf(list.Channels, func(c api.Channel) string { return c.Name })
}
