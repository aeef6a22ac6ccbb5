package cluster

import (
	"net/http"

	"k8s.io/client-go/rest"
)

func transportFor(config *rest.Config) (http.RoundTripper, error) {
	transport, err := rest.TransportFor(config)
	if err != nil || config.ExecProvider == nil {
		return transport, err
	}
	return impatient{transport}, nil
}

// impatient gives up a request when its context ends. By itself client-go waits
// for as long as the kubeconfig's program does, which may be for a login in a browser.
type impatient struct{ http.RoundTripper }

func (t impatient) RoundTrip(request *http.Request) (*http.Response, error) {
	type answer struct {
		response *http.Response
		err      error
	}
	ctx, answered := request.Context(), make(chan answer)
	go func() {
		response, err := t.RoundTripper.RoundTrip(request)
		select {
		case answered <- answer{response, err}:
		case <-ctx.Done():
			if err == nil {
				response.Body.Close()
			}
		}
	}()
	select {
	case a := <-answered:
		return a.response, a.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
