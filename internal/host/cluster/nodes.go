package cluster

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/config"
)

// What the chart's DaemonSet says of each node.
const (
	LabelFit        = "io.superfarm.fit"   // true or false
	AnnotationUnfit = "io.superfarm.unfit" // why not
)

const mebibyte = 1 << 20

// Tolerations reads the setting kubernetes.tolerations.
func Tolerations(taints []string) (tolerations []corev1.Toleration) {
	for _, taint := range taints {
		rest, effect, _ := strings.Cut(taint, ":")
		t := corev1.Toleration{Key: rest, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffect(effect)}
		if key, value, ok := strings.Cut(rest, "="); ok {
			t.Key, t.Operator, t.Value = key, corev1.TolerationOpEqual, value
		}
		tolerations = append(tolerations, t)
	}
	return tolerations
}

// GPUFor returns the resource that an Android in a GPU mode asks for, or "".
func GPUFor(mode string, settings config.Kubernetes) string {
	if mode == "software" {
		return ""
	}
	return settings.GPUResource
}

// AndroidNeeds returns the requests and limits of Android's container. It requests
// all its memory unless it has a reservation: Android fills what it is given.
func AndroidNeeds(r config.Resources, cpuPercent int, gpu string) corev1.ResourceRequirements {
	needs := corev1.ResourceRequirements{Requests: corev1.ResourceList{}, Limits: corev1.ResourceList{}}
	if milli := int64(r.CPUs * 1000); milli > 0 {
		needs.Limits[corev1.ResourceCPU] = *resource.NewMilliQuantity(milli, resource.DecimalSI)
		needs.Requests[corev1.ResourceCPU] = *resource.NewMilliQuantity(milli*int64(cpuPercent)/100, resource.DecimalSI)
	}
	if r.MemoryMB > 0 {
		needs.Limits[corev1.ResourceMemory] = *resource.NewQuantity(int64(r.MemoryMB)*mebibyte, resource.BinarySI)
	}
	if mb := cmp.Or(r.MemoryReservationMB, r.MemoryMB); mb > 0 {
		needs.Requests[corev1.ResourceMemory] = *resource.NewQuantity(int64(mb)*mebibyte, resource.BinarySI)
	}
	if gpu != "" {
		one := resource.MustParse("1")
		needs.Requests[corev1.ResourceName(gpu)], needs.Limits[corev1.ResourceName(gpu)] = one, one
	}
	return needs
}

// HelperNeeds returns those of each of the farm's own containers. A quota on limits refuses a container with none.
func HelperNeeds() corev1.ResourceRequirements {
	return corev1.ResourceRequirements{
		Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("20m"), corev1.ResourceMemory: resource.MustParse("32Mi")},
		Limits:   corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1"), corev1.ResourceMemory: resource.MustParse("256Mi")},
	}
}

// Capacity counts the Androids of the farm's settings that each node has room for,
// if nothing else runs there: other namespaces are closed to the farm.
func (c *Client) Capacity(ctx context.Context, cfg *config.Config) (capacity api.ClusterCapacity, err error) {
	nodes, err := c.Nodes.List(ctx, "", "")
	needs := AndroidNeeds(cfg.Resources, cfg.Kubernetes.CPURequestPercent, GPUFor(cfg.GPU.Mode, cfg.Kubernetes)).Requests
	for name, more := range HelperNeeds().Requests {
		more.Add(needs[name])
		needs[name] = more
	}
	for _, node := range nodes {
		offered := node.Status.Allocatable
		n := api.NodeCapacity{
			Name: node.Name, CPUs: offered.Cpu().AsApproximateFloat64(), MemoryMB: int(offered.Memory().Value() / mebibyte),
			Unfit: unfit(node, cfg.Kubernetes),
		}
		if n.Unfit == "" {
			n.Estimate, n.LimitedBy = room(offered, needs)
		}
		capacity.Nodes, capacity.Estimate = append(capacity.Nodes, n), capacity.Estimate+n.Estimate
	}
	return capacity, err
}

func room(offered, needs corev1.ResourceList) (most int, limit string) {
	most, limit = int(offered.Pods().Value()), string(corev1.ResourcePods)
	for name, need := range needs {
		have := offered[name]
		if fit := int(have.MilliValue() / need.MilliValue()); fit < most || fit == most && string(name) < limit {
			most, limit = fit, string(name)
		}
	}
	return most, limit
}

// unfit says why a node takes no Android, or returns "".
func unfit(node corev1.Node, settings config.Kubernetes) string {
	if !slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	}) {
		return "it is not ready"
	}
	for key, want := range config.Labels(settings.NodeSelector) {
		if value, has := node.Labels[key]; !has || value != want {
			return cmp.Or(node.Annotations[AnnotationUnfit], "it does not have all the labels "+settings.NodeSelector)
		}
	}
	for _, taint := range node.Spec.Taints {
		if taint.Effect != corev1.TaintEffectPreferNoSchedule &&
			!slices.ContainsFunc(Tolerations(settings.Tolerations), func(t corev1.Toleration) bool { return t.ToleratesTaint(&taint) }) {
			return "it has the taint " + taint.ToString()
		}
	}
	return ""
}
