package farm

import (
	"context"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// Tenancy keeps an Android for some callers. The zero one keeps it for nobody in particular.
type Tenancy struct {
	api.Tenancy
	// Admits says who may use it. Admins may look in any case. It must take no lock.
	Admits func(*auth.Caller) bool
	// SignedIn says that it has a login which is lent, and so its snapshots are for admins.
	SignedIn bool
}

// A tenure lasts from one change of tenancy to the next, and so do the handles that are acquired in it.
type tenure struct {
	Tenancy
	began time.Time
	life  context.Context
	end   context.CancelCauseFunc
}

// forever is the tenure of the handles that no change of tenancy cuts.
var forever = &tenure{life: context.Background()}

func newTenure(t Tenancy) *tenure {
	life, end := context.WithCancelCause(context.Background())
	return &tenure{t, time.Now(), life, end}
}

// refuse says why a caller may not use the Android, if it may not.
func (t *tenure) refuse(caller *auth.Caller, id int) error {
	if t.Admits == nil && caller.Lease() == "" || t.Admits != nil && t.Admits(caller) {
		return nil
	}
	if t.State == api.TenancyAttention && caller.Lease() == t.Lease {
		return api.Errorf(api.CodeNeedsAttention, "the lease %s waits for the farm's owner; `sf lease show %[1]s --wait` returns when it goes on", t.Lease)
	}
	return t.refusal(id)
}

func (t *tenure) refusal(id int) error {
	var e *api.Error
	switch t.State {
	case api.TenancyAttention:
		e = api.Errorf(api.CodeBusy, "Android %d is held by the lease %s of %s, which waits for the farm's owner; an admin can run `sf lease resume %[2]s`", id, t.Lease, t.Owner).With("lease", t.Lease)
	case api.TenancyLeased:
		e = api.Errorf(api.CodeBusy, "Android %d is held by the lease %s of %s, and takes only that lease's token; wait, or have an admin run `sf lease revoke %[2]s`", id, t.Lease, t.Owner).With("lease", t.Lease)
	case api.TenancyResetting:
		e = api.Errorf(api.CodeBusy, "Android %d is being reset for the lease %s; wait for that", id, t.Lease).With("lease", t.Lease)
	case api.TenancySetAside:
		e = api.Errorf(api.CodeBusy, "Android %d is set aside, as its reset failed; an admin can run `sf lease readmit %[1]d`", id)
	case api.TenancyBrokered:
		e = api.Errorf(api.CodeBusy, "Android %d has a signed-in app that is lent, so only admins use it directly; `sf broker ls` lists those that you may lease", id)
	default:
		e = api.Errorf(api.CodeBusy, "Android %d has changed hands", id)
	}
	return e.With("ids", []int{id})
}

func (a *android) present() *tenure {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.tenure
}

// Let gives the chosen Androids a new tenancy, and cuts all that was open under
// the last one but for what admins are looking at. It lasts as long as the daemon.
func (f *Farm) Let(chosen Chosen, t Tenancy) {
	for id := range chosen {
		if a := f.byID(id); chosen.has(a) {
			next := newTenure(t)
			var last *tenure
			a.update(func() { last, a.tenure = a.tenure, next })
			last.end(next.refusal(id))
		}
	}
}

// LetIfIdle is Let, unless a task works on any of them. None can start meanwhile.
func (f *Farm) LetIfIdle(chosen Chosen, t Tenancy) bool {
	return f.opts.Tasks.IfIdle(chosen.IDs(), func() { f.Let(chosen, t) })
}

// Admit refuses a caller who is shut out of any of some Androids. It is for the
// start of a task, which may come some time after they were selected.
func (f *Farm) Admit(caller *auth.Caller, ids []int) error {
	for _, id := range ids {
		if a := f.byID(id); a != nil {
			if err := a.present().refuse(caller, id); err != nil {
				return err
			}
		}
	}
	return nil
}

// Offer is an Android as a lease sees it.
type Offer struct {
	api.Instance
	Probe device.Probe
	Reset api.ResetSpec
	// Runs says that it is meant to, though it may be down for the moment.
	Runs bool
}

// Offers describes every Android, in the order of their ids.
func (f *Farm) Offers() (offers []Offer) {
	cfg := f.opts.Config()
	for _, a := range f.all() {
		o := Offer{Instance: a.view(cfg)}
		a.mu.Lock()
		o.Probe, o.Reset, o.Runs = a.probe, a.rec.spec.Reset, a.rec.running
		a.mu.Unlock()
		offers = append(offers, o)
	}
	return offers
}

// Has reports whether the very Android still exists.
func (f *Farm) Has(id int, uid string) bool { return Chosen{id: uid}.has(f.byID(id)) }

// shownTo leaves out of an Android's description what is not a caller's business.
func shownTo(caller *auth.Caller, in api.Instance) api.Instance {
	if in.Lease != nil && !caller.Has(api.ScopeAdmin) {
		in.Lease.Reason = ""
	}
	if caller.Lease() != "" {
		in.Spec, in.Source, in.DataVolume, in.Containers = nil, "", "", nil
	}
	return in
}

func checkReset(r api.ResetSpec, attached bool) error {
	switch {
	case r.Policy != "" && r.Policy != api.ResetClean && r.Policy != api.ResetSnapshot && r.Policy != api.ResetNone:
		return api.Errorf(api.CodeValidation, "reset.policy: use clean, snapshot or none")
	case r.Policy == api.ResetSnapshot && r.Snapshot == "":
		return api.Errorf(api.CodeValidation, "reset.snapshot: the policy snapshot needs the name of one; `sf snapshot save` makes it")
	case r.Snapshot != "" && attached:
		return api.Errorf(api.CodeValidation, "reset.snapshot: an attached device takes no snapshot; its policy is clean or none")
	}
	return wordPattern.check("reset.snapshot", r.Snapshot)
}
