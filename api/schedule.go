package api

import "time"

// ScheduleTerms is what a schedule runs, where and when.
type ScheduleTerms struct {
	Name      string            `json:"name" maxLength:"256" doc:"A label for people."`
	Kind      string            `json:"kind,omitempty" enum:"flow,program" doc:"flow if left out."`
	Target    string            `json:"target" maxLength:"1024" doc:"The name of a stored or built-in flow, or of a program."`
	Selector  string            `json:"selector" doc:"Applied anew for each run."`
	Every     float64           `json:"every,omitempty" doc:"Seconds between runs, 30 or more. Give this or cron."`
	Cron      string            `json:"cron,omitempty" maxLength:"256" example:"30 3 * * *" doc:"Five fields, in the daemon's local time."`
	Variables map[string]string `json:"variables,omitempty" doc:"Shown from the scope operate up."`
	DryRun    bool              `json:"dry_run" required:"false"`
	From      string            `json:"from,omitempty" maxLength:"64" doc:"A snapshot that replaces all data of the Androids before each run."`
}

// ScheduleRequest adds a schedule.
type ScheduleRequest struct {
	ScheduleTerms
	Enabled *bool `json:"enabled,omitempty" doc:"true if left out."`
}

// SchedulePatchRequest changes a schedule. What it leaves out stays as it is.
type SchedulePatchRequest struct {
	Name      *string            `json:"name,omitempty" maxLength:"256"`
	Kind      *string            `json:"kind,omitempty" enum:"flow,program"`
	Target    *string            `json:"target,omitempty" maxLength:"1024"`
	Selector  *string            `json:"selector,omitempty"`
	Every     *float64           `json:"every,omitempty" doc:"Takes the place of cron."`
	Cron      *string            `json:"cron,omitempty" maxLength:"256" doc:"Takes the place of every."`
	Variables *map[string]string `json:"variables,omitempty" doc:"Replaces all of them."`
	DryRun    *bool              `json:"dry_run,omitempty"`
	From      *string            `json:"from,omitempty" maxLength:"64" doc:"Empty for none."`
	Enabled   *bool              `json:"enabled,omitempty"`
}

// Schedule starts runs by the clock, with the rights of whoever made it.
type Schedule struct {
	ID string `json:"id" example:"s1"`
	ScheduleTerms
	Enabled bool      `json:"enabled"`
	Owner   string    `json:"owner" doc:"Who made it."`
	Created time.Time `json:"created"`
	Next    time.Time `json:"next,omitzero" doc:"When it is due; absent while it is disabled."`
	ScheduleHistory
	Warning string `json:"warning,omitempty" doc:"Only in the answer to a change."`
}

// ScheduleHistory is what has become of a schedule's due times.
type ScheduleHistory struct {
	Last       ScheduledRun `json:"last,omitzero" doc:"The last that was not skipped."`
	Runs       int          `json:"runs" doc:"How many runs it has started."`
	Skipped    int          `json:"skipped" doc:"How many it has left out, because its last run or another task had the Androids."`
	LastSkip   time.Time    `json:"last_skip,omitzero"`
	SkipReason string       `json:"skip_reason,omitempty"`
	Stopped    string       `json:"stopped,omitempty" doc:"Why the farm disabled it."`
}

// ScheduledRun is a run that a schedule started, or tried to.
type ScheduledRun struct {
	Time    time.Time       `json:"time"`
	Task    string          `json:"task,omitempty"`
	Outcome ScheduleOutcome `json:"outcome" enum:"running,passed,failed,cancelled,refused,unknown"`
	Detail  string          `json:"detail,omitempty"`
}

// ScheduleOutcome is how a scheduled run went.
type ScheduleOutcome string

// The outcomes of a scheduled run.
const (
	ScheduleRunning   ScheduleOutcome = "running"
	SchedulePassed    ScheduleOutcome = "passed"
	ScheduleFailed    ScheduleOutcome = "failed"
	ScheduleCancelled ScheduleOutcome = "cancelled"
	ScheduleRefused   ScheduleOutcome = "refused" // it could not start
	ScheduleUnknown   ScheduleOutcome = "unknown"
)

// ScheduleList is a list of schedules, oldest first.
type ScheduleList struct {
	Schedules []Schedule `json:"schedules"`
}
