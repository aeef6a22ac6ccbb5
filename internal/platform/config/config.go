// Package config reads, checks and edits a farm's config.yaml.
//
// Each setting is declared once, as a field of Config, and everything else
// (defaults, checks, the API's schema and the reference page) comes from the
// field's tags:
//
//	json     the key
//	default  the default, as `sf config set` would take it
//	range    the least and the greatest number, as "1..64"
//	choices  the only values allowed, as "a|b"
//	check    the name of a further check on a text, or on each item of a list
//	must     an item that a list cannot be without
//	note     what to tell someone who sets it, in place of "has no effect"
//	is       active (this version reads it), restart (only at start),
//	         immutable (not through the API), required
//	doc      one line for people
//
// A group's is tag holds for every setting in it.
package config

import "time"

// Version is the newest format of config.yaml that this program reads.
const Version = 1

// Config is a farm's settings. One that a File returned is shared: do not change it.
type Config struct {
	Version  int    `json:"version" default:"1" range:"1..1" is:"active" doc:"The format of this file."`
	FarmName string `json:"farm_name" default:"Super Farm" check:"label" is:"active" doc:"The name that the farm shows."`

	Server      Server      `json:"server" is:"active" doc:"The daemon's HTTP API."`
	Android     Android     `json:"android" is:"active" doc:"What a new Android gets unless it is told otherwise."`
	ADB         ADB         `json:"adb" is:"active,restart" doc:"Phones and emulators, which are reached through an adb server."`
	Tasks       Tasks       `json:"tasks" is:"active" doc:"Work that takes a while."`
	Network     Network     `json:"network" is:"active" doc:"How Androids reach the network, and how adb reaches them."`
	Performance Performance `json:"performance" is:"active" doc:"Starting Androids, and sharing the host among them."`
	Automation  Automation  `json:"automation" doc:"Running flows."`
	Control     Control     `json:"control" is:"active" doc:"Commands, apps and files on Androids."`
	Logging     Logging     `json:"logging" is:"active" doc:"The daemon's log and the audit logs."`
	Docker      Docker      `json:"docker" doc:"Androids that are containers."`
	Kubernetes  Kubernetes  `json:"kubernetes" is:"active" doc:"Androids that are pods."`
	Resources   Resources   `json:"resources" is:"active" doc:"The limits of each container."`
	GPU         GPU         `json:"gpu" is:"active" doc:"Rendering."`
	Device      Device      `json:"device" is:"active" doc:"An Android's identity and region."`
	Stream      Stream      `json:"stream" is:"active" doc:"Live pictures of screens."`
	Media       Media       `json:"media" doc:"Camera and sound."`
	Backup      Backup      `json:"backup" is:"active" doc:"Backups."`
	Leases      Leases      `json:"leases" is:"active" doc:"Sharing Androids among people, jobs and agents."`
	AI          AI          `json:"ai" doc:"Language models, and what they may do."`

	Workdirs map[string]Workdir `json:"workdirs" is:"active" doc:"The folders that agents and the API may use, by name."`
	Ingress  Ingress            `json:"ingress" is:"active" doc:"Adding apps and files by URL."`
}

// Seconds is a length of time as config.yaml gives it.
type Seconds float64

// Duration returns s as a time.Duration.
func (s Seconds) Duration() time.Duration { return time.Duration(float64(s) * float64(time.Second)) }

