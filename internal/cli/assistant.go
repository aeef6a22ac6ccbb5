package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
)

const maxChatLine = 128 << 10

func (a *app) aiCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "ai",
		Short: "Keep model profiles, talk with the Assistant, and run the Pilot",
		Example: `sf ai models add local --provider ollama --model granite4.1:3b
sf ai chat`,
	}, a.modelsCommand(), a.chatCommand(), a.conversationsCommand(), a.pilotCommand(), a.benchCommand())
}

func (a *app) conversationFlags(cmd *cobra.Command, request *api.ConversationRequest) {
	cmd.Flags().StringVar(&request.Model, "model", "", "the `PROFILE` to ask, if not the default one")
	cmd.Flags().BoolVar(&request.Plan, "plan", false, "let it only read, and propose its changes as one list")
	_ = cmd.RegisterFlagCompletionFunc("model", a.liveWords(a.modelWords)) // the flag is just above
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error { return notEmpty(cmd, "model") }
}

func (a *app) askCommand() *cobra.Command {
	var request api.ConversationRequest
	var keep bool
	cmd := &cobra.Command{
		Use:   "ask TEXT...",
		Short: "Ask the Assistant, which works through the farm's tools",
		Long: `A change waits for approval as ai.policy says: here if this is a terminal, and
otherwise at the link that is printed. The model's words stand behind a bar, and the
last line is the farm's own record of what ran. If the two disagree, believe the record.
It exits with 1 if there is no answer.`,
		Example: `sf ask how many Androids are running
sf ask --plan --keep 'Create two Androids tagged qa'`,
		RunE: a.online(func(ctx context.Context, args []string) error {
			text := strings.Join(args, " ")
			if strings.TrimSpace(text) == "" {
				return usagef("TEXT is empty")
			}
			c, err := begin(ctx, a.farm.NewConversation, request)
			if err != nil {
				return err
			}
			if a.noWait {
				t, err := a.farm.SendMessage(ctx, c.ID, text)
				if err != nil {
					return err
				}
				a.notef("Read the answer with: sf ai conversations show %s", c.ID)
				return a.reportTask(api.TaskAnswer{Task: t}, t, nil)
			}
			outcome := a.converse(ctx, c, text)
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelPatience)
			defer cancel()
			outcome = cmp.Or(a.printConversation(ctx, c.ID), outcome)
			if keep {
				a.notef("Go on with: sf ai chat %s", c.ID)
				return outcome
			}
			_, err = a.farm.RemoveConversation(ctx, c.ID)
			return cmp.Or(outcome, err)
		}),
	}
	a.conversationFlags(cmd, &request)
	cmd.Flags().BoolVar(&keep, "keep", false, "keep the conversation, to go on with it later")
	return cmd
}

// printConversation prints a whole conversation, if --json was given and it has anything in it.
func (a *app) printConversation(ctx context.Context, id string) error {
	if !a.json {
		return nil
	}
	c, err := a.farm.Conversation(ctx, id, 0)
	if err != nil || c.Length == 0 {
		return err
	}
	return a.answer(c, nil)
}

// noAnswerError wraps the end of a turn that failed, after which a chat can go on.
type noAnswerError struct{ error }

func (e noAnswerError) Unwrap() error { return e.error }

// converse sends a message and shows the turn as it goes. Ctrl-C cancels it.
func (a *app) converse(ctx context.Context, c api.Conversation, text string) error {
	_, err := begin(ctx, func(ctx context.Context, text string) (api.Task, error) { return a.farm.SendMessage(ctx, c.ID, text) }, text)
	if err != nil {
		return err
	}
	show := &transcript{app: a, live: true, next: c.Length + 1}
	for offered := ""; err == nil; {
		var now api.Conversation
		if now, err = a.farm.FollowConversation(ctx, c); err != nil {
			break
		}
		c = now
		show.update(c)
		if c.State == api.ConversationIdle {
			return show.failure
		}
		if c.State == api.ConversationWaiting && len(c.Entries) > 0 {
			if id := c.Entries[len(c.Entries)-1].Call.Approval; id != offered {
				offered, err = id, a.offerApproval(ctx, id)
			}
		}
	}
	show.endWords()
	interrupted := ctx.Err() != nil || errors.Is(err, term.ErrInterrupted)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelPatience)
	defer cancel()
	if _, problem := a.farm.CancelAnswer(ctx, c.ID); problem != nil && interrupted {
		return api.Errorf(api.CodeCancelled, "interrupted; could not cancel the answer in %s: %v", c.ID, problem)
	}
	if ended, problem := a.farm.Conversation(ctx, c.ID, c.Settled); problem == nil {
		show.update(ended)
	}
	return err
}

