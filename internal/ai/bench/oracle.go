package bench

import (
	"context"
	"fmt"
	"strings"

	"github.com/superfarm/superfarm/internal/ai/pilot/steer"
	"github.com/superfarm/superfarm/internal/ai/view"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/simdroid/apps"
	"github.com/superfarm/superfarm/internal/simdroid/recorded"
)

// course follows one start of an app through a goal.
type course interface {
	hear(tag, message string)
	// made returns how many of the goal's steps have been made, in their order.
	made() int
	// next returns the right action on a screen, and the number of the step that it
	// is or scrolls to, from 0. It returns false off the goal's path.
	next(*view.Listing) (right steer.Action, step int, ok bool)
}

// oracle knows from a simulated app's own log what was done to it since it last started.
type oracle struct {
	goal   *goal
	device *device.Device
	course
}

func newOracle(g *goal, d *device.Device) *oracle {
	o := &oracle{goal: g, device: d}
	o.restart()
	return o
}

func (o *oracle) restart() {
	if o.course = new(settingsCourse); o.goal.recording != nil {
		o.course = recordedCourse{o.goal.recording.Trail()}
	}
}

const processTag = "ActivityManager"

// listen takes in what has been logged since the last call. Call it only while nothing is done to the app.
func (o *oracle) listen(ctx context.Context) error {
	line := strings.Join([]string{"logcat -d -v tag -s", processTag, recorded.TrailTag, apps.SettingsTag, "&& logcat -c"}, " ")
	out, err := o.device.Run(ctx, device.Command{Argv: []string{"sh", "-c", line}})
	if err == nil && out.ExitCode != 0 {
		err = fmt.Errorf("logcat said %.200q", out.Stderr)
	}
	if err != nil {
		return fmt.Errorf("the oracle cannot read the app's log: %w", err)
	}
	for line := range strings.Lines(string(out.Stdout)) {
		head, message, _ := strings.Cut(strings.TrimSpace(line), ": ")
		_, tag, _ := strings.Cut(strings.TrimSpace(head), "/")
		if tag == processTag && strings.HasPrefix(message, "Start proc ") && strings.Contains(message, ":"+o.goal.pkg+" ") {
			o.restart()
		}
		o.hear(tag, message)
	}
	return nil
}

func (o *oracle) reached() bool { return o.made() == o.goal.Steps }

// holds listens, and reports whether the goal has been reached.
func (o *oracle) holds(ctx context.Context) (bool, error) {
	err := o.listen(ctx)
	return err == nil && o.reached(), err
}

// forget clears the app's data, and with it all that was heard.
func (o *oracle) forget(ctx context.Context) error {
	if err := o.device.ClearData(ctx, o.goal.pkg); err != nil {
		return err
	}
	defer o.restart()
	return o.listen(ctx)
}
