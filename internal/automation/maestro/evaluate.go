package maestro

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/automation/engine"
	"github.com/superfarm/superfarm/internal/automation/maestro/js"
	"github.com/superfarm/superfarm/internal/automation/maestro/selector"
)

// evaluator fills in the ${…} of a command's options. It keeps the first error,
// and gives zero values after it.
type evaluator struct {
	*player
	ctx context.Context
	err error
}

func (p *player) evaluator(ctx context.Context) *evaluator { return &evaluator{player: p, ctx: ctx} }

// text warns of a variable that was never given: the step that then fails is often a later one.
func (e *evaluator) text(written string) string {
	text := e.asked(written)
	if strings.Contains(text, "undefined") {
		for _, name := range e.scripts.Unset(written) {
			e.Warn("${%s} has no value; give it one with --var or --secret", name)
		}
	}
	return text
}

// asked is text for a condition, which may well ask whether a variable was given.
func (e *evaluator) asked(written string) (text string) {
	if e.err != nil {
		return ""
	}
	text, e.err = e.scripts.Expand(e.ctx, written)
	if failure, ok := errors.AsType[*js.Error](e.err); ok {
		e.err = engine.Faultyf("%s, in %s", failure.Message, written)
	}
	return text
}

// private is text for what may be typed or stored. What a script makes of a
// secret, or of something named like one, is a secret too.
func (e *evaluator) private(written string) string {
	var text strings.Builder
	for _, part := range js.Split(written) {
		if part.Script && text.Len() <= maxText {
			secret := slices.ContainsFunc(js.Names(part.Text), e.isSecret)
			if part.Text = e.text("${" + part.Text + "}"); secret {
				e.hide(part.Text)
			}
		}
		text.WriteString(part.Text)
	}
	if e.err == nil && text.Len() > maxText {
		e.err = engine.Faultyf("the text is too long: the limit is %d bytes; keep more in output", maxText)
	}
	return text.String()
}

func (e *evaluator) selector(s *selector.Selector) *selector.Selector { return s.Expand(e.text) }

func (l late[T]) value(e *evaluator) (value T) {
	text := e.text(l.text)
	if e.err != nil {
		return value
	}
	value, err := l.read(text)
	if err != nil {
		e.err = engine.Faultyf("%s %v", l.key, err)
	}
	return value
}
