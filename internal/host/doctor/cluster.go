package doctor

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/host/cluster"
	"github.com/superfarm/superfarm/internal/platform/config"
)

const (
	// oldestMinor is the first Kubernetes 1.x with both native sidecars and the chart's admission policy.
	oldestMinor = 30
	// clusterTimeout bounds all the questions of one report.
	clusterTimeout = 20 * time.Second
)

// clusterExam holds what the cluster's checks look at.
type clusterExam struct {
	ctx context.Context
	cfg *config.Config
	// Client is nil until the API server has answered.
	*cluster.Client
}

// clusterChecks returns none for a farm that has nothing to do with Kubernetes.
func clusterChecks(ctx context.Context, cfg *config.Config) group {
	if cfg.Kubernetes.SidecarImage == "" && cfg.Android.Runtime != api.RuntimeKubernetes {
		return group{}
	}
	c := &clusterExam{ctx: ctx, cfg: cfg}
	reached := func(judge func() verdict) func(*exam) verdict {
		return func(*exam) verdict {
			if c.Client == nil {
				return skip("the cluster was not reached")
			}
			return judge()
		}
	}
	return group{"Kubernetes", []check{
		{"cluster_api", "API server", api.NeedCluster, func(*exam) verdict { return c.server() }},
		{"cluster_rights", "Permissions", api.NeedCluster, reached(c.rights)},
		{"cluster_admission", "Privileged pods", api.NeedCluster, reached(c.admission)},
		{"cluster_storage", "Storage class", api.NeedCluster, reached(c.storage)},
		{"cluster_nodes", "Nodes", api.NeedCluster, reached(c.nodes)},
	}}
}

func clusterFailure(err error) verdict {
	if f, ok := errors.AsType[*cluster.FaultError](err); ok {
		return fail(f.Fix, "%v", f.Cause)
	}
	return fail("kubectl cluster-info", "%v", err)
}

func (c *clusterExam) server() verdict {
	if c.cfg.Kubernetes.SidecarImage == "" {
		return fail("sf config set kubernetes.sidecar_image IMAGE # built from deploy/images", "pods need an image of the sidecar, and none is set")
	}
	client, err := cluster.Open(c.cfg.Kubernetes)
	if err != nil {
		return clusterFailure(err)
	}
	version, err := client.Version(c.ctx)
	if err != nil {
		return clusterFailure(err)
	}
	c.Client = client
	if minor, _ := strconv.Atoi(strings.TrimSuffix(version.Minor, "+")); version.Major == "1" && minor < oldestMinor {
		return fail("kubectl version # and upgrade the cluster", "Kubernetes %s is too old; the farm needs 1.%d", version.GitVersion, oldestMinor)
	}
	return ok("Kubernetes %s at %s, in the namespace %s", version.GitVersion, c.Server, c.Namespace)
}

func (c *clusterExam) rights() verdict {
	switch lacking, err := c.Lacking(c.ctx, c.Relays(c.cfg.Kubernetes.Connect)); {
	case err != nil:
		return clusterFailure(err)
	case len(lacking) > 0:
		return fail(c.GrantRights(), "the farm may not %s", strings.Join(lacking, ", "))
	}
	return ok("the farm has all that it needs")
}

// admission has the cluster judge a pod as large and as privileged as an Android's.
func (c *clusterExam) admission() verdict {
	settings := c.cfg.Kubernetes
	err := c.Admit(c.ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{GenerateName: "sf-doctor-"}, Spec: corev1.PodSpec{
		InitContainers: []corev1.Container{{
			Name: "net", Image: settings.SidecarImage, RestartPolicy: new(corev1.ContainerRestartPolicyAlways), Resources: cluster.HelperNeeds(),
		}},
		Containers: []corev1.Container{{
			Name: "android", Image: settings.SidecarImage, SecurityContext: &corev1.SecurityContext{Privileged: new(true)},
			Resources: cluster.AndroidNeeds(c.cfg.Resources, settings.CPURequestPercent, cluster.GPUFor(c.cfg.GPU.Mode, settings)),
		}},
	}})
	if err == nil {
		return ok("the namespace admits one more")
	}
	v := clusterFailure(err)
	if api.CodeOf(err) == api.CodeOverCapacity { // those that run are none the worse
		v.status = api.CheckWarn
	}
	return v
}

func (c *clusterExam) storage() verdict {
	switch class, err := c.StorageClass(c.ctx, c.cfg.Kubernetes.StorageClass); {
	case apierrors.IsForbidden(err):
		return skip("the farm may not list storage classes")
	case err != nil:
		return clusterFailure(err)
	default:
		return ok("claims of %d GiB, of the class %s", c.cfg.Kubernetes.VolumeGB, class)
	}
}

func (c *clusterExam) nodes() verdict {
	capacity, err := c.Capacity(c.ctx, c.cfg)
	if apierrors.IsForbidden(err) {
		return skip("the farm may not list nodes")
	} else if err != nil {
		return clusterFailure(err)
	}
	var unfit []string
	for _, node := range capacity.Nodes {
		if node.Unfit != "" {
			unfit = append(unfit, node.Name+": "+node.Unfit)
		}
	}
	const shown = 3
	why := strings.Join(unfit[:min(len(unfit), shown)], "; ")
	switch fit := len(capacity.Nodes) - len(unfit); {
	case fit == 0:
		return fail("kubectl get nodes -L "+cluster.LabelFit+" # the chart's DaemonSet sets that label", "no node takes Androids (%s)", why)
	case capacity.Estimate == 0:
		return fail("sf host capacity", "no node is large enough for an Android")
	default:
		return ok("%d of %d take Androids, about %d in all", fit, len(capacity.Nodes), capacity.Estimate)
	}
}

// ClusterCapacity returns that of the farm's cluster, or nil if it has none.
func ClusterCapacity(ctx context.Context, cfg *config.Config) *api.ClusterCapacity {
	if cfg.Kubernetes.SidecarImage == "" {
		return nil
	}
	var capacity api.ClusterCapacity
	client, err := cluster.Open(cfg.Kubernetes)
	if err == nil {
		capacity, err = client.Capacity(ctx, cfg)
	}
	if err != nil {
		capacity.Error = err.Error()
	}
	return &capacity
}
