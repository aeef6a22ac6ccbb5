package api

import "time"

// TaskState is where a task is in its life.
type TaskState string

// The states of a task. One that is done may still have failed on some Androids.
const (
	TaskQueued    TaskState = "queued"
	TaskRunning   TaskState = "running"
	TaskDone      TaskState = "done"
	TaskFailed    TaskState = "failed"
	TaskCancelled TaskState = "cancelled"
)

// Ended reports whether a task in this state will never change again.
func (s TaskState) Ended() bool { return s != TaskQueued && s != TaskRunning }

// Task is work that outlasts a request: on some Androids or, with no targets, on the farm itself.
type Task struct {
	ID       string           `json:"id" example:"t7"`
	Kind     string           `json:"kind"`
	Title    string           `json:"title"`
	Owner    string           `json:"owner" doc:"Who started it."`
	Targets  []int            `json:"targets"`
	State    TaskState        `json:"state" enum:"queued,running,done,failed,cancelled" doc:"done if it ran to its end on every Android, even if it failed on some; failed if the daemon stopped under it, or if it has no targets and its work failed."`
	Current  int              `json:"current" doc:"How many Androids have a result."`
	Total    int              `json:"total"`
	Message  string           `json:"message" doc:"Without targets, how far it has got or how it ended."`
	Error    string           `json:"error"`
	Code     Code             `json:"code,omitempty" doc:"The kind of failure of a task without targets."`
	Results  map[int]Result   `json:"results"`
	Failed   []int            `json:"failed" doc:"The Androids whose result is not ok."`
	Progress map[int]Progress `json:"progress,omitempty" doc:"The Androids that are being worked on now."`
	States   map[int]RunState `json:"states,omitempty" doc:"Only for a run: queued, running, done, failed, needs_attention or cancelled, for each Android."`
	Output   map[int]Output   `json:"output,omitempty" doc:"Only when one task is read."`
	Outcome  *Output          `json:"outcome,omitempty" doc:"The output of a task without targets. Only when one task is read."`
	Revision int64            `json:"revision" doc:"Differs after each change."`
	Created  time.Time        `json:"created"`
	Started  time.Time        `json:"started,omitzero"`
	Finished time.Time        `json:"finished,omitzero"`
}

// OK reports whether the task ran to its end and succeeded on every Android.
func (t Task) OK() bool { return t.State == TaskDone && len(t.Failed) == 0 }

// Result is how something ended on one Android.
type Result struct {
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
	Code   Code   `json:"code,omitempty" doc:"The kind of failure."`
}

// Results is the answer to a quick action, which needs no task.
type Results struct {
	Results map[int]Result `json:"results"`
	Failed  []int          `json:"failed"`
}

// Progress is how far a task has got on one Android.
type Progress struct {
	Step    int    `json:"step,omitempty"`
	Steps   int    `json:"steps,omitempty"`
	Message string `json:"message"`
	// The rest is for runs.
	State     RunState    `json:"state,omitempty" enum:"queued,running,needs_attention" doc:"Running if left out."`
	Case      string      `json:"case,omitempty" doc:"In a run of many flows or tests, the one under way. Step and steps then count those."`
	Attention *RunFailure `json:"attention,omitempty" doc:"What a person is needed for."`
	Until     time.Time   `json:"until,omitzero" doc:"When it stops waiting for one."`
}

// Output is what a task produced on one Android. The task's kind decides which
// fields are set.
type Output struct {
	Shell    *ShellOutput    `json:"shell,omitempty"`
	Run      *RunReport      `json:"run,omitempty"`
	Suite    *Tally          `json:"suite,omitempty" doc:"For a run that is sharded, retried or of many cases: those that ended on this Android. The run's report has the rest."`
	Backup   *BackupOutput   `json:"backup,omitempty"`
	Selftest *SelftestReport `json:"selftest,omitempty"`
	Bench    *Bench          `json:"bench,omitempty"`
	Agent    *AgentReport    `json:"agent,omitempty"`
}

// TaskAnswer holds one task.
type TaskAnswer struct {
	Task Task `json:"task"`
}

// TaskList is a list of tasks, newest first.
type TaskList struct {
	Tasks []Task `json:"tasks"`
}

// EventType is the kind of an Event.
type EventType string

// The kinds of event.
const (
	EventHello  EventType = "hello"  // the first: every Android and every active task
	EventUpdate EventType = "update" // what changed since the last
	EventResync EventType = "resync" // too much changed: everything again, as in hello
)

// Event is a message on the event socket.
type Event struct {
	Type      EventType  `json:"type" enum:"hello,update,resync"`
	Instances []Instance `json:"instances"`
	Removed   []int      `json:"removed"`
	Tasks     []Task     `json:"tasks"`
	Changed   []Topic    `json:"changed,omitempty" enum:"apps,backups,datasets,recordings,programs,flows,profiles,values,schedules,fixes,network,images,helpers,config,tokens,snapshots,audit,usage,windows,listen,camera,approvals,secrets,conversations,models,pilot,channels,leases,workdirs" doc:"What else has changed, and is to be read again."`
	Approvals *int       `json:"approvals,omitempty" doc:"How many requests wait that this token may see. It comes with the topic approvals."`
}

// Topic is a kind of thing that the farm keeps, besides Androids and tasks.
type Topic string

// The topics.
const (
	TopicApps       Topic = "apps" // the library, and what is installed
	TopicBackups    Topic = "backups"
	TopicDatasets   Topic = "datasets"
	TopicRecordings Topic = "recordings"
	TopicPrograms   Topic = "programs"
	TopicFlows      Topic = "flows"
	TopicProfiles   Topic = "profiles" // of apps
	TopicValues     Topic = "values"   // and pools
	TopicSchedules  Topic = "schedules"
	TopicFixes      Topic = "fixes"
	TopicNetwork    Topic = "network" // VPN profiles, credentials and gateways
	TopicImages     Topic = "images"
	TopicHelpers    Topic = "helpers"
	TopicConfig     Topic = "config"
	TopicTokens     Topic = "tokens" // and ADB keys
	TopicAudit      Topic = "audit"
	TopicUsage      Topic = "usage"
	TopicWindows    Topic = "windows"
	TopicListen     Topic = "listen"
	TopicSnapshots  Topic = "snapshots"
	TopicCamera     Topic = "camera" // and media files

	TopicApprovals     Topic = "approvals" // and standing grants
	TopicSecrets       Topic = "secrets"
	TopicConversations Topic = "conversations"
	TopicModels        Topic = "models"
	TopicPilot         Topic = "pilot" // its sessions

	TopicChannels Topic = "channels" // and their deliveries
	TopicLeases   Topic = "leases"   // and the apps that are lent
	TopicWorkdirs Topic = "workdirs" // and the files that the farm changes in them
)
