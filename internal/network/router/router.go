//go:build linux

package router

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"reflect"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/network/sidecar"
)

// router holds the kernel to the Config in force. It is a sidecar.Router.
type router struct {
	ctx  context.Context // of the whole sidecar
	site site

	configuring sync.Mutex // held while one session replaces another

	mu      sync.Mutex // guards what follows, and the state of sessions
	kernel  *kernel
	session *session
	plan    plan  // the last one given to the kernel, but for a drill's
	problem error // why the kernel does not hold it
	repairs int
	drill   *time.Timer // which ends the one that is under way
	exit    exit
	status  sidecar.Status
	changed chan struct{}
}

func newRouter(ctx context.Context, k *kernel, s site) (*router, error) {
	r := &router{ctx: ctx, site: s, kernel: k, changed: make(chan struct{})}
	r.status.Revision = time.Now().UnixMicro() // unlike any of an earlier sidecar
	r.session = r.newSession(sidecar.Config{})
	return r, r.change(func() {})
}

// change alters the router's state, and brings the kernel and the status into line.
func (r *router) change(alter func()) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	alter()
	r.enforce()
	r.publish()
	return r.problem
}

// note is change for a caller that can do nothing about a failure: the status
// shows it, and the guard tries again.
func (r *router) note(alter func()) { _ = r.change(alter) }

// enforce reports whether it had to put back something that was changed from outside.
func (r *router) enforce() (repaired bool) {
	if s := r.session; s.link != nil && !exists(s.device) {
		s.link = nil // before the tunnel itself notices
	}
	next := r.session.plan()
	same := r.problem == nil && reflect.DeepEqual(next, r.plan)
	if next.way != r.plan.way {
		r.exit.forget()
	}
	r.plan = next
	if r.drill != nil {
		next = r.session.drillPlan()
	}
	touched, err := r.kernel.hold(next)
	if err != nil && r.problem == nil {
		slog.Error("the rules are not in force", "error", err)
	}
	r.problem = err
	return same && touched
}

// guard repairs the rules after each event, until ctx ends.
func (r *router) guard(ctx context.Context, events <-chan struct{}) {
	retry := time.NewTicker(time.Second)
	defer retry.Stop()
	for {
		event := false
		select {
		case <-ctx.Done():
			return
		case <-events:
			event = true
		case <-retry.C:
		}
		r.mu.Lock()
		if event || r.problem != nil {
			if r.enforce() {
				r.repairs++
				slog.Warn("the rules were changed from outside, and have been put back")
			}
			r.publish()
		}
		r.mu.Unlock()
	}
}

func (r *router) publish() {
	next := sidecar.Status{
		Version:    sidecar.Version,
		Revision:   r.status.Revision,
		Configured: r.session.config.Mode != "",
		Net:        r.session.describe(),
	}
	next.Net.Enforced, next.Net.Repairs = r.problem == nil, r.repairs
	next.Net.PublicIP, next.Net.PublicIPTime, next.Net.PublicIPError = r.exit.address, r.exit.checked, r.exit.failure
	if r.problem != nil {
		next.Problem = r.problem.Error()
	}
	if !reflect.DeepEqual(next, r.status) {
		next.Revision++
		r.status = next
		close(r.changed)
		r.changed = make(chan struct{})
	}
}

// Status implements sidecar.Router.
func (r *router) Status() (sidecar.Status, <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.status, r.changed
}

// current returns the session and the plan that are in force.
func (r *router) current() (*session, plan) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.session, r.plan
}

// Configure implements sidecar.Router. A Config that is refused changes
// nothing; one that the kernel does not take leaves the way closed.
func (r *router) Configure(config sidecar.Config) error {
	if err := r.site.check(config); err != nil {
		return err
	}
	r.configuring.Lock()
	defer r.configuring.Unlock()
	if old, _ := r.current(); reflect.DeepEqual(config, old.config) {
		return r.change(func() {})
	}
	next := r.newSession(config)
	if next.ipv6() {
		if err := forwardIPv6(); err != nil {
			next.cancel()
			return err
		}
	}
	r.endSession()
	err := r.change(func() { r.session = next })
	if err == nil {
		err = next.start()
	}
	if err != nil {
		r.endSession()
		r.note(func() { r.session = r.newSession(sidecar.Config{}) })
		return api.Errorf(api.CodeUnavailable, "the sidecar cannot put the mode %s in force, and lets nothing out: %w", config.Mode, err)
	}
	slog.Info("configured", "mode", config.Mode)
	return nil
}

// endSession closes the way before it ends the tunnel, which would otherwise
// fall back to the uplink if the kill switch is off.
func (r *router) endSession() {
	s, _ := r.current()
	r.note(func() { s.ending = true })
	s.cancel()
	s.work.Wait()
}

// DialADB implements sidecar.Router.
func (r *router) DialADB(ctx context.Context) (net.Conn, error) {
	if r.site.serves {
		return nil, errors.New("a gateway has no Android")
	}
	// Android has no routes for a while as it boots, and TCP would wait a second to ask again.
	dialer := bound(lanDevice)
	for dialer.Timeout = 40 * time.Millisecond; ; dialer.Timeout += dialer.Timeout / 2 {
		conn, err := dialer.DialContext(ctx, "tcp4", netip.AddrPortFrom(sidecar.AndroidAddr, sidecar.ADBPort).String())
		if !os.IsTimeout(err) || ctx.Err() != nil {
			return conn, err
		}
	}
}
