package doctor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	dockersystem "github.com/moby/moby/api/types/system"
	"github.com/moby/moby/client"

	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/host"
	"github.com/superfarm/superfarm/internal/platform/engine"
)

const dockerPatience = 10 * time.Second

type dockerState int

const (
	elsewhere dockerState = iota // it is not named by a socket of this machine
	absent
	stopped
	denied
	broken // it takes a connection, and then fails or hangs
	answering
)

// docker is what the engine said.
type docker struct {
	state  dockerState
	socket string
	err    error

	info       dockersystem.Info
	networks   []network.Summary
	containers []container.Summary
}

func (e *exam) askDocker(ctx context.Context) (d docker) {
	ctx, cancel := context.WithTimeout(ctx, dockerPatience)
	defer cancel()
	socket, err := engine.Locate(ctx, e.cfg.Docker)
	if err != nil {
		d.err = err
		return d
	}
	c, err := engine.Open(socket)
	if err != nil {
		return d
	}
	defer c.Close()
	// A client of anything but a socket refuses every call, and says why.
	if d.socket = strings.TrimPrefix(c.DaemonHost(), "unix://"); d.socket == "/unusable" {
		return d
	}
	switch err := e.dial(ctx, d.socket); {
	case errors.Is(err, fs.ErrPermission):
		d.state = denied
	case errors.Is(err, fs.ErrNotExist) && e.Program("dockerd") == "" && !e.Exists("/snap/docker"):
		d.state = absent
	case err != nil:
		d.state = stopped
	default:
		d.state = answering
		if err := d.read(ctx, c); err != nil {
			d.state, d.err = broken, engine.Explain(c, err)
		}
	}
	return d
}

func (d *docker) read(ctx context.Context, c *client.Client) error {
	info, err := c.Info(ctx, client.InfoOptions{})
	if err != nil {
		return err
	}
	networks, err := c.NetworkList(ctx, client.NetworkListOptions{})
	if err != nil {
		return err
	}
	containers, err := c.ContainerList(ctx, client.ContainerListOptions{})
	d.info, d.networks, d.containers = info.Info, networks.Items, containers.Items
	return err
}

// withEngine makes a check of one that needs Docker's answers.
func withEngine(judge func(*exam) verdict) func(*exam) verdict {
	return func(e *exam) verdict {
		if e.docker.state != answering {
			return skip("Docker does not answer")
		}
		return judge(e)
	}
}

const (
	systemSocket    = "/var/run/docker.sock"
	useSystemDocker = "sf config set docker.host unix://" + systemSocket
)

func (e *exam) dockerInstalled() verdict {
	switch e.docker.state {
	case elsewhere:
		if e.docker.err != nil {
			return fail(useSystemDocker, "%v", e.docker.err)
		}
		return fail(useSystemDocker, "docker.host or $DOCKER_HOST is not the path of a socket, and the farm needs the Docker of its own machine")
	case absent:
		return fail(e.Install("docker.io", names{host.Fedora: "moby-engine", host.Arch: "docker", host.SUSE: "docker"})+" && sudo systemctl enable --now docker",
			"there is no dockerd, and no %s", e.docker.socket)
	case answering:
		return ok("version %s", e.docker.info.ServerVersion)
	}
	return ok("yes")
}

// dockerService returns the fix that does something to Docker's service.
func (e *exam) dockerService(verb string) string {
	switch {
	case engine.IsSnap(e.docker.info), e.docker.state != answering && e.Exists("/snap/docker"):
		return "sudo snap " + verb + " docker"
	case e.Exists("/run/systemd/system"):
		return "sudo systemctl " + verb + " docker"
	}
	return "sudo service docker " + verb
}

func (e *exam) dockerRunning() verdict {
	switch d := e.docker; {
	case d.state == stopped && d.socket != systemSocket && d.socket != "/run/docker.sock" && e.Exists(systemSocket):
		return fail(useSystemDocker, "nothing answers at %s, which docker.host or $DOCKER_HOST names", d.socket)
	case d.state == stopped:
		return fail(e.dockerService("start"), "nothing answers at %s", d.socket)
	case errors.Is(d.err, context.DeadlineExceeded):
		return fail(e.dockerService("restart"), "%s takes a connection, and does not answer in time", d.socket)
	case d.state == broken:
		return fail(e.dockerService("restart"), "%.300v", d.err)
	case d.state == denied:
		return skip("this user may not ask")
	case d.state == answering:
		return ok("at %s", d.socket)
	}
	return skip("there is no Docker to ask")
}

