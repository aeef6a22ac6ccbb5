package docker

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/netip"

	"github.com/moby/moby/client"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/redroid"
	"github.com/superfarm/superfarm/internal/host"
	"github.com/superfarm/superfarm/internal/host/gpu"
	"github.com/superfarm/superfarm/internal/host/setup"
	"github.com/superfarm/superfarm/internal/network/exit"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/runtime"
	"github.com/superfarm/superfarm/internal/runtime/docker/image"
	"github.com/superfarm/superfarm/internal/runtime/pair"
)

// What an image can say of itself.
const (
	labelSimulated = "io.superfarm.simulated" // true if it is not real Android
	labelBinder    = "io.superfarm.binder"    // unneeded if it boots without
)

// build is one attempt to start an Android, and what has been gathered for it.
type build struct {
	runtime.Start
	plan runtime.Plan
	unit *unit
	cfg  *config.Config
	wish wish

	android, sidecar image.Image
	config           sidecar.Config
	shared           subnet // its gateway's network, if it has one
	graphics         gpu.Attachment
	video            []string // its camera's device, if the host has that
	facts            facts
	warnings         []string
	reused           bool // the pair of the last start
}

// Ensure implements runtime.Runtime.
func (r *Runtime) Ensure(ctx context.Context, plan runtime.Plan, start runtime.Start) error {
	u := r.unit(plan.UID)
	if s := r.stationOf(u); s != nil {
		return r.mourn(ctx, plan, s)
	}
	boxes, err := r.look(ctx, u)
	if err != nil {
		return err
	}
	switch adopted, err := r.adopt(ctx, u, boxes[roleNet], boxes[roleAndroid]); {
	case err != nil:
		return err
	case adopted:
		return r.rejoinGateway(ctx, u)
	}
	if err := r.Stop(ctx, plan); err != nil { // half a pair
		return err
	}
	if start.AdoptOnly {
		return runtime.Down(plan)
	}
	cfg := gpu.InHome(r.opts.Config(), r.opts.Home)
	b := &build{Start: start, plan: plan, unit: u, cfg: cfg, wish: wishFor(plan, cfg)}
	if err := r.gather(ctx, b); err != nil {
		return errors.Join(err, r.vacate(plan))
	}
	switch err := r.launch(ctx, b); {
	case err == nil:
		_ = r.unanchor(ctx, plan.Volume) // one that stays does no harm
		return nil
	case b.reused:
		return errors.Join(err, r.Stop(context.WithoutCancel(ctx), plan))
	default:
		return errors.Join(err, r.removeContainers(context.WithoutCancel(ctx), plan))
	}
}

// adopt holds a unit whose containers all run, whatever they were started with,
// if its sidecar, which is the first, still enforces a Config.
func (r *Runtime) adopt(ctx context.Context, u *unit, boxes ...*box) (bool, error) {
	for _, b := range boxes {
		if !b.runs() {
			return false, nil
		}
	}
	s, err := r.reach(ctx, boxes[0].id)
	switch {
	case errors.Is(err, pair.ErrSilent):
		return false, nil
	case err != nil:
		return false, err
	case !s.Status().Configured:
		s.End(pair.ErrReleased)
		return false, nil
	}
	r.hold(u, s, boxes...)
	return true, nil
}

// gather gets all that a start needs, the quickest refusals first. It makes none
// of the Android's own containers.
func (r *Runtime) gather(ctx context.Context, b *build) (err error) {
	if err := b.wish.check(); err != nil {
		return err
	}
	if b.android, err = r.opts.Images.Peek(ctx, b.wish.Version, b.wish.Image); err != nil {
		return err
	}
	var binder host.Binder
	if b.android.Labels[labelBinder] != "unneeded" {
		if binder, err = r.opts.Machine.Binder(); err != nil {
			return err
		}
	}
	if err := r.checkVolume(ctx, b.plan); err != nil {
		return err
	}
	if b.config, err = r.opts.Exits.Config(ctx, b.plan.ID, b.wish.Net); err != nil {
		return err
	}
	if b.android, err = r.opts.Images.Android(ctx, b.wish.Version, b.wish.Image, b.Report); err != nil {
		return err
	}
	if b.sidecar, err = r.sidecarImage(ctx, b.config, b.Report); err != nil {
		return err
	}
	bridge, err := r.bridge(ctx)
	if err != nil {
		return err
	}
	if err := b.Admit(ctx); err != nil {
		return err
	}
	if b.wish.Net.Mode == api.NetGateway {
		if b.shared, err = r.raiseGateway(ctx, b.wish.Net.Gateway, false, b.Report); err != nil {
			return err
		}
		b.config.Gateway.Address = sidecar.Alias(netip.PrefixFrom(b.shared.gateway(), b.shared.prefix.Bits())).Addr()
	}
	return r.settle(ctx, b, binder, bridge)
}

