package farm

import (
	"context"
	"log/slog"
	"slices"
	"sync"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/failure"
	"github.com/superfarm/superfarm/internal/runtime"
)

const maxAttach = 256

// Attach adds devices that already exist. It keeps only those that answer, and
// never one of the farm's own ports or a device that the farm already has.
func (f *Farm) Attach(ctx context.Context, caller *auth.Caller, req api.AttachRequest) (api.Attached, error) {
	answer := api.Attached{Failed: []api.AttachProblem{}, Skipped: []api.AttachProblem{}}
	if err := caller.Require(api.ScopeAdmin, "attach a device"); err != nil {
		return answer, err
	}
	spec := api.Spec{Tags: req.Tags}
	tidySpec(&spec)
	if err := checkEach("tags", spec.Tags, tagPattern); err != nil {
		return answer, err
	}
	devices, err := f.locate(ctx, req)
	if err != nil {
		return answer, err
	}

	var ids []int
	var lastFailure error
	for i, outcome := range f.attachAll(ctx, devices, spec) {
		if outcome.err == nil {
			ids = append(ids, outcome.android.id)
			continue
		}
		e := failure.Describe(outcome.err)
		problem := api.AttachProblem{Target: devices[i].Source, Code: e.Code, Message: e.Message}
		if named := i < len(req.Targets); e.Code == api.CodeConflict && !named {
			answer.Skipped = append(answer.Skipped, problem)
		} else {
			answer.Failed, lastFailure = append(answer.Failed, problem), e
		}
	}
	if len(ids) == 0 && len(answer.Failed) == 1 {
		return answer, lastFailure
	}
	answer.Instances = f.views(ids)
	return answer, nil
}

// locate returns the devices that a request names, and then the others that it asks for.
func (f *Farm) locate(ctx context.Context, req api.AttachRequest) ([]runtime.Found, error) {
	if req.Only {
		return f.onlyDevice(ctx, req)
	}
	if len(req.Targets) > maxAttach || len(req.Targets) == 0 && !req.All {
		return nil, api.Errorf(api.CodeValidation, "targets: name 1 to %d devices by HOST:PORT or serial, or ask for all", maxAttach)
	}
	var devices []runtime.Found
	for _, target := range req.Targets {
		found, err := f.finder().Locate(target)
		if err != nil {
			return nil, err
		}
		devices = append(devices, found)
	}
	if !req.All {
		return devices, nil
	}
	listed, err := f.finder().List(ctx)
	if err == nil && len(listed)+len(devices) == 0 {
		err = errNoDevice()
	}
	return append(devices, listed...), err
}

// onlyDevice finds the device that must be meant. Of several, one may be
// somebody's own phone, so it does not guess.
func (f *Farm) onlyDevice(ctx context.Context, req api.AttachRequest) ([]runtime.Found, error) {
	if req.All || len(req.Targets) > 0 {
		return nil, api.Errorf(api.CodeValidation, "only: it goes with neither targets nor all")
	}
	if len(f.all()) > 0 {
		return nil, api.Errorf(api.CodeConflict, "the farm has Androids already; name the device to attach")
	}
	listed, err := f.finder().List(ctx)
	switch {
	case err != nil:
		return nil, err
	case len(listed) == 0:
		return nil, errNoDevice()
	case len(listed) > 1:
		return nil, api.Errorf(api.CodeRefused, "the adb server lists %d devices; choose with `sf attach SERIAL`, or take them all with `sf attach --all`", len(listed))
	}
	return listed, nil
}

func errNoDevice() error {
	return api.Errorf(api.CodeNotFound, "the adb server lists no device; plug a phone in and turn on USB debugging, or start an emulator")
}

type attachment struct {
	link    *link
	android *android
	err     error
}

// attachAll connects to the devices at once, so that a silent one delays the
// answer but not each other, and gives them ids in the order asked.
func (f *Farm) attachAll(ctx context.Context, devices []runtime.Found, spec api.Spec) []attachment {
	outcomes := make([]attachment, len(devices))
	var wg sync.WaitGroup
	for i, found := range devices {
		wg.Go(func() {
			o := &outcomes[i]
			if o.err = f.isNew(found); o.err == nil {
				o.link, o.err = dial(ctx, f.runtimes[api.RuntimePhone], runtime.Plan{Source: found.Source})
			}
		})
	}
	wg.Wait()
	for i, found := range devices {
		if o := &outcomes[i]; o.err == nil {
			if o.android, o.err = f.adopt(ctx, found, o.link, spec); o.err != nil {
				o.link.conn.Close()
			}
		}
	}
	// One that is still booting is reported as it stands.
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	for _, o := range outcomes {
		if o.err == nil {
			_ = o.android.awaitVerdict(ctx, func(string) {})
		}
	}
	return outcomes
}

