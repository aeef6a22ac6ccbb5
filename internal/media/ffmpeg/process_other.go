//go:build !linux

package ffmpeg

import "os/exec"

// tieToDaemon has nothing to set: ffmpeg ends at its first write to a pipe that nobody reads.
func tieToDaemon(*exec.Cmd) {}
