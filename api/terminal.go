package api

// TerminalMessage is a text message of a terminal's socket: resize from the
// client, exit from the daemon. Binary messages are the terminal's bytes.
type TerminalMessage struct {
	Type string `json:"type" enum:"resize,exit"`
	Cols int    `json:"cols,omitempty"`
	Rows int    `json:"rows,omitempty"`
	Code int    `json:"code,omitempty" doc:"The shell's exit code; 0 if left out."`
}
