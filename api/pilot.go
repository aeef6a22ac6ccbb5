package api

import "time"

// The routes of the Pilot. TopicPilot is raised whenever a session changes.
// Starting one takes the scope operate. It is seen by whoever reaches all of its
// Androids, and answered by the token that began it or an admin.

// TaskPilot is the kind of a session's task.
const TaskPilot = "pilot"

// The limits on a session.
const (
	// MaxPilotRuns is the most runs on one Android.
	MaxPilotRuns = 10
	// MaxPilotSteps is the most that PilotRequest.MaxSteps may be.
	MaxPilotSteps = 200
	// MaxPilotGoal is the length, in characters, of the longest goal.
	MaxPilotGoal = 500
	// MaxPilotValues is how many values a session may have, and how many allowed packages.
	MaxPilotValues = 20
)

// PilotRequest starts a session.
type PilotRequest struct {
	Goal            string            `json:"goal" doc:"In plain words." example:"Open the Date & time settings"`
	Package         string            `json:"package" doc:"The app." example:"com.android.settings"`
	Selector        string            `json:"selector" doc:"The Androids, which must be running."`
	Model           string            `json:"model,omitempty" doc:"The profile; the default one if left out."`
	Success         string            `json:"success,omitempty" doc:"What holds only once the goal is reached: text:, id:, desc:, regex:, package: or activity:, and a value. Left out, the model must name evidence." example:"text:Set time automatically"`
	MaxSteps        int               `json:"max_steps,omitempty" doc:"The setting ai.pilot.max_steps if left out."`
	Dataset         string            `json:"dataset,omitempty" doc:"The name of the dataset, which is made if need be. The goal if left out."`
	Runs            int               `json:"runs,omitempty" doc:"On each Android, from 1 to 10. 1 if left out."`
	Values          map[string]string `json:"values,omitempty" doc:"Texts that may be typed. The model learns only their names, each of which becomes a variable of the program. None is stored."`
	Secrets         []string          `json:"secrets,omitempty" doc:"The names of the values that are secret. A name that values lacks is of a secret in the vault, which must be bound to the app."`
	AllowedPackages []string          `json:"allowed_packages,omitempty" doc:"Other apps that a run may pass through, besides ai.pilot.allowed_packages."`
	Train           bool              `json:"train,omitempty" doc:"Train the dataset's program once the runs have ended. It takes the scope admin."`
	ClearData       bool              `json:"clear_data,omitempty" doc:"Delete the app's data before each run and each replay."`
}

// PilotState is where a run is, or an Android in a session.
type PilotState string

// The states.
const (
	PilotQueued         PilotState = "queued"
	PilotRunning        PilotState = "running"
	PilotReplaying      PilotState = "replaying"       // the check holds, and the path is being cut and replayed
	PilotNeedsAttention PilotState = "needs_attention" // it waits for resume, skip, abort or a takeover
	PilotTakenOver      PilotState = "taken_over"      // a person drives, through the recorder's routes
	PilotDone           PilotState = "done"            // verified; the recording is in the dataset
	PilotUnverified     PilotState = "unverified"      // the recording is set aside until it is confirmed
	PilotFailed         PilotState = "failed"
	PilotCancelled      PilotState = "cancelled"
)

// Ended reports whether nothing more is done on the Android for a run in this state.
func (s PilotState) Ended() bool {
	return s == PilotDone || s == PilotUnverified || s == PilotFailed || s == PilotCancelled
}

// Verifier says whose word it is that a goal was reached.
type Verifier string

// The verifiers.
const (
	VerifiedByOperator Verifier = "operator" // the request's check held
	VerifiedByModel    Verifier = "model"    // evidence that the model named was on the screen
	VerifiedByPerson   Verifier = "person"   // an unverified run was confirmed
)

// PilotUsage is what was asked of a model.
type PilotUsage struct {
	Calls       int  `json:"calls"`
	InputTokens int  `json:"input_tokens" doc:"Of all calls together, those that the server had cached included."`
	Estimated   bool `json:"estimated,omitempty" doc:"The server did not count them all."`
}

