package runtime

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/network/sidecar"
)

var (
	// ErrBooting from Connect means that all is well, and adbd does not listen yet.
	ErrBooting = errors.New("its adbd is not listening")
	// ErrDied from Ensure or Connect means that the Android stopped by itself.
	// It is said once, and the next Ensure starts it again.
	ErrDied = errors.New("went down")
	// ErrRebooted is ErrDied for an Android that meant to.
	ErrRebooted = fmt.Errorf("%w", ErrDied)
	// ErrDown from Ensure means that it may only adopt, and found nothing that runs.
	ErrDown = errors.New("no longer runs")
)

// Down returns ErrDown for an Android.
func Down(plan Plan) error {
	return api.Errorf(api.CodeDeviceUnavailable, "Android %d %w", plan.ID, ErrDown)
}

// Start is the farm's part in one call of Ensure.
type Start struct {
	// AdoptOnly has a Keeper return ErrDown where it would start the Android.
	AdoptOnly bool
	// Report tells whoever waits what is being done.
	Report func(step string)
	// Admit waits for the Android's turn to boot, and refuses one that the host
	// has no room for. A Keeper calls it once it has all that a start needs, and
	// not for an Android that it adopts or that runs Elsewhere.
	Admit func(context.Context) error
}

// Keeper is a Runtime whose Androids are whole systems that outlive the daemon.
// They are costly to boot, so the farm takes them in turns and backs off a crash.
// Watch and Observe may be called at any time.
type Keeper interface {
	// Watch has changed called whenever an Android's Observation differs.
	// News, unless empty, is a line for its log.
	Watch(plan Plan, changed func(news string))
	// Forget ends that, once the Android's record is gone.
	Forget(Plan)
	// Observe returns what is known of an Android, and asks nobody.
	Observe(Plan) Observation
	// Prepare makes an Android that has booted ready for use.
	Prepare(context.Context, Plan, *device.Device) error
	// Diagnose returns what hints at why an Android does not finish booting, or "".
	Diagnose(context.Context, Plan) string
	// Absent reports whether what runs Androids cannot be reached, and never made
	// anything for this one, which so has no data to lose.
	Absent(context.Context, Plan) bool
	// NameVolumes returns a name that is free for the volume of each new
	// Android, and leaves out those for which it has none.
	NameVolumes(ctx context.Context, ids []int) map[int]string
	// FindVolume returns the own volume of an Android that comes back from a backup
	// of the farm: the last one known, unless another has replaced that. It refuses
	// an Android that another farm still keeps there.
	FindVolume(ctx context.Context, uid, last string) (string, error)
}

// Observation is a Keeper's part of an api.Instance.
type Observation struct {
	Simulated  bool
	Node       string
	Image      string
	Screen     api.ScreenSize
	Containers []api.Container
	Contents   *api.ImageContents
	GPU        *api.GPUUse
	Net        *api.NetStatus
	Warnings   []string
	// Stale says that it runs, and would be started differently now.
	Stale bool
}

// Networker is a Runtime that controls where a running Android's traffic leaves.
// Its methods may be called at any time, and Observe shows their result.
type Networker interface {
	// CheckAddress finds out the Android's public address.
	CheckAddress(context.Context, Plan) error
	// Rotate moves it to another exit, and returns once that works or has failed.
	Rotate(context.Context, Plan) error
	// Drill is sidecar.Client.Drill.
	Drill(ctx context.Context, plan Plan, send func() error) (sidecar.Drill, error)
}

// Meter is a Runtime that can tell what a running Android uses. Measure may be called at any time.
type Meter interface {
	Measure(context.Context, Plan) (Reading, error)
}

// Reading is what an Android has used. A part that is not known is 0.
type Reading struct {
	At time.Time
	// CPU is the processor time since it started.
	CPU    time.Duration
	Memory int64
}
