package engine

import (
	"context"

	"github.com/superfarm/superfarm/internal/automation/flow"
)

// Probe is a Script that takes none of a flow's steps, and finds those that could be taken now.
type Probe struct {
	Flow *flow.Flow
	// From and To are the first and the last step to ask about, counted from 0.
	From, To int
	// Ready is set to those whose element is on the screen, or whose assertion holds.
	// A step that names no element is never ready, nor is one whose variable only a run sets.
	Ready []int
}

// Outline implements Script.
func (b *Probe) Outline() Outline { return flowScript{b.Flow}.Outline() }

// Play implements Script.
func (b *Probe) Play(ctx context.Context, d *Driver) error {
	return flowScript{b.Flow}.begin(ctx, d, func(p *player) error {
		return p.Await(ctx, func() error {
			b.Ready = nil
			l := &look{player: p}
			for i := b.From; i <= b.To; i++ {
				if ready, err := l.ready(ctx, b.Flow.Steps[i]); err != nil {
					return err
				} else if ready {
					b.Ready = append(b.Ready, i)
				}
			}
			return nil
		})
	})
}

func (l *look) ready(ctx context.Context, s flow.Step) (bool, error) {
	e := subject(s.Action)
	if l.variables.missing(s.Uses) != "" {
		return false, nil
	}
	switch a := s.Action.(type) {
	case flow.Assert:
		return l.holds(ctx, a.That)
	case flow.Set:
		e = a.From
	}
	if e == nil {
		return false, nil
	}
	shown, err := l.shows(ctx, e, true)
	switch s.Action.(type) {
	case flow.Tap, flow.Type, flow.Clear:
		if shown {
			finder, _ := l.finder(e) // shows has made one
			_, ambiguous := choose(finder, l.tree)
			shown = ambiguous == nil
		}
	}
	return shown, err
}
