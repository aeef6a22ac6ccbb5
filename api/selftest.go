package api

// CheckStatus is the outcome of a Check.
type CheckStatus string

// The outcomes of a check.
const (
	CheckOK   CheckStatus = "ok"
	CheckWarn CheckStatus = "warn"
	CheckFail CheckStatus = "fail"
	CheckSkip CheckStatus = "skip"
)

// Check is one assumption about a device, and whether it held.
type Check struct {
	ID     string      `json:"id"`
	Title  string      `json:"title"`
	Status CheckStatus `json:"status" enum:"ok,warn,fail,skip"`
	Detail string      `json:"detail,omitempty"`
	Fix    string      `json:"fix,omitempty"`
	Millis int64       `json:"ms"`
}

// SelftestReport says which of the farm's assumptions hold on a device. It has
// no serial, address, account, app list or screen text, so it can be shared.
type SelftestReport struct {
	Version   string            `json:"version" doc:"The version of sf."`
	Runtime   string            `json:"runtime"`
	Simulated bool              `json:"simulated"`
	Device    map[string]string `json:"device" doc:"The kind of device: maker, model, Android version, ABIs, screen."`
	Checks    []Check           `json:"checks"`
	Passed    bool              `json:"passed" doc:"No check failed."`
	Millis    int64             `json:"ms"`
}
