package live

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/scrcpy"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/failure"
)

// lastEvents is how long what was sent before Close may still take to arrive.
const lastEvents = 5 * time.Second

var errInputClosed = errors.New("the input was closed")

// Input is one caller's fingers and keyboard, on any number of Androids.
type Input struct {
	service *Service
	caller  *auth.Caller
	chosen  farm.Chosen
	lanes   []*lane
	// firstPointer keeps its fingers apart from those of others on the same Android.
	firstPointer uint64
	// open ends at Close, and life when the last events have arrived or the caller's grant ends.
	open, life context.Context
	close      func()

	mu      sync.Mutex
	notices []notice
	noticed chan struct{}
}

// notice is an api.InputNotice or an api.StreamError. An unread one gives way to a newer of its topic.
type notice struct {
	topic   topic
	message any
}

type topic struct {
	id   int
	kind string
}

// OpenInput connects to the Androids that a selector picks now, running or not.
// As many inputs may be open as stream.max_viewers allows. Close it when done.
func (s *Service) OpenInput(caller *auth.Caller, selector string) (*Input, error) {
	chosen, err := s.opts.Farm.Select(caller, selector)
	if err != nil {
		return nil, err
	}
	leave, err := s.admit(caller, &s.inputs, "input sockets")
	if err != nil {
		return nil, err
	}
	life, end := caller.Bind(s.life)
	open, shut := context.WithCancelCause(life)
	in := &Input{
		service: s, caller: caller, chosen: chosen, open: open, life: life, noticed: make(chan struct{}, 1),
		firstPointer: s.pointers.Add(scrcpy.MaxPointers), close: func() { leave(); shut(errInputClosed) },
	}
	for _, id := range chosen.IDs() {
		in.lanes = append(in.lanes, &lane{input: in, id: id, backlog: newBacklog()})
	}
	err = s.spawn(func() {
		defer end(nil)
		var lanes sync.WaitGroup
		for _, l := range in.lanes {
			lanes.Go(l.run)
		}
		<-open.Done()
		defer time.AfterFunc(lastEvents, func() { end(errInputClosed) }).Stop()
		lanes.Wait()
	})
	if err != nil {
		in.Close()
		end(nil)
		return nil, err
	}
	return in, nil
}

// IDs returns its Androids in order.
func (in *Input) IDs() []int { return in.chosen.IDs() }

// Send hands an event to every Android that can be reached, and waits for none.
// Next tells of one that is refused or fails.
func (in *Input) Send(raw api.LiveInput) {
	e, err := parseEvent(raw)
	if err != nil {
		why := failure.Describe(err)
		in.post(notice{topic{0, "error"}, api.StreamError{Type: "error", Event: true, Code: why.Code, Message: why.Message}})
		return
	}
	for _, l := range in.lanes {
		l.backlog.add(e)
	}
}

// Next returns an api.InputNotice or an api.StreamError.
func (in *Input) Next(ctx context.Context) (any, error) {
	for {
		if err := context.Cause(in.open); err != nil {
			return nil, err
		}
		if message := in.takeNotice(); message != nil {
			return message, nil
		}
		select {
		case <-in.noticed:
		case <-in.open.Done():
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// Close returns at once. What was sent still arrives, and then every finger and key is let go.
func (in *Input) Close() { in.close() }

func (in *Input) takeNotice() (message any) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.notices) > 0 {
		message, in.notices = in.notices[0].message, in.notices[1:]
	}
	return message
}

func (in *Input) tell(n api.InputNotice) { in.post(notice{topic{n.ID, n.Type}, n}) }

func (in *Input) fail(id int, err error) {
	why := failure.Describe(err)
	in.post(notice{topic{id, "error"}, api.StreamError{Type: "error", ID: id, Code: why.Code, Message: why.Message}})
}

func (in *Input) post(n notice) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.notices = append(slices.DeleteFunc(in.notices, func(old notice) bool { return old.topic == n.topic }), n)
	signal(in.noticed)
}
