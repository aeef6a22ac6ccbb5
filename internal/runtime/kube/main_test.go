//go:build linux

package kube_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
	"github.com/superfarm/superfarm/lab/farmlab"
	"github.com/superfarm/superfarm/lab/kubelab"
)

func TestMain(m *testing.M) {
	lab.Enclose()
	dt.Main(m)
}

var cluster *kubelab.Cluster

// TestCluster runs its cases several at once, whatever -parallel is: they mostly wait
// for the kubelets. The last cuts a node, and so has the cluster to itself.
func TestCluster(t *testing.T) {
	cluster = kubelab.Start(t)
	var running sync.WaitGroup
	for name, test := range map[string]func(*testing.T){
		"suite through the API server": func(t *testing.T) { testSuite(t, 0, "api") },
		"suite directly":               func(t *testing.T) { testSuite(t, 1, "direct") },
		"the chart":                    testChart,
		"a pod":                        testPod,
		"data outlasts its pod":        testSurvival,
		"copies of data":               testCopies,
		"bad input":                    testBadInput,
		"a wrong password":             testWrongPassword,
		"pending":                      testPending,
		"no leak with OpenVPN":         func(t *testing.T) { testLeaks(t, 0, api.ProviderOpenVPN) },
		"no leak with WireGuard":       func(t *testing.T) { testLeaks(t, 1, api.ProviderWireGuard) },
	} {
		running.Go(func() { t.Run(name, test) })
	}
	running.Wait()
	t.Run("a lost node", testLostNode)
}

// rig is a farm with a namespace of its own, and just the rights that the chart gives.
type rig struct {
	*dt.Farm
	*kubelab.Cluster
	// cli is nil unless the daemon is the built sf.
	cli              *farmlab.Farm
	namespace, token string
	t                *testing.T
}

func newRig(t *testing.T, values ...string) (r rig, settings []string) {
	t.Helper()
	r = rig{Cluster: cluster, t: t}
	r.namespace, r.token = r.Account(t, values...)
	return r, kubelab.Settings(r.Kubeconfig(t, kubelab.Server, r.token, r.namespace))
}

// start runs the daemon in this program, which has routes to the pods.
func start(t *testing.T, settings ...string) rig {
	t.Helper()
	r, usual := newRig(t)
	r.Farm = dt.Start(t, append(usual, settings...)...)
	return r
}

// startOutside runs the built sf, as a user who is not root, where only the API server can be reached.
func startOutside(t *testing.T, settings ...string) rig {
	t.Helper()
	r, usual := newRig(t)
	r.cli = farmlab.New(t, r.Outside, append(usual, settings...)...)
	r.cli.Serve()
	r.Farm = r.cli.Farm
	return r
}

// create makes an Android, and returns its id as a selector.
func (r rig) create(spec api.Spec) string {
	r.t.Helper()
	return fmt.Sprint(dt.Must(r.Create(r.t.Context(), api.CreateRequest{Template: spec}))(r.t).Instances[0].ID)
}

// on returns the spec of an Android for one node.
func (r rig) on(node int) api.Spec { return api.Spec{NodeSelector: r.Nodes[node].Selector()} }

func (r rig) kubectl(args ...string) string {
	r.t.Helper()
	return r.Kubectl(r.t, append([]string{"-n", r.namespace}, args...)...)
}

// names returns those of the namespace's objects of some kinds, but for Helm's.
func (r rig) names(kinds string) string {
	r.t.Helper()
	return r.kubectl("get", kinds, "-l", "app.kubernetes.io/managed-by=superfarm", "-o", "name")
}

func (r rig) podName(id int) string {
	r.t.Helper()
	return fmt.Sprintf("sf-android-%d-%.6s", id, r.Android(id).UID)
}

func (r rig) pod(id int) (pod corev1.Pod) {
	r.t.Helper()
	lab.Check(r.t, json.Unmarshal([]byte(r.kubectl("get", "pod", r.podName(id), "-o", "json")), &pod))
	return pod
}

func (r rig) holds(what, text string, words ...string) {
	r.t.Helper()
	for _, word := range words {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), word) {
			r.t.Errorf("%s does not say %q:\n%s", what, word, text)
		}
	}
}

// refuses runs a command that must fail, and say all of words.
func (r rig) refuses(command string, words ...string) {
	r.t.Helper()
	output, code := r.cli.Try(strings.Fields(command)...)
	if code != 1 {
		r.t.Fatalf("sf %s ended with %d:\n%s", command, code, output)
	}
	r.t.Logf("sf %s:\n%s", command, output)
	r.holds("sf "+command, output, words...)
}

// fails returns why an action, which must fail, did.
func (r rig) fails(action api.Action, id int) string {
	r.t.Helper()
	result := r.Ended(r.Bulk(r.t.Context(), api.BulkRequest{Action: action, Selector: fmt.Sprint(id), NoBackup: true})).Results[id]
	if result.OK {
		r.t.Fatalf("%s %d has worked", action, id)
	}
	r.t.Logf("%s %d: %s", action, id, result.Detail)
	return result.Detail
}
