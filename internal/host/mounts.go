package host

import (
	"strings"
)

// Filesystem returns the kind of filesystem that an absolute path without links
// is on, or would be on. It is "" if the machine does not tell.
func (m Machine) Filesystem(path string) (kind string) {
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	longest := 0
	for line := range strings.Lines(m.Text("/proc/self/mountinfo")) {
		before, after, _ := strings.Cut(line, " - ")
		mount := strings.Split(before, " ")
		if len(mount) < 5 {
			continue
		}
		// Of two mounts in one place, the later hides the earlier.
		point := strings.TrimSuffix(unescape.Replace(mount[4]), "/") + "/"
		if strings.HasPrefix(path+"/", point) && len(point) >= longest {
			longest = len(point)
			kind, _, _ = strings.Cut(after, " ")
		}
	}
	return kind
}
