package lease

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/outbound"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/failure"
	"github.com/superfarm/superfarm/internal/platform/store"
)

const (
	httpTimeout = 15 * time.Second
	maxAnswer   = 1 << 20
)

// Complete is a holder's claim that its work is done. The farm checks the proof itself,
// and the lease ends only if all of it holds. With checkOnly it goes on either way.
func (s *Service) Complete(ctx context.Context, caller *auth.Caller, id string, checkOnly bool) (api.Lease, error) {
	l, holdings, err := s.working(caller, id, 0)
	if err != nil {
		return api.Lease{}, err
	}
	if len(l.Proof) == 0 {
		return api.Lease{}, api.Errorf(api.CodeConflict, "the lease %s has no proof, so there is nothing to check; `sf lease release %[1]s` ends it", l.ID)
	}
	s.mu.Lock()
	already := l.proving
	l.proving = true
	s.mu.Unlock()
	if already {
		return api.Lease{}, api.Errorf(api.CodeBusy, "the proof of the lease %s is being checked; wait for that", l.ID)
	}
	defer s.attend(l)()
	ctx, cancel := l.hands.Bind(ctx)
	defer cancel(nil)
	verdict := s.judge(ctx, l, holdings)
	step := api.Step{Road: ownRoad, What: "check", Androids: chosenOf(holdings).IDs(), Error: shortfall(verdict)}
	if !checkOnly {
		step.What = "complete"
	}
	s.note(l, step, nil)

	s.mu.Lock()
	defer s.mu.Unlock()
	l.proving = false
	if s.lapse(l); l.State.Ended() {
		return api.Lease{}, l.over()
	}
	if l.Verdict = verdict; verdict.Proven && !checkOnly {
		s.end(l, api.LeaseCompleted, "", "its proof held")
		return s.view(l, nil), nil
	}
	s.keep(l)
	s.announce(l)
	if checkOnly {
		return s.view(l, nil), nil
	}
	return api.Lease{}, api.Errorf(api.CodeUnproven, "the lease %s stays open, since its proof does not hold: %s", l.ID, step.Error).With("findings", verdict.Findings)
}

// shortfall words the first finding that is against a proof, or returns "".
func shortfall(v *api.Verdict) string {
	for _, f := range v.Findings {
		switch {
		case f.OK:
		case f.Android == 0:
			return fmt.Sprintf("check %d: %s", f.Check, f.Detail)
		default:
			return fmt.Sprintf("check %d, on Android %d: %s", f.Check, f.Android, f.Detail)
		}
	}
	return ""
}

// judge makes every check, in order. One that cannot be made does not hold.
func (s *Service) judge(ctx context.Context, l *lease, holdings []*holding) *api.Verdict {
	v := &api.Verdict{Time: store.Now(), Proven: true}
	for i, c := range l.Proof {
		var found api.Results
		var run string
		switch {
		case c.URL != "":
			found.Results = map[int]api.Result{0: failure.Result(s.checkURL(ctx, l, c))}
		case c.Flow != "":
			found, run = s.checkFlow(ctx, l, holdings, c)
		default:
			found = each(holdings, func(h *holding) (detail string, err error) {
				err = s.opts.Farm.With(ctx, l.hands, h.ID, farm.Act, func(ctx context.Context, handle *farm.Handle) (err error) {
					detail, err = checkDevice(ctx, handle, c, l.Package)
					return err
				})
				return detail, err
			})
		}
		androids := chosenOf(holdings).IDs()
		if c.URL != "" {
			androids = []int{0}
		}
		for _, id := range androids {
			result := found.Results[id]
			v.Findings = append(v.Findings, api.Finding{Check: i + 1, Android: id, OK: result.OK, Detail: s.opts.Masker().Text(result.Detail), Task: run})
			v.Proven = v.Proven && result.OK
		}
	}
	return v
}

func checkDevice(ctx context.Context, h *farm.Handle, c api.ProofCheck, only string) (string, error) {
	if c.File != "" {
		// Hashed here, since a holder with a shell could have the device say anything.
		hash := sha256.New()
		if info, err := h.Device().Stat(ctx, c.File); err != nil {
			return "", err
		} else if !info.Mode.IsRegular() || info.Size > maxProofFile {
			return "", fmt.Errorf("%q is no plain file of at most %d MiB", c.File, maxProofFile>>20)
		}
		if _, err := h.Device().Pull(ctx, c.File, hash); err != nil {
			return "", err
		}
		if sum := hex.EncodeToString(hash.Sum(nil)); sum != c.SHA256 {
			return "", fmt.Errorf("%q has the SHA-256 %s", c.File, sum)
		}
		return "the file has that hash", nil
	}
	query, err := element.Parse(c.Element)
	if err != nil {
		return "", err
	}
	tree, err := h.Device().Dump(ctx)
	if err != nil {
		return "", err
	}
	// What a field holds proves nothing: the holder may have typed it.
	counts := func(n *uitree.Node) bool {
		return !n.Editable && (only == "" || n.Package == only && tree.Package() == only)
	}
	if !slices.ContainsFunc(query.EnabledOrNot().FindAll(tree), counts) {
		return "", fmt.Errorf("%s is not on the screen, outside of text fields", query)
	}
	return "the element is on the screen", nil
}

func (s *Service) checkFlow(ctx context.Context, l *lease, holdings []*holding, c api.ProofCheck) (_ api.Results, run string) {
	t, err := s.runs.Run(ctx, l.hands, api.RunRequest{
		Selector: chosenOf(holdings).Selector(), Name: proofFile, Text: c.Flow, Attend: new(false), SuiteOptions: api.SuiteOptions{Shard: new(false)},
	})
	if run = t.ID; err == nil {
		t, err = s.outcome(ctx, l.hands, run)
	}
	if err != nil {
		return each(holdings, func(*holding) (string, error) { return "", err }), run
	}
	return api.Results{Results: t.Results}, run
}

// checkURL never says what the answer held: the host is allowed to the farm, not to the holder.
func (s *Service) checkURL(ctx context.Context, l *lease, c api.ProofCheck) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, httpTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.ReplaceAll(c.URL, "{lease}", l.ID), nil)
	if err != nil {
		return "", err
	}
	reply, err := outbound.DoListed(req, s.opts.Config().Leases.ProofHosts)
	if err != nil {
		s.opts.Log.Info("the request of a proof failed", "lease", l.ID, "error", err)
		return "", errors.New("the request failed, or went to a host that leases.proof_hosts does not list")
	}
	defer reply.Body.Close()
	if want := cmp.Or(c.Status, http.StatusOK); reply.StatusCode != want {
		return "", fmt.Errorf("the answer's status is %d, not %d", reply.StatusCode, want)
	}
	body, err := io.ReadAll(io.LimitReader(reply.Body, maxAnswer))
	if err != nil || !bytes.Contains(body, []byte(c.Contains)) {
		return "", errors.New("the answer does not hold the text, or broke off")
	}
	return "the answer is as it should be", nil
}
