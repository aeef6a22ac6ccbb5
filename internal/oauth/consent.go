package oauth

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/store"
)

var (
	challengeShape = regexp.MustCompile(`^[A-Za-z0-9_-]{43}$`)
	notInNames     = regexp.MustCompile(`[^a-z0-9]+`)
)

// code is a consent that waits for its client. Codes are kept in memory only.
type code struct {
	client    string
	redirect  string
	challenge string
	by        *auth.Caller
	terms     auth.Terms
	expires   time.Time
	used      bool
}

// Check says what to ask the owner about a request, or why it is not worth asking.
func (s *Service) Check(ctx context.Context, req api.OAuthRequest) (api.OAuthQuestion, error) {
	if err := s.enabled(); err != nil {
		return api.OAuthQuestion{}, err
	}
	client, err := s.client(ctx, req.ClientID)
	if err != nil {
		return api.OAuthQuestion{}, err
	}
	if req.RedirectURI == "" && len(client.RedirectURIs) == 1 {
		req.RedirectURI = client.RedirectURIs[0]
	}
	switch {
	case !slices.ContainsFunc(client.RedirectURIs, func(uri string) bool { return redirectMatches(uri, req.RedirectURI) }):
		err = refuse("invalid_request", "redirect_uri is not one that this client registered")
	case req.ResponseType != "code":
		err = refuse("unsupported_response_type", "response_type must be code")
	case req.CodeChallengeMethod != "S256" || !challengeShape.MatchString(req.CodeChallenge):
		err = refuse("invalid_request", "PKCE is required: send code_challenge, with code_challenge_method S256")
	}
	if err != nil {
		return api.OAuthQuestion{}, err
	}
	seed, err := s.readSeed()
	return api.OAuthQuestion{ClientName: client.Name, RedirectURI: req.RedirectURI, TOTP: seed != nil, Days: grantDays}, err
}

// Consent turns an admin's yes into a code.
func (s *Service) Consent(ctx context.Context, req api.OAuthConsent) (api.OAuthCode, error) {
	question, err := s.Check(ctx, req.Request)
	if err != nil {
		return api.OAuthCode{}, err
	}
	by, err := s.identify(strings.TrimSpace(req.Proof))
	if err != nil {
		return api.OAuthCode{}, err
	}
	// This refuses all but an admin.
	terms, err := s.Admin.Terms(by, grantName(question.ClientName), api.ScopeAssistant, strings.TrimSpace(req.Androids), strconv.Itoa(grantDays)+"d")
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		err = s.secondFactor(req.TOTP)
	}
	if err != nil {
		s.record(by, "consent", api.CodeOf(err).Status(), "", nil)
		return api.OAuthCode{}, err
	}
	if err := store.Exec(ctx, s.DB, `UPDATE oauth_clients SET allowed = 1 WHERE id = ?`, req.Request.ClientID); err != nil {
		return api.OAuthCode{}, err
	}
	maps.DeleteFunc(s.codes, func(_ string, c *code) bool { return c.over() })
	text := newSecret()
	s.codes[auth.Digest(text)] = &code{
		client: req.Request.ClientID, redirect: question.RedirectURI, challenge: req.Request.CodeChallenge,
		by: by, terms: terms, expires: time.Now().Add(codeLife),
	}
	s.record(by, "consent", http.StatusOK, terms.Name, terms.Androids)
	return api.OAuthCode{Code: text}, nil
}

func (c *code) over() bool { return !time.Now().Before(c.expires) }

// identify finds whose token, or sign-in code, proof is.
func (s *Service) identify(proof string) (*auth.Caller, error) {
	by, err := s.Admin.Authority.Authenticate(proof)
	if err != nil {
		by, _, err = s.Admin.Authority.Redeem(proof, time.Time{})
	}
	if err != nil {
		return nil, api.Errorf(api.CodeUnauthorized, "that is neither the owner's token nor an unused sign-in code; `sf mcp code` prints a new code")
	}
	return by, nil
}

// grantName returns a token's name such as oauth-claude-code-3fa91c.
func grantName(client string) string {
	words := notInNames.ReplaceAllString(strings.ToLower(client), "-")
	return "oauth-" + cmp.Or(strings.Trim(words[:min(len(words), 32)], "-"), "client") + "-" + newSecret()[:6]
}
