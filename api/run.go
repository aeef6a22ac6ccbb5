package api

// TaskRun is the kind of a task that runs flows or tests.
const TaskRun = "run"

// What a run can be asked to run.
const (
	RunFlow    = "flow"
	RunProgram = "program"
)

// RunRequest starts flows on the selected Androids: one given as Text, those at
// Path in an uploaded Bundle, or else the stored one that Name names.
type RunRequest struct {
	Selector string `json:"selector"`
	Kind     string `json:"kind,omitempty" enum:"flow,program" doc:"What name is the name of."`
	Name     string `json:"name,omitempty" maxLength:"1024" doc:"With text or bundle, what errors and reports call the file or folder. Without, a stored or built-in flow such as examples/add-note, or a program."`
	Text     string `json:"text,omitempty" doc:"The flow, as YAML: ours or Maestro's."`
	Bundle   string `json:"bundle,omitempty" pattern:"^[0-9a-f]{64}$" patternDescription:"a SHA-256 in lower-case hex" doc:"The SHA-256 of an uploaded zip that holds the flows and their files."`
	Path     string `json:"path,omitempty" maxLength:"1024" doc:"The file or folder to run, inside the bundle; its top if left out."`

	IncludeTags []string `json:"include_tags,omitempty" maxItems:"100" doc:"Run only flows with one of these tags."`
	ExcludeTags []string `json:"exclude_tags,omitempty" maxItems:"100" doc:"Run no flow with one of these tags."`

	Variables map[string]string `json:"variables,omitempty"`
	Secrets   []string          `json:"secrets,omitempty" maxItems:"200" doc:"The names of the variables that are never shown or stored."`
	DryRun    bool              `json:"dry_run,omitempty" doc:"List the steps, and take none."`
	Attend    *bool             `json:"attend,omitempty" doc:"Whether a step that is stuck waits for a person. If left out, it does for one flow with on_unknown: stop, and for a program under automation.stop_on_unknown_screen."`

	From  string `json:"from,omitempty" maxLength:"64" doc:"A snapshot that replaces all data of an Android before each attempt at a flow."`
	Force bool   `json:"force,omitempty" doc:"With from, go on even if the safety backup fails."`
	SuiteOptions
}

// SuiteOptions says how a run's flows or tests are spread over its Androids.
type SuiteOptions struct {
	App         string  `json:"app,omitempty" pattern:"^[0-9a-f]{64}$" patternDescription:"a SHA-256 in lower-case hex" doc:"The SHA-256 of an uploaded APK or bundle, which is installed where the Android has another build."`
	AppID       string  `json:"app_id,omitempty" maxLength:"250" doc:"In place of app: an id of the library, or a package for its newest version."`
	Shard       *bool   `json:"shard,omitempty" doc:"Run each case once, on any of the Androids, instead of on every one. The default is true, but for a single flow."`
	Retries     int     `json:"retries,omitempty" minimum:"0" maximum:"10" doc:"How many more times a case that fails is tried."`
	FailOnFlaky bool    `json:"fail_on_flaky,omitempty" doc:"Fail the run for a case that passed only when tried again."`
	WaitFor     float64 `json:"wait_for,omitempty" minimum:"0" maximum:"604800" doc:"Seconds to wait for Androids that are busy or booting. If left out, a busy one refuses the run."`
	Video       *bool   `json:"video,omitempty" doc:"Record the screen, and keep the video of each attempt that fails. The setting automation.video if left out."`
}

// MaxRetries is the most that SuiteOptions.Retries may be.
const MaxRetries = 10

// RunState is where one Android is in a run.
type RunState string

// The states of an Android in a run.
const (
	RunQueued         RunState = "queued"
	RunRunning        RunState = "running"
	RunDone           RunState = "done"
	RunFailed         RunState = "failed"
	RunNeedsAttention RunState = "needs_attention"
	RunCancelled      RunState = "cancelled"
)

// ResolveRequest answers for an Android whose run needs attention.
type ResolveRequest struct {
	ID     int        `json:"id" doc:"The Android."`
	Action Resolution `json:"action" enum:"resume,skip,abort"`
}

// Upload is a file that the daemon keeps for its sender's runs.
type Upload struct {
	SHA256 string `json:"sha256"`
	Size   int64  `json:"size"`
}

// Problem is a mistake at a place in a file or a request.
type Problem struct {
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Column  int    `json:"column,omitempty"`
	Message string `json:"message"`
}

// Validation is the verdict on one flow.
type Validation struct {
	File     string    `json:"file,omitempty"`
	Valid    bool      `json:"valid"`
	Name     string    `json:"name,omitempty"`
	Steps    int       `json:"steps"`
	Problems []Problem `json:"problems"`
	Warnings []string  `json:"warnings,omitempty" doc:"What is valid, and yet may not be what was meant."`
}

// ElementAt is the element at a point of a screen.
type ElementAt struct {
	Element  Element `json:"element"`
	Selector string  `json:"selector" doc:"What a flow writes to mean this element alone. Empty if nothing does."`
}
