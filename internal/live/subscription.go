package live

import (
	"context"

	"github.com/superfarm/superfarm/internal/farm"
)

// subscription is one caller's part in a shared stream, under the caller's own handle.
type subscription[W worker] struct {
	service *Service
	id      int
	handle  *farm.Handle
	share   *share[W]
	closers []func()
}

// await calls take, again whenever ready is signalled, until it has got something.
func (s *subscription[W]) await(ctx context.Context, ready <-chan struct{}, take func() bool) error {
	access := s.handle.Context()
	for {
		if err := context.Cause(access); err != nil {
			return s.service.opts.Farm.ScreenError(s.id, err)
		}
		if take() {
			return nil
		}
		select {
		case <-ready:
		case <-access.Done():
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-s.share.done:
			return s.service.opts.Farm.ScreenError(s.id, s.share.err)
		}
	}
}

// Close leaves the stream, which stops shortly after the last to do so.
func (s *subscription[W]) Close() {
	for _, closer := range s.closers {
		closer()
	}
}