func (e *exam) dockerAccess() verdict {
	d := e.docker
	group, exists := e.Fields("/etc/group", ":")["docker"]
	members := strings.Split(group[strings.LastIndexByte(group, ':')+1:], ",")
	switch user := e.getenv("USER"); {
	case d.state == denied && user != "" && slices.Contains(members, user):
		return fail("newgrp docker", "permission denied at %s: this session began before %s joined the group docker; sign in again, and restart the daemon", d.socket, user)
	case d.state == denied:
		fix := `sudo usermod -aG docker "$USER" && newgrp docker`
		if !exists {
			fix = "sudo groupadd --system docker && " + e.dockerService("restart") + " && " + fix
		}
		return fail(fix, "permission denied at %s; joining the group docker, as the fix does, is as good as being root", d.socket)
	case d.state != answering:
		return skip("Docker does not answer")
	case slices.Contains(d.info.SecurityOptions, "name=rootless"), strings.Contains(d.info.OperatingSystem, "Docker Desktop"):
		return fail(useSystemDocker, "this is rootless Docker or Docker Desktop, whose containers can neither be privileged on the host nor be reached from it; use Docker Engine")
	case slices.Contains(d.info.SecurityOptions, "name=userns"):
		return fail(editDockerSettings, `Docker remaps users, and then runs no privileged container; take "userns-remap" out, and restart it`)
	}
	return ok("this user may use it")
}

const editDockerSettings = "sudoedit /etc/docker/daemon.json"

// dockerUsesNftables also reads Docker's settings, since it may be that backend which keeps it from starting.
func (e *exam) dockerUsesNftables() bool {
	if backend := e.docker.info.FirewallBackend; backend != nil {
		return strings.HasPrefix(backend.Driver, "nftables")
	}
	var settings struct {
		Backend string `json:"firewall-backend"`
	}
	return json.Unmarshal([]byte(e.Text("/etc/docker/daemon.json")), &settings) == nil && settings.Backend == "nftables"
}

func (e *exam) dockerLimits() verdict {
	info, limits := e.docker.info, e.cfg.Resources
	switch {
	case !info.MemoryLimit && limits.MemoryMB > 0:
		return warn(e.KernelArgument("cgroup_enable=memory"), "Docker cannot limit memory, so one Android can take all of it; the fix needs a reboot")
	case !info.SwapLimit && limits.MemoryMB > 0 && limits.MemorySwapMB > 0:
		return warn(e.KernelArgument("swapaccount=1"), "Docker cannot limit swap; the fix needs a reboot")
	case !info.CPUCfsQuota && limits.CPUs > 0:
		return fail("sf config set resources.cpus 0", "Docker cannot limit processor time, and refuses a container that asks for it")
	case !info.CPUSet && limits.CPUPinning != "none":
		return warn("sf config unset resources.cpu_pinning", "Docker cannot tie a container to cores")
	case !info.PidsLimit && limits.PIDsLimit > 0:
		return warn(e.KernelArgument("cgroup_enable=pids"), "Docker cannot limit processes; the fix needs a reboot")
	}
	return ok("cgroup driver %s", info.CgroupDriver)
}

func (e *exam) dockerStorage() verdict {
	const change = `set "storage-driver" to "overlay2" and restart Docker, which hides the images that it has now`
	switch driver := e.docker.info.Driver; driver {
	case "vfs":
		return warn(editDockerSettings, "vfs copies the whole image for each Android; %s", change)
	case "native": // vfs, in containerd's store
		return warn(editDockerSettings, `native copies the whole image for each Android; set "storage-driver" to "overlayfs" and restart Docker`)
	case "aufs", "devicemapper", "overlay":
		return warn(editDockerSettings, "Docker has given up %s; %s", driver, change)
	default:
		return ok("%s", driver)
	}
}

