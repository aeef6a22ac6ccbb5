package runner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/bridge/wire"
	"github.com/superfarm/superfarm/internal/workdir/tree"
)

// maxNamed is how many files a note names.
const maxNamed = 10

// workCopy is the folder of one task: the files, and a home and a temporary folder for the agent.
type workCopy struct {
	top  string
	sums map[string][sha256.Size]byte // of the files as they came
}

func (c *workCopy) work() string { return filepath.Join(c.top, "work") }
func (c *workCopy) home() string { return filepath.Join(c.top, "home") }
func (c *workCopy) temp() string { return filepath.Join(c.top, "tmp") }

func (c *workCopy) remove() {
	if c.top != "" {
		os.RemoveAll(c.top)
	}
}

// receiveCopy stores files until the Start. Remove the copy even after an error.
func receiveCopy(peer *wire.Conn, m wire.Message) (c *workCopy, _ *wire.Start, err error) {
	c = &workCopy{sums: map[string][sha256.Size]byte{}}
	temp, err := filepath.EvalSymlinks(os.TempDir())
	if err != nil {
		return c, nil, err
	}
	if c.top, err = os.MkdirTemp(temp, "sf-bridge-"); err != nil {
		return c, nil, err
	}
	err = errors.Join(os.Mkdir(c.work(), 0o700), os.Mkdir(c.home(), 0o700), os.Mkdir(c.temp(), 0o700))
	for size := 0; err == nil && m.Start == nil; {
		if m.File == nil || len(c.sums) >= wire.MaxFiles || size > wire.MaxBytes {
			return c, nil, api.Errorf(api.CodeBadRequest, "a task is up to %d files of %d MiB in all, and then its start", wire.MaxFiles, wire.MaxBytes>>20)
		}
		size += len(m.File.Text)
		if err = c.add(m.File); err == nil {
			m, err = peer.Receive()
		}
	}
	return c, m.Start, err
}

func (c *workCopy) add(f *wire.File) error {
	name, err := tree.Clean(f.Path)
	if err != nil {
		return err
	}
	path := filepath.Join(c.work(), name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	c.sums[name] = sha256.Sum256([]byte(f.Text))
	return os.WriteFile(path, []byte(f.Text), 0o600)
}

// changes reads the copy as a workdir is read, since the agent may have left
// anything there. left are the files that a workdir would not take.
func (c *workCopy) changes(ctx context.Context) (changed []wire.File, left []string, _ error) {
	t, err := tree.Open(c.work(), tree.Guard{})
	if err != nil {
		return nil, nil, fmt.Errorf("the agent's copy cannot be read: %w", err)
	}
	defer t.Close()
	fit := map[string]bool{}
	err = t.EachText(ctx, ".", func(path string, file api.WorkdirBinary, unfit error) error {
		if fit[path] = unfit == nil; fit[path] && c.sums[path] != sha256.Sum256(file.Data) {
			changed = append(changed, wire.File{Path: path, Text: string(file.Data)})
		}
		return checkCount(changed)
	})
	if err != nil {
		return nil, nil, err
	}
	err = fs.WalkDir(os.DirFS(c.work()), ".", func(path string, e fs.DirEntry, err error) error {
		if err != nil || !e.IsDir() && !fit[path] {
			left = append(left, path)
		}
		return context.Cause(ctx)
	})
	for _, path := range slices.Sorted(maps.Keys(c.sums)) {
		if !fit[path] {
			changed = append(changed, wire.File{Path: path, Deleted: true})
		}
	}
	return changed, left, cmp.Or(err, checkCount(changed))
}

func checkCount(changed []wire.File) error {
	if len(changed) > wire.MaxChanges {
		return api.Errorf(api.CodeTooLarge, "the agent changed more than %d files, which is the limit", wire.MaxChanges)
	}
	return nil
}

// sendChanges names files only in events: an error is seen by all who read tasks.
func (t *turn) sendChanges(ctx context.Context) error {
	changed, left, err := t.files.changes(ctx)
	if len(left) > 0 {
		t.tell(api.AgentEvent{Kind: api.AgentNote, Text: fmt.Sprintf("Only plain text files of up to 1 MiB that a workdir allows are taken back, so not %q", left[:min(len(left), maxNamed)])})
	}
	for _, f := range changed {
		switch {
		case f.Deleted && len(left) > 0: // it may have become one of them
			return api.Errorf(api.CodeRefused, "the agent left a file that cannot be taken back, which may stand in place of one that it was given")
		case t.keys.Finds(f.Path + "\n" + f.Text):
			t.tell(api.AgentEvent{Kind: api.AgentNote, Text: fmt.Sprintf("A key is in %q", f.Path)})
			return api.Errorf(api.CodeRefused, "the agent wrote one of its keys into a file")
		}
		err = cmp.Or(err, t.peer.Send(wire.Message{File: &f}))
	}
	return err
}
