//go:build linux

package kube_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/host"
	"github.com/superfarm/superfarm/internal/host/hosttest"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/lab"
	"github.com/superfarm/superfarm/lab/kubelab"
	"github.com/superfarm/superfarm/lab/wan"
)

// testChart installs all of the chart, and uses the farm as its notes say.
func testChart(t *testing.T) {
	r := rig{Cluster: cluster, t: t}
	// This machine has no binder, and its limits are not ours to raise. So each node is given a made-up root.
	const watches = "/proc/sys/fs/inotify/max_user_instances"
	binder := hosttest.Files{"/proc/filesystems": "nodev\tbinder\n"}
	roots := []host.Machine{{Root: r.Nodes[0].Root}, {Root: r.Nodes[1].Root}}
	hosttest.Write(t, roots[0], hosttest.Files{watches: "128\n", "/proc/sys/kernel/osrelease": "6.8.0\n"}, binder)
	hosttest.Write(t, roots[1], hosttest.Files{watches: "128\n", "/proc/sys/kernel/osrelease": "6.8.0\n"})
	r.namespace = r.Install(t, "nodes.hostPath="+kubelab.FakeRoot, "dashboard.enabled=true", "daemon.resources.requests.cpu=10m",
		`settings.android\.images\.13\.tag=`+kubelab.AndroidImage, `settings.resources\.cpus=0`, `settings.resources\.memory_reservation_mb=64`,
		`settings.network\.dns={`+wan.DNS+`}`, `settings.network\.vpn\.public_ip_url=`+wan.AddressURL, `settings.automation\.fetch_helpers=false`,
		`settings.kubernetes\.pending_seconds=240`, `settings.kubernetes\.tolerations={dedicated=android:NoSchedule,spot}`, "settings.farm_name=$(HOME) 'farm'")
	r.kubectl("rollout", "status", "--timeout=4m", "daemonset/superfarm-nodes")
	r.kubectl("rollout", "status", "--timeout=4m", "statefulset/superfarm")
	sf := func(args ...string) string {
		t.Helper()
		return r.kubectl(append([]string{"exec", "superfarm-0", "-c", "daemon", "--", "sf"}, args...)...)
	}
	r.holds("the farm's name", sf("config", "get", "farm_name"), "$(HOME) 'farm'")
	r.holds("the DaemonSet", r.kubectl("get", "daemonset", "superfarm-nodes", "-o", "jsonpath={..tolerations[*].key}"), "dedicated spot")
	if got := roots[0].Text(watches); got != "8192" {
		t.Errorf("the node's limit on watches is %s", got)
	}
	r.holds("sf doctor", sf("doctor"), "1 of 2 take Androids")
	r.holds("sf host capacity", sf("host", "capacity"), "node2 0 the kernel 6.8.0 has no binder")
	hosttest.Write(t, roots[1], binder)
	r.kubectl("delete", "pods", "-l", "app.kubernetes.io/component=nodes", "--field-selector=spec.nodeName=node2")
	r.kubectl("wait", "node/node2", `--for=jsonpath={.metadata.labels.io\.superfarm\.fit}=true`, "--timeout=2m")

	for _, node := range r.Nodes {
		sf("create", "--node-selector", node.Selector())
	}
	sf("start", "all")
	sf("auto", "run", "examples/add-note", "all")
	r.holds("sf ls", sf("ls"), "android-1 booted simulated node1", "android-2 booted simulated node2")

	// A new daemon has its home, and adopts the pods. This is through its Service.
	pods := r.kubectl("get", "pods", "-l", "io.superfarm.role", "-o", "jsonpath={..uid}")
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, 10*time.Second) // a Service that has just lost its pod drops packets
		defer cancel()
		return r.Nodes[0].Net.DialContext(ctx, network, address)
	}}
	url, token := "http://"+r.kubectl("get", "service", "superfarm", "-o", "jsonpath={.spec.clusterIP}")+":7700", sf("token")
	farm := dt.Must(client.New(url, token, client.WithHTTPClient(&http.Client{Transport: transport})))(t)
	r.kubectl("delete", "pod", "superfarm-0")
	dt.Eventually(t, "both are booted again", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		list, err := farm.Instances(ctx, "all")
		return err == nil && list.Instances[0].State == api.StateBooted && list.Instances[1].State == api.StateBooted
	})
	if now := r.kubectl("get", "pods", "-l", "io.superfarm.role", "-o", "jsonpath={..uid}"); now != pods {
		t.Error("the pods were replaced")
	}
	sf("shell", "all", "--", "true")

	r.checkDashboard(transport, url, token)
	r.checkRights()
	r.checkNeighbour()
}

