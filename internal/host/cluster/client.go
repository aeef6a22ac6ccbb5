// Package cluster is the farm's client of Kubernetes, whose failures come with their fix.
//
// It takes client-go's REST client and the core types, and not its clientset,
// which would put every API group into sf.
package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // the one auth-provider that kubectl still has
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/retry"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/version"
)

const (
	callTimeout = 15 * time.Second
	// changeTimeout outlasts the 34 seconds that the API server gives a change, and its webhooks.
	changeTimeout = 40 * time.Second
	// maxCalls is how many are under way at once, however many Androids start.
	maxCalls = 32
	// maxKubeconfig is a hundred times one with a dozen clusters.
	maxKubeconfig = 8 << 20
)

// Client reaches one namespace of a cluster. It needs no closing: client-go shares
// its connections within the program, and drops those that stay idle.
type Client struct {
	Namespace string
	// Server is the API server's URL.
	Server string
	// Inside says that this program runs in one of the cluster's pods.
	Inside bool

	Pods    Kind[corev1.Pod]
	Claims  Kind[corev1.PersistentVolumeClaim]
	Secrets Kind[corev1.Secret]
	Events  Kind[corev1.Event]
	Nodes   Kind[corev1.Node]

	core  *rest.RESTClient
	calls *semaphore.Weighted
	// upgrader speaks only HTTP/1.1.
	upgrader http.RoundTripper
	// plugin is the program that the kubeconfig runs for credentials, or "".
	plugin string
}

// Open reads the kubeconfig, and asks the cluster nothing.
func Open(settings config.Kubernetes) (*Client, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules, rules.WarnIfAllMissing = settings.Kubeconfig, nil, false
	paths := rules.GetLoadingPrecedence()
	unusable := func(why any) error {
		return fault(api.CodeRefused, "sf config set kubernetes.kubeconfig PATH", "the kubeconfig %s cannot be used: %.300v", strings.Join(paths, ", "), why)
	}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxKubeconfig) {
			return nil, unusable("it is not a plain file of at most 8 MiB")
		}
	}
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: settings.Context})
	given, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, unusable("it is absent or names no cluster")
	} else if err != nil {
		return nil, unusable(err)
	}
	namespace, _, _ := loader.Namespace() // ClientConfig has met its errors
	raw, _ := loader.RawConfig()
	c := &Client{Namespace: cmp.Or(settings.Namespace, namespace), Server: given.Host, Inside: len(raw.Clusters) == 0, calls: semaphore.NewWeighted(maxCalls)}
	if err := c.connect(given); err != nil {
		return nil, unusable(err)
	}
	in := "/api/v1/namespaces/" + c.Namespace
	c.Pods, c.Claims = Kind[corev1.Pod]{c, in + "/pods"}, Kind[corev1.PersistentVolumeClaim]{c, in + "/persistentvolumeclaims"}
	c.Secrets, c.Events, c.Nodes = Kind[corev1.Secret]{c, in + "/secrets"}, Kind[corev1.Event]{c, in + "/events"}, Kind[corev1.Node]{c, "/api/v1/nodes"}
	return c, nil
}

func (c *Client) connect(given *rest.Config) (err error) {
	scheme := runtime.NewScheme()
	if err := corev1.AddToScheme(scheme); err != nil {
		return err
	}
	given.APIPath, given.GroupVersion, given.NegotiatedSerializer = "/api", &corev1.SchemeGroupVersion, serializer.NewCodecFactory(scheme).WithoutConversion()
	// Waiting for client-go's own limit would run down each call's time.
	given.QPS, given.UserAgent, given.WarningHandler = -1, "superfarm/"+version.Version, rest.NoWarnings{}
	if given.ExecProvider != nil {
		c.plugin, given.ExecProvider.StdinUnavailable = given.ExecProvider.Command, true // nobody watches a daemon's terminal
	}
	transport, err := transportFor(given)
	if err != nil {
		return err
	}
	if c.core, err = rest.RESTClientForConfigAndClient(given, &http.Client{Transport: transport}); err != nil {
		return err
	}
	plain := rest.CopyConfig(given)
	plain.NextProtos = []string{"http/1.1"}
	c.upgrader, err = transportFor(plain)
	return err
}

// call makes a request with a body, unless that is nil, and reads the answer into into, unless that is.
func (c *Client) call(ctx context.Context, request *rest.Request, body, into any) error {
	patience := callTimeout
	if body != nil {
		text, err := json.Marshal(body)
		if err != nil {
			return err
		}
		request.Body(text)
		patience = changeTimeout
	}
	if c.calls.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	defer c.calls.Release(1)
	bounded, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	result := request.Do(bounded)
	err := result.Error()
	if text, _ := result.Raw(); err == nil && into != nil {
		err = json.Unmarshal(text, into)
	}
	if err != nil {
		return cmp.Or(context.Cause(ctx), c.explain(err))
	}
	return nil
}

func (c *Client) request(verb string, path ...string) *rest.Request {
	return c.core.Verb(verb).AbsPath(path...).SetHeader("Content-Type", "application/json")
}

// Kind is the objects of one kind.
type Kind[T any] struct {
	client *Client
	path   string
}

// Get returns the object with a name, or nil if there is none.
func (k Kind[T]) Get(ctx context.Context, name string) (*T, error) {
	found := new(T)
	if err := k.client.call(ctx, k.client.request(http.MethodGet, k.path, name), nil, found); err != nil {
		return nil, unlessGone(err)
	}
	return found, nil
}

// List returns those that match selectors of labels and of fields, which may be empty.
func (k Kind[T]) List(ctx context.Context, labels, fields string) ([]T, error) {
	var list struct{ Items []T }
	err := k.client.call(ctx, k.client.request(http.MethodGet, k.path).Param("labelSelector", labels).Param("fieldSelector", fields), nil, &list)
	return list.Items, err
}

// Create returns the object as the cluster has stored it.
func (k Kind[T]) Create(ctx context.Context, object *T) (*T, error) {
	made := new(T)
	// Of many at once, some lose the race to count themselves in the namespace's quota, and are not stored.
	return made, retry.RetryOnConflict(wait.Backoff{Steps: 7, Duration: 20 * time.Millisecond, Factor: 2, Jitter: 1}, func() error {
		return k.client.call(ctx, k.client.request(http.MethodPost, k.path), object, made)
	})
}

// Merge applies a JSON merge patch.
func (k Kind[T]) Merge(ctx context.Context, name string, patch any) error {
	return k.client.call(ctx, k.client.request(http.MethodPatch, k.path, name).SetHeader("Content-Type", string(types.MergePatchType)), patch, nil)
}

// Delete asks for the end of an object, if it exists and, unless uid is empty, is
// still that one. It never forces: a pod stays until its node has stopped it.
func (k Kind[T]) Delete(ctx context.Context, name string, uid types.UID) error {
	var options metav1.DeleteOptions
	if uid != "" {
		options.Preconditions = &metav1.Preconditions{UID: &uid}
	}
	return unlessGone(k.client.call(ctx, k.client.request(http.MethodDelete, k.path, name), options, nil))
}

func unlessGone(err error) error {
	if apierrors.IsNotFound(err) && api.CodeOf(err) == api.CodeNotFound {
		return nil
	}
	return err
}