func (e *exam) dockerFilesystem() verdict {
	const move = `set "data-root" to a folder on ext4, XFS or Btrfs, and restart Docker`
	dir := e.docker.info.DockerRootDir
	switch kind := e.Filesystem(resolved(dir)); {
	case kind == "":
		return skip("the kernel does not tell")
	case lacksPermissions(kind) || isRemote(kind):
		return fail(editDockerSettings, "%s is on %s, which cannot hold the owners and attributes of Android's files; %s", dir, kind, move)
	case isVolatile(kind):
		return warn(editDockerSettings, "%s is on %s, so the Androids' data ends with the next reboot; %s", dir, kind, move)
	default:
		return ok("%s is on %s", dir, kind)
	}
}

// claim is a range of addresses that something other than the farm has.
type claim struct {
	netip.Prefix
	owner string
	// refused says that Docker makes no network that overlaps it.
	refused bool
}

func (e *exam) claims() (claims []claim) {
	var known []netip.Prefix
	for _, n := range e.docker.networks {
		farm, isFarms := n.Labels["io.superfarm.farm"]
		for _, ipam := range n.IPAM.Config {
			if known = append(known, ipam.Subnet); farm != e.cfg.Docker.NamePrefix {
				claims = append(claims, claim{ipam.Subnet, "Docker's network " + n.Name, !isFarms})
			}
		}
	}
	for _, pool := range e.docker.info.DefaultAddressPools {
		claims = append(claims, claim{pool.Base, "Docker's default-address-pools", false})
	}
	for _, route := range e.Routes() {
		// The widest are the default route, whole or in a VPN's halves. While Docker
		// does not answer, any of its bridges may be the farm's.
		unknown := e.docker.state != answering && strings.HasPrefix(route.Device, "br-")
		if route.To.Bits() >= 8 && !slices.Contains(known, route.To) && !unknown {
			claims = append(claims, claim{route.To, "the route through " + route.Device, false})
		}
	}
	return claims
}

func (e *exam) subnetPool() verdict {
	pool, err := netip.ParsePrefix(e.cfg.Docker.SubnetPool)
	if err != nil {
		return fail("sf config unset docker.subnet_pool", "docker.subnet_pool is not a range")
	}
	claims := e.claims()
	var clashes []string
	judge := warn
	for _, c := range claims {
		if c.Overlaps(pool) {
			clashes = append(clashes, fmt.Sprintf("%s (%s)", c.owner, c.Prefix))
			if c.refused && c.Bits() <= pool.Bits() {
				judge = fail
			}
		}
	}
	if len(clashes) == 0 {
		return ok("%s is free", pool)
	}
	const most = 4
	if len(clashes) > most {
		clashes = append(clashes[:most], fmt.Sprintf("%d more", len(clashes)-most))
	}
	return judge("sf config set docker.subnet_pool "+freePool(claims), "%s overlaps %s", pool, list(clashes))
}

// freePool returns a private range that nothing claims.
func freePool(claims []claim) string {
	var candidates []string
	for n := 214; n < 250; n++ {
		candidates = append(candidates, fmt.Sprintf("10.%d.0.0/16", n))
	}
	for n := 31; n >= 16; n-- {
		candidates = append(candidates, fmt.Sprintf("172.%d.0.0/16", n))
	}
	for _, candidate := range append(candidates, "192.168.208.0/20", "192.168.224.0/20") {
		if pool := netip.MustParsePrefix(candidate); !slices.ContainsFunc(claims, func(c claim) bool { return c.Overlaps(pool) }) {
			return candidate
		}
	}
	return "A_FREE_RANGE"
}

func (e *exam) publishedADB() verdict {
	const adbd = 5555
	var open []string
	for _, c := range e.docker.containers {
		published := slices.ContainsFunc(c.Ports, func(p container.PortSummary) bool {
			return p.PrivatePort == adbd && p.Type == "tcp" && p.PublicPort != 0 && !p.IP.IsLoopback()
		})
		if published && len(c.Names) > 0 {
			open = append(open, strings.TrimPrefix(c.Names[0], "/"))
		}
	}
	if len(open) == 0 {
		return ok("no container publishes port %d to the network", adbd)
	}
	slices.Sort(open)
	return warn("docker stop "+adb.Quote(open...), "port %d of %s is published to the network, past the host's firewall; redroid's ADB there gives anyone root", adbd, list(open))
}
