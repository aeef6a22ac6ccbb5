//go:build linux

package kube_test

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/runtime/runtimetest"
	"github.com/superfarm/superfarm/lab"
	"github.com/superfarm/superfarm/lab/kubelab"
	"github.com/superfarm/superfarm/lab/wan"
)

func testSuite(t *testing.T, node int, connect string) {
	r := start(t, "kubernetes.connect="+connect)
	r.Do(api.ActionStart, r.create(r.on(node)))
	if a := r.Android(1); a.Node != r.Nodes[node].Name || !a.Simulated || len(a.Warnings) > 0 {
		t.Errorf("got %+v", a)
	}
	runtimetest.Run(t, runtimetest.Rig{
		Farm: r.Farm, Dial: "nc 127.0.0.1 %d", FileSize: 8 << 20,
		Untried: runtimetest.Untried{Skips: []string{"disable", "killswitch", "wake"}, Warns: []string{"maestro", "shield"}},
		Cut:     func() { r.Done(r.Reboot(t.Context(), api.RebootRequest{Selection: api.Selection{Selector: "1"}})) },
	})
	dt.Eventually(t, "nothing of it is left", func() bool { return r.names("pods,secrets,pvc") == "" })
}

func testPod(t *testing.T) {
	const card = "example.com/card"
	r := start(t, "kubernetes.gpu_resource="+card, "kubernetes.tolerations=dedicated=android:NoSchedule,spot", "kubernetes.cpu_request_percent=10", "kubernetes.volume_gb=3")
	r.Kubectl(t, "patch", "node", "node2", "--subresource=status", "--type=merge", "-p", `{"status": {"capacity": {"`+card+`": "1"}, "allocatable": {"`+card+`": "1"}}}`)
	r.Do(api.ActionStart, r.create(api.Spec{
		Resources: api.ResourceSpec{CPUs: new(1.5), MemoryMB: new(700)}, ExtraProps: map[string]string{"ro.odd": "$(HOSTNAME)$$"},
	}))
	pod := r.pod(1)
	if pod.Spec.NodeName != "node2" {
		t.Errorf("it is on %s, which has no card", pod.Spec.NodeName)
	}
	r.holds("its pod", r.kubectl("get", "pod", pod.Name, "-o", "jsonpath={.spec.containers[0].resources} {.spec.tolerations}"),
		`"limits":{"cpu":"1500m","example.com/card":"1","memory":"700Mi"}`, `"requests":{"cpu":"150m","example.com/card":"1","memory":"64Mi"}`,
		`{"effect":"NoSchedule","key":"dedicated","operator":"Equal","value":"android"},{"key":"spot","operator":"Exists"}`)
	r.holds("its claim", r.kubectl("get", "pvc", r.Android(1).DataVolume, "-o", "jsonpath={.spec.resources}"), "3Gi")
	if got := r.Sh(1, "getprop ro.odd; getprop ro.hardware.egl"); got != "$(HOSTNAME)$$\nmesa\n" {
		t.Errorf("its properties are %q", got)
	}

	android := kubelab.PID(pod.Name, "/init")
	inside := func(path string) string {
		text, _ := os.ReadFile(fmt.Sprint("/proc/", android, "/root", path))
		return string(text)
	}
	if script := inside("/system/etc/init/hw/init.rc"); !strings.Contains(script, "/proc/sys/kernel/modprobe bind") || !strings.HasSuffix(script, "\non early-init\n") {
		t.Errorf("its init.rc is not the image's own behind the shield:\n%s", script)
	}
	r.holds("its mounts", string(dt.Must(os.ReadFile(fmt.Sprint("/proc/", android, "/mounts")))(t)), "sysfs /sys sysfs rw,")
	if inside("/var/run/secrets/kubernetes.io/serviceaccount/token")+inside("/etc/superfarm/config.json") != "" {
		t.Error("Android has the cluster's credentials, or its sidecar's")
	}

	// Behind this node's plugin nothing leaves unless the route, the neighbour and the MTU have all moved with the uplink.
	if got := r.Exit(1); got != r.WAN.Direct.String() {
		t.Errorf("its calls come from %q", got)
	}
	links := lab.NetOf(t, android).Sh(t, "ip link")
	if r.holds("its link", links, fmt.Sprint("mtu ", kubelab.PodMTU)); strings.Contains(links, "v6if0") {
		t.Errorf("it has a way around its sidecar: %s", links)
	}
	for address, want := range map[string]string{kubelab.Control + " 5000": "closed\n", "10.96.0.1 443": "closed\n", wan.Site + " 80": ""} {
		if got := r.Sh(1, "nc -w 2 -q 0 "+address+" </dev/null >/dev/null 2>&1 || echo closed"); got != want {
			t.Errorf("from Android, %s is %q", address, got)
		}
	}

	dt.Must(r.Patch(t.Context(), 1, api.PatchRequest{Patch: map[string]any{"node_selector": "a=b"}}))(t)
	r.holds("its warnings", fmt.Sprint(r.Android(1).Warnings), "sf restart")
	dt.Refused(r.Create(t.Context(), api.CreateRequest{Template: api.Spec{Network: api.NetworkSpec{Gateway: "g"}}}))(t, api.CodeRefused, "a pod has one network")
	dt.Refused(r.Create(t.Context(), api.CreateRequest{Template: api.Spec{NodeSelector: "ssd"}}))(t, api.CodeValidation, "disk=ssd")
	dt.Refused(r.Create(t.Context(), api.CreateRequest{Template: api.Spec{DataVolume: "Old_Data"}}))(t, api.CodeValidation, "lower-case")
}

