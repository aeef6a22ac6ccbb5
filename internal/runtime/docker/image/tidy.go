package image

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/client"
)

// grace is how long an image is kept for whoever was handed it to create a container.
const grace = 10 * time.Minute

// handOut starts an image's grace. One that is built under a name counts as
// handed out, as another farm on the engine may take it by that name.
func (s *Store) handOut(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handed[id] = time.Now()
}

// removeOld removes the images of a kind that this farm built, except those to
// keep. Docker refuses to remove one that any container uses, of whichever farm.
func (s *Store) removeOld(ctx context.Context, kind string, keep ...string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTime)
	defer cancel()
	built, err := s.Engine.ImageList(ctx, client.ImageListOptions{
		Filters: client.Filters{}.Add("label", labelFarm+"="+s.Farm, labelKind+"="+kind),
	})
	if err != nil {
		s.Log.Warn("cannot list old images", "error", err)
	}
	for _, old := range built.Items {
		s.mu.Lock()
		wanted := time.Since(s.handed[old.ID]) < grace
		s.mu.Unlock()
		// With any other name, somebody has kept it or built on it.
		named := slices.ContainsFunc(old.RepoTags, func(tag string) bool { return tag != "<none>:<none>" && !strings.HasPrefix(tag, sidecarName) })
		if wanted || named || slices.Contains(keep, old.ID) {
			continue
		}
		if _, err := s.Engine.ImageRemove(ctx, old.ID, client.ImageRemoveOptions{PruneChildren: true}); err == nil {
			s.Log.Info("removed an old image", "kind", kind, "id", old.ID)
		}
	}
}
