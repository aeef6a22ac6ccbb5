package backup

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/datadir"
	"github.com/superfarm/superfarm/internal/backup/archive"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/task"
)

// BackUp starts a task that backs up the data of the selected Androids.
func (s *Service) BackUp(ctx context.Context, caller *auth.Caller, req api.BackupRequest) (api.Task, error) {
	chosen, err := s.opts.Farm.Select(caller, req.Selector)
	if err != nil {
		return api.Task{}, err
	}
	if err := s.opts.Farm.CheckIdle(chosen); err != nil {
		return api.Task{}, err
	}
	return s.start(ctx, caller, chosen, api.BackupManual)
}

func (s *Service) start(ctx context.Context, caller *auth.Caller, chosen farm.Chosen, reason api.BackupReason) (api.Task, error) {
	// More than have turns, since some are booting again.
	spec := task.Spec{Kind: api.TaskBackup, Title: "back up", Targets: chosen.IDs(), Hold: task.HoldLife, Parallel: batch}
	return s.opts.Tasks.Start(ctx, caller, spec, func(ctx context.Context, job *task.Job) (string, error) {
		d, err := s.opts.Farm.Data(caller, chosen, job.Android, job.Say)
		if err != nil {
			return "", err
		}
		a, err := s.save(ctx, caller, d, reason)
		if err != nil {
			return "", err
		}
		job.Output = &api.Output{Backup: &api.BackupOutput{Archive: a.Name}}
		return madeDetail(a), nil
	})
}

// SafetyBackup implements farm.Safety.
func (s *Service) SafetyBackup(ctx context.Context, caller *auth.Caller, d *farm.Data, reason api.BackupReason) (string, error) {
	a, err := s.save(ctx, caller, d, reason)
	if err != nil {
		return "", err
	}
	return a.Name, nil
}

func (s *Service) save(ctx context.Context, caller *auth.Caller, d *farm.Data, reason api.BackupReason) (made *archive.Archive, err error) {
	done, err := s.turn(ctx) // first, so that it does not wait stopped
	if err != nil {
		return nil, err
	}
	defer done()
	settings, st := s.opts.Config(), s.store()
	stopsAnyway := reason == api.BeforeDelete || reason == api.BeforeRestore
	if info := d.Info(); info.Running && !settings.Backup.StopForBackup && !stopsAnyway {
		return nil, api.Errorf(api.CodeConflict, "Android %d runs, and a copy of data that is being written may not boot; `sf stop %[1]d` first, or turn backup.stop_for_backup on", info.ID)
	}
	draft, err := st.Begin()
	if err != nil {
		return nil, err
	}
	defer draft.Discard()
	err = d.WhileStopped(ctx, func() error {
		defer done()
		info, m := d.Info(), newManifest(caller, api.BackupOfAndroid, reason)
		m.Android = &archive.Android{
			ID: info.ID, UID: info.UID, Name: info.Name, Runtime: info.Runtime, AndroidVersion: info.Version,
			Serial: info.Serial, AndroidID: info.AndroidID, FarmNetwork: settings.Network.Mode,
		}
		err := draft.Add(archive.DataFiles[settings.Backup.Compression], func(w io.Writer) error {
			stats, err := d.Pack(ctx, w, datadir.Compression{Method: settings.Backup.Compression, Level: settings.Backup.Level})
			m.Unpacked = stats.TarBytes
			return err
		})
		if err != nil {
			return err
		}
		spec, err := toYAML(info.Spec)
		if err := cmp.Or(err, draft.AddBytes(archive.SpecFile, spec), context.Cause(ctx)); err != nil {
			return err
		}
		if made, err = draft.Commit(m); made != nil {
			s.added(st)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	s.pruneAfter(ctx, st, made)
	return made, nil
}

func originOf(a *archive.Archive) farm.Origin {
	return farm.Origin{Runtime: a.Android.Runtime, Version: a.Android.AndroidVersion, Writer: a.Android.UID, Packed: true}
}

// checkGrowth refuses data from elsewhere that says it is a bomb. Data that is one
// and does not say so is refused when it passes what it says.
func checkGrowth(a *archive.Archive) error {
	if !a.Sealed && a.Unpacked > baseUnpacked+maxRatio*a.Size() {
		return api.Errorf(api.CodeTooLarge, "the backup %s would unpack to %s, over %d times its size; if you know that to be right, restore it with --trust", a.Name, size(a.Unpacked), maxRatio)
	}
	return nil
}

// inspectData makes all the checks of a restore, and writes nothing.
func (s *Service) inspectData(ctx context.Context, a *archive.Archive) (stats datadir.Stats, err error) {
	if _, err := readSpec(ctx, a); err != nil {
		return stats, err
	}
	err = a.Read(ctx, a.Payload().Name, func(r io.Reader) error {
		stats, err = datadir.Verify(ctx, r, originOf(a).Fidelity(), a.Unpacked)
		if api.CodeOf(err) == api.CodeValidation && !isDamage(err) {
			return a.Damaged(cmp.Or(errors.Unwrap(err), err))
		}
		return err
	})
	return stats, err
}
