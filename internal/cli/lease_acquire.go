package cli

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

const (
	envLease = "SUPERFARM_LEASE"
	// runHeartbeat is how soon the lease of a command that was killed ends, in seconds.
	runHeartbeat  = 30
	maxProofBytes = 1 << 20
)

// leaseFlags are the terms of a lease, as typed.
type leaseFlags struct {
	api.LeaseTerms
	ttl, heartbeat seconds
	waitFor        string
	proof          []string
}

func (f *leaseFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	f.Count = 1
	flags.VarP(upTo(&f.Count, 1000), "count", "n", "how many Androids; it gets all of them or none")
	flags.Var(&f.ttl, "ttl", "its hard end, from the grant (default leases.ttl_seconds)")
	flags.Var(&f.heartbeat, "heartbeat", "it also ends after so long without a request")
	flags.StringVar(&f.waitFor, "wait-for", "10m", "how long it may wait in the queue, as a `TIME`; 0 for not at all")
	flags.StringVar(&f.Note, "note", "", "a line of `TEXT` on what it is for")
	flags.StringArrayVar(&f.proof, "proof", nil, "a `CHECK` that completing it takes: element=E, flow=FILE, file=PATH:SHA256, url=URL, or JSON; repeatable")
	flags.StringVar(&f.Where.AndroidVersion, "android", "", "only Androids of this `VERSION`")
	flags.IntVar(&f.Where.MinSDK, "min-sdk", 0, "only those of at least this SDK `LEVEL`")
	flags.StringVar(&f.Where.ABI, "abi", "", "only those that run this `ABI`")
	flags.StringVar(&f.Where.Model, "model", "", "only those whose model has this `TEXT`")
	flags.StringVar(&f.Where.Runtime, "runtime", "", "only those of this `RUNTIME`")
	flags.StringVar(&f.From, "from", "", "have Androids made from a `SNAPSHOT`, and deleted afterwards")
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

// readProof reads one value of --proof.
func (a *app) readProof(ctx context.Context, text string) ([]api.ProofCheck, error) {
	kind, value, _ := strings.Cut(text, "=")
	switch strings.ToLower(kind) {
	case "element":
		return []api.ProofCheck{{Element: value}}, nil
	case "url":
		return []api.ProofCheck{{URL: value}}, nil
	case "file":
		if at := strings.LastIndexByte(value, ':'); at >= 0 {
			return []api.ProofCheck{{File: value[:at], SHA256: value[at+1:]}}, nil
		}
		return []api.ProofCheck{{File: value}}, nil
	case "flow":
		flow, err := a.readInput(ctx, value, maxProofBytes)
		return []api.ProofCheck{{Flow: string(textfile.Decode(flow))}}, err
	}
	if strings.HasSuffix(strings.ToLower(text), ".json") {
		data, err := a.readInput(ctx, text, maxProofBytes)
		if err != nil {
			return nil, err
		}
		text = strings.TrimSpace(string(textfile.Decode(data)))
	} else if !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "[") {
		return nil, api.Errorf(api.CodeBadContract, "--proof takes element=E, flow=FILE, file=PATH:SHA256, url=URL, JSON or a .json file, not %.60q", text)
	}
	return parseChecks(text)
}

// parseChecks reads one check or a list. A field that is misspelt would weaken the proof, so it is refused.
func parseChecks(text string) (checks []api.ProofCheck, err error) {
	if strings.HasPrefix(text, "{") {
		text = "[" + text + "]"
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err = decoder.Decode(&checks); err == nil && (len(checks) == 0 || !json.Valid([]byte(text))) {
		err = errors.New("it is not one list of checks")
	}
	if err != nil {
		return nil, api.Errorf(api.CodeBadContract, `--proof: %v; give checks such as {"element": "Saved"} or {"url": "…", "contains": "…"}`, err)
	}
	return checks, nil
}

func (a *app) leaseAcquireCommand() *cobra.Command {
	var flags leaseFlags
	cmd := &cobra.Command{
		Use:   "acquire [SELECTOR]",
		Short: "Wait for Androids, and print the token that reaches them",
		Long: `The token is shown this once. Give it to commands in $SUPERFARM_TOKEN; each of
them counts as a heartbeat. With --no-wait it prints the lease while still queued.`,
		Example: `export SUPERFARM_TOKEN=$(sf lease acquire tag:qa --count 2 --ttl 1h)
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
	flags.add(cmd)
	cmd.Flags().StringVar(&flags.Session, "session", "", "get a handle on the signed-in app `NAME`, as \"sf broker ls\" lists it")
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
	flags.add(cmd)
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
	every := min(time.Duration(l.Heartbeat*float64(time.Second))/4, 2*time.Second)
	for ; ctx.Err() == nil; pause(ctx, every) {
		// To read it counts as well, and leaves no line in the audit log.
		_, err := holder.Lease(ctx, l.ID)
		e, refused := errors.AsType[*api.Error](err)
		switch {
		case !refused || e.Code != api.CodeLeaseEnded:
		case e.Detail["state"] == string(api.LeaseCompleted) || e.Detail["state"] == string(api.LeaseReleased):
			<-ctx.Done() // the command ended it, and may finish
		default:
			return err
		}
	}
	return nil
}
