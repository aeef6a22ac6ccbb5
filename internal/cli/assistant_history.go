package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
)

func (a *app) conversationsCommand() *cobra.Command {
	ids := a.firstWord(a.conversationWords)
	return group(&cobra.Command{
		Use:     "conversations",
		Short:   "List, read and delete conversations with the Assistant",
		Long:    "A token sees its own, and an admin everyone's.",
		Example: `sf ai conversations`,
		RunE:    a.online(a.listConversations),
	}, &cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List the conversations",
		Example: `sf ai conversations ls`,
		RunE:    a.online(a.listConversations),
	}, &cobra.Command{
		Use:               "show CONVERSATION",
		Short:             "Print a conversation, with what each tool answered",
		Example:           `sf ai conversations show c5f3a9c1e07b2`,
		ValidArgsFunction: ids,
		RunE: a.online(func(ctx context.Context, args []string) error {
			c, err := a.farm.Conversation(ctx, args[0], 0)
			if err != nil {
				return err
			}
			return a.answer(c, func() {
				show := &transcript{app: a}
				show.update(c)
				show.endWords()
				if c.State != api.ConversationIdle {
					a.notef("It is still %s, in task %s.", c.State, c.Task)
				}
			})
		}),
	}, &cobra.Command{
		Use:               "rm CONVERSATION",
		Aliases:           []string{"delete"},
		Short:             "Delete a conversation, and cancel its answer",
		Example:           `sf ai conversations rm c5f3a9c1e07b2`,
		ValidArgsFunction: ids,
		RunE: a.online(func(ctx context.Context, args []string) error {
			c, err := a.farm.RemoveConversation(ctx, args[0])
			if err != nil {
				return err
			}
			return a.answer(c, func() { a.donef("Deleted the conversation %s", c.ID) })
		}),
	})
}

func (a *app) conversationWords(ctx context.Context) []string {
	list, _ := a.farm.Conversations(ctx)
	return wordsOf(list.Conversations, func(c api.Conversation) string { return term.Clean(c.ID) })
}

func (a *app) listConversations(ctx context.Context, _ []string) error {
	list, err := a.farm.Conversations(ctx)
	if err != nil {
		return err
	}
	return a.answer(list, func() {
		listing(a, list.Conversations, "No conversations.", []string{"CONVERSATION", "TOKEN", "MODEL", "STATE", "UPDATED", "TITLE"}, func(c api.Conversation) []any {
			return []any{c.ID, c.Owner, c.Model, c.State, when(c.Updated), orDash(c.Title)}
		})
	})
}
