// Package kubelab runs a real Kubernetes cluster of two nodes inside the enclosure
// (see [lab.Enclose]), with a registry that holds the farm's images.
//
// The control plane is in the enclosure's own network, which routes between the
// nodes, and whose only way out is into a closed WAN.
package kubelab

import (
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/superfarm/superfarm/lab"
	"github.com/superfarm/superfarm/lab/dockerlab"
	"github.com/superfarm/superfarm/lab/wan"
)

const (
	// Control is the address of the control plane and the registry.
	Control = "10.99.0.1"
	// Server is the API server's URL.
	Server = "https://" + Control + ":6443"
	// NodeLabel is on every node.
	NodeLabel = "lab=true"
	// Class is the default storage class. Its volumes are folders of the nodes.
	Class = "local"

	podRange = "10.244.0.0/16"
)

// Cluster is a control plane and its nodes.
type Cluster struct {
	Nodes []*Node
	// WAN gets all that pods send out of the cluster.
	WAN *wan.WAN
	// Outside is the engine that built the images. Its network reaches the API server, and no node or pod.
	Outside *dockerlab.Engine

	dir, tools, admin string
}

// Start starts the cluster, of which an enclosure can have one. Its WAN ends with
// the test, and all else with the enclosure.
func Start(t testing.TB) *Cluster {
	t.Helper()
	lab.Enclosed(t, "containerd", "runc", "docker-registry", "iptables", "nft", "openssl", "/usr/lib/cni/bridge")
	if _, err := os.Stat("/sys/fs/cgroup/memory"); err != nil {
		lab.Missing(t, "the lab's nodes need version 1 of cgroups")
	}
	c, here := &Cluster{dir: lab.OpenDir(t), tools: lab.Installed(t, "kubernetes")}, lab.Here(t)
	c.WAN = wan.Join(t, here, netip.MustParsePrefix(podRange))
	t = lab.Lasting(t)
	here.Sh(t, `
		echo 1 >/proc/sys/net/ipv4/ip_forward
		ip link add cluster type bridge; ip addr add $1/24 dev cluster; ip link set cluster up
		nft "add table ip lab; add chain ip lab out { type nat hook postrouting priority 100; }; add rule ip lab out oifname $2 masquerade"
		cd $3; openssl genrsa -out sa.key 2048; echo admin-token,admin,1,system:masters >tokens`, Control, c.WAN.Link, c.dir)
	c.run(t, here, "etcd", "--data-dir", "etcd", "--unsafe-no-fsync")
	// This etcd is too old for the watch cache.
	server := c.run(t, here, "kube-apiserver", "--etcd-servers=http://127.0.0.1:2379", "--watch-cache=false", "--cert-dir=pki",
		"--advertise-address="+Control, "--service-cluster-ip-range=10.96.0.0/16", "--allow-privileged", "--token-auth-file=tokens",
		"--authorization-mode=RBAC", "--kubelet-preferred-address-types=InternalIP", "--service-account-key-file=sa.key",
		"--service-account-signing-key-file=sa.key", "--service-account-issuer=https://kubernetes.default.svc")
	c.publish(t)
	server.Await(t, func() bool { _, err := os.Stat(filepath.Join(c.dir, "pki/apiserver.key")); return err == nil })
	c.admin = c.Kubeconfig(t, Server, "admin-token", "default")
	server.Await(t, func() bool { return c.Command("kubectl", "get", "--raw=/readyz").Run() == nil })
	c.run(t, here, "kube-controller-manager", "--kubeconfig="+c.admin, "--leader-elect=false", "--secure-port=0", "--flex-volume-plugin-dir=flex",
		"--service-account-private-key-file=sa.key", "--root-ca-file=pki/apiserver.crt", "--node-monitor-grace-period=20s", "--node-monitor-period=1s",
		"--pvclaimbinder-sync-period=2s", "--kube-api-qps=100")
	c.run(t, here, "kube-scheduler", "--kubeconfig="+c.admin, "--leader-elect=false", "--secure-port=0")
	c.Nodes = []*Node{c.startNode(t, 1), c.startNode(t, 2)}
	c.Apply(t, "", `{apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: kubernetes.io/no-provisioner, volumeBindingMode: WaitForFirstConsumer,
		metadata: {name: `+Class+`, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}}`+c.Nodes[0].volumes(t)+c.Nodes[1].volumes(t))
	for _, n := range c.Nodes {
		n.AwaitReady(t)
	}
	return c
}

