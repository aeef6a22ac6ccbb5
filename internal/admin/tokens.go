package admin

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

const (
	day        = 24 * time.Hour
	maxTTL     = 3650 * day
	defaultTTL = "90d"
	never      = "never"
)

// CreateToken makes a named token.
func (s *Service) CreateToken(ctx context.Context, caller *auth.Caller, req api.TokenRequest) (api.NewToken, error) {
	terms, err := s.Terms(caller, req.Name, req.Scope, req.Androids, cmp.Or(req.TTL, defaultTTL))
	if err != nil {
		return api.NewToken{}, err
	}
	defer s.Events.Changed(api.TopicTokens)
	return s.Authority.CreateToken(ctx, caller, terms)
}

// RevokeToken removes a named token.
func (s *Service) RevokeToken(ctx context.Context, caller *auth.Caller, name string) (api.Grant, error) {
	defer s.Events.Changed(api.TopicTokens)
	return s.Authority.RevokeToken(ctx, caller, name)
}

// Terms resolves the selector now, for good: were it kept, whoever may tag an
// Android could widen a grant.
func (s *Service) Terms(caller *auth.Caller, name string, scope api.Scope, selector, ttl string) (terms auth.Terms, err error) {
	if err := caller.Require(api.ScopeAdmin, "grant access"); err != nil {
		return terms, err
	}
	terms = auth.Terms{Name: name, Scope: scope}
	if terms.TTL, err = parseTTL(ttl); err != nil {
		return terms, err
	}
	if selector != "" && !strings.EqualFold(strings.TrimSpace(selector), "all") {
		chosen, err := s.Farm.Pick(caller, selector)
		if err != nil {
			return terms, err
		}
		terms.Androids = chosen.IDs()
	}
	return terms, nil
}

// parseTTL reads seconds, days such as 30d, or a duration such as 1h30m. It
// returns 0 for never.
func parseTTL(text string) (time.Duration, error) {
	word := strings.ToLower(strings.TrimSpace(text))
	if word == never {
		return 0, nil
	}
	number, unit := word, time.Second
	if days, ok := strings.CutSuffix(word, "d"); ok {
		number, unit = days, day
	}
	ttl, _ := time.ParseDuration(word)
	if n, err := strconv.ParseFloat(number, 64); err == nil && n > 0 && n*float64(unit) <= float64(maxTTL) {
		ttl = time.Duration(n * float64(unit))
	}
	if ttl < time.Second || ttl > maxTTL {
		return 0, api.Errorf(api.CodeValidation, "ttl: %.40q is not a time from 1s to %dd, such as 90m, 12h or 30d, nor %s", text, maxTTL/day, never)
	}
	return ttl, nil
}
