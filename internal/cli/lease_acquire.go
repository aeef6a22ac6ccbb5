package cli

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	"github.com/superfarm/superfarm/internal/cli/term"
)

const (
	envLease = "SUPERFARM_LEASE"
	// runHeartbeat is how soon the lease of a command that was killed ends, in seconds.
	runHeartbeat = 30
)

// leaseFlags are the terms of a lease, as typed.
type leaseFlags struct {
	api.LeaseTerms
	ttl, heartbeat seconds
	waitFor        string
	proof          []string
}

func (a *app) addLeaseFlags(cmd *cobra.Command, f *leaseFlags) {
	flags := cmd.Flags()
	f.Count = 1
	flags.VarP(upTo(&f.Count, 1000), "count", "n", "how many Androids; it gets all of them or none")
	flags.Var(&f.ttl, "ttl", "its hard end, from the grant (default leases.ttl_seconds)")
	flags.Var(&f.heartbeat, "heartbeat", "it also ends after so long without a request (default leases.heartbeat_seconds; 30 for run)")
	flags.StringVar(&f.waitFor, "wait-for", "10m", "how long it may wait in the queue, as a `TIME`; 0 for not at all")
	flags.StringVar(&f.Note, "note", "", "a line of `TEXT` on what it is for")
	flags.StringArrayVar(&f.proof, "proof", nil, "a `CHECK` that completing it takes: element=E, flow=FILE, file=PATH:SHA256, url=URL, or JSON; repeatable")
	flags.StringVar(&f.Where.AndroidVersion, "android", "", "only Androids of this `VERSION`")
	flags.IntVar(&f.Where.MinSDK, "min-sdk", 0, "only those of at least this SDK `LEVEL`")
	flags.StringVar(&f.Where.ABI, "abi", "", "only those that run this `ABI`")
	flags.StringVar(&f.Where.Model, "model", "", "only those whose model has this `TEXT`")
	flags.StringVar(&f.Where.Runtime, "runtime", "", "only those of this `RUNTIME`")
	flags.StringVar(&f.From, "from", "", "have Androids made from a `SNAPSHOT`, and deleted afterwards")
	completeFlag(cmd, "from", a.liveWords(a.snapshotWords))
	completeFlag(cmd, "runtime", a.liveWords(func(ctx context.Context) []string {
		return slices.Compact(slices.Sorted(slices.Values(wordsOf(a.allInstances(ctx), func(in api.Instance) string { return term.Clean(in.Runtime) }))))
	}))
}

func (a *app) leaseTerms(ctx context.Context, f *leaseFlags, selector string) (api.LeaseTerms, error) {
	terms := f.LeaseTerms
	terms.Selector, terms.TTL, terms.Heartbeat = selector, float64(f.ttl), float64(f.heartbeat)
	var wait seconds
	if d, err := time.ParseDuration(f.waitFor); err != nil || d != 0 {
		if err := wait.Set(f.waitFor); err != nil {
			return terms, usagef("--wait-for takes 0 or a time such as 90s or 10m, not %q", f.waitFor)
		}
	}
	terms.WaitFor = new(float64(wait))
	for _, text := range f.proof {
		checks, err := a.readProof(ctx, strings.TrimSpace(text))
		if err != nil {
			return terms, err
		}
		terms.Proof = append(terms.Proof, checks...)
	}
	return terms, nil
}

func (a *app) leaseAcquireCommand() *cobra.Command {
	var flags leaseFlags
	cmd := &cobra.Command{
		Use:   "acquire [SELECTOR]",
		Short: "Wait for Androids, and print the token that reaches them",
		Long: `The token is shown this once. Give it to commands in $SUPERFARM_TOKEN; each of
them counts as a heartbeat. With --no-wait it prints the token while still queued.

  T=$(sf lease acquire all) && SUPERFARM_TOKEN=$T sf ls`,
		Example: `sf lease acquire tag:qa --count 2 --ttl 1h
sf lease acquire --android 14 --proof element=Saved --json
sf lease acquire --session shop`,
		RunE: a.online(func(ctx context.Context, args []string) error {
			terms, err := a.leaseTerms(ctx, &flags, optionalArg(args, 0, ""))
			if err != nil {
				return err
			}
			var l api.Lease
			if a.noWait {
				l, err = a.farm.RequestLease(ctx, terms)
			} else {
				l, err = a.farm.AcquireLease(ctx, terms, a.leaseProgress())
			}
			if err != nil {
				return err
			}
			return a.answer(api.LeaseAnswer{Lease: l}, func() {
				a.notef("%s. Its token, for $%s, is shown this once:", leaseState(l), envToken)
				a.Out.Text(l.Token + "\n")
			})
		}),
	}
	a.addLeaseFlags(cmd, &flags)
	cmd.Flags().StringVar(&flags.Session, "session", "", "get a handle on the signed-in app `NAME`, as \"sf broker ls\" lists it")
	completeFlag(cmd, "session", a.liveWords(a.lentWords))
	return cmd
}

