package ingress

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/json"
	"io"
	"net"
	"os"

	"github.com/superfarm/superfarm/internal/platform/confine"
	"github.com/superfarm/superfarm/internal/platform/failure"
)

// childName is the name under which this program is the process of one download.
const childName = "sf-ingress"

// order is all that the child is told, on its stdin. It writes the file to its
// stdout and, if it fails, an api.Error to its stderr.
type order struct {
	Policy Policy
	URL    string
}

// Any program that links this package can be the child, a test's too.
func init() {
	if len(os.Args) == 1 && os.Args[0] == childName {
		os.Exit(child(network{resolve: (&net.Resolver{PreferGo: true}).LookupNetIP, dial: new(net.Dialer).DialContext}))
	}
}

func child(n network) (status int) {
	if err := serve(n); err != nil {
		_ = json.NewEncoder(os.Stderr).Encode(failure.Describe(err)) // the status tells the rest
		return 1
	}
	return 0
}

// serve gives up all else before it reads a byte that a stranger chose.
func serve(n network) (err error) {
	if n.roots == nil {
		if n.roots, err = x509.SystemCertPool(); err != nil {
			return err
		}
	}
	if err := cmp.Or(confine.DropRoot(), confine.Self(confine.Rules{Read: confine.Resolver, Ports: []uint16{443, 53}})); err != nil {
		return err
	}
	var o order
	if err := json.NewDecoder(os.Stdin).Decode(&o); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // it ends with the daemon
		cancel()
	}()
	return n.fetch(ctx, o.Policy, o.URL, os.Stdout)
}
