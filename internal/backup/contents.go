package backup

// What a farm backup holds is listed, so nothing new gets into one unasked. A
// test fails until a new table, or a new thing in the home, is on a list here.

// keptTables keep their rows in the copy of the database. Parents come first.
var keptTables = []string{
	"backup_state", "androids", "choices", "image_pins", "shared_values", "android_values", "pools", "pool_lines", "schedules",
}

// emptiedTables are the others, each with the reason.
var emptiedTables = map[string]string{
	"grants":        "a token or a key that was revoked since must not come back",
	"oauth_grants":  "they grant access",
	"oauth_clients": "they register again",
	"sessions":      "they grant access",
	"channels":      "an approver who was removed since must not come back",
	"deliveries":    "history",
	"leases":        "they grant access",
	"holdings":      "of leases",
	"lease_usage":   "history",
	"app_sessions":  "they grant access",
	"idempotency":   "old answers",
	"approvals":     "history",
	"tasks":         "history",
	"task_results":  "history, with what commands printed",
	"runs":          "history, with sealed secrets",
	"run_attempts":  "history",
	"snapshots":     "their volumes are not in it",
	"loose_volumes": "a restore must have no volume removed",
	"run_durations": "learned again",
}

const (
	databaseFile = "farm.db"
	settingsFile = "config.yaml"
)

// keptFolders are in every farm backup, and secretFolders in those that are encrypted.
var (
	keptFolders   = []string{"automation/flows", "automation/profiles", "automation/programs", "automation/datasets", "automation/memory"}
	secretFolders = []string{"secrets", "vpn"}
)

// leftOut is the rest of the home, each with the reason.
var leftOut = map[string]string{
	"apps":                 "large, and there to be uploaded again",
	"media":                "large, and there to be uploaded again",
	"overlays":             "large, and code that runs as root",
	"volumes":              "Androids' data",
	"instances":            "unused",
	"backups":              "the backups themselves",
	"helpers":              "fetched again",
	"leases":               "history",
	"automation/assistant": "history, private to each token",
	"automation/pilot":     "history, and maps that are learned again",
	"automation/runs":      "history",
	"automation/uploads":   "a cache",
	"logs":                 "history",
	"run":                  "this daemon's own",
	"version":              "this home's own",
}

// accessSecrets are never restored: each opens the farm or its Androids, and
// replacing its file is how it is revoked.
var accessSecrets = []string{"api-token", "farm-key", "adbkey", "sidecar-authority", "rtmp-key", "totp-seed"}

// localSettings, and those below them, are never restored: they say who may reach this
// farm, or where its containers, backups and folders are.
var localSettings = []string{
	"server.host", "server.port", "server.auth_required", "server.tls_cert", "server.tls_key", "server.allowed_origins", "server.trusted_proxies",
	"server.audit_log", "server.session_hours", "server.login_attempts_per_minute", "network.adb_bind", "network.adb_port_base",
	"media.camera.rtmp_bind", "media.camera.rtmp_port", "media.camera.rtmp_allow_remote", "adb.server", "adb.auto_attach", "docker.name_prefix", "backup.dir",
	"server.socket", "ai.bridge.socket", "ai.bridge.uid", "workdirs",
}

// plainSettings, and those below them, are all that --restore-config takes from
// elsewhere without --trust. None chooses code to run, starts an Android, says
// where traffic or a secret goes, lifts a guard, or has backups or logs removed.
var plainSettings = []string{
	"farm_name", "server.max_upload_mb", "tasks", "resources",
	"android.runtime", "android.default_version", "android.width", "android.height", "android.dpi", "android.fps",
	"performance.start_concurrency", "performance.boot_timeout", "performance.start_stagger_seconds", "performance.disable_animations",
	"performance.memory_guard_mb", "performance.enforce_capacity", "performance.reserve_host_mb",
	"automation.max_parallel", "automation.read_timeout", "automation.step_timeout", "automation.run_timeout", "automation.settle_seconds",
	"automation.hierarchy_reader", "automation.video", "automation.match_threshold", "automation.learn_fixes", "automation.script_timeout", "automation.attention_timeout",
	"control.concurrency", "control.install_timeout", "control.shell_timeout", "control.shell_output_kb", "control.max_app_mb", "control.max_transfer_mb",
	"network.vpn.ping_seconds", "network.vpn.ping_restart_seconds", "network.vpn.dead_after_seconds", "network.vpn.connect_retry_max",
	"docker.stop_timeout", "docker.log_max_size", "docker.log_max_files", "gpu.mode", "gpu.prefer", "gpu.assignment", "gpu.vram_reserve_mb", "gpu.balance",
	"device.profile", "device.randomize_android_id", "device.locale", "device.timezone", "device.geo",
	"stream.thumbnail_fps", "stream.thumbnail_width", "stream.live_fps", "stream.jpeg_quality", "stream.max_viewers", "stream.h264",
	"stream.scrcpy_bitrate", "stream.scrcpy_max_size", "stream.scrcpy_max_fps",
	"media.camera.width", "media.camera.height", "media.camera.fps", "media.camera.quality", "media.camera.mirror", "media.audio",
	"backup.compression", "backup.level",
}
