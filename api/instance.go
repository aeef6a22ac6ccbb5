package api

import "time"

// State is where an Android is in its life.
type State string

// The states of an Android.
const (
	StateMissing  State = "missing" // never started
	StateStopped  State = "stopped"
	StateStarting State = "starting"
	StateRunning  State = "running" // up, but still booting or being reconnected
	StateBooted   State = "booted"  // usable
	StateError    State = "error"   // should run but does not; the farm keeps trying
)

// Up reports whether the selector `running` takes an Android in this state.
func (s State) Up() bool { return s == StateStarting || s == StateRunning || s == StateBooted }

// The runtimes.
const (
	RuntimeDocker     = "docker"
	RuntimeKubernetes = "kubernetes"
	RuntimePhone      = "phone"
	RuntimeSim        = "sim"
)

// Instance is an Android and its present state.
type Instance struct {
	ID             int            `json:"id"`
	UID            string         `json:"uid" doc:"Never used again, unlike the id."`
	Name           string         `json:"name"`
	Tags           []string       `json:"tags"`
	State          State          `json:"state" enum:"missing,stopped,starting,running,booted,error"`
	Runtime        string         `json:"runtime"`
	Node           string         `json:"node,omitempty" doc:"For a pod, the node that it is on."`
	Simulated      bool           `json:"simulated" doc:"True if this is not real Android."`
	Busy           string         `json:"busy" doc:"The task that holds this Android, if any."`
	Lease          *Tenancy       `json:"lease,omitempty" doc:"Absent while it is for anybody to use."`
	ADBPort        int            `json:"adb_port" doc:"The daemon's port for stock adb. 0 while it is closed."`
	Serial         string         `json:"serial" doc:"What adb connect and adb -s take. Empty while the port is closed."`
	Source         string         `json:"source,omitempty" doc:"For an attached device, its address or its serial at the adb server."`
	Model          string         `json:"model,omitempty"`
	AndroidVersion string         `json:"android_version"`
	Image          string         `json:"image,omitempty"`
	DataVolume     string         `json:"data_volume,omitempty"`
	Screen         ScreenSize     `json:"screen,omitzero" doc:"The configured screen. An attached device has none."`
	Containers     []Container    `json:"containers,omitempty"`
	Contents       *ImageContents `json:"contents,omitempty" doc:"What its image holds, once it has run."`
	GPU            *GPUUse        `json:"gpu,omitempty" doc:"While it runs."`
	Net            *NetStatus     `json:"net,omitempty" doc:"Only where the farm controls the network."`
	Reverses       []Reverse      `json:"reverses,omitempty"`
	LastError      string         `json:"last_error"`
	Warnings       []string       `json:"warnings"`
	Created        time.Time      `json:"created"`
	Spec           *Spec          `json:"spec,omitempty" doc:"Only when one Android is read."`
}

// ScreenSize describes a display.
type ScreenSize struct {
	Width  int `json:"width"`
	Height int `json:"height"`
	DPI    int `json:"dpi"`
	FPS    int `json:"fps,omitempty"`
}

// InstanceList is a list of Androids, sorted by id.
type InstanceList struct {
	Instances []Instance `json:"instances"`
}

// The limits of a farm.
const (
	// MaxID is the highest id of an Android. The lowest is 1.
	MaxID = 9999
	// MaxCreate is how many Androids one request can make.
	MaxCreate = 1000
)

// CreateRequest makes Androids. They are made stopped.
type CreateRequest struct {
	Count    int    `json:"count,omitempty" doc:"1 if left out."`
	ID       int    `json:"id,omitempty" doc:"The id for one Android, if it is not to have the lowest that is free."`
	Name     string `json:"name,omitempty" doc:"With a count above 1, each name ends in its Android's id."`
	Runtime  string `json:"runtime,omitempty" doc:"The setting android.runtime if left out."`
	Template Spec   `json:"template,omitzero"`
}

