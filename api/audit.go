package api

import "time"

// AuditEntry is one line of the audit log: who asked for what, and how it ended.
// It never holds a request's body or query string.
type AuditEntry struct {
	Seq      int64     `json:"seq" doc:"The entry's place in its log, from 1."`
	Time     time.Time `json:"time"`
	Actor    string    `json:"actor,omitempty" doc:"A token's name, owner, adb:<key name> or local:<user>. Empty for an anonymous request."`
	Scope    string    `json:"scope,omitempty" doc:"The scope of the actor's token."`
	Caller   string    `json:"caller,omitempty" doc:"The X-SF-Caller header: a label that the caller chose, which proves nothing."`
	Address  string    `json:"address,omitempty" doc:"Where the request came from."`
	Method   string    `json:"method" doc:"An HTTP method, CLI, ADB, SCHEDULE, TASK, TOOL or CHANNEL."`
	Path     string    `json:"path" doc:"The path, command, ADB service or schedule, cut at 200 characters."`
	Status   int       `json:"status,omitempty" doc:"The HTTP status of the answer."`
	Androids []int     `json:"androids,omitempty" doc:"The Androids that were acted on."`
	Task     string    `json:"task,omitempty" doc:"The task that the request started."`
	Detail   string    `json:"detail,omitempty" doc:"A short remark, such as the name of the setting that changed."`
	Hash     string    `json:"hash,omitempty" doc:"Seals this entry and, through the one before it, all earlier ones."`
}

// AuditList is the newest entries of an audit log, oldest first.
type AuditList struct {
	Entries []AuditEntry `json:"entries"`
}

// AuditVerdict says whether the audit log is as it was written.
type AuditVerdict struct {
	OK      bool   `json:"ok"`
	Entries int    `json:"entries" doc:"How many entries were found intact, up to the first problem."`
	Problem string `json:"problem,omitempty" doc:"The first thing that is wrong."`
	File    string `json:"file,omitempty" doc:"The file that the problem is in."`
	Line    int    `json:"line,omitempty" doc:"The line that the problem is on, if it is on one."`
	Head    string `json:"head,omitempty" doc:"The last entry's hash. Note it down elsewhere: while the log still has that entry, nothing before it was rewritten."`
}
