package daemon

import (
	"context"
	"database/sql"

	moby "github.com/moby/moby/client"

	"github.com/superfarm/superfarm/internal/host"
	"github.com/superfarm/superfarm/internal/host/doctor"
	"github.com/superfarm/superfarm/internal/host/gpu"
	"github.com/superfarm/superfarm/internal/network/exit"
	"github.com/superfarm/superfarm/internal/network/vpn"
	"github.com/superfarm/superfarm/internal/platform/choice"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/engine"
	"github.com/superfarm/superfarm/internal/platform/event"
	"github.com/superfarm/superfarm/internal/runtime/docker"
	"github.com/superfarm/superfarm/internal/runtime/docker/image"
	"github.com/superfarm/superfarm/internal/runtime/kube"
)

// containers is the runtimes of Docker and of Kubernetes, and what they share with the services.
type containers struct {
	*docker.Runtime
	pods     *kube.Runtime
	images   *image.Store
	profiles *vpn.Store
	close    func()
}

// openContainers needs neither Docker nor a cluster to be there.
func (d *daemon) openContainers(ctx context.Context, db *sql.DB, events *event.Hub) (*containers, error) {
	prefix, err := docker.Prefix(ctx, db, d.started.Docker.NamePrefix)
	if err != nil {
		return nil, err
	}
	client, err := d.openEngine(ctx)
	if err != nil {
		return nil, err
	}
	c := &containers{
		images:   image.New(image.Options{Engine: client, DB: db, Config: d.settings.Current, Home: d.Home, Farm: prefix, Events: events, Log: d.log}),
		profiles: vpn.NewStore(d.Home),
	}
	exits := exit.Planner{
		Profiles: c.profiles, Chosen: choice.NewBook(db, "vpn_profile"), Settings: d.settings.Current,
		HostNetworks: host.This().Addresses, HostMTU: host.This().MTU,
	}
	key, authority := farmKey(d.Home), sidecarAuthority(d.Home)
	c.pods = kube.New(kube.Options{Exits: exits, DB: db, Config: d.settings.Current, Key: key, Authority: authority})
	c.Runtime = docker.New(docker.Options{
		Engine: client, Images: c.images, Machine: host.This(), Home: d.Home, DB: db, Config: d.settings.Current, Log: d.log,
		Prefix: prefix, Events: events, Key: key, Authority: authority, Exits: &exits,
	})
	c.close = func() {
		c.pods.Close()
		c.Close()
		c.images.Close()
		client.Close()
	}
	return c, nil
}

// openEngine uses no other engine in place of one that cannot be found.
func (d *daemon) openEngine(ctx context.Context) (*moby.Client, error) {
	socket, err := engine.Locate(ctx, d.started.Docker)
	if err != nil {
		d.log.Warn("Docker is unavailable", "error", err)
		return engine.Unavailable(err)
	}
	return engine.Open(socket)
}

// restartWarning says what a policy other than the default does. A config.yaml
// may have one from a time when it did nothing.
func restartWarning(cfg *config.Config) []string {
	policy := cfg.Performance.RestartPolicy
	down, narrowed := map[string]string{
		"no":         "an Android in a container or a pod that fails, or is found down as after the host's reboot,",
		"on-failure": "an Android in a container or a pod that is found down, as after the host's reboot,",
	}[policy]
	if !narrowed {
		return nil
	}
	return []string{"performance.restart_policy is " + policy + ", so " + down + " stays stopped; " +
		"to have it started again, as 0.9 did under any policy, run `sf config set performance.restart_policy unless-stopped`"}
}

func (d *daemon) overCapacity(running int) string {
	return doctor.Over(host.This(), gpu.InHome(d.settings.Current(), d.Home), running)
}
