//go:build linux

package kube_test

import (
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab/kubelab"
	"github.com/superfarm/superfarm/lab/wan"
)

// front is an address of the API server that a test can take away.
type front struct {
	url string

	mu    sync.Mutex
	away  bool
	conns []net.Conn
}

func (r rig) newFront() *front {
	listener := r.Outside.Net.Listen(r.t, "127.0.0.1:0")
	f := &front{url: "https://" + listener.Addr().String()}
	r.t.Cleanup(func() { f.setAway(true) })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			f.mu.Lock()
			if server, err := net.Dial("tcp", strings.TrimPrefix(kubelab.Server, "https://")); err != nil {
				conn.Close()
			} else if f.conns = append(f.conns, conn, server); f.away {
				conn.Close()
				server.Close()
			} else {
				go adb.Splice(conn, server)
			}
			f.mu.Unlock()
		}
	}()
	return f
}

func (f *front) setAway(away bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.away = away
	for _, conn := range f.conns {
		conn.Close()
	}
}

func testBadInput(t *testing.T) {
	r := startOutside(t, "backup.auto_before_risky=false")
	set := func(key, value string) { r.cli.Run("config", "set", key, value) }
	// Each fault is named by a start and by the doctor alike.
	named := func(words ...string) {
		t.Helper()
		r.refuses("start 1", words...)
		r.refuses("doctor --quiet", words...)
	}
	r.cli.Run("create")
	for path, words := range map[string]string{
		"/no/such/kubeconfig":                               "no such file",
		r.cli.WriteFile("empty", ""):                        "names no cluster",
		r.cli.WriteFile("prose", "clusters: [\nnot: yaml:"): "cannot be used",
		"/dev/zero": "not a plain file",
		r.Kubeconfig(t, kubelab.Server, "stale", "default"):  "does not take the kubeconfig's credentials",
		r.Kubeconfig(t, "https://127.0.0.1:1", r.token, "x"): "does not answer",
		r.Kubeconfig(t, kubelab.Server, r.token, "default"):  "superfarm deploy/chart -n default",
	} {
		set("kubernetes.kubeconfig", path)
		named(words, "Fix")
	}
	server := r.newFront()
	set("kubernetes.kubeconfig", r.Kubeconfig(t, server.url, r.token, r.namespace))

	set("kubernetes.storage_class", "fast")
	named("no storage class fast", "sf config set kubernetes.storage_class local")
	if made := r.names("pvc"); made != "" {
		t.Errorf("it has made %s, whose class cannot be changed", made)
	}
	set("kubernetes.storage_class", kubelab.Class)
	r.cli.Run("start", "1")
	r.Keep(1, "kept")
	r.holds("sf doctor", r.cli.Run("doctor"), "Kubernetes v1.34", "2 of 2 take Androids")
	r.holds("sf host capacity", r.cli.Run("host", "capacity"), "In the cluster, about", "node2", "limited by")

	// It cannot be stopped or removed behind the cluster's back, and comes back as it was.
	before := r.pod(1).UID
	server.setAway(true)
	r.cli.Run("create")
	r.refuses("start 2", "API server "+server.url+" does not answer", "kubectl cluster-info")
	r.refuses("doctor --quiet", "does not answer")
	r.Recovers(1, func() { server.setAway(false) })
	if r.pod(1).UID != before {
		t.Error("its pod was replaced while the API server was away")
	}
	r.cli.Run("rm", "2", "--yes")
	server.setAway(true)
	r.refuses("rm 1 --yes", "does not answer", "--force")
	server.setAway(false)
	r.cli.Run("stop", "1")

	r.kubectl("label", "namespace", r.namespace, "pod-security.kubernetes.io/enforce=baseline")
	named("forbids privileged pods", "pod-security.kubernetes.io/enforce=privileged")
	r.kubectl("label", "--overwrite", "namespace", r.namespace, "pod-security.kubernetes.io/enforce=privileged")

	r.kubectl("create", "quota", "small", "--hard=pods=0")
	r.kubectl("wait", "quota/small", "--for=jsonpath={.status.hard.pods}=0")
	r.refuses("start 1", "exceeded quota: small", "edit resourcequota")
	r.holds("sf doctor", r.cli.Run("doctor"), "exceeded quota: small")
	r.cli.Run("stop", "1")
	r.kubectl("delete", "quota", "small")

	rights := func(op string) {
		r.kubectl("patch", "role", "superfarm", "--type=json", "-p", `[{"op": "`+op+`", "path": "/rules/0/verbs/3", "value": "create"}]`)
	}
	rights("remove")
	named("create", "pods", "helm upgrade")
	rights("add")
	dt.Eventually(t, "its refusals have left nothing", func() bool { return r.names("pods,secrets") == "" })

	// A context that someone has switched to does not move the farm.
	set("kubernetes.kubeconfig", r.Kubeconfig(t, server.url, r.token, "default"))
	r.cli.Restarted()
	r.refuses("rm 1 --yes", "the farm's pods are in the namespace "+r.namespace, "kubernetes.context")
	set("kubernetes.kubeconfig", r.Kubeconfig(t, kubelab.Server, r.token, r.namespace))
	set("kubernetes.context", "lab")
	r.cli.Run("start", "1")
	r.Keeps(1, "kept")
}

