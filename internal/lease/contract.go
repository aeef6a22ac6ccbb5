package lease

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/automation/outbound"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

const (
	maxChecks    = 8
	maxProofFlow = 64 << 10
	maxProofText = 2000
	maxProofFile = 1 << 30
	// proofFile is what errors and reports call a proof's flow.
	proofFile = "proof.yaml"
)

var sha256Hex = regexp.MustCompile(`^[0-9a-f]{64}$`)

// checkContract returns a proof in one spelling, or refuses one that could not be checked.
func (s *Service) checkContract(caller *auth.Caller, t api.LeaseTerms) ([]api.ProofCheck, error) {
	if len(t.Proof) > maxChecks {
		return nil, api.Errorf(api.CodeBadContract, "proof: it has %d checks, and the limit is %d", len(t.Proof), maxChecks)
	}
	proof := slices.Clone(t.Proof)
	for i := range proof {
		c := &proof[i]
		c.SHA256 = strings.ToLower(strings.TrimSpace(c.SHA256))
		err := checkForm(*c, s.opts.Config().Leases.ProofHosts)
		switch {
		case err != nil:
		case t.Session != "" && (c.Flow != "" || c.File != ""):
			err = errors.New("a flow or a file would reach past the session's app; use an element or a url")
		case c.Flow != "" && caller.IsLent():
			err = errors.New("a flow would act without approval; use an element, a file or a url")
		case c.Flow != "":
			err = s.runs.CheckText(proofFile, c.Flow)
		}
		if err != nil {
			return nil, api.Errorf(api.CodeBadContract, "proof, check %d: %v", i+1, err)
		}
	}
	return proof, nil
}

func checkForm(c api.ProofCheck, hosts []string) error {
	kinds := slices.DeleteFunc([]string{c.Element, c.Flow, c.File, c.URL}, func(text string) bool { return text == "" })
	switch {
	case len(kinds) != 1:
		return errors.New("give one of element, flow, file and url")
	case len(c.Flow) > maxProofFlow || max(len(c.Element), len(c.File), len(c.URL), len(c.Contains)) > maxProofText:
		return fmt.Errorf("a flow has %d KiB at most, and any other part %d bytes", maxProofFlow>>10, maxProofText)
	case c.File == "" && c.SHA256 != "", c.URL == "" && (c.Status != 0 || c.Contains != ""):
		return errors.New("sha256 goes with file, and status and contains with url")
	case c.Element != "":
		_, err := element.Parse(c.Element)
		return err
	case c.File != "" && !sha256Hex.MatchString(c.SHA256):
		return errors.New("a file needs its sha256, as 64 hexadecimal digits")
	case c.File != "":
		return device.CheckRemote(c.File)
	case c.Flow != "":
		return nil
	case c.Status != 0 && (c.Status < 200 || c.Status > 599):
		return errors.New("status is from 200 to 599")
	}
	u, err := url.Parse(strings.ReplaceAll(c.URL, "{lease}", "l1"))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil {
		return errors.New("url must start with https:// or http:// and a host, with no login")
	}
	if outbound.Listed(hosts, u) != nil {
		return fmt.Errorf("the farm may not ask %.100q; an admin can add it to the setting leases.proof_hosts", u.Host)
	}
	return nil
}
