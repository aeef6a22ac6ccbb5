package daemon

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/platform/home"
)

// secret returns a function that returns one of the home's secrets, which is
// made on first use. It keeps the first that it could read.
func secret[T any](dir home.Dir, name string, create func() ([]byte, error), parse func([]byte) (*T, error)) func() (*T, error) {
	var mu sync.Mutex
	var kept *T
	return func() (*T, error) {
		mu.Lock()
		defer mu.Unlock()
		if kept != nil {
			return kept, nil
		}
		text, err := dir.Secret(name, create)
		if err != nil {
			return nil, err
		}
		if kept, err = parse(text); err != nil {
			return nil, fmt.Errorf("%s: %w; delete it, and the farm makes a new one", filepath.Join(dir.Secrets(), name), err)
		}
		return kept, nil
	}
}

// sidecarAuthority signs what the daemon and its sidecars know each other by.
func sidecarAuthority(dir home.Dir) func() (*sidecar.Authority, error) {
	return secret(dir, "sidecar-authority", sidecar.NewAuthorityPEM, sidecar.ParseAuthority)
}

// farmKey is the farm's own ADB key.
func farmKey(dir home.Dir) func() (*adb.Key, error) {
	return secret(dir, "adbkey", func() ([]byte, error) {
		key, err := adb.GenerateKey()
		if err != nil {
			return nil, err
		}
		return key.PEM(), nil
	}, adb.ParseKey)
}

// userKeyFile returns where stock adb keeps the key of the daemon's user.
func userKeyFile() string {
	dir, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, ".android", "adbkey")
}

// phoneKeys returns the keys that the daemon shows to an attached adbd: the
// farm's own, and its user's, which their phones already trust.
func phoneKeys(dir home.Dir) func() ([]*adb.Key, error) {
	return func() ([]*adb.Key, error) {
		own, err := farmKey(dir)()
		if err != nil {
			return nil, err
		}
		text, _ := os.ReadFile(userKeyFile())
		if users, err := adb.ParseKey(text); err == nil {
			return []*adb.Key{own, users}, nil
		}
		return []*adb.Key{own}, nil
	}
}
