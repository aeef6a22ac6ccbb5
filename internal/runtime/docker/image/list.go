package image

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/store"
)

// List returns the image of each version of Android, then every other that is pinned.
func (s *Store) List(ctx context.Context) ([]api.Image, error) {
	var list []api.Image
	for _, version := range s.versions() {
		entry, err := s.listVersion(ctx, version)
		if err != nil {
			return nil, err
		}
		list = append(list, entry)
	}
	var pinned []string
	err := store.Each(ctx, s.DB, func(rows *sql.Rows) error {
		var ref string
		err := rows.Scan(&ref)
		pinned = append(pinned, ref)
		return err
	}, `SELECT reference FROM image_pins ORDER BY reference`)
	if err != nil {
		return nil, err
	}
	for _, ref := range pinned {
		if !slices.ContainsFunc(list, func(entry api.Image) bool { return entry.Name == ref }) {
			entry, _, err := s.listName(ctx, ref)
			if err != nil {
				return nil, err
			}
			list = append(list, entry)
		}
	}
	return list, nil
}

func (s *Store) listVersion(ctx context.Context, version string) (api.Image, error) {
	c, err := s.choose(ctx, version, "")
	if err != nil {
		return api.Image{}, fmt.Errorf("android.images.%s: %w", version, err)
	}
	entry, img, err := s.listName(ctx, cmp.Or(c.built, c.source))
	if err != nil {
		return api.Image{}, err
	}
	entry.Version = version
	if c.built != "" {
		entry.Base = c.source
	}
	if entry.Overlay, err = s.Overlay(version).Names(); err != nil || c.ready {
		return entry, err
	}
	// An overlay that cannot be read is not what was built; the build says why.
	stamp, unreadable := s.layers(version).Stamp()
	entry.Outdated = unreadable != nil || stamp != img.Labels[labelOverlay]
	if now, err := s.local(ctx, c); err == nil && c.built != "" && now.ID == "" {
		entry.Outdated = true
	}
	return entry, nil
}

func (s *Store) listName(ctx context.Context, ref string) (api.Image, Image, error) {
	img, pin, err := s.look(ctx, ref)
	if err != nil {
		return api.Image{}, Image{}, err
	}
	entry := api.Image{Name: ref, State: api.ImageReady, Digest: img.ID, Pinned: pin, Size: img.Size}
	switch {
	case img.ID == "":
		entry.State = api.ImageAbsent
	case pin != "" && pin != img.ID:
		entry.State = api.ImageChanged
	case img.runsHere() != nil:
		entry.State = api.ImageForeign
	default:
		img, err = s.describe(ctx, img, "")
		entry.Contents = &img.Contents
	}
	return entry, img, err
}
