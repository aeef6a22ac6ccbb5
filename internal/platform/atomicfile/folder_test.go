package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"
)

// midway is called while it is being written.
type midway func()

func (m midway) MarshalJSON() ([]byte, error) {
	m()
	return []byte("1"), nil
}

func TestAFolderComesWithItsFileAndGoesWhole(t *testing.T) {
	top := t.TempDir()
	dir := filepath.Join(top, "new")
	err := WriteJSON(filepath.Join(dir, "first"), midway(sync.OnceFunc(func() {
		if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("a kill would now leave an empty folder: %v", err)
		}
		if err := WriteJSON(filepath.Join(dir, "rival"), 1, ""); err != nil {
			t.Error(err)
		}
	})), "")
	if files, _ := os.ReadDir(dir); err != nil || len(files) != 2 {
		t.Errorf("got %v, %v", files, err)
	}
	err = errors.Join(RemoveFolder(dir), RemoveFolder(dir))
	if left, _ := os.ReadDir(top); err != nil || len(left) != 0 {
		t.Errorf("got %v, %v", left, err)
	}
}
