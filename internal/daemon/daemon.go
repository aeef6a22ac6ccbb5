// Package daemon wires the farm together, starts it and shuts it down.
package daemon

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"sync"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/adbport"
	"github.com/superfarm/superfarm/internal/admin"
	"github.com/superfarm/superfarm/internal/ai/pilot"
	"github.com/superfarm/superfarm/internal/apps"
	"github.com/superfarm/superfarm/internal/automation"
	"github.com/superfarm/superfarm/internal/automation/catalog"
	"github.com/superfarm/superfarm/internal/automation/mend"
	"github.com/superfarm/superfarm/internal/automation/program"
	"github.com/superfarm/superfarm/internal/automation/schedule"
	"github.com/superfarm/superfarm/internal/automation/teach"
	"github.com/superfarm/superfarm/internal/backup"
	"github.com/superfarm/superfarm/internal/channel"
	"github.com/superfarm/superfarm/internal/control"
	"github.com/superfarm/superfarm/internal/desktop"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/helpers"
	"github.com/superfarm/superfarm/internal/host"
	"github.com/superfarm/superfarm/internal/hosting"
	"github.com/superfarm/superfarm/internal/images"
	"github.com/superfarm/superfarm/internal/ingress"
	"github.com/superfarm/superfarm/internal/lease"
	"github.com/superfarm/superfarm/internal/live"
	"github.com/superfarm/superfarm/internal/mcp/setup"
	"github.com/superfarm/superfarm/internal/media"
	"github.com/superfarm/superfarm/internal/network"
	"github.com/superfarm/superfarm/internal/oauth"
	"github.com/superfarm/superfarm/internal/platform/audit"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/event"
	"github.com/superfarm/superfarm/internal/platform/failure"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/internal/platform/store"
	"github.com/superfarm/superfarm/internal/platform/task"
	"github.com/superfarm/superfarm/internal/platform/vault"
	"github.com/superfarm/superfarm/internal/platform/version"
	"github.com/superfarm/superfarm/internal/playback"
	"github.com/superfarm/superfarm/internal/runtime"
	"github.com/superfarm/superfarm/internal/runtime/phone"
	"github.com/superfarm/superfarm/internal/runtime/sim"
	"github.com/superfarm/superfarm/internal/secrets"
	"github.com/superfarm/superfarm/internal/server"
	"github.com/superfarm/superfarm/internal/stills"
	"github.com/superfarm/superfarm/internal/workdir"
)

// Options says which farm to run, and where.
type Options struct {
	Home home.Dir
	// Host and Port, if given, stand in for the settings server.host and server.port.
	Host string
	Port *int
	// Log, if not nil, gets warnings and errors, besides logs/daemon.log.
	Log io.Writer
	// Ready, if not nil, is called once the API answers.
	Ready func(url string)
}

// Run runs the farm's daemon until ctx ends. It returns nil after a clean stop,
// with every goroutine that it started ended.
func Run(ctx context.Context, opts Options) error {
	unlock, err := opts.Home.Lock()
	if err != nil {
		return failure.Describe(err)
	}
	defer unlock()
	settings, err := config.Open(opts.Home.Config())
	if err != nil {
		return err
	}
	safe := vault.Open(opts.Home, settings.Current)
	// A key file is bound to its profile's host before the API can change that.
	settings.Changing = safe.BindKeyFiles
	log, closeLog := newLogger(opts, settings, safe.Masker)
	defer closeLog()

	d := &daemon{Options: opts, settings: settings, vault: safe, started: settings.Current(), log: log}
	if err := d.run(ctx); err != nil {
		// At this level only the file gets it: the caller tells the user.
		log.Info("failed", "error", err)
		return failure.Describe(err)
	}
	log.Info("stopped")
	return nil
}

type daemon struct {
	Options
	settings *config.File
	vault    *vault.Vault
	started  *config.Config
	log      *slog.Logger
}

