// Package selftest tries on one device each thing that the farm assumes of
// Android, puts the device back as it was, and reports without personal data.
package selftest

import (
	"context"
	"crypto/rand"
	"errors"
	"image"
	"slices"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/scrcpy"
	"github.com/superfarm/superfarm/internal/android/uitree"
)

// A run takes at most checksTimeout + restoreTimeout, which is under five minutes.
// A phone needs much of that: each of some 15 dumps starts Java and waits for a second of quiet.
const (
	checksTimeout  = 270 * time.Second
	restoreTimeout = 25 * time.Second
	// checkTimeout is longer than two of uiautomator's waits for a still screen,
	// so that its own complaint is the one reported.
	checkTimeout = 28 * time.Second
	// supplyTimeout takes its place where a helper may first be fetched and installed.
	supplyTimeout = 2 * time.Minute
	// grace lets a cancelled check finish what it has sent. An act that landed
	// after the device was put back would stay.
	grace = 3 * time.Second
)

// Options are the parts of a run that the caller supplies. Each may be left out.
type Options struct {
	// Reverse is the connection's adb.Conn.Reverse.
	Reverse func(ctx context.Context, spec string, serve func(adb.Stream)) (adb.Reversal, error)
	// Scrcpy is the server that the live view would run.
	Scrcpy *scrcpy.Jar
	// AndroidID is the one that the device should have.
	AndroidID string
	// Network is nil for a device whose traffic the farm does not control.
	Network *Network
	// Progress is called before each check with its title, and at the end with none.
	Progress func(done, total int, title string)
}

// trial is one run: the device, what its checks have learnt, and what they have to undo.
type trial struct {
	dev     *device.Device // reads by dumps alone
	served  *device.Device // reads as flows do
	opts    Options
	nonce   string
	kind    map[string]string // the report's description of the device
	results []api.Check
	held    []string // the ids of the checks that others can build on
	undo    []func(context.Context) error
	gone    bool // the connection was lost

	properties map[string]string

	probe   device.Probe
	power   device.Power
	display image.Point
	before  device.Activity // what was in front
	ours    []string        // the packages of Settings and its search: the only ones given input
	screen  *uitree.Tree    // the latest dump
	left    *uitree.Tree    // the dump from before the search was opened
	hint    string          // what the search field shows when empty

	hasServer, hasScrcpy bool
}

// Run tests dev. It returns within five minutes whatever the device does. When
// ctx ends, it skips the remaining checks and still puts the device back. The
// caller fills in the report's Version, Runtime and Simulated.
func Run(ctx context.Context, dev *device.Device, opts Options) api.SelftestReport {
	start := time.Now()
	t := &trial{dev: dev.WithReader(uitree.ReaderDump), served: dev, opts: opts, nonce: rand.Text(), kind: map[string]string{}}
	all := checks()
	if opts.Scrcpy != nil {
		all = append(all, liveChecks()...)
	}
	progress := func(title string) {
		if opts.Progress != nil {
			opts.Progress(len(t.results), len(all)+1, title)
		}
	}

	complete := true
	for _, c := range all {
		progress(c.title)
		switch left := checksTimeout - time.Since(start); {
		case ctx.Err() != nil:
			complete = false
			t.record(c, skip("the selftest was cancelled"), 0)
		case left <= 0:
			complete = false
			t.record(c, skip("the selftest ran out of time"), 0)
		default:
			t.try(ctx, c, min(left, c.timeout()))
		}
	}
	progress(restoration.title)
	t.gone = false // worth a try: the connection may be back
	t.try(context.WithoutCancel(ctx), restoration, restoreTimeout)
	progress("")

	failed := slices.ContainsFunc(t.results, func(c api.Check) bool { return c.Status == api.CheckFail })
	return api.SelftestReport{Device: t.kind, Checks: t.results, Passed: complete && !failed, Millis: time.Since(start).Milliseconds()}
}

// try runs c if what it needs holds.
func (t *trial) try(ctx context.Context, c check, timeout time.Duration) {
	if t.gone {
		t.record(c, skip("the connection was lost"), 0)
		return
	}
	for _, id := range c.needs {
		if !slices.Contains(t.held, id) {
			t.record(c, finding{status: api.CheckSkip, detail: "needs the check " + id}, 0)
			return
		}
	}
	start := time.Now()
	limited, stop := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer stop()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, stop) })()

	found, err := c.run(t, limited)
	switch {
	case err != nil && errors.Is(limited.Err(), context.Canceled):
		found = skip("the selftest was cancelled")
	case err != nil:
		found = explain(err)
		t.gone = api.CodeOf(err) == api.CodeDeviceUnavailable
	}
	t.record(c, found, time.Since(start))
}

func (t *trial) record(c check, found finding, took time.Duration) {
	result := api.Check{ID: c.id, Title: c.title, Status: found.status, Detail: found.detail, Millis: took.Milliseconds()}
	if found.status == api.CheckFail || found.status == api.CheckWarn {
		result.Fix = c.fix
	}
	if found.status == api.CheckOK || found.status == api.CheckWarn || found.needless {
		t.held = append(t.held, c.id)
	}
	t.results = append(t.results, result)
}

// later registers a step that puts something back. Call it before making the
// change, which can take effect even though it reports a failure.
func (t *trial) later(undo func(context.Context) error) { t.undo = append(t.undo, undo) }

func (t *trial) restore(ctx context.Context) (finding, error) {
	var first error
	for _, undo := range slices.Backward(t.undo) {
		if err := undo(ctx); first == nil {
			first = err
		}
	}
	return ok(""), first
}

// eventually asks done up to tries times, a moment apart, until it says yes or fails.
func eventually(ctx context.Context, tries int, done func() (bool, error)) (bool, error) {
	for try := 1; ; try++ {
		if yes, err := done(); yes || err != nil || try == tries {
			return yes, err
		}
		select {
		case <-time.After(200 * time.Millisecond):
		case <-ctx.Done():
			return false, ctx.Err()
		}
	}
}
