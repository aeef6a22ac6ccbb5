package control

import (
	"context"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/pause"
)

const (
	// maxBacklog is how many bytes of lines wait for a reader, each counted as its text and lineCost.
	maxBacklog = 2 << 20
	lineCost   = 100
	// batchGap is the least time between two batches, in which lines gather.
	batchGap = 50 * time.Millisecond
)

// FollowLog sends the last tail entries of an Android's log and then each new line,
// until that fails or ctx ends. While send is slow, the oldest lines are dropped:
// left unread, logcat would be cut off by Android.
func (s *Service) FollowLog(ctx context.Context, caller *auth.Caller, id, tail int, send func(api.LogLines) error) error {
	if tail < 1 || tail > api.MaxLogTail {
		return api.Errorf(api.CodeValidation, "tail: give 1 to %d, not %d", api.MaxLogTail, tail)
	}
	return s.Farm.With(ctx, caller, id, farm.Look, func(ctx context.Context, h *farm.Handle) error {
		leave, err := s.hold(id, "logs")
		if err != nil {
			return err
		}
		defer leave()
		waiting := backlog{ready: make(chan struct{}, 1)}
		var reader sync.WaitGroup
		defer reader.Wait()
		reading, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		reader.Go(func() { stop(h.Device().FollowLog(reading, tail, waiting.add)) })
		// The first batch goes out even if empty, to say that the log is open.
		for first := true; ; first = false {
			ended := pause.For(reading, batchGap)
			if batch := waiting.take(); len(batch.Lines) > 0 || first && ended == nil {
				if err := send(batch); err != nil {
					return err
				}
			}
			if ended != nil {
				return context.Cause(reading)
			}
			select {
			case <-waiting.ready:
			case <-reading.Done():
			}
		}
	})
}

// backlog is the newest lines that a reader has not had.
type backlog struct {
	ready chan struct{}

	mu            sync.Mutex
	lines         []api.LogcatLine
	size, dropped int
}

func cost(l api.LogcatLine) int { return lineCost + len(l.Tag) + len(l.Message) }

func (b *backlog) add(l device.LogLine) {
	line := logcatLine(l)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.lines, b.size = append(b.lines, line), b.size+cost(line)
	for b.size > maxBacklog {
		b.lines, b.size, b.dropped = b.lines[1:], b.size-cost(b.lines[0]), b.dropped+1
	}
	select {
	case b.ready <- struct{}{}:
	default:
	}
}

func (b *backlog) take() api.LogLines {
	b.mu.Lock()
	defer b.mu.Unlock()
	batch := api.LogLines{Type: "lines", Lines: b.lines, Dropped: b.dropped}
	if batch.Lines == nil {
		batch.Lines = []api.LogcatLine{}
	}
	b.lines, b.size, b.dropped = nil, 0, 0
	return batch
}

func logcatLine(l device.LogLine) api.LogcatLine {
	return api.LogcatLine{Time: l.Time, Priority: l.Priority, Tag: l.Tag, PID: l.PID, TID: l.TID, Message: l.Message}
}
