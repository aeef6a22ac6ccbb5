package lab

import (
	"path/filepath"
	"testing"
)

// Installed returns the path of something that install.sh has put in the cache.
func Installed(t testing.TB, elem ...string) string {
	t.Helper()
	path := filepath.Join(append([]string{cacheDir()}, elem...)...)
	if !exists(path) {
		Missing(t, "there is no %s; run lab/install.sh", path)
	}
	return path
}