// checkDashboard sees that the farm reports each metric that the dashboard asks for.
func (r rig) checkDashboard(transport http.RoundTripper, url, token string) {
	request := dt.Must(http.NewRequestWithContext(r.t.Context(), http.MethodGet, url+"/metrics", nil))(r.t)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := transport.RoundTrip(request)
	lab.Check(r.t, err)
	defer response.Body.Close()
	reported := string(dt.Must(io.ReadAll(response.Body))(r.t))
	dashboard := r.kubectl("get", "configmap", "superfarm-dashboard", "-o", `jsonpath={.data.superfarm\.json}`)
	asked := regexp.MustCompile(`\b(sf|go|process)_\w+`).FindAllString(dashboard, -1)
	if want := strings.TrimSpace(string(dt.Must(os.ReadFile("../../../deploy/chart/dashboard.json"))(r.t))); dashboard != want || len(asked) == 0 {
		r.t.Errorf("the ConfigMap holds %s", dashboard)
	}
	for _, name := range asked {
		if !strings.Contains(reported, "\n"+name+"{") && !strings.Contains(reported, "\n"+name+" ") {
			r.t.Errorf("the farm does not report %s", name)
		}
	}
}

func (r rig) checkRights() {
	for right, want := range map[string]string{
		"create pods": "yes", "create pods -n default": "no", "get secrets": "no", "list secrets": "no", "patch nodes": "no",
		"create pods --subresource=exec": "no", "create pods --subresource=portforward": "no", "get pods --subresource=proxy": "no",
	} {
		args := append([]string{"-n", r.namespace, "auth", "can-i", "--as=system:serviceaccount:" + r.namespace + ":superfarm"}, strings.Fields(right)...)
		if got, _ := r.Command("kubectl", args...).Output(); strings.TrimSpace(string(got)) != want {
			r.t.Errorf("may the daemon %s? %s", right, got)
		}
	}

	agent := r.kubectl("get", "pods", "-l", "app.kubernetes.io/component=nodes", "--field-selector=spec.nodeName=node1", "-o", "jsonpath={.items[0].metadata.name}")
	token := r.kubectl("create", "token", "superfarm-nodes", "--bound-object-kind=Pod", "--bound-object-name="+agent)
	for _, c := range []struct{ node, patch, says string }{
		{"node1", `{"metadata": {"labels": {"io.superfarm.fit": "false"}}}`, "patched"},
		{"node2", `{"metadata": {"labels": {"io.superfarm.fit": "false"}}}`, "only its own node"},
		{"node1", `{"metadata": {"labels": {"lab": null}}}`, "only whether its node is fit"},
		{"node1", `{"spec": {"unschedulable": true}}`, "only whether its node is fit"},
	} {
		request := dt.Must(http.NewRequestWithContext(r.t.Context(), http.MethodPatch, kubelab.Server+"/api/v1/nodes/"+c.node+"?dryRun=All", strings.NewReader(c.patch)))(r.t)
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/merge-patch+json"}}
		response, err := (&http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}).RoundTrip(request)
		lab.Check(r.t, err)
		answer := string(dt.Must(io.ReadAll(response.Body))(r.t))
		if response.Body.Close(); response.StatusCode == http.StatusOK {
			answer = "patched"
		}
		r.holds(fmt.Sprint("a patch of ", c.node, " with ", c.patch), answer, c.says)
	}
}

// checkNeighbour calls the Androids' pods from another.
func (r rig) checkNeighbour() {
	t := r.t
	r.kubectl("run", "neighbour", "--image="+kubelab.BusyboxImage)
	r.kubectl("wait", "pod/neighbour", "--for=condition=Ready", "--timeout=2m")
	neighbour := lab.NetOf(t, kubelab.PID("neighbour", "/bin/sleep"))
	dial := func(from *lab.Net, address string, port int, patience time.Duration) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		conn, err := from.DialContext(ctx, "tcp", fmt.Sprint(address, ":", port))
		if err == nil {
			t.Cleanup(func() { conn.Close() })
		}
		return conn, err
	}
	for pod := range strings.Lines(r.kubectl("get", "pods", "-l", "io.superfarm.role", "-o", `jsonpath={range .items[*]}{.metadata.name} {.status.podIP}{"\n"}{end}`)) {
		name, address, _ := strings.Cut(strings.TrimSpace(pod), " ")
		// The controls: adbd listens, and the neighbour reaches the pod.
		dt.Must(dial(lab.NetOf(t, kubelab.PID(name, "/init")), "127.0.0.1", sidecar.ADBPort, time.Minute))(t)
		control := tls.Client(dt.Must(dial(neighbour, address, sidecar.Port, time.Minute))(t), &tls.Config{InsecureSkipVerify: true})
		if _, err := dial(neighbour, address, sidecar.ADBPort, time.Second); err == nil {
			t.Errorf("another pod reaches the adbd of %s", name)
		}
		_, _ = io.WriteString(control, "POST /v1/adb HTTP/1.1\r\nHost: sidecar\r\n\r\n")
		if answer, err := io.ReadAll(control); err == nil || !strings.Contains(err.Error(), "certificate required") {
			t.Errorf("the sidecar of %s answers a stranger %q (%v)", name, answer, err)
		}
	}
}
