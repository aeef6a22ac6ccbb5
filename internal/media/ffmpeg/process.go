// Package ffmpeg has the host's ffmpeg turn a file or a live stream into JPEG
// frames and PCM.
//
// A file is somebody else's. Its format is chosen here, from a short list, and
// forced on ffmpeg, so no playlist or script can make it open anything more.
package ffmpeg

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/excerpt"
)

// Check says which program is missing, if one is.
func Check() error {
	for _, program := range []string{"ffmpeg", "ffprobe"} {
		if _, err := exec.LookPath(program); err != nil {
			return api.Errorf(api.CodeRefused, "the daemon's machine has no %s on its PATH; install it, such as with `apt install ffmpeg`", program)
		}
	}
	return nil
}

// process is a run of ffmpeg or ffprobe.
type process struct {
	*exec.Cmd
	said excerpt.Tail
}

func command(ctx context.Context, program string, args ...string) *process {
	p := &process{Cmd: exec.CommandContext(ctx, program, append([]string{"-hide_banner", "-v", "error"}, args...)...)}
	p.said.Limit = tailBytes
	p.Stderr, p.WaitDelay = &p.said, time.Second
	tieToDaemon(p.Cmd)
	return p
}

// run starts the process, calls serve, and waits.
func (p *process) run(serve func()) error {
	// Linux sends the signal of a parent's death when the starting thread ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := p.Start(); err != nil {
		return err
	}
	serve()
	if err := p.Wait(); err != nil {
		if words := lastWords(p.said.String()); words != "" {
			return fmt.Errorf("%s (%w)", words, err)
		}
		return err
	}
	return nil
}

// tailBytes is how much is kept of what a process says.
const tailBytes = 2 << 10

// private matches what ffmpeg puts before a message: an address in its memory, or a path of the host.
var private = regexp.MustCompile(`^\[[^]]* @ [0-9a-fx]+\] |file:.*: `)

// lastWords returns the last two lines, fit for a message.
func lastWords(said string) string {
	lines := strings.FieldsFunc(said, func(r rune) bool { return r == '\n' || r == '\r' })
	lines = lines[max(0, len(lines)-2):]
	for i, line := range lines {
		lines[i] = fmt.Sprintf("%.200s", strings.TrimSpace(private.ReplaceAllString(line, "")))
	}
	return excerpt.Printable(strings.Join(lines, "; "))
}