// run starts a program of Kubernetes' in a network.
func (c *Cluster) run(t testing.TB, where *lab.Net, program string, args ...string) *lab.Process {
	cmd := where.Command(filepath.Join(c.tools, program), args...)
	cmd.Dir = c.dir
	return lab.Start(t, cmd)
}

// Kubeconfig writes one that trusts the cluster's certificate and that every user may read, and returns its path.
func (c *Cluster) Kubeconfig(t testing.TB, server, token, namespace string) string {
	t.Helper()
	dir := lab.OpenDir(t)
	lab.Sh(t, dir, `install -m 644 $1/pki/apiserver.crt ca`, c.dir)
	return lab.WriteFile(t, dir, "kubeconfig", fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: lab
clusters:
  - name: lab
    cluster: {server: %q, tls-server-name: %s, certificate-authority: %s/ca}
users:
  - name: lab
    user: {token: %q}
contexts:
  - name: lab
    context: {cluster: lab, user: lab, namespace: %s}
`, server, Control, dir, token, namespace))
}

// Command returns a command of kubectl or helm, as the cluster's admin.
func (c *Cluster) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(c.tools, program), args...)
	cmd.Env = []string{"HOME=" + c.dir, "KUBECONFIG=" + c.admin}
	return cmd
}

func output(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	var complaints strings.Builder
	cmd.Stderr = &complaints
	printed, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, printed, &complaints)
	}
	return strings.TrimSpace(string(printed))
}

// Kubectl runs a command that must succeed, and returns its standard output.
func (c *Cluster) Kubectl(t testing.TB, args ...string) string {
	t.Helper()
	return output(t, c.Command("kubectl", args...))
}

// Apply creates what some YAML describes.
func (c *Cluster) Apply(t testing.TB, namespace, yaml string) {
	t.Helper()
	cmd := c.Command("kubectl", "create", "--namespace="+namespace, "--validate=false", "-f", "-")
	cmd.Stdin = strings.NewReader("---\n" + strings.ReplaceAll(yaml, "\t", " "))
	output(t, cmd)
}

var namespaces atomic.Int32

// Install installs the chart in a new namespace, with the farm's images and values
// given as Helm's --set takes them. It returns that namespace.
func (c *Cluster) Install(t testing.TB, values ...string) (namespace string) {
	t.Helper()
	namespace = fmt.Sprint("farm", namespaces.Add(1))
	args := []string{"install", "superfarm", lab.InModule(t, "deploy/chart"), "--namespace", namespace, "--create-namespace"}
	for _, value := range append([]string{"images.daemon=" + DaemonImage, "images.sidecar=" + SidecarImage}, values...) {
		args = append(args, "--set", value)
	}
	output(t, c.Command("helm", args...))
	t.Cleanup(func() {
		if t.Failed() {
			state, _ := c.Command("kubectl", "-n", namespace, "get", "pods,pvc,events", "-o", "wide").CombinedOutput()
			t.Logf("the namespace %s:\n%s", namespace, state)
		}
		_ = c.Command("kubectl", "-n", namespace, "delete", "statefulsets,daemonsets,pods", "--all", "--wait=false").Run() // or they end with the enclosure
	})
	return namespace
}

// Account installs the chart for a daemon outside the cluster, and returns a token that has just the chart's rights.
func (c *Cluster) Account(t testing.TB, values ...string) (namespace, token string) {
	t.Helper()
	namespace = c.Install(t, append([]string{"daemon.enabled=false", "nodes.enabled=false"}, values...)...)
	return namespace, c.Kubectl(t, "-n", namespace, "create", "token", "superfarm")
}

// Settings returns those of a farm that runs the stand-in on the cluster.
func Settings(kubeconfig string) []string {
	return []string{
		"android.runtime=kubernetes", "android.images.13.tag=" + AndroidImage, "kubernetes.sidecar_image=" + SidecarImage, "kubernetes.kubeconfig=" + kubeconfig,
		"kubernetes.node_selector=" + NodeLabel, "kubernetes.pending_seconds=240", "resources.cpus=0", "resources.memory_reservation_mb=64",
		"network.dns=" + wan.DNS, "network.vpn.public_ip_url=" + wan.AddressURL,
	}
}
