package kubelab

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/lab"
	"github.com/superfarm/superfarm/lab/dockerlab"
)

// Registry is where the nodes pull from.
const Registry = Control + ":5000"

// The images in it.
const (
	DaemonImage  = Registry + "/daemon:1"
	SidecarImage = Registry + "/sidecar:1"
	// AndroidImage is the stand-in, with an init.rc of one line that it does not read, and redroid's link at /etc.
	AndroidImage = Registry + "/standin:13"
	// BusyboxImage sleeps.
	BusyboxImage = Registry + "/busybox:1"
)

// publish builds deploy/images with a real Docker Engine, and pushes those and the lab's own.
func (c *Cluster) publish(t testing.TB) {
	const local = "127.0.0.1:5000" // Docker pushes without TLS only to loopback, so a second registry shares the folder
	e := dockerlab.Private(t)
	c.Outside = e
	lab.Here(t).Sh(t, "ip link add outside type veth peer name cluster netns $1; ip addr add 10.98.0.1/30 dev outside; ip link set outside up", e.Net.Path)
	e.Net.Sh(t, "ip addr add 10.98.0.2/30 dev cluster; ip link set cluster up; ip route add $1 via 10.98.0.1", Control)
	for address, where := range map[string]*lab.Net{local: e.Net, Registry: lab.Here(t)} {
		settings := "version: 0.1\nhttp: {addr: '" + address + "'}\nstorage: {filesystem: {rootdirectory: " + filepath.Join(c.dir, "registry") + "}}\n"
		lab.Start(t, where.Command("docker-registry", "serve", lab.WriteFile(t, lab.OpenDir(t), "config.yml", settings))).AwaitOutput(t, "listening on")
	}
	here := func(image string) string { return strings.Replace(image, Registry, local, 1) }

	standin := dockerlab.StandinRoot(t)
	lab.WriteFile(t, standin, "system/etc/init/hw/init.rc", "on early-init\n")
	lab.Sh(t, standin, "ln -s /system/etc etc")
	e.Import(t, here(AndroidImage), standin, dockerlab.StandinChanges("13")...)
	e.Import(t, here(BusyboxImage), dockerlab.Root(t, "busybox", "openvpn"), `ENTRYPOINT ["/bin/sleep", "2147483647"]`)
	context := lab.OpenDir(t)
	lab.Sh(t, context, `cp "$1" .; ln "$2" sf`, lab.InModule(t, "deploy/images/Dockerfile"), lab.Built(t, lab.SF))
	for target, image := range map[string]string{"sidecar": SidecarImage, "daemon": DaemonImage} {
		e.Docker(t, "build", "--network=none", "--build-arg=BASE="+here(BusyboxImage), "--target="+target, "--tag="+here(image), context)
	}
	for _, image := range []string{BusyboxImage, AndroidImage, SidecarImage, DaemonImage} {
		e.Docker(t, "push", here(image))
	}
}
