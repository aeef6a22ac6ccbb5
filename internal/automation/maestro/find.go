package maestro

import (
	"context"
	"time"

	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/engine"
	"github.com/superfarm/superfarm/internal/automation/maestro/selector"
)

// Maestro's times for an element to appear: as a rule, and for an optional command or a condition.
const (
	lookupTime   = 17 * time.Second
	optionalTime = 7 * time.Second
)

// left returns how much of a wait's time remains.
func (p *player) left(total time.Duration) time.Duration {
	if p.waitingSince.IsZero() {
		p.waitingSince = time.Now()
	}
	return max(total-time.Since(p.waitingSince), 0).Round(10 * time.Millisecond)
}

// watch looks at the screen until try is content, or patience is up. Only the
// looking is cut short so: a lost connection has its usual time to come back.
func (p *player) watch(ctx context.Context, patience time.Duration, try func(*uitree.Tree) error) error {
	var unread bool
	look := func() error {
		tree, err := p.Screen(ctx)
		if unread = err != nil; unread {
			return err
		}
		return try(tree)
	}
	err := p.AwaitFor(ctx, patience, look)
	if unread && patience < lookupTime && engine.IsOverdue(err) {
		if err = p.AwaitScreen(ctx, func(*uitree.Tree) error { return nil }); err == nil {
			err = p.AwaitFor(ctx, 0, look)
		}
	}
	return err
}

// match returns the element that s means, or nil.
func match(s *selector.Selector, tree *uitree.Tree) (*uitree.Node, error) {
	found, err := s.Find(tree)
	if err != nil {
		return nil, engine.Faultyf("%v", err)
	}
	if len(found) == 0 {
		return nil, nil
	}
	return found[0], nil
}

// mustMatch is match for an element that is waited for.
func mustMatch(s *selector.Selector, tree *uitree.Tree) (*uitree.Node, error) {
	n, err := match(s, tree)
	if n == nil && err == nil {
		err = engine.NotFound(s, tree)
	}
	return n, err
}

// find waits for the element of the command under way.
func (p *player) find(ctx context.Context, s *selector.Selector) (t engine.Target, err error) {
	patience := lookupTime
	if p.command.optional {
		patience = optionalTime
	}
	err = p.watch(ctx, p.left(patience), func(tree *uitree.Tree) (err error) {
		if t.Node, err = mustMatch(s, tree); err == nil {
			t.Tree, t.Point = tree, t.Node.Center()
		}
		return err
	})
	p.patience = max(p.left(patience), defaultSettle) // for it to come to rest, and into the open
	return t, err
}
