package api

import "time"

// Scope is how much a token may do.
type Scope string

// The scopes.
const (
	ScopeRead      Scope = "read"      // looks
	ScopeOperate   Scope = "operate"   // also acts on its Androids, as the shell user
	ScopeAssistant Scope = "assistant" // for AI agents: may neither look nor act directly
	ScopeAdmin     Scope = "admin"     // everything
	ScopeHandle    Scope = "handle"    // of a lease on one signed-in app; no token can be made with it
)

// Grant is what a token or an ADB key allows.
type Grant struct {
	Name        string    `json:"name"`
	Scope       Scope     `json:"scope" enum:"read,operate,assistant,admin,handle"`
	AllAndroids bool      `json:"all_androids" doc:"It reaches every Android, also those made later."`
	Androids    []int     `json:"androids" doc:"Otherwise, the ones that it reaches."`
	Created     time.Time `json:"created,omitzero"`
	Expires     time.Time `json:"expires,omitzero"`
	Expired     bool      `json:"expired,omitempty"`
}

// TokenRequest makes a named token.
type TokenRequest struct {
	Name     string `json:"name"`
	Scope    Scope  `json:"scope" enum:"read,operate,assistant,admin"`
	Androids string `json:"androids,omitempty" doc:"A selector, resolved once, now. Left out, or all, means every Android, also later ones."`
	TTL      string `json:"ttl,omitempty" doc:"How long it lives, such as 90m, 12h, 30d or never. 90d if left out."`
}

// NewToken is a token just made. Its secret is shown only here.
type NewToken struct {
	Token string `json:"token"`
	Grant
}

// TokenList lists the named tokens.
type TokenList struct {
	Tokens []Grant `json:"tokens"`
}

// ADBKey is a key that stock adb may use on the daemon's ADB ports.
type ADBKey struct {
	Grant
	Fingerprint string `json:"fingerprint"`
	Owner       bool   `json:"owner,omitempty" doc:"The key of the daemon's own user, which is always trusted."`
}

// TrustRequest trusts an ADB key.
type TrustRequest struct {
	Key      string `json:"key" doc:"The contents of adbkey.pub."`
	Name     string `json:"name,omitempty" doc:"The key's own comment if left out."`
	Scope    Scope  `json:"scope,omitempty" enum:"operate,admin" doc:"admin may use root. If left out: operate when androids is given, else admin."`
	Androids string `json:"androids,omitempty" doc:"As for a token."`
	TTL      string `json:"ttl,omitempty" doc:"As for a token, but never if left out."`
}

// ADBKeyList lists the trusted ADB keys.
type ADBKeyList struct {
	Keys []ADBKey `json:"keys"`
}

// LoginRequest trades a token, or a sign-in code, for a browser session.
type LoginRequest struct {
	Token string `json:"token,omitempty"`
	Code  string `json:"code,omitempty"`
}

// SignInCode signs one browser in, once, with the grant of whoever asked for it.
type SignInCode struct {
	Code    string    `json:"code"`
	Expires time.Time `json:"expires"`
}

// SignInState says who a browser is.
type SignInState struct {
	Grant *Grant `json:"grant,omitempty" doc:"Absent if it has to sign in."`
	CSRF  string `json:"csrf,omitempty" doc:"Present if it has a session."`
}

// Session is a browser session, held in cookies.
type Session struct {
	CSRF    string    `json:"csrf" doc:"Send it as X-SF-CSRF with every change."`
	Expires time.Time `json:"expires"`
}
