package api

import (
	"encoding/json"
	"time"
)

// Dataset is the recordings of one goal, from which a program is trained.
type Dataset struct {
	Slug        string          `json:"slug" example:"add-note"`
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Package     string          `json:"package" doc:"The app. If empty, training takes the one that the recordings use."`
	Owner       string          `json:"owner"`
	Created     time.Time       `json:"created"`
	Recordings  []RecordingInfo `json:"recordings" doc:"Those that the caller may see, oldest first."`
	Problem     string          `json:"problem,omitempty" doc:"Why its file cannot be read."`
}

// DatasetList lists datasets by slug.
type DatasetList struct {
	Datasets []Dataset `json:"datasets"`
}

// DatasetRequest makes a dataset.
type DatasetRequest struct {
	Name        string `json:"name" doc:"The slug is made of its letters and digits."`
	Description string `json:"description,omitempty"`
	Package     string `json:"package,omitempty"`
}

// DatasetPatchRequest changes the fields that it has. The slug stays.
type DatasetPatchRequest struct {
	Name        *string `json:"name,omitempty"`
	Description *string `json:"description,omitempty"`
	Package     *string `json:"package,omitempty"`
}

// RecordingState is where a recording is in its life.
type RecordingState string

// The states of a recording.
const (
	RecordingActive      RecordingState = "recording"
	RecordingDone        RecordingState = "done"
	RecordingInterrupted RecordingState = "interrupted" // it ended without a stop, and keeps its steps
	RecordingDiscarded   RecordingState = "discarded"   // cancelled, deleted, or stopped with no steps
	RecordingDamaged     RecordingState = "damaged"     // its file cannot be read
)

// RecordingInfo is a recording without its steps.
type RecordingInfo struct {
	ID        string         `json:"id" example:"r1"`
	Dataset   string         `json:"dataset"`
	Android   int            `json:"android"`
	Owner     string         `json:"owner"`
	State     RecordingState `json:"state" enum:"recording,done,interrupted,discarded,damaged"`
	Problem   string         `json:"problem,omitempty" doc:"Why it was interrupted, or cannot be read."`
	Task      string         `json:"task,omitempty" doc:"The task that holds the Android meanwhile."`
	StepCount int            `json:"step_count"`
	Started   time.Time      `json:"started"`
	Finished  time.Time      `json:"finished,omitzero"`
}

// Recording is one demonstration of a goal.
type Recording struct {
	RecordingInfo
	Steps []RecordedStep `json:"steps"`
}

// RecordingList lists the recordings under way.
type RecordingList struct {
	Recordings []RecordingInfo `json:"recordings"`
}

// TaughtKind is what a recorded or trained step does.
type TaughtKind string

// The kinds of step.
const (
	TaughtTap       TaughtKind = "tap"
	TaughtLongPress TaughtKind = "long_press"
	TaughtSwipe     TaughtKind = "swipe"
	TaughtType      TaughtKind = "type"
	TaughtKey       TaughtKind = "key"
	TaughtLaunch    TaughtKind = "launch"
	TaughtWait      TaughtKind = "wait"
	TaughtAssert    TaughtKind = "assert"
)

// TaughtStep is what the steps of recordings and of programs have in common.
type TaughtStep struct {
	ID       int        `json:"id"`
	Kind     TaughtKind `json:"kind" enum:"tap,long_press,swipe,type,key,launch,wait,assert"`
	Intent   string     `json:"intent" doc:"The step in words."`
	Selector string     `json:"selector,omitempty" doc:"Its element, as a flow writes it. A touch without one goes by position."`
	Device   [2]int     `json:"device,omitzero" required:"false" doc:"Where the finger came down, in pixels."`
	To       [2]int     `json:"to,omitzero" required:"false" doc:"Where a swipe ended."`
	Screen   [2]int     `json:"screen,omitzero" required:"false" doc:"The width and height that those pixels are of."`
	Millis   int        `json:"ms,omitempty"`
	Scroll   string     `json:"scroll,omitempty" enum:"up,down,left,right" doc:"The way that a swipe scrolled a list or, in a program, that the element is scrolled to."`
	In       string     `json:"in,omitempty" doc:"That list, if the screen had several."`
	Shot     string     `json:"shot,omitempty" doc:"The file with a picture of the element."`
	ShotBox  [4]int     `json:"shot_box,omitzero" required:"false" doc:"Left, top, right and bottom of the picture on the screen."`
	Text     string     `json:"text,omitempty" doc:"What was typed, only if it was given as literal."`
	Dynamic  string     `json:"dynamic,omitempty" doc:"The variable that stands for what was typed."`
	Secret   bool       `json:"secret,omitempty"`
	Clear    bool       `json:"clear,omitempty"`
	Enter    bool       `json:"enter,omitempty"`
	Key      string     `json:"key,omitempty"`
	Package  string     `json:"package,omitempty" doc:"The app that was launched, or else the one in front."`
	Activity string     `json:"activity,omitempty" doc:"Likewise."`
	Fresh    bool       `json:"fresh,omitempty"`
	Seconds  float64    `json:"seconds,omitempty"`
}

// RecordedStep is one action of a recording.
type RecordedStep struct {
	TaughtStep
	Element    json.RawMessage `json:"element,omitempty" doc:"The signature by which the matcher finds the element again."`
	Candidates []string        `json:"candidates,omitempty" doc:"Every selector that meant this element, or its button or row, and no other; best first."`
	Lists      []string        `json:"lists,omitempty" doc:"The lists that the element lies in, or the one that a swipe scrolled, each by its class and id."`
	Field      bool            `json:"field,omitempty" doc:"The element takes text."`
	Note       string          `json:"note,omitempty" doc:"Why the step may not replay well."`
}

