package api

import "time"

// The routes of backups, with the least scope of each. An archive is named as in
// the list: android-3/20270101-033000 or farm/20270101-033000.
//
//	GET    /api/backups?kind=            read     BackupList
//	POST   /api/backups                  operate  BackupRequest, a task on the Androids
//	POST   /api/backups/farm             admin    FarmBackupRequest, a task on the farm
//	POST   /api/backups/verify           operate  VerifyRequest, the Backup with its new Check
//	POST   /api/backups/restore          operate  RestoreRequest, a task
//	POST   /api/backups/prune            admin    PruneRequest, Pruned
//	DELETE /api/backups?archive=         admin    the Backup that was removed
//	GET    /api/backups/download?archive admin    a tar file of its folder
//	POST   /api/backups/upload           admin    such a file, the Backup

// The kinds of task.
const (
	TaskBackup  = "backup"
	TaskRestore = "restore"
)

// BackupKind says what a backup is of.
type BackupKind string

// The kinds of backup.
const (
	BackupOfAndroid BackupKind = "android"
	BackupOfFarm    BackupKind = "farm"
)

// BackupReason says why a backup was made.
type BackupReason string

// The reasons. The last three are those of safety backups.
const (
	BackupManual        BackupReason = "manual"
	BackupScheduled     BackupReason = "scheduled"
	BeforeDelete        BackupReason = "before-delete"
	BeforeRestore       BackupReason = "before-restore"
	BeforeVersionChange BackupReason = "before-version-change"
)

// Safety reports whether the farm made the backup by itself, before a risky action.
func (r BackupReason) Safety() bool {
	return r == BeforeDelete || r == BeforeRestore || r == BeforeVersionChange
}

// Backup is one whole archive.
type Backup struct {
	Archive   string         `json:"archive" example:"android-3/20270101-033000"`
	Kind      BackupKind     `json:"kind" enum:"android,farm"`
	Created   time.Time      `json:"created"`
	Reason    BackupReason   `json:"reason" doc:"manual, scheduled, before-delete, before-restore or before-version-change."`
	By        string         `json:"by" doc:"Who made it."`
	Size      int64          `json:"size" doc:"In bytes, as it is stored."`
	Version   string         `json:"version" doc:"Of the sf that made it."`
	Sealed    bool           `json:"sealed" doc:"This farm made it. Any other is restored in safe mode, unless it is trusted."`
	Encrypted bool           `json:"encrypted" doc:"It holds secrets, takes its passphrase to restore, and cannot be downloaded."`
	Android   *BackupAndroid `json:"android,omitempty" doc:"Only for the kind android."`
	Check     *BackupCheck   `json:"check,omitempty" doc:"The last time that it was verified, if ever."`
	Problem   string         `json:"problem,omitempty" doc:"Why it cannot be restored, if that is known."`
}

// BackupAndroid is the Android that a backup was made of.
type BackupAndroid struct {
	ID             int    `json:"id"`
	UID            string `json:"uid"`
	Name           string `json:"name"`
	Runtime        string `json:"runtime"`
	AndroidVersion string `json:"android_version"`
	Exists         bool   `json:"exists" doc:"The farm still has this very Android. If not, its id may be another's."`
}

// BackupCheck is the verdict on a backup.
type BackupCheck struct {
	Time   time.Time `json:"time"`
	OK     bool      `json:"ok"`
	Deep   bool      `json:"deep" doc:"Its contents were read as a restore would read them."`
	Detail string    `json:"detail" doc:"What was checked, or what is wrong."`
}

// BackupList is the backups that the caller may see, newest first.
type BackupList struct {
	Backups  []Backup        `json:"backups"`
	Size     int64           `json:"size" doc:"Of those listed, in bytes."`
	Keep     int             `json:"keep" doc:"The setting backup.keep."`
	Dir      string          `json:"dir,omitempty" doc:"Where they are. Only for an admin."`
	Free     int64           `json:"free,omitempty" doc:"The bytes free there, if known. Only for an admin."`
	Schedule *BackupSchedule `json:"schedule,omitempty" doc:"If backup.schedule is set. Only for a caller who reaches every Android."`
}

