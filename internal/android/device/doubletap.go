package device

import (
	"context"
	"fmt"
	"image"
	"time"
)

// DoubleTap touches p twice, gap apart. The second `input` starts while the first
// may still run, so neither the trip to the device nor its start adds to the gap.
func (d *Device) DoubleTap(ctx context.Context, p image.Point, gap time.Duration) error {
	if err := checkPoint(p); err != nil {
		return err
	}
	line := fmt.Sprintf("input tap %[1]d %[2]d & sleep %.3[3]f; input tap %[1]d %[2]d && wait $!", p.X, p.Y, gap.Seconds())
	return d.input(ctx, call{what: "tap twice", line: line, aimed: true})
}
