package kube

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/runtime"
	"github.com/superfarm/superfarm/internal/runtime/tool"
	"github.com/superfarm/superfarm/lab"
)

func podWith(t *testing.T, status string) *corev1.Pod {
	t.Helper()
	pod := new(corev1.Pod)
	lab.Check(t, json.Unmarshal([]byte(status), &pod.Status))
	return pod
}

func TestAReadinessGateIsNoLostNode(t *testing.T) {
	for why, want := range map[string]bool{"": true, "ReadinessGatesNotReady": false} {
		pod := podWith(t, `{"conditions": [{"type": "ContainersReady", "status": "True"}, {"type": "Ready", "status": "False", "reason": "`+why+`"}]}`)
		if lost(pod) != want {
			t.Errorf("with the reason %q, lost is %v", why, !want)
		}
	}
}

func TestAWebhooksContainerThatFailsIsNamed(t *testing.T) {
	const added = `{"name": "agent", "state": {"terminated": {"exitCode": 1, "reason": "Error"}}}`
	pod := podWith(t, `{"phase": "Failed", "initContainerStatuses": [{"name": "net", "state": {"terminated": {}}}, `+added+`]}`)
	if err := death(pod, false); err == nil || !strings.Contains(err.Error(), "the container agent, which the cluster added") {
		t.Errorf("got %v", err)
	}
	if err := death(podWith(t, `{"phase": "Running", "initContainerStatuses": [`+added+`]}`), true); err != nil {
		t.Errorf("a sidecar of the cluster's, which restarts, has ended the Android: %v", err)
	}
}

// eventsOf takes their reasons, the oldest first and a minute apart. The last is of now.
func eventsOf(reasons string) (events []corev1.Event) {
	all := strings.Fields(reasons)
	for i, name := range all {
		event := corev1.Event{Reason: name, Type: corev1.EventTypeNormal, LastTimestamp: metav1.NewTime(time.Now().Add(time.Duration(i+1-len(all)) * time.Minute))}
		if strings.Contains(name, "Failed") && name != "FailedBinding" {
			event.Type = corev1.EventTypeWarning
		}
		events = append(events, event)
	}
	return events
}

func TestWhyAClaimHasNoVolume(t *testing.T) {
	for reasons, want := range map[string]string{
		"WaitForFirstConsumer WaitForPodScheduled":               "",
		"WaitForFirstConsumer ExternalProvisioning":              "ExternalProvisioning",
		"Provisioning ExternalProvisioning":                      "",
		"ProvisioningFailed Provisioning ExternalProvisioning":   "ProvisioningFailed",
		"WaitForFirstConsumer FailedBinding WaitForPodScheduled": "FailedBinding",
	} {
		if got := claimWarning(eventsOf(reasons)); got != want {
			t.Errorf("%s: got %q, want %q", reasons, got, want)
		}
	}
}

func TestWhyANodeCannotSetAPodUp(t *testing.T) {
	for _, c := range []struct {
		reasons string
		age     time.Duration
		want    string
	}{
		{"FailedMount", 0, "FailedMount"},
		{"FailedMount Pulling", 0, ""},
		{"FailedMount", time.Hour, ""},
		{"FailedAttachVolume", time.Hour, "FailedAttachVolume"},
		{"FailedAttachVolume SuccessfulAttachVolume", time.Hour, ""},
	} {
		if got := podWarning(eventsOf(c.reasons), time.Now().Add(c.age)); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestAPodSuitsMeshesAutoscalersAndCRIO(t *testing.T) {
	key, err := adb.GenerateKey()
	lab.Check(t, err)
	settings, claim := config.Default().Kubernetes, new(corev1.PersistentVolumeClaim)
	reader := errand{Job: tool.Job{Kind: tool.Pack}, claim: claim}.pod(settings)
	if got := fmt.Sprint(reader.Spec.Affinity); !strings.Contains(got, "io.superfarm.fit") || len(reader.Spec.NodeSelector) > 0 {
		t.Errorf("a tool that reads needs %v, and prefers %s", reader.Spec.NodeSelector, got)
	}
	for image, want := range map[string]string{
		"redroid/redroid:13.0.0-latest": "docker.io/redroid/redroid:13.0.0-latest", "localhost:5000/mine:1": "localhost:5000/mine:1", "Not a name": "Not a name",
	} {
		var w wish
		w.Image = image
		android := androidPod(runtime.Plan{ID: 1, UID: "0123456789abcdef"}, w, claim, key.Public(), settings)
		if got := android.Spec.Containers[0].Image; got != want || android.Spec.InitContainers[1].Image != want {
			t.Errorf("got %s, want %s", got, want)
		}
		for _, pod := range []*corev1.Pod{android, reader} {
			if pod.Labels["istio.io/dataplane-mode"] != "none" || pod.Annotations["karpenter.sh/do-not-disrupt"] != "true" {
				t.Errorf("%s has %v and %v", pod.Name, pod.Labels, pod.Annotations)
			}
		}
	}
}
