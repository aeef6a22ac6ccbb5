package cluster

import (
	"context"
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

const ownConfig = "kubectl config view --minify # and see kubernetes.kubeconfig and kubernetes.context"

func (c *Client) explain(err error) error {
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err // its URL is only noise
	}
	refusal, answered := errors.AsType[*apierrors.StatusError](err)
	if !answered {
		return c.explainSilence(err)
	}
	if refused := c.explainAdmission(refusal); refused != nil {
		return refused
	}
	switch text := err.Error(); {
	case apierrors.IsServiceUnavailable(err), apierrors.IsTimeout(err), apierrors.IsServerTimeout(err):
		return c.explainSilence(err)
	case apierrors.IsTooManyRequests(err): // after client-go has tried again as often as it will
		return fault(api.CodeUnavailable, "kubectl get flowschemas # or start fewer Androids at once", "Kubernetes' API server %s is too busy for the farm's requests: %w", c.Server, err)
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
	case apierrors.IsForbidden(err) && strings.Contains(text, " cannot "):
		return fault(api.CodeRefused, c.GrantRights(), "the farm lacks a permission: %w", err)
	case apierrors.IsInternalError(err):
		return fault(api.CodeUnavailable, "kubectl get --raw '/readyz?verbose'", "Kubernetes' API server has failed: %w", err)
	default:
		return api.Errorf(api.CodeRefused, "Kubernetes refuses: %w", err)
	}
}

// explainSilence words a request that got no answer, or was never sent.
func (c *Client) explainSilence(err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch cause, failed := strings.CutPrefix(err.Error(), "getting credentials: "); {
	case untrusted:
		return fault(api.CodeRefused, ownConfig, "the API server %s is not the one that the kubeconfig trusts: %w", c.Server, err)
	case failed:
		cause, _, _ = strings.Cut(cause, "\n") // a page of advice follows
		return fault(api.CodeUnavailable, ownConfig, "the kubeconfig's program %s gave no credentials (%.300s); it must be on the daemon's PATH, and signed in as the daemon's user", c.plugin, cause)
	case c.plugin != "" && errors.Is(err, context.DeadlineExceeded):
		return fault(api.CodeUnavailable, "kubectl cluster-info", "Kubernetes' API server %s does not answer, or the kubeconfig's program %s waits for a login: %w", c.Server, c.plugin, err)
	}
	return fault(api.CodeUnavailable, "kubectl cluster-info", "Kubernetes' API server %s does not answer: %w", c.Server, err)
}

// explainAdmission words a refusal by one of the cluster's policies, and returns nil for any other.
// It goes by the text: a webhook chooses its own status, which may be any.
func (c *Client) explainAdmission(refusal *apierrors.StatusError) error {
	const webhooks = "kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations"
	exempt := " # and exempt the namespace " + c.Namespace
	switch text := refusal.Error(); {
	case strings.HasPrefix(text, "admission webhook "):
		return fault(api.CodeRefused, webhooks+exempt, "a policy of the cluster forbids it: %s", text)
	case strings.Contains(text, "ValidatingAdmissionPolicy '"):
		return fault(api.CodeRefused, "kubectl get validatingadmissionpolicybindings"+exempt, "a policy of the cluster forbids it: %s", text)
	case strings.Contains(text, "failed calling webhook"):
		return fault(api.CodeUnavailable, webhooks, "a webhook of the cluster does not answer: %w", refusal)
	case strings.Contains(text, "violates PodSecurity"):
		return fault(api.CodeRefused, "kubectl label --overwrite namespace "+c.Namespace+" pod-security.kubernetes.io/enforce=privileged",
			"the namespace %s forbids privileged pods, which Android needs", c.Namespace)
	case strings.Contains(text, "exceeded quota"), strings.Contains(text, "failed quota"):
		return fault(api.CodeOverCapacity, c.Kubectl("edit resourcequota # or stop or remove some Androids"), "the namespace's quota does not allow it: %w", refusal)
	case strings.Contains(text, "status unknown for quota"), strings.Contains(text, "cannot be fulfilled on resourcequotas"):
		return fault(api.CodeUnavailable, c.Kubectl("describe resourcequota # and try again"), "Kubernetes has not yet counted the namespace's quota: %w", refusal)
	case strings.Contains(text, " usage per "), strings.Contains(text, " limit to request ratio per "):
		return fault(api.CodeRefused, c.Kubectl("edit limitrange"), "the namespace's LimitRange does not allow it: %w", refusal)
	}
	return nil
}
