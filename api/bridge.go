package api

// TaskAgent is the kind of a task in which a coding agent works on a workdir.
const TaskAgent = "agent"

// PermissionTool is the Tool of a request for approval that a coding agent made through the bridge.
const PermissionTool = "agent_permission"

// Bridge says whether coding agents can be given tasks.
type Bridge struct {
	Running bool          `json:"running"`
	Problem string        `json:"problem,omitempty" doc:"Why the bridge cannot be used, and what to do."`
	Agents  []BridgeAgent `json:"agents"`
}

// BridgeAgent is a coding agent on the bridge's list. Its command line and its keys stay there.
type BridgeAgent struct {
	Name     string `json:"name"`
	Confined bool   `json:"confined" doc:"It can write only in its copy of the files, and cannot read the farm's home."`
}

// AgentRequest gives a coding agent a task: what Prompt says, or to mend the flow that failed in Run.
type AgentRequest struct {
	Agent   string `json:"agent,omitempty" maxLength:"64" doc:"It may be left out if the bridge has only one."`
	Workdir string `json:"workdir,omitempty" maxLength:"64" doc:"With run, it may be left out if only one workdir has the flow."`
	Folder  string `json:"folder,omitempty" maxLength:"1024" doc:"The part of the workdir that the agent gets. The default is all of it or, with run, the folder that holds the flow and its files."`
	Prompt  string `json:"prompt,omitempty" maxLength:"32768" doc:"With run, a note that goes with the evidence."`

	Run       string            `json:"run,omitempty" maxLength:"64" example:"t7" doc:"A run in which a flow failed. The agent gets the evidence, and the flow is run again once it has been changed."`
	Flow      string            `json:"flow,omitempty" maxLength:"1024" doc:"With run, the flow's path in the workdir, if the farm cannot tell."`
	Variables map[string]string `json:"variables,omitempty" doc:"With run, those of the new run. The farm keeps none of the old one's."`
}

// AgentTask is a coding agent's task, with all that it has done so far.
type AgentTask struct {
	Task   Task         `json:"task"`
	Report *AgentReport `json:"report,omitempty" doc:"Only for the task's owner and admins, and not if the daemon was killed under it."`
}

// AgentReport is what a coding agent was asked, said and changed.
type AgentReport struct {
	Agent   string        `json:"agent"`
	Workdir string        `json:"workdir"`
	Folder  string        `json:"folder"`
	Prompt  string        `json:"prompt,omitempty" doc:"The caller's own words."`
	Run     string        `json:"run,omitempty" doc:"The run that had failed."`
	Flow    string        `json:"flow,omitempty"`
	Events  []AgentEvent  `json:"events" doc:"Oldest first. Only the last grows."`
	Changes []AgentChange `json:"changes"`
	Rerun   string        `json:"rerun,omitempty" doc:"The task that ran the flow again."`
}

// The kinds of AgentEvent.
const (
	AgentSaid  = "message"
	AgentDid   = "tool"
	AgentAsked = "permission"
	AgentNote  = "note" // in the farm's words
)

// AgentEvent is one thing that happened in a coding agent's task.
type AgentEvent struct {
	Kind     string `json:"kind" enum:"message,tool,permission,note"`
	Text     string `json:"text" doc:"But for a note, the agent wrote it, so it is untrusted."`
	Approval string `json:"approval,omitempty" doc:"For a permission, the id of the request."`
}

// AgentChange is what a coding agent did to one file of its copy.
type AgentChange struct {
	Path    string `json:"path"`
	Kind    string `json:"kind" enum:"created,edited,deleted"`
	Diff    string `json:"diff" doc:"A unified diff. A long one is cut."`
	Applied bool   `json:"applied" doc:"The workdir has it."`
}

// FlowPlace is a file in a workdir that may be the flow of a failed run.
type FlowPlace struct {
	Workdir string `json:"workdir"`
	Flow    string `json:"flow" doc:"Its path there."`
}

// FailedFlow is where one flow that failed may be.
type FailedFlow struct {
	Failed string      `json:"failed" doc:"The flow's file, as the run names it."`
	Places []FlowPlace `json:"places"`
}

// FlowPlaceList is where a failed run's flows may be, among the workdirs that the caller may change.
type FlowPlaceList struct {
	Failed string       `json:"failed" doc:"That of the first of flows."`
	Places []FlowPlace  `json:"places" doc:"Those of the first of flows."`
	Flows  []FailedFlow `json:"flows" doc:"Each flow that failed, in the order of the report: 100 at most."`
}
