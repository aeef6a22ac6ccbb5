package bench

import (
	"context"
	"errors"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/pilot/steer"
	"github.com/superfarm/superfarm/internal/platform/llm"
)

// stall is how many actions in a row must change nothing for a run to count as stalled.
const stall = 3

// watch stands between a run and its Steerer, and scores what passes. The Steerer learns nothing from it.
type watch struct {
	steer.Steerer
	oracle *oracle
	// listen brings the oracle up to date.
	listen func()
	run    api.BenchRun
	// failure is that of the last call of the model.
	failure error

	// right is the oracle's action on the screen last shown, and facing the step that it stands before for the first time, or -1.
	right  steer.Action
	facing int
	judged map[int]bool // for each step that was faced, whether it has had its first try
	idle   int
	calls  int // those that earlier actions took
}

// counted returns ask, with its calls added to the run's.
func (w *watch) counted(ask func(context.Context, steer.Question) (llm.Message, error)) func(context.Context, steer.Question) (llm.Message, error) {
	return func(ctx context.Context, q steer.Question) (llm.Message, error) {
		began := time.Now()
		answer, err := ask(ctx, q)
		w.run.ModelSeconds += time.Since(began).Seconds()
		if w.failure = err; err == nil {
			w.run.Calls++
			w.run.InputTokens += answer.InputTokens
			w.run.MostTokens = max(w.run.MostTokens, answer.InputTokens)
		}
		return answer, err
	}
}

func (w *watch) Next(ctx context.Context, sight steer.Sight) (steer.Action, error) {
	w.listen()
	right, step, onPath := w.oracle.next(sight.Listing)
	if w.right, w.facing = goBack, -1; onPath {
		w.right = right
		if _, faced := w.judged[step]; !faced {
			w.judged[step] = false
			w.run.Faced++
		}
		if !w.judged[step] {
			w.facing = step
		}
	}
	a, err := w.Steerer.Next(ctx, sight)
	entry := api.BenchAction{Action: describe(a), Reason: a.Reason, Wanted: describe(w.right), Own: a.Own, Done: w.oracle.made(), Calls: w.run.Calls - w.calls}
	if w.calls = w.run.Calls; errors.Is(err, steer.ErrBadAnswer) {
		entry.Action, entry.Refused = "none", err.Error()
	} else if err != nil {
		return a, err
	}
	w.run.Actions = append(w.run.Actions, entry)
	return a, err
}

func (w *watch) last() *api.BenchAction { return &w.run.Actions[len(w.run.Actions)-1] }

func (w *watch) Did(before steer.Sight, a steer.Action, after steer.Sight) {
	defer w.Steerer.Did(before, a, after)
	entry := w.last()
	if entry.Made || entry.Refused != "" { // a new Steerer is told of the past
		return
	}
	w.listen()
	entry.Made, entry.Changed, entry.Done = true, before.Screen.Exact != after.Screen.Exact, w.oracle.made()
	if w.idle++; entry.Changed {
		w.idle = 0
	}
	w.run.Stalled = w.run.Stalled || w.idle >= stall
	w.run.Reached = w.oracle.reached()
	if !w.approaches(a) {
		w.judge(w.oracle.made() > w.facing)
	}
}

// approaches reports whether an action scrolls towards the right one, or taps the field that is to be typed in.
func (w *watch) approaches(a steer.Action) bool {
	if w.right.Kind == steer.Scroll {
		upOrDown := a.Direction == "up" || a.Direction == "down"
		return alike(a, w.right) || a.Kind == steer.Swipe && upOrDown && a.Direction != w.right.Direction
	}
	return w.right.Kind == steer.Type && a.Kind == steer.Tap && a.Row == w.right.Row
}

func (w *watch) judge(right bool) {
	if w.facing >= 0 {
		w.judged[w.facing] = true
		w.run.FirstTry += oneIf(right)
	}
	w.facing = -1
}

func (w *watch) Refused(a steer.Action, why string) {
	if len(w.run.Actions) > 0 && w.last().Refused == "" {
		w.last().Refused = why
		w.judge(false)
	}
	w.Steerer.Refused(a, why)
}
