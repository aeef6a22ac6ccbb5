package device

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
)

// Input that meets a lost connection may or may not have happened. So each
// command writes a random token to a file before it starts, and adds its exit
// code when it ends. To ask what became of it, we first write the token to a
// second file, which the command checks after writing to the first: so one that
// has not started by then never will. It takes only the shell's own commands,
// and so no time to speak of.
const (
	receiptFile = TempDir + "/sf-input"
	exitVoid    = 97

	maxResends = 10
	// resendWithin bounds the age of a touch that is sent again, as the screen that it was meant for ages too.
	resendWithin = 3 * time.Second
	// receiptPatience is how long the Android gets to come back and tell.
	receiptPatience = 15 * time.Second
)

// ErrNotSent marks a touch that met a lost connection and is known not to have happened.
var ErrNotSent = errors.New("the connection was lost before the input arrived")

func withReceipt(token, line string) string {
	return fmt.Sprintf(`trap '' HUP PIPE 2>/dev/null; { echo %[1]s >%[2]s; read v <%[2]s.void; } 2>/dev/null; `+
		`if [ "$v" = %[1]s ]; then s=%[3]d; else %[4]s; s=$?; fi; { echo $s >>%[2]s; } 2>/dev/null; exit $s`, token, receiptFile, exitVoid, line)
}

// once runs a command exactly once, or fails. If it cannot be told whether the
// command ran, the error is that of the lost connection.
func (d *Device) once(ctx context.Context, c call) (Output, error) {
	line, start := c.line, time.Now()
	for tries := 1; ; tries++ {
		token := rand.Text()[:12]
		earlier := d.lastInput.Swap(&token)
		c.line = withReceipt(token, line)
		out, lost := d.shell(ctx, c)
		if !errors.Is(lost, adb.ErrClosed) || ctx.Err() != nil {
			return out, lost
		}
		code, known := d.receipt(ctx, c, &token, earlier)
		if !known {
			return out, lost
		} else if code != exitVoid {
			return Output{ExitCode: code}, nil
		}
		d.lastInput.CompareAndSwap(&token, earlier) // which the file still holds
		if c.aimed && time.Since(start) > resendWithin {
			return out, api.Errorf(api.CodeDeviceUnavailable, "could not %s: %w", c.what, ErrNotSent)
		} else if tries == maxResends {
			return out, lost
		}
	}
}

// receipt returns the exit code of the command with a token, which is exitVoid
// if it never ran. earlier is the token before it, if there was one.
func (d *Device) receipt(ctx context.Context, c call, token, earlier *string) (code int, known bool) {
	// If either file cannot be written, as on a full disk, the first one proves nothing.
	ask := call{what: c.what, line: fmt.Sprintf("echo %[1]s >%[2]s.void && : >>%[2]s && cat %[2]s", *token, receiptFile)}
	_, _ = poll(ctx, receiptPatience+c.timeout, func() (bool, error) { // known says how it ended
		out, err := d.shell(ctx, ask)
		if api.CodeOf(err) == api.CodeDeviceUnavailable {
			return false, nil
		} else if err != nil || out.ExitCode != 0 || d.lastInput.Load() != token {
			return true, err
		}
		switch words := append(strings.Fields(string(out.Stdout)), "", ""); {
		case words[0] == *token && words[1] == "":
			return false, nil // it is still running
		case words[0] == *token:
			code, err = strconv.Atoi(words[1])
			known = err == nil
		case earlier == nil, words[0] == *earlier:
			code, known = exitVoid, true
		}
		return true, nil
	})
	return code, known
}

// ReceiptsWork reports whether the device could tell what became of input after a lost connection.
func (d *Device) ReceiptsWork(ctx context.Context) (bool, error) {
	if _, err := d.once(ctx, call{what: "leave a receipt", line: "false"}); err != nil {
		return false, err
	}
	code, known := d.receipt(ctx, call{what: "read a receipt"}, d.lastInput.Load(), nil)
	return known && code == 1, context.Cause(ctx)
}
