//go:build !linux

package tunnel

import (
	"context"

	"github.com/superfarm/superfarm/api"
)

func (*tunnel) hold(context.Context, Target, func()) error {
	return Faultf(api.FaultTun, "a tunnel needs Linux")
}
