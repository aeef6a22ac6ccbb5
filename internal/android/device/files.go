package device

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
)

// cleanupTimeout bounds the removal of a half-made file after the caller has given up.
const cleanupTimeout = 3 * time.Second

// Push copies r to the file remote or, if that is a folder or ends in a slash, to
// baseName inside it. It makes missing folders, and returns the file's path and
// size. A file that was there survives a push that fails.
func (d *Device) Push(ctx context.Context, r io.Reader, remote, baseName string, mode fs.FileMode) (string, int64, error) {
	target, exists, err := d.pushTarget(ctx, remote, baseName)
	if err != nil {
		return "", 0, err
	}
	what := "push to " + printable(target)
	// adbd deletes what it is about to write, so a replacement is written beside it.
	written := target
	if exists {
		written = path.Join(path.Dir(target), ".sf-push-"+rand.Text())
	} else if err := d.makeFolder(ctx, what, path.Dir(target)); err != nil {
		return "", 0, err
	}
	src := &source{r: r}
	n, err := adb.Push(ctx, d.opener, src, written, mode, time.Time{})
	if srcErr := src.failure(); srcErr != nil && ctx.Err() == nil {
		err = localError(what, srcErr)
	}
	if err = fileError(ctx, what, err); err == nil && exists {
		err = d.do(ctx, command(what, "mv", "-f", written, target))
	}
	if err != nil {
		if exists {
			_ = d.do(context.WithoutCancel(ctx), call{line: adb.Quote("rm", "-f", written), timeout: cleanupTimeout})
		}
		return "", 0, err
	}
	return target, n, nil
}

// makeFolder makes a folder that is missing. adbd would too, but it gives up when
// it may not change the new folder's owner: in /data/local/tmp on Android 9, and
// under /sdcard/Android from 11 on. If mkdir fails as well, the push says why.
func (d *Device) makeFolder(ctx context.Context, what, dir string) error {
	if _, err := adb.Stat(ctx, d.opener, dir); !errors.Is(err, fs.ErrNotExist) {
		return fileError(ctx, what, err)
	}
	_, err := d.shell(ctx, command(what, "mkdir", "-p", dir))
	return err
}

func (d *Device) pushTarget(ctx context.Context, remote, baseName string) (target string, exists bool, err error) {
	if err := CheckRemote(remote); err != nil {
		return "", false, err
	}
	target = remote
	info, err := adb.Stat(ctx, d.opener, target)
	if strings.HasSuffix(remote, "/") || err == nil && info.Mode.IsDir() {
		if baseName == "" || baseName == "." || baseName == ".." || strings.ContainsAny(baseName, "/\x00") {
			return "", false, api.Errorf(api.CodeValidation, "%q is a folder, and %.80q is no name for a file in it; give the file's whole path", remote, baseName)
		}
		target = strings.TrimRight(remote, "/") + "/" + baseName
		info, err = adb.Stat(ctx, d.opener, target)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return target, false, nil
	case err != nil:
		return "", false, fileError(ctx, "push to "+printable(target), err)
	case !info.Mode.IsRegular():
		return "", false, api.Errorf(api.CodeConflict, "%q is there already and is not a plain file; choose another name", target)
	}
	return target, true, nil
}

// Pull copies a file from the device to w, and returns its size.
func (d *Device) Pull(ctx context.Context, remote string, w io.Writer) (int64, error) {
	if err := CheckRemote(remote); err != nil {
		return 0, err
	}
	what := "pull " + printable(remote)
	dst := &sink{w: w}
	n, err := adb.Pull(ctx, d.opener, remote, dst)
	if dst.err != nil && ctx.Err() == nil {
		return n, localError(what, dst.err)
	}
	return n, fileError(ctx, what, err)
}

// Stat describes a file, following links.
func (d *Device) Stat(ctx context.Context, remote string) (adb.FileInfo, error) {
	return inspect(ctx, d, "look at", remote, adb.Stat)
}

// List returns a folder's files, sorted by name.
func (d *Device) List(ctx context.Context, dir string) ([]adb.FileInfo, error) {
	return inspect(ctx, d, "list", dir, adb.List)
}

func inspect[T any](ctx context.Context, d *Device, verb, remote string, ask func(context.Context, adb.Opener, string) (T, error)) (answer T, err error) {
	if err := CheckRemote(remote); err != nil {
		return answer, err
	}
	what := verb + " " + printable(remote)
	ctx, stop := context.WithTimeoutCause(ctx, callTimeout, hung(what, callTimeout))
	defer stop()
	answer, err = ask(ctx, d.opener, remote)
	return answer, fileError(ctx, what, err)
}

// CheckRemote refuses what is no whole path on an Android, and so anything that
// a command could take for an option.
func CheckRemote(remote string) error {
	if !path.IsAbs(remote) || hasNUL(remote) || len(remote) > adb.MaxPath {
		return api.Errorf(api.CodeValidation, "%.80q is not a path on an Android: give a whole one of at most %d bytes, such as /sdcard/Download/", remote, adb.MaxPath)
	}
	return nil
}

// fileError explains an error of the sync service. It returns nil for nil.
func fileError(ctx context.Context, what string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && api.CodeOf(err) == "" {
		err = pathErr.Err // what names the path already
	}
	_, refusal := errors.AsType[*adb.SyncError](err)
	switch {
	case ctx.Err() != nil, api.CodeOf(err) != "":
	case errors.Is(err, fs.ErrInvalid):
		return api.Errorf(api.CodeValidation, "could not %s: %w", what, err)
	case !refusal:
	case errors.Is(err, fs.ErrNotExist):
		return api.Errorf(api.CodeNotFound, "could not %s: %w", what, err)
	case errors.Is(err, fs.ErrPermission), strings.Contains(err.Error(), "Read-only"):
		return api.Errorf(api.CodeRefused, "could not %s: %w; adb may use /sdcard and %s", what, err, TempDir).With("reason", "permission")
	case errors.Is(err, adb.ErrNoSpace):
		return api.Errorf(api.CodeCommandFailed, "could not %s: %s (%w)", what, noRoom, err).With("reason", "storage")
	default:
		return api.Errorf(api.CodeCommandFailed, "could not %s: %w", what, err)
	}
	return lost(ctx, what, err)
}
