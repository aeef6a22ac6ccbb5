package host

import (
	"fmt"
	"strconv"
	"strings"
)

// Memory returns the machine's memory, and how much of it programs could still have.
func (m Machine) Memory() (totalMB, availableMB int, err error) {
	totalMB, availableMB = m.meminfo("MemTotal", "MemAvailable")
	if totalMB == 0 {
		return 0, 0, unreadable("memory", "/proc/meminfo")
	}
	return totalMB, availableMB, nil
}

// Swap returns the machine's swap space, and how much of it is unused.
func (m Machine) Swap() (totalMB, freeMB int) { return m.meminfo("SwapTotal", "SwapFree") }

func (m Machine) meminfo(total, part string) (totalMB, partMB int) {
	info := m.Fields("/proc/meminfo", ":")
	mb := func(key string) int {
		kb, _ := strconv.ParseInt(strings.TrimSuffix(info[key], " kB"), 10, 64)
		return int(kb >> 10)
	}
	return mb(total), mb(part)
}

// Load returns the load averages of 1, 5 and 15 minutes, or zeros.
func (m Machine) Load() (load [3]float64) {
	_, _ = fmt.Sscan(m.Text("/proc/loadavg"), &load[0], &load[1], &load[2])
	return load
}
