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
	"sessions":      "they grant access",
	"idempotency":   "old answers",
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
	"apps":               "large, and there to be uploaded again",
	"media":              "large, and there to be uploaded again",
	"overlays":           "large, and code that runs as root",
	"volumes":            "Androids' data",
	"instances":          "unused",
	"backups":            "the backups themselves",
	"helpers":            "fetched again",
	"automation/runs":    "history",
	"automation/uploads": "a cache",
	"logs":               "history",
	"run":                "this daemon's own",
}

// accessSecrets are never restored: each opens the farm or its Androids, and
// replacing its file is how it is revoked.
var accessSecrets = []string{"api-token", "farm-key", "adbkey", "sidecar-authority", "rtmp-key"}

// localSettings are never restored: they say who may reach this farm, or where
// its containers and backups are.
var localSettings = []string{
	"server.host", "server.auth_required", "server.tls_cert", "server.tls_key", "server.allowed_origins", "server.trusted_proxies", "server.audit_log",
	"network.adb_bind", "media.camera.rtmp_bind", "media.camera.rtmp_allow_remote", "adb.server", "adb.auto_attach", "docker.name_prefix", "backup.dir",
}
