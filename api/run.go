package api

// RunRequest starts a flow on the selected Androids.
type RunRequest struct {
	Selector  string            `json:"selector"`
	Kind      string            `json:"kind,omitempty" enum:"flow" doc:"What to run."`
	Name      string            `json:"name,omitempty" maxLength:"1024" doc:"With text, the file name that errors show. Without, the name of a built-in flow such as examples/add-note."`
	Text      string            `json:"text,omitempty" doc:"The flow, as YAML."`
	Variables map[string]string `json:"variables,omitempty"`
}

// StepState is how a step of a flow ended.
type StepState string

// The states of a step.
const (
	StepDone    StepState = "done"
	StepSkipped StepState = "skipped"
	StepFailed  StepState = "failed"
)

// StepReport is one step that a run reached.
type StepReport struct {
	Number  int       `json:"number" doc:"The top-level step, from 1. Nested steps have their parent's."`
	Line    int       `json:"line"`
	Summary string    `json:"summary" doc:"The step in words. It never holds secret text."`
	State   StepState `json:"state" enum:"done,skipped,failed"`
	Millis  int64     `json:"ms"`
	Note    string    `json:"note,omitempty"`
}

// RunFailure is the evidence for a failed run.
type RunFailure struct {
	Step    int       `json:"step"`
	Line    int       `json:"line"`
	Summary string    `json:"summary"`
	Message string    `json:"message"`
	Sought  string    `json:"sought,omitempty" doc:"The element or condition that the step looked for."`
	Nearest []Element `json:"nearest,omitempty" doc:"The elements most like the one sought, best first."`
	Screen  *Screen   `json:"screen,omitempty" doc:"What was on screen."`
}

// RunReport is what a flow did on one Android.
type RunReport struct {
	Flow     string       `json:"flow"`
	Steps    []StepReport `json:"steps"`
	Millis   int64        `json:"ms"`
	Warnings []string     `json:"warnings,omitempty"`
	Failure  *RunFailure  `json:"failure,omitempty"`
}

// Problem is a mistake at a place in a file or a request.
type Problem struct {
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Column  int    `json:"column,omitempty"`
	Message string `json:"message"`
}

// ValidateRequest asks whether a flow is well formed.
type ValidateRequest struct {
	Name string `json:"name,omitempty" maxLength:"1024"`
	Text string `json:"text"`
}

// Validation is the verdict on one flow.
type Validation struct {
	File     string    `json:"file,omitempty"`
	Valid    bool      `json:"valid"`
	Name     string    `json:"name,omitempty"`
	Steps    int       `json:"steps"`
	Problems []Problem `json:"problems"`
}
