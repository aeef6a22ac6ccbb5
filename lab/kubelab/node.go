package kubelab

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/lab"
)

// Node is a kubelet and its containerd, with a network, mounts and control groups of their own.
//
// The first has CNI's bridge plugin. The second has podLinks.
type Node struct {
	Name string
	Net  *lab.Net
	// Root is a folder that the node has at FakeRoot, to stand for its own in what would change the kernel.
	Root string

	cluster *Cluster
	dir     string
	process *lab.Process
}

const (
	// FakeRoot is where each node has its Root.
	FakeRoot = "/var/lib/root"
	// PodMTU is that of the second node's default routes.
	PodMTU = 1380
	// volumesPerNode is enough for all tests: none is used twice.
	volumesPerNode = 30
)

// podLinks is a network plugin with the habits of three real ones: Calico's /32
// and gateway outside it, the fixed neighbour and the second link of AWS's, and Cilium's MTU on the route.
const podLinks = `#!/bin/sh
set -e
settings=$(cat)
case $CNI_COMMAND in
VERSION) echo '{"cniVersion": "0.4.0", "supportedVersions": ["0.4.0"]}'; exit ;;
DEL) echo "$settings" | /usr/lib/cni/host-local; exit ;;
esac
address=$(echo "$settings" | /usr/lib/cni/host-local | sed -n 's|.*"address": "\([0-9.]*\)/.*|\1|p')
link=pod${address##*.}
ip link add $link address ee:ee:ee:ee:ee:ee mtu 1450 type veth peer name eth0 mtu 1450 netns $CNI_NETNS
ip link add six$link type veth peer name v6if0 netns $CNI_NETNS
ip link set $link up; ip route replace $address dev $link
nsenter --net=$CNI_NETNS sh -ec "ip addr add $address/32 dev eth0; ip link set eth0 up; ip link set v6if0 up
	ip route add 169.254.1.1 dev eth0; ip route add default via 169.254.1.1 mtu 1380
	ip neigh add 169.254.1.1 lladdr ee:ee:ee:ee:ee:ee dev eth0 nud permanent"
echo '{"cniVersion": "0.4.0", "interfaces": [{"name": "eth0", "sandbox": "'$CNI_NETNS'"}], "ips": [{"version": "4", "interface": 0, "address": "'$address'/32"}]}'
`

// enterNode joins a new control group in each hierarchy, which the node then takes for the root.
const enterNode = `
group=$1; shift
for hierarchy in /sys/fs/cgroup/*/; do
	[ ! -L ${hierarchy%/} ] || continue
	mkdir -p $hierarchy$group
	for file in cpuset.cpus cpuset.mems; do
		[ ! -e $hierarchy/$file ] || for level in ${group%/*} $group; do cat $hierarchy/$file >$hierarchy$level/$file; done
	done
	echo $$ >$hierarchy$group/cgroup.procs
done
exec unshare --mount --uts --cgroup sh -ec "$@"
`

// runNode takes the node's name and address, the folder of the programs and a kubeconfig.
const runNode = `
hostname $1
hierarchies=$(grep ' /sys/fs/cgroup/' /proc/mounts)
for path in /sys/fs/cgroup /var/lib /var/log; do mount -t tmpfs node $path; done
echo "$hierarchies" | while read -r _ path kind options _; do mkdir $path; mount -t $kind -o $options node $path; done
# The kubelet insists on these values, and the machine's are not ours to change.
for setting in vm/overcommit_memory=1 kernel/panic=10 kernel/panic_on_oops=1; do
	file=$(mktemp); echo ${setting#*=} >$file; mount --bind $file /proc/sys/${setting%=*}
done
mkdir ` + FakeRoot + `; mount --bind root ` + FakeRoot + `
mount --make-rshared /
containerd --log-level warn --config containerd.toml &
until [ -S containerd.sock ]; do sleep 0.05; done
$3/kube-proxy --kubeconfig $4 --cluster-cidr ` + podRange + ` --conntrack-max-per-core 0 &
exec $3/kubelet --config kubelet.yaml --kubeconfig $4 --node-ip $2 --node-labels ` + NodeLabel