// RecordRequest starts a recording.
type RecordRequest struct {
	Dataset    string `json:"dataset"`
	ID         int    `json:"id" doc:"The Android."`
	NoPictures bool   `json:"no_pictures,omitempty"`
}

// RecordTarget is a point on the screen, or an element.
type RecordTarget struct {
	X          *float64 `json:"x,omitempty"`
	Y          *float64 `json:"y,omitempty"`
	Normalized *bool    `json:"normalized,omitempty" doc:"Coordinates run from 0 to 1 unless this is false; then they are pixels."`
	Element    string   `json:"element,omitempty" doc:"In its string form, instead of x and y." example:"desc:New note"`
}

// RecordTargetRequest records a tap, or that an element must be visible.
type RecordTargetRequest struct{ RecordTarget }

// RecordLongPressRequest records a long press.
type RecordLongPressRequest struct {
	RecordTarget
	Millis int `json:"ms,omitempty" doc:"700 if left out."`
}

// RecordSwipeRequest records a swipe.
type RecordSwipeRequest struct {
	X1         float64 `json:"x1"`
	Y1         float64 `json:"y1"`
	X2         float64 `json:"x2"`
	Y2         float64 `json:"y2"`
	Millis     int     `json:"ms,omitempty" doc:"300 if left out."`
	Normalized *bool   `json:"normalized,omitempty" doc:"As for a tap."`
}

// RecordTextRequest records typing. The text itself is not stored unless Literal is set.
type RecordTextRequest struct {
	Value   string `json:"value,omitempty" doc:"Left out, the farm's value of that name is typed."`
	Name    string `json:"name,omitempty" doc:"The variable that stands for the text. Left out, it is named after the field."`
	Literal bool   `json:"literal,omitempty" doc:"Store the text itself. It is refused in a password field."`
	Secret  bool   `json:"secret,omitempty" doc:"Have every run treat the text as a secret, as it does that of a password field."`
	Element string `json:"element,omitempty" doc:"The field, if not the one that has the focus."`
	Clear   bool   `json:"clear,omitempty" doc:"Replace what the field holds."`
	Enter   bool   `json:"enter,omitempty" doc:"Press Enter afterwards."`
}

// RecordKeyRequest records a key press.
type RecordKeyRequest struct {
	Name string `json:"name" doc:"Such as BACK, or a key code."`
}

// RecordLaunchRequest records opening an app.
type RecordLaunchRequest struct {
	Package  string `json:"package,omitempty" doc:"The dataset's if left out."`
	Activity string `json:"activity,omitempty"`
	Fresh    *bool  `json:"fresh,omitempty" doc:"Stop the app first. Left out, that is done for a recording's first step only."`
}

// RecordWaitRequest records a pause, or a wait for an element.
type RecordWaitRequest struct {
	Seconds float64 `json:"seconds,omitempty" doc:"How long to pause; 1 if left out. With an element, how long to wait for it at most."`
	Element string  `json:"element,omitempty"`
}

// TrainRequest trains a dataset's program.
type TrainRequest struct {
	Selector  string            `json:"selector,omitempty" doc:"The replay takes the first of these Androids that is free. Left out, of those that made the recordings."`
	Variables map[string]string `json:"variables,omitempty" doc:"For the replay only; none is stored."`
	ClearData bool              `json:"clear_data,omitempty" doc:"Delete the app's data before the replay."`
	Force     bool              `json:"force,omitempty" doc:"Replace a flow that was edited by hand."`
	NoStore   bool              `json:"no_store,omitempty" doc:"Train and replay, and store nothing. Only storing takes the scope admin."`
}

// Training is a program on its way through its replay. The task's output is the replay's report.
type Training struct {
	Task    Task    `json:"task"`
	Program Program `json:"program" doc:"What is stored if the task succeeds."`
}

// ProgramInfo is a program without its steps.
type ProgramInfo struct {
	Slug           string    `json:"slug"`
	Name           string    `json:"name"`
	Goal           string    `json:"goal"`
	Package        string    `json:"package"`
	FromRecordings []string  `json:"from_recordings" doc:"The one that agrees most with the others comes first."`
	Screen         [2]int    `json:"screen"`
	Variables      []string  `json:"variables"`
	Warnings       []string  `json:"warnings"`
	Trained        time.Time `json:"trained,omitzero"`
	Edited         bool      `json:"edited,omitempty" doc:"The flow has been changed by hand. It is what runs; the other fields describe the training."`
	File           string    `json:"file,omitempty" doc:"Where the flow is on the daemon's machine. For admins only."`

	Repairs []ProgramRepair `json:"repairs,omitempty" doc:"Those applied since the training, oldest first. A step that one added has no recording in seen_in."`
}

// Program is a flow that was trained from recordings.
type Program struct {
	ProgramInfo
	Steps []ProgramStep `json:"steps"`
	Flow  string        `json:"flow,omitempty"`
}

// ProgramStep is a step that the recordings agreed on.
type ProgramStep struct {
	TaughtStep
	Alternatives []string `json:"alternatives,omitempty" doc:"What other recordings called the element."`
	Optional     bool     `json:"optional,omitempty"`
	SeenIn       []string `json:"seen_in" doc:"The recordings that have it."`
}

// ProgramList lists programs by slug.
type ProgramList struct {
	Programs []ProgramInfo `json:"programs"`
}
