package device

import (
	"bytes"
	"context"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/internal/android/adb"
)

// maxFollowedLine is twice the longest entry that logd takes. The rest of a longer line is cut off.
const maxFollowedLine = 8 << 10

// FollowLog calls each with the last tail entries of the log, and then with every
// new line. It returns why it could not go on, which may be the end of ctx.
func (d *Device) FollowLog(ctx context.Context, tail int, each func(LogLine)) error {
	const what = "follow the log"
	complaints := &head{room: maxFollowedLine, overflow: func() {}}
	code, err := adb.Shell(ctx, d.opener, adb.Command{
		Line:   adb.Quote("logcat", "-v", "threadtime", "-T", strconv.Itoa(tail)),
		Stdout: &logSplitter{each: each}, Stderr: complaints,
	})
	if err != nil {
		return lost(ctx, what, err)
	}
	return failed(what, Output{Stderr: complaints.kept, ExitCode: code})
}

// logSplitter finds a log's lines in what is written to it, however that is cut up.
type logSplitter struct {
	each func(LogLine)
	line []byte
}

func (s *logSplitter) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		s.line = append(s.line, part[:min(len(part), maxFollowedLine-len(s.line))]...)
		if part[len(part)-1] == '\n' {
			if line, ok := parseLogLine(strings.TrimRight(string(s.line), "\r\n")); ok {
				s.each(line)
			}
			s.line = s.line[:0]
		}
	}
	return len(p), nil
}