// run builds each part on those before it. The deferred calls take them apart
// in the opposite order: requests, tasks, Androids, runtimes, the database.
func (d *daemon) run(ctx context.Context) error {
	door, err := listen(d.Options, d.started.Server)
	if err != nil {
		return err
	}
	defer door.Close()

	if err := d.Home.MarkVersion(); err != nil {
		return err
	}
	db, err := store.Open(context.WithoutCancel(ctx), d.Home.Database())
	if err != nil {
		return err
	}
	defer db.Close()
	reader, err := store.OpenReader(d.Home.Database())
	if err != nil {
		return err
	}
	defer reader.Close()
	if _, err := d.Home.Token(); err != nil {
		return err
	}
	if err := d.vault.TakeIn(); err != nil {
		d.log.Warn("a key file was not taken into the vault", "error", err)
	}
	if err := d.vault.Damage(); err != nil {
		d.log.Warn("secrets cannot be used", "error", err)
	}
	authority, err := auth.Open(ctx, db, d.Home.ReadToken)
	if err != nil {
		return err
	}
	auditLog, err := audit.ForHome(d.Home, d.started)
	if err != nil {
		return err
	}
	auditLog.Masker = d.vault.Masker
	spool := d.Home.Path("run", "uploads")
	if err := emptyDir(spool); err != nil {
		return err
	}

	events, metrics := new(event.Hub), server.NewMetrics()
	channels, err := channel.Open(ctx, channel.Options{DB: db, Vault: d.vault, Events: events, Config: d.settings.Current, Log: d.log, URL: door.url, Holder: authority.Holder})
	if err != nil {
		return err
	}
	tasks := task.NewManager(task.Options{
		DB: db, Reader: reader, Events: events, Log: d.log, Masker: d.vault.Masker,
		Ended: func(t api.Task) {
			metrics.TaskEnded(t)
			channels.TaskEnded(t)
		},
		Keep: func() int { return d.settings.Current().Tasks.Keep },
	})
	containers, err := d.openContainers(ctx, db, events)
	if err != nil {
		return err
	}
	defer containers.close()
	simulator := sim.New(d.Home.Path("volumes"))
	defer simulator.Close()
	phones := phone.New(phone.Options{Server: phone.ServerAddress(d.started.ADB.Server), Program: d.started.ADB.Binary, Keys: phoneKeys(d.Home)})
	onDevice := helpers.New(helpers.Options{Home: d.Home, Events: events, Tasks: tasks, Config: d.settings.Current, Log: d.log})
	androids, err := farm.Open(ctx, farm.Options{
		DB: db, Config: d.settings.Current, Tasks: tasks, Events: events, Log: d.log,
		Runtimes: []runtime.Runtime{containers.Runtime, containers.pods, simulator, phones}, OverCapacity: d.overCapacity,
		Removing: func(ctx context.Context, id int) error {
			defer events.Changed(api.TopicTokens)
			return authority.Forget(ctx, id)
		},
		Helper: onDevice.Open,
	})
	if err != nil {
		return err
	}
	metrics.Watch(androids, tasks)
	owner := &admin.Service{
		Authority: authority, Farm: androids, Config: d.settings, Audit: auditLog, Events: events, Log: d.log,
		Started: d.started, Loopback: door.bound.IsLoopback() && door.socket == nil, OwnerKeyFile: userKeyFile(),
	}
	leases, err := lease.Open(ctx, lease.Options{
		DB: db, Farm: androids, Tasks: tasks, Events: events, Config: d.settings.Current, Log: d.log,
		Dir: d.Home.Path("leases"), Holder: authority.Holder, Masker: d.vault.Masker,
	})
	if err != nil {
		return err
	}
	authority.UseLeases(leases)
	tasks.Admit, owner.Witness = androids.Admit, leases.Witness
	ports := adbport.New(adbport.Options{
		Farm: androids, Admin: owner, Log: d.log, Bind: d.started.Network.ADBBind, Base: d.started.Network.ADBPortBase,
	})
	androids.Start(ports)
	defer androids.Close()
	defer tasks.Close()
	actions := &control.Service{Farm: androids, Tasks: tasks, Events: events, Config: d.settings.Current, SpoolDir: spool}
	downloads := &ingress.Service{Config: d.settings.Current}
	library := &apps.Service{Farm: androids, Tasks: tasks, Control: actions, Ingress: downloads, Events: events, Config: d.settings.Current, Dir: d.Home.Path("apps")}
	views := live.New(live.Options{Farm: androids, Config: d.settings.Current, Log: d.log})
	defer views.Close()

	frames := stills.New(stills.Options{Farm: androids, Config: d.settings.Current})
	defer frames.Close()

	desk := desktop.New(desktop.Options{
		Farm: androids, Live: views, Events: events, Config: d.settings.Current, Log: d.log,
		ADBServer: phone.ServerAddress(d.started.ADB.Server), ADBProgram: d.started.ADB.Binary,
	})
	defer desk.Close()

	builds := images.New(images.Options{Store: containers.images, Tasks: tasks, Events: events})
	cameras := media.New(media.Options{Farm: androids, Home: d.Home, DB: db, Events: events, Config: d.settings.Current, Log: d.log, Build: builds.BuildCameras})
	defer cameras.Close()

	runs := &automation.Service{
		Farm: androids, Tasks: tasks, Config: d.settings.Current, Home: d.Home, DB: db, Reader: reader, Control: actions, Apps: library, Live: views, Vault: d.vault, Log: d.log,
		Catalog:  catalog.New(catalog.Options{Home: d.Home, Events: events, DB: db, Farm: androids, Config: d.settings.Current}),
		Programs: program.NewStore(d.Home.Path("automation", "programs")),
		Mend:     mend.New(mend.Options{Home: d.Home, Model: d.models().Automation, Events: events, Config: d.settings.Current, Log: d.log}),
	}
	schedules := schedule.New(schedule.Options{
		Events: events,
		DB:     db, Runs: runs, Catalog: runs.Catalog, Farm: androids, Tasks: tasks, Audit: owner, Authority: authority, Config: d.settings.Current, Log: d.log,
	})
	teaching := teach.New(teach.Options{
		Events: events,
		Home:   d.Home, Runs: runs, Catalog: runs.Catalog, Programs: runs.Programs, Farm: androids, Tasks: tasks, Log: d.log,
	})
	backups, err := backup.New(backup.Options{
		Home: d.Home, DB: db, Farm: androids, Tasks: tasks, Events: events, Config: d.settings.Current, Log: d.log,
		Admin: owner, Catalog: runs.Catalog, Schedules: schedules, Teach: teaching, Mend: runs.Mend, Profiles: containers.profiles, Images: containers.images,
		Vault: d.vault,
	})
	if err != nil {
		return err
	}
	androids.SetSafety(backups)
	tasks.Revive(api.TaskRun, runs.Revive)
	pilots := pilot.Open(pilot.Options{
		Dir: d.Home.Path("automation", "pilot"), Teach: teaching, Models: d.models(), Vault: d.vault,
		Farm: androids, Tasks: tasks, Events: events, Config: d.settings.Current, Log: d.log,
	})
	tasks.Revive(api.TaskPilot, pilots.Revive)
	if err := tasks.Recover(ctx, taskOwner(authority), androids.Resume); err != nil {
		return err
	}
	pilots.Recovered()
	leases.Start(runs)
	defer leases.Close()

	var background sync.WaitGroup
	defer background.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	background.Go(func() { authority.WatchOwner(ctx) })
	background.Go(func() { owner.Watch(ctx) })
	background.Go(func() { schedules.Run(ctx) })
	background.Go(func() { backups.Run(ctx) })
	kept := &secrets.Service{Vault: d.vault, Events: events, Audit: auditLog}
	background.Go(func() { kept.Watch(ctx) })
	usage := &hosting.Usage{Machine: host.This(), Home: d.Home, Farm: androids, Tasks: tasks, Events: events}
	background.Go(func() { usage.Sample(ctx) })
	services := server.Options{
		Admin: owner, Farm: androids, Tasks: tasks, Control: actions, Apps: library, Playback: &playback.Service{Control: actions, Apps: library},
		Automation: runs, Catalog: runs.Catalog, Schedules: schedules, Mend: runs.Mend, Helpers: onDevice,
		Teach: teaching, Pilot: pilots, Backups: backups, Secrets: kept, Channels: channels, Leases: leases,
		ADB: ports, Live: views, Stills: frames, Desktop: desk, Usage: usage,
		Events: events, Metrics: metrics, DB: db, Config: d.settings.Current, Log: d.log,
		OAuth: oauth.New(oauth.Options{DB: db, Home: d.Home, Admin: owner}), MCP: setup.For(d.Home),
		Images: builds, Media: cameras,
		Workdirs: &workdir.Service{Home: d.Home, Config: d.settings.Current, Masker: d.vault.Masker, Events: events, Apps: library, Automation: runs, Ingress: downloads},
		Network:  network.New(network.Options{Store: containers.profiles, Gateways: containers, Farm: androids, Config: d.settings, Tasks: tasks, Events: events}),
		Hosting:  hosting.New(hosting.Options{Machine: host.This(), Home: d.Home, Config: d.settings.Current, Farm: androids}),
		Host:     door.host, Bound: door.bound,
	}
	d.sweepDrafts(ctx, services.Workdirs, &background)
	if err := d.openBench(&services); err != nil {
		return err
	}
	closeAI, err := d.openAI(ctx, door.url, &services)
	if err != nil {
		return err
	}
	defer closeAI()
	channels.Start(ctx, channelSources(&services))
	defer channels.Close()
	// Leases first, or a reset whose task is interrupted would count as failed.
	return d.serve(ctx, door, func() { leases.Close(); tasks.Close() }, server.New(services))
}

// announce tells commands where the daemon is, and its owner what to know.
func (d *daemon) announce(door *door) error {
	if err := d.Home.WriteDaemonInfo(home.DaemonInfo{URL: door.url, PID: os.Getpid(), Cert: door.cert}); err != nil {
		return err
	}
	d.log.Info("listening", "url", door.url, "version", version.Version, "pid", os.Getpid())
	for _, warning := range slices.Concat(exposure(door, d.started), restartWarning(d.started), d.settings.Notes()) {
		d.log.Warn(warning)
	}
	if d.Ready != nil {
		d.Ready(door.url)
	}
	return nil
}

// emptyDir makes a folder, without whatever a killed daemon left in it.
func emptyDir(path string) error {
	if err := os.RemoveAll(path); err != nil {
		return fmt.Errorf("clearing old uploads: %w", err)
	}
	return os.MkdirAll(path, 0o700)
}
