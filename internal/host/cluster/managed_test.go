package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/lab"
)

func refuse(w http.ResponseWriter, status metav1.Status) {
	status.Kind, status.APIVersion, status.Status = "Status", "v1", metav1.StatusFailure
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(int(status.Code))
	_ = json.NewEncoder(w).Encode(status)
}

func TestACreateThatLosesTheRaceForTheQuotaIsSentAgain(t *testing.T) {
	for first, want := range map[*apierrors.StatusError]api.Code{
		apierrors.NewConflict(corev1.Resource("resourcequotas"), "all", errors.New("the object has been modified")): "",
		apierrors.NewAlreadyExists(corev1.Resource("pods"), "p"):                                                    api.CodeConflict,
	} {
		var calls atomic.Int32
		c := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if calls.Add(1) <= 2 {
				refuse(w, first.ErrStatus)
			} else {
				_, _ = io.Copy(w, r.Body)
			}
		})
		made, err := c.Pods.Create(t.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "p"}})
		if api.CodeOf(err) != want || (made.Name == "p") != (want == "") {
			t.Errorf("after %v: made %q, %v", first, made.Name, err)
		}
	}
}

func TestARefusalNamesWhoRefused(t *testing.T) {
	for _, c := range []struct {
		status       int32
		message, fix string
		code         api.Code
	}{
		{403, `admission webhook "a.example.com" denied the request: pods cannot be privileged`, "exempt the namespace farm", api.CodeRefused},
		{404, `admission webhook "a.example.com" denied the request: no such team`, "exempt the namespace farm", api.CodeRefused},
		{422, `pods "p" is forbidden: ValidatingAdmissionPolicy 'a' with binding 'b' denied request: no`, "validatingadmissionpolicybindings", api.CodeRefused},
		{500, `Internal error occurred: failed calling webhook "a.example.com": context deadline exceeded`, "mutatingwebhookconfigurations", api.CodeUnavailable},
		{403, `pods "p" is forbidden: status unknown for quota: all, resources: pods`, "try again", api.CodeUnavailable},
		{403, `pods "p" is forbidden: exceeded quota: all, requested: pods=1`, "edit resourcequota", api.CodeOverCapacity},
		{403, `pods "p" is forbidden: minimum cpu usage per Container is 100m, but request is 20m`, "edit limitrange", api.CodeRefused},
		{403, `pods is forbidden: User "u" cannot delete resource "pods" in API group "" in the namespace "farm"`, "helm upgrade", api.CodeRefused},
		{429, `Too many requests, please try again later.`, "start fewer", api.CodeUnavailable},
	} {
		client := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			refuse(w, metav1.Status{Code: c.status, Message: c.message})
		})
		err := client.Pods.Delete(t.Context(), "p", "")
		if f, ok := errors.AsType[*FaultError](err); !ok || api.CodeOf(err) != c.code || !strings.Contains(f.Fix, c.fix) || !strings.Contains(err.Error(), c.message) {
			t.Errorf("%s: got %s, %v", c.message, api.CodeOf(err), err)
		}
	}
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestAChangeWaitsAsLongAsItsWebhooksMayTake(t *testing.T) {
	c, began := open(t, kubeconfigOf("https://127.0.0.1:1")), time.Now()
	var deadline time.Time
	c.core.Client.Transport = transportFunc(func(r *http.Request) (*http.Response, error) {
		deadline, _ = r.Context().Deadline()
		return nil, errors.ErrUnsupported
	})
	if _, err := c.Pods.Create(t.Context(), new(corev1.Pod)); !errors.Is(err, errors.ErrUnsupported) || deadline.Sub(began) <= 34*time.Second {
		t.Errorf("it waits %s (%v)", deadline.Sub(began), err)
	}
}

func TestAPodThatWouldGetAnFSGroupIsRefused(t *testing.T) {
	for added, refused := range map[string]bool{`{}`: false, `{"fsGroup": 2000}`: true} {
		c := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.FormValue("dryRun") != "All" {
				t.Error("the pod would be stored")
			}
			_, _ = io.WriteString(w, `{"spec": {"securityContext": `+added+`}}`)
		})
		if err := c.Admit(t.Context(), new(corev1.Pod)); (err != nil) != refused || refused && !strings.Contains(err.Error(), "fsGroup 2000") {
			t.Errorf("with %s: %v", added, err)
		}
	}
}

func TestTheDefaultClassIsTheOneThatKubernetesTakes(t *testing.T) {
	c := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"items": [
			{"metadata": {"name": "a", "creationTimestamp": "2024-01-01T00:00:00Z", "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}},
			{"metadata": {"name": "b", "creationTimestamp": "2025-01-01T00:00:00Z", "annotations": {"storageclass.beta.kubernetes.io/is-default-class": "true"}}},
			{"metadata": {"name": "c", "creationTimestamp": "2026-01-01T00:00:00Z"}}]}`)
	})
	if class, err := c.StorageClass(t.Context(), ""); class != "b" {
		t.Errorf("got %q, %v", class, err)
	}
}

func openAs(t *testing.T, user string) *Client {
	t.Helper()
	return open(t, kubeconfigOf("https://127.0.0.1:1")+"    user: u\nusers:\n- name: u\n  user: "+user+"\n")
}

func TestAKubeconfigMayHaveAnOIDCProvider(t *testing.T) {
	c := openAs(t, `{auth-provider: {name: oidc, config: {idp-issuer-url: "https://127.0.0.1:1", client-id: sf}}}`)
	if _, err := c.Version(t.Context()); err == nil || !strings.Contains(err.Error(), "id-token") {
		t.Errorf("got %v", err)
	}
}

func TestAProgramForCredentialsIsNamedAndNotWaitedFor(t *testing.T) {
	const program = "{exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: "
	_, err := openAs(t, program+"no-such-login}}").Version(t.Context())
	if err == nil || !strings.Contains(err.Error(), "program no-such-login gave no credentials") || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %v", err)
	}
	if runtime.GOOS == "windows" {
		return
	}

	// This one waits until the test has ended. It opens the pipe only once it runs.
	dir := t.TempDir()
	lab.Sh(t, dir, "mkfifo pipe")
	c := openAs(t, program+"cat, args: ['"+filepath.Join(dir, "pipe")+"']}}")
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		_, err := c.Version(ctx)
		ended <- err
	}()
	pipe, err := os.OpenFile(filepath.Join(dir, "pipe"), os.O_WRONLY, 0)
	lab.Check(t, err)
	defer pipe.Close()
	if cancel(); !errors.Is(<-ended, context.Canceled) {
		t.Error("the call did not end with its context")
	}
}
