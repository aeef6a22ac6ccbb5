package pilot

import (
	"context"

	"github.com/superfarm/superfarm/internal/ai/pilot/atlas"
	"github.com/superfarm/superfarm/internal/ai/pilot/steer"
)

func init() {
	newSteerer = func(opts steer.Options) steer.Steerer { return obedient{steer.New(opts), opts} }
}

// obedient is the Pilot's Steerer, but for taking each screen for the first, from which it never turns back by itself.
type obedient struct {
	steer.Steerer
	opts steer.Options
}

func (o obedient) Next(ctx context.Context, sight steer.Sight) (steer.Action, error) {
	o.opts.Map = new(atlas.Map)
	return steer.New(o.opts).Next(ctx, sight)
}
