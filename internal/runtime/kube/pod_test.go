package kube

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/runtime"
	"github.com/superfarm/superfarm/lab"
)

func TestAPodHasNoTokenAndItsSidecarFourCapabilities(t *testing.T) {
	key, err := adb.GenerateKey()
	lab.Check(t, err)
	for _, ipv6 := range []bool{false, true} {
		var w wish
		w.Net.IPv6 = ipv6
		pod := androidPod(runtime.Plan{ID: 1, UID: "0123456789abcdef"}, w, new(corev1.PersistentVolumeClaim), key.Public(), config.Default().Kubernetes).Spec
		if token := pod.AutomountServiceAccountToken; token == nil || *token || pod.HostNetwork || pod.HostPID || pod.HostIPC {
			t.Errorf("with IPv6 %v the pod is %+v", ipv6, pod)
		}
		// The sidecar comes first, or Android would start before its firewall.
		net := pod.InitContainers[0]
		rights := net.SecurityContext
		if net.Name != roleNet || !*rights.ReadOnlyRootFilesystem || (rights.Privileged != nil) != ipv6 {
			t.Fatalf("with IPv6 %v the first container is %+v", ipv6, net)
		}
		if c := rights.Capabilities; !ipv6 && fmt.Sprint(c.Drop, slices.Sorted(slices.Values(c.Add))) != "[ALL] [NET_ADMIN NET_BIND_SERVICE NET_RAW SYS_ADMIN]" {
			t.Errorf("the sidecar has %+v", c)
		}
	}
}