// Add counts other calls too.
func (u *PilotUsage) Add(other PilotUsage) {
	u.Calls += other.Calls
	u.InputTokens += other.InputTokens
	u.Estimated = u.Estimated || other.Estimated
}

// PilotSession is the runs of one goal on some Androids.
type PilotSession struct {
	ID              string    `json:"id" example:"t7" doc:"That of its task."`
	Owner           string    `json:"owner"`
	State           TaskState `json:"state" enum:"queued,running,done,failed,cancelled" doc:"done if it ran to its end, however its runs ended."`
	Error           string    `json:"error,omitempty" doc:"Why it failed."`
	Goal            string    `json:"goal"`
	Package         string    `json:"package"`
	Model           string    `json:"model" doc:"The profile."`
	Dataset         string    `json:"dataset" doc:"The slug. The dataset is made with its first recording."`
	Success         string    `json:"success,omitempty" doc:"The request's check, or the model's evidence once that has been accepted."`
	VerifiedBy      Verifier  `json:"verified_by" enum:"operator,model" doc:"Who chooses the check."`
	Runs            int       `json:"runs" doc:"On each Android."`
	MaxSteps        int       `json:"max_steps"`
	Values          []string  `json:"values" doc:"Their names."`
	Secrets         []string  `json:"secrets" doc:"Those of them that are secret."`
	AllowedPackages []string  `json:"allowed_packages" doc:"The request's."`
	Train           bool      `json:"train,omitempty"`
	ClearData       bool      `json:"clear_data,omitempty"`

	Total      int            `json:"total" doc:"How many runs it has in all."`
	Verified   int            `json:"verified" doc:"How many of them are done."`
	Unverified int            `json:"unverified" doc:"How many wait to be confirmed."`
	Usage      PilotUsage     `json:"usage"`
	Androids   []PilotAndroid `json:"androids" doc:"By id."`

	TrainTask    string `json:"train_task,omitempty" doc:"With train, the task that replays and stores the program. It or train_problem is set by the time that the session has ended, unless that was cancelled."`
	TrainProblem string `json:"train_problem,omitempty" doc:"Why that task could not be started."`

	Repair *Repair `json:"repair,omitempty" doc:"Only for a session that mends a program. That has one Android and no dataset."`

	Revision int64     `json:"revision" doc:"Differs after each change. With ?revision= and ?wait=SECONDS, a read waits for that."`
	Created  time.Time `json:"created"`
	Finished time.Time `json:"finished,omitzero"`
}

// PilotAndroid is one Android's part of a session.
type PilotAndroid struct {
	ID      int        `json:"id"`
	State   PilotState `json:"state" enum:"queued,running,replaying,needs_attention,taken_over,done,unverified,failed,cancelled" doc:"That of the run under way. Afterwards done if any run is, else unverified if any is, else that of the last."`
	Message string     `json:"message" doc:"The current step, what a person is needed for, or how it ended."`
	Until   time.Time  `json:"until,omitzero" doc:"When it stops waiting for a person."`
	Runs    []PilotRun `json:"runs" doc:"All of them, those to come included."`
}

// PilotRun is one attempt at the goal.
type PilotRun struct {
	N          int        `json:"n" doc:"Its place among the Android's runs, from 1."`
	State      PilotState `json:"state" enum:"queued,running,replaying,needs_attention,taken_over,done,unverified,failed,cancelled"`
	Reason     string     `json:"reason,omitempty" doc:"Why it ended so, or needs attention."`
	Code       Code       `json:"code,omitempty" doc:"The kind of failure."`
	VerifiedBy Verifier   `json:"verified_by,omitempty" enum:"operator,model,person"`
	Recording  string     `json:"recording,omitempty" example:"r3" doc:"Its id in the dataset. That of an unverified run is set aside under this id."`
	Steps      int        `json:"steps" doc:"How many actions were made."`
	Kept       int        `json:"kept" doc:"How many of them the recording has."`
	Replays    int        `json:"replays" doc:"How often it was replayed to cut and prove it."`
	Usage      PilotUsage `json:"usage"`
	// Actions is not in lists.
	Actions  []PilotAction `json:"actions,omitempty" doc:"Those that were not made too. Only when one session is read."`
	Started  time.Time     `json:"started,omitzero"`
	Finished time.Time     `json:"finished,omitzero"`
}

