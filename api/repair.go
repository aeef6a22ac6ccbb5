package api

import "time"

// RepairRequest starts a session of the Pilot that mends a program. Nothing is
// written until an admin applies what it proposes.
type RepairRequest struct {
	Program         string            `json:"program" example:"add-note"`
	Selector        string            `json:"selector,omitempty" doc:"It takes the first of these Androids that is running and free. Left out, of all that have the app."`
	Goal            string            `json:"goal,omitempty" doc:"In plain words. The flow's description if left out."`
	Success         string            `json:"success,omitempty" doc:"A check as a session takes it, which is added after the flow's last step. A flow that does not end with an assert needs one."`
	Model           string            `json:"model,omitempty" doc:"The profile; the default one if left out."`
	MaxSteps        int               `json:"max_steps,omitempty" doc:"The setting ai.pilot.max_steps if left out."`
	Values          map[string]string `json:"values,omitempty" doc:"The program's variables, and other texts that may be typed. The model learns only their names. None is stored."`
	Secrets         []string          `json:"secrets,omitempty" doc:"The names of the values that are secret."`
	AllowedPackages []string          `json:"allowed_packages,omitempty" doc:"Other apps that it may pass through, besides ai.pilot.allowed_packages."`
	ClearData       bool              `json:"clear_data,omitempty" doc:"Delete the app's data before each play of the program."`
}

// RepairState is how far a repair has come.
type RepairState string

// The states of a repair.
const (
	RepairWorking  RepairState = "working"
	RepairUnneeded RepairState = "unneeded" // the program passes as it is
	RepairProposed RepairState = "proposed" // the new flow passed its replay, and waits to be applied
	RepairApplied  RepairState = "applied"
	RepairFailed   RepairState = "failed" // nothing is proposed; also if the session was cancelled or interrupted
)

// Repair is what a session that mends a program has found.
type Repair struct {
	Program  string      `json:"program"`
	State    RepairState `json:"state" enum:"working,unneeded,proposed,applied,failed"`
	Reason   string      `json:"reason,omitempty" doc:"Why nothing is proposed."`
	Broken   *BrokenStep `json:"broken,omitempty" doc:"Where the program fails."`
	Summary  string      `json:"summary,omitempty" doc:"The change in words."`
	Diff     string      `json:"diff,omitempty" doc:"The change to flow.yaml, as a unified diff."`
	Warnings []string    `json:"warnings" doc:"What to look at before it is applied."`
	Applied  time.Time   `json:"applied,omitzero"`
	Kept     string      `json:"kept,omitempty" example:"flow.before-repair-1.yaml" doc:"The file beside the flow that has it as it was."`
}

// BrokenStep is the step at which a program fails.
type BrokenStep struct {
	Step    int    `json:"step" doc:"Its place among the flow's steps, from 1."`
	Line    int    `json:"line"`
	Summary string `json:"summary"`
	Message string `json:"message"`
}

// ProgramRepair is a repair that was applied to a program.
type ProgramRepair struct {
	Session string    `json:"session" example:"t7"`
	Summary string    `json:"summary"`
	Applied time.Time `json:"applied"`
	Kept    string    `json:"kept" doc:"The file beside the flow that has it as it was."`
}
