package lab

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/mod/semver"

	"github.com/superfarm/superfarm/internal/platform/version"
)

// ReleaseFlag declares -release, for a test that calls EachRelease.
func ReleaseFlag() *bool {
	return flag.Bool("release", false, "first keep in testdata what this release stores, unless it is there")
}

// EachRelease returns the archives testdata/KIND-VERSION.tar.gz, of which this
// release must have one. With release set, pack makes that one, and never again.
func EachRelease(t testing.TB, kind string, release bool, pack func(path string)) []string {
	t.Helper()
	dir, err := filepath.Abs("testdata")
	Check(t, err)
	own := filepath.Join(dir, kind+"-"+semver.MajorMinor("v" + version.Version)[1:]+".0.tar.gz")
	if _, err := os.Stat(own); err != nil && release {
		pack(own)
	}
	all, err := filepath.Glob(filepath.Join(dir, kind+"-*.tar.gz"))
	if err != nil || !slices.Contains(all, own) {
		t.Fatalf("there is no %s; make it by running this test with -release", own)
	}
	return all
}
