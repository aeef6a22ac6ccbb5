package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
)

func (a *app) approvalsCommand() *cobra.Command {
	cmd := a.approvalsList(&cobra.Command{
		Use:   "approvals",
		Short: "List and answer what AI assistants ask to do",
		Long: `The farm words each request and fixes its Androids. An approved one runs at
once, and once. Your own commands need no approval.`,
		Example: `sf approvals
sf approvals approve a7
sf approvals watch`,
	})
	return group(cmd, a.approvalsList(&cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List requests, newest first",
		Example: `sf approvals ls --state pending`,
	}), &cobra.Command{
		Use:               "show REQUEST",
		Short:             "Show a request in full",
		Example:           `sf approvals show a7`,
		ValidArgsFunction: a.liveWords(a.pendingWords),
		RunE: a.online(func(ctx context.Context, args []string) error {
			card, err := a.farm.Approval(ctx, args[0])
			if err != nil {
				return err
			}
			return a.answer(card, func() { a.Out.Print(approvalCard(a.Out, card)...) })
		}),
	}, a.approveCommand(), a.denyCommand(), &cobra.Command{
		Use:   "watch",
		Short: "Show each request as it comes, and answer it at a terminal",
		Long: `Answer y, n with a reason if you like, or l to leave it for later. Where they are
offered, r also remembers it, and g also grants input in its apps for 15 minutes.
Without a terminal, requests are only shown. With --json, it waits until one is
pending, and prints those that are.`,
		Example: `sf approvals watch`,
		RunE:    a.online(func(ctx context.Context, _ []string) error { return a.watchApprovals(ctx) }),
	}, a.grantsCommand())
}

// approvalsList makes cmd list requests.
func (a *app) approvalsList(cmd *cobra.Command) *cobra.Command {
	state, limit := "", 30
	states := []string{string(api.ApprovalPending), string(api.ApprovalApproved), string(api.ApprovalDenied), string(api.ApprovalExpired)}
	cmd.Flags().StringVar(&state, "state", "", "only those in this `STATE`: pending, approved, denied or expired")
	cmd.Flags().VarP(upTo(&limit, 2000), "limit", "n", "the most to list")
	completeFlag(cmd, "state", fixedWords(states...))
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if !cmd.Flags().Changed("state") {
			return nil
		}
		return oneOf("--state", &state, states...)
	}
	cmd.RunE = a.online(func(ctx context.Context, _ []string) error {
		list, err := a.farm.Approvals(ctx, api.ApprovalState(state), limit)
		if err != nil {
			return err
		}
		return a.answer(list, func() {
			listing(a, list.Approvals, "No requests.", []string{"ID", "STATE", "ASKED", "FROM", "ANSWERED BY", "REQUEST"}, func(card api.Approval) []any {
				return []any{card.ID, approvalState(a.Out, card), when(card.Created), card.Token, orDash(card.AnsweredBy), card.Summary}
			})
		})
	})
	return cmd
}

func (a *app) approveCommand() *cobra.Command {
	var (
		request  api.ApproveRequest
		grant    api.InputGrantRequest
		duration seconds
		selector string
	)
	cmd := &cobra.Command{
		Use:   "approve REQUEST",
		Short: "Approve a request, which then runs",
		Long: `With --remember or --grant, some later calls of the same session of the same
assistant run without asking. Neither ever covers a destructive tool.`,
		Example: `sf approvals approve a7
sf approvals approve a7 --remember
sf approvals approve a7 --grant 30m --package com.android.settings --androids 1-4`,
		ValidArgsFunction: a.liveWords(a.pendingWords),
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			switch flags := cmd.Flags(); {
			case duration == 0 && (flags.Changed("package") || flags.Changed("androids")):
				return usagef("--package and --androids say what --grant covers; add it, as in --grant 30m")
			case duration != 0 && (duration < 1 || duration > 8*60*60):
				return usagef("--grant takes from 1s to 8h, as in --grant 30m")
			case duration != 0 && request.Remember:
				return usagef("give --remember or --grant, not both")
			case flags.Changed("package") && len(grant.Packages) == 0:
				return usagef("--package is empty; give it a value, or leave it out")
			}
			return notEmpty(cmd, "androids")
		},
		RunE: a.online(func(ctx context.Context, args []string) error {
			if duration != 0 {
				grant.Seconds, request.Grant = float64(duration), &grant
			}
			if selector != "" {
				picked, err := a.farm.Instances(ctx, selector)
				if err != nil {
					return err
				}
				if grant.Androids = idsOf(picked.Instances); len(grant.Androids) == 0 {
					return api.Errorf(api.CodeNotFound, "the selector %.80q matches no Android; `sf ls` lists them", selector)
				}
			}
			return a.showAnswer(a.farm.Approve(ctx, args[0], request))
		}),
	}
	cmd.Flags().BoolVar(&request.Remember, "remember", false, "also allow this tool on these Androids, for 8 hours at most")
	cmd.Flags().Var(&duration, "grant", "also allow input within some apps for this long, such as 30m; 8h at most")
	cmd.Flags().StringSliceVar(&grant.Packages, "package", nil, "a `PACKAGE` that the grant covers; repeat it for more (default the request's)")
	cmd.Flags().StringVar(&selector, "androids", "", "the `SELECTOR` of the Androids that the grant covers (default the request's)")
	completeFlag(cmd, "androids", a.completeSelector)
	return cmd
}

