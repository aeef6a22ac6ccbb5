package daemon

import (
	"context"
	"sync"

	"github.com/superfarm/superfarm/internal/platform/atomicfile"
	"github.com/superfarm/superfarm/internal/workdir"
)

// sweepDrafts removes the files that a killed daemon or command had half written.
// The start does not wait for the home's, which may take long to find.
func (d *daemon) sweepDrafts(ctx context.Context, workdirs *workdir.Service, background *sync.WaitGroup) {
	report := func(err error) {
		if err != nil && ctx.Err() == nil {
			d.log.Warn("a half-written file was not removed; you can delete it", "error", err)
		}
	}
	report(workdirs.Sweep())
	// A volume's files are its Android's.
	background.Go(func() { report(atomicfile.Sweep(ctx, string(d.Home), "volumes")) })
}
