package image

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
)

// choice is where an Android's image comes from.
type choice struct {
	// source is the image that is pulled.
	source string
	// built is the name of the image that this farm has built on source, or "".
	built string
	// ready is set if source is to be run as it is, whatever the overlay holds.
	ready bool
}

func builtName(version string) string { return ours + "android:" + version }

// versions returns the versions of Android, oldest first.
func (s *Store) versions() []string {
	return slices.SortedFunc(maps.Keys(s.Config().Android.Images), func(a, b string) int {
		return cmp.Or(len(a)-len(b), cmp.Compare(a, b))
	})
}

// CheckVersion refuses what is not a version of Android.
func (s *Store) CheckVersion(version string) error {
	if _, ok := s.Config().Android.Images[version]; !ok {
		return api.Errorf(api.CodeValidation, "there is no image of Android %.20q; the versions are %s", version, strings.Join(s.versions(), ", "))
	}
	return nil
}

func (s *Store) choose(ctx context.Context, version, override string) (c choice, err error) {
	if override == "" {
		if err := s.CheckVersion(version); err != nil {
			return choice{}, err
		}
	}
	set := s.Config().Android.Images[version]
	c = choice{ready: override != "" || set.Tag != ""}
	if c.source, err = canonical(cmp.Or(override, set.Tag, set.Base)); err != nil || c.ready {
		return c, err
	}
	// The pin says that this farm built it: another on the same engine may have.
	pin, err := s.pinned(ctx, builtName(version))
	if pin != "" {
		c.built = builtName(version)
	}
	return c, err
}

// local returns the chosen image if it is there and can be used, else only its Ref.
// One that was built on another base than today's counts as absent.
func (s *Store) local(ctx context.Context, c choice) (Image, error) {
	img, pin, err := s.look(ctx, cmp.Or(c.built, c.source))
	if err == nil {
		err = usable(img, pin)
	}
	if err != nil || c.built == "" || img.Labels[labelBase] == "" {
		return img, err
	}
	basePin, err := s.pinned(ctx, c.source)
	if img.Labels[labelBase] != c.source || basePin != "" && basePin != img.Labels[labelBaseID] {
		return Image{Ref: c.built}, err
	}
	return img, err
}

// Android returns the image of a version of Android, or the one that override
// names. It pulls or builds one that is absent, and refuses one that has changed.
func (s *Store) Android(ctx context.Context, version, override string, report Report) (Image, error) {
	c, err := s.choose(ctx, version, override)
	if err != nil {
		return Image{}, err
	}
	var img Image
	if c.built == "" {
		img, err = s.obtain(ctx, c.source, report)
	} else if img, err = s.local(ctx, c); err == nil && img.ID == "" {
		img, err = s.Build(ctx, version, report)
	}
	if err != nil {
		return Image{}, err
	}
	s.handOut(img.ID)
	return s.describe(ctx, img, version)
}

// Peek is Android with no pull and no pinning. Of an absent image it returns only Ref.
func (s *Store) Peek(ctx context.Context, version, override string) (Image, error) {
	c, err := s.choose(ctx, version, override)
	if err != nil {
		return Image{}, err
	}
	img, err := s.local(ctx, c)
	if err != nil {
		return Image{}, err
	}
	return s.describe(ctx, img, version)
}

// Update is Android after pulling again what the version's settings name. If
// that has changed, it is refused until it is accepted.
func (s *Store) Update(ctx context.Context, version string, report Report) (Image, error) {
	c, err := s.choose(ctx, version, "")
	if err != nil {
		return Image{}, err
	}
	if _, err := s.pull(ctx, c.source, true, report); err != nil {
		return Image{}, err
	}
	if _, err := s.obtain(ctx, c.source, report); err != nil {
		return Image{}, err
	}
	return s.Android(ctx, version, "", report)
}
