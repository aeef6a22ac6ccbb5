package cluster

import (
	"context"
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"

	"github.com/superfarm/superfarm/api"
)

// NoClass is the value of kubernetes.storage_class for volumes that have no class.
const NoClass = "none"

// Version returns the API server's.
func (c *Client) Version(ctx context.Context) (info version.Info, err error) {
	err = c.call(ctx, c.request(http.MethodGet, "/version"), nil, &info)
	return info, err
}

// rights are all that the farm must be allowed in its namespace. It cannot read a Secret, not even its own.
var rights = []string{
	"get pods", "list pods", "watch pods", "create pods", "delete pods",
	"get persistentvolumeclaims", "list persistentvolumeclaims", "create persistentvolumeclaims", "delete persistentvolumeclaims",
	"create secrets", "list events",
}

// Lacking returns the rights that the farm needs and does not have, each as a verb and a resource.
func (c *Client) Lacking(ctx context.Context, relayed bool) (lacking []string, err error) {
	needed := rights
	if relayed {
		needed = append(slices.Clip(needed), "get pods/proxy")
	}
	for _, right := range needed {
		verb, resource, _ := strings.Cut(right, " ")
		resource, part, _ := strings.Cut(resource, "/")
		asked := map[string]string{"namespace": c.Namespace, "verb": verb, "resource": resource, "subresource": part}
		var review struct{ Status struct{ Allowed bool } }
		request := c.request(http.MethodPost, "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews")
		if err := c.call(ctx, request, map[string]any{"spec": map[string]any{"resourceAttributes": asked}}, &review); err != nil {
			return nil, err
		}
		if !review.Status.Allowed {
			lacking = append(lacking, right)
		}
	}
	return lacking, nil
}

// Relays reports whether the setting kubernetes.connect means Relay.
func (c *Client) Relays(setting string) bool {
	return setting == "api" || setting == "auto" && !c.Inside
}

func isDefault(class metav1.PartialObjectMetadata) bool {
	return class.Annotations["storageclass.kubernetes.io/is-default-class"] == "true" || class.Annotations["storageclass.beta.kubernetes.io/is-default-class"] == "true"
}

// StorageClass returns the class that a new claim gets under the setting
// kubernetes.storage_class. Its error is one that apierrors.IsForbidden knows if
// the farm may not look.
func (c *Client) StorageClass(ctx context.Context, setting string) (string, error) {
	if setting == NoClass {
		return setting, nil
	}
	classes, err := Kind[metav1.PartialObjectMetadata]{c, "/apis/storage.k8s.io/v1/storageclasses"}.List(ctx, "", "")
	if err != nil {
		return "", err
	}
	// Of several defaults, Kubernetes takes the newest.
	slices.SortStableFunc(classes, func(a, b metav1.PartialObjectMetadata) int {
		return b.CreationTimestamp.Compare(a.CreationTimestamp.Time)
	})
	var names []string
	for _, class := range classes {
		if class.Name == setting || setting == "" && isDefault(class) {
			return class.Name, nil
		}
		names = append(names, class.Name)
	}
	switch fix := "sf config set kubernetes.storage_class "; {
	case len(names) == 0:
		return "", fault(api.CodeRefused, fix+NoClass+" # for volumes made by hand; or install a provisioner", "the cluster has no storage class")
	case setting == "":
		return "", fault(api.CodeRefused, fix+names[0], "the cluster has no default storage class, only %s", strings.Join(names, ", "))
	default:
		return "", fault(api.CodeRefused, fix+names[0], "the cluster has no storage class %s, only %s", setting, strings.Join(names, ", "))
	}
}
