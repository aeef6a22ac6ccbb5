package media

import (
	"context"
	"io"
	"maps"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// Files lists the media files.
func (s *Service) Files(ctx context.Context, caller *auth.Caller) (api.MediaList, error) {
	if err := caller.Require(api.ScopeRead, "list media files"); err != nil {
		return api.MediaList{}, err
	}
	names, err := s.library.names()
	var list api.MediaList
	for _, name := range names {
		list.Files = append(list.Files, s.file(ctx, caller, name))
	}
	return list, err
}

func (s *Service) file(ctx context.Context, caller *auth.Caller, name string) api.MediaFile {
	file := s.library.describe(ctx, name)
	s.mu.Lock()
	defer s.mu.Unlock()
	file.Playing = slices.DeleteFunc(s.users(name), func(id int) bool { return !caller.Reaches(id) })
	return file
}

// users returns the Androids that play a file. It needs s.mu.
func (s *Service) users(name string) []int {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.cameras)), func(id int) bool {
		return s.cameras[id].Source != name && s.cameras[id].Sound != name
	})
}

// wholeFarm refuses a narrow token what would reach other Androids than its own.
func wholeFarm(caller *auth.Caller, what string) error {
	if err := caller.Require(api.ScopeOperate, what); err != nil || caller.ReachesAll() {
		return err
	}
	return api.Errorf(api.CodeForbidden, "this token is held to some Androids, so it may not %s, which the whole farm shares", what)
}

// AddFile stores a media file. Its size is -1 if not known. Androids that play one that is replaced go on with the new one.
func (s *Service) AddFile(ctx context.Context, caller *auth.Caller, name string, size int64, body io.Reader, replace bool) (api.MediaFile, error) {
	err := caller.Require(api.ScopeOperate, "add a media file")
	if replace {
		err = wholeFarm(caller, "replace a media file")
	}
	if err == nil {
		err = s.library.add(ctx, name, size, body, replace)
	}
	if err != nil {
		return api.MediaFile{}, err
	}
	s.refresh()
	s.changed()
	return s.file(ctx, caller, name), nil
}

// RemoveFile deletes a media file that nothing plays, and lists the rest.
func (s *Service) RemoveFile(ctx context.Context, caller *auth.Caller, name string) (api.MediaList, error) {
	if err := wholeFarm(caller, "delete a media file"); err != nil {
		return api.MediaList{}, err
	}
	if err := checkName(name); err != nil {
		return api.MediaList{}, err
	}
	if err := s.removeUnused(name); err != nil {
		return api.MediaList{}, err
	}
	s.changed()
	return s.Files(ctx, caller)
}

func (s *Service) removeUnused(name string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reconcile()
	if users := s.users(name); len(users) > 0 {
		return api.Errorf(api.CodeConflict, "Android %d plays %q; `sf camera stop` ends that, and `sf camera ls` shows any others", users[0], name)
	}
	return s.library.remove(name)
}
