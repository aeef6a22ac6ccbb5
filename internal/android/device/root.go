package device

import (
	"context"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
)

// suDialect is the words that, followed by a shell line, run it as root. There
// are none when the shell is root already.
type suDialect []string

func (su suDialect) wrap(line string) string {
	if len(su) == 0 {
		return line
	}
	return adb.Quote(append(slices.Clone(su), line)...)
}

// asRoot returns line as it must be sent to run as root. The error for a
// device without root says that who needs it.
func (d *Device) asRoot(ctx context.Context, who, line string) (string, error) {
	facts := d.facts.Load()
	if su := facts.su.Load(); su != nil {
		return su.wrap(line), nil
	}
	// Magisk's form comes before AOSP's, because AOSP's su refuses -c at once,
	// whereas Magisk's asks the phone's owner about any command.
	for _, su := range []suDialect{nil, {"su", "-c"}, {"su", "0", "sh", "-c"}} {
		out, err := d.shell(ctx, call{what: "become root", line: su.wrap("id -u") + " </dev/null"})
		if su != nil && api.CodeOf(err) == api.CodeTimeout && ctx.Err() == nil {
			return "", api.Errorf(api.CodeTimeout, "%s needs root, and su did not answer within %s; "+
				"if the Android's screen asks whether Shell may have root, allow it and try again", who, callTimeout)
		} else if err != nil {
			return "", err
		}
		if out.ExitCode == 0 && strings.TrimSpace(string(out.Stdout)) == "0" {
			facts.su.Store(&su)
			return su.wrap(line), nil
		}
		if su != nil && strings.Contains(out.all(), "denied") {
			break // another form would only ask the owner again
		}
	}
	// Not remembered: the owner may yet say yes to su's question.
	return "", api.Errorf(api.CodeRefused, "%s needs root, and this Android gives none: its shell is not root, and su is missing or said no; "+
		"use a container, an emulator image without Google Play, or a rooted phone that allows Shell", who).With("reason", "no_root")
}
