package image

import (
	"context"
	"database/sql"
	"errors"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/store"
)

// movable reports whether a name can come to stand for another image.
func movable(ref string) bool { return !isID(ref) && !strings.Contains(ref, "@") }

// pinned returns the id that a name is pinned to, or "".
func (s *Store) pinned(ctx context.Context, ref string) (id string, err error) {
	err = s.DB.QueryRowContext(ctx, `SELECT digest FROM image_pins WHERE reference = ?`, ref).Scan(&id)
	if errors.Is(err, sql.ErrNoRows) {
		return "", nil
	}
	return id, err
}

// repin needs s.naming.
func (s *Store) repin(ctx context.Context, img Image) error {
	defer s.Events.Changed(api.TopicImages)
	return store.Exec(ctx, s.DB, `INSERT OR REPLACE INTO image_pins (reference, digest, pinned) VALUES (?, ?, ?)`, img.Ref, img.ID, store.Now().UnixMilli())
}

// look returns what a name stands for now, and what it is pinned to.
func (s *Store) look(ctx context.Context, ref string) (img Image, pin string, err error) {
	s.naming.RLock()
	defer s.naming.RUnlock()
	if img, err = s.inspect(ctx, ref); err != nil {
		return Image{}, "", err
	}
	pin, err = s.pinned(ctx, ref)
	return img, pin, err
}

// usable refuses an image that is there, and is not the pinned one or cannot run.
func usable(img Image, pin string) error {
	switch {
	case img.ID == "":
		return nil
	case pin != "" && pin != img.ID:
		return api.Errorf(api.CodeConflict, "the image %s has changed since this farm first used it: it was %s and is now %s; "+
			"if you trust the new one, run `sf image accept %[1]s %[4]s`, or go back with `docker tag %[5]s %[1]s`", img.Ref, pin, img.ID, api.ShortDigest(img.ID), api.ShortDigest(pin)).
			With("image", img.Ref).With("pinned", pin).With("digest", img.ID)
	}
	return img.runsHere()
}

// obtain returns the image that a name stands for. It pulls one that is absent,
// pins one that is new, and refuses one that has changed.
func (s *Store) obtain(ctx context.Context, ref string, report Report) (Image, error) {
	img, pin, err := s.look(ctx, ref)
	if err == nil && img.ID == "" {
		img, err = s.pull(ctx, ref, false, report)
	}
	if err != nil {
		return Image{}, err
	}
	if pin == "" && movable(ref) && img.runsHere() == nil {
		// Of two first uses the first wins, and the second is held to it.
		defer s.Events.Changed(api.TopicImages)
		err = store.Exec(ctx, s.DB, `INSERT OR IGNORE INTO image_pins (reference, digest, pinned) VALUES (?, ?, ?)`, ref, img.ID, store.Now().UnixMilli())
		if err != nil {
			return Image{}, err
		}
		if pin, err = s.pinned(ctx, ref); err != nil {
			return Image{}, err
		}
	}
	if err := usable(img, pin); err != nil {
		return Image{}, err
	}
	return img, nil
}

// Accept moves the pin of a name, or of a version's image, to what the name
// stands for now. A digest, whole or by its first 12 digits, says what that must be.
func (s *Store) Accept(ctx context.Context, name, digest string) (api.ImageAccepted, error) {
	digest = strings.TrimPrefix(strings.ToLower(strings.TrimSpace(digest)), "sha256:")
	if digest != "" && (len(digest) < 12 || len(digest) > 64 || strings.Trim(digest, "0123456789abcdef") != "") {
		return api.ImageAccepted{}, api.Errorf(api.CodeValidation, "%.80q is not a digest; give at least its first 12 digits, as `sf image ls` shows them", digest)
	}
	ref, err := s.toAccept(ctx, name)
	if err != nil {
		return api.ImageAccepted{}, err
	}
	s.naming.Lock()
	defer s.naming.Unlock()
	pin, err := s.pinned(ctx, ref)
	if err != nil {
		return api.ImageAccepted{}, err
	}
	if pin == "" {
		return api.ImageAccepted{}, api.Errorf(api.CodeNotFound, "%s is not pinned, so there is nothing to accept; `sf image ls` lists the images that are", ref)
	}
	img, err := s.inspect(ctx, ref)
	switch {
	case err != nil:
		return api.ImageAccepted{}, err
	case img.ID == "":
		return api.ImageAccepted{}, api.Errorf(api.CodeNotFound, "%s is not on this machine, so there is nothing to accept; it is compared with its pin when it is next pulled", ref)
	case !strings.HasPrefix(img.ID, "sha256:"+digest):
		return api.ImageAccepted{}, api.Errorf(api.CodeConflict, "%s is now %s, not %s, so nothing was accepted; `sf image ls` shows what it is", ref, img.ID, digest)
	}
	if err := img.runsHere(); err != nil {
		return api.ImageAccepted{}, err
	}
	return api.ImageAccepted{Image: ref, Previous: pin, Digest: img.ID}, s.repin(ctx, img)
}

// toAccept returns the name of an image, or that of a version's: the one built
// for it if that has changed, else the one that its settings name.
func (s *Store) toAccept(ctx context.Context, name string) (string, error) {
	if strings.Trim(name, "0123456789") != "" {
		return canonical(name)
	}
	c, err := s.choose(ctx, name, "")
	if err != nil || c.built == "" {
		return c.source, err
	}
	if img, pin, err := s.look(ctx, c.built); err != nil || img.ID != "" && img.ID != pin {
		return c.built, err
	}
	return c.source, nil
}

// Has reports whether an image is on this machine. It is not if Docker cannot say.
func (s *Store) Has(ctx context.Context, name string) bool {
	ref, err := canonical(name)
	if err != nil {
		return false
	}
	img, err := s.inspect(ctx, ref)
	return err == nil && img.ID != ""
}

// PinIfNew pins a name that has no pin, as when a farm is restored, and reports whether it did.
func (s *Store) PinIfNew(ctx context.Context, ref, id string) (bool, error) {
	if _, err := canonical(ref); err != nil || !movable(ref) || !isID(id) || len(id) != len("sha256:")+64 {
		return false, api.Errorf(api.CodeValidation, "%.80q cannot be pinned to %.80q", ref, id)
	}
	s.naming.Lock()
	defer s.naming.Unlock()
	if pin, err := s.pinned(ctx, ref); pin != "" || err != nil {
		return false, err
	}
	return true, s.repin(ctx, Image{Ref: ref, ID: id})
}