func (f *Farm) adopt(ctx context.Context, found runtime.Found, l *link, spec api.Spec) (*android, error) {
	f.writing.Lock()
	defer f.writing.Unlock()
	if err := f.isNew(found); err != nil {
		return nil, err
	}
	probe := l.probe
	if twin := f.holderOf(probe.Identity, false); twin != nil {
		return nil, api.Errorf(api.CodeConflict, "%s is the same device as Android %d", found.Source, twin.id).With("id", twin.id)
	}
	records, err := f.newRecords(1, api.RuntimePhone)
	if err != nil {
		return nil, err
	}
	rec := records[0]
	rec.source, rec.spec = found.Source, spec
	if checkText("name", probe.Model, 64, "") == nil {
		rec.spec.Name = probe.Model
	}
	wantRunning(&rec)
	if err := saveRecords(ctx, f.opts.DB, rec); err != nil {
		return nil, err
	}
	return f.add(rec, l), nil
}

// isNew refuses a device that the farm has, or serves, at that very address.
func (f *Farm) isNew(found runtime.Found) error {
	for _, a := range f.all() {
		a.mu.Lock()
		source, port := a.rec.source, a.session.port()
		a.mu.Unlock()
		switch {
		case source == found.Source:
			return api.Errorf(api.CodeConflict, "%s is attached already, as Android %d", found.Source, a.id).With("id", a.id)
		case port != 0 && port == found.LocalPort:
			return api.Errorf(api.CodeConflict, "%s is this farm's own port for Android %d", found.Source, a.id).With("id", a.id)
		}
	}
	return nil
}

// holderOf returns the Android that is, or unless connected was last, the adbd
// with this identity. A device can have many addresses, and serials repeat
// among emulators and containers, so only the running adbd tells devices apart.
func (f *Farm) holderOf(identity string, connected bool) *android {
	if identity == "" {
		return nil
	}
	for _, a := range f.all() {
		a.mu.Lock()
		same := a.probe.Identity == identity && (!connected || a.state == api.StateBooted)
		a.mu.Unlock()
		if same {
			return a
		}
	}
	return nil
}

func (f *Farm) finder() runtime.Finder { return f.runtimes[api.RuntimePhone].(runtime.Finder) }

// plugsIn reports whether watchDevices would hear of an Android's coming and going.
func (f *Farm) plugsIn(rec record) bool {
	if rec.source == "" { // it was not attached
		return false
	}
	found, err := f.finder().Locate(rec.source)
	return err == nil && found.Listed
}

// watchDevices follows hot-plugging from now on: an Android is reconnected the
// moment that it is back and, with adb.auto_attach, a new device is attached.
func (f *Farm) watchDevices() {
	f.watching.Do(func() {
		f.wg.Go(func() {
			var known []runtime.Found
			f.finder().Watch(f.life, func(now []runtime.Found) {
				for _, found := range now {
					if found.Ready && !slices.Contains(known, found) {
						f.pluggedIn(found)
					}
				}
				known = now
			})
		})
	})
}

func (f *Farm) pluggedIn(found runtime.Found) {
	for _, a := range f.all() {
		if a.record().source == found.Source {
			select {
			case a.nudge <- struct{}{}:
			default:
			}
			return
		}
	}
	if !f.opts.Config().ADB.AutoAttach {
		return
	}
	f.wg.Go(func() {
		switch o := f.attachAll(f.life, []runtime.Found{found}, api.Spec{})[0]; {
		case o.err == nil:
			o.android.note(slog.LevelInfo, "attached as it was plugged in")
		case api.CodeOf(o.err) != api.CodeConflict && f.life.Err() == nil:
			f.opts.Log.Warn("cannot attach a device that was plugged in", "device", found.Source, "error", o.err)
		}
	})
}
