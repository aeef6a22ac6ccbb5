package redroid

import (
	"fmt"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/platform/excerpt"
)

// The exit codes of a container whose Android asked to reboot or to power off.
// A fatal error in init also ends in a reboot.
const (
	ExitReboot   = 128 + 1
	ExitPowerOff = 128 + 2
)

// Init logs to the kernel, so that the container's own log is often empty.
const seeKernelLog = "`sudo dmesg` has Android's own log"

// signs are what a log can show, in lower case, the most telling first.
var signs = []struct {
	words []string
	cause string
}{
	{
		[]string{"exec format error"},
		"its image is for another kind of processor; choose an image built for this host's",
	},
	{
		[]string{"binder driver", "/dev/binder' failed", "binder-control", "allocate new binder device", "/dev/binder: no such"},
		"it cannot open binder, which Android needs from the host's kernel; run `sf doctor`",
	},
	{
		[]string{"no space left on device", "disk quota exceeded"},
		"the disk that holds its data is full, or the host is out of inotify watches; free some space, and run `sf doctor`",
	},
	{
		[]string{"too many open files"},
		"the host's limit on inotify instances or open files is used up; run `sf host apply`",
	},
	{
		[]string{"cannot allocate memory", "out of memory"},
		outOfMemory,
	},
	{
		[]string{"pthread_create failed", "failed to fork", "cannot fork"},
		"it cannot start more processes; raise resources.pids_limit",
	},
	{
		[]string{"no qualified render node", "no suitable eglconfig", "couldn't find an opengl es implementation"},
		"it cannot render on its graphics card; set gpu_mode to software, or run `sf gpu ls`",
	},
	{
		[]string{"unable to open ashmem", "ashmem_create_region failed"},
		"it found no ashmem, and does not use memfd; remove androidboot.use_memfd from extra_boot_args, or choose a newer image",
	},
	{
		[]string{"/init: no such file", `"/init": stat`},
		"its image has no /init that can run, so it is not a redroid image; check its image setting",
	},
}

const outOfMemory = "it ran out of memory; raise resources.memory_mb, or run fewer Androids"

// ExplainExit says why a container ended, and what to do about it, from its exit
// code, whether the kernel killed it for memory, and the end of its log.
func ExplainExit(code int, oomKilled bool, log string) string {
	if oomKilled {
		return outOfMemory
	}
	if cause := causeIn(log); cause != "" {
		return cause + fmt.Sprintf(" (exit code %d)", code)
	}
	const sigill, sigkill, sigterm = 128 + 4, 128 + 9, 128 + 15
	cause := "Android's init ended; run `sf doctor`, and " + seeKernelLog
	switch code {
	case 0, ExitPowerOff:
		cause = "Android shut itself down"
	case ExitReboot:
		cause = "Android asked to reboot, as it does when it cannot start: the usual causes are a kernel without binder, " +
			"and a processor without 32-bit mode, which needs an image tagged _64only; run `sf doctor`, and " + seeKernelLog
	case sigill:
		cause = "its image uses instructions that this processor lacks; choose another image"
	case sigkill, sigterm:
		cause = "something outside the farm stopped it, such as `docker kill`, a restart of Docker, or a host short of memory"
	}
	return fmt.Sprintf("%s (exit code %d%s)", cause, code, lastLine(log))
}

// ExplainHang says why a container may be running without Android having booted,
// from the end of its log.
func ExplainHang(log string) string {
	if cause := causeIn(log); cause != "" {
		return cause
	}
	return "the usual causes are a binder device that is missing or shared with another Android, too little memory, " +
		"and a graphics card that it cannot use; run `sf doctor`, and " + seeKernelLog + lastLine(log)
}

// maxLog is how much of the end of a log is read.
const maxLog = 64 << 10

func tail(log string) string { return log[max(len(log)-maxLog, 0):] }

func causeIn(log string) string {
	log = strings.ToLower(tail(log))
	for _, sign := range signs {
		if slices.ContainsFunc(sign.words, func(w string) bool { return strings.Contains(log, w) }) {
			return sign.cause
		}
	}
	return ""
}

func lastLine(log string) string {
	log = strings.TrimSpace(tail(log))
	if line := gist(log[strings.LastIndexByte(log, '\n')+1:]); line != "" {
		return "; its log ends with: " + line
	}
	return ""
}

// gist makes a short, printable line of an Android's text.
func gist(text string) string {
	const most = 200
	line := []rune(excerpt.OneLine(text))
	if len(line) > most {
		return string(line[:most]) + "…"
	}
	return string(line)
}