// offerApproval asks an admin at a terminal, and tells anyone else where the request waits.
func (a *app) offerApproval(ctx context.Context, id string) error {
	if a.CanPrompt() {
		if me, err := a.farm.Me(ctx); err == nil && me.Scope == api.ScopeAdmin {
			err = a.askApproval(ctx, id)
			return err
		}
	}
	card, err := a.farm.Approval(ctx, id)
	if err == nil && card.State == api.ApprovalPending {
		a.Err.Print(approvalCard(a.Err, card)...)
		a.Err.Linef("  It waits for an admin: `sf approvals approve|deny %s`, or %s", id, card.Link)
	}
	return err
}

func (a *app) chatCommand() *cobra.Command {
	var request api.ConversationRequest
	cmd := &cobra.Command{
		Use:   "chat [CONVERSATION]",
		Short: "Talk with the Assistant, or go on with a conversation",
		Long: `Each line is a message, answered as by "sf ask". Ctrl-D or the line "exit" ends the
chat, and Ctrl-C also cancels the answer. The conversation is kept.`,
		Example: `sf ai chat --model local
sf ai chat c5f3a9c1e07b2`,
		ValidArgsFunction: a.firstWord(a.conversationWords),
		RunE: a.online(func(ctx context.Context, args []string) (err error) {
			var c api.Conversation
			switch {
			case len(args) == 0:
				c, err = begin(ctx, a.farm.NewConversation, request)
			case request != api.ConversationRequest{}:
				return usagef("a conversation keeps its model and its mode; leave out --model and --plan, or begin a new one")
			default:
				if c, err = a.farm.Conversation(ctx, args[0], 0); err == nil && a.CanPrompt() && a.chatty() {
					(&transcript{app: a}).update(c)
				}
			}
			if err != nil {
				return err
			}
			outcome := a.chat(ctx, c.ID)
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelPatience)
			defer cancel()
			if c, err = a.farm.Conversation(ctx, c.ID, 0); err != nil {
				return cmp.Or(outcome, err)
			}
			if c.Length == 0 {
				_, err = a.farm.RemoveConversation(ctx, c.ID)
			} else {
				a.notef("Go on with: sf ai chat %s", c.ID)
			}
			return cmp.Or(a.answer(c, func() {}), outcome, err)
		}),
	}
	a.conversationFlags(cmd, &request)
	return cmd
}

// chat answers each line of stdin. A turn that fails ends it only if nobody is there to try again.
func (a *app) chat(ctx context.Context, id string) error {
	lines := bufio.NewScanner(a.In)
	lines.Buffer(nil, maxChatLine)
	for {
		if a.CanPrompt() {
			fmt.Fprint(a.Err.W, a.Err.Paint(term.Bold, "> "))
		}
		text, err := nextLine(ctx, lines)
		if err != nil && a.CanPrompt() {
			a.Err.Print("")
		}
		switch {
		case errors.Is(err, io.EOF), text == "exit", text == "quit":
			return nil
		case err != nil:
			return err
		case text == "":
			continue
		}
		c, err := a.farm.Conversation(ctx, id, 0)
		if err == nil {
			err = a.converse(ctx, c, text)
		}
		if errors.As(err, new(noAnswerError)) && a.CanPrompt() {
			a.failedf("%s", hanging(err.Error(), 2))
		} else if err != nil {
			return err
		}
	}
}

// nextLine reads only when asked to, so that a question about an approval gets its own answer.
func nextLine(ctx context.Context, lines *bufio.Scanner) (string, error) {
	read := make(chan bool, 1)
	go func() { read <- lines.Scan() }() // after Ctrl-C it is left to end with the process
	select {
	case <-ctx.Done():
		return "", context.Cause(ctx)
	case more := <-read:
		if more {
			return strings.TrimSpace(lines.Text()), nil
		} else if errors.Is(lines.Err(), bufio.ErrTooLong) {
			return "", api.Errorf(api.CodeTooLarge, "a line is longer than %d KiB; send less in one message", maxChatLine>>10)
		}
		return "", cmp.Or(lines.Err(), io.EOF)
	}
}
