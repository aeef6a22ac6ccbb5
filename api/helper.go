package api

// HelperState says whether the farm has a helper.
type HelperState string

// The states of a helper, and of each of its files.
const (
	HelperReady  HelperState = "ready"
	HelperAbsent HelperState = "absent"
	// HelperDamaged is a stored file that no longer has its pinned hash. It is never installed.
	HelperDamaged HelperState = "damaged"
)

// Helper is a program of someone else's that the farm puts on Androids.
type Helper struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Purpose string `json:"purpose"`
	// State is ready only if each file's is.
	State HelperState  `json:"state"`
	Files []HelperFile `json:"files"`
}

// HelperFile is one pinned file of a helper.
type HelperFile struct {
	Name   string      `json:"name"`
	SHA256 string      `json:"sha256"`
	Size   int64       `json:"size"`
	URL    string      `json:"url"`
	State  HelperState `json:"state"`
}

// HelperList is the answer about all helpers.
type HelperList struct {
	Helpers []Helper `json:"helpers"`
}
