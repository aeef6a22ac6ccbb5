package kube

import (
	"context"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/superfarm/superfarm/internal/host/cluster"
)

// warnings returns what only events tell: why a pod's claim has no volume, or else why its node cannot set it up.
func (l *link) warnings(ctx context.Context, pod *corev1.Pod, since time.Time) string {
	about := func(uid types.UID) []corev1.Event {
		events, _ := l.Events.List(ctx, "", "involvedObject.uid="+string(uid)) // the wait goes on without them
		return events
	}
	claims := cluster.ClaimsOf(pod)
	if pod.Spec.NodeName != "" || len(claims) == 0 {
		return podWarning(about(pod.UID), since)
	}
	if claim, _ := l.Claims.Get(ctx, claims[0]); claim != nil && claim.Spec.VolumeName == "" {
		return claimWarning(about(claim.UID))
	}
	return ""
}

func podWarning(events []corev1.Event, since time.Time) string {
	var last corev1.Event
	for _, event := range events {
		// The kubelet repeats a complaint every two minutes or so, and any later event means progress.
		// That another node still has the volume is said only once.
		holds := event.LastTimestamp.After(since.Add(-3*time.Minute)) || strings.HasSuffix(event.Reason, "AttachVolume")
		// After the reason why an image was not pulled, it sends the bare name of the error.
		if holds && !strings.HasPrefix(event.Message, "Error: ") && !event.LastTimestamp.Before(&last.LastTimestamp) {
			last = event
		}
	}
	if last.Type != corev1.EventTypeWarning {
		return ""
	}
	return reason(last.Reason, last.Message)
}

// claimWarning is for a claim with no volume. A later event means no progress here:
// Kubernetes goes on saying that it waits for a driver, while that fails ever more rarely.
func claimWarning(events []corev1.Event) string {
	var failure, request corev1.Event
	taken := false
	for _, event := range events {
		switch {
		case event.Reason == "ExternalProvisioning":
			request = event
		case event.Reason == "Provisioning":
			taken = true
		case (event.Type == corev1.EventTypeWarning || event.Reason == "FailedBinding") && !event.LastTimestamp.Before(&failure.LastTimestamp):
			failure = event
		}
	}
	if failure.Reason == "" && !taken { // as when the class's driver is not installed
		failure = request
	}
	return reason(failure.Reason, failure.Message)
}
