package home

import (
	"errors"
	"io/fs"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/atomicfile"
	"github.com/superfarm/superfarm/internal/platform/textfile"
	"github.com/superfarm/superfarm/internal/platform/version"
)

func (d Dir) versionFile() string { return d.Path("version") }

// lastVersion returns the release that last ran the home, or "" if it does not say.
func (d Dir) lastVersion() (string, error) {
	text, err := textfile.ReadFile(d.versionFile(), maxInfoBytes)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return strings.TrimSpace(string(text)), err
}

// CheckVersion refuses a home that a newer release has run, which may have stored
// what this one would misread or drop. Releases that differ only in their last
// number store the same.
func (d Dir) CheckVersion() error {
	// A home that cannot be read fails at its first use, which says more.
	last, _ := d.lastVersion()
	if semver.Compare(semver.MajorMinor("v"+last), semver.MajorMinor("v"+version.Version)) <= 0 {
		return nil
	}
	return api.Errorf(api.CodeConflict, "the farm in %s was last run by sf %.40s, and this is the older %s; nothing was changed. Upgrade sf, or restore a backup of that time into another --home",
		d, last, version.Version)
}

// MarkVersion records that this release runs the home. Call it with the lock, before anything is migrated.
func (d Dir) MarkVersion() error {
	if last, err := d.lastVersion(); err != nil || last == version.Version {
		return err
	}
	return atomicfile.Write(d.versionFile(), []byte(version.Version+"\n"), privateFile)
}
