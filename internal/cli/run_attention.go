package cli

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
)

func (a *app) resolveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "resolve TASK ID resume|skip|abort",
		Short: "Answer for an Android whose run needs attention",
		Long: `resume takes the stuck step again, skip goes on with the next one, and abort
fails the flow. Until then, "sf screen" and "sf input" work on the Android.`,
		Example: `sf auto resolve t7 3 resume`,
		RunE: a.online(func(ctx context.Context, args []string) error {
			request := api.ResolveRequest{ID: atoi(args[1]), Action: api.Resolution(strings.ToLower(args[2]))}
			t, err := a.farm.ResolveRun(ctx, args[0], request)
			if err != nil {
				return err
			}
			return a.answer(api.TaskAnswer{Task: t}, func() {
				a.donef("Android %d %s", request.ID, map[api.Resolution]string{
					api.Resume: "takes the step again", api.Skip: "skips the step", api.Abort: "ends the flow as failed",
				}[request.Action])
			})
		}),
	}
}

// calls remembers which calls for attention have been shown, by when each runs out.
type calls map[int]time.Time

// fresh explains each call for attention in t that has not been shown.
func (shown calls) fresh(out *term.Output, t api.Task) (lines []term.Styled) {
	screens := 1
	for _, id := range slices.Sorted(maps.Keys(t.Progress)) {
		p := t.Progress[id]
		if p.Attention == nil || shown[id].Equal(p.Until) {
			continue
		}
		shown[id] = p.Until
		lines = append(lines, out.Paint(term.Yellow, term.Sprintf("! Android %d needs attention%s", id, atStep(p.Attention))))
		lines = append(lines, evidence(out, p.Attention, t.ID, id, &screens)...)
		lines = append(lines, term.Sprintf("  It waits until %s. Use `sf input` on it if need be, and then:", when(p.Until)),
			term.Sprintf("    sf auto resolve %s %d resume|skip|abort", t.ID, id))
	}
	return lines
}

// watchCalls shows a run's calls for attention until stop, for a command that
// shows no progress: unseen, one would look like a hang.
func (a *app) watchCalls(ctx context.Context, id string) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done, shown := make(chan struct{}), calls{}
	go func() {
		defer close(done)
		for pause(ctx, lineTime); ctx.Err() == nil; pause(ctx, lineTime) {
			if t, err := a.farm.TaskInBrief(ctx, id); err == nil {
				a.Err.Print(shown.fresh(a.Err, t)...)
			}
		}
	}()
	return func() { cancel(); <-done }
}
