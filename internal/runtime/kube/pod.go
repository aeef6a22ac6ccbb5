package kube

import (
	"cmp"
	"crypto/rand"
	"net/netip"
	"path"
	"strconv"
	"strings"

	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/redroid"
	"github.com/superfarm/superfarm/internal/host/cluster"
	"github.com/superfarm/superfarm/internal/network/exit"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/runtime"
	"github.com/superfarm/superfarm/internal/runtime/kube/inpod"
	"github.com/superfarm/superfarm/internal/runtime/pair"
)

// The labels of all that the farm makes.
const (
	labelManager  = "app.kubernetes.io/managed-by"
	labelRole     = "io.superfarm.role"
	labelUID      = "io.superfarm.uid"      // of an Android or a snapshot
	labelInstance = "io.superfarm.instance" // an Android's id
	labelFarm     = "io.superfarm.farm"     // on a pod: the authority that it obeys
	labelSecret   = "io.superfarm.secret"   // what ends the name of a pod's Secret
	labelPlan     = "io.superfarm.plan"     // the digest of a wish
)

// A role is what a container, a pod or a claim is for.
const (
	roleAndroid  = "android"
	roleNet      = "net"
	rolePrepare  = "prepare"
	roleTool     = "tool"
	roleData     = "data"
	roleSnapshot = "snapshot"
)

// The keys of a pod's Secret.
const (
	keyBoot   = "boot"
	keyConfig = "config"
)

// wish is all that an Android's owner decides about its pod. A new field must be omitzero.
type wish struct {
	pair.Wish
	Net         exit.Want         `json:"net"`
	Nodes       map[string]string `json:"nodes"`
	Tolerations []string          `json:"tolerations,omitempty"`
	CPUPercent  int               `json:"cpu_percent"`
	GPU         string            `json:"gpu,omitzero"`
	GPUNode     string            `json:"gpu_node,omitzero"`
}

func wishFor(plan runtime.Plan, cfg *config.Config) wish {
	spec, settings := plan.Spec, cfg.Kubernetes
	return wish{
		Wish: pair.WishFor(plan, cfg), Net: exit.Wanted(spec.Network, cfg.Network),
		Nodes: config.Labels(settings.NodeSelector, spec.NodeSelector), Tolerations: settings.Tolerations,
		CPUPercent: settings.CPURequestPercent, GPU: cluster.GPUFor(cmp.Or(spec.GPUMode, cfg.GPU.Mode), settings), GPUNode: spec.GPUNode,
	}
}

func (w wish) boot() redroid.Boot {
	boot := w.Boot()
	boot.DNS, boot.GPUNode = []netip.Addr{sidecar.RouterAddr}, w.GPUNode
	if w.GPU != "" {
		boot.GPUMode = redroid.GPUHost
	}
	return boot
}

func labelsFor(role, uid string, android int) map[string]string {
	labels := map[string]string{labelManager: "superfarm", labelRole: role, labelUID: uid}
	if android != 0 {
		labels[labelInstance] = strconv.Itoa(android)
	}
	return labels
}

// basePod returns a pod on a claim, with no containers yet and no credentials for the cluster.
func basePod(name string, labels map[string]string, claim string, settings config.Kubernetes) *corev1.Pod {
	labels[labelSecret] = strings.ToLower(rand.Text()[:8])
	// A mesh's proxy would have its network taken from under it.
	labels["sidecar.istio.io/inject"], labels["istio.io/dataplane-mode"] = "false", "none"
	// Karpenter, unlike the cluster autoscaler, would evict a pod that has no controller to save a node.
	annotations := map[string]string{"linkerd.io/inject": "disabled", "karpenter.sh/do-not-disrupt": "true"}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels, Annotations: annotations}, Spec: corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever, AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false),
		// Android's init ignores SIGTERM. 0 would be a forced deletion, which does not wait for the node.
		TerminationGracePeriodSeconds: new(int64(1)),
		Tolerations:                   cluster.Tolerations(settings.Tolerations),
		Volumes: []corev1.Volume{
			{Name: roleData, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}}},
		},
	}}
	for _, secret := range settings.PullSecrets {
		pod.Spec.ImagePullSecrets = append(pod.Spec.ImagePullSecrets, corev1.LocalObjectReference{Name: secret})
	}
	return pod
}

// secretOf returns the name of a pod's Secret. No two pods share one, or a kubelet
// could give the later the network of the earlier from its cache.
func secretOf(pod *corev1.Pod) string { return pod.Name + "-" + pod.Labels[labelSecret] }

// helper returns a container of the sidecar's image that has its identity from a pod's Secret.
func helper(role string, pod *corev1.Pod, settings config.Kubernetes, args ...string) corev1.Container {
	return corev1.Container{
		Name: role, Image: settings.SidecarImage, Command: append([]string{inpod.Program}, args...), Resources: cluster.HelperNeeds(),
		Env: []corev1.EnvVar{{Name: sidecar.BootEnv, ValueFrom: &corev1.EnvVarSource{
			SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: secretOf(pod)}, Key: keyBoot},
		}}},
		SecurityContext:          &corev1.SecurityContext{RunAsUser: new(int64(0)), ReadOnlyRootFilesystem: new(true)},
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
}

