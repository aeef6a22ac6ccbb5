package lab

import (
	"os"
	"path/filepath"
	"testing"
)

// UIAutomator2 returns the path of one of the real server's APKs, or of its
// makers' npm package, which is "package.tgz".
func UIAutomator2(t testing.TB, file string) string {
	t.Helper()
	path := filepath.Join(cacheDir(), "uiautomator2", file)
	if _, err := os.Stat(path); err != nil {
		Missing(t, "the UiAutomator2 server is not in %s; run lab/install.sh", filepath.Dir(path))
	}
	return path
}
