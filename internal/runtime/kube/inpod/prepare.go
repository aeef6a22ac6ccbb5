package inpod

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/superfarm/superfarm/internal/host/setup"
)

const (
	// Lent is a folder that the containers of a pod share.
	Lent = "/superfarm"
	// KeyEnv holds the public key that adbd is to accept.
	KeyEnv = "SF_ADB_KEY"
	// simulatedEnv is set by an image that is not real Android. A pod cannot see its image's labels.
	simulatedEnv = "SF_SIMULATED"

	keyFile = "/adb_keys" // see redroid.KeyArchive
	// settingsFolder holds init's script from Android 11, and is replaced whole. Redroid's init
	// binds it to /etc, which is a link to it, and so hides whatever was mounted inside.
	settingsFolder = "/system/etc"
	terminationLog = "/dev/termination-log"
)

// Facts is what Prepare found, and leaves as its container's termination message.
type Facts struct {
	Shielded  bool `json:"shielded"`
	Simulated bool `json:"simulated"`
}

// Prepared returns the paths of Android's image that are replaced, each by that path
// in Lent. A script that the image does not have is left empty; nothing reads it.
func Prepared() []string { return []string{keyFile, "/init.rc", settingsFolder} }

// lend copies sf, since Android's image has no program that runs before its init has.
func lend() error {
	from, err := os.Open(Program)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenFile(Lent+Program, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return cmp.Or(err, to.Close())
}

func prepare(image, lent, report string) error {
	facts := Facts{Simulated: os.Getenv(simulatedEnv) == "true"}
	if own := filepath.Join(image, settingsFolder); isFolder(own) {
		if err := os.CopyFS(filepath.Join(lent, settingsFolder), os.DirFS(own)); err != nil {
			return err
		}
	}
	files := map[string][]byte{keyFile: []byte(os.Getenv(KeyEnv) + "\n")}
	for _, name := range setup.InitScripts {
		script, err := readScript(filepath.Join(image, name))
		if err != nil {
			return fmt.Errorf("the node's settings cannot be shielded from the image's %s: %w", name, err)
		}
		if script != nil && !facts.Shielded {
			script, facts.Shielded = setup.Shielded(script), true
		}
		files[name] = script
	}
	for name, text := range files {
		// adbd reads its key as the user shell, and init refuses a script that others may write.
		path := filepath.Join(lent, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, text, 0o644)); err != nil {
			return err
		}
	}
	_ = os.Remove(lent + Program)  // it only takes up the node's disk
	text, _ := json.Marshal(facts) // plain data
	return os.WriteFile(report, text, 0o644)
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// readScript returns nil for one that is absent.
func readScript(path string) ([]byte, error) {
	switch info, err := os.Lstat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular() || info.Size() > setup.MaxScript:
		return nil, errors.New("it is not a plain file of at most 1 MiB; use an image built on redroid")
	}
	return os.ReadFile(path)
}
