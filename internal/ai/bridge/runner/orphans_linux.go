package runner

import (
	"bytes"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// adoptOrphans makes this process the parent of each one below it that loses its own.
func adoptOrphans() { _ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// killOrphans kills this process's children, and then theirs, until it has none that it can.
func killOrphans() {
	own := fmt.Appendf(nil, "\nPPid:\t%d\n", os.Getpid())
	for found := true; found; {
		found = false
		processes, _ := os.ReadDir("/proc")
		for _, p := range processes {
			pid, err := strconv.Atoi(p.Name())
			if err != nil {
				continue
			}
			if status, _ := os.ReadFile("/proc/" + p.Name() + "/status"); bytes.Contains(status, own) && unix.Kill(pid, unix.SIGKILL) == nil {
				_, _ = unix.Wait4(pid, nil, 0, nil)
				found = true
			}
		}
	}
}
