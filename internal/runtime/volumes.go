package runtime

import (
	"context"
	"errors"
	"io"

	"github.com/superfarm/superfarm/internal/android/datadir"
)

// ErrNoData means that there is no volume to read.
var ErrNoData = errors.New("has no data")

// Storer is a Runtime whose Androids keep their /data in volumes that the farm
// can read and make. Its methods may be called at any time, on a volume that no
// Android runs on. None of them changes a volume that exists.
type Storer interface {
	// NameVolume returns the name for a volume, given what tells it from others.
	NameVolume(stem string) string
	// Holds reports whether there is a volume for Pack to read.
	Holds(context.Context, Volume) (bool, error)
	// Pack writes a volume to w as a compressed tar archive.
	Pack(ctx context.Context, volume Volume, w io.Writer, c datadir.Compression, report func(step string)) (datadir.Stats, error)
	// Fill makes a volume, and returns once its data is on the disk. After a
	// failure or a crash, a part may be left for Drop or Remove.
	Fill(ctx context.Context, to Volume, from Source, report func(step string)) (datadir.Stats, error)
	// Assign says that an Android's own volume has been filled: if borrowed, with
	// another's data, whose Android id it must not keep.
	Assign(ctx context.Context, plan Plan, borrowed bool) error
	// Drop removes a volume if it exists and was made for its Owner.
	Drop(context.Context, Volume) error
}

// Volume is one that the farm makes or reads.
type Volume struct {
	Name string
	// Owner is the uid of its Android or snapshot, and empty for one that is adopted.
	Owner string
	// Android is the id of the former, and 0 for the latter.
	Android int
	// Nodes is the node_selector of the former, which a new volume must suit.
	Nodes string
}

// Source is a /data: a volume, a folder on the daemon's machine or an archive.
type Source struct {
	Volume Volume
	Folder string
	// Archive and Limit are as datadir.Unpack takes them.
	Archive io.Reader
	Limit   int64
}
