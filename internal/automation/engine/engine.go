// Package engine takes a script's steps on one Android.
//
// Whatever a script is made from, it reaches the device through a Driver, which
// waits, closes pop-ups, keeps to the never-tap list, hides secrets and gathers
// evidence. It never pauses in the hope that the screen has caught up: it reads
// the screen until what it needs is there. Reads are retried and input is not,
// since input that met a lost connection may have landed.
package engine

import (
	"cmp"
	"context"
	"image"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/match"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/flow"
)

// Device is what the engine needs of an Android. *device.Device is one, and
// sets the rules: each call has its own time limit, and fails with an *api.Error.
type Device interface {
	Read(ctx context.Context) (*uitree.Tree, error)
	Foreground(ctx context.Context) (device.Activity, error)
	Display(ctx context.Context) (device.Display, error)
	KeyboardShown(ctx context.Context) (bool, error)
	Screenshot(ctx context.Context) ([]byte, error)
	LogSince(ctx context.Context, ago time.Duration) ([]device.LogLine, error)

	Tap(ctx context.Context, p image.Point) error
	DoubleTap(ctx context.Context, p image.Point, gap time.Duration) error
	LongPress(ctx context.Context, p image.Point, hold time.Duration) error
	Swipe(ctx context.Context, from, to image.Point, duration time.Duration) error
	Key(ctx context.Context, keys ...device.Keycode) error
	Type(ctx context.Context, text string) error
	SetText(ctx context.Context, text string) (bool, error)
	ClearField(ctx context.Context, length int) error

	Launch(ctx context.Context, pkg, activity string) (device.Activity, error)
	ForceStop(ctx context.Context, pkg string) error
}

// Script is something to do on an Android: a flow, a Maestro flow, one recorded action.
type Script interface {
	Outline() Outline
	// Play takes each of its steps with Driver.Step.
	Play(context.Context, *Driver) error
}

// Outline is what is known of a script before it runs.
type Outline struct {
	Name string
	// Package is its app, whose profile holds also while another is in front. It may be empty.
	Package string
	// Steps counts those at the top level.
	Steps int
	// StepTimeout and RunTimeout are zero where the script leaves them to the Options.
	StepTimeout, RunTimeout time.Duration
}

// Store has the values and pools that the farm keeps for one Android.
type Store interface {
	Value(ctx context.Context, name string) (value string, ok bool, err error)
	// Take returns a line that is never given out again.
	Take(ctx context.Context, pool string) (string, error)
}

// Options holds what differs from run to run. Every field may be left out.
type Options struct {
	Variables map[string]string
	// Secrets names those of Variables that are secret, whatever they are called.
	Secrets []string
	// SecretWords adds to the words that make a variable's name secret-like.
	SecretWords []string
	InstanceID  int
	Serial      string
	Store       Store
	Profiles    flow.Profiles
	Vault       Vault
	Seals       *Seals
	// Hosts are those that an http step without a secret of the vault may reach.
	Hosts []string
	// NoRequests refuses every http step. It is for a flow that a model may have
	// written, which could otherwise use a secret for any request to that secret's host.
	NoRequests bool

	// FromModel says that a model chose the Variables. None is then typed into a
	// password field, no secret is added to, and no message says what a field holds.
	FromModel bool

	// DryRun lists the steps and changes nothing.
	DryRun bool
	// StepTimeout and RunTimeout apply where the script sets none. Zero means 20
	// seconds and 15 minutes.
	StepTimeout, RunTimeout time.Duration
	// Settle is a pause after each input, for an app that needs one.
	Settle time.Duration
	// MatchThreshold is zero for match.DefaultThreshold.
	MatchThreshold float64
	Mender         Mender

	// OnStep is called as each step starts. Nested steps have their parent's number.
	OnStep func(number, total int, summary string)
	// Keep stores a file with the run. The name is a plain file name, new in the run.
	Keep func(name string, data []byte) (api.Artifact, error)
	// HadSecret is called at the end of a run that had one, which the screen may have shown.
	HadSecret func()
	// Attend asks a person about a step that has failed. The run's time stands
	// still meanwhile. With an error the step's failure stands.
	Attend func(context.Context, api.RunFailure) (api.Resolution, error)
}

// Driver is one script's way to one Android. It is not safe for concurrent use.
type Driver struct {
	opts    Options
	device  Device
	outline Outline
	clock   *clock
	veil    *veil
	report  api.RunReport

	steps []*frame // those under way, the outermost first
	taken int      // how many have begun, at any level
	top   int      // how many have begun at the top level
	sent  int      // how many inputs of steps may have reached the device
	typed int      // what sent was when a text had last been typed
	files int      // how many files have been kept

	requests int // how many http steps have been taken
	sealed   seals

	sight
	rules
	app      string   // the package that was launched, and should still be in front
	launched []string // every package that was
	mended   []mending
}

// Play runs a script on a device. The report is always filled in, and the error
// is nil only if the script passed. The error is ctx's cause if ctx ended, or else
// an *api.Error: validation_error for the variables, timeout when a wait or the
// run ran out of time, and command_failed for the rest.
func Play(ctx context.Context, dev Device, script Script, opts Options) (api.RunReport, error) {
	outline := script.Outline()
	outline.StepTimeout = cmp.Or(outline.StepTimeout, opts.StepTimeout, 20*time.Second)
	outline.RunTimeout = cmp.Or(outline.RunTimeout, opts.RunTimeout, 15*time.Minute)
	opts.MatchThreshold = cmp.Or(opts.MatchThreshold, match.DefaultThreshold)
	if opts.Vault == nil {
		opts.Vault = noVault{}
	}
	opts.Seals = cmp.Or(opts.Seals, new(Seals))
	d := &Driver{
		opts: opts, device: dev, outline: outline, veil: newVeil(opts.Vault.Masker()), sealed: opts.Seals.now(),
		report: api.RunReport{Flow: outline.Name, DryRun: opts.DryRun, Steps: []api.StepReport{}},
	}
	d.veil.fields = opts.FromModel
	d.profiles, d.closed = map[string]*ruleSet{}, map[*flow.Overlay]int{}
	for name, value := range opts.Variables {
		if d.IsSecret(name) {
			d.Hide(value)
		}
	}
	d.clock = startClock(ctx, outline.RunTimeout)
	defer d.clock.Stop()
	defer func() {
		if opts.HadSecret != nil && d.veil.active() {
			opts.HadSecret()
		}
	}()

	err := d.conclude(script.Play(d.clock.run, d))
	if err == nil {
		for _, m := range d.mended {
			opts.Mender.Confirm(m.stuck, m.suggestion)
		}
	}
	d.veil.report(&d.report)
	d.report.Millis = d.clock.elapsed().Milliseconds()
	return d.report, err
}

// DryRun reports whether steps are only listed.
func (d *Driver) DryRun() bool { return d.opts.DryRun }