// A pod that is held up shows Kubernetes' own reason, and starts by itself once it can.
func testPending(t *testing.T) {
	r, usual := newRig(t, "rbac.readCluster=false")
	r.Farm = dt.Start(t, append(usual, "kubernetes.pending_seconds=2")...)
	shows := func(id int, words string) {
		t.Helper()
		dt.Eventually(t, fmt.Sprint("Android ", id, " shows ", words), func() bool { return strings.Contains(r.Android(id).LastError, words) })
		t.Log(r.Android(id).LastError)
	}
	r.create(api.Spec{NodeSelector: "late=" + r.namespace})
	r.fails(api.ActionStart, 1)
	shows(1, "Unschedulable: 0/2 nodes are available")
	r.Kubectl(t, "label", "node", "node1", "late="+r.namespace)

	r.create(api.Spec{Image: kubelab.Registry + "/absent:1"})
	r.fails(api.ActionStart, 2)
	shows(2, "absent:1")

	// A sidecar that is never ready never lets Android start.
	r.AwaitState(1, api.StateBooted)
	r.Set("kubernetes.sidecar_image=" + kubelab.BusyboxImage)
	r.create(api.Spec{})
	r.fails(api.ActionStart, 3)
	shows(3, "its network sidecar ended")
	if started := r.kubectl("get", "events", "--field-selector=reason=Started,involvedObject.name="+r.podName(3), "-o", "name"); started != "" {
		t.Errorf("a container has started without the sidecar: %s", started)
	}

	// With no right to list classes, only the claim's events can tell.
	r.Set("kubernetes.storage_class=fast")
	r.create(api.Spec{})
	r.fails(api.ActionStart, 4)
	shows(4, `storageclass.storage.k8s.io "fast" not found`)
	r.Do(api.ActionDelete, "4") // which has no data to back up
}

// A wrong password fails the start, even one that has had to wait.
func testWrongPassword(t *testing.T) {
	r := start(t, "kubernetes.pending_seconds=1")
	server := r.WAN.OpenVPN(t, wan.VPNOptions{Login: wan.Login{Username: "ann", Password: "sesame"}})
	dt.Must(r.ImportProfiles(t.Context(), dt.File("one.ovpn", server.Profile), true))(t)
	dt.Must(r.SetCredentials(t.Context(), "default", api.CredentialsRequest{Username: "ann", Password: "wrong"}))(t)
	r.create(api.Spec{NodeSelector: "later=" + r.namespace, Network: api.NetworkSpec{VPNProfile: "one"}})
	r.holds("a start", r.fails(api.ActionStart, 1), "pending")
	r.Kubectl(t, "label", "node", "node1", "later="+r.namespace)
	dt.Eventually(t, "it is refused", func() bool { return strings.Contains(r.Android(1).LastError, "(auth") })
	if left := r.names("pods"); left != "" {
		t.Errorf("%s goes on trying the password", left)
	}
}

func testLostNode(t *testing.T) {
	r, direct := startOutside(t), start(t, "kubernetes.connect=direct")
	direct.create(direct.on(1))
	starting := dt.Must(direct.Bulk(t.Context(), api.BulkRequest{Action: api.ActionStart, Selector: "1"}))(t)
	r.create(r.on(0))
	r.create(r.on(1))
	r.cli.Run("start", "all")
	direct.Done(starting, nil)
	r.Keep(2, "kept")
	direct.Keep(1, "kept")
	const flows = 10
	for i := range flows {
		r.cli.WriteFile(fmt.Sprintf("suite/%d.yaml", i), "package: dev.superfarm.notes\nsteps:\n  - launch: {fresh: true}\n  - sleep: {seconds: 1}\n  - tap: \"desc:New note\"\n")
	}
	before := r.pod(2).UID

	id := strings.TrimSpace(r.cli.Run("auto", "run", "suite", "all", "--no-wait"))
	attempts := func(android int) (passed, failed int) {
		for _, c := range dt.Must(r.RunReport(t.Context(), id))(t).Cases {
			for _, a := range c.Attempts {
				if a.Android == android && a.State == api.CasePassed {
					passed++
				} else if a.Android == android && a.Kind == api.FailureDevice {
					failed++
				}
			}
		}
		return passed, failed
	}
	dt.Eventually(t, "the second node has run a flow", func() bool { passed, _ := attempts(2); return passed > 0 })
	mend := r.Nodes[1].Cut(t)
	run := dt.Must(r.WaitTask(t.Context(), id, nil))(t)
	first, _ := attempts(1)
	if second, cut := attempts(2); run.State != api.TaskDone || first+second != flows || second >= first || cut > 1 {
		t.Errorf("the run is %s; %d and %d flows have passed, and %d were cut short: %+v", run.State, first, second, cut, run.Results)
	}

	for _, a := range []struct {
		rig
		id int
	}{{r, 2}, {direct, 1}} {
		dt.Eventually(t, "it is marked", func() bool { return strings.Contains(a.Android(a.id).LastError, "its node node2 is lost") })
	}
	r.holds("sf ls", r.cli.Run("ls", "2"), "error", "node2 is lost")
	direct.holds("a restart", direct.fails(api.ActionRestart, 1), "node2 is lost", "kubectl delete node node2")
	direct.holds("a delete", direct.fails(api.ActionDelete, 1), "node2 is lost")
	if pod := direct.pod(1); pod.DeletionGracePeriodSeconds == nil || *pod.DeletionGracePeriodSeconds == 0 || kubelab.PID(pod.Name, "/init") == 0 {
		t.Errorf("its pod should wait for its node, which runs it still: %+v", pod.ObjectMeta)
	}
	if deleted := direct.kubectl("get", "pvc", "-o", "jsonpath={..deletionTimestamp}"); deleted != "" {
		t.Error("its claim was deleted")
	}

	mend()
	r.AwaitState(2, api.StateBooted)
	if r.Keeps(2, "kept"); r.pod(2).UID != before {
		t.Error("a pod that was only out of reach has been replaced")
	}
	direct.AwaitState(1, api.StateStopped)
	direct.Do(api.ActionStart, "1")
	direct.Keeps(1, "kept")
}
