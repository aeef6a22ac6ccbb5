package bench

import (
	"context"
	"log/slog"
	"os"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/pilot"
	"github.com/superfarm/superfarm/internal/automation"
	"github.com/superfarm/superfarm/internal/automation/catalog"
	"github.com/superfarm/superfarm/internal/automation/mend"
	"github.com/superfarm/superfarm/internal/automation/program"
	"github.com/superfarm/superfarm/internal/automation/teach"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/event"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/internal/platform/llm"
	"github.com/superfarm/superfarm/internal/platform/store"
	"github.com/superfarm/superfarm/internal/platform/task"
	"github.com/superfarm/superfarm/internal/platform/vault"
	"github.com/superfarm/superfarm/internal/runtime"
	"github.com/superfarm/superfarm/internal/runtime/sim"
)

// scratch is a farm that no door leads to. So a user's selector never meets a
// bench's Android, and all that it stores goes in one step.
//
// Each session has its own. An Android keeps its system settings, and a recorder what
// was typed, so on a shared one a session would depend on those that came before it.
type scratch struct {
	Farm  *farm.Farm
	Tasks *task.Manager
	Runs  *automation.Service
	Teach *teach.Service
	Pilot *pilot.Service
	// Close ends its tasks and Androids, and removes its files.
	Close func()
}

// noPorts keeps a scratch farm's Androids from stock adb.
type noPorts struct{}

func (noPorts) Open(int) (address, warning string, err error) { return "", "", nil }
func (noPorts) Close(int)                                     {}

// openScratch builds as much of a farm as the Pilot needs, in a home of its own. Only the models are the daemon's.
func (b *bench) openScratch(ctx context.Context) (_ *scratch, err error) {
	path, err := os.MkdirTemp(b.Dir, "")
	if err != nil {
		return nil, err
	}
	undo := []func(){func() { _ = os.RemoveAll(path) }} // or else the next daemon does
	closeAll := func() {
		for _, do := range slices.Backward(undo) {
			do()
		}
	}
	defer func() {
		if err != nil {
			closeAll()
		}
	}()
	dir, events, log, current := home.Dir(path), new(event.Hub), slog.New(slog.DiscardHandler), func() *config.Config { return b.settings }
	if err := dir.Create(); err != nil {
		return nil, err
	}
	db, err := store.Open(ctx, dir.Database())
	if err != nil {
		return nil, err
	}
	simulator := sim.New(dir.Path("volumes"))
	undo = append(undo, func() { db.Close() }, func() { simulator.Close() })
	tasks := task.NewManager(task.Options{DB: db, Events: events, Log: log, Keep: func() int { return 10 }})
	androids, err := farm.Open(ctx, farm.Options{
		DB: db, Config: current, Tasks: tasks, Events: events, Log: log, Runtimes: []runtime.Runtime{simulator},
		Removing: func(context.Context, int) error { return nil },
	})
	if err != nil {
		return nil, err
	}
	androids.Start(noPorts{})
	undo = append(undo, androids.Close, tasks.Close)

	safe := vault.Open(dir, current)
	noModel := func() (*llm.Client, error) { return nil, api.Errorf(api.CodeConflict, "a bench's replay has no model") }
	runs := &automation.Service{
		Farm: androids, Tasks: tasks, Config: current, Home: dir, DB: db, Reader: db, Vault: safe, Log: log,
		Catalog:  catalog.New(catalog.Options{Home: dir, Events: events, DB: db, Farm: androids, Config: current}),
		Programs: program.NewStore(dir.Path("automation", "programs")),
		Mend:     mend.New(mend.Options{Home: dir, Model: noModel, Events: events, Config: current, Log: log}),
	}
	teaching := teach.New(teach.Options{
		Home: dir, Runs: runs, Catalog: runs.Catalog, Programs: runs.Programs, Farm: androids, Tasks: tasks, Events: events, Log: log,
	})
	return &scratch{Farm: androids, Tasks: tasks, Runs: runs, Teach: teaching, Close: closeAll, Pilot: pilot.Open(pilot.Options{
		Dir: dir.Path("automation", "pilot"), Teach: teaching, Models: b.Models, Vault: safe, Farm: androids, Tasks: tasks, Events: events, Config: current, Log: log,
	})}, nil
}
