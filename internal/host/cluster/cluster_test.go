package cluster

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/host/hosttest"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/lab"
)

func kubeconfigOf(server string) string {
	return "current-context: c\nclusters:\n- name: c\n  cluster:\n    server: " + server + "\n\ncontexts:\n- name: c\n  context:\n    cluster: c\n    namespace: farm\n"
}

func open(t *testing.T, kubeconfig string) *Client {
	t.Helper()
	c, err := Open(config.Kubernetes{Kubeconfig: lab.WriteFile(t, t.TempDir(), "kubeconfig", kubeconfig)})
	lab.Check(t, err)
	return c
}

func serve(t *testing.T, handler http.HandlerFunc) *Client {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return open(t, kubeconfigOf(server.URL))
}

func TestVariantsOfAKubeconfig(t *testing.T) {
	clean := kubeconfigOf("https://127.0.0.1:1")
	for _, text := range []string{clean, "\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), "\n\n" + clean} {
		if c := open(t, text); c.Server != "https://127.0.0.1:1" || c.Namespace != "farm" || c.Inside {
			t.Errorf("%q: %+v", text, c)
		}
	}
}

// A claim that seems gone lets the farm forget it, so only the API server itself may say so.
func TestOnlyKubernetesSaysThatSomethingIsGone(t *testing.T) {
	const gone = `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "reason": "NotFound", "code": 404, "details": {"kind": "persistentvolumeclaims"}}`
	for answer, isGone := range map[string]bool{gone: true, "<h1>Not found</h1>": false} {
		c := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			if isGone {
				w.Header().Set("Content-Type", "application/json")
			}
			w.WriteHeader(http.StatusNotFound)
			_, _ = io.WriteString(w, answer)
		})
		if claim, err := c.Claims.Get(t.Context(), "sf-data-1"); claim != nil || (err == nil) != isGone {
			t.Errorf("%s: got %v, %v", answer, claim, err)
		}
	}
}

func TestAnotherServersCertificateIsNamed(t *testing.T) {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	if _, err := open(t, kubeconfigOf(server.URL)).Version(t.Context()); api.CodeOf(err) != api.CodeRefused || !strings.Contains(err.Error(), "not the one that the kubeconfig trusts") {
		t.Errorf("got %v", err)
	}
}

func TestCapacity(t *testing.T) {
	node := func(name, ready, labels, taint, offers string) json.RawMessage {
		return fmt.Appendf(nil, `{"metadata": {"name": %q, "labels": {%s}}, "spec": {"taints": [%s]},
			"status": {"conditions": [{"type": "Ready", "status": %q}], "allocatable": {"pods": "110", %s}}}`, name, labels, taint, ready, offers)
	}
	const fit, large = `"io.superfarm.fit": "true"`, `"cpu": "64", "memory": "256Gi", "example.com/card": "200"`
	c := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(map[string]any{"items": []json.RawMessage{
			node("large", "True", fit, `{"key": "dedicated", "value": "android", "effect": "NoSchedule"}`, large),
			node("few cores", "True", fit, "", `"cpu": "3900m", "memory": "256Gi", "example.com/card": "200"`),
			node("little memory", "True", fit, "", `"cpu": "64", "memory": "8Gi", "example.com/card": "200"`),
			node("no card", "True", fit, "", `"cpu": "64", "memory": "256Gi"`),
			node("lost", "Unknown", fit, "", large),
			node("unlabelled", "True", "", "", large),
			node("tainted", "True", fit, `{"key": "dedicated", "value": "db", "effect": "NoSchedule"}`, large),
		}})
	})
	capacity, err := c.Capacity(t.Context(), hosttest.Settings(t, "kubernetes.gpu_resource=example.com/card", `kubernetes.tolerations=["dedicated=android"]`))
	lab.Check(t, err)
	var got []string
	for _, n := range capacity.Nodes {
		got = append(got, fmt.Sprint(n.Estimate, " ", n.LimitedBy+n.Unfit))
	}
	// A pod requests 520 thousandths of a core, and 1568 MiB.
	want := []string{
		"110 pods", "7 cpu", "5 memory", "0 example.com/card", "0 it is not ready",
		"0 it does not have all the labels io.superfarm.fit=true", "0 it has the taint dedicated=db:NoSchedule",
	}
	if diff := cmp.Diff(want, got); diff != "" || capacity.Estimate != 122 {
		t.Errorf("%d in all\n%s", capacity.Estimate, diff)
	}
}
