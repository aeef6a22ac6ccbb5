package daemon

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/platform/home"
)

// userKeyFile returns where stock adb keeps the key of the daemon's user.
func userKeyFile() string {
	dir, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, ".android", "adbkey")
}

// adbKeys returns the keys that the daemon shows to an adbd: the farm's own,
// made on first use, and its user's, which their phones already trust.
func adbKeys(dir home.Dir) func() ([]*adb.Key, error) {
	return func() ([]*adb.Key, error) {
		text, err := dir.Secret("adbkey", func() ([]byte, error) {
			key, err := adb.GenerateKey()
			if err != nil {
				return nil, err
			}
			return key.PEM(), nil
		})
		if err != nil {
			return nil, err
		}
		own, err := adb.ParseKey(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w; delete it, and the farm makes a new one", filepath.Join(dir.Secrets(), "adbkey"), err)
		}
		text, _ = os.ReadFile(userKeyFile())
		if users, err := adb.ParseKey(text); err == nil {
			return []*adb.Key{own, users}, nil
		}
		return []*adb.Key{own}, nil
	}
}
