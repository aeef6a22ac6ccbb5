package task

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/store/storetest"
)

// inTurn returns work that waits for its turn, and then calls do.
func inTurn(do func(*Job)) Work {
	return func(ctx context.Context, job *Job) (string, error) {
		select {
		case <-job.Turn():
			do(job)
			return "", nil
		case <-ctx.Done():
			return "", context.Cause(ctx)
		}
	}
}

func TestTasksThatQueueAreServedInOrder(t *testing.T) {
	m := manager(t, storetest.Open(t))
	open := make(chan struct{})
	first := start(t, m, owner, Spec{Targets: []int{1, 2}, Hold: HoldLife}, inTurn(func(*Job) { <-open }))
	var mu sync.Mutex
	served := map[int][]int{}
	var ids []string
	for n, targets := range [][]int{{2, 1}, {1, 2}, {1}, {2, 3}} {
		ids = append(ids, start(t, m, owner, Spec{Targets: targets, Hold: HoldScreen, Queue: true}, inTurn(func(job *Job) {
			mu.Lock()
			defer mu.Unlock()
			served[job.Android] = append(served[job.Android], n)
		})))
	}
	if _, err := m.Start(t.Context(), owner, Spec{Targets: []int{1}, Hold: HoldScreen}, succeed); api.CodeOf(err) != api.CodeBusy {
		t.Errorf("one that may not queue: %v", err)
	}
	awaitResult(t, m, ids[3]) // on the Android that is free
	if _, err := m.Cancel(t.Context(), owner, ids[1]); err != nil || ended(t, m, ids[1]).State != api.TaskCancelled || m.Holder(1) != first {
		t.Errorf("cancelling one that waits: %v; Android 1 is held by %q", err, m.Holder(1))
	}
	close(open)
	for _, id := range ids {
		ended(t, m, id)
	}
	if got := fmt.Sprint(served); got != "map[1:[0 2] 2:[0 3] 3:[3]]" || m.Holder(1)+m.Holder(2) != "" {
		t.Errorf("served %s", got)
	}
}

func TestAJobCanLetGoOfAnAndroidThatIsWanted(t *testing.T) {
	m := manager(t, storetest.Open(t))
	taken, finish := make(chan struct{}), make(chan struct{})
	first := start(t, m, owner, Spec{Targets: []int{1}, Hold: HoldScreen}, inTurn(func(job *Job) {
		<-job.Wanted()
		job.Release()
		<-taken
	}))
	second := start(t, m, owner, Spec{Targets: []int{1}, Hold: HoldScreen, Queue: true}, inTurn(func(*Job) {
		close(taken)
		<-finish
	}))
	if ended(t, m, first); m.Holder(1) != second {
		t.Errorf("the end of the first left %q as the holder", m.Holder(1))
	}
	close(finish)
}

func TestAKindThatIsRevivedOutlastsTheDaemon(t *testing.T) {
	db := storetest.Open(t)
	var pending []int
	revive := func(_ context.Context, _ *auth.Caller, left api.Task) (Spec, Work, error) {
		return Spec{}, func(_ context.Context, job *Job) (string, error) {
			if left.Error != "" {
				return "", ErrCancelled
			}
			pending = append(pending, job.Android)
			return "", nil
		}, nil
	}
	m := manager(t, db)
	m.Revive("k", revive)
	var begun sync.WaitGroup
	begun.Add(2)
	id := start(t, m, owner, Spec{Kind: "k", Targets: []int{1, 2}}, func(ctx context.Context, job *Job) (string, error) {
		job.Final = job.Android == 1
		begun.Done()
		<-ctx.Done()
		return "", ctx.Err()
	})
	cancelled := start(t, m, owner, Spec{Kind: "k", Targets: []int{2}}, stickOn2)
	// As if the daemon had died between a cancel and the task's end.
	if err := markCancelled(t.Context(), db, 2); err != nil {
		t.Fatal(err)
	}
	begun.Wait()
	m.Close()

	next := manager(t, db)
	next.Revive("k", revive)
	if err := next.Recover(t.Context(), func(string, time.Time) *auth.Caller { return owner }, nil); err != nil {
		t.Fatal(err)
	}
	if got := ended(t, next, id); fmt.Sprint(pending) != "[2]" || got.Results[1].Code != api.CodeInterrupted || !got.Results[2].OK {
		t.Errorf("took up %v: %+v", pending, got)
	}
	if got := ended(t, next, cancelled); got.State != api.TaskCancelled {
		t.Errorf("got %+v", got)
	}
}
