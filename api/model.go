package api

// AutomationProfile is the name under which automation.llm appears among the profiles.
const AutomationProfile = "automation"

// KeyState says whether a profile's API key is there. The key itself never crosses the API.
type KeyState string

// The states of a key.
const (
	KeyStored    KeyState = "stored"
	KeyMissing   KeyState = "missing"
	KeyNotNeeded KeyState = "not_needed"
)

// ModelProfile is one model on one server. Profiles are settings: PATCH /api/config changes ai.models.
type ModelProfile struct {
	Name     string   `json:"name" example:"local"`
	Provider string   `json:"provider" enum:"ollama,openai"`
	Model    string   `json:"model"`
	Default  bool     `json:"default" doc:"It is used when no profile is named."`
	Tools    bool     `json:"tools" doc:"It can call tools, which the Assistant needs."`
	Vision   bool     `json:"vision"`
	NumCtx   int      `json:"num_ctx"`
	Key      KeyState `json:"key" enum:"stored,missing,not_needed"`
	Setting  string   `json:"setting" example:"ai.models.local" doc:"Where it is in the settings."`
	// The rest is for admins.
	BaseURL    string `json:"base_url,omitempty"`
	KeyName    string `json:"key_name,omitempty" doc:"The name of the secret that holds the key."`
	KeyCommand string `json:"key_command,omitempty" example:"sf ai models key hosted" doc:"What stores the key, on the farm's own machine."`
	Problem    string `json:"problem,omitempty" doc:"Why it cannot be asked, as far as that shows without asking."`
}

// ModelList answers GET /api/ai/models, which calls no model.
type ModelList struct {
	Models  []ModelProfile `json:"models"`
	Default string         `json:"default" doc:"The profile that is used when none is named, or empty."`
}

// ModelCheckStatus is how a check of a model ended.
type ModelCheckStatus string

// The outcomes.
const (
	ModelCheckOK      ModelCheckStatus = "ok"
	ModelCheckFailed  ModelCheckStatus = "fail"
	ModelCheckSkipped ModelCheckStatus = "skip" // the profile does not claim it, or an earlier check failed
)

// ModelCheck is one part of a profile's test.
type ModelCheck struct {
	ID      string           `json:"id" enum:"server,model,reply,tools,vision"`
	Title   string           `json:"title" example:"The server answers"`
	Status  ModelCheckStatus `json:"status" enum:"ok,fail,skip"`
	Detail  string           `json:"detail" doc:"What was seen, or why it failed. It may quote the model."`
	Seconds float64          `json:"seconds"`
}

// ModelTest answers POST /api/ai/models/{name}/test, which makes real requests.
type ModelTest struct {
	Profile string       `json:"profile"`
	OK      bool         `json:"ok" doc:"No check failed."`
	Checks  []ModelCheck `json:"checks" doc:"Always all five, in order."`
	Seconds float64      `json:"seconds"`
}
