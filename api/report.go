package api

// StepState is how a step of a flow ended.
type StepState string

// The states of a step.
const (
	StepDone    StepState = "done"
	StepSkipped StepState = "skipped"
	StepFailed  StepState = "failed"
	StepPlanned StepState = "planned" // in a dry run, which takes no step
)

// StepReport is one step that a run reached.
type StepReport struct {
	Number    int        `json:"number" doc:"The top-level step, from 1. Nested steps have their parent's."`
	Depth     int        `json:"depth,omitempty" doc:"How many steps it is nested in."`
	File      string     `json:"file,omitempty" doc:"Only for a step of a called flow."`
	Line      int        `json:"line"`
	Summary   string     `json:"summary" doc:"The step in words. It never holds secret text."`
	State     StepState  `json:"state" enum:"done,skipped,failed,planned"`
	At        int64      `json:"at_ms" doc:"When it began, from the start of the run."`
	Millis    int64      `json:"ms"`
	Note      string     `json:"note,omitempty"`
	Artifacts []Artifact `json:"artifacts,omitempty"`
}

// Artifact is a file that a run kept, such as a screenshot.
type Artifact struct {
	Path string `json:"path" doc:"Where it is among the run's files, with / between folders." mask:"no"`
	Type string `json:"type" doc:"Its media type." mask:"no"`
	Size int64  `json:"size"`
}

// FailureKind says what is to blame for a failure.
type FailureKind string

// The kinds of failure.
const (
	FailureTest   FailureKind = "test"   // the app did not do what the flow or test expects
	FailureCrash  FailureKind = "crash"  // the app's process died
	FailureANR    FailureKind = "anr"    // the app stopped responding
	FailureDevice FailureKind = "device" // the Android failed, which says nothing of the app
)

// RunFailure is the evidence for a failed run.
type RunFailure struct {
	Kind       FailureKind `json:"kind,omitempty" enum:"test,crash,anr,device"`
	Step       int         `json:"step"`
	File       string      `json:"file,omitempty" doc:"Only for a step of a called flow."`
	Line       int         `json:"line"`
	Summary    string      `json:"summary"`
	Message    string      `json:"message"`
	Sought     string      `json:"sought,omitempty" doc:"The element or condition that the step looked for."`
	Nearest    []Element   `json:"nearest,omitempty" doc:"The elements most like the one sought, best first."`
	Screen     *Screen     `json:"screen,omitempty" doc:"What was on screen."`
	Screenshot *Artifact   `json:"screenshot,omitempty"`
	Painted    bool        `json:"painted,omitempty" doc:"The run has a secret, so the screenshot's fields and keyboard are painted over."`
	Video      *Artifact   `json:"video,omitempty" doc:"An MP4 of the screen, if the run asked for video. Otherwise a warning says why there is none."`
	Stack      string      `json:"stack,omitempty" doc:"What Android logged of a crash or an ANR."`
	Logcat     []string    `json:"logcat,omitempty" doc:"The end of the device's log."`
}

// FixSource says what found an element that its step no longer names.
type FixSource string

// The sources of a fix.
const (
	FixMatcher FixSource = "matcher"
	FixLearned FixSource = "learned"
	FixModel   FixSource = "model"
)

// Fix is a step that went on with another element than the one it names, and
// the edit that would make it name that one.
type Fix struct {
	File   string    `json:"file,omitempty"`
	Line   int       `json:"line"`
	Column int       `json:"column"`
	Source FixSource `json:"source" enum:"matcher,learned,model"`
	Old    string    `json:"old" doc:"The element as the flow has it."`
	New    string    `json:"new" doc:"What to write in its place."`
	Reason string    `json:"reason,omitempty"`
}

// RunReport is what a flow did on one Android.
type RunReport struct {
	Flow     string       `json:"flow"`
	DryRun   bool         `json:"dry_run,omitempty"`
	Steps    []StepReport `json:"steps"`
	Millis   int64        `json:"ms"`
	Warnings []string     `json:"warnings,omitempty"`
	Fixes    []Fix        `json:"fixes,omitempty"`
	Failure  *RunFailure  `json:"failure,omitempty"`
}

// Resolution is a person's answer to a run that needs attention.
type Resolution string

// The answers.
const (
	Resume Resolution = "resume" // take the step again
	Skip   Resolution = "skip"   // go on with the next one
	Abort  Resolution = "abort"  // fail the run
)