func testSurvival(t *testing.T) {
	r := start(t)
	r.Do(api.ActionStart, r.create(api.Spec{}))
	r.Keep(1, "kept")
	name := r.podName(1)
	eviction := lab.WriteFile(t, t.TempDir(), "eviction.json", `{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "`+name+`"}}`)
	for says, harm := range map[string]func(){
		"its pod was deleted from outside": func() { r.kubectl("delete", "pod", name, "--wait=false") },
		"its network sidecar ended":        func() { lab.Check(t, syscall.Kill(kubelab.PID(name, "/sf", "sidecar"), syscall.SIGKILL)) },
		"EvictionByEvictionAPI": func() {
			r.Kubectl(t, "create", "--raw", "/api/v1/namespaces/"+r.namespace+"/pods/"+name+"/eviction", "-f", eviction)
		},
	} {
		before := r.pod(1).UID
		r.Recovers(1, harm)
		r.holds("its log", r.History(1), says)
		if r.Keeps(1, "kept"); r.pod(1).UID == before {
			t.Errorf("after %s, it has the same pod", says)
		}
	}

	before := r.pod(1).UID
	r.Restarted()
	if r.AwaitState(1, api.StateBooted); r.pod(1).UID != before {
		t.Error("a new daemon has replaced the pod")
	}

	// Its data is never swapped for none in silence.
	r.Do(api.ActionStop, "1")
	r.kubectl("delete", "pvc", r.Android(1).DataVolume)
	r.holds("a start", r.fails(api.ActionStart, 1), "has no claim sf-data-1", "sf recreate 1")
	r.Do(api.ActionRecreate, "1")
	r.Keeps(1, "")
}

func testCopies(t *testing.T) {
	r := startOutside(t, "backup.auto_before_risky=false")
	r.cli.Run("create", "--node-selector", r.Nodes[0].Selector())
	r.cli.Run("start", "1")
	r.Keep(1, "first")
	r.cli.Run("stop", "1")
	r.cli.Run("snapshot", "save", "1", "base")
	backup := r.Done(r.BackUp(t.Context(), "1")).Output[1].Backup.Archive
	r.cli.Run("clone", "1", "--with-data")
	r.cli.Run("create", "--from", "base", "--node-selector", r.Nodes[1].Selector())
	r.cli.Run("start", "2,3")
	r.Keeps(2, "first")
	r.Keeps(3, "first")
	if id := "settings get secure android_id"; r.Sh(2, id) == r.Sh(3, id) {
		t.Error("two copies have one Android id")
	}

	// A container takes a pod's backup, and then runs one flow with pods and a simulated Android.
	r.cli.Run("create", "--runtime", "docker", "--image", r.Outside.Android(t, "13"))
	r.cli.Run("create", "--runtime", "sim")
	r.cli.Run("backup", "restore", backup, "--over", "4", "--yes")
	r.refuses("backup restore "+backup+" --over 5 --yes", "cannot boot on it")
	r.refuses("snapshot restore 4 base --yes", "cannot boot on it")
	r.cli.Run("start", "4,5")
	r.Keeps(4, "first")
	r.cli.Run("auto", "run", "examples/add-note", "2-5")
	r.holds("sf ls", r.cli.Run("ls"), "RUNTIME NODE", "node1", "node2")
	r.holds("sf info", r.cli.Run("info", "3"), "Node node2")

	// Kubernetes would let a second pod of the node have the claim.
	r.Apply(t, r.namespace, `{apiVersion: v1, kind: Pod, metadata: {name: reader}, spec: {terminationGracePeriodSeconds: 1,
		containers: [{name: c, image: "`+kubelab.BusyboxImage+`"}], volumes: [{name: v, persistentVolumeClaim: {claimName: `+r.Android(1).DataVolume+`}}]}}`)
	r.refuses("start 1", "in use by the pod reader")
	r.kubectl("delete", "pod", "reader")

	kept := r.Android(3).DataVolume
	r.cli.Run("snapshot", "rm", "base")
	r.cli.Run("rm", "3", "--yes", "--keep-data")
	r.cli.Run("rm", "all", "--yes")
	dt.Eventually(t, "only the claim that was to be kept is left", func() bool { return r.names("pods,secrets,pvc") == "persistentvolumeclaim/"+kept })
	r.cli.Run("create", "--data-volume", kept)
	r.cli.Run("backup", "restore", backup)
	r.cli.WriteFile("data/system/file", "")
	r.cli.WriteFile("data/local/tmp/keepsake", "imported")
	r.cli.Run("create", "--data-from", "data")
	r.cli.Run("start", "all")
	r.Keeps(1, "first")
	r.Keeps(2, "first")
	r.Keeps(3, "imported")
}
