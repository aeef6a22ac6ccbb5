package api

import "time"

// ValidateRequest asks whether a flow is well formed.
type ValidateRequest struct {
	Name string `json:"name,omitempty" maxLength:"1024" doc:"With text, the file name that mistakes show. Without, a stored or built-in flow."`
	Text string `json:"text,omitempty" doc:"The flow, as YAML: ours or Maestro's."`
}

// Flow is a stored or a built-in flow.
type Flow struct {
	Name        string    `json:"name"`
	Steps       int       `json:"steps"`
	Description string    `json:"description"`
	Builtin     bool      `json:"builtin"`
	Maestro     bool      `json:"maestro,omitempty" doc:"It is in Maestro's format."`
	Modified    time.Time `json:"modified,omitzero"`
	Valid       bool      `json:"valid"`
	Problems    []Problem `json:"problems,omitempty" doc:"In a list, only the first."`
	Warnings    []string  `json:"warnings,omitempty" doc:"What is valid, and yet may not be what was meant. Not in a list."`
	Text        string    `json:"text,omitempty" doc:"Only when one flow is read."`
}

// FlowList is the stored flows and then the built-in ones, each by name.
type FlowList struct {
	Flows []Flow `json:"flows"`
}

// FlowRequest stores a flow.
type FlowRequest struct {
	Text string `json:"text" doc:"The flow, as YAML: ours, or one of Maestro's that needs no other file."`
}