// Server is the group "server".
type Server struct {
	Host                   string   `json:"host" default:"127.0.0.1" check:"host" is:"restart" doc:"The address or host name to listen on."`
	Port                   int      `json:"port" default:"7700" range:"0..65535" is:"restart" doc:"The port to listen on; 0 takes any free one."`
	Socket                 string   `json:"socket" is:"restart,immutable" doc:"The path of a Unix socket on which to serve the API too, for a container with no network. It needs auth_required."`
	AuthRequired           bool     `json:"auth_required" default:"true" doc:"Ask for a token. It can be off only while the daemon listens on loopback."`
	TLSCert                string   `json:"tls_cert" is:"restart" doc:"The path of a PEM certificate, to serve HTTPS. It goes with tls_key."`
	TLSKey                 string   `json:"tls_key" is:"restart" doc:"The path of the certificate's PEM private key."`
	SessionHours           int      `json:"session_hours" default:"12" range:"1..8760" doc:"How long a browser stays signed in."`
	MaxUploadMB            int      `json:"max_upload_mb" default:"4096" range:"1..1048576" doc:"The largest upload, in MiB."`
	AllowedOrigins         []string `json:"allowed_origins" check:"origin" doc:"Other web origins that may call the API, such as https://farm.example.com."`
	AuditLog               bool     `json:"audit_log" default:"true" doc:"Record who changed what in logs/audit.log."`
	LoginAttemptsPerMinute int      `json:"login_attempts_per_minute" default:"10" range:"1..100000" doc:"How many wrong tokens one address may send before it is refused for a minute."`
	TrustedProxies         []string `json:"trusted_proxies" check:"prefix" doc:"Addresses or CIDR ranges of reverse proxies whose forwarding headers are believed."`
}

// Android is the group "android".
type Android struct {
	Runtime        string            `json:"runtime" default:"docker" choices:"docker|kubernetes|sim" doc:"What runs a new Android."`
	DefaultVersion string            `json:"default_version" default:"13" choices:"9|10|11|12|13|14|15|16" doc:"The version of Android."`
	Width          int               `json:"width" default:"480" range:"240..3840" doc:"The screen's width in pixels."`
	Height         int               `json:"height" default:"854" range:"320..3840" doc:"The screen's height in pixels."`
	DPI            int               `json:"dpi" default:"160" range:"80..640" doc:"The screen's density."`
	FPS            int               `json:"fps" default:"20" range:"5..120" doc:"The screen's frames per second."`
	ExtraBootArgs  []string          `json:"extra_boot_args" doc:"More boot arguments for every Android."`
	ExtraProps     map[string]string `json:"extra_props" doc:"More system properties for every Android."`
	Images         map[string]Image  `json:"images" choices:"9|10|11|12|13|14|15|16" doc:"The image of each version of Android, from 9 to 16."`
}

// Image is one of "android.images".
type Image struct {
	Base           string `json:"base" default:"redroid/redroid:<name>.0.0-latest" check:"word" doc:"The image to build on."`
	Tag            string `json:"tag" check:"word" doc:"A ready image to run instead of building one."`
	ARMTranslation bool   `json:"arm_translation" default:"true" doc:"Let ARM apps run on an x86 host."`
	FPSProperty    string `json:"fps_property" check:"word" doc:"The boot property that sets the frame rate, if this image has its own."`
}

// ADB is the group "adb".
type ADB struct {
	Server     string `json:"server" check:"hostport" doc:"The adb server, as HOST:PORT. Empty follows $ADB_SERVER_SOCKET, then $ANDROID_ADB_SERVER_PORT, then 127.0.0.1:5037."`
	Binary     string `json:"binary" is:"immutable" doc:"The adb program that starts that server. Empty looks on PATH and in the Android SDK."`
	AutoAttach bool   `json:"auto_attach" default:"false" doc:"Attach each phone or emulator as it is plugged in."`
}

// Tasks is the group "tasks".
type Tasks struct {
	Keep int `json:"keep" default:"200" range:"1..100000" doc:"How many ended tasks are kept, besides those that ended in the last minute."`
}

