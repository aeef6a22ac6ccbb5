package api

import "encoding/json"

// ToolClass says how much harm a tool can do.
type ToolClass string

// The classes.
const (
	ToolRead        ToolClass = "read"
	ToolChange      ToolClass = "change"
	ToolDestructive ToolClass = "destructive"
)

// The sets in which tools are offered.
const (
	ToolsetFarm   = "farm"
	ToolsetDebug  = "debug"
	ToolsetFiles  = "files"
	ToolsetLeases = "leases"
)

// Treatment is what the policy does with a call.
type Treatment string

// The treatments.
const (
	TreatRun    Treatment = "run"
	TreatAsk    Treatment = "ask"
	TreatRefuse Treatment = "refuse"
)

// Tool is something that an AI agent can ask the farm to do.
type Tool struct {
	Name        string          `json:"name" example:"start_androids"`
	Description string          `json:"description"`
	Class       ToolClass       `json:"class" enum:"read,change,destructive"`
	Toolset     string          `json:"toolset" example:"farm"`
	InputSchema json.RawMessage `json:"input_schema" doc:"A flat JSON Schema of its arguments."`
	FileParams  []string        `json:"file_params,omitempty" doc:"The arguments in which an MCP client may pass a file of its user's, as an object with a download_url."`
	Idempotent  bool            `json:"idempotent" doc:"A second call with the same arguments changes nothing more."`
	OpenWorld   bool            `json:"open_world" doc:"It acts through apps, or answers with what they wrote."`
	Treatment   Treatment       `json:"treatment" enum:"run,ask,refuse" doc:"What the policy now does with it, for this caller."`
}

// ToolList answers GET /api/ai/tools?toolsets=farm,debug. Refused tools are in it only with all=true.
type ToolList struct {
	Tools       []Tool   `json:"tools"`
	Toolsets    []string `json:"toolsets" doc:"Every toolset that the farm has."`
	Policy      string   `json:"policy" enum:"read-only,ask,allow"`
	Plan        bool     `json:"plan" doc:"Plan mode is on, by the setting ai.plan_mode or by plan=true. Only then is propose_plan listed."`
	MCP         bool     `json:"mcp" doc:"The setting ai.mcp.enabled."`
	Elicitation bool     `json:"elicitation" doc:"The setting ai.mcp.elicitation."`
}

// ToolQuery says which tools to list.
type ToolQuery struct {
	// Toolsets is empty for the toolset farm alone.
	Toolsets []string
	// All includes those that are refused.
	All bool
	// Plan lists them as for calls with Plan set.
	Plan bool
}

// CallRequest is the body of POST /api/ai/calls, the one way to run a tool.
type CallRequest struct {
	Tool      string          `json:"tool" maxLength:"64"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Session   string          `json:"session,omitempty" maxLength:"64" doc:"Names one conversation of this token's. Listings, handles and what is remembered belong to it."`
	Caller    string          `json:"caller,omitempty" maxLength:"64" doc:"The agent's name for itself, a label that proves nothing."`
	Plan      bool            `json:"plan,omitempty" doc:"Plan mode: only reads run, and changes are proposed as one list."`
	Wait      *float64        `json:"wait,omitempty" minimum:"0" maximum:"45" doc:"Seconds to wait for an approval or a task before answering with a handle. The default is 45."`
	MCP       bool            `json:"mcp,omitempty" doc:"It came over MCP, and is refused while ai.mcp.enabled is off."`
	MaxChars  int             `json:"max_chars,omitempty" minimum:"0" doc:"Cut the answer's text to about this many characters, leaving the marked block closed. The most is 60000, which is also the default for all but a page of a workdir's."`
}

// CallState is how far a call has come.
type CallState string

// The states. After CallPending and CallRunning, the handle leads to the rest.
const (
	CallDone    CallState = "done"
	CallFailed  CallState = "failed"
	CallRefused CallState = "refused" // nothing ran
	CallPending CallState = "pending" // it waits for approval
	CallRunning CallState = "running"
)

// CallResult is what became of a call. Text and Image are ready for a model:
// secrets are masked, and what a device wrote stands inside a marked block.
type CallResult struct {
	State     CallState `json:"state" enum:"done,failed,refused,pending,running"`
	Tool      string    `json:"tool"`
	Class     ToolClass `json:"class,omitempty" enum:"read,change,destructive"`
	Summary   string    `json:"summary,omitempty" doc:"The call in the farm's words."`
	Text      string    `json:"text"`
	Image     []byte    `json:"image,omitempty"`
	ImageType string    `json:"image_type,omitempty" example:"image/jpeg"`
	File      *ToolFile `json:"file,omitempty" doc:"A file that was asked for byte for byte."`
	Handle    string    `json:"handle,omitempty" doc:"What wait_for_task takes while the call is pending or running."`
	Approval  string    `json:"approval,omitempty" doc:"The id of the request for approval, if there was one."`
	Task      string    `json:"task,omitempty" doc:"The id of the task that it started, if any."`
}

// ToolFile is a file in a tool's result.
type ToolFile struct {
	URI  string `json:"uri" example:"workdir://app/shots/1.png"`
	Type string `json:"type" doc:"Its media type."`
	Data []byte `json:"data"`
}

// MaxCallBytes bounds the JSON of one call. It has room for MaxBinaryBytes as base64.
const MaxCallBytes = 12 << 20
