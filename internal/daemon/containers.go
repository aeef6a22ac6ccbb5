package daemon

import (
	"context"
	"database/sql"

	"github.com/superfarm/superfarm/internal/host"
	"github.com/superfarm/superfarm/internal/host/doctor"
	"github.com/superfarm/superfarm/internal/host/gpu"
	"github.com/superfarm/superfarm/internal/network/exit"
	"github.com/superfarm/superfarm/internal/network/vpn"
	"github.com/superfarm/superfarm/internal/platform/choice"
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
	socket, err := engine.Locate(ctx, d.started.Docker)
	if err != nil {
		d.log.Warn(err.Error())
	}
	client, err := engine.Open(socket)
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

func (d *daemon) overCapacity(running int) string {
	return doctor.Over(host.This(), gpu.InHome(d.settings.Current(), d.Home), running)
}
