package farm

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/netip"
	"reflect"
	"slices"
	"sync"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/pause"
	"github.com/superfarm/superfarm/internal/platform/store"
	"github.com/superfarm/superfarm/internal/runtime"
)

// maxLog is how many events of each Android are remembered.
const maxLog = 200

// android is one Android: what is wanted of it, and what its reconciler sees.
type android struct {
	farm    *Farm
	id      int
	runtime runtime.Runtime
	keeper  runtime.Keeper // the runtime, if it is one
	info    runtime.Info

	orders chan order
	nudge  chan struct{} // try to connect now, not after the back-off
	news   chan struct{} // its Keeper has some
	gone   chan struct{} // closed when the reconciler has returned

	// reversing makes storing a reverse and applying it one step.
	reversing sync.Mutex

	mu      sync.Mutex
	changed chan struct{} // closed and replaced at each change
	rec     record
	ignored []string // the warning about rec's fields, which is slow to work out; nil until it is asked for
	state   api.State
	lastErr *api.Error
	log     []api.LogEvent
	probe   device.Probe // from the last connection
	session *session     // nil while it is not meant to run
	holds   int          // how many keep it down for the sake of its data
	hadRoom bool         // it was booted when the first of those came
	tenure  *tenure
}

// session lasts from a start to the next stop, across lost connections.
// android.mu guards what changes.
type session struct {
	life context.Context
	end  context.CancelCauseFunc
	done chan struct{}
	plan runtime.Plan
	// forced sessions start whether or not the host has room.
	forced bool
	// device holds the cache and the locks that all handles share. It is
	// only ever used through a handle.
	device *device.Device

	link         *link // nil unless the Android is booted
	features     adb.Features
	reconnecting bool
	address      string // of its ADB port
	portWarning  string

	occasion    occasion
	leftDown    *api.Error // why it has given up
	step        string     // of its start
	occupies    bool       // a Keeper runs it
	roomWarning string
}

// port returns the number of the ADB port, or 0 if none is open. s may be nil.
func (s *session) port() int {
	if s == nil {
		return 0
	}
	address, _ := netip.ParseAddrPort(s.address)
	return int(address.Port())
}

func (f *Farm) newAndroid(rec record) *android {
	rt := f.runtimes[rec.runtime]
	a := &android{
		farm: f, id: rec.id, runtime: rt, info: rt.Info(), rec: rec,
		orders: make(chan order), nudge: make(chan struct{}, 1), news: make(chan struct{}, 1),
		gone: make(chan struct{}), changed: make(chan struct{}), tenure: newTenure(Tenancy{}),
	}
	a.keeper, _ = rt.(runtime.Keeper)
	a.state = a.restingState()
	return a
}

// restingState needs a.mu.
func (a *android) restingState() api.State {
	if a.rec.started {
		return api.StateStopped
	}
	return api.StateMissing
}

func (a *android) record() record {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.rec
}

// update makes a change under a.mu and announces it.
func (a *android) update(change func()) {
	a.mu.Lock()
	change()
	a.ignored = nil
	close(a.changed)
	a.changed = make(chan struct{})
	a.mu.Unlock()
	a.announce()
}

// announce tells subscribers of a change. Profiles and gateways list the Androids that use them.
func (a *android) announce() {
	a.farm.opts.Events.AndroidChanged(a.id)
	if _, uses := a.runtime.(runtime.Networker); uses {
		a.farm.opts.Events.Changed(api.TopicNetwork)
	}
}

// await returns once done, which is called under a.mu, is true.
func (a *android) await(ctx context.Context, done func() bool) error {
	return pause.Until(ctx, &a.mu, &a.changed, done)
}

// rewrite stores a change to the record, and then applies it.
func (a *android) rewrite(ctx context.Context, change func(*record)) error {
	a.farm.writing.Lock()
	defer a.farm.writing.Unlock()
	if a.farm.byID(a.id) != a {
		return deleted(a.id)
	}
	before := a.record()
	after := before
	change(&after)
	if reflect.DeepEqual(before, after) {
		return nil
	}
	if err := saveRecords(ctx, a.farm.opts.DB, after); err != nil {
		return err
	}
	a.update(func() { a.rec = after })
	return nil
}

func deleted(id int) error { return api.Errorf(api.CodeNotFound, "Android %d was deleted", id) }

func notRunning(id int) error {
	return api.Errorf(api.CodeDeviceUnavailable, "Android %d is not running; `sf start %[1]d` starts it", id)
}

// report tells whoever waits for a start what is being done.
func (a *android) report(s *session, step string) { a.update(func() { s.step = step }) }

// note adds a line to the Android's log and the daemon's.
func (a *android) note(level slog.Level, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	a.mu.Lock()
	repeated := len(a.log) > 0 && a.log[len(a.log)-1].Message == message
	if !repeated {
		a.log = append(a.log[max(0, len(a.log)-maxLog+1):], api.LogEvent{Time: store.Now(), Message: message})
	}
	a.mu.Unlock()
	if !repeated {
		a.farm.opts.Log.Log(context.Background(), level, message, "android", a.id)
	}
}

func (a *android) view(cfg *config.Config) api.Instance {
	busy := a.farm.opts.Tasks.Holder(a.id)
	var seen runtime.Observation
	if a.keeper != nil {
		seen = a.keeper.Observe(a.record().plan(cfg))
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	rec, plan := a.rec, a.rec.plan(cfg)
	if a.ignored == nil {
		a.ignored = ignoredFields(rec.spec, a.info)
	}
	v := api.Instance{
		ID: a.id, UID: rec.uid, Name: rec.name(), Tags: append([]string{}, rec.spec.Tags...),
		State: a.state, Runtime: rec.runtime, Simulated: a.info.Simulated || seen.Simulated, Busy: busy,
		Source: rec.source, Model: a.probe.Model, AndroidVersion: a.probe.Release, Image: cmp.Or(seen.Image, rec.spec.Image), DataVolume: plan.Volume,
		Node: seen.Node, Containers: seen.Containers, Contents: seen.Contents, GPU: seen.GPU, Net: seen.Net,
		Reverses: rec.reverses, Warnings: append(slices.Clone(a.ignored), seen.Warnings...), Created: rec.created,
	}
	if !a.info.Attached {
		v.AndroidVersion, v.Screen = plan.Version, cmp.Or(seen.Screen, plan.Screen)
	}
	if a.tenure.State != "" {
		v.Lease = new(a.tenure.Tenancy.Tenancy)
	}
	if a.lastErr != nil {
		v.LastError = a.lastErr.Message
	}
	s := a.session
	if s == nil {
		return v
	}
	v.Serial, v.ADBPort = s.address, s.port()
	v.Warnings = append(v.Warnings, s.portWarning, s.roomWarning)
	if plan.Faults, plan.Spec = s.plan.Faults, s.plan.Spec; seen.Stale || !a.info.Attached && !reflect.DeepEqual(plan, s.plan) {
		v.Warnings = append(v.Warnings, "its settings have changed since it started; `sf restart` applies them")
	}
	if s.link != nil {
		v.Warnings = append(v.Warnings, s.link.warnings...)
	}
	v.Warnings = slices.DeleteFunc(v.Warnings, func(w string) bool { return w == "" })
	return v
}
