// Package tree reads and changes the files under one folder, and no others.
//
// Each name of a path is opened from the descriptor of the folder before it,
// and no link is followed, so nothing that is swapped meanwhile can lead out.
// os.Root would follow a link that stays inside, such as one to a dotfile.
package tree

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/failure"
	"github.com/superfarm/superfarm/internal/platform/mask"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

// Guard is what a tree keeps from its users, besides the names that all deny.
type Guard struct {
	// Barred are the paths of files and folders that are denied under whatever name they turn up.
	Barred []string
	// Secrets are masked in what is read. A file that holds one is not edited or handed over whole.
	Secrets *mask.Masker
	// Key goes into each revision, which could otherwise confirm a guess at what is masked.
	Key []byte
	// Patience is how long one page of results may take. Zero is api.MaxSearchTime.
	Patience time.Duration
	// Drafting, if not nil, is told the whole path of a draft before it is made, and its result is called once that is gone.
	Drafting func(path string) (gone func())
}

// Tree is an open folder. It is safe for concurrent reads; changes must take turns.
type Tree struct {
	folder string
	top    *os.File
	guard  Guard
	barred []identity
}

// identity is a file's device and inode.
type identity [2]uint64

// status is what the system says of a file. Its times are in nanoseconds.
type status struct {
	id                identity
	kind              api.PathKind
	perm              fs.FileMode
	uid, gid          int
	size              int64
	modified, changed int64
}

func (s status) entry(path string) api.WorkdirEntry {
	e := api.WorkdirEntry{Path: path, Kind: s.kind, Modified: time.Unix(0, s.modified).UTC()}
	if s.kind == api.PathFile {
		e.Size = s.size
	}
	return e
}

// Open opens the folder at a whole path, in which no name may be a link.
func Open(folder string, guard Guard) (*Tree, error) {
	t := &Tree{folder: folder, guard: guard}
	for _, path := range guard.Barred {
		if s, err := lookAt(nil, path); err == nil {
			t.barred = append(t.barred, s.id)
		}
	}
	if !filepath.IsAbs(folder) {
		return nil, api.Errorf(api.CodeValidation, "its path does not start at /")
	}
	dir, err := openAt(nil, "/", asPassage, 0)
	for _, name := range strings.FieldsFunc(filepath.Clean(folder), func(r rune) bool { return r == '/' }) {
		if err != nil {
			break
		}
		above := dir
		dir, err = openAt(above, name, asPassage, 0)
		above.Close()
	}
	if errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ELOOP) {
		return nil, api.Errorf(api.CodeForbidden, "its path has a symbolic link or a file where a folder should be")
	} else if err != nil {
		return nil, explain("its folder", err)
	}
	defer dir.Close()
	if t.top, _, err = t.open(dir, ".", ".", api.PathDirectory); err != nil {
		return nil, err
	}
	return t, nil
}

// Close lets go of the folder. Files that were opened in it stay open.
func (t *Tree) Close() { t.top.Close() }

// explain words what the system refused.
func explain(what string, err error) error {
	switch {
	case err == nil, api.CodeOf(err) != "":
		return err
	case errors.Is(err, fs.ErrNotExist):
		return api.Errorf(api.CodeNotFound, "%s does not exist", what)
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		return api.Errorf(api.CodeForbidden, "the system does not let the farm's daemon use %s so: %w", what, cause(err))
	}
	return failure.Describe(fmt.Errorf("%s: %w", what, cause(err)))
}

// cause leaves out the name that package os adds, which may be a temporary one.
func cause(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}

func quote(path string) string { return fmt.Sprintf("%.200q", path) }

// admit refuses what is barred, or is not of the kind that is wanted. "" wants a file or a folder.
func (t *Tree) admit(s status, path string, want api.PathKind) error {
	switch {
	case slices.Contains(t.barred, s.id):
		return errDenied(path)
	case s.kind == api.PathSymlink:
		return api.Errorf(api.CodeForbidden, "%s is a symbolic link, and a workdir follows none; name the file or folder itself", quote(path))
	case s.kind == api.PathSpecial:
		return api.Errorf(api.CodeForbidden, "%s is a pipe, a socket or a device, and a workdir serves only plain files and folders", quote(path))
	case want != "" && s.kind != want:
		return api.Errorf(api.CodeValidation, "%s is a %s, not a %s", quote(path), s.kind, want)
	}
	return nil
}

// open opens a name in dir, and judges what it has then got. The caller must have
// reason to think that it is of the kind, since to open a device can set it going.
func (t *Tree) open(dir *os.File, name, path string, kind api.PathKind) (*os.File, status, error) {
	how := asFile
	if kind == api.PathDirectory {
		how = asFolder
	}
	f, err := openAt(dir, name, how, 0)
	if errors.Is(err, syscall.ELOOP) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENXIO) {
		return nil, status{}, errSwapped(path)
	} else if err != nil {
		return nil, status{}, explain(quote(path), err)
	}
	s, err := lookOpen(f)
	if err == nil {
		err = t.admit(s, path, kind)
	}
	if err != nil {
		f.Close()
		return nil, status{}, explain(quote(path), err)
	}
	return f, s, nil
}

func errSwapped(path string) error {
	return api.Errorf(api.CodeConflict, "another program changed %s just now; look at it again", quote(path))
}

// place is a name in an open folder. Nothing need have that name.
type place struct {
	t          *Tree
	dir        *os.File
	name, path string
}

