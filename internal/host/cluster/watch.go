package cluster

import (
	"cmp"
	"context"
	"net/http"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/tools/cache"
)

const byClaim = "claim"

// PodCache is the namespace's pods, as an informer keeps them. They are shared: change none.
type PodCache struct {
	informer  cache.SharedIndexInformer
	namespace string
}

// CanWatch fails as a PodCache would, which only tries again in silence.
func (c *Client) CanWatch(ctx context.Context) error {
	const none = "status.phase=None"
	if _, err := c.Pods.List(ctx, "", none); err != nil {
		return err
	}
	stream, err := c.request(http.MethodGet, c.Pods.path).Param("watch", "true").Param("fieldSelector", none).Stream(ctx)
	if err != nil {
		return cmp.Or(context.Cause(ctx), c.explain(err))
	}
	return stream.Close()
}

// NewPodCache returns a cache that, while it runs, calls changed with each pod that
// has come, changed or gone. By then the cache shows that, or something later.
func (c *Client) NewPodCache(changed func(name string)) (*PodCache, error) {
	informer := cache.NewSharedIndexInformer(cache.NewListWatchFromClient(c.core, "pods", c.Namespace, fields.Everything()), &corev1.Pod{}, 0,
		cache.Indexers{byClaim: func(pod any) ([]string, error) { return ClaimsOf(pod.(*corev1.Pod)), nil }})
	tell := func(pod any) {
		if name, err := cache.DeletionHandlingObjectToName(pod); err == nil {
			changed(name.Name)
		}
	}
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: tell, UpdateFunc: func(_, pod any) { tell(pod) }, DeleteFunc: tell})
	return &PodCache{informer, c.Namespace}, cmp.Or(err, informer.SetTransform(trim))
}

// trim drops the bulk of a pod, which nothing reads.
func trim(object any) (any, error) {
	if pod, ok := object.(*corev1.Pod); ok {
		pod.ManagedFields, pod.Annotations, pod.Spec.InitContainers = nil, nil, nil
	}
	return object, nil
}

// ClaimsOf returns the names of a pod's claims.
func ClaimsOf(pod *corev1.Pod) (names []string) {
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			names = append(names, volume.PersistentVolumeClaim.ClaimName)
		}
	}
	return names
}

// Run keeps the cache up to date until ctx ends.
func (p *PodCache) Run(ctx context.Context) {
	p.informer.RunWithContext(logr.NewContext(ctx, logr.Discard()))
}

// Filled reports whether it has had its first list.
func (p *PodCache) Filled() bool { return p.informer.HasSynced() }

// Get returns the pod with a name, or nil.
func (p *PodCache) Get(name string) *corev1.Pod {
	object, _, _ := p.informer.GetStore().GetByKey(p.namespace + "/" + name) // a store in memory does not fail
	pod, _ := object.(*corev1.Pod)
	return pod
}

// Mounting returns the pods that name a claim.
func (p *PodCache) Mounting(claim string) (pods []*corev1.Pod) {
	objects, _ := p.informer.GetIndexer().ByIndex(byClaim, claim) // the index exists
	for _, object := range objects {
		pods = append(pods, object.(*corev1.Pod))
	}
	return pods
}
