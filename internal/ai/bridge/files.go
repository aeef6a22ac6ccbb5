package bridge

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/bridge/wire"
	"github.com/superfarm/superfarm/internal/platform/excerpt"
	"github.com/superfarm/superfarm/internal/workdir/tree"
)

const maxDiff = 32 << 10

// inCopy returns what the agent calls a path of the workdir.
func (o *Order) inCopy(path string) string { return strings.TrimPrefix(path, o.Folder+"/") }

// lend sends the bridge each file that could be edited through the workdir, and no other.
func (j *job) lend(ctx context.Context, peer *wire.Conn) error {
	j.lent = map[string]api.WorkdirBinary{}
	size := 0
	return j.hold.Use(func(t *tree.Tree) error {
		return t.EachText(ctx, j.Folder, func(path string, file api.WorkdirBinary, unfit error) error {
			if unfit != nil && path == j.Flow {
				return unfit
			} else if unfit != nil {
				return nil //nolint:nilerr // it is only left out
			}
			if size += len(file.Data); len(j.lent) == wire.MaxFiles || size > wire.MaxBytes {
				return api.Errorf(api.CodeTooLarge, "an agent gets up to %d text files, of %d MiB in all; name a smaller folder of the workdir", wire.MaxFiles, wire.MaxBytes>>20)
			}
			j.lent[j.inCopy(path)] = file
			_ = peer.Send(wire.Message{File: &wire.File{Path: j.inCopy(path), Text: string(file.Data)}}) // the answer says why not
			return nil
		})
	})
}

// asChange returns what makes the workdir's file like the agent's. With an empty Kind there is nothing to do.
func (j *job) asChange(f wire.File) (api.AgentChange, tree.Change, error) {
	name, err := tree.Clean(f.Path)
	was, lent := j.lent[name]
	at := api.RevisionRequest{WorkdirPath: api.WorkdirPath{Path: path.Join(j.Folder, name)}, ExpectedRevision: was.Revision}
	masked := func(text []byte) []byte { return j.s.Masker().Bytes(text) }
	shown := api.AgentChange{Path: at.Path, Diff: excerpt.Cut(tree.Diff(at.Path, was.Data, masked([]byte(f.Text))), maxDiff)}
	var c tree.Change
	switch old, fresh := tree.Plain(was.Data), tree.Plain([]byte(f.Text)); {
	case f.Deleted:
		shown.Kind, c = "deleted", tree.Delete(at, api.PathFile)
	case !lent:
		shown.Kind, c = "created", tree.Create(api.CreateFileRequest{WorkdirPath: at.WorkdirPath, Content: f.Text})
	case old != fresh:
		shown.Kind, c = "edited", tree.Edit(api.EditFileRequest{RevisionRequest: at, OldText: old, NewText: fresh})
	}
	return shown, c, err
}

// takeBack makes the agent's changes in the workdir, if each of them can be made. It returns how many it made.
func (j *job) takeBack(files []wire.File) (applied int, _ error) {
	var shown []api.AgentChange
	var changes []tree.Change
	for _, f := range files {
		one, c, err := j.asChange(f)
		if err != nil {
			return 0, fmt.Errorf("%w; nothing was changed", err)
		}
		if one.Kind != "" {
			shown, changes = append(shown, one), append(changes, c)
		}
	}
	err := j.hold.Use(func(t *tree.Tree) error {
		for i, c := range changes {
			if _, err := t.Check(c); err != nil && (shown[i].Kind != "created" || api.CodeOf(err) != api.CodeNotFound) { // its folder is new too
				return err
			}
		}
		for i, c := range changes {
			if err := makeFolder(t, path.Dir(c.Path)); err != nil {
				return err
			}
			if _, err := t.Apply(c); err != nil {
				return err
			}
			shown[i].Applied, applied = true, applied+1
		}
		return nil
	})
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.report.Changes = append(j.report.Changes, shown...); err != nil {
		// Everyone who reads tasks sees this message, and only its owner the report.
		j.report.Events = append(j.report.Events, api.AgentEvent{Kind: api.AgentNote, Text: err.Error()})
		err = api.Errorf(api.CodeConflict, "only %d of the agent's %d changes could be made in the workdir; `sf bridge show %s` says why, and has them all", applied, len(changes), j.id)
	}
	return applied, err
}

func makeFolder(t *tree.Tree, folder string) error {
	_, err := t.Stat(folder)
	if api.CodeOf(err) != api.CodeNotFound || folder == "." {
		return err
	}
	if err = makeFolder(t, path.Dir(folder)); err == nil {
		_, err = t.Apply(tree.Mkdir(folder))
	}
	return err
}
