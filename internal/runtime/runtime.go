// Package runtime is what the farm needs from whatever runs Androids: make one
// exist, and connect to it. Everything above Connect is the same for all of them.
package runtime

import (
	"context"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
)

// Runtime runs Androids of one kind. Every method is safe to repeat, and the
// farm never calls two for the same Android at once. Errors are *api.Error.
type Runtime interface {
	Info() Info
	// Check refuses a plan that the runtime could never run. It changes nothing.
	Check(Plan) error
	// Ensure makes the Android run, and adopts one that already does.
	Ensure(context.Context, Plan, Start) error
	// Connect reaches its adbd, which may be before Android has booted. The
	// context bounds the connecting, not the connection.
	Connect(context.Context, Plan) (adb.Conn, error)
	// Stop makes it not run, and keeps its data.
	Stop(context.Context, Plan) error
	// Remove stops it and removes all that the runtime made for it, except, with
	// keepData, its own volume.
	Remove(ctx context.Context, plan Plan, keepData bool) error
}

// Info is what a runtime can do, as data, so that no caller asks which it is
// and a refusal can say why.
type Info struct {
	Name string
	// Noun is one of its Androids in a sentence, such as "an attached device".
	Noun string
	// Simulated Androids are labelled so wherever they appear.
	Simulated bool
	// Attached devices exist without the farm: they are attached, not created,
	// stopping one only lets go of it, and their screens turn off when idle.
	Attached bool
	// Elsewhere says that its Androids take up other machines than the daemon's.
	Elsewhere bool
	// Honours lists the fields of api.Spec, dotted, that the runtime acts on.
	Honours []string
	// NetworkModes lists the modes besides direct that it can enforce.
	NetworkModes []string
	// LackedModes says why it cannot enforce one, where it does control the network.
	LackedModes map[string]string
	// ScrcpyServer, if set, is the file that its Androids run in place of the pinned one.
	ScrcpyServer []byte
}

// Plan is an Android's spec with the farm's defaults filled in.
type Plan struct {
	ID int
	// UID is never used again, unlike the ID.
	UID string
	// Source is where an attached device is; see Finder.
	Source string
	// Volume holds the Android's data. It is OwnVolume unless one was adopted,
	// which must exist already and is never removed.
	Volume    string
	OwnVolume string

	Version   string
	Screen    api.ScreenSize
	Serial    string
	AndroidID string
	Faults    []string

	// Spec is as its owner wrote it, for a Keeper, which knows its own defaults.
	Spec api.Spec
}

// Tuner is a Runtime that can apply Plan.Faults to an Android as it runs.
// Unlike the others, Tune may be called at any time.
type Tuner interface {
	Tune(Plan)
}

// Finder is a Runtime whose devices come and go by themselves.
type Finder interface {
	// Locate turns what a user calls a device into a Found.
	Locate(target string) (Found, error)
	// List returns the devices that are plugged in.
	List(context.Context) ([]Found, error)
	// Watch calls changed with the devices that are plugged in, at first and
	// whenever they differ, until ctx ends.
	Watch(ctx context.Context, changed func([]Found))
}

// Found is a device that could be attached.
type Found struct {
	// Source identifies it to the runtime, and to people.
	Source string
	// LocalPort is the port on this machine that it is reached through, if any.
	LocalPort int
	// Listed is set if List and Watch report it while it is plugged in.
	Listed bool
	// Ready is set if a listed device can be connected to now.
	Ready bool
}
