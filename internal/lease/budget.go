package lease

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// An account is a token's month.
type account struct{ month, token string }

func monthOf(t time.Time) string { return t.UTC().Format("2006-01") }

func (l *lease) account() account { return account{monthOf(l.Granted), l.Owner} }

// most returns the device-minutes that a lease takes if it runs to its end.
func (l *lease) most() float64 { return float64(l.Count) * l.TTL / 60 }

// minutes returns the device-minutes that a lease has taken.
func (l *lease) minutes() float64 {
	if l.Granted.IsZero() {
		return 0
	}
	return max(0, min(l.most(), float64(l.Count)*cmp.Or(l.Ended, time.Now()).Sub(l.Granted).Minutes()))
}

// usage returns this month's, by token. It needs s.mu.
func (s *Service) usage() map[string]api.TokenUsage {
	month, all := monthOf(time.Now()), map[string]api.TokenUsage{}
	for a, minutes := range s.used {
		if a.month == month {
			all[a.token] = api.TokenUsage{Name: a.token, Minutes: minutes}
		}
	}
	for _, l := range s.leases {
		if l.State == api.LeasePreparing || l.State.Holds() && monthOf(l.Granted) == month {
			u := all[l.Owner]
			u.Name, u.Reserved = l.Owner, u.Reserved+l.most()
			all[l.Owner] = u
		}
	}
	return all
}

// affordable refuses a lease that a budget has no room for, or says that it has to wait for what others may leave over.
// A lease counts in full until it ends, so no budget is ever overdrawn. awaited has the budgets for which a request
// ahead of it waits, by token and with "" for the farm's: small ones would otherwise starve a large one. It needs s.mu.
func (s *Service) affordable(l *lease, awaited map[string]bool) (why string, _ error) {
	cfg := s.opts.Config().Leases
	if cfg.MonthlyMinutes == 0 && cfg.MonthlyMinutesPerToken == 0 {
		return "", nil
	}
	usage := s.usage()
	var whole api.TokenUsage
	for _, u := range usage {
		whole.Minutes, whole.Reserved = whole.Minutes+u.Minutes, whole.Reserved+u.Reserved
	}
	var short *string // the first budget that holds it up
	for _, b := range []struct {
		api.TokenUsage
		limit               int
		key, whose, setting string
	}{
		{usage[l.Owner], cfg.MonthlyMinutesPerToken, l.Owner, "its token's", "leases.monthly_minutes_per_token"},
		{whole, cfg.MonthlyMinutes, "", "the farm's", "leases.monthly_minutes"},
	} {
		switch left := float64(b.limit) - b.Minutes; {
		case b.limit == 0:
		case l.most() > left:
			return "", api.Errorf(api.CodeBudgetSpent, "this lease may take %.1f device-minutes, and %s budget has %.1f left this month; ask for fewer Androids or a shorter ttl, or have an admin raise %s",
				l.most(), b.whose, math.Floor(max(0, left)*10)/10, b.setting)
		case short == nil && (awaited[b.key] || l.most() > left-b.Reserved):
			short, why = &b.key, fmt.Sprintf("other leases may yet take the rest of %s budget", b.whose)
		}
	}
	if short != nil {
		awaited[*short] = true
	}
	return why, nil
}

// Usage returns this month's device-minutes: every token's for an admin, and otherwise the caller's.
func (s *Service) Usage(caller *auth.Caller) (api.LeaseUsage, error) {
	if err := caller.Require(api.ScopeRead, "read the usage of leases"); err != nil {
		return api.LeaseUsage{}, err
	}
	cfg := s.opts.Config().Leases
	answer := api.LeaseUsage{Month: monthOf(time.Now()), Budget: float64(cfg.MonthlyMinutes), TokenBudget: float64(cfg.MonthlyMinutesPerToken), Tokens: []api.TokenUsage{}}
	s.mu.Lock()
	defer s.mu.Unlock()
	usage := s.usage()
	for _, name := range slices.Sorted(maps.Keys(usage)) {
		if caller.Has(api.ScopeAdmin) || name == caller.Name() {
			answer.Tokens = append(answer.Tokens, usage[name])
		}
	}
	return answer, nil
}
