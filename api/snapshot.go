package api

import "time"

// The routes of snapshots. TopicSnapshots says when the list has changed.
//
//	GET    /api/snapshots                 → SnapshotList
//	POST   /api/snapshots                 SnapshotSaveRequest → TaskAnswer
//	DELETE /api/snapshots/{name}          → Snapshot
//	POST   /api/snapshots/{name}/restore  SnapshotRestoreRequest → TaskAnswer
//	POST   /api/snapshots/{name}/create   CreateRequest → TaskAnswer, whose targets are the new Androids

// The kinds of task that snapshots make.
const (
	TaskSnapshotSave    = "snapshot-save"
	TaskSnapshotRestore = "snapshot-restore"
	TaskSnapshotCreate  = "snapshot-create"
)

// Snapshot is a named copy of an Android's /data, beside the volumes of its runtime.
type Snapshot struct {
	Name           string    `json:"name"`
	Runtime        string    `json:"runtime" doc:"Only Androids of this runtime can take it."`
	AndroidVersion string    `json:"android_version" doc:"Only Androids of this version or a later one can take it."`
	Source         int       `json:"source" doc:"The id that its Android had."`
	SourceUID      string    `json:"source_uid" doc:"Tells whether the Android with that id is still the same."`
	SourceName     string    `json:"source_name"`
	Volume         string    `json:"volume"`
	Bytes          int64     `json:"bytes" doc:"Of its files, without their holes. With reflinks it takes less of the disk."`
	Files          int       `json:"files" doc:"Files, folders and links."`
	Reflinked      bool      `json:"reflinked" doc:"It was made with reflinks, so it shares its blocks until they change."`
	Owner          string    `json:"owner" doc:"Who saved it."`
	Created        time.Time `json:"created"`
	Fits           []int     `json:"fits" doc:"Those of the caller's Androids that it can be restored on."`
}

// SnapshotList is the snapshots that the caller may use, sorted by name. For a
// token that is held to some Androids, those are the snapshots of these Androids.
type SnapshotList struct {
	Snapshots []Snapshot `json:"snapshots"`
}

// SnapshotSaveRequest saves one Android's data. One that runs is stopped, and started again.
type SnapshotSaveRequest struct {
	Selector string `json:"selector" doc:"It must pick exactly one Android."`
	Name     string `json:"name" doc:"Up to 64 of a-z 0-9 _ . -, starting with a letter or a digit. A snapshot that has it is replaced, once the new one is whole."`
}

// SnapshotRestoreRequest replaces the data of the selected Androids with a
// snapshot's. Those that run are stopped, and started again.
type SnapshotRestoreRequest struct {
	Selector string `json:"selector"`
	Force    bool   `json:"force,omitempty" doc:"Go on even if the safety backup fails."`
}
