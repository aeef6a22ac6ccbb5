package backup

import (
	"context"
	"fmt"
	"hash/crc32"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/backup/archive"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/failure"
	"github.com/superfarm/superfarm/internal/platform/store"
)

// bySubject groups the archives that pruning may touch: this farm's own. What
// others say of their times and Androids is not believed.
func bySubject(all []*archive.Archive) map[string][]*archive.Archive {
	groups := map[string][]*archive.Archive{}
	for _, a := range all {
		if a.Sealed {
			groups[a.Subject()] = append(groups[a.Subject()], a)
		}
	}
	return groups
}

// Prune removes old backups, after reading each one for whose sake another goes.
func (s *Service) Prune(ctx context.Context, caller *auth.Caller, req api.PruneRequest) (api.Pruned, error) {
	done := api.Pruned{Removed: []api.Backup{}, Notes: []string{}}
	if err := caller.Require(api.ScopeAdmin, "prune backups"); err != nil {
		return done, err
	}
	ctx, cancel := caller.Bind(ctx)
	defer cancel(nil)
	keep := s.opts.Config().Backup.Keep
	if req.Keep != nil {
		keep = *req.Keep
	}
	st, androids, now := s.store(), s.roster(), store.Now()
	all, err := st.List()
	if err != nil {
		return done, err
	}
	good := func(a *archive.Archive) bool {
		sound := s.sound(ctx, a)
		if !sound && ctx.Err() == nil {
			done.Notes = append(done.Notes, fmt.Sprintf("%s does not count, and an older one may stay in its place: %s", a.Name, a.Problem()))
		}
		return sound
	}
	prune := func(subject string, surplus []*archive.Archive) {
		defer s.lockSubject(subject)()
		_, exists := androids[subject]
		if exists || surplus[0].Android == nil || req.DeletedDays == nil || now.Sub(surplus[0].Order()) < time.Duration(*req.DeletedDays)*24*time.Hour {
			surplus = archive.Surplus(surplus, keep, now, good)
		}
		for _, a := range surplus {
			if ctx.Err() != nil {
				return
			}
			if !req.DryRun {
				if err := s.remove(st, a); err != nil {
					done.Notes = append(done.Notes, failure.Describe(err).Message)
					continue
				}
			}
			done.Removed, done.Freed = append(done.Removed, androids.view(a)), done.Freed+a.Size()
		}
	}
	groups := bySubject(all)
	for _, subject := range slices.Sorted(maps.Keys(groups)) {
		prune(subject, groups[subject])
	}
	return done, context.Cause(ctx)
}

func (s *Service) lockSubject(subject string) (unlock func()) {
	mu := &s.pruning[crc32.ChecksumIEEE([]byte(subject))%uint32(len(s.pruning))]
	mu.Lock()
	return mu.Unlock
}

// sound reads an archive, and reports whether it could be restored.
func (s *Service) sound(ctx context.Context, a *archive.Archive) bool {
	return s.verify(ctx, a, api.VerifyRequest{}) == nil && a.Problem() == ""
}

// pruneAfter prunes the subject of a backup that was just made. It reads only that
// one, and takes the others to be as they were last found.
func (s *Service) pruneAfter(ctx context.Context, st archive.Store, made *archive.Archive) {
	defer s.lockSubject(made.Subject())()
	group := bySubject(st.In(path.Dir(made.Name)))[made.Subject()]
	if len(group) == 0 || group[0].Name != made.Name { // it was removed, or a later one prunes
		return
	}
	surplus := archive.Surplus(group, s.opts.Config().Backup.Keep, store.Now(), func(a *archive.Archive) bool { return a.Problem() == "" })
	if len(surplus) == 0 || !s.sound(ctx, made) {
		return
	}
	for _, a := range surplus {
		if err := s.remove(st, a); err != nil && api.CodeOf(err) != api.CodeBusy {
			s.opts.Log.Warn("cannot remove an old backup", "error", err)
		}
	}
}
