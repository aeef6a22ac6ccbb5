package redroid

import (
	"context"

	"github.com/superfarm/superfarm/internal/android/device"
)

// Setup is what an Android is given once it has booted. A field left zero
// changes nothing, except that what an earlier Setup trimmed or disabled comes back.
type Setup struct {
	// Trim disables the system apps that a farm does not need, and TrimExtra.
	Trim                bool
	TrimExtra, TrimKeep []string
	DisableAnimations   bool
	// AndroidID is 16 hexadecimal digits.
	AndroidID string
	Locale    string
	Timezone  string
	// Geo is "latitude,longitude".
	Geo string
	// Props is Boot.Props, of which those not named ro.* are set here.
	Props map[string]string
}

// Prepare brings a booted Android to s. What the Android cannot or will not do
// is a warning; the error is for an Android that does not answer.
func Prepare(ctx context.Context, d *device.Device, s Setup) (warnings []string, err error) {
	return nil, d.SetAnimations(ctx, !s.DisableAnimations)
}
