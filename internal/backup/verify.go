package backup

import (
	"context"
	"errors"
	"fmt"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/backup/archive"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/store"
)

// Verify checks a backup, and remembers the verdict. Damage is no error.
func (s *Service) Verify(ctx context.Context, caller *auth.Caller, req api.VerifyRequest) (api.Backup, error) {
	a, release, err := s.open(caller, api.ScopeOperate, "verify a backup", req.Archive)
	if err != nil {
		return api.Backup{}, err
	}
	defer release()
	ctx, cancel := caller.Bind(ctx)
	defer cancel(nil)
	done, err := s.turn(ctx)
	if err != nil {
		return api.Backup{}, err
	}
	defer done()
	if err := s.verify(ctx, a, req); err != nil && !isDamage(err) {
		return api.Backup{}, err
	}
	return s.roster().view(a), nil
}

func isDamage(err error) bool {
	_, is := errors.AsType[archive.DamageError](err)
	return is
}

func (s *Service) verify(ctx context.Context, a *archive.Archive, req api.VerifyRequest) error {
	if err := a.Verify(ctx); err != nil {
		return s.noteDamage(a, false, err)
	}
	detail := "its files match their checksums"
	if req.Deep {
		contents, err := s.inspect(ctx, a, req.Passphrase)
		if err != nil {
			return s.noteDamage(a, true, err)
		}
		detail = fmt.Sprintf("%s, and it unpacks to %s", detail, contents)
	}
	s.remember(a, api.BackupCheck{OK: true, Deep: req.Deep, Detail: detail})
	return nil
}

func (s *Service) inspect(ctx context.Context, a *archive.Archive, passphrase string) (contents string, err error) {
	if a.Kind == api.BackupOfFarm {
		err = s.unpackFarm(ctx, a, passphrase, func(u *unpacked) error {
			contents = fmt.Sprintf("%d files, with a sound database", u.files)
			return nil
		})
		return contents, err
	}
	if err := checkGrowth(a); err != nil {
		return "", err
	}
	stats, err := s.inspectData(ctx, a)
	return fmt.Sprintf("%s in %d files and folders", size(stats.Bytes), stats.Files), err
}

// noteDamage returns err, which becomes the archive's verdict if it is damage.
func (s *Service) noteDamage(a *archive.Archive, deep bool, err error) error {
	if damage, is := errors.AsType[archive.DamageError](err); is {
		check := api.BackupCheck{Time: store.Now(), Deep: deep, Detail: fmt.Sprintf("%.500s", damage.Error())}
		if a.Broken != nil {
			a.Check = &check // and no more: the list shows it anyway, until the folder is copied whole
		} else {
			s.remember(a, check)
		}
	}
	return err
}

func (s *Service) remember(a *archive.Archive, check api.BackupCheck) {
	defer s.changed()
	check.Time = store.Now()
	if err := a.Remember(check); err != nil { // the folder may be read-only
		s.opts.Log.Warn("cannot store the verdict on a backup", "backup", a.Name, "error", err)
	}
}
