package adb

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
)

// maxReversals bounds the listeners of one client.
const maxReversals = 256

// Reverser answers a client's "reverse:" services as adbd does. A client sees
// and removes only the listeners that it made.
type Reverser struct {
	host   *Host
	listen func(ctx context.Context, spec string, serve func(Stream)) (Reversal, error)
	ctx    context.Context // ends on Close
	cancel context.CancelFunc

	commandMu sync.Mutex // one command at a time; guards routes
	routes    []*route
}

// route leads from a listener on the device to a service of the client.
type route struct {
	listener Reversal
	mu       sync.Mutex
	target   string
}

// NewReverser returns a Reverser for one client. listen has the meaning of Conn.Reverse.
func NewReverser(h *Host, listen func(ctx context.Context, spec string, serve func(Stream)) (Reversal, error)) *Reverser {
	r := &Reverser{host: h, listen: listen}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	return r
}

// Handle is a Handler for the services that start with "reverse:".
func (r *Reverser) Handle(_ context.Context, service string) (func(context.Context, Stream), error) {
	command, ok := strings.CutPrefix(service, "reverse:")
	if !ok {
		return nil, errorf(ErrRefused, "%q is not the reverse service", serviceName(service))
	}
	return func(ctx context.Context, s Stream) {
		reply, err := r.run(ctx, command)
		if err != nil {
			reply = "FAIL" + counted(err.Error())
		}
		_, _ = io.WriteString(s, reply) // a client that has left needs no answer
	}, nil
}

func (r *Reverser) run(ctx context.Context, command string) (reply string, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(r.ctx, cancel)()
	r.commandMu.Lock()
	defer r.commandMu.Unlock()
	if r.ctx.Err() != nil {
		return "", ErrClosed
	}
	if arguments, ok := strings.CutPrefix(command, "forward:"); ok {
		return r.forward(ctx, arguments)
	}
	if spec, ok := strings.CutPrefix(command, "killforward:"); ok {
		return "OKAY", r.kill(spec)
	}
	switch command {
	case "list-forward":
		var list strings.Builder
		for _, route := range r.routes {
			fmt.Fprintf(&list, "host %s %s\n", route.listener.Spec(), route.target)
		}
		return counted(list.String()), nil
	case "killforward-all":
		for _, route := range r.routes {
			err = errors.Join(err, route.listener.Unlisten())
		}
		r.routes = nil
		return "OKAY", err
	}
	return "", errors.New("not a reverse forwarding command")
}

func (r *Reverser) find(spec string) int {
	return slices.IndexFunc(r.routes, func(route *route) bool { return route.listener.Spec() == spec })
}

func (r *Reverser) forward(ctx context.Context, arguments string) (reply string, err error) {
	arguments, noRebind := strings.CutPrefix(arguments, "norebind:")
	spec, target, _ := strings.Cut(arguments, ";")
	if spec == "" || target == "" || target[0] == '*' || strings.Contains(target, ";") {
		return "", fmt.Errorf("bad forward: %s", arguments)
	}
	if i := r.find(spec); i >= 0 {
		if noRebind {
			return "", errors.New("cannot rebind existing socket")
		}
		r.routes[i].mu.Lock()
		defer r.routes[i].mu.Unlock()
		r.routes[i].target = target
		return "OKAY", nil
	}
	if len(r.routes) >= maxReversals {
		return "", fmt.Errorf("cannot bind listener: there are already %d", maxReversals)
	}
	route := &route{target: target}
	route.listener, err = r.listen(ctx, spec, func(s Stream) { r.connect(route, s) })
	if reason, ok := errors.AsType[failError](err); ok {
		return "", reason // a device's own words
	} else if err != nil {
		return "", fmt.Errorf("cannot bind listener: %w", err)
	}
	r.routes = append(r.routes, route)
	if port, ok := strings.CutPrefix(route.listener.Spec(), "tcp:"); ok {
		return "OKAY" + counted(port), nil
	}
	return "OKAY", nil
}

func (r *Reverser) kill(spec string) error {
	if spec == "" || strings.Contains(spec, ";") {
		return fmt.Errorf("bad killforward: %s", spec)
	}
	i := r.find(spec)
	if i < 0 {
		return fmt.Errorf("listener '%s' not found", spec)
	}
	listener := r.routes[i].listener
	r.routes = slices.Delete(r.routes, i, i+1)
	return listener.Unlisten()
}

// connect joins a connection made on the device to the client.
func (r *Reverser) connect(route *route, fromDevice Stream) {
	route.mu.Lock()
	target := route.target
	route.mu.Unlock()
	fromDevice, turn := unmark(fromDevice)
	var toClient Stream
	var err error
	turn.do(func() { toClient, err = r.host.Open(r.ctx, target) })
	if err != nil {
		return
	}
	defer context.AfterFunc(r.ctx, func() { toClient.Close() })()
	Splice(fromDevice, toClient)
}

// Close removes the client's listeners and ends their connections.
func (r *Reverser) Close() {
	r.cancel()
	r.commandMu.Lock()
	defer r.commandMu.Unlock()
	// Side by side, since a device that hangs makes each wait out its time limit.
	var closing sync.WaitGroup
	for _, route := range r.routes {
		closing.Go(func() { route.listener.Close() })
	}
	closing.Wait()
	r.routes = nil
}
