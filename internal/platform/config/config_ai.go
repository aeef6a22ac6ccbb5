package config

// AI is the group "ai".
type AI struct {
	Policy                 string              `json:"policy" default:"ask" is:"active" choices:"read-only|ask|allow" doc:"What an assistant may do through the farm's tools."`
	AskFor                 []string            `json:"ask_for" default:"change,destructive" choices:"read|change|destructive" must:"destructive" is:"active" doc:"The classes of tool that wait for approval. It must contain destructive."`
	ApprovalTimeoutSeconds Seconds             `json:"approval_timeout_seconds" default:"300" range:"1..86400" is:"active" doc:"Seconds after which an unanswered request expires."`
	AutoApprove            []string            `json:"auto_approve" check:"name" is:"active" doc:"Tools that never wait for approval, destructive ones too. A plan and a call that takes an admin's rights wait all the same."`
	Deny                   []string            `json:"deny" default:"run_shell" check:"name" is:"active" doc:"Tools that are removed under every policy."`
	DenyRules              map[string]DenyRule `json:"deny_rules" is:"active" doc:"Calls that are refused under every policy, by the rule's name. A rule refuses a call that meets all of its conditions."`
	PlanMode               bool                `json:"plan_mode" default:"false" is:"active" doc:"Let assistants only read, and propose changes as a list that is approved as one."`
	Notify                 bool                `json:"notify" default:"true" is:"active" doc:"Raise a desktop notification when a request waits for approval."`
	Advisor                string              `json:"advisor" check:"name" is:"active" doc:"The model profile that adds a note on the risk to each request. With none, no model is asked."`
	MaxScreenshotPX        int                 `json:"max_screenshot_px" default:"768" range:"64..4096" is:"active" doc:"The most pixels on the longer side of a screenshot that a model is shown."`
	DefaultModel           string              `json:"default_model" check:"name" is:"active" doc:"The profile of ai.models that is used when none is named."`
	MCP                    MCP                 `json:"mcp" is:"active" doc:"The MCP server."`
	Bridge                 Bridge              `json:"bridge" is:"active" doc:"The bridge to coding agents."`
	Models                 map[string]Model    `json:"models" is:"active" doc:"Model profiles, by name."`
	Assistant              Assistant           `json:"assistant" is:"active" doc:"The limits of the built-in Assistant."`
	Pilot                  Pilot               `json:"pilot" is:"active" doc:"The limits of the Pilot."`
}

// DenyRule is one of "ai.deny_rules".
type DenyRule struct {
	Tool      string             `json:"tool" default:"*" check:"glob" doc:"The tool's name, in which * stands for any text."`
	Arguments map[string]Pattern `json:"arguments" doc:"For an argument's name, a regular expression that is sought in its value, in any case."`
	Androids  string             `json:"androids" check:"selector" doc:"A selector. The call works on any Android that it picks."`
	Package   string             `json:"package" check:"glob" doc:"An app that the call names or that its input would reach, in which * stands for any text."`
	Reason    string             `json:"reason" doc:"What the assistant is told."`
}

// Pattern is a regular expression.
type Pattern string

// MCP is the group "ai.mcp".
type MCP struct {
	Enabled     bool `json:"enabled" default:"true" doc:"Let assistants connect over MCP."`
	HTTPPort    int  `json:"http_port" default:"7711" range:"0..65535" doc:"The loopback port of MCP over HTTP."`
	Elicitation bool `json:"elicitation" default:"false" doc:"Also ask for approval through the MCP client, which could answer without showing you."`
}

// Model is one of "ai.models".
type Model struct {
	Provider     string            `json:"provider" choices:"ollama|openai" is:"required" doc:"The kind of server."`
	BaseURL      string            `json:"base_url" default:"http://127.0.0.1:11434" check:"url" doc:"The server's address."`
	Model        string            `json:"model" doc:"The model's name on that server."`
	APIKeySecret string            `json:"api_key_secret" check:"name" doc:"The name of the secret that holds the API key, never the key."`
	Tools        bool              `json:"tools" default:"true" doc:"The model can call tools."`
	Vision       bool              `json:"vision" default:"false" doc:"The model can read pictures."`
	Timeout      Seconds           `json:"timeout" default:"120" range:"1..86400" doc:"Seconds that an answer may take."`
	Temperature  float64           `json:"temperature" default:"0.1" range:"0..2" doc:"How much answers vary."`
	NumCtx       int               `json:"num_ctx" default:"16384" range:"256..16777216" doc:"The context length, in tokens: Ollama is asked for it, and the Assistant keeps within it."`
	MaxTokens    int               `json:"max_tokens" default:"1024" range:"1..16777216" doc:"The longest answer, in tokens."`
	Headers      map[string]string `json:"headers" doc:"More HTTP headers for each request."`
	Extra        map[string]any    `json:"extra" doc:"More fields for each request's body."`
}

// Assistant is the group "ai.assistant".
type Assistant struct {
	MaxSteps          int     `json:"max_steps" default:"12" range:"1..1000" doc:"Model turns for one message."`
	MaxToolCalls      int     `json:"max_tool_calls" default:"24" range:"1..10000" doc:"Tool calls for one message."`
	MaxSeconds        Seconds `json:"max_seconds" default:"600" range:"1..86400" doc:"Seconds for one message, without the wait for approvals."`
	MaxResultChars    int     `json:"max_result_chars" default:"6000" range:"100..10000000" doc:"Characters of a tool's result that the model is shown."`
	KeepConversations int     `json:"keep_conversations" default:"20" range:"1..10000" doc:"How many conversations are kept."`
}

// Pilot is the group "ai.pilot".
type Pilot struct {
	MaxParallel     int      `json:"max_parallel" default:"2" range:"1..1000" doc:"How many Androids it works on at once."`
	MaxSteps        int      `json:"max_steps" default:"25" range:"1..1000" doc:"Actions in one run."`
	MaxMinutes      float64  `json:"max_minutes" default:"10" range:"0.01..1440" doc:"Minutes for one run."`
	MaxModelCalls   int      `json:"max_model_calls" default:"60" range:"1..10000" doc:"Model calls in one run."`
	MaxNoProgress   int      `json:"max_no_progress" default:"3" range:"1..1000" doc:"Actions in a row that may leave the screen as it was."`
	MaxElements     int      `json:"max_elements" default:"60" range:"1..10000" doc:"Elements of a screen that the model is shown."`
	Reply           string   `json:"reply" default:"auto" choices:"auto|tools|json" doc:"How the model gives its action."`
	RestartApp      bool     `json:"restart_app" default:"true" doc:"Restart the app before each run."`
	AllowedPackages []string `json:"allowed_packages" default:"com.android.permissioncontroller,com.google.android.permissioncontroller" check:"word" doc:"Other apps that a run may pass through."`
}

// LLM is the group "automation.llm".
type LLM struct {
	Provider     string  `json:"provider" default:"none" choices:"none|ollama|openai" doc:"The kind of server."`
	BaseURL      string  `json:"base_url" default:"http://127.0.0.1:11434" check:"url" doc:"The server's address."`
	Model        string  `json:"model" doc:"The model's name on that server."`
	APIKeySecret string  `json:"api_key_secret" default:"llm" check:"name" doc:"The name of the secret that holds the API key, never the key."`
	Timeout      Seconds `json:"timeout" default:"120" range:"1..86400" doc:"Seconds that an answer may take."`
	Temperature  float64 `json:"temperature" default:"0.1" range:"0..2" doc:"How much answers vary."`
	NumCtx       int     `json:"num_ctx" default:"8192" range:"256..16777216" doc:"The context length that Ollama is asked for, in tokens."`
}