// settle gives an Android its place on the host, and completes its facts.
func (r *Runtime) settle(ctx context.Context, b *build, binder host.Binder, bridge subnet) error {
	card, moved, err := r.place(ctx, b, binder)
	if err != nil {
		return err
	}
	if b.graphics, err = r.relays.Attach(ctx, b.cfg.GPU.NVIDIA, b.plan.ID, card); err != nil {
		return err
	}
	if moved && b.cfg.GPU.ClearShaderCacheOnChange {
		if err := r.clearShaders(ctx, b); err != nil {
			b.warnings = append(b.warnings, "its card has changed, and its shader caches could not be cleared: "+err.Error())
		}
	}
	authority, err := r.opts.Authority()
	if err != nil {
		return err
	}
	b.facts.Image, b.facts.Contents, b.facts.Simulated = b.android.Ref, b.android.Contents, b.android.Labels[labelSimulated] == "true"
	// The sidecar's name tells what is in it. Its id differs with each farm that builds it.
	b.facts.Parts = pair.Digest([]any{
		b.android.ID, b.android.Props, b.sidecar.Ref, bridge.id, b.shared.id, authority.Fingerprint(), b.graphics, b.facts.placement,
	})
	return r.gatherCamera(b)
}

func (r *Runtime) sidecarImage(ctx context.Context, config sidecar.Config, report func(string)) (image.Image, error) {
	if exit.NeedsOpenVPN(config) {
		return r.opts.Images.SidecarWithOpenVPN(ctx, report)
	}
	return r.opts.Images.Sidecar(ctx, report)
}

// launch starts the sidecar and, only once its firewall stands, the Android.
func (r *Runtime) launch(ctx context.Context, b *build) error {
	b.Report("starting its network")
	sidecarID, androidID, err := r.containers(ctx, b)
	if err != nil {
		return err
	}
	s, err := r.raise(ctx, sidecarID, b.config, b.Report)
	if err != nil {
		return err
	}
	b.Report("starting Android")
	if err := r.startAndroid(ctx, b, sidecarID, androidID); err != nil {
		s.End(pair.ErrReleased)
		return err
	}
	s.Warn(b.warnings...)
	return r.holdStarted(ctx, b.unit, s, roleNet, roleAndroid)
}

// holdStarted is hold for containers that were just started.
func (r *Runtime) holdStarted(ctx context.Context, u *unit, s *station, roles ...string) error {
	found, err := r.look(ctx, u)
	var boxes []*box
	for _, role := range roles {
		if boxes = append(boxes, found[role]); found[role] == nil {
			s.End(pair.ErrReleased)
			return cmp.Or(err, error(api.Errorf(api.CodeUnavailable, "a container was removed from outside the farm as it started")))
		}
	}
	r.hold(u, s, boxes...)
	return nil
}

// containers returns the pair from the last start if nothing has changed since,
// and otherwise a new sidecar alone.
func (r *Runtime) containers(ctx context.Context, b *build) (sidecarID, androidID string, err error) {
	boxes, err := r.look(ctx, b.unit)
	if err != nil {
		return "", "", err
	}
	net, android, digest := boxes[roleNet], boxes[roleAndroid], pair.Digest(b.wish)
	if b.reused = net != nil && android != nil && android.labels[labelPlan] == digest && android.facts.Parts == b.facts.Parts; b.reused {
		return net.id, android.id, nil
	}
	if err := r.remove(ctx, android, net); err != nil {
		return "", "", err
	}
	if err := r.freeName(ctx, r.name(roleAndroid, b.plan.ID), b.plan.UID); err != nil {
		return "", "", err
	}
	spec := sidecarSpec{
		name: r.name(roleNet, b.plan.ID), image: b.sidecar.ID, labels: r.labels(b.plan, roleNet),
		log: b.wish.Log, boot: sidecar.Boot{Shared: b.shared.prefix}, ipv6: b.config.IPv6,
	}
	spec.labels[labelPlan] = digest
	if sidecarID, err = r.createSidecar(ctx, spec, b.shared); err != nil {
		return "", "", err
	}
	return sidecarID, "", r.prefixes.Set(ctx, b.plan.ID, r.opts.Prefix)
}

func (r *Runtime) startAndroid(ctx context.Context, b *build, sidecarID, id string) error {
	key, err := r.opts.Key()
	if err != nil {
		return err
	}
	if id == "" {
		if err := r.ensureVolume(ctx, b.plan); err != nil {
			return err
		}
		if id, err = r.create(ctx, r.androidArguments(b, sidecarID)); err != nil {
			return err
		}
	}
	// At every start, since the daemon that created it may have got no further.
	keys := client.CopyToContainerOptions{DestinationPath: "/", Content: bytes.NewReader(redroid.KeyArchive(key.Public()))}
	if _, err := r.engine.CopyToContainer(ctx, id, keys); err != nil {
		return r.explain(err)
	}
	if err := r.fenceCamera(ctx, b, id); err != nil {
		return err
	}
	if !b.facts.Simulated {
		shielded, err := setup.Shield(ctx, r.engine, id)
		if err != nil {
			return r.explain(err)
		}
		if !shielded {
			b.warnings = append(b.warnings, pair.Unshielded)
		}
	}
	return r.start(ctx, id)
}