// CloneRequest makes Androids with the settings of another.
type CloneRequest struct {
	Count    int    `json:"count,omitempty" doc:"1 if left out."`
	Name     string `json:"name,omitempty" doc:"With a count above 1, each name ends in its Android's id."`
	WithData bool   `json:"with_data,omitempty" doc:"Copy its apps and their data too. It must be stopped."`
}

// ImportRequest makes an Android from a copy of an existing /data.
type ImportRequest struct {
	From     string `json:"from" doc:"The absolute path of the folder, on the daemon's machine. It is only read."`
	Name     string `json:"name,omitempty"`
	Runtime  string `json:"runtime,omitempty" doc:"The setting android.runtime if left out."`
	Template Spec   `json:"template,omitzero"`
}

// PatchRequest changes an Android's Spec.
type PatchRequest struct {
	Patch map[string]any `json:"patch" doc:"A JSON merge patch of the spec: null clears a field."`
	Force bool           `json:"force,omitempty" doc:"Allow a change that may make the Android's data unusable."`
}

// BulkPatchRequest changes the Spec of every selected Android, or of none.
type BulkPatchRequest struct {
	Selector string `json:"selector"`
	PatchRequest
}

// Action is a change to an Android's life.
type Action string

// The actions.
const (
	ActionStart    Action = "start"
	ActionStop     Action = "stop"
	ActionRestart  Action = "restart"
	ActionRecreate Action = "recreate" // rebuild everything but the data
	ActionDelete   Action = "delete"
)

// BulkRequest applies an Action to the selected Androids.
type BulkRequest struct {
	Action   Action `json:"action" enum:"start,stop,restart,recreate,delete"`
	Selector string `json:"selector"`
	Force    bool   `json:"force,omitempty" doc:"With delete, go on even if the safety backup fails or the runtime cannot clean up. Otherwise, start even over the host's capacity."`
	KeepData bool   `json:"keep_data,omitempty" doc:"With delete, keep the data volume."`
	NoBackup bool   `json:"no_backup,omitempty" doc:"With delete, make no safety backup."`
}

// AttachRequest adds devices that already exist to the farm.
type AttachRequest struct {
	Targets []string `json:"targets,omitempty" doc:"HOST:PORT of an adbd, or a serial that the adb server lists."`
	All     bool     `json:"all,omitempty" doc:"Every device that the adb server lists and the farm does not have yet."`
	Only    bool     `json:"only,omitempty" doc:"The one device that the adb server lists, provided that there is just one and that the farm has no Androids."`
	Tags    []string `json:"tags,omitempty"`
}

// Attached is the answer to an AttachRequest.
type Attached struct {
	Instances []Instance      `json:"instances"`
	Failed    []AttachProblem `json:"failed"`
	Skipped   []AttachProblem `json:"skipped" doc:"With all: devices that the farm already has, and its own ports."`
}

// AttachProblem says why a device was not attached.
type AttachProblem struct {
	Target  string `json:"target"`
	Code    Code   `json:"code"`
	Message string `json:"message"`
}

// Reverse lets apps on an Android reach a server through the daemon's host.
type Reverse struct {
	Port int    `json:"port" doc:"The port that apps dial on the Android's 127.0.0.1."`
	To   string `json:"to" doc:"The HOST:PORT that the daemon connects them to."`
}

// ReverseRequest adds a Reverse to the selected Androids, or removes one.
type ReverseRequest struct {
	Selector string `json:"selector"`
	Port     int    `json:"port"`
	To       string `json:"to,omitempty"`
	Remove   bool   `json:"remove,omitempty"`
}

// LogEvent is one thing that happened to an Android.
type LogEvent struct {
	Time    time.Time `json:"time"`
	Message string    `json:"message"`
}

// InstanceLog is what happened to an Android since the daemon started, oldest first.
type InstanceLog struct {
	Lines []LogEvent `json:"lines"`
}
