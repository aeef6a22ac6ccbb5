package tidy

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/superfarm/superfarm/internal/android/adb"
)

// perCommand is how many files one rm is given: a process takes a phone some 10 ms.
const perCommand = 20

// isOwners reports whether a folder is not to be looked into: the baseline does
// not know its content, or it is the data of an app that was there.
func (j *job) isOwners(dir string) bool {
	_, had := j.b.Apps[path.Base(dir)]
	was, known := j.files[hash(dir)]
	return known && was.kind() == kindClosed || isAppFolder(dir) && (had || isHelper(path.Base(dir)))
}

// isAndroids reports whether Android makes a file when it first needs it.
func isAndroids(f file) bool {
	return f.path == sdcard+"/Android" || slices.Contains(appParents, f.path) || isAppFolder(f.path) && f.Name == ".nomedia"
}

// comparison is a listing beside the baseline.
type comparison struct {
	added   []file
	changed int
	// gone are the owner's files that are no longer in their places.
	gone map[uint64]record
	// still holds the folders in which, by their times, nothing was made.
	still map[string]bool
}

func (j *job) compare(p *plan, files []file) comparison {
	c := comparison{gone: maps.Clone(j.files), still: map[string]bool{sdcard: j.b.Bare}}
	for _, f := range files {
		was, known := j.files[hash(f.path)]
		switch now := f.record(); {
		case !known:
			if !j.isOwners(f.path) && !isAndroids(f) {
				c.added = append(c.added, f)
			}
			continue
		case was.kind() == kindClosed:
		case f.closed:
			p.left = append(p.left, fmt.Sprintf("%.200q, which can no longer be read", f.path))
		case was.kind() == kindFolder && now.kind() == kindFolder:
			c.still[f.path] = c.still[f.path] || now == was && j.isOld(f)
		case now != was:
			c.changed++
			continue // and what it held may be elsewhere
		}
		delete(c.gone, hash(f.path))
	}
	return c
}

// isOld leaves room for the coarse times of some file systems.
func (j *job) isOld(f file) bool { return f.ModTime.Unix() < j.b.Time-2 }

// planFiles removes files by name, and folders only once they are empty, so that
// nothing goes that was not seen and judged.
func (j *job) planFiles(ctx context.Context, p *plan) error {
	files, err := walk(ctx, j.d, 2*maxFiles, j.isOwners)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		p.left = append(p.left, fmt.Sprintf("the files (%v)", err))
		return nil
	}
	c := j.compare(p, files)
	names, stamps := map[uint32]bool{}, map[uint32]bool{}
	unseen := false // a folder is gone whose content the baseline does not know
	for _, r := range c.gone {
		unseen = unseen || r.kind() == kindClosed
		if r.kind() == kindFile || r.kind() == kindClosed {
			names[r.name], stamps[r.stamp] = true, true
		}
	}
	kept, holding := map[string]bool{}, map[string]bool{}
	for _, f := range c.added {
		r, dir := f.record(), path.Dir(f.path)
		switch {
		case kept[dir]:
		case r.kind() == kindFile && stamps[r.stamp], r.kind() != kindEmpty && names[r.name], unseen && f.Mode.IsDir() && j.isOld(f):
			p.left = append(p.left, fmt.Sprintf("%.200q, which seems to be the owner's, moved", f.path))
		case c.still[dir] && j.isOld(f): // adbd says nothing when a listing breaks off
			p.left = append(p.left, fmt.Sprintf("%.200q, which seems to have been there before", f.path))
		case j.b.Overdue:
			p.left = append(p.left, fmt.Sprintf("the added %.200q%s", f.path, mayBeOwners))
		default:
			continue
		}
		for kept[f.path] = true; !isRoot(dir); dir = path.Dir(dir) {
			holding[dir] = true
		}
	}
	p.steps = append(p.steps, removals(slices.DeleteFunc(c.added, func(f file) bool { return kept[f.path] || holding[f.path] }))...)
	if c.changed > 0 {
		p.notes = append(p.notes, fmt.Sprintf("%d of the owner's files changed", c.changed))
	}
	if n := len(c.gone) - c.changed; n > 0 {
		p.notes = append(p.notes, fmt.Sprintf("%d of the owner's files and folders went missing", n))
	}
	return nil
}

// removals takes files in the order of a walk. A path is whole, so none is taken for an option.
func removals(added []file) (steps []step) {
	var plain, folders []string
	for _, f := range added {
		if !f.Mode.IsDir() {
			plain = append(plain, f.path)
			continue
		}
		if folders = append(folders, f.path); f.Mode.Perm()&0o700 != 0o700 {
			steps = append(steps, step{line: adb.Quote("chmod", "700", f.path)})
		}
	}
	slices.Reverse(folders)
	for i, paths := range [][]string{plain, folders} {
		for chunk := range slices.Chunk(paths, perCommand) {
			line := []string{"rm -f ", "rmdir "}[i] + adb.Quote(chunk...)
			for _, name := range chunk {
				steps = append(steps, step{fileRemoved, fmt.Sprintf("the added %q", name), line})
				line = "" // the first step does the work of all
			}
		}
	}
	return steps
}
