package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Relay connects to a pod's port through the API server's proxy, by a request to
// upgrade to a protocol. The connection outlives ctx.
//
// A port-forward would not do: it dials from inside the pod, where Android is,
// and the right to make one reaches adbd with no sidecar between.
func (c *Client) Relay(ctx context.Context, pod string, port int, protocol string) (net.Conn, error) {
	var conn net.Conn
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) { conn = got.Conn }})
	// Without the last slash, the answer is a redirect.
	url := c.request(http.MethodGet, c.Pods.path, fmt.Sprint(pod, ":", port), "proxy").URL().String() + "/"
	request, err := http.NewRequestWithContext(traced, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Connection", "Upgrade")
	request.Header.Set("Upgrade", protocol)
	response, err := c.upgrader.RoundTrip(request)
	if err != nil {
		return nil, c.explain(err)
	}
	if response.StatusCode == http.StatusSwitchingProtocols {
		return relayed{conn, response.Body}, nil
	}
	defer response.Body.Close()
	var status metav1.Status
	_ = json.NewDecoder(io.LimitReader(response.Body, 16<<10)).Decode(&status) // the code says enough without it
	if status.Code == http.StatusUnauthorized || status.Code == http.StatusForbidden {
		return nil, c.explain(&apierrors.StatusError{ErrStatus: status})
	}
	return nil, fmt.Errorf("the API server cannot reach the pod (%d %.200s)", response.StatusCode, status.Message)
}

// relayed reads through the response, which may have read ahead.
type relayed struct {
	net.Conn
	body io.Reader
}

func (r relayed) Read(p []byte) (int, error) { return r.body.Read(p) }
