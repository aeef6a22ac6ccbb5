package api

// TaskBench is the kind of task that measures the Pilot. It has no targets.
const TaskBench = "bench"

// The limits on a bench.
const (
	// MaxBenchRuns is how many runs it may have in all.
	MaxBenchRuns = 5000
	// MaxBenchParallel is how many sessions it may play at once.
	MaxBenchParallel = 16
)

// Contender is a way to steer, and what answers its questions.
type Contender string

// The contenders. Only the first two ask a model; the rest have a stand-in for one.
const (
	ContenderPilot       Contender = "pilot"
	ContenderPlain       Contender = "plain"
	ContenderPilotRandom Contender = "pilot-random"
	ContenderPlainRandom Contender = "plain-random"
	ContenderScripted    Contender = "scripted" // the Pilot, with a stand-in that knows the way and errs
)

// Contenders returns them all, in the order of a report.
func Contenders() []Contender {
	return []Contender{ContenderPilot, ContenderPlain, ContenderPilotRandom, ContenderPlainRandom, ContenderScripted}
}

// StandIn reports whether no model answers for the contender.
func (c Contender) StandIn() bool { return c != ContenderPilot && c != ContenderPlain }

// What ends a bench's run as verified.
const (
	BenchCheckOracle = "oracle" // for a recorded goal the oracle, and for Date & time its text
	BenchCheckNone   = "none"   // the model's own evidence
)

// BenchRequest is the query that starts a bench. The body is empty, or a zip of DroidTask recordings.
type BenchRequest struct {
	Model      string      `json:"model" query:"model" doc:"A profile; the default one if left out."`
	Apps       []string    `json:"apps" query:"apps" doc:"Only these: settings, or folders of the recordings."`
	Goals      []string    `json:"goals" query:"goals" doc:"Only these, such as settings/date-time or clock/task1."`
	Sample     int         `json:"sample" query:"sample" doc:"Only so many recorded goals, drawn from each app in turn."`
	Seed       int         `json:"seed" query:"seed" doc:"Of the sample and the stand-ins."`
	Runs       int         `json:"runs" query:"runs" doc:"Of a session, which share a map; 3 if left out."`
	Sessions   int         `json:"sessions" query:"sessions" doc:"For each goal and contender; 1 if left out."`
	Contenders []Contender `json:"contenders" query:"contenders" doc:"Of pilot, plain, pilot-random, plain-random and scripted. Left out, all; with no model, the last three."`
	Check      string      `json:"check" query:"check" doc:"oracle (the default), or none, so that the model's evidence ends a run."`
	Wrong      float64     `json:"wrong" query:"wrong" default:"0.4" doc:"How often the scripted stand-in chooses wrongly, from 0 to 1."`
	Parallel   int         `json:"parallel" query:"parallel" doc:"Sessions at once; 1 if left out."`
}

// Bench is what a bench has found so far.
type Bench struct {
	Task    string       `json:"task"`
	Request BenchRequest `json:"request" doc:"With the defaults filled in."`
	Model   string       `json:"model,omitempty" doc:"The model's name on its server."`
	Limits  BenchLimits  `json:"limits"`
	Goals   []BenchGoal  `json:"goals"`
	LeftOut []BenchGoal  `json:"left_out" doc:"Goals of the chosen apps that were not recorded whole."`
	Exits   float64      `json:"exits,omitempty" doc:"How many other screens a recorded screen leads to, in the mean. On a live app it is far more."`
	Notes   []string     `json:"notes" doc:"What to know when reading the figures."`
	Planned int          `json:"planned" doc:"How many runs there will be."`
	Ended   int          `json:"ended" doc:"How many there have been."`

	Figures  []BenchFigures `json:"figures"`
	Runs     []BenchRun     `json:"runs" doc:"In the order in which they ended."`
	Programs []BenchProgram `json:"programs" doc:"One for each session that had a verified run."`
}

// BenchLimits is the part of ai.pilot that every contender is held to.
type BenchLimits struct {
	MaxSteps      int     `json:"max_steps"`
	MaxMinutes    float64 `json:"max_minutes"`
	MaxModelCalls int     `json:"max_model_calls"`
	MaxNoProgress int     `json:"max_no_progress"`
	MaxElements   int     `json:"max_elements"`
}

