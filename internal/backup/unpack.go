package backup

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"filippo.io/age"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/schedule"
	"github.com/superfarm/superfarm/internal/backup/archive"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/failure"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/internal/platform/store"
)

// A backup from elsewhere may unpack to so many files, and to a base plus a
// multiple of its own size. Each file counts as a block at least.
const (
	maxMembers   = 500_000
	baseUnpacked = 128 << 20
	maxRatio     = 100
	blockSize    = 4096
)

// unpacked is a farm backup that has been read whole and found sound.
type unpacked struct {
	dir       home.Dir
	db        *sql.DB
	androids  []farm.Definition
	schedules []api.Schedule
	files     int
	// strays is the members that are in no folder of a backup.
	strays []string
}

// unpackFarm hands use the contents of a farm backup, in a folder that lasts until it returns.
func (s *Service) unpackFarm(ctx context.Context, a *archive.Archive, passphrase string, use func(*unpacked) error) error {
	if err := cmp.Or(checkFarm(a, passphrase), context.Cause(ctx)); err != nil {
		return err
	}
	dir, done, err := s.scratch(ctx)
	if err != nil {
		return err
	}
	defer done()
	damage := func(format string, err error) error {
		if err == nil || isDamage(err) || ourFault(ctx, err) {
			return err
		}
		return a.Damaged(fmt.Errorf(format, err.Error()))
	}

	u, room := &unpacked{dir: dir}, int64(math.MaxInt64)
	if !a.Sealed {
		room = baseUnpacked + maxRatio*a.Size()
	}
	err = a.Read(ctx, a.Payload().Name, func(r io.Reader) (err error) {
		if a.Encrypted() {
			if r, err = decrypt(r, passphrase); errors.Is(err, age.ErrIncorrectIdentity) {
				return api.Errorf(api.CodeValidation, "that is not the passphrase of %s", a.Name).With("field", "passphrase")
			} else if err != nil {
				return damage("it cannot be decrypted: %.200s", err)
			}
		}
		return damage("it cannot be unpacked: %.200s", u.extract(r, room))
	})
	if err != nil {
		return err
	}
	if u.db, err = readDatabase(ctx, dir.Path(databaseFile), a.Schema); err == nil {
		defer u.db.Close()
		if u.androids, err = farm.StoredDefinitions(ctx, u.db); err == nil {
			u.schedules, err = schedule.Stored(ctx, u.db)
		}
	}
	if err != nil {
		return damage("its database cannot be read: %.200s", err)
	}
	return use(u)
}

// checkFarm refuses what can be told without reading.
func checkFarm(a *archive.Archive, passphrase string) error {
	switch {
	case a.Schema > store.Schema():
		return api.Errorf(api.CodeRefused, "cannot read the backup %s: a newer sf made it (schema %d; this one knows %d); upgrade sf", a.Name, a.Schema, store.Schema())
	case a.Encrypted() && (passphrase == "" || len(passphrase) > maxPassphrase):
		return api.Errorf(api.CodeValidation, "the backup %s is encrypted; give its passphrase", a.Name).With("field", "passphrase")
	}
	return nil
}

func decrypt(r io.Reader, passphrase string) (io.Reader, error) {
	identity, err := age.NewScryptIdentity(passphrase)
	if err != nil {
		return nil, err
	}
	identity.SetMaxWorkFactor(maxWorkFactor)
	return age.Decrypt(r, identity)
}

func (u *unpacked) extract(r io.Reader, room int64) error {
	zipped, err := gzip.NewReader(r)
	if err != nil {
		return err
	}
	// The limit also holds for headers, which are no member's content.
	stream := &io.LimitedReader{R: zipped, N: room}
	for in := tar.NewReader(stream); ; {
		h, err := in.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, stream) // for the checksum of gzip, and the last tag of age
			return err
		} else if err != nil {
			return err
		}
		name := strings.TrimSuffix(strings.TrimPrefix(h.Name, "./"), "/")
		switch u.files, room = u.files+1, room-max(h.Size, blockSize); {
		case room < 0 || u.files > maxMembers:
			return fmt.Errorf("it would grow past the limit of %d files, or %d times its size", maxMembers, maxRatio)
		case h.Typeflag == tar.TypeDir && (name == "" || isMember(name)):
		case h.Typeflag != tar.TypeReg || !isMember(name):
			return fmt.Errorf("%.80q is a link, a special file, or a path that no backup has", h.Name)
		case name != databaseFile && name != settingsFile &&
			!slices.ContainsFunc(slices.Concat(keptFolders, secretFolders), func(folder string) bool { return strings.HasPrefix(name, folder+"/") }):
			u.strays = append(u.strays, name)
		default:
			if err := writeMember(u.dir.Path(filepath.FromSlash(name)), in); err != nil {
				return fmt.Errorf("%.80q: %w", name, err)
			}
		}
	}
}

// writeMember needs no guard against links: none is ever made in the folder.
func writeMember(path string, content io.Reader) error {
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		var f *os.File
		if f, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
			_, err = io.Copy(f, content)
			err = cmp.Or(err, f.Close())
		}
	}
	if pe, ok := errors.AsType[*fs.PathError](err); ok {
		if pe.Op == "write" {
			return failure.Describe(pe.Err)
		}
		return pe.Err
	}
	return err
}
