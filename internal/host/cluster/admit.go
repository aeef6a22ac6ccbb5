package cluster

import (
	"context"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/superfarm/superfarm/api"
)

// Admit has the cluster judge a pod, and stores nothing. It also refuses one that
// would be given an fsGroup: the kubelet hands every file of its claim to that group
// before any container starts, and Android's data cannot be put right afterwards.
func (c *Client) Admit(ctx context.Context, pod *corev1.Pod) error {
	var admitted corev1.Pod
	if err := c.call(ctx, c.request(http.MethodPost, c.Pods.path).Param("dryRun", metav1.DryRunAll), pod, &admitted); err != nil {
		return err
	}
	if rights := admitted.Spec.SecurityContext; rights != nil && rights.FSGroup != nil {
		return fault(api.CodeRefused, "kubectl get mutatingwebhookconfigurations # and exempt the namespace "+c.Namespace+" from that policy",
			"a policy of the cluster gives pods the fsGroup %d, which would change the group and mode of every file in an Android's data", *rights.FSGroup)
	}
	return nil
}
