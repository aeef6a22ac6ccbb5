package config

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/atomicfile"
	"github.com/superfarm/superfarm/internal/platform/filelock"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

const (
	fileMode = 0o640
	// maxPatch is how many settings one change may name, since each edit reads
	// the file anew. It is about twice all the fixed settings.
	maxPatch = 500
)

// change edits the file under its lock, and returns the settings that changed.
func (f *File) change(plan func(before *reading) ([]assignment, error), allow policy) ([]assignment, error) {
	if f.Changing != nil {
		f.Changing()
	}
	dir, name := filepath.Split(f.path)
	if err := os.MkdirAll(filepath.Clean(dir), 0o700); err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", f.path, err)
	}
	unlock, err := filelock.Lock(filepath.Join(dir, "."+name+".lock"))
	if err != nil {
		return nil, err
	}
	defer unlock()
	old, err := f.content()
	if err != nil {
		return nil, err
	}
	before := readFile(old)
	if !before.editable() {
		return nil, invalid(f.path, before.problems)
	}
	changes, err := plan(before)
	if err != nil {
		return nil, err
	}
	data, after, err := f.rewrite(old, before, changes)
	if err != nil {
		return nil, err
	}
	if err := allow(f, before, after); err != nil || bytes.Equal(data, old) {
		return nil, err
	}
	if err := atomicfile.Write(f.path, data, fileMode); err != nil {
		return nil, err
	}
	return difference(before.changed(), after.changed()), nil
}

// rewrite makes changes to the file's content, and proves by reading the result
// that it has those and no others, and no new mistake.
func (f *File) rewrite(old []byte, before *reading, changes []assignment) ([]byte, *reading, error) {
	if len(changes) > maxPatch {
		return nil, nil, api.Errorf(api.CodeTooLarge, "%d settings are too many for one change: the limit is %d", len(changes), maxPatch)
	}
	text := string(textfile.Decode(old))
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	edited, err := applyAll(text, changes, before.changed())
	data := old
	if edited != text {
		data = encodeLike(old, edited)
	}
	if len(data) > MaxBytes {
		return nil, nil, api.Errorf(api.CodeTooLarge, "%s would be larger than its limit of %d KiB", f.path, MaxBytes>>10)
	}
	want := before.changed()
	for _, c := range changes {
		maps.DeleteFunc(want, func(_ string, a assignment) bool { return a.at.within(c.at) || c.value != nil && c.at.within(a.at) })
		if !c.isDefault() {
			want[c.at.id()] = c
		}
	}
	after := readFile(data)
	fresh := slices.DeleteFunc(slices.Clone(after.problems), func(p problem) bool {
		return slices.ContainsFunc(before.problems, func(q problem) bool { return p.cause == q.cause && slices.Equal(p.at, q.at) })
	})
	if err == nil && len(fresh) > 0 && len(fresh[0].at) > 0 {
		return nil, nil, invalid("", placeless(fresh))
	}
	if err != nil || len(fresh) > 0 || len(difference(want, after.changed())) > 0 {
		return nil, nil, api.Errorf(api.CodeValidation, "%s is laid out in a way that this change would disturb, so it is untouched; make the change in an editor", f.path)
	}
	return data, after, nil
}

// applyAll edits text, which so far has the given settings.
func applyAll(text string, changes []assignment, has map[string]assignment) (string, error) {
	l, err := newLayout(text)
	for i := 0; i < len(changes) && err == nil; i++ {
		c := changes[i]
		if !c.isDefault() {
			if old, ok := has[c.at.id()]; !ok || !reflect.DeepEqual(old.value, c.value) || len(l.trail(c.at)) < len(c.at) {
				text = l.put(c.at, c.value)
				l, err = newLayout(text)
			}
			continue
		}
		for err == nil && len(l.trail(c.at)) == len(c.at) {
			shorter := l.remove(l.trail(c.at))
			if shorter == text {
				break
			}
			text = shorter
			l, err = newLayout(text)
		}
	}
	return text, err
}

// encodeLike gives text the line ends and the byte order mark that old had.
// UTF-16 becomes UTF-8.
func encodeLike(old []byte, text string) []byte {
	if bytes.Contains(old, []byte("\r\n")) || bytes.Contains(old, []byte("\r\x00\n")) {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	if bytes.HasPrefix(old, []byte("\uFEFF")) {
		text = "\uFEFF" + text
	}
	return []byte(text)
}

// difference returns the settings that are not alike in a and b, in their keys' order.
func difference(a, b map[string]assignment) []assignment {
	all := maps.Clone(a)
	maps.Copy(all, b)
	var differing []assignment
	for _, id := range slices.Sorted(maps.Keys(all)) {
		if !reflect.DeepEqual(a[id].value, b[id].value) {
			differing = append(differing, all[id])
		}
	}
	return differing
}

// placeless drops positions that are in no file that anyone can open.
func placeless(problems []problem) []problem {
	for i := range problems {
		problems[i].line, problems[i].column = 0, 0
	}
	return problems
}

// editable reports whether the file is YAML, and a mapping or empty.
func (r *reading) editable() bool { return len(r.problems) == 0 || len(r.problems[0].at) > 0 }
