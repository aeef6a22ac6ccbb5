package instrument

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/android/device"
)

const (
	searchedLines = 3000
	keptLines     = 200
)

// processLog returns the log since the app's process last began, or the end of
// it. It is only evidence, so it is empty if it cannot be read.
func (r *Runner) processLog(ctx context.Context, d *device.Device) []device.LogLine {
	log, _ := d.Logcat(ctx, device.LogcatOptions{Lines: searchedLines})
	for i, line := range slices.Backward(log) {
		// Start proc 4321:com.example/u0a123 for added application com.example
		if strings.HasPrefix(line.Message, "Start proc ") && strings.Contains(line.Message+" ", " for added application "+r.Target+" ") {
			return log[i:]
		}
	}
	return log
}

// testLog returns the log from where the runner says that a test began: to
// where it says that it finished, or to the end.
func (r *Runner) testLog(ctx context.Context, d *device.Device, t Test, toEnd bool) []device.LogLine {
	log, name := r.processLog(ctx, d), t.Method+"("+t.Class+")"
	says := func(what string) int {
		for i, l := range slices.Backward(log) {
			if l.Tag == "TestRunner" && l.Message == what+name {
				return i
			}
		}
		return -1
	}
	log = log[max(says("started: "), 0):]
	if end := says("finished: "); end >= 0 && !toEnd {
		return log[:end+1]
	}
	return log
}

// logLines writes the end of a log as logcat does.
func logLines(log []device.LogLine) []string {
	var lines []string
	for _, l := range log[max(len(log)-keptLines, 0):] {
		lines = append(lines, fmt.Sprintf("%s %5d %5d %s %s: %.1000s", l.Time, l.PID, l.TID, l.Priority, l.Tag, l.Message))
	}
	return lines
}

// crashIn returns what a log says of a crash, in Java or in native code.
func crashIn(log []device.LogLine) string {
	var java, native []string
	for _, l := range log {
		switch {
		case l.Tag == "AndroidRuntime" && l.Priority == "E":
			if !strings.HasPrefix(l.Message, "FATAL EXCEPTION") && !strings.HasPrefix(l.Message, "Process: ") {
				java = append(java, l.Message)
			}
		case l.Priority == "F":
			native = append(native, l.Message)
		}
	}
	return cmp.Or(strings.Join(java[:min(len(java), keptLines)], "\n"), strings.Join(native[:min(len(native), keptLines)], "\n"))
}
