package adbport

import (
	"cmp"
	"context"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/admin"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/control/denylist"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// unprivileged lists the services that take no more than a shell does. Any
// other, such as root, remount or tcpip, takes an admin's key.
var unprivileged = []string{
	"shell", "exec", "sync", "abb", "abb_exec", "reverse", "tcp", "localabstract", "localfilesystem", "localreserved",
	"jdwp", "track-jdwp", "track-app", "framebuffer", "unroot",
}

// client is one connection, to a port or through the API.
type client struct {
	ports   *Ports
	android int
	address string

	caller   *auth.Caller
	handle   *farm.Handle
	reverser *adb.Reverser
}

// serve plays the device for one client of a port. adb connects again by itself once that ends.
func (p *Ports) serve(ctx context.Context, conn net.Conn, id int, authenticated func()) {
	defer conn.Close()
	c := &client{ports: p, android: id}
	c.address, _, _ = net.SplitHostPort(conn.RemoteAddr().String())
	host, err := c.authenticate(ctx, conn)
	if err != nil {
		p.opts.Log.Debug("an ADB client did not get in", "android", id, "error", err)
		return
	}
	defer host.Close()
	authenticated()
	if c.handle, err = p.opts.Farm.Acquire(ctx, c.caller, id, farm.Shell); err != nil {
		c.audit("connect", err)
		return
	}
	defer c.handle.Release()
	c.audit("connect", nil)
	if lost, err := c.handle.Lost(c.handle.Context()); err == nil {
		c.play(host, lost)
	}
}

// play answers the client until it leaves, its access is revoked, or the real device is lost.
func (c *client) play(host *adb.Host, lost <-chan struct{}) {
	ctx, cancel := context.WithCancel(c.handle.Context())
	defer cancel()
	c.reverser = adb.NewReverser(host, c.handle.Reverse)
	defer c.reverser.Close()
	served := make(chan error)
	go func() { served <- host.Serve(ctx, c.open) }()
	select {
	case <-served:
	case <-lost:
		cancel()
		<-served
	}
}

func banner(h *farm.Handle) adb.Banner {
	return adb.Banner{Product: "superfarm", Model: cmp.Or(h.Probe().Model, "Android"), Device: "superfarm", Features: h.Features()}
}

func (c *client) authenticate(ctx context.Context, conn net.Conn) (*adb.Host, error) {
	look, err := c.ports.opts.Farm.Acquire(ctx, auth.Daemon(), c.android, farm.Look)
	if err != nil {
		return nil, err
	}
	probe, greeting := look.Probe(), banner(look)
	look.Release()

	admitted := func() []admin.TrustedKey {
		return slices.DeleteFunc(c.ports.opts.Admin.TrustedKeys(), func(key admin.TrustedKey) bool {
			return key.Caller.Err() != nil || !key.Caller.Reaches(c.android) || probe.Root && !key.Caller.Has(api.ScopeAdmin)
		})
	}
	host, err := adb.Accept(ctx, conn, adb.DeviceSide{
		Banner: greeting,
		Keys: func() (keys []*adb.PublicKey) {
			for _, key := range admitted() {
				keys = append(keys, key.Public)
			}
			return keys
		},
		OnUnknownKey: func(key *adb.PublicKey) {
			c.ports.opts.Log.Info("refused an ADB key; `sf adb trust FILE` lets it in", "android", c.android, "fingerprint", key.Fingerprint(), "address", c.address)
			c.audit("connect", api.Errorf(api.CodeUnauthorized, "key %s", key.Fingerprint()))
		},
	})
	if err != nil {
		return nil, err
	}
	for _, key := range admitted() {
		if key.Public.Equal(host.Key()) {
			c.caller = key.Caller
			return host, nil
		}
	}
	host.Close()
	return nil, adb.ErrUnauthorized // in the moment since
}

// open is the adb.Handler that passes a service on to the device.
func (c *client) open(ctx context.Context, service string) (func(context.Context, adb.Stream), error) {
	head, argument, _ := strings.Cut(service, ":")
	name, _, _ := strings.Cut(head, ",")
	err := c.permit(name, argument)
	c.audit(name, err) // never the argument, which can hold a secret
	switch {
	case err != nil && slices.Contains([]string{"shell", "root", "remount"}, name):
		return refuseAloud(head, err), nil
	case err != nil:
		return nil, err
	case name == "reverse":
		return c.reverser.Handle(ctx, service)
	}
	resume := func() {}
	if (name == "shell" || name == "exec") && device.NeedsUIAutomation(argument) {
		if resume, err = c.handle.Device().Yield(ctx); err != nil {
			return nil, err
		}
	}
	upstream, err := c.handle.Open(ctx, service)
	if err != nil {
		resume()
		return nil, err
	}
	return func(_ context.Context, stream adb.Stream) {
		defer resume()
		adb.Splice(stream, upstream)
	}, nil
}

func (c *client) permit(name, argument string) error {
	switch {
	case c.caller.Has(api.ScopeAdmin), name == "reboot" && argument == "":
		return nil
	case !slices.Contains(unprivileged, name),
		(name == "shell" || name == "exec") && denylist.WantsRoot([]string{"sh", "-c", argument}):
		return farm.Root.Permit(c.caller)
	}
	return nil
}

// refuseAloud answers a service whose output adb shows, so that its user reads
// the reason and not just "closed".
func refuseAloud(head string, why error) func(context.Context, adb.Stream) {
	return func(_ context.Context, stream adb.Stream) {
		message := "sf: " + why.Error() + "\n"
		if !slices.Contains(strings.Split(head, ","), "v2") {
			_, _ = io.WriteString(stream, message)
		} else if adb.WriteShellPacket(stream, adb.ShellStderr, []byte(message)) == nil {
			_ = adb.WriteShellPacket(stream, adb.ShellExit, []byte{1})
		}
	}
}

func (c *client) audit(what string, err error) {
	owner := c.ports.opts.Admin
	entry := api.AuditEntry{Method: "ADB", Path: what, Status: http.StatusOK, Address: c.address, Androids: []int{c.android}}
	if err != nil {
		entry.Status, entry.Detail = api.CodeOf(err).Status(), err.Error()
	}
	if c.caller.Lease() != "" {
		owner.Witness(c.caller, entry, nil)
	}
	if owner.Auditing() {
		owner.Record(c.caller, entry)
	}
}
