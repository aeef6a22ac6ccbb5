package cli

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	"github.com/superfarm/superfarm/internal/cli/term"
	"github.com/superfarm/superfarm/internal/platform/selector"
)

var leaseOfToken = regexp.MustCompile(`^([lL]\d+)\.`)

// isOwnLeaseOver reports whether err comes of a token in the environment whose lease has ended.
func isOwnLeaseOver(err error) bool {
	return api.CodeOf(err) == api.CodeLeaseEnded && leaseOfToken.MatchString(env(envToken))
}

func (a *app) leaseCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "lease",
		Short: "Have Androids to yourself for a while",
		Long: `While a lease lasts, its Androids take only its token, and afterwards they are
reset as their policy says: clean, unless "sf set" chose another. With that token
in $SUPERFARM_TOKEN, LEASE may be left out. For a farm on another machine, set
$SUPERFARM_URL and give a token of the scope operate.`,
		Example: `sf lease run tag:ci --count 2 -- ./gradlew connectedCheck
sf lease acquire all --ttl 1h
sf lease ls`,
	}, a.leaseAcquireCommand(), a.leaseRunCommand(), a.leaseListCommand(), &cobra.Command{
		Use:               "show [LEASE]",
		Short:             "Show a lease; with --wait, once it is active",
		Example:           "sf lease show l7\nsf lease show l7 --wait",
		ValidArgsFunction: a.firstWord(a.leaseWords),
		RunE: a.onLease(func(ctx context.Context, id string) error {
			var l api.Lease
			var err error
			if a.wait {
				l, err = a.farm.WaitLease(ctx, id, a.leaseProgress())
			} else {
				l, err = a.farm.Lease(ctx, id)
			}
			if err != nil {
				return err
			}
			return a.answer(api.LeaseAnswer{Lease: l}, func() { a.Out.Print(a.leaseLines(l)...) })
		}),
	},
		a.leaseChange("renew", "Tell the farm that a lease is still in use; its hard end stays", (*client.Client).RenewLease),
		a.leaseChange("release", "Give a lease's Androids back, or leave the queue", (*client.Client).ReleaseLease),
		a.leaseChange("complete", "End a lease if its proof holds; if not, it stays open", (*client.Client).CompleteLease),
		a.leaseCheckCommand(), a.leaseObserveCommand(), a.leaseActCommand(), a.leaseResetCommand(), a.leaseAttentionCommand(), a.leaseTrajectoryCommand(),
		a.leaseChange("revoke", "Take a lease away, as an admin", (*client.Client).RevokeLease),
		a.leaseChange("resume", "Hand a lease that needed attention back, as an admin", (*client.Client).ResumeLease),
		a.leaseReadmitCommand(), a.leaseUsageCommand())
}

// onLease runs a command whose first argument is a lease, or else the token's own.
func (a *app) onLease(do func(ctx context.Context, id string) error) func(*cobra.Command, []string) error {
	return a.online(func(ctx context.Context, args []string) error {
		id := optionalArg(args, 0, env(envToken))
		if match := leaseOfToken.FindStringSubmatch(id); match != nil {
			id = match[1] // a token is never put in a path
		} else if len(args) == 0 {
			return usagef("LEASE is missing; give its id, as `sf lease ls` shows it, or its token in $%s", envToken)
		}
		return do(ctx, id)
	})
}

func (a *app) leaseChange(verb, short string, change func(*client.Client, context.Context, string) (api.Lease, error)) *cobra.Command {
	return &cobra.Command{
		Use: verb + " [LEASE]", Short: short, Example: "sf lease " + verb + " l7", ValidArgsFunction: a.firstWord(a.leaseWords),
		RunE: a.onLease(func(ctx context.Context, id string) error {
			l, err := change(a.farm, ctx, id)
			if err != nil {
				return err
			}
			return a.answer(api.LeaseAnswer{Lease: l}, func() { a.donef("%s", leaseState(l)) })
		}),
	}
}

