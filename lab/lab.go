// Package lab gives tests the things we did not write: real programs, real
// captures, and closed network namespaces to run them in.
package lab

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Settings is a config.yaml that keeps a test's daemon off the ports that real tools
// use. Nothing listens on port 1, and there is no adb to start a server there.
const Settings = `server: {port: 0}
network: {adb_port_base: 0}
adb: {server: "127.0.0.1:1", binary: /no/such/adb}
docker: {host: "unix:///no/such/docker.sock"}
automation: {fetch_helpers: false}
ai: {notify: false}
`

// Missing ends a test that lacks a rig: a failure in CI, a named skip elsewhere.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("missing rig: "+format, args...)
	}
	t.Skipf("missing rig: "+format, args...)
}

// Program returns the path of a program that the test needs.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, "%s is not on PATH", name)
	}
	return path
}

// Corpus returns a path inside the folder of real captures that SF_CORPUS names.
func Corpus(t testing.TB, elem ...string) string {
	t.Helper()
	root := os.Getenv("SF_CORPUS")
	if root == "" {
		Missing(t, "SF_CORPUS does not name the folder of real captures")
	}
	path := filepath.Join(append([]string{root}, elem...)...)
	if _, err := os.Stat(path); err != nil {
		Missing(t, "%v", err)
	}
	return path
}

// CorpusFiles returns the captures that match a pattern such as "shell/getprop-*".
// There is at least one.
func CorpusFiles(t testing.TB, pattern string) []string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(Corpus(t), pattern))
	if err != nil || len(files) == 0 {
		t.Fatalf("no capture matches %s (%v)", pattern, err)
	}
	return files
}

// cacheDir is where install.sh puts what Debian 12 lacks.
func cacheDir() string {
	if dir := os.Getenv("SF_LAB"); dir != "" {
		return dir
	}
	cache, _ := os.UserCacheDir()
	return filepath.Join(cache, "superfarm-lab")
}
