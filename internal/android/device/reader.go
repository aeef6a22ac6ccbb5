package device

import (
	"context"
	"sync"

	"github.com/superfarm/superfarm/internal/android/uitree"
)

// Read reads the screen as it is this instant, which may be in mid-animation
// unless the tree says AtRest.
func (d *Device) Read(ctx context.Context) (*uitree.Tree, error) { return d.Dump(ctx) }

// SetText replaces all that the focused field holds. It reports false, having
// changed nothing, if only keys can do that here.
func (d *Device) SetText(_ context.Context, text string) (bool, error) {
	return false, CheckTypable(text)
}

// Yield leaves Android's one place for a UiAutomation client to someone else,
// until resume is called.
func (d *Device) Yield(ctx context.Context) (resume func(), err error) {
	select {
	case d.dumping <- struct{}{}:
		return sync.OnceFunc(func() { <-d.dumping }), nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
