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
	// Magisk's form comes before AOSP's: AOSP's su refuses -c, whereas Magisk's
	// takes "su 0 ..." for a wish for an interactive shell.
	for _, su := range []suDialect{nil, {"su", "-c"}, {"su", "0", "sh", "-c"}} {
		out, err := d.shell(ctx, call{what: "become root", line: su.wrap("id -u") + " </dev/null"})
		if err != nil {
			return "", err
		}
		if out.ExitCode == 0 && strings.TrimSpace(string(out.Stdout)) == "0" {
			facts.su.Store(&su)
			return su.wrap(line), nil
		}
	}
	// Not remembered: the owner may yet say yes to su's question.
	return "", api.Errorf(api.CodeRefused, "%s needs root, and this Android gives none: its shell is not root, and su is missing or said no; "+
		"use a container, an emulator image without Google Play, or a rooted phone that allows Shell", who).With("reason", "no_root")
}
