package api

import "time"

// MCPInfo answers GET /api/mcp/info: how an assistant connects to this farm.
type MCPInfo struct {
	Enabled     bool        `json:"enabled" doc:"The setting ai.mcp.enabled."`
	Elicitation bool        `json:"elicitation" doc:"The setting ai.mcp.elicitation."`
	URL         string      `json:"url" example:"http://127.0.0.1:7711/mcp" doc:"Where MCP over HTTP answers, while http_command runs."`
	HTTPCommand string      `json:"http_command" doc:"The command line that starts MCP over HTTP."`
	Clients     []MCPClient `json:"clients"`
}

// MCPClient is a program that speaks MCP, and what to tell it.
type MCPClient struct {
	ID    string      `json:"id" example:"claude-desktop"`
	Name  string      `json:"name" example:"Claude Desktop"`
	Stdio MCPSnippet  `json:"stdio"`
	HTTP  *MCPSnippet `json:"http,omitempty" doc:"Absent if it cannot reach a loopback address."`
}

// MCPSnippet is a piece of a client's configuration. It never holds a token.
type MCPSnippet struct {
	Where  string `json:"where" doc:"Where it goes, as a sentence."`
	Format string `json:"format" enum:"json,toml,shell"`
	Text   string `json:"text"`
}

// OAuthGrant is what the owner allowed one OAuth client. It is also among the
// named tokens, under its Name. The topic tokens announces changes.
type OAuthGrant struct {
	Grant
	ClientID    string    `json:"client_id"`
	ClientName  string    `json:"client_name" doc:"The client's name for itself, which proves nothing."`
	RedirectURI string    `json:"redirect_uri" doc:"Where the owner's consent was sent."`
	Refreshed   time.Time `json:"refreshed" doc:"When it last got an access token."`
}

// OAuthGrantList answers GET /api/mcp/grants.
type OAuthGrantList struct {
	Grants []OAuthGrant `json:"grants"`
}

// TOTPState says whether consent also takes a code from an authenticator app.
// The topic tokens announces changes.
type TOTPState struct {
	Enrolled bool      `json:"enrolled"`
	Since    time.Time `json:"since,omitzero"`
}

// TOTPEnrolment is a new seed, shown only here. It counts once a code has confirmed it.
type TOTPEnrolment struct {
	Secret  string    `json:"secret" doc:"The seed in base32, to type into an app."`
	URI     string    `json:"uri" example:"otpauth://totp/Super%20Farm:owner?secret=…"`
	QR      []string  `json:"qr" doc:"The URI as a QR code: a string for each row, with 1 for dark and 0 for light. Draw a light margin of 4 around it."`
	Expires time.Time `json:"expires" doc:"Confirm it before then."`
}

// TOTPCode confirms an enrolment.
type TOTPCode struct {
	Code string `json:"code" maxLength:"16" example:"123456"`
}