func (a *app) leaseRunCommand() *cobra.Command {
	var flags leaseFlags
	cmd := &cobra.Command{
		Use:   "run [SELECTOR] -- ARGV...",
		Short: "Run a command with adb access to leased Androids, and release them",
		Long: `The command's adb sees only the lease's Androids, through the farm's API, so the
farm may be on another machine. It also gets $SUPERFARM_LEASE, and the lease's token
in $SUPERFARM_TOKEN. The exit status is the command's. With --proof, a command that
succeeds completes the lease, and the status is 1 if the proof does not hold.`,
		Example: `sf lease run tag:ci --count 2 -- ./gradlew connectedCheck
sf lease run all --android 14 -- adb shell getprop ro.product.model`,
		Args: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); dash < 0 || dash > 1 || dash == len(args) {
				return usagef("give a selector, then --, then the command")
			} else if dash == 1 {
				return param{name: "SELECTOR"}.check(args[0])
			}
			return nil
		},
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return a.completeSelector(cmd, args, typed)
			}
			return nil, cobra.ShellCompDirectiveDefault
		},
	}
	cmd.RunE = a.online(func(ctx context.Context, args []string) error {
		argv := args[cmd.ArgsLenAtDash():]
		terms, err := a.leaseTerms(ctx, &flags, optionalArg(args[:cmd.ArgsLenAtDash()], 0, ""))
		if err != nil {
			return err
		}
		if err := a.checkADBRun(argv); err != nil {
			return err
		}
		if terms.Heartbeat == 0 {
			terms.Heartbeat = runHeartbeat
		}
		l, err := a.farm.AcquireLease(ctx, terms, a.leaseProgress())
		if err != nil {
			return err
		}
		a.notef("%s.", leaseState(l))
		return a.runLeased(ctx, l, argv)
	})
	a.addLeaseFlags(cmd, &flags)
	return cmd
}

// runLeased runs a command while its lease lasts, and ends the lease.
func (a *app) runLeased(ctx context.Context, l api.Lease, argv []string) error {
	holder := a.farm.WithToken(l.Token)
	held, lost := context.WithCancelCause(ctx)
	var beating sync.WaitGroup
	beating.Go(func() { lost(beat(held, holder, l)) })
	err := a.runWithADB(held, holder, l.Androids, argv, []string{envURL + "=" + a.farm.URL(), envToken + "=" + l.Token, envLease + "=" + l.ID})
	if err == nil && len(l.Proof) > 0 {
		_, err = holder.CompleteLease(ctx, l.ID)
	}
	lost(nil)
	beating.Wait()

	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	end, failed := a.farm.ReleaseLease(leaving, l.ID)
	switch {
	case failed != nil:
		a.warnf("the lease %s was not released, and ends by itself within %.0f seconds: %v", l.ID, l.Heartbeat, failed)
	case end.State == api.LeaseReleased && api.CodeOf(err) == api.CodeUnproven: // whose words are that it stays open
		a.Err.Print(verdictLines(a.Err, end.Verdict)...)
		failure := describe(err)
		failure.Message = "the command succeeded, but the proof does not hold; the lease " + l.ID + " is released"
		return failure
	case end.State == api.LeaseCompleted:
		a.notef("%s.", leaseState(end))
		if api.CodeOf(err) == api.CodeLeaseEnded { // the command completed it itself
			return nil
		}
	case end.State != api.LeaseReleased:
		return api.Errorf(api.CodeLeaseEnded, "the lease %s ended under the command: %s", l.ID, end.Reason)
	}
	return err
}

// beat keeps a lease alive until ctx ends, or says that it was taken away. A daemon that is away may come back in time.
func beat(ctx context.Context, holder *client.Client, l api.Lease) error {
	patience := time.Duration(l.Heartbeat * float64(time.Second))
	every := min(patience/4, 2*time.Second)
	for ; ctx.Err() == nil; pause(ctx, every) {
		// To read it counts as well, and leaves no line in the audit log.
		asking, cancel := context.WithTimeout(ctx, max(patience/3, 5*time.Second)) // a connection that hangs must not cost the lease
		_, err := holder.Lease(asking, l.ID)
		cancel()
		e, refused := errors.AsType[*api.Error](err)
		switch {
		case refused && e.Code == api.CodeUnauthorized: // to insist would get this address locked out
			return api.Errorf(api.CodeLeaseEnded, "the farm no longer knows the lease %s", l.ID)
		case !refused || e.Code != api.CodeLeaseEnded:
		case e.Detail["state"] == string(api.LeaseCompleted) || e.Detail["state"] == string(api.LeaseReleased):
			<-ctx.Done() // the command ended it, and may finish
		default:
			return err
		}
	}
	return nil
}
