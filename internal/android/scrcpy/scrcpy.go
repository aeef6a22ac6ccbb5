// Package scrcpy is a client of scrcpy's server, which runs on an Android and
// gives its screen as H.264 and its sound as PCM, and takes touches and keys.
// All goes over ADB streams, so no port is opened on either side.
package scrcpy

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/device"
)

// The pinned server. Its protocol changes between releases, and it serves no
// client of another version.
const (
	Version = "4.1"
	File    = "scrcpy-server-v" + Version
	SHA256  = "deacb991ed2509715160ffdc7907e47b4160eb30d1566217e9047fd5b8850cae"
	Size    = 733706
)

// RemotePath is where the server is kept on a device. It is not scrcpy's own
// path, whose file a scrcpy of any version overwrites and deletes.
const RemotePath = device.TempDir + "/superfarm-scrcpy-" + Version + ".jar"

// Jar is the server's file.
type Jar struct {
	SHA256 string
	// Open is called only if the device lacks the file. It may take minutes.
	Open func(context.Context) (io.ReadCloser, error)
}

// JarOf returns the Jar that holds data.
func JarOf(data []byte) Jar {
	return Jar{
		SHA256: fmt.Sprintf("%x", sha256.Sum256(data)),
		Open:   func(context.Context) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil },
	}
}

// supplyTimeout bounds each thing that supply asks of a device.
const supplyTimeout = 30 * time.Second

// supply puts the server on a device, unless the very same file is there.
func supply(ctx context.Context, o adb.Opener, jar Jar) error {
	said, _, err := run(ctx, o, adb.Quote("sha256sum", RemotePath))
	if err != nil || strings.HasPrefix(said, jar.SHA256+" ") {
		return err
	}
	file, err := jar.Open(ctx)
	if err != nil {
		return err
	}
	defer file.Close()
	// Under another name first: a server that is starting must not load half a file.
	part := RemotePath + "." + rand.Text()[:8]
	pushing, cancel := context.WithTimeout(ctx, supplyTimeout)
	defer cancel()
	if _, err := adb.Push(pushing, o, file, part, 0o644, time.Now()); err != nil {
		_, _, _ = run(ctx, o, adb.Quote("rm", "-f", part))
		return fmt.Errorf("could not push scrcpy's server: %w", err)
	}
	said, code, err := run(ctx, o, adb.Quote("mv", "-f", part, RemotePath))
	if err == nil && code != 0 {
		_, _, _ = run(ctx, o, adb.Quote("rm", "-f", part))
		return fmt.Errorf("could not put scrcpy's server in place: %s", said)
	}
	return err
}

// run returns the last line that a short command printed.
func run(ctx context.Context, o adb.Opener, line string) (said string, exitCode int, err error) {
	ctx, cancel := context.WithTimeout(ctx, supplyTimeout)
	defer cancel()
	var out console
	exitCode, err = adb.Shell(ctx, o, adb.Command{Line: line, Stdout: &out, Stderr: &out})
	return out.cause(), exitCode, err
}
