package scale

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"iter"
	"os"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/platform/pause"
)

var soakFor = flag.Duration("soak", 30*time.Minute, "how long the mixed load lasts")

// A chore is one kind of use of a farm. Its rounds go through the Androids in turn.
type chore struct {
	name string
	gap  time.Duration // between its rounds in a soak
	do   func(ctx context.Context, round int) error
}

const failingFlow = "package: dev.superfarm.notes\nsteps:\n  - launch: {}\n  - assert: No such text\n    timeout: 0.1\n"

// addOwn gives the farm one more Android, for video: an attached one would need scrcpy's real server.
func (r *rig) addOwn() {
	dt.Must(r.Create(r.t.Context(), api.CreateRequest{Runtime: api.RuntimeSim}))(r.t)
	check(r.t, r.ends(r.t.Context(), true)(r.Start(r.t.Context(), r.count+1)))
}

// chores returns a mixed load. Each fifth of the Androids has its own use, so that none is refused as busy.
func (r *rig) chores() []chore {
	fifth := r.count / 5
	one := func(part, round int) int { return part*fifth + 1 + round%fifth }
	tenOf := func(part, round int) string {
		first := one(part, round*10)
		return fmt.Sprintf("%d-%d", first, min(first+9, (part+1)*fifth))
	}
	return []chore{
		{"list", time.Second, func(ctx context.Context, _ int) error {
			_, androids := r.Instances(ctx, "")
			_, tasks := r.Tasks(ctx, false, 50)
			return errors.Join(androids, tasks)
		}},
		{"flow", time.Second, func(ctx context.Context, n int) error {
			return r.ends(ctx, true)(r.StartRun(ctx, api.RunRequest{Selector: tenOf(0, n), Name: "examples/add-note"}))
		}},
		{"failing flow", 2 * time.Second, func(ctx context.Context, n int) error {
			return r.ends(ctx, false)(r.StartRun(ctx, api.RunRequest{Selector: fmt.Sprint(one(1, n)), Text: failingFlow}))
		}},
		{"shell", 10 * time.Second, func(ctx context.Context, _ int) error {
			return r.ends(ctx, true)(r.Shell(ctx, api.ShellRequest{Selection: api.Selection{Selector: fmt.Sprint("1-", 3*fifth)}, Argv: []string{"getprop"}}))
		}},
		{"video", 2 * time.Second, func(ctx context.Context, _ int) error { return glance(r.Video(ctx, r.count+1)) }},
		{"wall", 2 * time.Second, func(ctx context.Context, n int) error {
			return glance(r.Frames(ctx, api.FrameWatch{IDs: []int{one(0, n), one(1, n), one(2, n)}}))
		}},
		{"events", time.Second, func(ctx context.Context, _ int) error { return glance(r.Events(ctx)) }},
		{"lease", 2 * time.Second, func(ctx context.Context, n int) error {
			lease, err := r.AcquireLease(ctx, api.LeaseTerms{Selector: fmt.Sprint(one(3, n))}, nil)
			if err != nil {
				return err
			}
			_, looking := r.WithToken(lease.Token).Screenshot(ctx, lease.Androids[0])
			_, err = r.ReleaseLease(ctx, lease.ID)
			return errors.Join(looking, err)
		}},
		{"reconnect", 2 * time.Second, func(ctx context.Context, n int) error {
			return r.ends(ctx, true)(r.Bulk(ctx, api.BulkRequest{Action: api.ActionRestart, Selector: tenOf(4, n)}))
		}},
	}
}

// ends waits for a task, which must pass or must fail.
func (r *rig) ends(ctx context.Context, well bool) func(api.Task, error) error {
	return func(t api.Task, err error) error {
		if err == nil {
			t, err = r.WaitTask(ctx, t.ID, nil)
		}
		if err == nil && t.OK() != well {
			err = fmt.Errorf("task %s ended with %s: %v", t.ID, t.Message, t.Results)
		}
		return err
	}
}

// glance leaves a stream after its first message.
func glance[T any](stream iter.Seq2[T, error]) (err error) {
	stream(func(_ T, failure error) bool {
		err = failure
		return false
	})
	return err
}

// work does all chores side by side, each for as long as next, which is called after a round, says.
func (r *rig) work(next func(c chore, done int) bool) error {
	group, ctx := errgroup.WithContext(r.t.Context())
	for _, c := range r.chores() {
		group.Go(func() error {
			for n := 0; n == 0 || next(c, n); n++ {
				if err := c.do(ctx, n); err != nil {
					return fmt.Errorf("%s, round %d: %w", c.name, n, err)
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// BenchmarkSoak prints what the daemon holds at thirty moments of a long, mixed load. Run it with -benchtime=1x.
func BenchmarkSoak(b *testing.B) {
	r := newRig(b, startDevices(b, 1000, asEquals))
	r.attach()
	r.flowOnAll()
	r.addOwn()
	ctx, stop := context.WithCancel(b.Context())
	defer stop()
	ended := make(chan error, 1)
	go func() { ended <- r.work(func(c chore, _ int) bool { return pause.For(ctx, c.gap) == nil }) }()

	fmt.Println("MINUTE\tRESIDENT MB\tHEAP MB\tGOROUTINES\tFILES\tLAST TASK\tTASKS KEPT\tEVIDENCE KEPT\tDATABASE MB")
	const moments = 30
	for i := 1; i <= moments; i++ {
		select {
		case <-time.After(*soakFor / moments):
		case err := <-ended:
			b.Fatal(err)
		}
		u, tasks := r.usage(), dt.Must(r.Tasks(ctx, false, 0))(b).Tasks
		evidence, database := dt.Must(os.ReadDir(r.home.Path("automation", "runs")))(b), dt.Must(os.Stat(r.home.Database()))(b)
		fmt.Printf("%.1f\t%.0f\t%.0f\t%.0f\t%.0f\t%s\t%d\t%d\t%.1f\n", soakFor.Minutes()*float64(i)/moments,
			u.resident/1e6, u.heap/1e6, u.goroutines, u.files, tasks[0].ID, len(tasks), len(evidence), float64(database.Size())/1e6)
	}
	stop()
	check(b, <-ended)
}

func TestMixedLoadLeavesNothingOpen(t *testing.T) {
	const rounds, slack = 12, 4 // so that one left by each round shows
	r := newRig(t, startDevices(t, 5, asEquals))
	r.attach()
	r.addOwn()
	check(t, r.work(func(chore, int) bool { return false }))
	r.Close() // its idle connections
	before := r.usage()
	grown := func() (goroutines, files bool) {
		r.Close()
		now := r.usage()
		return now.goroutines > before.goroutines+slack, now.files > before.files+slack
	}

	check(t, r.work(func(_ chore, done int) bool { return done < rounds }))
	dt.Eventually(t, "the daemon to hold no more than before", func() bool {
		goroutines, files := grown()
		return !goroutines && !files
	})

	// The control.
	for range 10 * rounds {
		defer stall(t, r.Events(t.Context()))()
	}
	if goroutines, files := grown(); !goroutines || !files {
		t.Errorf("open sockets were not noticed: goroutines %t, files %t", goroutines, files)
	}
}
