package api

import "time"

// Health says that the daemon answers.
type Health struct {
	OK      bool   `json:"ok"`
	Version string `json:"version"`
}

// System describes the farm.
type System struct {
	Name     string        `json:"name"`
	Version  string        `json:"version"`
	Started  time.Time     `json:"started"`
	Runtimes []string      `json:"runtimes"`
	Androids map[State]int `json:"androids" doc:"How many of the caller's Androids are in each state."`
}
