package docker

import (
	"context"
	"encoding/json"
	"net/netip"
	"slices"
	"strconv"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/client"
	"github.com/moby/moby/client/pkg/versions"

	"github.com/superfarm/superfarm/internal/android/redroid"
	"github.com/superfarm/superfarm/internal/host/gpu"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/platform/engine"
	"github.com/superfarm/superfarm/internal/runtime"
	"github.com/superfarm/superfarm/internal/runtime/pair"
)

const (
	mebibyte = 1 << 20
	// sidecarShares is four times Docker's default, so that busy Androids do not starve their own tunnels.
	sidecarShares = 4096
)

// labels returns the labels of something that is made for an Android.
func (r *Runtime) labels(plan runtime.Plan, role string) map[string]string {
	labels := r.labelsOf(plan.UID, role)
	labels[labelInstance] = strconv.Itoa(plan.ID)
	return labels
}

func (r *Runtime) labelsOf(uid, role string) map[string]string {
	return map[string]string{labelFarm: r.opts.Prefix, labelHome: string(r.opts.Home), labelUID: uid, labelRole: role}
}

func (l logLimit) config() container.LogConfig {
	return container.LogConfig{Type: "json-file", Config: map[string]string{"max-size": l.Size, "max-file": strconv.Itoa(l.Files)}}
}

// sidecarSpec describes the container of a sidecar.
type sidecarSpec struct {
	name, image string
	labels      map[string]string
	log         logLimit
	boot        sidecar.Boot // but for its identity
	ipv6        bool
}

// sidecarArguments publishes no port and holds no VPN secret. No container gets
// a restart policy: Docker would start an Android before its firewall.
func (r *Runtime) sidecarArguments(ctx context.Context, spec sidecarSpec) (client.ContainerCreateOptions, error) {
	security, err := r.securityOptions(ctx)
	if err != nil {
		return client.ContainerCreateOptions{}, err
	}
	authority, err := r.opts.Authority()
	if err == nil {
		spec.boot.Identity, err = authority.Issue(spec.name)
	}
	if err != nil {
		return client.ContainerCreateOptions{}, err
	}
	boot, err := json.Marshal(spec.boot)
	limits := &container.HostConfig{
		NetworkMode: container.NetworkMode(r.bridgeName()),
		// Without a resolver of its own, Docker's would answer from the host's network.
		DNS:            []netip.Addr{sidecar.RouterAddr},
		CapDrop:        []string{"ALL"},
		CapAdd:         []string{"NET_ADMIN", "SYS_ADMIN", "NET_BIND_SERVICE", "NET_RAW"},
		SecurityOpt:    security,
		ReadonlyRootfs: true,
		Tmpfs:          map[string]string{"/run": "size=4m,mode=0700"},
		Init:           new(false), // Android joins the namespace of process 1
		LogConfig:      spec.log.config(),
		Resources:      container.Resources{Devices: devices("/dev/net/tun"), CPUShares: sidecarShares},
	}
	if spec.ipv6 { // forwarding it can only be turned on through /proc/sys
		limits.ReadonlyPaths = []string{"/proc/bus", "/proc/fs", "/proc/irq", "/proc/sysrq-trigger"}
		limits.SecurityOpt = append(limits.SecurityOpt, "apparmor=unconfined")
		limits.Sysctls = map[string]string{"net.ipv6.conf.all.disable_ipv6": "0"}
	}
	return client.ContainerCreateOptions{
		Name: spec.name, HostConfig: limits,
		Config: &container.Config{Image: spec.image, Hostname: spec.name, Labels: spec.labels, Env: []string{sidecar.BootEnv + "=" + string(boot)}},
	}, err
}

// securityOptions returns those of a container of the sidecar's image. Under Ubuntu's
// snap of Docker, AppArmor lets no container start that has no-new-privileges.
func (r *Runtime) securityOptions(ctx context.Context, more ...string) ([]string, error) {
	answer, err := r.engine.Info(ctx, client.InfoOptions{})
	switch {
	case err != nil:
		return nil, r.explain(err)
	case engine.IsSnap(answer.Info):
		return more, nil
	}
	return append([]string{"no-new-privileges"}, more...), nil
}