// BackupSchedule is how scheduled backups are going.
type BackupSchedule struct {
	Cron     string    `json:"cron"`
	Selector string    `json:"selector"`
	Next     time.Time `json:"next,omitzero"`
	Last     time.Time `json:"last,omitzero" doc:"When the last round began."`
	Running  bool      `json:"running"`
	Made     int       `json:"made" doc:"How many backups the last round made."`
	Failures []string  `json:"failures" doc:"What went wrong in it, a line for each."`
}

// BackupRequest backs up the data of Androids. One that runs is stopped meanwhile.
type BackupRequest struct {
	Selector string `json:"selector"`
}

// FarmBackupRequest backs up what the farm keeps, apart from its Androids' data.
type FarmBackupRequest struct {
	IncludeSecrets *bool  `json:"include_secrets,omitempty" doc:"The setting backup.include_secrets if left out."`
	Passphrase     string `json:"passphrase,omitempty" doc:"Needed with secrets: 8 to 1,024 bytes. It is not stored."`
}

// VerifyRequest checks a backup against its checksums. A damaged backup is no
// error: the answer's check says so.
type VerifyRequest struct {
	Archive    string `json:"archive"`
	Deep       bool   `json:"deep,omitempty" doc:"Also read its contents as a restore would."`
	Passphrase string `json:"passphrase,omitempty" doc:"For a deep check of one that is encrypted."`
}

// RestoreRequest restores a backup. An Android's makes a new Android, or replaces
// the data of a stopped one; that Android is the task's target. A farm's is
// merged into this farm, and the task's outcome says what became of each thing.
// Only an admin may do more than put an Android's own backup back over it.
type RestoreRequest struct {
	Archive        string `json:"archive"`
	ID             *int   `json:"id,omitempty" doc:"The Android whose data is replaced."`
	Force          bool   `json:"force,omitempty" doc:"With id or with_data: go on although an Android's safety backup fails, or it has a later version of Android."`
	KeepNetwork    bool   `json:"keep_network,omitempty" doc:"A new Android keeps its network although the original exists."`
	Trust          bool   `json:"trust,omitempty" doc:"Of one that is not sealed, take the Androids as they are defined, and the schedules."`
	RestoreConfig  bool   `json:"restore_config,omitempty" doc:"Take the settings of a farm backup that is not sealed: without trust, only those that choose no code, traffic or retention."`
	RestoreSecrets bool   `json:"restore_secrets,omitempty" doc:"Take the secrets and VPN profiles of a farm backup that is not sealed."`
	RestorePools   bool   `json:"restore_pools,omitempty" doc:"Take the lines that were left in pools, although this farm cannot tell which have been issued since."`
	WithData       bool   `json:"with_data,omitempty" doc:"Give each Android of a farm backup that has no data here that of its newest backup."`
	Passphrase     string `json:"passphrase,omitempty" doc:"For one that is encrypted."`
}

// PruneRequest removes old backups. It leaves each Android its last good one.
type PruneRequest struct {
	Keep        *int `json:"keep,omitempty" minimum:"1" maximum:"10000" doc:"The setting backup.keep if left out."`
	DeletedDays *int `json:"deleted_days,omitempty" minimum:"0" maximum:"36500" doc:"Also remove all backups of each Android that the farm no longer has, if its newest is this many days old."`
	DryRun      bool `json:"dry_run,omitempty"`
}

// Pruned is the answer to a PruneRequest.
type Pruned struct {
	Removed []Backup `json:"removed" doc:"In a dry run, those that would be."`
	Freed   int64    `json:"freed" doc:"In bytes."`
	Notes   []string `json:"notes" doc:"Damage that was found, and what was kept because of it."`
}

// BackupOutput is what a task of the kind backup or restore did.
type BackupOutput struct {
	Archive string `json:"archive" doc:"The backup that was made or restored." mask:"no"`
	// The rest is for a restore.
	SafeMode bool           `json:"safe_mode,omitempty"`
	Things   []RestoredItem `json:"things,omitempty"`
}

// Fate is what a restore did with one thing.
type Fate string

// The fates.
const (
	FateTaken   Fate = "taken"
	FateSkipped Fate = "skipped" // the farm has it, or one of its name
	FateDropped Fate = "dropped" // it is unsafe, or not valid
)

// RestoredItem is one thing in a backup, and its fate.
type RestoredItem struct {
	Kind   string `json:"kind" example:"flow"`
	Name   string `json:"name"`
	Fate   Fate   `json:"fate" enum:"taken,skipped,dropped"`
	Detail string `json:"detail,omitempty"`
}
