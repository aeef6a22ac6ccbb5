package logd

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/superfarm/superfarm/internal/simdroid/shell"
)

// priorities lists the letters in order; Android numbers them from 2.
const priorities = "VDIWEFS"

// query is logcat's command line.
type query struct {
	zone                       *time.Location
	format                     string
	modifiers                  map[string]bool
	buffers                    []Buffer
	least                      map[string]int // the lowest priority shown, by tag or "*"
	pid, tail, most            int
	since                      time.Time
	match                      *regexp.Regexp
	dump, clear, sizes, binary bool
}

// Logcat is the program logcat, showing times in the given zone.
func (r *Ring) Logcat(ctx context.Context, p *shell.Proc, zone *time.Location) int {
	q := &query{zone: zone, format: "threadtime", modifiers: map[string]bool{}, least: map[string]int{}}
	if err := q.parse(p.Args[1:]); err != nil {
		return p.Fail(1, "logcat: %v", err)
	}
	switch {
	case q.clear:
		r.clear(q.buffers)
		return 0
	case q.sizes:
		for _, b := range q.buffers {
			p.Printf("%s: ring buffer is %d KiB, max entry is 5120 B, max payload is %d B\n", bufferNames[b], ringSize>>10, maxPayload)
		}
		return 0
	}
	begun, shown := map[Buffer]bool{}, 0
	for last := int64(0); ; q.tail = 0 {
		entries, changed := r.after(last)
		if len(entries) > 0 {
			last = entries[len(entries)-1].number
		}
		var out bytes.Buffer
		for _, e := range q.read(entries) {
			if !begun[e.Buffer] && len(q.buffers) > 1 && !q.binary {
				fmt.Fprintf(&out, "--------- beginning of %s\n", bufferNames[e.Buffer])
			}
			if begun[e.Buffer] = true; q.shows(e) && (q.most == 0 || shown < q.most) {
				q.write(&out, e)
				shown++
			}
			if out.Len() > 32<<10 {
				_, _ = out.WriteTo(p.Stdout) // a failure shows again below
				out.Reset()
			}
		}
		if _, err := out.WriteTo(p.Stdout); err != nil {
			return 1
		}
		if q.dump || q.most > 0 && shown == q.most {
			return 0
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return 1
		}
	}
}

// read applies what logd does. So -t counts entries before tags filter them.
func (q *query) read(entries []Entry) []Entry {
	entries = slices.DeleteFunc(entries, func(e Entry) bool {
		return !slices.Contains(q.buffers, e.Buffer) || q.pid != 0 && e.PID != q.pid || e.Time.Before(q.since)
	})
	if q.tail > 0 {
		return entries[max(len(entries)-q.tail, 0):]
	}
	return entries
}

// shows applies logcat's own filters, which binary output bypasses.
func (q *query) shows(e Entry) bool {
	least, ok := q.least[e.Tag]
	if !ok {
		least = q.least["*"]
	}
	return q.binary || strings.IndexByte(priorities, e.Priority) >= least && (q.match == nil || q.match.MatchString(e.Message))
}

func (q *query) parse(args []string) error {
	long := map[string]string{"--format": "-v", "--buffer": "-b", "--regex": "-e", "--max-count": "-m", "--clear": "-c", "--binary": "-B", "--pid": "--pid"}
	for len(args) > 0 {
		arg, value, attached := args[0], "", false
		args = args[1:]
		switch name, rest, ok := strings.Cut(arg, "="); {
		case !strings.HasPrefix(arg, "-"):
			if err := q.filter(arg); err != nil {
				return err
			}
			continue
		case long[name] != "":
			arg, value, attached = long[name], rest, ok
		case len(arg) > 2 && strings.ContainsAny(arg[1:2], "vbetTm"):
			arg, value, attached = arg[:2], arg[2:], true
		case len(arg) > 2 && arg[1] != '-':
			arg, args = arg[:2], append([]string{"-" + arg[2:]}, args...)
		}
		if !attached && slices.Contains([]string{"-v", "-b", "-e", "-t", "-T", "-m", "--pid"}, arg) {
			if len(args) == 0 {
				return fmt.Errorf("Option '%s' needs an argument.", arg)
			}
			value, args = args[0], args[1:]
		}
		if err := q.option(arg, value); err != nil {
			return err
		}
	}
	if q.buffers == nil {
		q.buffers = []Buffer{Main, System, Crash}
	}
	return nil
}

func (q *query) option(name, value string) error {
	var err error
	switch name {
	case "-d":
		q.dump = true
	case "-c":
		q.clear = true
	case "-g":
		q.sizes = true
	case "-B":
		q.binary = true
	case "-s":
		return q.filter("*:S")
	case "-v":
		return q.setFormat(value)
	case "-b":
		return q.addBuffers(value)
	case "-e":
		q.match, err = regexp.Compile(value[:min(len(value), 256)])
	case "-m":
		q.most, err = strconv.Atoi(value)
	case "--pid":
		q.pid, err = strconv.Atoi(value)
	case "-t", "-T":
		q.dump = q.dump || name == "-t"
		if q.tail, err = strconv.Atoi(value); err != nil {
			q.since, err = parseTime(value, q.zone)
		}
	default:
		return fmt.Errorf("Unknown option '%s'.", name)
	}
	if err != nil {
		return fmt.Errorf("%s %s out of range.", name, value)
	}
	return nil
}

