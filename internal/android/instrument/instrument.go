// Package instrument lists and runs the tests of a test APK with `am
// instrument`, and reads what the runner reports.
package instrument

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/platform/excerpt"
)

const (
	// DefaultTimeout is how long one test may take.
	DefaultTimeout = 10 * time.Minute
	// startTime is the least that a runner gets outside a test, as to reach the first.
	startTime = 2 * time.Minute
	// stopTime is how long an app gets to stop, and `am` to notice.
	stopTime = 10 * time.Second
)

// Test names one test. Without a method it is a whole class, as when that is
// ignored or fails before its first test.
type Test struct{ Class, Method string }

func (t Test) String() string {
	if t.Method == "" {
		return t.Class
	}
	return t.Class + "#" + t.Method
}

// Result is one try at a test.
type Result struct {
	Test
	api.Attempt
}

// Runner is an installed test APK, and how to run it.
type Runner struct {
	// Package is the test APK's, Class its instrumentation, and Target the app that it tests.
	Package, Class, Target string
	// Args go to the runner. CheckArgs says which it may have.
	Args map[string]string
	// Timeout is for one test; DefaultTimeout if 0.
	Timeout time.Duration
	// NoAnimations turns them off while the runner runs.
	NoAnimations bool
	// ClearData deletes the app's data before each process.
	ClearData bool
	// Coverage has each process write JaCoCo's data.
	Coverage bool
	// Pull lists more folders of the Android from which to keep what tests write.
	Pull []string
}

// process is one `am instrument`.
type process struct {
	Transcript
	// screenshot shows the screen at a hang.
	screenshot []byte
}

// exec runs one process to its end. An error is the Android's or the
// context's; what had been reported by then is returned too.
func (r *Runner) exec(ctx context.Context, d *device.Device, args map[string]string, progressed func(r Result, ended bool)) (process, error) {
	argv := []string{"am", "instrument", "-w", "-r"}
	if r.NoAnimations {
		argv = append(argv, "--no_window_animation")
	}
	for _, key := range slices.Sorted(maps.Keys(args)) {
		argv = append(argv, "-e", key, args[key])
	}
	argv = append(argv, r.Package+"/"+r.Class)

	limit := cmp.Or(r.Timeout, DefaultTimeout)
	between := max(limit, startTime)
	allowed := make(chan time.Duration, 1) // for what the runner does next
	parser := &Parser{Progress: func(result Result, ended bool) {
		select {
		case <-allowed:
		default:
		}
		if ended || args["log"] != "" {
			allowed <- between
		} else {
			allowed <- limit
		}
		if progressed != nil {
			progressed(result, ended)
		}
	}}
	// The tests would outlive a hang-up, and the animations stay off, so `am` is
	// ended by stopping the app.
	attached, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer hangUp()
	var (
		p      process
		cause  *Fault
		err    error
		stderr = excerpt.Head{Limit: maxNoise}
		exited = make(chan struct{})
	)
	go func() {
		defer close(exited)
		_, err = adb.Shell(attached, d.Opener(), adb.Command{Line: adb.Quote(argv...), Stdout: parser, Stderr: &stderr})
	}()
	stop := func() {
		patience, cancel := context.WithTimeout(attached, stopTime)
		defer cancel()
		// The fault that led here is the one to report.
		if _, err := d.Run(patience, device.Command{Argv: []string{"am", "force-stop", r.Target}}); err == nil {
			select {
			case <-exited:
			case <-patience.Done():
			}
		}
		hangUp()
		<-exited
	}

	for wait, running := between, true; running; {
		select {
		case wait = <-allowed:
		case <-exited:
			running = false
		case <-ctx.Done():
			stop()
			p.Transcript = parser.End(&Fault{Kind: api.FailureDevice, Message: "the run was stopped"})
			return p, context.Cause(ctx)
		case <-time.After(wait):
			p.screenshot, _ = d.Screenshot(ctx) // the hang stands without it
			stop()
			cause = &Fault{Kind: api.FailureANR, Message: fmt.Sprintf("nothing ended within %s, so the app was stopped; --timeout allows more", wait)}
			running = false
		}
	}
	switch {
	case cause != nil:
	case api.CodeOf(err) == api.CodeTooLarge:
		stop()
		cause = &Fault{Kind: api.FailureTest, Message: err.Error()}
	case err != nil:
		stop()
		cause = &Fault{Kind: api.FailureDevice, Message: "the connection to the Android broke: " + err.Error()}
	}
	parser.noise = cmp.Or(stderr.String(), parser.noise)
	if p.Transcript = parser.End(cause); p.Fault == nil || p.Fault.Kind != api.FailureDevice {
		return p, nil
	}
	if err != nil {
		return p, api.Errorf(cmp.Or(api.CodeOf(err), api.CodeDeviceUnavailable), "could not run the tests: %w", err)
	}
	return p, api.Errorf(api.CodeCommandFailed, "%s%s", p.Fault.Message, advice(p.Fault.Message))
}

func advice(message string) string {
	switch {
	case strings.Contains(message, "signature matching"):
		return "; sign the app and the test APK with the same key"
	case strings.Contains(message, "instrumentation target package"):
		return "; the app is not installed, so give its APK too"
	}
	return ""
}