// Performance is the group "performance".
type Performance struct {
	StartConcurrency    int      `json:"start_concurrency" default:"4" range:"1..1024" is:"restart" doc:"How many Androids boot at once."`
	BootTimeout         Seconds  `json:"boot_timeout" default:"180" range:"1..86400" doc:"Seconds that an Android may take to boot."`
	Autostart           string   `json:"autostart" check:"selector" doc:"A selector of the Androids to start with the daemon."`
	StartStaggerSeconds Seconds  `json:"start_stagger_seconds" default:"1" range:"0..600" doc:"The pause between two starts."`
	TrimPackages        bool     `json:"trim_packages" default:"true" doc:"Disable the system apps that a farm does not need."`
	TrimExtra           []string `json:"trim_extra" check:"word" doc:"More packages to disable."`
	TrimKeep            []string `json:"trim_keep" check:"word" doc:"Packages never to disable."`
	DisableAnimations   bool     `json:"disable_animations" default:"true" doc:"Turn Android's animations off."`
	MemoryGuardMB       int      `json:"memory_guard_mb" default:"1500" range:"0..16777216" doc:"The farm is over capacity when the host has fewer MiB than this available."`
	EnforceCapacity     bool     `json:"enforce_capacity" default:"false" doc:"Refuse a start over capacity instead of warning."`
	ReserveHostMB       int      `json:"reserve_host_mb" default:"3072" range:"0..16777216" doc:"MiB of memory that the capacity estimate leaves to the host."`
	KSM                 bool     `json:"ksm" default:"false" doc:"Have the kernel merge identical pages of memory."`
	Swappiness          int      `json:"swappiness" default:"-1" range:"-1..200" doc:"The host's vm.swappiness; -1 leaves it alone."`
	RestartPolicy       string   `json:"restart_policy" default:"unless-stopped" choices:"no|on-failure|unless-stopped" doc:"When the farm starts a container or a pod again that went down by itself: never; while the daemon runs; or also when the daemon starts, as after the host's reboot."`
	ZRAM                ZRAM     `json:"zram" doc:"Compressed swap in memory."`
}

// ZRAM is the group "performance.zram".
type ZRAM struct {
	Enabled     bool   `json:"enabled" default:"false" doc:"Set up compressed swap on the host."`
	SizePercent int    `json:"size_percent" default:"50" range:"1..400" doc:"Its size, as a percentage of the host's memory."`
	Algorithm   string `json:"algorithm" default:"zstd" check:"name" doc:"The kernel's compression algorithm."`
}

// Automation is the group "automation".
type Automation struct {
	MaxParallel         int      `json:"max_parallel" default:"8" range:"1..10000" is:"active" doc:"How many Androids run a flow at once."`
	ReadTimeout         Seconds  `json:"read_timeout" default:"30" range:"0.1..3600" is:"active" doc:"Seconds that one reading of the screen may take."`
	StepTimeout         Seconds  `json:"step_timeout" default:"20" range:"0.1..86400" is:"active" doc:"Seconds that a step may take, unless the flow says otherwise."`
	RunTimeout          Seconds  `json:"run_timeout" default:"900" range:"0.1..604800" is:"active" doc:"Seconds that a run may take on one Android, unless the flow says otherwise."`
	SettleSeconds       Seconds  `json:"settle_seconds" default:"0" range:"0..60" is:"active" doc:"A fixed pause after each action. Steps wait on the screen, so few flows need one."`
	HierarchyReader     string   `json:"hierarchy_reader" default:"auto" choices:"auto|uiautomator|u2" is:"active" doc:"What reads the screen: auto and u2 take the UiAutomator2 server, and uiautomator's dump whenever that fails, of which u2 warns; uiautomator takes only the dump."`
	FetchHelpers        bool     `json:"fetch_helpers" default:"true" is:"active" doc:"Download a pinned helper from its makers when an Android first needs it."`
	Video               bool     `json:"video" default:"false" is:"active" doc:"Record the screen during runs, and keep the video of each attempt that fails."`
	MatchThreshold      float64  `json:"match_threshold" default:"3" range:"0..100" is:"active" doc:"The least score at which a recorded element is taken as found."`
	HumanJitter         bool     `json:"human_jitter" default:"true" note:"is unused and disguises nothing: input is never made to look like a person's" doc:"Accepted, and disguises nothing: input is never made to look like a person's."`
	LearnFixes          bool     `json:"learn_fixes" default:"true" is:"active" doc:"Remember how a stuck step was repaired."`
	StopOnUnknownScreen bool     `json:"stop_on_unknown_screen" default:"true" is:"active" doc:"Stop a trained program on a screen that it does not know."`
	ForbiddenFieldWords []string `json:"forbidden_field_words" default:"password,passwd,pin,otp,2fa,seed,card,cvv,ssn" is:"active" doc:"Words that mark a name as a secret's."`
	ScriptHosts         []string `json:"script_hosts" is:"active" doc:"The hosts, as HOST or HOST:PORT, that http steps and the scripts of Maestro flows may send requests to."`
	ScriptTimeout       Seconds  `json:"script_timeout" default:"10" range:"0.1..600" is:"active" doc:"Seconds that one script or expression of a Maestro flow may compute."`
	AttentionTimeout    Seconds  `json:"attention_timeout" default:"3600" range:"1..604800" is:"active" doc:"Seconds that a run which needs attention waits for a person."`
	LLM                 LLM      `json:"llm" is:"active" doc:"The model that helps a stuck run."`
}

