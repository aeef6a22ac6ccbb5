package oauth

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"net/http"
	"regexp"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/store"
)

var verifierShape = regexp.MustCompile(`^[A-Za-z0-9._~-]{43,128}$`)

// Exchange trades a code or a refresh token for a new pair of tokens.
func (s *Service) Exchange(ctx context.Context, req api.OAuthExchange) (api.OAuthTokens, error) {
	if err := s.enabled(); err != nil {
		return api.OAuthTokens{}, err
	}
	trade := s.redeem
	switch req.GrantType {
	case "authorization_code":
	case "refresh_token":
		trade = s.refresh
	default:
		return api.OAuthTokens{}, refuse("unsupported_grant_type", "grant_type must be authorization_code or refresh_token")
	}
	if _, err := s.client(ctx, req.ClientID); err != nil {
		return api.OAuthTokens{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return trade(context.WithoutCancel(ctx), req)
}

// proves reports whether verifier is the one that a PKCE challenge was made of.
func proves(verifier, challenge string) bool {
	sum := sha256.Sum256([]byte(verifier))
	return verifierShape.MatchString(verifier) && base64.RawURLEncoding.EncodeToString(sum[:]) == challenge
}

func (s *Service) redeem(ctx context.Context, req api.OAuthExchange) (none api.OAuthTokens, _ error) {
	c := s.codes[auth.Digest(req.Code)]
	switch {
	case c == nil || c.over() || c.client != req.ClientID || s.Admin.Authority.Recheck(c.by) != nil:
		return none, refuse("invalid_grant", "that code is wrong or too old; ask for consent again")
	case req.RedirectURI != "" && req.RedirectURI != c.redirect:
		return none, refuse("invalid_grant", "redirect_uri is not the one that the code was sent to")
	case !proves(req.CodeVerifier, c.challenge):
		return none, refuse("invalid_grant", "code_verifier does not fit the code's challenge")
	case c.used:
		err := s.endWhere(ctx, "code used twice", func(g grant) bool { return g.Name == c.terms.Name })
		return none, errors.Join(refuse("invalid_grant", "that code was used before, so what it gave is revoked; ask for consent again"), err)
	}
	c.used = true
	if err := s.endWhere(ctx, "replaced or expired", func(g grant) bool { return g.ClientID == c.client || g.Expired }); err != nil {
		return none, err
	}
	holder, err := s.Admin.Authority.CreateGrant(ctx, c.by, c.terms)
	if err != nil {
		return none, err
	}
	family := newSecret()
	err = store.Exec(ctx, s.DB, `INSERT INTO oauth_grants (name, client, redirect, family, refresh, refreshed) VALUES (?, ?, ?, ?, '', 0)`,
		holder.Name(), c.client, c.redirect, auth.Digest(family))
	if err != nil {
		_, undo := s.Admin.RevokeToken(ctx, auth.Daemon(), holder.Name())
		return none, errors.Join(err, undo)
	}
	return s.issue(ctx, holder, family, req.GrantType)
}

// refresh rotates. A refresh token is FAMILY.SECRET, so any earlier one still
// names its grant. If one comes back, two parties have it, and the grant ends.
func (s *Service) refresh(ctx context.Context, req api.OAuthExchange) (none api.OAuthTokens, _ error) {
	family, _, _ := strings.Cut(req.RefreshToken, ".")
	found, err := s.grantsWhere(ctx, func(g grant) bool { return g.family == auth.Digest(family) && g.ClientID == req.ClientID && !g.Expired })
	switch {
	case err != nil:
		return none, err
	case len(found) == 0:
		return none, refuse("invalid_grant", "that refresh token is wrong, revoked or expired; ask for consent again")
	case found[0].refresh != auth.Digest(req.RefreshToken):
		return none, errors.Join(refuse("invalid_grant", "that refresh token was used before, so its grant is revoked; ask for consent again"),
			s.end(ctx, found[0], "refresh token used twice"))
	}
	return s.issue(ctx, found[0].holder, family, req.GrantType)
}

// issue replaces the refresh token last, so that after a failure the old one can be tried again.
func (s *Service) issue(ctx context.Context, holder *auth.Caller, family, why string) (api.OAuthTokens, error) {
	access, err := s.Admin.Authority.Renew(ctx, holder, accessLife)
	if err != nil {
		return api.OAuthTokens{}, err
	}
	refresh, now := family+"."+newSecret(), store.Now()
	if err := store.Exec(ctx, s.DB, `UPDATE oauth_grants SET refresh = ?, refreshed = ? WHERE name = ?`, auth.Digest(refresh), store.Time{V: &now}, holder.Name()); err != nil {
		return api.OAuthTokens{}, err
	}
	s.record(holder, "token", http.StatusOK, why, nil)
	s.Admin.Events.Changed(api.TopicTokens)
	return api.OAuthTokens{AccessToken: access, TokenType: "Bearer", ExpiresIn: int(accessLife.Seconds()), RefreshToken: refresh, Scope: string(api.ScopeAssistant)}, nil
}

// RevokeToken ends the grant of an access token or a refresh token. It does not tell whether there was one.
func (s *Service) RevokeToken(ctx context.Context, token string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	family, _, _ := strings.Cut(token, ".")
	holder := s.Admin.Authority.Renewed(token)
	return s.endWhere(ctx, "by its client", func(g grant) bool { return g.holder == holder || g.family == auth.Digest(family) })
}
