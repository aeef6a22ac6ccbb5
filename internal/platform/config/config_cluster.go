package config

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Kubernetes is the group "kubernetes".
type Kubernetes struct {
	SidecarImage      string   `json:"sidecar_image" check:"word" doc:"The image of the network sidecar, in a registry that the nodes can pull from. While it is empty, the farm leaves every cluster alone."`
	Kubeconfig        string   `json:"kubeconfig" is:"restart,immutable" doc:"The path of a kubeconfig. Empty follows $KUBECONFIG, then ~/.kube/config, then the account of the daemon's own pod."`
	Context           string   `json:"context" is:"restart,immutable" doc:"The context of that kubeconfig. Empty is its current one."`
	Namespace         string   `json:"namespace" check:"object" is:"restart,immutable" doc:"The namespace of the farm's pods and claims. Empty is the context's."`
	Connect           string   `json:"connect" default:"auto" choices:"auto|direct|api" doc:"How the daemon reaches a sidecar: direct dials the pod's address, and api goes through the API server. auto is direct only from inside the cluster."`
	NodeSelector      string   `json:"node_selector" default:"io.superfarm.fit=true" check:"labels" doc:"The labels that a node needs to run Androids, as KEY=VALUE joined by commas."`
	Tolerations       []string `json:"tolerations" check:"taint" doc:"The taints that Androids tolerate, each as KEY[=VALUE][:EFFECT]."`
	StorageClass      string   `json:"storage_class" check:"object" doc:"The storage class of new claims. Empty is the cluster's default, and none takes volumes that have no class."`
	VolumeGB          int      `json:"volume_gb" default:"8" range:"1..16384" doc:"The size of a new claim, in GiB."`
	CPURequestPercent int      `json:"cpu_request_percent" default:"25" range:"0..100" doc:"How much of resources.cpus a pod requests, and so is sure to get."`
	GPUResource       string   `json:"gpu_resource" check:"word" doc:"The resource, such as gpu.intel.com/i915, of which an Android asks for one unless its GPU mode is software. If empty, pods render in software."`
	PullSecrets       []string `json:"pull_secrets" check:"object" doc:"The Secrets with which nodes pull the farm's images."`
	ClosedRanges      []string `json:"closed_ranges" check:"cidr" doc:"The cluster's ranges that are not private ones, to close to direct traffic as those are."`
	PendingSeconds    Seconds  `json:"pending_seconds" default:"60" range:"1..86400" doc:"Seconds that a start waits for a pod which Kubernetes says is held up. The farm then shows why, and goes on trying."`
}

// Labels reads what the check "labels" has passed. Of two with one key the later counts.
func Labels(lists ...string) map[string]string {
	labels := map[string]string{}
	for pair := range strings.SplitSeq(strings.Join(lists, ","), ",") {
		if key, value, ok := strings.Cut(pair, "="); ok {
			labels[strings.TrimSpace(key)] = strings.TrimSpace(value)
		}
	}
	return labels
}

func isLabel(key, value string) bool {
	return len(validation.IsQualifiedName(key))+len(validation.IsValidLabelValue(value)) == 0
}

func checkLabels(v string) error {
	for pair := range strings.SplitSeq(v, ",") {
		if key, value, ok := strings.Cut(pair, "="); !ok || len(v) > 2048 || !isLabel(strings.TrimSpace(key), strings.TrimSpace(value)) {
			return fmt.Errorf("%.60q is not a list of labels; give up to 2048 characters such as disk=ssd,topology.kubernetes.io/zone=a", v)
		}
	}
	return nil
}

func checkTaint(v string) error {
	label, effect, _ := strings.Cut(v, ":")
	if key, value, _ := strings.Cut(label, "="); !isLabel(key, value) || !slices.Contains([]string{"", "NoSchedule", "PreferNoSchedule", "NoExecute"}, effect) {
		return fmt.Errorf("%.60q is not a taint; give one such as dedicated=android:NoSchedule, whose effect may also be PreferNoSchedule or NoExecute", v)
	}
	return nil
}

// CheckObject refuses what cannot be the name of one of Kubernetes' objects.
func CheckObject(v string) error {
	if len(validation.IsDNS1123Subdomain(v)) > 0 {
		return fmt.Errorf("%.60q is no name in Kubernetes; give lower-case letters, digits, dots and dashes", v)
	}
	return nil
}
