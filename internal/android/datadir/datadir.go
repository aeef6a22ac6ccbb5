// Package datadir works on Android's /data as a folder, while no Android runs on it.
package datadir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/superfarm/superfarm/api"
)

// Check refuses a folder that is plainly no /data. It passes one that this user
// may not look into, as those that redroid wrote often are.
func Check(dir string) error {
	switch info, err := os.Stat(dir); {
	case errors.Is(err, fs.ErrPermission):
		return nil
	case err != nil || !info.IsDir():
		return api.Errorf(api.CodeValidation, "from: the daemon's machine has no folder %.200q; give the one that was mounted at /data", dir)
	}
	// Android's init makes both at its first boot.
	for _, name := range []string{"system", "local"} {
		if _, err := os.Lstat(filepath.Join(dir, name)); errors.Is(err, fs.ErrNotExist) {
			return api.Errorf(api.CodeValidation, "from: %.200q is not an Android's /data, which has the folders system and local in it; give the one that was mounted at /data", dir)
		}
	}
	return nil
}

// ClearShaderCaches removes what apps compiled for another graphics driver.
// ActivityThread.setupGraphicsSupport puts it in each app's code cache, in the
// storage that is open before a user unlocks.
func ClearShaderCaches(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	caches, err := fs.Glob(root.FS(), "user_de/*/*/code_cache/com.android.*.shaders_cache*")
	for _, cache := range caches {
		err = errors.Join(err, root.RemoveAll(cache))
	}
	return err
}
