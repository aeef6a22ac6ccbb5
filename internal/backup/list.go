package backup

import (
	"cmp"
	"context"
	"io"
	"path/filepath"
	"sync"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/backup/archive"
	"github.com/superfarm/superfarm/internal/host"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// roster is the ids of the farm's Androids, by their uids.
type roster map[string]int

func (s *Service) roster() roster {
	ids := roster{}
	for _, d := range s.opts.Farm.Definitions() {
		ids[d.UID] = d.ID
	}
	return ids
}

// shows reports whether an archive is a caller's business. It goes by the uid,
// since an earlier Android of the same id was not.
func (r roster) shows(caller *auth.Caller, a *archive.Archive) bool {
	if a.Kind == api.BackupOfFarm && !caller.Has(api.ScopeAdmin) {
		return false
	}
	id, exists := r[a.Subject()]
	return caller.ReachesAll() || exists && a.Sealed && caller.Reaches(id)
}

func (r roster) view(a *archive.Archive) api.Backup {
	b := api.Backup{
		Archive: a.Name, Kind: a.Kind, Created: a.Created, Reason: a.Reason, By: a.By, Size: a.Size(), Version: a.Version,
		Sealed: a.Sealed, Encrypted: a.Encrypted(), Check: a.Check, Problem: a.Problem(),
	}
	if of := a.Android; of != nil {
		id, exists := r[of.UID]
		b.Android = &api.BackupAndroid{ID: of.ID, UID: of.UID, Name: of.Name, Runtime: of.Runtime, AndroidVersion: of.AndroidVersion, Exists: exists}
		if exists {
			b.Android.ID = id // a farm restore may have given it another
		}
	}
	return b
}

// List returns the backups of a kind, or of all.
func (s *Service) List(ctx context.Context, caller *auth.Caller, kind string) (api.BackupList, error) {
	list := api.BackupList{Backups: []api.Backup{}, Keep: s.opts.Config().Backup.Keep}
	if err := caller.Require(api.ScopeRead, "list backups"); err != nil {
		return list, err
	}
	st, androids := s.store(), s.roster()
	all, err := st.List()
	if err != nil {
		return list, err
	}
	for _, a := range all {
		if androids.shows(caller, a) && (kind == "all" || kind == string(a.Kind)) {
			list.Backups, list.Size = append(list.Backups, androids.view(a)), list.Size+a.Size()
		}
	}
	if caller.Has(api.ScopeAdmin) {
		here, _ := host.FreeBytes(st.Dir)
		above, _ := host.FreeBytes(filepath.Dir(st.Dir)) // before the first backup
		list.Dir, list.Free = st.Dir, cmp.Or(here, above)
	}
	if caller.ReachesAll() {
		list.Schedule, err = s.scheduleView(ctx)
	}
	return list, err
}

// open returns an archive that the caller may see. Nothing removes it until release.
func (s *Service) open(caller *auth.Caller, need api.Scope, what, name string) (_ *archive.Archive, release func(), err error) {
	if err := caller.Require(need, what); err != nil {
		return nil, nil, err
	}
	st, androids := s.store(), s.roster()
	s.mu.Lock()
	defer s.mu.Unlock()
	a, err := st.Open(name)
	switch {
	case err == nil && !androids.shows(caller, a), api.CodeOf(err) == api.CodeNotFound && !caller.ReachesAll():
		return nil, nil, api.Errorf(api.CodeForbidden, "this token does not reach the backup %s; `sf backup ls` lists those that it does", name)
	case err != nil:
		return nil, nil, err
	}
	return a, s.use(a), nil
}

// hold keeps an archive that is open from being removed, until release.
func (s *Service) hold(a *archive.Archive) (release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.use(a)
}

// use is hold for one who has s.mu.
func (s *Service) use(a *archive.Archive) (release func()) {
	s.inUse[a.Name]++
	return sync.OnceFunc(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.inUse[a.Name]--; s.inUse[a.Name] == 0 {
			delete(s.inUse, a.Name)
		}
	})
}

// Remove deletes a backup, even the last.
func (s *Service) Remove(caller *auth.Caller, name string) (api.Backup, error) {
	if err := caller.Require(api.ScopeAdmin, "remove a backup"); err != nil {
		return api.Backup{}, err
	}
	st := s.store()
	a, err := st.Open(name)
	if err != nil {
		return api.Backup{}, err
	}
	defer s.lockSubject(a.Subject())()
	return s.roster().view(a), s.remove(st, a)
}

func (s *Service) remove(st archive.Store, a *archive.Archive) (err error) {
	var erase func() error
	s.mu.Lock()
	if s.inUse[a.Name] > 0 {
		err = api.Errorf(api.CodeBusy, "the backup %s is being read; wait until that has ended", a.Name)
	} else {
		erase, err = st.Withdraw(a)
	}
	s.mu.Unlock()
	if err != nil {
		return err
	}
	s.changed()
	return erase()
}

// Download writes a backup to what begin returns, as a tar file.
func (s *Service) Download(ctx context.Context, caller *auth.Caller, name string, begin func(api.Backup) io.Writer) error {
	// It is all of /data, which on the Android only root may read.
	a, release, err := s.open(caller, api.ScopeAdmin, "download a backup", name)
	if err != nil {
		return err
	}
	defer release()
	if a.Encrypted() {
		return api.Errorf(api.CodeRefused, "the backup %s holds the farm's secrets, so it cannot be downloaded; copy its folder on the farm's machine", a.Name)
	}
	if err := a.Usable(); err != nil {
		return err
	}
	ctx, cancel := caller.Bind(ctx)
	defer cancel(nil)
	return s.noteDamage(a, false, a.Pack(ctx, begin(s.roster().view(a))))
}

// Upload adds a backup that Download wrote, here or on another farm.
func (s *Service) Upload(caller *auth.Caller, body io.Reader) (api.Backup, error) {
	if err := caller.Require(api.ScopeAdmin, "upload a backup"); err != nil {
		return api.Backup{}, err
	}
	st := s.store()
	a, err := st.Unpack(granted{body, caller}, int64(s.opts.Config().Server.MaxUploadMB)<<20)
	if err != nil {
		return api.Backup{}, err
	}
	s.added(st)
	return s.roster().view(a), nil
}

// granted is a reader that ends with its caller's grant.
type granted struct {
	io.Reader
	caller *auth.Caller
}

func (g granted) Read(p []byte) (int, error) {
	if err := g.caller.Err(); err != nil {
		return 0, err
	}
	return g.Reader.Read(p)
}