func emptyDir(name string, medium corev1.StorageMedium) corev1.Volume {
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: medium}}}
}

// androidPod returns the pod of an Android. The kubelet starts its containers in
// this order, and none before the sidecar's firewall stands.
func androidPod(plan runtime.Plan, w wish, claim *corev1.PersistentVolumeClaim, key *adb.PublicKey, settings config.Kubernetes) *corev1.Pod {
	const tun, lent = "/dev/net/tun", "lent"
	pod := basePod(podName(plan), labelsFor(roleAndroid, plan.UID, plan.ID), claim.Name, settings)
	pod.Labels[labelPlan] = pair.Digest(w)
	spec, lentMount := &pod.Spec, corev1.VolumeMount{Name: lent, MountPath: inpod.Lent}
	spec.NodeSelector = w.Nodes
	spec.DNSPolicy, spec.DNSConfig = corev1.DNSNone, &corev1.PodDNSConfig{Nameservers: []string{sidecar.RouterAddr.String()}}
	spec.Volumes = append(spec.Volumes, emptyDir(lent, ""), emptyDir("run", corev1.StorageMediumMemory),
		corev1.Volume{Name: "tun", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: tun, Type: new(corev1.HostPathCharDev)}}},
		corev1.Volume{Name: keyConfig, VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{
			SecretName: secretOf(pod), DefaultMode: new(int32(0o400)), Items: []corev1.KeyToPath{{Key: keyConfig, Path: path.Base(sidecar.ConfigFile)}},
		}}})

	net := helper(roleNet, pod, settings, sidecar.Command)
	net.RestartPolicy = new(corev1.ContainerRestartPolicyAlways) // which is what makes it a sidecar
	net.VolumeMounts = []corev1.VolumeMount{
		lentMount, {Name: "run", MountPath: "/run"}, {Name: "tun", MountPath: tun}, {Name: keyConfig, MountPath: path.Dir(sidecar.ConfigFile), ReadOnly: true},
	}
	net.Lifecycle = &corev1.Lifecycle{PostStart: &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{inpod.Program, inpod.Command, inpod.Lend}}}}
	// By exec: the port takes no caller but the daemon.
	net.StartupProbe = &corev1.Probe{
		ProbeHandler:  corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{inpod.Program, inpod.Command, inpod.Ready}}},
		PeriodSeconds: 1, TimeoutSeconds: 10, FailureThreshold: 120,
	}
	if w.Net.IPv6 { // forwarding it can only be turned on through /proc/sys
		net.SecurityContext.Privileged = new(true)
	} else {
		net.SecurityContext.Capabilities = &corev1.Capabilities{
			Drop: []corev1.Capability{"ALL"}, Add: []corev1.Capability{"NET_ADMIN", "SYS_ADMIN", "NET_BIND_SERVICE", "NET_RAW"},
		}
	}

	// Kubernetes cannot copy a file into a container, so the lent sf writes those that are then mounted over the image's.
	image := qualified(cmp.Or(w.Image, w.Source.Tag, w.Source.Base))
	prepare := corev1.Container{
		Name: rolePrepare, Image: image, Command: []string{inpod.Lent + inpod.Program, inpod.Command, inpod.Prepare},
		Env: []corev1.EnvVar{{Name: inpod.KeyEnv, Value: literal(key.String())}}, VolumeMounts: []corev1.VolumeMount{lentMount},
		Resources: cluster.HelperNeeds(), TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		SecurityContext: &corev1.SecurityContext{Privileged: new(true)},
	}
	android := corev1.Container{
		Name: roleAndroid, Image: image, SecurityContext: &corev1.SecurityContext{Privileged: new(true)},
		Resources: cluster.AndroidNeeds(w.Resources, w.CPUPercent, w.GPU), VolumeMounts: []corev1.VolumeMount{dataMount(claim, "/data")},
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
	for _, arg := range w.boot().Args() {
		android.Args = append(android.Args, literal(arg))
	}
	for _, file := range inpod.Prepared() {
		android.VolumeMounts = append(android.VolumeMounts, corev1.VolumeMount{Name: lent, SubPath: file[1:], MountPath: file})
	}
	spec.InitContainers, spec.Containers = []corev1.Container{net, prepare}, []corev1.Container{android}
	return pod
}

// qualified gives an image's name the registry that Docker would. CRI-O refuses to guess it.
func qualified(image string) string {
	if named, err := reference.ParseNormalizedNamed(image); err == nil {
		return named.String()
	}
	return image // the kubelet says what is wrong with it
}

// literal keeps the kubelet from reading $(NAME) in a text as a variable.
func literal(text string) string { return strings.ReplaceAll(text, "$", "$$") }

// dataMount mounts the /data that a claim holds. On the farm's own that is a
// folder, since a new filesystem is not empty: it has lost+found.
func dataMount(claim *corev1.PersistentVolumeClaim, at string) corev1.VolumeMount {
	mount := corev1.VolumeMount{Name: roleData, MountPath: at}
	if claim.Labels[labelUID] != "" {
		mount.SubPath = roleData
	}
	return mount
}
