package device

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
)

const (
	incidentSearch = 5000 // lines from the end of the log
	maxStackLines  = 80
)

// Incident is a crash or an ANR that the log tells of.
type Incident struct {
	Kind    api.FailureKind
	Package string
	// Cause is the exception, the signal, or what Android waited for.
	Cause string
	Stack string
	// Time is by the device's clock, as a LogLine's.
	Time string
}

// String writes the line as logcat's format threadtime does.
func (l LogLine) String() string {
	return fmt.Sprintf("%s %5d %5d %s %s: %s", l.Time, l.PID, l.TID, l.Priority, l.Tag, l.Message)
}

// LogSince returns what was logged in the last stretch of time. It goes by the
// device's own clock, which need not agree with ours.
func (d *Device) LogSince(ctx context.Context, ago time.Duration) ([]LogLine, error) {
	line := fmt.Sprintf("date '+%%m-%%d %%H:%%M:%%S.%%N'; logcat -d -v threadtime -t %d", incidentSearch)
	text, err := d.text(ctx, call{what: "read the log", line: line, limit: 16 << 20})
	if err != nil {
		return nil, err
	}
	clock, log, _ := strings.Cut(text, "\n")
	return since(parseLog(log), clock, ago), nil
}

// since drops the lines that are older than ago at the time clock.
func since(lines []LogLine, clock string, ago time.Duration) []LogLine {
	const layout, year = "01-02 15:04:05", 366 * 24 * time.Hour // a stamp has no year, and parses as a leap year
	now, err := time.Parse(layout, strings.TrimSpace(clock))
	if err != nil { // an old date does not know %N
		if now, err = time.Parse(layout, clock[:min(len(clock), len(layout))]); err != nil {
			return lines
		}
	}
	return slices.DeleteFunc(lines, func(l LogLine) bool {
		at, err := time.Parse(layout, l.Time)
		age := now.Sub(at)
		if age < -year/2 {
			age += year
		}
		return err == nil && age > ago
	})
}

// Incidents returns the crashes and ANRs in a log, oldest first.
func Incidents(log []LogLine) (found []Incident) {
	for i, l := range log {
		var in Incident
		var cause string // what starts the line that gives it
		switch {
		case l.Tag == "AndroidRuntime" && strings.HasPrefix(l.Message, "Process: "):
			in = Incident{Kind: api.FailureCrash, Package: between(l.Message, "Process: ", ",")}
		case l.Tag == "DEBUG" && strings.Contains(l.Message, ">>> "):
			in, cause = Incident{Kind: api.FailureCrash, Package: between(l.Message, ">>> ", " <<<")}, "signal "
		case l.Tag == "ActivityManager" && strings.HasPrefix(l.Message, "ANR in "):
			in, cause = Incident{Kind: api.FailureANR, Package: between(l.Message, "ANR in ", " ")}, "Reason: "
		default:
			continue
		}
		in.Package, _, _ = strings.Cut(in.Package, ":") // one of the app's other processes
		stack := []string{l.Message}
		for _, next := range log[i+1 : min(len(log), i+10*maxStackLines)] {
			if next.Tag != l.Tag || next.PID != l.PID || next.TID != l.TID || next.Priority != l.Priority || len(stack) == maxStackLines {
				continue
			}
			if stack = append(stack, next.Message); in.Cause == "" && strings.HasPrefix(next.Message, cause) {
				in.Cause = strings.TrimPrefix(next.Message, "Reason: ")
			}
		}
		in.Stack, in.Time = strings.Join(stack, "\n"), l.Time
		found = append(found, in)
	}
	return found
}
