package maestro

import (
	"cmp"
	"context"
	"path"

	"github.com/superfarm/superfarm/internal/android/tweak"
	"github.com/superfarm/superfarm/internal/automation/engine"
)

type (
	startRecording struct{ path string }
	stopRecording  struct{}
)

// recording is one that a flow has started.
type recording struct {
	*tweak.Recording
	name    string
	started *command
}

func (a startRecording) play(ctx context.Context, p *player) error {
	e := p.evaluator(ctx)
	name := e.text(a.path)
	if e.err != nil || p.recording != nil {
		return e.err
	}
	return p.Command(ctx, func() error {
		r, err := tweak.Record(ctx, p.Device)
		if err == nil {
			p.recording = &recording{r, path.Base(name) + ".mp4", p.command}
		}
		return err
	})
}

func (stopRecording) play(ctx context.Context, p *player) error {
	r := p.recording
	if r == nil {
		return nil
	}
	p.recording = nil
	defer r.Close(ctx)
	if p.HasSecrets() {
		p.Warn("the recording %s was not kept: the run has secrets, which cannot be painted over in a video", r.name)
		return nil
	}
	if err := p.Rest(ctx); err != nil {
		return err
	}
	cut := r.Ended()
	video, err := r.Stop(ctx)
	if err != nil {
		return err
	}
	if cut {
		p.Warn("the recording %s ends early: before Android 14, screenrecord stops after 3 minutes", r.name)
	}
	return p.Attach(r.name, video)
}

// endRecording keeps a recording that the flow left running, above all one of a failure.
func (p *player) endRecording(ctx context.Context, outcome error) error {
	r := p.recording
	if r == nil {
		return outcome
	}
	step := p.stepAt(r.started)
	step.Summary, step.Forgive = "stopRecording, as the flow has ended", engine.WarnAny
	if ctx.Err() == nil {
		outcome = cmp.Or(outcome, p.Step(ctx, step, func(ctx context.Context) error { return stopRecording{}.play(ctx, p) }))
	}
	if p.recording != nil {
		r.Close(ctx)
	}
	return outcome
}