func leaseState(l api.Lease) string {
	switch l.State {
	case api.LeaseActive:
		return fmt.Sprintf("The lease %s has %s until %s", l.ID, androids(l.Androids), when(l.Expires))
	case api.LeaseQueued:
		return fmt.Sprintf("The lease %s is number %d in the queue: %s", l.ID, l.Position, l.Reason)
	case api.LeasePreparing:
		return fmt.Sprintf("The Androids of the lease %s are being made ready", l.ID)
	case api.LeaseAttention:
		return fmt.Sprintf("The lease %s waits for the farm's owner: %s", l.ID, l.Reason)
	}
	return fmt.Sprintf("The lease %s is over: %s", l.ID, l.Reason)
}

// leaseProgress says each new thing that a lease waits for.
func (a *app) leaseProgress() func(api.Lease) {
	var said string
	return func(l api.Lease) {
		if now := leaseState(l); now != said {
			said = now
			a.notef("%s.", now)
		}
	}
}

func (a *app) leaseLines(l api.Lease) []term.Styled {
	lines := []term.Styled{term.Sprintf("%s.", leaseState(l))}
	add := func(name, value string) {
		if value != "" {
			lines = append(lines, term.Sprintf("  %-9s %s", name+":", value))
		}
	}
	add("Asked by", l.Owner)
	add("For", askedFor(l))
	add("Note", l.Note)
	if !l.RenewBy.IsZero() {
		add("Renew by", when(l.RenewBy))
	}
	if !l.Granted.IsZero() {
		add("Used", fmt.Sprintf("%.1f device-minutes", l.Minutes))
	}
	if len(l.Proof) > 0 {
		add("Proof", count(len(l.Proof), "check"))
	}
	return append(lines, verdictLines(a.Out, l.Verdict)...)
}

func verdictLines(out *term.Output, v *api.Verdict) (lines []term.Styled) {
	if v == nil {
		return nil
	}
	for _, f := range v.Findings {
		mark, where := out.Paint(term.Red, "✗"), ""
		if f.OK {
			mark = out.Paint(term.Green, "✓")
		}
		if f.Android != 0 {
			where = fmt.Sprintf(", Android %d", f.Android)
		}
		lines = append(lines, term.Sprintf("  %s check %d%s: %s", mark, f.Check, where, f.Detail))
	}
	return lines
}

func askedFor(l api.Lease) string {
	switch {
	case l.Session != "":
		return "the app " + l.Session
	case l.From != "":
		return fmt.Sprintf("%d from %s", l.Count, l.From)
	case l.Selector == "" || strings.HasPrefix(l.Selector, "uid:"):
		return fmt.Sprint(l.Count)
	}
	return fmt.Sprintf("%d of %s", l.Count, l.Selector)
}

func (a *app) leaseListCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use: "ls", Aliases: []string{"list"}, Short: "List who has what, and the queue",
		Long:    "An admin sees every lease, and any other token its own.",
		Example: "sf lease ls\nsf lease ls --all",
		RunE: a.online(func(ctx context.Context, _ []string) error {
			list, err := a.farm.Leases(ctx, all)
			if err != nil {
				return err
			}
			return a.answer(list, func() {
				headings := []string{"ID", "STATE", "ASKED BY", "FOR", "ANDROIDS", "LEFT", "NOTE"}
				listing(a, list.Leases, "No leases. Ask for one with `sf lease acquire`.", headings, func(l api.Lease) []any {
					state, left := string(l.State), "-"
					if l.Position > 0 {
						state += fmt.Sprintf(" (%d)", l.Position)
					} else if l.State.Holds() {
						left = max(0, time.Until(l.Expires)).Round(time.Second).String()
					}
					return []any{l.ID, state, l.Owner, askedFor(l), orDash(selector.Of(l.Androids)), left, strings.Trim(l.Note+"; "+l.Reason, "; ")}
				})
			})
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "also those that have ended")
	return cmd
}