// reach opens the folders that lead to a path. Close the place's dir when done.
func (t *Tree) reach(typed string) (place, error) {
	names, err := split(typed)
	if err != nil {
		return place{}, err
	}
	p := place{t: t, name: ".", path: "."}
	if p.dir, _, err = t.open(t.top, ".", ".", api.PathDirectory); err != nil {
		return place{}, err
	}
	for i, name := range names {
		if i > 0 {
			next, err := p.open(api.PathDirectory)
			if p.dir.Close(); api.CodeOf(err) == api.CodeNotFound {
				return place{}, api.Errorf(api.CodeNotFound, "the folder %s does not exist; list the one above it, or make it first", quote(p.path))
			} else if err != nil {
				return place{}, err
			}
			p.dir = next.File
		}
		p.name, p.path = name, join(names[:i+1])
	}
	return p, nil
}

// File is an open file or folder of a tree.
type File struct {
	*os.File
	t      *Tree
	path   string
	status status
}

// Size is how many bytes the file had when it was opened.
func (f *File) Size() int64 { return f.status.size }

// keyHead is how much of a file's start is searched for a private key.
const keyHead = 16 << 10

func holdsKey(head []byte) bool {
	head = head[:min(len(head), keyHead)]
	return bytes.Contains(head, []byte("PRIVATE KEY-----")) || bytes.Contains(head, []byte("PRIVATE KEY BLOCK-----"))
}

func (p place) open(want api.PathKind) (*File, error) {
	s, err := lookAt(p.dir, p.name)
	if err != nil {
		return nil, explain(quote(p.path), err)
	}
	if err := p.t.admit(s, p.path, want); err != nil {
		return nil, err
	}
	f := &File{t: p.t, path: p.path}
	if f.File, f.status, err = p.t.open(p.dir, p.name, p.path, s.kind); err != nil || s.kind != api.PathFile {
		return f, err
	}
	head := make([]byte, keyHead)
	if n, _ := f.ReadAt(head, 0); holdsKey(head[:n]) { // the next read meets the same error
		f.Close()
		return nil, errDenied(p.path)
	}
	return f, nil
}

func (t *Tree) openPath(path string, want api.PathKind) (*File, error) {
	p, err := t.reach(path)
	if err != nil {
		return nil, err
	}
	defer p.dir.Close()
	return p.open(want)
}

// OpenFile opens a plain file for reading.
func (t *Tree) OpenFile(path string) (*File, error) { return t.openPath(path, api.PathFile) }

// describe returns the entry, with its revision. That goes by the content, which
// is then returned too, if the file is small enough to be transferred.
func (f *File) describe() (e api.WorkdirEntry, content []byte, err error) {
	s := f.status
	if s.kind != api.PathFile || s.size > api.MaxBinaryBytes {
		e = s.entry(f.path)
		e.Revision = f.t.revision("status", fmt.Append(nil, s.id, s.size, s.modified, s.changed))
		return e, nil, nil
	}
	content = make([]byte, s.size)
	n, err := f.ReadAt(content, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return e, nil, explain(quote(f.path), err)
	}
	return f.t.entryOf(s, f.path, content[:n]), content[:n], nil
}

func (t *Tree) entryOf(s status, path string, content []byte) api.WorkdirEntry {
	e := s.entry(path)
	e.Size, e.Revision = int64(len(content)), t.revision("content", content)
	return e
}

func (t *Tree) revision(kind string, of []byte) string {
	sum := hmac.New(sha256.New, t.guard.Key)
	sum.Write([]byte(kind))
	sum.Write(of)
	return "r" + hex.EncodeToString(sum.Sum(nil)[:8])
}

// Stat describes a file or a folder, with its revision.
func (t *Tree) Stat(path string) (api.WorkdirEntry, error) {
	f, err := t.openPath(path, "")
	if err != nil {
		return api.WorkdirEntry{}, err
	}
	defer f.Close()
	e, _, err := f.describe()
	return e, err
}

// Whole returns a file as it is, if it has no more than limit bytes, which is at most api.MaxBinaryBytes.
func (t *Tree) Whole(path string, limit int64) (api.WorkdirBinary, error) {
	f, err := t.OpenFile(path)
	if err != nil {
		return api.WorkdirBinary{}, err
	}
	defer f.Close()
	if f.Size() > limit {
		return api.WorkdirBinary{}, errTooLarge(f.path, f.Size(), limit)
	}
	e, content, err := f.describe()
	if err == nil {
		err = t.withoutSecrets(f.path, content)
	}
	if err != nil {
		return api.WorkdirBinary{}, err
	}
	return api.WorkdirBinary{WorkdirEntry: e, Data: content}, nil
}

func errTooLarge(path string, size, limit int64) error {
	return api.Errorf(api.CodeTooLarge, "%s comes to %d bytes, and the limit is %d MiB", quote(path), size, limit>>20)
}

// withoutSecrets refuses a file that holds a secret: an edit could break that in two, and neither half would be masked.
func (t *Tree) withoutSecrets(path string, content []byte) error {
	if t.guard.Secrets.Finds(string(content)) || isUTF16(content) && t.guard.Secrets.Finds(string(textfile.Decode(content))) {
		return api.Errorf(api.CodeForbidden, "%s holds one of the farm's secrets, so it is only read, with that masked; a flow can name one as {secret.NAME}", quote(path))
	}
	return nil
}
