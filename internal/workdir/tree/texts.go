package tree

import (
	"context"

	"github.com/superfarm/superfarm/api"
)

// EachText calls visit with each file under a folder, in order. With a file that
// could not be edited, as one that is binary or too large, it is given the reason.
func (t *Tree) EachText(ctx context.Context, folder string, visit func(path string, file api.WorkdirBinary, unfit error) error) error {
	for q := (api.WorkdirQuery{Path: folder}); ; {
		page, err := t.Find(ctx, q)
		if err != nil {
			return err
		}
		for _, e := range page.Entries {
			file, unfit := t.Whole(e.Path, api.MaxWriteBytes)
			if unfit == nil {
				unfit = CheckText(e.Path, file.Data)
			}
			if err := visit(e.Path, file, unfit); err != nil {
				return err
			}
		}
		if q.Cursor = page.Cursor; q.Cursor == "" {
			return nil
		}
	}
}
