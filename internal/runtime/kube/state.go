package kube

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/superfarm/superfarm/internal/android/redroid"
	"github.com/superfarm/superfarm/internal/platform/excerpt"
	"github.com/superfarm/superfarm/internal/runtime"
)

func condition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	if i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind }); i >= 0 {
		return pod.Status.Conditions[i]
	}
	return corev1.PodCondition{}
}

func containers(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

func container(pod *corev1.Pod, name string) corev1.ContainerStatus {
	for _, c := range containers(pod) {
		if c.Name == name {
			return c
		}
	}
	return corev1.ContainerStatus{}
}

// lost reports whether Kubernetes no longer hears from the node of a pod, which may
// be nil. A kubelet sets these two conditions together, and the controller of nodes
// only the first. So it takes no right to read nodes. A kubelet parts them only for
// a readiness gate, which a webhook may have added, and then says so.
func lost(pod *corev1.Pod) bool {
	if pod == nil {
		return false
	}
	ready := condition(pod, corev1.PodReady)
	return ready.Status == corev1.ConditionFalse && ready.Reason != "ReadinessGatesNotReady" && condition(pod, corev1.ContainersReady).Status == corev1.ConditionTrue
}

func lostNode(pod *corev1.Pod) string {
	return fmt.Sprintf("its node %s is lost, and may still be writing to its volume, so it waits for that to come back; "+
		"if the machine is off for good, `kubectl delete node %[1]s` lets it go", pod.Spec.NodeName)
}

// ended reports whether a pod runs nothing, and never will again.
func ended(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
}

// death returns runtime.ErrDied and the reason if a pod, which may be nil, is of no
// more use. Booted says that its Android has.
func death(pod *corev1.Pod, booted bool) error {
	died := func(format string, args ...any) error {
		return fmt.Errorf("%w: %s", runtime.ErrDied, fmt.Sprintf(format, args...))
	}
	if pod == nil {
		return died("its pod was deleted from outside the farm")
	}
	android, net, prepare := container(pod, roleAndroid).State.Terminated, container(pod, roleNet), container(pod, rolePrepare).State.Terminated
	switch disruption, added := condition(pod, corev1.DisruptionTarget), failedAddition(pod); {
	case pod.Status.Reason != "" && ended(pod):
		return died("Kubernetes ended its pod: %s", reason(pod.Status.Reason, pod.Status.Message))
	case disruption.Status == corev1.ConditionTrue && (ended(pod) || pod.DeletionTimestamp != nil):
		return died("Kubernetes ended its pod: %s", reason(disruption.Reason, disruption.Message))
	case pod.DeletionTimestamp != nil:
		return death(nil, booted)
	case android != nil && android.ExitCode == redroid.ExitReboot && booted:
		return fmt.Errorf("%w: it was told to reboot", runtime.ErrRebooted)
	case android != nil && android.Reason == "StartError":
		return died("its container could not start: %s", plain(android.Message))
	case android != nil:
		return died("%s", redroid.ExplainExit(int(android.ExitCode), android.Reason == "OOMKilled", android.Message))
	case prepare != nil && prepare.ExitCode != 0:
		return died("its image could not be prepared: %s", lastWords(prepare))
	case added != nil:
		return died("the container %s, which the cluster added to its pod, failed: %s", added.Name, lastWords(added.State.Terminated))
	case net.RestartCount > 0 || net.State.Terminated != nil:
		return died("its network sidecar ended, which cut it off: %s", lastWords(cmp.Or(net.LastTerminationState.Terminated, net.State.Terminated)))
	case ended(pod):
		return died("its pod has ended: %s", lastWords(container(pod, roleTool).State.Terminated))
	}
	return nil
}

// failedAddition returns the init container of a webhook's that has kept a pod from starting, or nil.
func failedAddition(pod *corev1.Pod) *corev1.ContainerStatus {
	if container(pod, roleTool).State.Terminated != nil || container(pod, roleNet).RestartCount > 0 { // the others were only stopped after that
		return nil
	}
	for _, c := range pod.Status.InitContainerStatuses {
		if end := c.State.Terminated; ended(pod) && c.Name != roleNet && c.Name != rolePrepare && end != nil && end.ExitCode != 0 {
			return &c
		}
	}
	return nil
}

// holdup returns Kubernetes' own reason why a pod has not started, if its status
// has one, and whether waiting cannot help.
func holdup(pod *corev1.Pod) (why string, final bool) {
	if c := condition(pod, corev1.PodScheduled); c.Status == corev1.ConditionFalse {
		// What follows its first sentence is about making room, and only repeats it.
		message, _, _ := strings.Cut(c.Message, ". ")
		return reason(c.Reason, message), false
	}
	for _, c := range containers(pod) {
		if w := c.State.Waiting; w != nil && !slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, w.Reason) {
			return reason(w.Reason, w.Message), w.Reason == "InvalidImageName" || w.Reason == "ErrImageNeverPull"
		}
	}
	return "", false
}

func reason(name, message string) string {
	return strings.TrimSuffix(name+": "+strings.TrimSuffix(plain(message), "."), ": ")
}

// lastWords words the end of a container, which may be nil. The message is the end of its log.
func lastWords(end *corev1.ContainerStateTerminated) string {
	if end == nil {
		return "Kubernetes does not say why"
	}
	log := strings.TrimSpace(end.Message)
	return reason(fmt.Sprintf("%s (exit code %d)", end.Reason, end.ExitCode), log[strings.LastIndexByte(log, '\n')+1:])
}

// plain makes one short line of the cluster's text.
func plain(text string) string {
	return fmt.Sprintf("%.500s", excerpt.OneLine(text))
}