func (a *app) leaseReadmitCommand() *cobra.Command {
	var request api.ReadmitRequest
	var yes bool
	cmd := &cobra.Command{
		Use: "readmit ID", Short: "Try again the reset of an Android that was set aside",
		Long:    "The reset removes what was added since the lease began, by anyone. For a phone\nit therefore asks first, and without a terminal to ask on it needs --yes.",
		Example: "sf lease readmit 3\nsf lease readmit 3 --as-is",
		RunE: a.quick(func(ctx context.Context, args []string) (api.Results, error) {
			if !yes && !request.AsIs {
				if err := a.confirmReadmit(ctx, atoi(args[0])); err != nil {
					return api.Results{}, err
				}
			}
			return a.farm.Readmit(ctx, atoi(args[0]), request)
		}),
	}
	cmd.Flags().BoolVar(&request.AsIs, "as-is", false, "take it with whatever its last holder left on it")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return cmd
}

// confirmReadmit asks about a phone, which its owner may have used since it was set aside.
func (a *app) confirmReadmit(ctx context.Context, id int) error {
	in, err := a.farm.Instance(ctx, id)
	if err != nil || in.Runtime != api.RuntimePhone || in.Lease == nil || in.Lease.State != api.TenancySetAside {
		return err
	}
	loss := fmt.Sprintf("every app and file added to Android %d since the lease %s began, yours too", id, term.Clean(in.Lease.Lease))
	if !a.CanPrompt() {
		return usagef("this removes %s; add --yes, or --as-is to keep them", loss)
	}
	agreed, err := a.Confirm("Remove " + loss + "?")
	if err == nil && !agreed {
		err = errors.New("nothing was removed; --as-is takes it as it is")
	}
	return err
}

func (a *app) leaseUsageCommand() *cobra.Command {
	return &cobra.Command{
		Use: "usage", Short: "Show this month's device-minutes", Example: "sf lease usage",
		RunE: a.online(func(ctx context.Context, _ []string) error {
			usage, err := a.farm.LeaseUsage(ctx)
			if err != nil {
				return err
			}
			return a.answer(usage, func() {
				listing(a, usage.Tokens, "No lease has been granted in "+usage.Month+".", []string{"TOKEN", "USED", "RESERVED"}, func(u api.TokenUsage) []any {
					return []any{u.Name, fmt.Sprintf("%.1f", u.Minutes), fmt.Sprintf("%.1f", u.Reserved)}
				})
				if usage.Budget > 0 {
					a.notef("The farm's budget for %s is %.0f device-minutes.", usage.Month, usage.Budget)
				}
				if usage.TokenBudget > 0 {
					a.notef("Each token's budget is %.0f.", usage.TokenBudget)
				}
			})
		}),
	}
}

func (a *app) leaseWords(ctx context.Context) []string { return a.someLeaseWords(ctx, false) }

func (a *app) someLeaseWords(ctx context.Context, all bool) []string {
	list, _ := a.farm.Leases(ctx, all) // without an answer there is nothing to offer
	return wordsOf(list.Leases, func(l api.Lease) string { return described(l.ID, l.Owner) })
}

// tenancyNote says who has an Android.
func tenancyNote(t *api.Tenancy) string {
	switch t.State {
	case api.TenancyLeased:
		return fmt.Sprintf("leased to %s as %s", t.Owner, t.Lease)
	case api.TenancyAttention:
		return strings.TrimSuffix(fmt.Sprintf("its lease %s needs attention: %s", t.Lease, t.Reason), ": ")
	case api.TenancyResetting:
		return "being reset for the lease " + t.Lease
	case api.TenancySetAside:
		return strings.TrimSuffix("set aside: "+t.Reason, ": ")
	}
	return "kept for a signed-in app"
}
