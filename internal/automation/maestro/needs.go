package maestro

import (
	"context"
	"fmt"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/tweak"
	"github.com/superfarm/superfarm/internal/automation/flow"
)

// need is something that a command asks of an Android, and that not all have.
type need struct {
	sdk      int
	release  string
	recorder bool
}

func needOf(a action) need {
	switch a := a.(type) {
	case setLocation, travel:
		return need{sdk: 31, release: "12"}
	case setMode:
		return needOf(toggleMode{a.mode})
	case toggleMode:
		if a.mode == darkMode {
			return need{sdk: 29, release: "10"}
		}
	case startRecording:
		return need{recorder: true}
	}
	return need{}
}

// checkDevice names, before the first step, the commands that this Android cannot
// honour. One that is optional, or under a condition, fails only when it is reached.
func (p *player) checkDevice(ctx context.Context) error {
	var problems []api.Problem
	verdicts := map[need]error{{}: nil}
	for _, c := range certain(nil, p.flow.root) {
		typing, _ := c.action.(inputText)
		if name := flow.SecretNamed(typing.text); name != "" && !p.LacksSecret(name) && len(problems) < maxProblems {
			if err := p.CheckSecret(name); err != nil {
				problems = append(problems, api.Problem{File: c.file, Line: c.line, Column: c.column, Message: err.Error()})
			}
		}
		n := needOf(c.action)
		if _, known := verdicts[n]; !known {
			verdicts[n] = n.check(ctx, p.Device)
		}
		if err := verdicts[n]; api.CodeOf(err) == api.CodeRefused && len(problems) < maxProblems {
			problems = append(problems, api.Problem{File: c.file, Line: c.line, Column: c.column, Message: fmt.Sprintf("%s cannot be honoured: %v", c.name, err)})
		}
	}
	if len(problems) > 0 {
		return flow.ProblemsError(problems)
	}
	return nil
}

func (n need) check(ctx context.Context, d *device.Device) error {
	if n.recorder {
		return tweak.CanRecord(ctx, d)
	}
	probe, err := d.Probe(ctx)
	if err == nil && probe.SDK > 0 && probe.SDK < n.sdk {
		return api.Errorf(api.CodeRefused, "it needs Android %s or later, and this is Android %s", n.release, probe.Release)
	}
	return err
}

// certain appends the commands that every passing run of a file takes.
func certain(all []*command, f *file) []*command {
	for _, c := range slices.Concat(f.onStart, f.commands, f.onComplete) {
		if c.optional {
			continue
		}
		switch a := c.action.(type) {
		case runFlow:
			if a.when == (condition{}) {
				all = certain(all, a.flow)
			}
		case retry:
			all = certain(all, a.flow)
		default:
			all = append(all, c)
		}
	}
	return all
}