func parseTime(text string, zone *time.Location) (time.Time, error) {
	if seconds, err := strconv.ParseFloat(text, 64); err == nil {
		return time.UnixMilli(int64(seconds * 1000)), nil
	}
	if strings.Count(text, "-") == 1 {
		text = time.Now().In(zone).Format("2006-") + text
	}
	return time.ParseInLocation(time.DateTime, text, zone)
}

func (q *query) setFormat(list string) error {
	for word := range strings.SplitSeq(list, ",") {
		switch word {
		case "brief", "long", "process", "raw", "tag", "thread", "threadtime", "time":
			q.format = word
		case "UTC":
			q.zone = time.UTC
			q.modifiers["zone"] = true
		case "epoch", "usec", "year", "zone", "printable":
			q.modifiers[word] = true
		default:
			return fmt.Errorf("Invalid -v '%s'.", word)
		}
	}
	return nil
}

func (q *query) addBuffers(list string) error {
	for name := range strings.SplitSeq(list, ",") {
		switch i := slices.Index(bufferNames, name); {
		case name == "all":
			q.buffers = []Buffer{Main, Radio, Events, System, Crash}
		case name == "default":
			q.buffers = append(q.buffers, Main, System, Crash)
		case i < 0:
			return fmt.Errorf("Unknown buffer '%s' listed for -b.", name)
		default:
			q.buffers = append(q.buffers, Buffer(i))
		}
	}
	return nil
}

func (q *query) filter(specs string) error {
	for spec := range strings.FieldsSeq(strings.ReplaceAll(specs, ",", " ")) {
		tag, letter, _ := strings.Cut(spec, ":")
		least := strings.IndexByte(priorities, strings.ToUpper(cmp.Or(letter, "V"))[0])
		if tag == "" || least < 0 {
			return fmt.Errorf("Invalid filter expression '%s'.", spec)
		}
		q.least[tag] = least
	}
	return nil
}

func (q *query) stamp(t time.Time) string {
	layout, fraction := "01-02 15:04:05", ".000"
	if q.modifiers["usec"] {
		fraction = ".000000"
	}
	if q.modifiers["epoch"] {
		return fmt.Sprintf("%19d%s", t.Unix(), t.Format(fraction))
	}
	if q.modifiers["year"] {
		layout = time.DateTime
	}
	if q.modifiers["zone"] {
		fraction += " -0700"
	}
	return t.In(q.zone).Format(layout + fraction)
}

// write formats an entry as liblog does. Each process logs from its main thread.
func (q *query) write(out *bytes.Buffer, e Entry) {
	if q.binary {
		payload := fmt.Sprintf("%c%s\x00%s\x00", 2+strings.IndexByte(priorities, e.Priority), e.Tag, e.Message)
		const headerSize = 28
		for _, word := range []int{len(payload) | headerSize<<16, e.PID, e.PID, int(e.Time.Unix()), e.Time.Nanosecond(), int(e.Buffer), 0} {
			out.Write(binary.LittleEndian.AppendUint32(nil, uint32(word)))
		}
		out.WriteString(payload)
		return
	}
	prefix, suffix, stamp := "", "", q.stamp(e.Time)
	switch q.format {
	case "long":
		fmt.Fprintf(out, "[ %s %5d:%5d %c/%-8s ]\n%s\n\n", stamp, e.PID, e.PID, e.Priority, e.Tag, e.Message)
		return
	case "brief":
		prefix = fmt.Sprintf("%c/%-8s(%5d): ", e.Priority, e.Tag, e.PID)
	case "process":
		prefix, suffix = fmt.Sprintf("%c(%5d) ", e.Priority, e.PID), "  ("+e.Tag+")"
	case "tag":
		prefix = fmt.Sprintf("%c/%-8s: ", e.Priority, e.Tag)
	case "thread":
		prefix = fmt.Sprintf("%c(%5d:%5d) ", e.Priority, e.PID, e.PID)
	case "time":
		prefix = fmt.Sprintf("%s %c/%-8s(%5d): ", stamp, e.Priority, e.Tag, e.PID)
	case "threadtime":
		prefix = fmt.Sprintf("%s %5d %5d %c %-8s: ", stamp, e.PID, e.PID, e.Priority, e.Tag)
	}
	for line := range strings.SplitSeq(strings.TrimSuffix(e.Message, "\n"), "\n") {
		out.WriteString(prefix + line + suffix + "\n")
	}
}
