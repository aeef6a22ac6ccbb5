package farm

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/runtime"
)

// measuredAtOnce keeps a large farm from flooding its runtime with questions.
const measuredAtOnce = 8

// Measure returns what the caller's running Androids have used, by id. It leaves
// out those whose runtime cannot tell, or does not before ctx ends.
func (f *Farm) Measure(ctx context.Context, caller *auth.Caller) (map[int]runtime.Reading, error) {
	if err := Look.Permit(caller); err != nil {
		return nil, err
	}
	var (
		mu       sync.Mutex
		readings = map[int]runtime.Reading{}
		asking   errgroup.Group
	)
	asking.SetLimit(measuredAtOnce)
	for _, a := range f.all() {
		meter, can := a.runtime.(runtime.Meter)
		if plan, up := a.runningPlan(); can && up && caller.Reaches(a.id) {
			asking.Go(func() error {
				if reading, err := meter.Measure(ctx, plan); err == nil && (reading.CPU > 0 || reading.Memory > 0) {
					mu.Lock()
					defer mu.Unlock()
					readings[a.id] = reading
				}
				return nil
			})
		}
	}
	return readings, asking.Wait()
}
