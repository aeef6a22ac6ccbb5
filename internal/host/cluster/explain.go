package cluster

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/superfarm/superfarm/api"
)

// FaultError is a failure of the cluster's, and a line for a shell that mends it or shows more.
type FaultError struct {
	Cause error
	Fix   string
}

func (f *FaultError) Error() string { return f.Cause.Error() + ". Fix: " + f.Fix }
func (f *FaultError) Unwrap() error { return f.Cause }

func fault(code api.Code, fix, format string, args ...any) error {
	return api.Errorf(code, "%w", &FaultError{fmt.Errorf(format, args...), fix})
}

// Kubectl returns a command in the farm's namespace.
func (c *Client) Kubectl(command string) string { return "kubectl -n " + c.Namespace + " " + command }

// GrantRights is the fix for a missing permission.
func (c *Client) GrantRights() string {
	return "helm upgrade --install superfarm deploy/chart -n " + c.Namespace + " --reuse-values # its Role has all that the farm needs"
}

func (c *Client) explain(err error) error {
	const ownConfig = "kubectl config view --minify # and see kubernetes.kubeconfig and kubernetes.context"
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err // its URL is only noise
	}
	refusal, answered := errors.AsType[*apierrors.StatusError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch text := err.Error(); {
	case untrusted:
		return fault(api.CodeRefused, ownConfig, "the API server %s is not the one that the kubeconfig trusts: %w", c.Server, err)
	case !answered, apierrors.IsServiceUnavailable(err), apierrors.IsTimeout(err), apierrors.IsServerTimeout(err), apierrors.IsTooManyRequests(err):
		return fault(api.CodeUnavailable, "kubectl cluster-info", "Kubernetes' API server %s does not answer: %w", c.Server, err)
	case apierrors.IsUnauthorized(err):
		return fault(api.CodeRefused, ownConfig, "the API server %s does not take the kubeconfig's credentials, which may have expired", c.Server)
	case apierrors.IsUnexpectedServerError(err):
		return fault(api.CodeUnavailable, ownConfig, "%s does not answer as Kubernetes' API server does: %.300s", c.Server, text)
	case apierrors.IsNotFound(err) && refusal.ErrStatus.Details != nil && refusal.ErrStatus.Details.Kind == "namespaces":
		return fault(api.CodeRefused, "kubectl create namespace "+c.Namespace, "the cluster has no namespace %s", c.Namespace)
	case apierrors.IsNotFound(err):
		return api.Errorf(api.CodeNotFound, "%w", err)
	case apierrors.IsAlreadyExists(err), apierrors.IsConflict(err):
		return api.Errorf(api.CodeConflict, "%w", err)
	case strings.Contains(text, "violates PodSecurity"):
		return fault(api.CodeRefused, "kubectl label --overwrite namespace "+c.Namespace+" pod-security.kubernetes.io/enforce=privileged",
			"the namespace %s forbids privileged pods, which Android needs", c.Namespace)
	case strings.Contains(text, "exceeded quota"), strings.Contains(text, "failed quota"):
		return fault(api.CodeOverCapacity, c.Kubectl("edit resourcequota # or stop or remove some Androids"), "the namespace's quota does not allow it: %w", err)
	case apierrors.IsForbidden(err) && strings.Contains(text, " cannot "):
		return fault(api.CodeRefused, c.GrantRights(), "the farm lacks a permission: %w", err)
	case apierrors.IsInternalError(err):
		return fault(api.CodeUnavailable, "kubectl get --raw '/readyz?verbose'", "Kubernetes' API server has failed: %w", err)
	default:
		return api.Errorf(api.CodeRefused, "Kubernetes refuses: %w", err)
	}
}
