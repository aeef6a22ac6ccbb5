package backup

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"reflect"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/backup/archive"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/task"
)

// Restore starts a task that restores a backup.
func (s *Service) Restore(ctx context.Context, caller *auth.Caller, req api.RestoreRequest) (api.Task, error) {
	return s.restore(ctx, caller, req, nil)
}

// Frozen is the restore of an Android's backup, held to the backup and the Android that there were.
type Frozen struct {
	api.Backup
	// Over is the Android whose data it replaces, if any.
	Over farm.Chosen
	// Admin says that only an admin may start it.
	Admin bool

	s        *Service
	req      api.RestoreRequest
	manifest archive.Manifest
}

// Freeze settles a restore for later: over the Android id or, for nil, as a new one. It changes nothing.
func (s *Service) Freeze(caller *auth.Caller, name string, id *int) (*Frozen, error) {
	a, release, err := s.open(caller, api.ScopeOperate, "restore a backup", name)
	if err != nil {
		return nil, err
	}
	defer release()
	f := &Frozen{Backup: s.roster().view(a), Admin: true, s: s, req: api.RestoreRequest{Archive: a.Name, ID: id}, manifest: a.Manifest}
	if a.Kind == api.BackupOfFarm {
		return nil, api.Errorf(api.CodeRefused, "%s is a backup of the farm, which only `sf backup restore` restores", a.Name)
	}
	if err := cmp.Or(a.Usable(), checkRequest(a, f.req)); err != nil || id == nil {
		return f, err
	}
	in, err := s.opts.Farm.Get(caller, *id)
	f.Over, f.Admin = farm.Chosen{*id: in.UID}, !isOwn(a, in)
	return f, err
}

// Start is Restore.
func (f *Frozen) Start(ctx context.Context, caller *auth.Caller) (api.Task, error) {
	return f.s.restore(ctx, caller, f.req, f)
}

func (f *Frozen) changed(a *archive.Archive) bool {
	return f != nil && (a.Sealed != f.Sealed || !reflect.DeepEqual(a.Manifest, f.manifest))
}

func (f *Frozen) replaced(in api.Instance) bool { return f != nil && f.Over[in.ID] != in.UID }

func isOwn(a *archive.Archive, in api.Instance) bool { return a.Sealed && a.Android.UID == in.UID }

// restore takes nil for a request that was not frozen.
func (s *Service) restore(ctx context.Context, caller *auth.Caller, req api.RestoreRequest, frozen *Frozen) (api.Task, error) {
	a, release, err := s.open(caller, api.ScopeOperate, "restore a backup", req.Archive)
	if err != nil {
		return api.Task{}, err
	}
	defer release()
	if frozen.changed(a) {
		return api.Task{}, api.Errorf(api.CodeConflict, "the backup %s has changed since this was asked for, so nothing was restored; ask again", a.Name)
	}
	if err := cmp.Or(a.Usable(), checkRequest(a, req)); err != nil {
		return api.Task{}, err
	}
	switch {
	case a.Kind == api.BackupOfFarm: // which only an admin can open
		return s.restoreFarm(ctx, caller, a, req)
	case req.ID != nil:
		return s.restoreOver(ctx, caller, a, req, frozen)
	default:
		return s.restoreAsNew(ctx, caller, a, req)
	}
}

func checkRequest(a *archive.Archive, req api.RestoreRequest) error {
	switch ofFarm := a.Kind == api.BackupOfFarm; {
	case ofFarm && req.ID != nil:
		return api.Errorf(api.CodeValidation, "%s is a backup of the farm, and holds no Android's data; leave out --over", a.Name)
	case ofFarm:
		return checkFarm(a, req.Passphrase)
	case req.RestoreConfig || req.RestoreSecrets || req.RestorePools:
		return api.Errorf(api.CodeValidation, "%s is a backup of an Android; settings, secrets and pools are in those of the farm", a.Name)
	case req.WithData:
		return api.Errorf(api.CodeValidation, "%s is a backup of an Android, which always brings its data; --with-data is for one of the farm", a.Name)
	case req.Trust:
		return nil
	}
	return checkGrowth(a)
}

// vet reads a backup before anything is done for its sake.
func (s *Service) vet(ctx context.Context, a *archive.Archive) error {
	done, err := s.turn(ctx)
	if err != nil {
		return err
	}
	defer done()
	if err := a.Verify(ctx); err != nil || a.Sealed {
		return s.noteDamage(a, false, err)
	}
	return s.noteDamage(a, true, second(s.inspectData(ctx, a)))
}

func (s *Service) replace(ctx context.Context, a *archive.Archive, d *farm.Data) error {
	done, err := s.turn(ctx)
	if err != nil {
		return err
	}
	defer done()
	return s.noteDamage(a, false, a.Read(ctx, a.Payload().Name, func(r io.Reader) error {
		return d.Replace(ctx, farm.Archive{Origin: originOf(a), Reader: r, Limit: a.Unpacked})
	}))
}

