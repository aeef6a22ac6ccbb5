// Package lease gives one holder at a time the use of some Androids, and puts
// them back before the next. It also checks a holder's proof, and lends signed-in apps.
package lease

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/lease/trail"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/event"
	"github.com/superfarm/superfarm/internal/platform/mask"
	"github.com/superfarm/superfarm/internal/platform/selector"
	"github.com/superfarm/superfarm/internal/platform/task"
)

// longestNap bounds the wait between two rounds, since timers stand still while a machine sleeps and settings change unannounced.
const longestNap = time.Second

// Options is what a Service needs.
type Options struct {
	DB     *sql.DB
	Farm   *farm.Farm
	Tasks  *task.Manager
	Events *event.Hub
	Config func() *config.Config
	Log    *slog.Logger
	// Dir holds the trajectories.
	Dir string
	// Holder returns the grant that had a name at a time.
	Holder func(name string, at time.Time) *auth.Caller
	Masker func() *mask.Masker
}

// Service is the farm's leases.
type Service struct {
	opts Options
	runs *automation.Service
	// janitor prepares and resets Androids. It is known by its address, so no other admin passes for it.
	janitor *auth.Caller

	life context.Context
	stop context.CancelCauseFunc
	work sync.WaitGroup
	wake chan struct{}

	// mu guards what follows, and all that changes in a lease or a holding. The farm is called under it, and never calls back.
	mu       sync.Mutex
	leases   map[string]*lease   // by id, ended ones too
	holdings map[string]*holding // by uid
	sessions map[string]*session // by name, in lower case
	used     map[account]float64 // device-minutes
	unready  map[string]setback  // by uid
	clock    int64               // of the queue: see turnFor
}

type lease struct {
	record
	n         int64
	among     selector.Selector
	requester *auth.Caller
	trail     *trail.Trail

	// life ends with the lease.
	life    context.Context
	close   func(why error)
	changed chan struct{} // closed and replaced at each change of state
	heard   time.Time
	// attending counts its requests that are under way, during which it is not silent.
	attending int
	// weighed says that the queue has looked at it.
	weighed bool
	// unsaved says that the disk did not take its last change.
	unsaved bool

	// From the grant: holder is its token's caller, and hands is whom the farm acts as for it.
	holder, hands *auth.Caller
	dismiss       func(why error)
	proving       bool
	// excused is what looked like a check for a human, and was none by the owner's word.
	suspect, excused string
}

var errStopping = api.Errorf(api.CodeUnavailable, "the daemon is stopping")

// Open loads the leases, and closes their Androids to others. Call it before the farm starts.
func Open(ctx context.Context, opts Options) (*Service, error) {
	s := &Service{
		opts: opts, janitor: auth.Daemon(), wake: make(chan struct{}, 1), leases: map[string]*lease{}, holdings: map[string]*holding{},
		sessions: map[string]*session{}, used: map[account]float64{}, unready: map[string]setback{},
	}
	s.life, s.stop = context.WithCancelCause(context.Background())
	if err := s.load(ctx); err != nil {
		s.stop(err)
		return nil, fmt.Errorf("reading the leases: %w", err)
	}
	return s, nil
}

// Start grants, ends and resets until Close, beginning with what the last daemon left.
func (s *Service) Start(runs *automation.Service) {
	s.runs = runs
	changes := s.opts.Events.Subscribe()
	s.work.Go(func() {
		defer changes.Close()
		for s.life.Err() == nil {
			changes.Take()
			nap, queued := s.round()
			s.rest(nap, queued, changes)
		}
	})
}

// rest returns when another round is due. Tasks change all the time, and matter
// only to a queued request, which waits for its Androids to be idle.
func (s *Service) rest(nap time.Duration, queued bool, changes *event.Subscription) {
	over := time.After(nap)
	for {
		select {
		case <-changes.Ready():
			if c := changes.Take(); !queued && !c.Overflow && len(c.Androids)+len(c.Topics) == 0 {
				continue
			}
		case <-over:
		case <-s.wake:
		case <-s.life.Done():
		}
		return
	}
}

// Close stops the work. Leases go on under the next daemon.
func (s *Service) Close() {
	s.mu.Lock()
	s.stop(errStopping)
	s.mu.Unlock()
	s.work.Wait()
}

func (s *Service) nudge() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// round does all that is due, and returns how long nothing more will be, and whether a request is left in the queue.
func (s *Service) round() (nap time.Duration, queued bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() != nil {
		return 0, false
	}
	for _, l := range s.where(func(l *lease) bool { return l.unsaved }) {
		s.keep(l)
	}
	nap = s.expire()
	s.sweep()
	s.dispatch()
	return nap, len(s.queue()) > 0
}

// announce needs s.mu.
func (s *Service) announce(l *lease) {
	close(l.changed)
	l.changed = make(chan struct{})
	s.opts.Events.Changed(api.TopicLeases)
	s.nudge()
}

func seconds(n float64) time.Duration { return time.Duration(n * float64(time.Second)) }
