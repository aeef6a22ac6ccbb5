package atomicfile

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// DraftPrefix begins the name of a file or a folder that is not yet whole.
const DraftPrefix = ".sf-tmp-"

// ownPrefix begins those of this process. Its id alone would not tell them from
// an earlier one's, which in a container is the same.
var ownPrefix = fmt.Sprintf("%s%d-%s-", DraftPrefix, os.Getpid(), rand.Text()[:8])

// Sweep removes the drafts that killed processes left anywhere under dir, except
// in the folders that skip names. Those of a process that lives are left to it.
func Sweep(ctx context.Context, dir string, skip ...string) error {
	var errs []error
	// Through DirFS, since dir itself may be a link.
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, unread error) error {
		if unread == nil && strings.HasPrefix(entry.Name(), DraftPrefix) && abandoned(entry.Name()) {
			errs = append(errs, os.RemoveAll(filepath.Join(dir, filepath.FromSlash(name))))
		}
		if slices.Contains(skip, name) && entry.IsDir() {
			return fs.SkipDir
		}
		return ctx.Err()
	})
	return errors.Join(append(errs, err)...)
}

func abandoned(draft string) bool {
	if strings.HasPrefix(draft, ownPrefix) {
		return false
	}
	writer, _, named := strings.Cut(strings.TrimPrefix(draft, DraftPrefix), "-")
	pid, err := strconv.Atoi(writer)
	if !named || err != nil || pid <= 0 || pid == os.Getpid() { // up to 0.9.0, a draft named no process
		return true
	}
	process, err := os.FindProcess(pid)
	if err != nil {
		return true
	}
	defer process.Release() //nolint:errcheck // it only frees a handle
	return errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone)
}
