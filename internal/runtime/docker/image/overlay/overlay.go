// Package overlay reads what a user supplies to be layered on an image of
// Android: folders, archives and certificates. It unpacks nothing on this
// machine: it turns them into one tar, of plain files that root owns.
package overlay

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
)

// The limits of an overlay.
const (
	// MaxUpload is the most that one added file may hold.
	MaxUpload = 2 << 30
	// maxSize is the most that an overlay may hold, unpacked.
	maxSize         = 4 << 30
	maxEntries      = 50_000
	maxPath         = 1024
	maxCertificates = 100
)

// Dir is the folder of an overlay, which need not exist.
type Dir string

// Names returns what is in the overlay, in the order in which it is layered.
// Hidden files and notes are not part of it.
func (d Dir) Names() ([]string, error) {
	entries, err := os.ReadDir(string(d))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, api.Errorf(api.CodeValidation, "cannot read the overlay: %w", err)
	}
	var archives, others []string
	for _, entry := range entries {
		switch name := entry.Name(); {
		case strings.HasPrefix(name, "."), endsIn(name, ".txt", ".md"):
		case entry.IsDir():
			others = append(others, name)
		default:
			archives = append(archives, name)
		}
	}
	// Folders come last, so that a loose file replaces an archive's.
	return slices.Concat(archives, others), nil
}

func (d Dir) path(name string) string { return filepath.Join(string(d), name) }

// Stamp returns a text that changes when the overlay does, without reading its
// files. That of an empty overlay is "".
func (d Dir) Stamp() (string, error) {
	names, err := d.Names()
	if err != nil || len(names) == 0 {
		return "", err
	}
	hash := sha256.New()
	note := func(name string, info fs.FileInfo) {
		fmt.Fprintln(hash, name, info.Size(), info.Mode(), info.ModTime().UnixNano())
	}
	for _, name := range names {
		info, err := os.Stat(d.path(name))
		if err == nil && info.IsDir() {
			err = fs.WalkDir(os.DirFS(d.path(name)), ".", func(inner string, entry fs.DirEntry, err error) error {
				if err != nil {
					return err
				}
				info, err := entry.Info()
				if err == nil {
					note(name+"/"+inner, info)
				}
				return err
			})
		}
		if err != nil {
			return "", refuse(name, err)
		}
		note(name, info)
	}
	return fmt.Sprintf("%.16x", hash.Sum(nil)), nil
}

func checkPlain(name string) error {
	if plain, _ := regexp.MatchString(`^[\pL\pN_][\pL\pM\pN_ .,+@()-]*$`, name); !plain || len(name) > 200 {
		return api.Errorf(api.CodeValidation, "%.100q cannot be the name of a file in an overlay; rename it, with up to 200 letters, digits and _ . , + @ ( ) -", name)
	}
	return nil
}

// Add stores an archive or a certificate, in place of any of that name, if a
// build could use it.
func (d Dir) Add(ctx context.Context, name string, body io.Reader) error {
	if err := checkPlain(name); err != nil {
		return err
	}
	if !isArchive(name) && !isCertificate(name) {
		return refuse(name, errUnknownKind)
	}
	d.sweep()
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(string(d), uploadPrefix)
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	size, err := io.Copy(f, io.LimitReader(body, MaxUpload+1))
	if err := cmp.Or(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if size > MaxUpload {
		return TooLarge(name)
	}
	if err := new(Plan).scan(ctx, source{name, f.Name()}); err != nil {
		return err
	}
	return os.Rename(f.Name(), d.path(name))
}

const uploadPrefix = ".upload-"

// sweep removes the uploads that a killed daemon left. One under way is written to more often.
func (d Dir) sweep() {
	entries, _ := os.ReadDir(string(d)) // the upload reports a folder that is unusable
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), uploadPrefix) && time.Since(info.ModTime()) > time.Hour {
			os.Remove(d.path(entry.Name()))
		}
	}
}

// TooLarge is the refusal of a file of more than MaxUpload bytes.
func TooLarge(name string) error {
	return api.Errorf(api.CodeTooLarge, "%.100q is larger than the limit of %d GiB for a file that is added to an image", name, MaxUpload>>30)
}

// Remove deletes a file of the overlay. A folder is left to its owner.
func (d Dir) Remove(name string) error {
	if err := checkPlain(name); err != nil {
		return err
	}
	switch info, err := os.Lstat(d.path(name)); {
	case errors.Is(err, fs.ErrNotExist):
		return api.Errorf(api.CodeNotFound, "the overlay has no %q; `sf image ls` lists what it has", name)
	case err == nil && info.IsDir():
		return api.Errorf(api.CodeValidation, "%q is a folder, which sf does not delete; move it out of %s", name, d)
	}
	return os.Remove(d.path(name))
}

func endsIn(name string, endings ...string) bool {
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(strings.ToLower(name), ending) })
}

func isArchive(name string) bool     { return endsIn(name, ".zip", ".tar", ".tar.gz", ".tgz") }
func isCertificate(name string) bool { return endsIn(name, ".pem", ".crt", ".cer", ".der", ".0") }

var errUnknownKind = errors.New("it is neither an archive (.zip, .tar, .tar.gz, .tgz) nor a certificate (.pem, .crt, .cer, .der); " +
	"unpack any other archive so that its system folder is in the overlay, and install an app with `sf app install`")

// refuse blames an error on one of the overlay's files.
func refuse(name string, err error) error {
	return api.Errorf(cmp.Or(api.CodeOf(err), api.CodeValidation), "cannot add %.100q to the image: %w", name, err)
}
