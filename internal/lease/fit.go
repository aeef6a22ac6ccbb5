package lease

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/selector"
)

// fitting returns the Androids that could serve a lease once they are free. If they are too few, it also says why. It needs s.mu.
func (s *Service) fitting(l *lease, offers []farm.Offer) (fit []farm.Offer, shortfall string) {
	barred := map[string][]int{}
	for _, o := range offers {
		if !s.asksFor(l, o) {
			continue
		}
		if why := s.bar(l, o); why != "" {
			barred[why] = append(barred[why], o.ID)
		} else {
			fit = append(fit, o)
		}
	}
	if len(fit) >= l.Count {
		return fit, ""
	}
	parts := []string{fmt.Sprintf("the request is for %d, and %d of the Androids that this token reaches could serve it", l.Count, len(fit))}
	for _, why := range slices.Sorted(maps.Keys(barred)) {
		parts = append(parts, selector.Of(barred[why])+": "+why)
	}
	if len(barred) == 0 {
		parts = append(parts, "`sf ls` lists them")
	}
	return fit, strings.Join(parts, "; ")
}

func (s *Service) asksFor(l *lease, o farm.Offer) bool {
	if l.Session != "" {
		one := s.sessions[key(l.Session)]
		return one != nil && one.UID == o.UID
	}
	return l.requester.Reaches(o.ID) && l.among.Matches(selector.Candidate{ID: o.ID, UID: o.UID, Running: o.Runs, Tags: o.Tags})
}

// bar says why an Android that was asked for will not do, or returns "".
func (s *Service) bar(l *lease, o farm.Offer) string {
	switch h := s.holdings[o.UID]; {
	case h != nil && h.Made:
		return "made for another lease"
	case h != nil && h.Aside != "":
		return "set aside, until an admin runs `sf lease readmit`"
	case l.Session == "" && s.brokered(o.UID):
		return "kept for a signed-in app"
	case !o.Runs && o.Busy == "" && h == nil:
		return "not running, until `sf start`"
	case o.Probe.Root:
		return "its adbd runs as root, which no holder gets"
	}
	return mismatch(l.Where, o)
}

// mismatch names the first property that an Android lacks. One that has not booted yet may have any that only it can tell.
func mismatch(want api.Properties, o farm.Offer) string {
	isVersion := func(have string) bool { return strings.HasPrefix(have+".", want.AndroidVersion+".") }
	switch told := o.Probe.SDK != 0 || o.State == api.StateBooted; {
	case want.Runtime != "" && !strings.EqualFold(want.Runtime, o.Runtime):
		return "the runtime is " + o.Runtime
	case !told:
		return ""
	case want.AndroidVersion != "" && !isVersion(o.AndroidVersion) && !isVersion(o.Probe.Release):
		return fmt.Sprintf("the version is %.32q", o.AndroidVersion)
	case o.Probe.SDK < want.MinSDK:
		return fmt.Sprintf("the SDK level is %d", o.Probe.SDK)
	case want.ABI != "" && !slices.Contains(o.Probe.ABIs, strings.ToLower(want.ABI)):
		return fmt.Sprintf("the ABIs are %.80q", strings.Join(o.Probe.ABIs, ", "))
	case !strings.Contains(strings.ToLower(o.Model), strings.ToLower(want.Model)):
		return fmt.Sprintf("the model is %.64q", o.Model)
	}
	return ""
}
