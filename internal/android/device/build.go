package device

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
)

// AppPaths lists the APKs of an app, and none if it is not installed.
func (d *Device) AppPaths(ctx context.Context, pkg string) ([]string, error) {
	if err := CheckPackage(pkg); err != nil {
		return nil, err
	}
	out, err := d.shell(ctx, command("look for "+pkg, "pm", "path", pkg))
	return parsePaths(string(out.Stdout)), err
}

func parsePaths(s string) (paths []string) {
	for line := range strings.Lines(s) {
		if path, ok := field(line, "package:"); ok && strings.HasPrefix(path, "/") {
			paths = append(paths, path)
		}
	}
	return paths
}

// RequireApp fails unless an app is installed.
func (d *Device) RequireApp(ctx context.Context, pkg string) error {
	if paths, err := d.AppPaths(ctx, pkg); err != nil || len(paths) > 0 {
		return err
	}
	return d.unlessMissing(ctx, pkg, api.Errorf(api.CodeCommandFailed, "could not look for %s: the package manager does not answer; if the Android is still starting, try again", pkg))
}

// Hash returns the SHA-256 of a file. It is bounded by ctx only.
func (d *Device) Hash(ctx context.Context, path string) (string, error) {
	if err := CheckRemote(path); err != nil {
		return "", err
	}
	what := "hash " + printable(path)
	out, err := d.capture(ctx, call{line: adb.Quote("sha256sum", path), limit: 64 << 10}, func() {})
	if err != nil {
		return "", lost(ctx, what, err)
	}
	if out.ExitCode == exitNotFound { // some makers' older builds lack it
		sum := sha256.New()
		_, err := d.Pull(ctx, path, sum)
		return hex.EncodeToString(sum.Sum(nil)), err
	}
	word, _, _ := strings.Cut(string(out.Stdout), " ")
	if sum, _ := hex.DecodeString(word); len(sum) != sha256.Size {
		return "", unreadable(what, out)
	}
	return word, nil
}
