package datadir

import (
	"context"
	"io"
	"os"
)

// copyStep is how much of a file is copied before a cancel is noticed.
const copyStep = 32 << 20

// Copy fills the folder to, which must be empty, with what is in from, as `cp -a
// --reflink=auto` would, and returns once that is on the disk.
func Copy(ctx context.Context, to, from string, fidelity Fidelity) (Stats, error) {
	t, err := openTree(to, fidelity)
	if err != nil {
		return Stats{}, err
	}
	defer t.root.Close()
	var stats Stats
	var shared, copied bool
	err = walk(ctx, from, func(e *entry, source *os.File) error {
		if fidelity == Plain && e.kind == kindSymlink {
			return nil
		}
		stats.count(e)
		return t.add(e, func(target *os.File) error {
			if len(e.extents) == 0 {
				return nil
			}
			if reflink(target, source) {
				shared = true
				return nil
			}
			copied = true
			return copyExtents(ctx, target, source, e.extents)
		})
	})
	if err != nil {
		return Stats{}, err
	}
	stats.Reflinked = shared && !copied
	return stats, t.finish()
}

// copyExtents keeps holes, so that a sparse file takes no more room than it did.
func copyExtents(ctx context.Context, target, source *os.File, extents []extent) error {
	for _, x := range extents {
		for _, f := range []*os.File{target, source} {
			if _, err := f.Seek(x.offset, io.SeekStart); err != nil {
				return err
			}
		}
		for left := x.length; left > 0; left -= copyStep {
			if err := context.Cause(ctx); err != nil {
				return err
			}
			// Between two files, this is done in the kernel.
			if _, err := io.CopyN(target, source, min(left, copyStep)); err != nil {
				return shrunk(source, err)
			}
		}
	}
	return nil
}
