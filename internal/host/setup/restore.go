package setup

import (
	"cmp"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/host"
)

// recordFile holds the host's own values of what Android overwrites, as the first
// apply after a boot found them.
const recordFile = "/run/superfarm-host.conf"

const modprobe = "kernel.modprobe"

func (p planner) record(s *Step) {
	if p.Exists(recordFile) {
		return
	}
	// Only root can read some of the values, so a plan cannot spell them out.
	var files []string
	for _, setting := range overwritten {
		if file := host.SysctlFile(setting.name); p.Exists(file) {
			files = append(files, file)
		}
	}
	s.Actions = []Action{{File: recordFile, From: files}}
}

// values returns a line of each file's path, "=" and its value.
func values(m host.Machine, files []string) string {
	var text strings.Builder
	for _, file := range files {
		text.WriteString(file + "=" + m.Text(file) + "\n")
	}
	return text.String()
}

// restore undoes what got past Shield, or what an Android that is not the farm's
// did. It leaves a value that Android does not write: a person chose that.
func (p planner) restore(s *Step) {
	s.independent = true
	recorded := p.Fields(recordFile, "=")
	for _, setting := range overwritten {
		file := host.SysctlFile(setting.name)
		own := recorded[file]
		if setting.name == modprobe {
			own = cmp.Or(own, p.Program("modprobe"))
		}
		if own != "" && p.Exists(file) && slices.Contains(setting.android, p.Text(file)) {
			p.set(s, file, own)
		}
	}
}