// PilotActor says who chose an action.
type PilotActor string

// The actors.
const (
	ByModel  PilotActor = "model"
	ByPilot  PilotActor = "pilot" // it only ever goes back, opens the app again or gives up
	ByPerson PilotActor = "person"
)

// PilotOutcome is what came of an action.
type PilotOutcome string

// The outcomes. The first four are of actions that were made.
const (
	PilotChanged   PilotOutcome = "changed"   // the screen changed
	PilotUnchanged PilotOutcome = "unchanged" // it did not
	PilotLeft      PilotOutcome = "left"      // it led out of the allowed packages
	PilotUnseen    PilotOutcome = "unseen"    // the screen has not been read since
	PilotRefused   PilotOutcome = "refused"   // it was not made, or a claim to be done was not believed
	PilotInvalid   PilotOutcome = "invalid"   // the model's answer was no action
	PilotAccepted  PilotOutcome = "accepted"  // a claim to be done, or giving up
)

// PilotAction is one thing that was chosen in a run. Values in it are masked.
type PilotAction struct {
	N       int          `json:"n" doc:"Its place in the run, from 1."`
	Kind    string       `json:"kind" doc:"tap, long_press, type, key, swipe, scroll, wait, launch, assert, done or give_up. Empty for an invalid answer."`
	Words   string       `json:"words" example:"Tap \"System\""`
	Reason  string       `json:"reason,omitempty" doc:"Why, in the words of who chose it. Nothing has checked a model's."`
	By      PilotActor   `json:"by" enum:"model,pilot,person"`
	Outcome PilotOutcome `json:"outcome" enum:"changed,unchanged,left,unseen,refused,invalid,accepted"`
	Detail  string       `json:"detail,omitempty" doc:"Why it was refused or invalid, or where it led."`
	Kept    bool         `json:"kept" doc:"The recording has it. It is set when the run ends."`
	Time    time.Time    `json:"time"`
}

// PilotSessionList lists sessions, newest first.
type PilotSessionList struct {
	Sessions []PilotSession `json:"sessions"`
}

// PilotCancelRequest stops a session.
type PilotCancelRequest struct {
	Instance int `json:"instance,omitempty" doc:"Stop only this Android."`
}

// PilotResolveRequest answers for an Android that needs attention.
type PilotResolveRequest struct {
	Action Resolution `json:"action" enum:"resume,skip,abort" doc:"skip ends the run, and abort the Android's later runs too."`
}

// PilotConfirmRequest says that an unverified run did reach its goal, which puts its recording in the dataset.
type PilotConfirmRequest struct {
	Instance  int    `json:"instance" doc:"The Android."`
	Recording string `json:"recording,omitempty" doc:"Its latest unverified one if left out."`
}

// PilotSummary says in plain words what a dataset's recordings agree on.
type PilotSummary struct {
	Dataset    string            `json:"dataset"`
	Goal       string            `json:"goal"`
	Package    string            `json:"package"`
	Recordings []string          `json:"recordings" doc:"Those that a program is trained from."`
	Common     []string          `json:"common" doc:"The steps that every recording made, in order."`
	Partial    []PilotSharedStep `json:"partial" doc:"Those that only some made."`
	Variables  []string          `json:"variables"`
	Warnings   []string          `json:"warnings"`
}

// PilotSharedStep is a step that some recordings lack.
type PilotSharedStep struct {
	Words  string   `json:"words"`
	SeenIn []string `json:"seen_in" doc:"The recordings that have it."`
	Kept   bool     `json:"kept" doc:"The program has it. Otherwise it was outvoted."`
}

// PilotTraining is a training with its summary.
type PilotTraining struct {
	Training
	Summary PilotSummary `json:"summary"`
}