func (s *Service) restoreOver(ctx context.Context, caller *auth.Caller, a *archive.Archive, req api.RestoreRequest, frozen *Frozen) (api.Task, error) {
	id := *req.ID
	in, err := s.opts.Farm.Get(caller, id)
	if err != nil {
		return api.Task{}, err
	}
	if frozen.replaced(in) {
		return api.Task{}, api.Errorf(api.CodeNotFound, "Android %d was deleted and another has its id, so nothing was restored", id)
	}
	// Anything else would hand one Android's logins, or a stranger's data, to another.
	if !isOwn(a, in) {
		if err := caller.Require(api.ScopeAdmin, "put data on an Android that is not from its own backup"); err != nil {
			return api.Task{}, err
		}
	}
	chosen := farm.Chosen{id: in.UID}
	data := func(report func(string)) (*farm.Data, error) {
		d, err := s.opts.Farm.Data(caller, chosen, id, report)
		if err != nil {
			return nil, err
		}
		switch info, err := d.Info(), d.Accepts(originOf(a)); {
		case err != nil:
			return nil, err
		case info.Running:
			return nil, api.Errorf(api.CodeConflict, "Android %d runs, and its data is replaced only while it is stopped; `sf stop %[1]d` first", id)
		case info.Version != a.Android.AndroidVersion && !req.Force:
			return nil, api.Errorf(api.CodeNeedsForce, "the backup was written by Android %.20s, and Android %d has version %s; --force restores it all the same", a.Android.AndroidVersion, id, info.Version)
		}
		return d, nil
	}
	if _, err := data(nil); err != nil {
		return api.Task{}, err
	}
	spec := task.Spec{Kind: api.TaskRestore, Title: "restore a backup", Targets: []int{id}, Hold: task.HoldLife, Cleanup: s.hold(a)}
	return s.opts.Tasks.Start(ctx, caller, spec, func(ctx context.Context, job *task.Job) (note string, err error) {
		d, err := data(job.Say)
		if err != nil {
			return "", err
		}
		job.Say("reading " + a.Name)
		if err := s.vet(ctx, a); err != nil {
			return "", err
		}
		err = d.WhileStopped(ctx, func() (err error) {
			if note, err = d.Safeguard(ctx, caller, api.BeforeRestore, req.Force); err != nil {
				return err
			}
			return s.replace(ctx, a, d)
		})
		if err != nil {
			return "", err
		}
		job.Output = &api.Output{Backup: &api.BackupOutput{Archive: a.Name}}
		return "restored from " + a.Name + note, nil
	})
}

func (s *Service) restoreAsNew(ctx context.Context, caller *auth.Caller, a *archive.Archive, req api.RestoreRequest) (t api.Task, err error) {
	if err := caller.Require(api.ScopeAdmin, "make an Android from a backup"); err != nil {
		return t, err
	}
	spec, err := readSpec(ctx, a)
	if err != nil {
		return t, s.noteDamage(a, true, err)
	}
	of, output, notes := a.Android, &api.BackupOutput{Archive: a.Name, SafeMode: !a.Sealed && !req.Trust}, []string{"restored from " + a.Name}
	if output.SafeMode {
		var dropped []string
		spec, dropped = s.safeSpec(ctx, spec)
		notes[0] += " in safe mode, as this farm did not make it"
		if len(dropped) > 0 {
			notes = append(notes, "dropped: "+strings.Join(dropped, ", "))
		}
		for _, field := range dropped {
			output.Things = append(output.Things, api.RestoredItem{Kind: "field", Name: field, Fate: api.FateDropped, Detail: "safe mode"})
		}
	}
	spec.DataVolume, spec.AndroidVersion, spec.Device.Serial, spec.Device.AndroidID = "", of.AndroidVersion, of.Serial, of.AndroidID

	s.reviving.Lock()
	defer s.reviving.Unlock()
	if twin, exists := s.twinOf(s.opts.Farm.Definitions(), of.UID, of.Serial, of.AndroidID); exists {
		spec.Autostart, spec.Device.Serial, spec.Device.AndroidID = false, "", ""
		why := "Android " + strconv.Itoa(twin.ID) + " is the original, so this one has a serial and an Android id of its own"
		if !req.KeepNetwork { // or the same logins would be online twice
			spec.Network.Mode, why = api.NetNone, why+", and network.mode=none"
		}
		notes = append(notes, why)
	}

	told := make(chan struct{}) // the task may begin before the last note is known
	defer close(told)
	offline, err := s.withNetwork(spec, of.Runtime, of.FarmNetwork, func(spec api.Spec) (err error) {
		t, err = s.opts.Farm.CreateFrom(ctx, caller, api.CreateRequest{Template: spec}, farm.Filling{
			Kind: api.TaskRestore, Title: "restore a backup", Origin: originOf(a), Output: &api.Output{Backup: output}, Cleanup: s.hold(a),
			Fill: func(ctx context.Context, d *farm.Data) (string, error) {
				<-told
				if err := s.vet(ctx, a); err != nil {
					return "", err
				}
				return strings.Join(notes, "; "), s.replace(ctx, a, d)
			},
		})
		return err
	})
	if err != nil {
		return t, fmt.Errorf("no Android can be made from %s: %w", a.Name, err)
	}
	if offline != "" {
		notes = append(notes, offline)
	}
	return t, nil
}
