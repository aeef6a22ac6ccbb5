// Package home lays out the folder that holds a farm: its settings, database,
// logs and secrets, and the lock that lets only one daemon use them.
package home

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// EnvVar is the environment variable that chooses the farm home.
const EnvVar = "SUPERFARM_HOME"

// Default is the home that is used when none is named.
const Default = "~/.local/share/superfarm"

const (
	privateDir  fs.FileMode = 0o700
	privateFile fs.FileMode = 0o600
)

// Dir is the absolute path of a farm home.
type Dir string

// Resolve returns the home that flag names, else the one in $SUPERFARM_HOME,
// else ~/.local/share/superfarm. It creates nothing.
func Resolve(flag string) (Dir, error) {
	path := flag
	if path == "" {
		path = os.Getenv(EnvVar)
	}
	if path == "" {
		path = Default
	}
	// No shell expands the tilde of --home=~/farm, or of a service's environment.
	if rest, ok := strings.CutPrefix(path, "~"); ok && (rest == "" || os.IsPathSeparator(rest[0])) {
		user, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("cannot find the farm home: %w; name a folder with --home or $%s", err, EnvVar)
		}
		path = user + rest
	}
	abs, err := filepath.Abs(path)
	if err != nil {
		return "", fmt.Errorf("cannot find the farm home %s: %w", path, err)
	}
	return Dir(abs), nil
}

// Create makes the home and its folders, for their owner alone. It leaves the
// mode of a home that already exists, which may be a folder with other uses.
func (d Dir) Create() error {
	for _, dir := range []string{d.Logs(), d.run(), d.Secrets()} {
		if err := os.MkdirAll(dir, privateDir); err != nil {
			return fmt.Errorf("cannot create the farm home: %w; name a folder that you can write to with --home or $%s", err, EnvVar)
		}
	}
	return tighten(d.Secrets(), privateDir)
}

// Path returns the path of something inside the home.
func (d Dir) Path(elem ...string) string {
	return filepath.Join(append([]string{string(d)}, elem...)...)
}

// Abs returns a path that a setting gives: a relative one starts at the home.
func (d Dir) Abs(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return d.Path(path)
}

// Config returns the path of the settings file.
func (d Dir) Config() string { return d.Path("config.yaml") }

// Database returns the path of the SQLite database.
func (d Dir) Database() string { return d.Path("farm.db") }

// Logs returns the folder of the daemon's log and the audit logs.
func (d Dir) Logs() string { return d.Path("logs") }

// Secrets returns the folder of tokens and keys.
func (d Dir) Secrets() string { return d.Path("secrets") }

func (d Dir) run() string { return d.Path("run") }

// tighten takes from path every permission that is not in most.
func tighten(path string, most fs.FileMode) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	mode := info.Mode().Perm()
	if mode&^most == 0 || runtime.GOOS == "windows" {
		return nil
	}
	if err := os.Chmod(path, mode&most); err != nil {
		return fmt.Errorf("%s is open to other users and cannot be closed: %w; give it mode %04o", path, err, most)
	}
	return nil
}
