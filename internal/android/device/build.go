package device

import (
	"context"
	"strings"
	"time"
)

// hashTime bounds the device's hashing of its copy of an app.
const hashTime = time.Minute

// InstalledHash returns the SHA-256 of an app that is installed as one APK, or
// "" if it is not, or the device does not say.
func (d *Device) InstalledHash(ctx context.Context, pkg string) string {
	ctx, cancel := context.WithTimeout(ctx, hashTime)
	defer cancel()
	ask := func(argv ...string) []string {
		out, err := d.Run(ctx, Command{Argv: argv, Limit: 64 << 10})
		if err != nil || out.ExitCode != 0 {
			return nil
		}
		return strings.Fields(string(out.Stdout))
	}
	paths := ask("pm", "path", pkg)
	if len(paths) != 1 || !strings.HasPrefix(paths[0], "package:/") {
		return ""
	}
	if words := ask("sha256sum", strings.TrimPrefix(paths[0], "package:")); len(words) > 0 {
		return words[0]
	}
	return ""
}
