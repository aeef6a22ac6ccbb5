package task

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/event"
	"github.com/superfarm/superfarm/internal/platform/mask"
	"github.com/superfarm/superfarm/internal/platform/store"
)

// maxLoad is how many tasks one caller may have running on one Android. No limit
// is shared, so neither a greedy token nor a hung Android shuts others out.
const maxLoad = 64

// The causes with which a job's context ends.
var (
	ErrCancelled   = api.Errorf(api.CodeCancelled, "cancelled")
	ErrInterrupted = api.Errorf(api.CodeInterrupted, "the daemon stopped before this had finished; it may or may not have taken effect")
)

// Options is what a Manager needs.
type Options struct {
	DB *sql.DB
	// Reader, if not nil, answers for stored tasks in the place of DB.
	Reader *sql.DB
	Events *event.Hub
	Log    *slog.Logger
	// Keep returns how many ended tasks to keep.
	Keep func() int
	// Ended, if not nil, is told of each task that ends.
	Ended func(api.Task)
	// Admit, if not nil, may refuse a caller a task on some Androids.
	Admit func(*auth.Caller, []int) error
	// Masker, if not nil, says what to keep out of titles, progress and results.
	Masker func() *mask.Masker
}

// Manager starts tasks and answers for them.
type Manager struct {
	Options
	life context.Context
	stop context.CancelCauseFunc
	wg   sync.WaitGroup

	revivers map[string]Reviver
	recent   recent

	// starting makes checking the holds, storing a task and taking them one step.
	starting sync.Mutex

	mu    sync.Mutex
	live  map[int64]*run // tasks that run, or whose end is not stored yet
	holds map[hold]*run
	lines map[int][]*turn // who waits for each Android
	load  map[share]int
}

type share struct {
	owner   string
	android int
}

type hold struct {
	android int
	what    Hold
}

// NewManager returns a Manager. Call Recover before anything else.
func NewManager(opts Options) *Manager {
	opts.Reader = cmp.Or(opts.Reader, opts.DB)
	m := &Manager{
		Options: opts, revivers: map[string]Reviver{},
		live: map[int64]*run{}, holds: map[hold]*run{}, lines: map[int][]*turn{}, load: map[share]int{},
	}
	m.life, m.stop = context.WithCancelCause(context.Background())
	return m
}

// Close interrupts every task and waits for it. Those that can be resumed are
// left for the next Recover.
func (m *Manager) Close() {
	m.starting.Lock()
	m.stop(ErrInterrupted)
	m.starting.Unlock()
	m.wg.Wait()
}

// Start stores a task and begins it. If any of its Androids is held by another
// task, the whole of it is refused, unless it may queue. The task is cancelled if
// the caller's grant ends.
func (m *Manager) Start(ctx context.Context, caller *auth.Caller, spec Spec, work Work) (_ api.Task, err error) {
	defer func() {
		if err != nil && spec.Cleanup != nil {
			spec.Cleanup()
		}
	}()
	rec := record{
		kind: spec.Kind, title: m.masker().Text(spec.Title), owner: caller.Name(), private: spec.Private,
		targets: slices.Sorted(slices.Values(spec.Targets)), state: api.TaskRunning,
		created: store.Now(), results: map[int]api.Result{},
	}
	if spec.Resume != nil {
		if rec.params, err = json.Marshal(spec.Resume); err != nil {
			return api.Task{}, err
		}
	}

	m.starting.Lock()
	defer m.starting.Unlock()
	if err := m.admit(caller, spec); err != nil {
		return api.Task{}, err
	}
	if err := insert(ctx, m.DB, &rec, spec.Store); err != nil {
		return api.Task{}, fmt.Errorf("storing the task: %w", err)
	}
	t, _ := rec.view(caller, nil) // before the work can change it
	m.launch(caller, rec, spec, work)
	return t, nil
}

func (m *Manager) admit(caller *auth.Caller, spec Spec) error {
	if err := caller.Err(); err != nil {
		return err
	}
	if m.life.Err() != nil {
		return api.Errorf(api.CodeUnavailable, "the daemon is stopping")
	}
	if m.Admit != nil {
		if err := m.Admit(caller, spec.Targets); err != nil {
			return err
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if spec.Hold == HoldNothing || spec.Queue { // a hold is its own limit
		for _, id := range spec.Targets {
			if full := m.load[share{caller.Name(), id}] >= maxLoad; full && id == Farm {
				return api.Errorf(api.CodeUnavailable, "you have %d tasks running on the farm itself, which is the limit; wait for them", maxLoad)
			} else if full {
				return api.Errorf(api.CodeUnavailable, "you have %d tasks running on Android %d, which is the limit; wait for them, or restart it if it hangs", maxLoad, id)
			}
		}
		return nil
	}
	var holder *run
	var held []int
	for _, id := range spec.Targets {
		r := m.holds[hold{id, HoldLife}]
		if r == nil && spec.Hold == HoldScreen {
			r = m.holds[hold{id, HoldScreen}]
		}
		if r != nil {
			held = append(held, id)
			if holder == nil {
				holder = r
			}
		}
	}
	if holder == nil {
		return nil
	}
	id := FormatID(holder.id)
	return api.Errorf(api.CodeBusy, "Android %d is busy with task %s (%s), so nothing was started; wait for it, or run `sf tasks %s --cancel`", held[0], id, holder.title, id).
		With("task", id).With("ids", held)
}

// Cancel asks a task to stop. It has ended once its jobs have returned. The
// caller must reach all of the task's Androids.
func (m *Manager) Cancel(ctx context.Context, caller *auth.Caller, id string) (api.Task, error) {
	if err := caller.Require(api.ScopeOperate, "cancel a task"); err != nil {
		return api.Task{}, err
	}
	t, err := m.Summary(ctx, caller, id)
	if err != nil || t.State.Ended() {
		return t, err
	}
	r := m.running(t.ID)
	if r == nil {
		return m.Summary(ctx, caller, id)
	}
	if len(t.Targets) < len(r.targets) && !r.onFarm() {
		return api.Task{}, api.Errorf(api.CodeForbidden, "task %s also works on Androids that this token does not reach", t.ID)
	}
	// Were the daemon killed now, the next one must not take the task up again.
	if m.outlasts(r) {
		if err := markCancelled(ctx, m.DB, r.id); err != nil {
			m.Log.Error("cannot store that a task was cancelled", "task", t.ID, "error", err)
		}
	}
	r.cancel(ErrCancelled)
	return t, nil
}

func (m *Manager) running(id string) *run {
	n, err := ParseID(id)
	if err != nil {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.live[n]
}

// Interrupted reports whether ctx, a job's, ended because the daemon is stopping.
func Interrupted(ctx context.Context) bool { return errors.Is(context.Cause(ctx), ErrInterrupted) }
