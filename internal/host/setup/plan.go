// Package setup prepares a Linux machine for Androids in containers, and keeps
// them from changing it. Plan only reads. Apply does what a plan lists and no more.
package setup

import (
	"fmt"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/host"
)

// Status is where a step stands.
type Status string

// A plan's steps are Done, Pending or Blocked. Apply makes each pending one
// Applied or Failed.
const (
	Done    Status = "done"
	Pending Status = "pending"
	Blocked Status = "blocked" // it is wanted, and a person has to act first
	Applied Status = "applied"
	Failed  Status = "failed"
)

// Action runs a command, or else puts text in a file.
type Action struct {
	Command []string `json:"command,omitempty"`
	File    string   `json:"file,omitempty"`
	Text    string   `json:"text,omitempty"`
	// From names the kernel's files whose values are the text.
	From []string `json:"from,omitempty"`
}

// Step is one thing that a farm wants of the host.
type Step struct {
	ID      string   `json:"id"`
	Title   string   `json:"title"`
	Status  Status   `json:"status"`
	Note    string   `json:"note,omitempty"`
	Actions []Action `json:"actions,omitempty"`

	// independent says that no action needs the one before it.
	independent bool
}

// Report is a plan, or what came of it.
type Report struct {
	Steps []Step `json:"steps"`
}

// Count returns how many steps have one of the statuses.
func (r Report) Count(statuses ...Status) (n int) {
	for _, step := range r.Steps {
		if slices.Contains(statuses, step.Status) {
			n++
		}
	}
	return n
}

// Plan returns what it takes to give m the settings. If program is not "", it is
// the path of sf, and the plan also has that done again at each boot.
func Plan(m host.Machine, settings Settings, program string) Report {
	p := planner{Machine: m, kernel: m.Kernel(), Settings: settings}
	var r Report
	add := func(wanted bool, id, title string, fill func(*Step)) {
		if !wanted {
			return
		}
		step := Step{ID: id, Title: title, Status: Done}
		fill(&step)
		switch {
		case step.Status == Blocked:
			step.Actions = nil
		case len(step.Actions) > 0:
			step.Status = Pending
		}
		r.Steps = append(r.Steps, step)
	}
	// First, as the kernel needs kernel.modprobe to load what a module asks for.
	add(true, "restore", "Settings that an Android overwrote", p.restore)
	add(true, "record", "A record of the host's own settings", p.record)
	add(true, "binder", "Binder", p.binder)
	add(true, "modules", "Kernel modules", p.modules)
	add(true, "limits", "Limits on watches, files, processes and neighbours", p.limits)
	add(p.KSM, "ksm", "Merging of identical pages", p.ksm)
	add(p.Swappiness >= 0, "swappiness", "Swappiness", p.swappiness)
	add(p.ZRAM.Enabled, "zram", "Compressed swap", p.zram)
	add(p.wantsRelay(), "relay", "The folder of the NVIDIA relay's sockets", p.relay)
	add(p.Cameras.Slots > 0, "camera", "Video devices for cameras", p.camera)
	add(program != "", "boot", "The same at each boot", func(s *Step) { p.boot(s, program) })
	return r
}

type planner struct {
	host.Machine
	Settings
	kernel host.Kernel
}

// run adds a command. Its program comes from the system's folders, never from $PATH.
func (p planner) run(s *Step, program string, args ...string) {
	path := p.Program(program)
	if path == "" {
		s.block("the program %s is not installed; install it and try again", program)
	}
	s.Actions = append(s.Actions, Action{Command: append([]string{path}, args...)})
}

// set adds the write of a file, unless it holds that value already.
func (p planner) set(s *Step, file string, value any) {
	if text := strings.TrimSpace(fmt.Sprint(value)); p.Text(file) != text {
		s.Actions = append(s.Actions, Action{File: file, Text: text + "\n"})
	}
}

func (s *Step) block(format string, args ...any) {
	s.Status, s.Note = Blocked, fmt.Sprintf(format, args...)
}
