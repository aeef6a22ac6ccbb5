package runner

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/bridge/wire"
	"github.com/superfarm/superfarm/internal/platform/mask"
	"github.com/superfarm/superfarm/internal/workdir/tree"
)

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

// sendChanges reads the copy as a workdir is read, since the agent may have left anything there.
func (c *workCopy) sendChanges(ctx context.Context, peer *wire.Conn, keys *mask.Masker) error {
	t, err := tree.Open(c.work(), tree.Guard{})
	if err != nil {
		return fmt.Errorf("the agent's copy cannot be read: %w", err)
	}
	defer t.Close()
	sent, missing := 0, maps.Clone(c.sums)
	send := func(f wire.File, unfit error) error {
		switch sent++; {
		case sent > wire.MaxChanges:
			return api.Errorf(api.CodeTooLarge, "the agent changed more than %d files, which is the limit", wire.MaxChanges)
		case keys.Finds(f.Path + "\n" + f.Text):
			return api.Errorf(api.CodeRefused, "the agent wrote one of its keys into %.200q", f.Path)
		case unfit != nil:
			return peer.Send(wire.Message{Event: &api.AgentEvent{Kind: api.AgentNote, Text: "Not taken back: " + keys.Text(unfit.Error())}})
		}
		return peer.Send(wire.Message{File: &f})
	}
	err = t.EachText(ctx, ".", func(path string, file api.WorkdirBinary, unfit error) error {
		delete(missing, path)
		if sum, came := c.sums[path]; came && unfit == nil && sum == sha256.Sum256(file.Data) {
			return nil
		}
		return send(wire.File{Path: path, Text: string(file.Data)}, unfit)
	})
	for _, path := range slices.Sorted(maps.Keys(missing)) {
		if err != nil {
			break
		}
		_, unfit := t.Whole(path, 0) // a link or a folder in its place is no deletion
		if api.CodeOf(unfit) == api.CodeNotFound {
			err = send(wire.File{Path: path, Deleted: true}, nil)
		} else if unfit != nil {
			err = send(wire.File{Path: path}, unfit)
		}
	}
	return err
}