func (c *Cluster) startNode(t testing.TB, number int) *Node {
	n := &Node{Name: fmt.Sprint("node", number), Net: lab.NewNet(t), cluster: c, dir: lab.OpenDir(t)}
	n.Root = filepath.Join(n.dir, "root")
	address, pods := fmt.Sprint("10.99.0.1", number), fmt.Sprintf("10.244.%d.0/24", number)
	lab.Here(t).Sh(t, `ip link add $1 type veth peer name eth0 netns $2; ip link set $1 master cluster up; ip route add $4 via $3; mkdir $5`,
		n.Name, n.Net.Path, address, pods, n.Root)
	n.Net.Sh(t, `echo 1 >/proc/sys/net/ipv4/ip_forward; ip addr add $1/24 dev eth0; ip link set eth0 up; ip route add default via $2`, address, Control)

	plugin := `"type": "bridge", "isDefaultGateway": true`
	if number == 2 {
		plugin = `"type": "pod-links"`
	}
	lab.WriteFile(t, n.dir, "cni/pod-links", podLinks)
	lab.Sh(t, n.dir, "ln -s /usr/lib/cni/* cni")
	lab.WriteFile(t, n.dir, "net.d/lab.conflist", `{"cniVersion": "0.4.0", "name": "lab", "plugins": [{`+plugin+`, "ipam": {"type": "host-local", "subnet": "`+pods+`"}}]}`)
	lab.WriteFile(t, n.dir, "containerd.toml", fmt.Sprintf(`version = 2
root = "/var/lib/containerd"
state = "%[1]s/state"
disabled_plugins = ["io.containerd.internal.v1.opt"]
grpc.address = "%[1]s/containerd.sock"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = %[2]q
restrict_oom_score_adj = true # root here may lack CAP_SYS_RESOURCE
netns_mounts_under_state_dir = true
cni = {bin_dir = "%[1]s/cni", conf_dir = "%[1]s/net.d"}
registry.mirrors.%[3]q.endpoint = ["http://%[3]s"]
`, n.dir, BusyboxImage, Registry))
	lab.WriteFile(t, n.dir, "kubelet.yaml", `---
{apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration,
  containerRuntimeEndpoint: "unix://`+n.dir+`/containerd.sock", cgroupDriver: cgroupfs, resolvConf: "", volumePluginDir: /var/lib/flex, failSwapOn: false,
  authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}, authorization: {mode: AlwaysAllow},
  evictionHard: {memory.available: 100Mi}, imageGCHighThresholdPercent: 100, nodeLeaseDurationSeconds: 12, registryPullQPS: 0, eventRecordQPS: 0}`)
	cmd := n.Net.Command("sh", "-ec", enterNode, "sh", lab.Cgroup(t)+"/"+n.Name, runNode, "sh", n.Name, address, c.tools, c.admin)
	cmd.Dir = n.dir
	n.process = lab.Start(t, cmd)
	return n
}

// volumes returns the YAML of the node's volumes. Each has the lost+found of a new filesystem.
func (n *Node) volumes(t testing.TB) (yaml string) {
	for i := range volumesPerNode {
		name := fmt.Sprint(n.Name, "-", i)
		lab.Check(t, os.MkdirAll(filepath.Join(n.dir, name, "lost+found"), 0o755))
		yaml += fmt.Sprintf(`
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s}, spec: {storageClassName: %s, capacity: {storage: 20Gi}, accessModes: [ReadWriteOnce], local: {path: %s},
	nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [%s]}]}]}}}}`, name, Class, filepath.Join(n.dir, name), n.Name)
	}
	return yaml
}

// Selector returns a node_selector for this node alone.
func (n *Node) Selector() string { return "kubernetes.io/hostname=" + n.Name }

// AwaitReady waits until the node takes pods.
func (n *Node) AwaitReady(t testing.TB) {
	t.Helper()
	n.process.Await(t, func() bool {
		state, _ := n.cluster.Command("kubectl", "get", "node", n.Name, "-o", `jsonpath={.status.conditions[?(@.type=="Ready")].status}{.spec.taints}`).Output()
		return string(state) == "True"
	})
}

// Cut takes the node off the network, with no word to anyone, until the result is called. Its pods run on.
func (n *Node) Cut(t testing.TB) (mend func()) {
	t.Helper()
	here := lab.Here(t)
	here.Sh(t, "ip link set $1 nomaster", n.Name)
	mend = func() { here.Sh(t, "ip link set $1 master cluster", n.Name) }
	t.Cleanup(mend)
	return mend
}

// PID returns the id of the process that runs a program, with some first arguments, in a pod; or 0.
func PID(pod string, command ...string) int {
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range processes {
		line, _ := os.ReadFile(dir + "/cmdline")
		if !strings.HasPrefix(string(line), strings.Join(command, "\x00")+"\x00") {
			continue
		}
		if env, _ := os.ReadFile(dir + "/environ"); slices.ContainsFunc(bytes.Split(env, []byte{0}), func(v []byte) bool { return string(v) == "HOSTNAME="+pod }) {
			pid, _ := strconv.Atoi(filepath.Base(dir))
			return pid
		}
	}
	return 0
}