func (r *Runtime) androidArguments(b *build, sidecarID string) client.ContainerCreateOptions {
	labels := r.labels(b.plan, roleAndroid)
	facts, _ := json.Marshal(b.facts) // plain data
	labels[labelPlan], labels[labelFacts] = pair.Digest(b.wish), string(facts)

	boot := b.wish.Boot()
	boot.GPUMode, boot.GPUNode, boot.DNS = redroid.GPUMode(b.graphics.Mode), b.graphics.Node, []netip.Addr{sidecar.RouterAddr}
	boot.Props, boot.ExtraArgs = pair.Merged(b.android.Props, boot.Props), slices.Concat(b.graphics.Args, boot.ExtraArgs)

	want := b.wish.Resources
	limits := &container.HostConfig{
		NetworkMode: container.NetworkMode("container:" + sidecarID),
		Privileged:  b.wish.Privileged,
		Init:        new(false), // Android's init must be process 1
		Mounts:      append(hostMounts(b.graphics.Mounts, b.facts.Binder), volumeMount(b.plan.Volume, "/data")),
		LogConfig:   b.wish.Log.config(),
		ShmSize:     int64(want.ShmMB) * mebibyte,
		OomScoreAdj: want.OOMScoreAdj,
		Resources: container.Resources{
			// Docker refuses more than the host has.
			NanoCPUs:          int64(min(want.CPUs, float64(r.opts.Machine.Threads())) * 1e9),
			CPUShares:         int64(want.CPUShares),
			CpusetCpus:        b.facts.CPUSet,
			Memory:            int64(want.MemoryMB) * mebibyte,
			MemorySwap:        max(int64(want.MemorySwapMB)*mebibyte, -1),
			MemoryReservation: int64(want.MemoryReservationMB) * mebibyte,
			PidsLimit:         new(int64(want.PIDsLimit)),
			Devices:           devices(slices.Concat(b.graphics.Devices, b.video)...),
		},
	}
	limits.Mounts = append(limits.Mounts, r.microphoneMounts(b)...)
	if !limits.Privileged {
		limits.CapAdd = []string{"ALL"}
		// Since Docker 23, ALL is those that the engine has, and it refuses to drop another.
		if versions.LessThan(r.engine.ClientVersion(), "1.42") {
			limits.CapDrop = []string{"SYS_RESOURCE"}
		}
		limits.SecurityOpt = []string{"seccomp=unconfined", "apparmor=unconfined"}
	}
	return client.ContainerCreateOptions{
		Name: r.name(roleAndroid, b.plan.ID), HostConfig: limits,
		// Android's init ignores SIGTERM. What it has written is in the host's cache already.
		Config: &container.Config{Image: b.android.ID, Cmd: boot.Args(), Labels: labels, StopSignal: "SIGKILL"},
	}
}

func devices(paths ...string) (mappings []container.DeviceMapping) {
	for _, path := range paths {
		mappings = append(mappings, container.DeviceMapping{PathOnHost: path, PathInContainer: path, CgroupPermissions: "rw"})
	}
	return mappings
}

func hostMounts(graphics []gpu.Mount, binder []string) (mounts []mount.Mount) {
	for _, m := range graphics {
		mounts = append(mounts, mount.Mount{Type: mount.TypeBind, Source: m.Source, Target: m.Target, ReadOnly: true})
	}
	targets := []string{"/dev/binder", "/dev/hwbinder", "/dev/vndbinder"}
	for i, node := range binder {
		mounts = append(mounts, mount.Mount{Type: mount.TypeBind, Source: node, Target: targets[i]})
	}
	return mounts
}

// volumeMount names its type, so that no name is ever taken for a path of the host.
func volumeMount(name, target string) mount.Mount {
	return mount.Mount{Type: mount.TypeVolume, Source: name, Target: target}
}