func (a *app) denyCommand() *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use:               "deny REQUEST",
		Short:             "Deny a request",
		Example:           `sf approvals deny a7 --reason 'use Android 2'`,
		ValidArgsFunction: a.liveWords(a.pendingWords),
		RunE: a.online(func(ctx context.Context, args []string) error {
			return a.showAnswer(a.farm.Deny(ctx, args[0], reason))
		}),
	}
	cmd.Flags().StringVar(&reason, "reason", "", "the `TEXT` that the assistant is told")
	return cmd
}

func (a *app) showAnswer(card api.Approval, err error) error {
	if err != nil {
		return err
	}
	return a.answer(card, func() { a.donef("%s %s: %s", card.ID, verdict(card), card.Summary) })
}

func (a *app) grantsCommand() *cobra.Command {
	list := a.online(func(ctx context.Context, _ []string) error {
		list, err := a.farm.StandingGrants(ctx)
		if err != nil {
			return err
		}
		return a.answer(list, func() {
			listing(a, list.Grants, "No standing grants.", []string{"ID", "FOR", "ANDROIDS", "UNTIL", "USES", "ALLOWS"}, func(g api.StandingGrant) []any {
				return []any{g.ID, g.Token, orDash(idList(namedIDs(g.Androids))), when(g.Expires), g.Uses, grantAllows(g)}
			})
		})
	})
	return group(&cobra.Command{
		Use:     "grants",
		Short:   "List and revoke remembered approvals and grants of input",
		Example: `sf approvals grants`,
		RunE:    list,
	}, &cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List the standing grants",
		Example: `sf approvals grants ls`,
		RunE:    list,
	}, &cobra.Command{
		Use:     "revoke GRANT",
		Short:   "End a standing grant",
		Example: `sf approvals grants revoke a7`,
		ValidArgsFunction: a.liveWords(func(ctx context.Context) []string {
			list, _ := a.farm.StandingGrants(ctx)
			return wordsOf(list.Grants, func(g api.StandingGrant) string { return described(g.ID, grantAllows(g)) })
		}),
		RunE: a.online(func(ctx context.Context, args []string) error {
			revoked, err := a.farm.RevokeStandingGrant(ctx, args[0])
			if err != nil {
				return err
			}
			return a.answer(revoked, func() { a.donef("Revoked %s: %s", revoked.ID, grantAllows(revoked)) })
		}),
	})
}

func grantAllows(g api.StandingGrant) string {
	if g.Workdir != "" {
		return g.Tool + " in " + g.Workdir
	}
	return cmp.Or(g.Tool, "input in "+strings.Join(g.Packages, ", "))
}

func (a *app) pendingWords(ctx context.Context) []string {
	list, _ := a.farm.Approvals(ctx, api.ApprovalPending, 0)
	return wordsOf(list.Approvals, func(card api.Approval) string { return described(card.ID, card.Summary) })
}

// watchApprovals deals with each pending request once, oldest first, until ctx ends.
func (a *app) watchApprovals(ctx context.Context) error {
	me, err := a.farm.Me(ctx)
	if err != nil {
		return err
	}
	if me.Scope != api.ScopeAdmin {
		return api.Errorf(api.CodeForbidden, "the token %s has the scope %s, and it takes admin to watch requests", me.Name, me.Scope)
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	// The socket is read apart, so that it lives on while a person thinks.
	changed := make(chan struct{}, 1)
	go func() {
		for event, err := range a.farm.Events(ctx) {
			if err != nil {
				stop(err)
			} else if (event.Type == api.EventHello || slices.Contains(event.Changed, api.TopicApprovals)) && len(changed) == 0 {
				changed <- struct{}{}
			}
		}
	}()
	a.notef("Waiting for requests. Ctrl-C stops.")
	for shown := map[string]bool{}; ; {
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		list, err := a.farm.Approvals(ctx, api.ApprovalPending, 2000)
		if err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		if a.json && len(list.Approvals) > 0 {
			return a.answer(list, nil)
		}
		for _, card := range slices.Backward(list.Approvals) {
			if shown[card.ID] {
				continue
			}
			switch shown[card.ID] = true; {
			case a.CanPrompt():
				if err := a.askApproval(ctx, card.ID); err != nil {
					return cmp.Or(context.Cause(ctx), err)
				}
			case a.quiet:
				a.Out.Linef("%s", card.ID)
			default:
				a.Out.Print(append(approvalCard(a.Out, card), term.Sprintf("  Answer with `sf approvals approve|deny %s`, or at %s", card.ID, card.Link))...)
			}
		}
	}
}