// Control is the group "control".
type Control struct {
	Concurrency    int     `json:"concurrency" default:"8" range:"1..10000" doc:"How many Androids take a push or an install at once. Other commands run on all at once."`
	InstallTimeout Seconds `json:"install_timeout" default:"900" range:"1..86400" doc:"Seconds that installing an app may take."`
	ShellTimeout   Seconds `json:"shell_timeout" default:"60" range:"0.1..86400" doc:"Seconds that a shell command may take, unless it is given --timeout."`
	ShellOutputKB  int     `json:"shell_output_kb" default:"256" range:"1..65536" doc:"KiB of a shell command's output that are kept for each Android."`
	ShellDenylist  bool    `json:"shell_denylist" default:"true" doc:"Refuse, without --force, shell commands that change the firewall, cut an Android off or wipe it. It guards against accidents and is not a security boundary."`
	MaxAppMB       int     `json:"max_app_mb" default:"8192" range:"1..1048576" doc:"The largest app, in MiB."`
	MaxTransferMB  int     `json:"max_transfer_mb" default:"2048" range:"1..1048576" doc:"The largest file to push or pull, in MiB."`
}

// Logging is the group "logging".
type Logging struct {
	Level string `json:"level" default:"info" choices:"debug|info|warning|error" doc:"The least important messages that the daemon logs."`
	MaxMB int    `json:"max_mb" default:"20" range:"1..1024" is:"restart" doc:"The size, in MiB, at which a log starts a new file."`
	Keep  int    `json:"keep" default:"5" range:"1..1000" is:"restart" doc:"How many older files of each log are kept."`
}

// Backup is the group "backup".
type Backup struct {
	Dir              string `json:"dir" doc:"Where backups go. Empty is backups/ in the farm home, where a relative path starts too."`
	Compression      string `json:"compression" default:"zstd" choices:"zstd|gzip|none" doc:"How an Android's data is compressed."`
	Level            int    `json:"level" default:"3" range:"1..22" doc:"The level of compression. Those of gzip end at 9."`
	Keep             int    `json:"keep" default:"7" range:"0..10000" doc:"How many backups of each Android, and of the farm, are kept. 0 keeps all."`
	StopForBackup    bool   `json:"stop_for_backup" default:"true" doc:"Stop an Android while its data is copied. If off, one that runs is not backed up."`
	AutoBeforeRisky  bool   `json:"auto_before_risky" default:"true" doc:"Back an Android up before a delete, a restore or a change of version."`
	Schedule         string `json:"schedule" check:"cron" doc:"When to make backups, as a five-field cron line in local time."`
	ScheduleSelector string `json:"schedule_selector" default:"all" check:"selector" doc:"A selector of the Androids that the schedule backs up."`
	IncludeSecrets   bool   `json:"include_secrets" default:"false" doc:"Put secrets and VPN profiles into farm backups, which then take a passphrase. Scheduled ones never have them."`
}