// BenchGoal is something to do in an app.
type BenchGoal struct {
	Name     string `json:"name" example:"clock/task1"`
	App      string `json:"app"`
	Sentence string `json:"sentence"`
	Steps    int    `json:"steps" doc:"Its actions, scrolls apart."`
	Problem  string `json:"problem,omitempty" doc:"Why it was left out."`
}

// BenchSession says which session something is of.
type BenchSession struct {
	Contender Contender `json:"contender" enum:"pilot,plain,pilot-random,plain-random,scripted"`
	App       string    `json:"app"`
	Goal      string    `json:"goal"`
	Session   int       `json:"session" doc:"From 1."`
}

// BenchRun is one try at a goal.
type BenchRun struct {
	BenchSession
	Run      int    `json:"run" doc:"From 1, within its session."`
	Verified bool   `json:"verified" doc:"The Pilot's verdict."`
	Reached  bool   `json:"reached" doc:"The oracle's, after the last action."`
	Cause    string `json:"cause,omitempty" doc:"Why it was not verified, in words that are the same for every such run."`
	Detail   string `json:"detail,omitempty"`
	Faced    int    `json:"faced" doc:"The goal's steps that it stood before."`
	FirstTry int    `json:"first_try" doc:"Those that it got right with its first action there, scrolling towards them apart."`
	Stalled  bool   `json:"stalled" doc:"Three actions in a row changed nothing."`
	Kept     int    `json:"kept" doc:"How many actions were left after cutting."`
	BenchCost
	Actions []BenchAction `json:"actions"`
}

// BenchCost is what was asked of a model.
type BenchCost struct {
	Calls        int     `json:"calls"`
	InputTokens  int     `json:"input_tokens" doc:"In all, as the server counted them. 0 if it did not."`
	MostTokens   int     `json:"most_tokens" doc:"Of one request."`
	ModelSeconds float64 `json:"model_seconds"`
}

// BenchAction is an action of a run, or an answer that led to none.
type BenchAction struct {
	Action  string `json:"action" example:"tap \"System\""`
	Reason  string `json:"reason,omitempty"`
	Wanted  string `json:"wanted" doc:"What the oracle would have done."`
	Own     bool   `json:"own,omitempty" doc:"No model chose it."`
	Made    bool   `json:"made" doc:"It reached the device."`
	Refused string `json:"refused,omitempty"`
	Changed bool   `json:"changed" doc:"The screen was another afterwards."`
	Done    int    `json:"done" doc:"How many of the goal's steps had then been made."`
	Calls   int    `json:"calls"`
}

// BenchProgram is what came of training a session's verified runs.
type BenchProgram struct {
	BenchSession
	Stored   bool     `json:"stored"`
	Replayed bool     `json:"replayed" doc:"It ran to its end with no model, and the oracle held."`
	Shortest bool     `json:"shortest" doc:"It replayed, with no more steps than the goal has."`
	Length   int      `json:"length" doc:"Scrolls, the launch and the expectation apart."`
	Steps    []string `json:"steps"`
	Problem  string   `json:"problem,omitempty"`
}

// Which runs of their sessions some figures are of.
const (
	BenchAllRuns   = "all"
	BenchFirstRuns = "first" // with an empty map
	BenchLaterRuns = "later"
)

// BenchFigures adds up some runs of one contender.
type BenchFigures struct {
	Contender Contender `json:"contender" enum:"pilot,plain,pilot-random,plain-random,scripted"`
	App       string    `json:"app" doc:"Empty for all apps."`
	Of        string    `json:"of" enum:"all,first,later"`
	Runs      int       `json:"runs"`
	Verified  int       `json:"verified"`
	Wrongly   int       `json:"wrongly" doc:"Verified, though the oracle did not hold."`
	Stalled   int       `json:"stalled" doc:"Verified, with three actions in a row that changed nothing."`
	Faced     int       `json:"faced"`
	FirstTry  int       `json:"first_try"`
	Actions   int       `json:"actions"`
	BenchCost
	Failures map[string]int `json:"failures" doc:"By cause."`
	// Programs are counted only where Of is all.
	Trained  int `json:"trained" doc:"Sessions that had a verified run."`
	Stored   int `json:"stored"`
	Replayed int `json:"replayed"`
	Shortest int `json:"shortest"`
}
