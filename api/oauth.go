package api

// These types are those of the routes under /api/oauth, through which `sf mcp --http`
// has the daemon decide each step of OAuth.

// OAuthErrorKey is the key, in an Error's Detail, of OAuth's own code for it, such as invalid_grant.
const OAuthErrorKey = "oauth"

// OAuthRegistration is what a client says of itself.
type OAuthRegistration struct {
	Name         string   `json:"client_name,omitempty"`
	RedirectURIs []string `json:"redirect_uris"`
}

// OAuthClient is a registered client. It has no secret, and registering grants nothing.
type OAuthClient struct {
	ID string `json:"client_id"`
	OAuthRegistration
}

// OAuthRequest is a client's request for consent.
type OAuthRequest struct {
	ClientID            string `json:"client_id,omitempty"`
	RedirectURI         string `json:"redirect_uri,omitempty"`
	ResponseType        string `json:"response_type,omitempty"`
	CodeChallenge       string `json:"code_challenge,omitempty"`
	CodeChallengeMethod string `json:"code_challenge_method,omitempty"`
}

// OAuthQuestion is what the owner is shown of a sound request.
type OAuthQuestion struct {
	ClientName  string `json:"client_name"`
	RedirectURI string `json:"redirect_uri"`
	TOTP        bool   `json:"totp" doc:"Consent takes a code from an authenticator app."`
	Days        int    `json:"days" doc:"How long the grant would last."`
}

// OAuthConsent is the owner's yes.
type OAuthConsent struct {
	Request  OAuthRequest `json:"request"`
	Proof    string       `json:"proof" doc:"An admin's token, or a sign-in code of one."`
	TOTP     string       `json:"totp,omitempty"`
	Androids string       `json:"androids,omitempty" doc:"As for a token."`
}

// OAuthCode is an authorization code.
type OAuthCode struct {
	Code string `json:"code"`
}

// OAuthExchange trades a code, or a refresh token, for tokens.
type OAuthExchange struct {
	GrantType    string `json:"grant_type,omitempty"`
	ClientID     string `json:"client_id,omitempty"`
	Code         string `json:"code,omitempty"`
	CodeVerifier string `json:"code_verifier,omitempty"`
	RedirectURI  string `json:"redirect_uri,omitempty"`
	RefreshToken string `json:"refresh_token,omitempty"`
}

// OAuthTokens is the answer to an OAuthExchange.
type OAuthTokens struct {
	AccessToken  string `json:"access_token"`
	TokenType    string `json:"token_type"`
	ExpiresIn    int    `json:"expires_in"`
	RefreshToken string `json:"refresh_token"`
	Scope        string `json:"scope"`
}

// OAuthRevocation ends the grant of an access token or a refresh token.
type OAuthRevocation struct {
	Token string `json:"token"`
}

// OAuthRevoked answers an OAuthRevocation. It does not tell whether there was such a grant.
type OAuthRevoked struct{}
