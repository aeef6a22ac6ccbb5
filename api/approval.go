package api

import (
	"encoding/json"
	"time"
)

// ApprovalState is what became of a request for approval.
type ApprovalState string

// The states. A request that ends with no answer has expired, and its Reason says how.
const (
	ApprovalPending  ApprovalState = "pending"
	ApprovalApproved ApprovalState = "approved"
	ApprovalDenied   ApprovalState = "denied"
	ApprovalExpired  ApprovalState = "expired"
)

// PlanTool is the tool with which an agent in plan mode proposes a list of calls.
const PlanTool = "propose_plan"

// Approval is a request for a person's yes to one call, or to one plan.
type Approval struct {
	ID    string        `json:"id" example:"a7"`
	State ApprovalState `json:"state" enum:"pending,approved,denied,expired"`
	// For a plan, this is the whole: its worst class, and all its Androids and apps.
	ApprovalCall
	Steps []ApprovalCall `json:"steps,omitempty" doc:"The calls of a plan, in order."`

	Token   string    `json:"token" doc:"The name of the token that asks."`
	Caller  string    `json:"caller,omitempty" doc:"The agent's name for itself, a label that proves nothing."`
	Session string    `json:"session,omitempty"`
	Link    string    `json:"link" doc:"Its card in the panel."`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires"`

	CanRemember bool    `json:"can_remember" doc:"It may be approved with remember."`
	CanGrant    bool    `json:"can_grant" doc:"It may be approved with a grant of input."`
	Advice      *Advice `json:"advice,omitempty" doc:"A model's note, which may come late or never. Only admins see it."`

	Answered      time.Time        `json:"answered,omitzero" doc:"When it stopped being pending."`
	AnsweredBy    string           `json:"answered_by,omitempty" doc:"The name of the token that answered or withdrew it."`
	ThroughClient bool             `json:"through_client,omitempty" doc:"The answer came through the agent's own MCP client."`
	Reason        string           `json:"reason,omitempty" doc:"Why it was denied, or how it expired."`
	Remembered    bool             `json:"remembered,omitempty"`
	Granted       *InputGrant      `json:"granted,omitempty" doc:"The input that the answer also allowed."`
	Outcome       *ApprovalOutcome `json:"outcome,omitempty" doc:"What came of running it, once approved."`
}

// ApprovalCall is one call as the farm froze it.
type ApprovalCall struct {
	Tool      string          `json:"tool"`
	Class     ToolClass       `json:"class" enum:"read,change,destructive"`
	Summary   string          `json:"summary" doc:"The call in the farm's words, on one line."`
	Arguments json.RawMessage `json:"arguments" doc:"The checked arguments, with secrets masked, and only the size of what goes into a file."`
	Androids  []NamedAndroid  `json:"androids" doc:"It runs on these and no others."`
	Packages  []string        `json:"packages,omitempty" doc:"The apps that its input would reach."`
	Label     string          `json:"label,omitempty" doc:"What the device calls the element. An app wrote this, so it is untrusted."`
	Workdir   string          `json:"workdir,omitempty" doc:"The workdir that it uses."`
	Preview   string          `json:"preview,omitempty" doc:"What it would write, or what a coding agent says that it would do. An agent wrote this, so it is untrusted. It is never stored, and only a pending request has it."`
	Admin     bool            `json:"admin,omitempty" doc:"It would run with an admin's rights."`
}

// NamedAndroid is an Android, with the name that it had at the time.
type NamedAndroid struct {
	ID   int    `json:"id"`
	Name string `json:"name"`
}

// Advice is what the advisor made of a request. It is a model's opinion, and decides nothing.
type Advice struct {
	Model string `json:"model" doc:"The profile that wrote it."`
	Note  string `json:"note"`
}

// ApprovalOutcome is how the run of an approved request went.
type ApprovalOutcome struct {
	State  CallState `json:"state" enum:"running,done,failed,refused"`
	Text   string    `json:"text,omitempty" doc:"In the farm's words."`
	Detail string    `json:"detail,omitempty" doc:"Why it failed. This may quote a device, so it is untrusted."`
	Task   string    `json:"task,omitempty"`
}

// ApprovalList is a list of requests, newest first.
type ApprovalList struct {
	Approvals []Approval `json:"approvals"`
	Pending   int        `json:"pending" doc:"How many of the caller's to see are pending, whatever the filter."`
}

// ApproveRequest is the body of POST /api/approvals/{id}/approve.
type ApproveRequest struct {
	Remember bool               `json:"remember,omitempty" doc:"Also allow this tool on these Androids for the rest of the agent's session, 8 hours at most."`
	Grant    *InputGrantRequest `json:"grant,omitempty" doc:"Also allow the agent's session input within some apps for a while."`
}

// InputGrantRequest says what input an approval also allows.
type InputGrantRequest struct {
	Packages []string `json:"packages,omitempty" maxItems:"32" doc:"The default is those of the request."`
	Androids []int    `json:"androids,omitempty" doc:"The default is those of the request."`
	Seconds  float64  `json:"seconds" minimum:"1" maximum:"28800"`
}

// InputGrant is input that was allowed.
type InputGrant struct {
	Packages []string  `json:"packages"`
	Androids []int     `json:"androids"`
	Expires  time.Time `json:"expires"`
}

// DenyRequest is the body of POST /api/approvals/{id}/deny.
type DenyRequest struct {
	Reason string `json:"reason,omitempty" maxLength:"500" doc:"The agent is told it."`
}

// ElicitedRequest is the body of POST /api/approvals/{id}/elicited: what the user of an MCP client answered.
type ElicitedRequest struct {
	Approve bool `json:"approve"`
}

// The kinds of StandingGrant.
const (
	GrantRemembered = "remembered"
	GrantInput      = "input"
)

// StandingGrant is an approval that lasts: calls of one session that it covers run without asking.
type StandingGrant struct {
	ID       string         `json:"id" example:"a7" doc:"That of the request whose answer made it."`
	Kind     string         `json:"kind" enum:"remembered,input"`
	Tool     string         `json:"tool,omitempty" doc:"The tool that is remembered."`
	Workdir  string         `json:"workdir,omitempty" doc:"The workdir in which it is remembered."`
	Packages []string       `json:"packages,omitempty" doc:"The apps that input may reach."`
	Androids []NamedAndroid `json:"androids"`
	Token    string         `json:"token"`
	Caller   string         `json:"caller,omitempty"`
	Session  string         `json:"session,omitempty"`
	By       string         `json:"by" doc:"Who granted it."`
	Created  time.Time      `json:"created"`
	Expires  time.Time      `json:"expires"`
	Uses     int            `json:"uses" doc:"How many calls it has let through."`
}

// StandingGrantList is a list of standing grants, oldest first.
type StandingGrantList struct {
	Grants []StandingGrant `json:"grants"`
}

// SessionEnded says what went with an agent's session.
type SessionEnded struct {
	Withdrawn int `json:"withdrawn" doc:"How many pending requests."`
	Revoked   int `json:"revoked" doc:"How many standing grants."`
}
