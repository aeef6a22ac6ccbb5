package api

import "time"

// LearnedFix is an element that stood in for the one a step names, in a run that then passed.
type LearnedFix struct {
	ID      string    `json:"id"`
	Flow    string    `json:"flow"`
	Package string    `json:"package"`
	Step    string    `json:"step" doc:"The step in words."`
	Old     string    `json:"old" doc:"The element as the flow has it."`
	New     string    `json:"new" doc:"The element that stood in."`
	Learned time.Time `json:"learned"`
}

// LearnedFixList is the learned fixes, oldest first.
type LearnedFixList struct {
	Fixes []LearnedFix `json:"fixes"`
}

// RecoveryModel is the state of the model that helps a stuck run.
type RecoveryModel struct {
	Provider  string `json:"provider" enum:"none,ollama,openai"`
	Model     string `json:"model,omitempty"`
	Available bool   `json:"available" doc:"Whether its server answers, and has the model."`
	Problem   string `json:"problem,omitempty" doc:"Why it is not available. Only an admin is told the details."`
}
