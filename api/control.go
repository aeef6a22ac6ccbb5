package api

import "time"

// Selection names the Androids that a request acts on.
type Selection struct {
	Selector string `json:"selector" example:"1-4,tag:qa,!3"`
}

// ShellRequest runs a command. Each element of Argv arrives as one argument,
// whatever it holds; for pipes, run sh -c.
type ShellRequest struct {
	Selection
	Argv    []string `json:"argv"`
	Timeout float64  `json:"timeout,omitempty" doc:"Seconds. The setting control.shell_timeout if left out."`
	Root    bool     `json:"root,omitempty"`
	Force   bool     `json:"force,omitempty" doc:"Run a command that the denylist refuses."`
}

// ShellOutput is what a command printed.
type ShellOutput struct {
	ExitCode  int    `json:"exit_code" doc:"-1 if the command did not end."`
	Stdout    string `json:"stdout"`
	Stderr    string `json:"stderr"`
	StdoutRaw []byte `json:"stdout_base64,omitempty" doc:"The exact bytes, when they are not valid UTF-8."`
	Truncated bool   `json:"truncated,omitempty" doc:"It printed more than control.shell_output_kb."`
}

// ShellOutputs is what a shell task printed on each Android.
type ShellOutputs struct {
	Output map[int]ShellOutput `json:"output"`
}

// InputTarget names the Androids that get some input, by ids or by a selector.
type InputTarget struct {
	IDs      []int  `json:"ids,omitempty"`
	Selector string `json:"selector,omitempty"`
}

// TapRequest touches one point.
type TapRequest struct {
	InputTarget
	X          float64 `json:"x"`
	Y          float64 `json:"y"`
	Normalized *bool   `json:"normalized,omitempty" doc:"Coordinates run from 0 to 1 unless this is false; then they are pixels."`
}

// LongPressRequest holds one point.
type LongPressRequest struct {
	TapRequest
	Millis int `json:"ms,omitempty" doc:"700 if left out."`
}

// SwipeRequest drags from one point to another.
type SwipeRequest struct {
	InputTarget
	X1         float64 `json:"x1"`
	Y1         float64 `json:"y1"`
	X2         float64 `json:"x2"`
	Y2         float64 `json:"y2"`
	Millis     int     `json:"ms,omitempty" doc:"300 if left out."`
	Normalized *bool   `json:"normalized,omitempty" doc:"As for a tap."`
}

// TextRequest types into the focused field.
type TextRequest struct {
	InputTarget
	Value string `json:"value"`
}

// KeyRequest presses a key.
type KeyRequest struct {
	InputTarget
	Name string `json:"name" doc:"Such as BACK, or a key code."`
}

// AppRequest names an installed app.
type AppRequest struct {
	Selection
	Package string `json:"package"`
}

// LaunchRequest opens an app.
type LaunchRequest struct {
	AppRequest
	Activity string `json:"activity,omitempty"`
}

// UninstallRequest removes an app.
type UninstallRequest struct {
	AppRequest
	KeepData bool `json:"keep_data,omitempty"`
}

// Installation is an app on its way to some Androids.
type Installation struct {
	Package string `json:"package"`
	Task    Task   `json:"task"`
}

// App is an installed package.
type App struct {
	Package     string `json:"package"`
	VersionCode int64  `json:"version_code"`
	System      bool   `json:"system,omitempty" doc:"It came with the Android."`
	Disabled    bool   `json:"disabled,omitempty"`
}

// AppList lists an Android's packages.
type AppList struct {
	Apps []App `json:"apps"`
}

// LocaleRequest sets the language.
type LocaleRequest struct {
	Selection
	Locale  string `json:"locale" example:"de-DE"`
	Restart bool   `json:"restart,omitempty" doc:"Restart Android's framework so that the change shows now."`
}

// TimezoneRequest sets the time zone.
type TimezoneRequest struct {
	Selection
	Timezone string `json:"timezone" example:"Europe/Berlin"`
}

// GeoRequest sets a test location.
type GeoRequest struct {
	Selection
	Lat      float64 `json:"lat"`
	Lon      float64 `json:"lon"`
	Accuracy float64 `json:"accuracy,omitempty" doc:"Metres. 5 if left out."`
}

// ProxyRequest sets Android's HTTP proxy, which apps are free to ignore.
type ProxyRequest struct {
	Selection
	Proxy string `json:"proxy,omitempty" doc:"HOST:PORT, or empty for none."`
}

// ToggleRequest turns a setting on or off.
type ToggleRequest struct {
	Selection
	Enabled bool `json:"enabled"`
}

// FontScaleRequest sets the size of text.
type FontScaleRequest struct {
	Selection
	Scale float64 `json:"scale"`
}

// ClipboardRequest puts a text on the clipboard.
type ClipboardRequest struct {
	Selection
	Text string `json:"text" doc:"Up to 32,000 bytes. An empty one clears the clipboard."`
}

// OpenURLRequest opens a link.
type OpenURLRequest struct {
	Selection
	URL     string `json:"url"`
	Package string `json:"package,omitempty" doc:"The app to open it in."`
}

// RebootRequest reboots Android.
type RebootRequest struct {
	Selection
	Mode string `json:"mode,omitempty" enum:"soft,container" doc:"soft asks Android to reboot; container is the action restart. soft if left out."`
}

// DeviceInfo is what a booted Android says of itself. What it would not say is left out.
type DeviceInfo struct {
	Maker      string     `json:"maker"`
	Model      string     `json:"model"`
	Release    string     `json:"release"`
	SDK        int        `json:"sdk"`
	ABIs       []string   `json:"abis"`
	Serial     string     `json:"serial"`
	Root       bool       `json:"root" doc:"adbd runs as root."`
	Screen     ScreenSize `json:"screen,omitzero"`
	Foreground string     `json:"foreground,omitempty"`
	Battery    *int       `json:"battery,omitempty" doc:"Percent."`
	FreeBytes  *int64     `json:"free_bytes,omitempty" doc:"Of /data."`
}

// LogcatLine is one line of Android's log.
type LogcatLine struct {
	Time     string `json:"time" doc:"As the device prints it."`
	Priority string `json:"priority" doc:"V, D, I, W, E or F."`
	Tag      string `json:"tag"`
	PID      int    `json:"pid"`
	TID      int    `json:"tid"`
	Message  string `json:"message"`
}

// Logcat is the end of Android's log, oldest first.
type Logcat struct {
	Lines []LogcatLine `json:"lines"`
}

// MaxLogTail is the most earlier entries that a followed log begins with.
const MaxLogTail = 5000

// LogLines is a message of the socket that follows Android's log.
type LogLines struct {
	Type    string       `json:"type" enum:"lines"`
	Lines   []LogcatLine `json:"lines"`
	Dropped int          `json:"dropped,omitempty" doc:"How many lines before these were lost, because the socket was read too slowly."`
}

// File is an entry of a folder on an Android.
type File struct {
	Name     string    `json:"name"`
	Size     int64     `json:"size"`
	Mode     string    `json:"mode" example:"-rw-rw----"`
	Dir      bool      `json:"dir"`
	Modified time.Time `json:"modified"`
}

// FileList lists a folder on an Android.
type FileList struct {
	Path  string `json:"path"`
	Files []File `json:"files"`
}
