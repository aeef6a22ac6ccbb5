package device

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/superfarm/superfarm/api"
)

// MaxLogLines is the most lines that Logcat returns, and how far back it searches.
const MaxLogLines = 50_000

const priorities = "VDIWEF"

// LogcatOptions chooses lines of the log. The zero value gives the last 200.
type LogcatOptions struct {
	// Lines is how many of the last matching lines to return.
	Lines int
	// Priority is the lowest to return: V, D, I, W, E, F, or a word such as warning.
	Priority string
	// Package keeps the lines of an app's processes, including those that have died.
	Package string
	// Filter keeps the lines whose tag or message holds this text, in any letter case.
	Filter string
}

// LogLine is one line of the log.
type LogLine struct {
	// Time is by the device's clock, as logcat prints it: 03-22 22:40:55.831.
	Time string
	// Priority is one of V, D, I, W, E and F.
	Priority     string
	Tag, Message string
	PID, TID     int
}

// Logcat returns the end of the device's log, oldest line first.
func (d *Device) Logcat(ctx context.Context, opts LogcatOptions) ([]LogLine, error) {
	const what = "read the log"
	lowest, err := opts.check()
	if err != nil {
		return nil, err
	}
	// logcat counts lines before it filters them, so the filtering is done here.
	want := cmp.Or(opts.Lines, 200)
	fetch := want
	if lowest > 0 || opts.Package != "" || opts.Filter != "" {
		fetch = MaxLogLines
	}
	c := command(what, "logcat", "-d", "-v", "threadtime", "-t", strconv.Itoa(fetch))
	c.limit = 64 << 20
	text, err := d.text(ctx, c)
	if err != nil {
		return nil, err
	}
	lines := parseLog(text)
	var pids map[int]bool
	if opts.Package != "" {
		if pids, err = d.appPIDs(ctx, opts.Package, lines); err != nil {
			return nil, err
		}
	}
	filter := strings.ToLower(opts.Filter)
	lines = slices.DeleteFunc(lines, func(l LogLine) bool {
		return strings.Index(priorities, l.Priority) < lowest || opts.Package != "" && !pids[l.PID] ||
			filter != "" && !strings.Contains(strings.ToLower(l.Tag+": "+l.Message), filter)
	})
	return lines[max(len(lines)-want, 0):], nil
}

// check returns the lowest priority's place in priorities.
func (o LogcatOptions) check() (lowest int, err error) {
	if o.Lines < 0 || o.Lines > MaxLogLines {
		return 0, api.Errorf(api.CodeValidation, "cannot return %d lines of the log: give 1 to %d", o.Lines, MaxLogLines)
	}
	lowest = slices.IndexFunc([]string{"verbose", "debug", "info", "warning", "error", "fatal"}, func(name string) bool {
		return strings.HasPrefix(name, strings.ToLower(o.Priority))
	})
	if lowest < 0 {
		return 0, api.Errorf(api.CodeValidation, "there is no log priority %.20q: give V, D, I, W, E or F", o.Priority)
	}
	if o.Package != "" {
		err = CheckPackage(o.Package)
	}
	return lowest, err
}

// appPIDs returns the processes that an app has, and those that the log says it had.
func (d *Device) appPIDs(ctx context.Context, pkg string, log []LogLine) (map[int]bool, error) {
	out, err := d.shell(ctx, command("read the log", "pidof", pkg))
	if err != nil {
		return nil, err
	}
	pids := loggedPIDs(pkg, log)
	for pid := range strings.FieldsSeq(string(out.Stdout)) {
		pids[number(pid)] = true
	}
	delete(pids, 0)
	if len(pids) == 0 {
		return nil, d.unlessMissing(ctx, pkg, nil)
	}
	return pids, nil
}

func loggedPIDs(pkg string, log []LogLine) map[int]bool {
	pids := map[int]bool{}
	for _, l := range log {
		var pid, process string
		if rest, ok := strings.CutPrefix(l.Message, "Start proc "); ok && l.Tag == "ActivityManager" {
			pid, process = between(rest, "", ":"), between(rest, ":", "/")
		} else if rest, ok := strings.CutPrefix(l.Message, "Process: "); ok && l.Tag == "AndroidRuntime" {
			process, pid, _ = strings.Cut(rest, ", PID: ")
		}
		if process == pkg || strings.HasPrefix(process, pkg+":") {
			pids[number(pid)] = true
		}
	}
	return pids
}

// lastWords returns what a Java program said, for matching and not for showing.
// One that throws writes the exception to the crash log, then kills itself.
func (d *Device) lastWords(ctx context.Context, out Output) string {
	if out.ExitCode != exitKilled {
		return out.all()
	}
	log, _ := d.text(ctx, command("read the crash log", "logcat", "-d", "-b", "crash", "-t", "100"))
	return out.all() + log[max(strings.LastIndex(log, "FATAL EXCEPTION"), 0):]
}

// logFormats match a line in the formats threadtime (also with epoch times),
// time or brief, and the heading of an entry in the format long.
var logFormats = sync.OnceValue(func() []*regexp.Regexp {
	const stamp, priority = `(?P<time>(?:[\d-]+ [\d:]+|\d+)\.\d+)`, `(?P<priority>[VDIWEF])`
	return []*regexp.Regexp{
		regexp.MustCompile(`^ *` + stamp + ` +(?P<pid>\d+) +(?P<tid>\d+) ` + priority + ` (?P<tag>.*?) *:(?: |$)`),
		regexp.MustCompile(`^(?:` + stamp + ` )?` + priority + `/(?P<tag>.*?) *\( *(?P<pid>\d+)\):(?: |$)`),
		regexp.MustCompile(`^\[ ` + stamp + ` +(?P<pid>\d+): *(?P<tid>\d+) ` + priority + `/(?P<tag>.*?) *\]$`),
	}
})

// parseLog skips what is no entry, such as the "beginning of" lines and makers' notices.
func parseLog(s string) []LogLine {
	var lines []LogLine
	var heading *LogLine // of the long entry whose message lines follow
	for text := range strings.Lines(s) {
		text = strings.TrimRight(text, "\r\n")
		line, ok := parseLogLine(text)
		switch {
		case ok && text[0] == '[':
			heading = &line
		case heading != nil && text != "" && !strings.HasPrefix(text, "--------- "):
			heading.Message = text
			lines = append(lines, *heading)
		case ok:
			lines = append(lines, line)
		}
	}
	return lines
}

func parseLogLine(text string) (LogLine, bool) {
	for _, format := range logFormats() {
		m := format.FindStringSubmatch(text)
		if m == nil {
			continue
		}
		group := func(name string) string {
			if i := format.SubexpIndex(name); i > 0 {
				return m[i]
			}
			return ""
		}
		return LogLine{
			Time: group("time"), Priority: group("priority"), Tag: group("tag"), Message: text[len(m[0]):],
			PID: number(group("pid")), TID: number(group("tid")),
		}, true
	}
	return LogLine{}, false
}
