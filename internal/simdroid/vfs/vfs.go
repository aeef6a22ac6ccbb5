// Package vfs is the simulated Android's file system: a read-only tree in
// memory, with /data and the shared storage kept in one folder of the host.
//
// The host's folder is reached only through os.Root and holds nothing but
// private folders and plain files. The owners and modes that the device sees
// are kept beside them, so no command can make a file of the host executable
// or public.
package vfs

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"sync"
	"time"
)

// The users that own files and processes.
const (
	Root   = 0
	System = 1000
	Shell  = 2000
)

// UserName returns the name that Android gives a user.
func UserName(uid int) string {
	switch {
	case uid == Root:
		return "root"
	case uid == System:
		return "system"
	case uid == Shell:
		return "shell"
	case uid >= 10000:
		return fmt.Sprintf("u0_a%d", uid-10000)
	}
	return fmt.Sprint(uid)
}

// Private is the folder, inside the host's folder, that the device cannot see.
const Private = ".sim"

const (
	sdcard    = "/storage/emulated/0"
	attrsFile = Private + "/modes.v1.json"

	maxFiles = 20000
	maxOpen  = 256
	maxPath  = 1024
	maxName  = 255
)

// Node is an entry of the read-only tree.
type Node struct {
	Mode    fs.FileMode
	Link    string        // the target, if Mode says it is a link
	Content func() string // nil for an empty file
}

// Tree maps absolute paths to nodes. It lists every folder but "/".
type Tree map[string]Node

// Info describes a file as the device sees it.
type Info struct {
	Path    string // absolute, with links resolved
	Size    int64
	Mode    fs.FileMode
	ModTime time.Time
	UID     int
	Link    string
}

// Name returns the last element of the path.
func (i Info) Name() string { return path.Base(i.Path) }

// Permits reports whether uid has the given access: 4 read, 2 write, 1 execute.
func (i Info) Permits(uid int, access fs.FileMode) bool {
	switch {
	case uid == Root:
		return access != 1 || i.Mode.IsDir() || i.Mode&0o111 != 0
	case uid == i.UID:
		return i.Mode>>6&access == access
	case within(i.Path, sdcard):
		return i.Mode>>3&access == access
	}
	return i.Mode&access == access
}

// attr is what the host's file system does not record for us.
type attr struct {
	Mode fs.FileMode `json:"mode"`
	UID  int         `json:"uid"`
}

// layout lists the folders that every device has under /data.
var layout = map[string]attr{
	"/data":           {0o771, System},
	"/data/app":       {0o771, System},
	"/data/data":      {0o771, System},
	"/data/local":     {0o751, Root},
	"/data/local/tmp": {0o771, Shell},
	"/data/media":     {0o770, Root},
	"/data/media/0":   {0o770, Root},
}

// mounts is the part of the read-only tree that leads to the host's folder.
var mounts = Tree{
	"/":                     {Mode: fs.ModeDir | 0o755},
	"/data":                 {Mode: fs.ModeDir},
	"/sdcard":               {Mode: fs.ModeSymlink | 0o644, Link: "/storage/self/primary"},
	"/storage":              {Mode: fs.ModeDir | 0o755},
	"/storage/emulated":     {Mode: fs.ModeDir | 0o711},
	"/storage/self":         {Mode: fs.ModeDir | 0o755},
	"/storage/self/primary": {Mode: fs.ModeSymlink | 0o777, Link: sdcard},
	"/dev":                  {Mode: fs.ModeDir | 0o755},
	"/dev/null":             {Mode: charDevice},
	"/dev/zero":             {Mode: charDevice},
	"/dev/random":           {Mode: charDevice},
	"/dev/urandom":          {Mode: charDevice},
	"/dev/tty":              {Mode: charDevice},
}

const charDevice = fs.ModeDevice | fs.ModeCharDevice | 0o666

// buildTime is the date of every file in an Android system image.
var buildTime = time.Unix(1230768000, 0)

// FS is one device's file system. Its methods take absolute paths and the user
// on whose behalf they act, and are safe for concurrent use.
type FS struct {
	root  *os.Root
	trees []Tree
	quota int64

	mu      sync.Mutex
	attrs   map[string]attr   // by host path; only what differs from the default
	inodes  map[string]*inode // open files, by host path
	handles int
	used    int64
	files   int
	full    bool
}

// New opens the file system kept in dir, creating it if need be. The trees are
// shared, not copied.
func New(dir string, quota int64, trees ...Tree) (*FS, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	f := &FS{root: root, trees: append([]Tree{mounts}, trees...), quota: quota, attrs: map[string]attr{}, inodes: map[string]*inode{}}
	if err := f.load(); err != nil {
		root.Close()
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	return f, nil
}

func (f *FS) load() error {
	for _, dir := range []string{Private, "app", "data", "local/tmp", "media/0/Download"} {
		if err := f.root.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	data, err := f.root.ReadFile(attrsFile)
	if err == nil {
		err = json.Unmarshal(data, &f.attrs)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: %w", attrsFile, err)
	}
	return fs.WalkDir(f.root.FS(), ".", func(name string, d fs.DirEntry, _ error) error {
		if name == Private {
			return fs.SkipDir
		}
		f.files++
		if d != nil && d.Type().IsRegular() {
			if info, err := d.Info(); err == nil {
				f.used += info.Size()
			}
		}
		return nil
	})
}

// Close releases the host's folder.
func (f *FS) Close() error { return f.root.Close() }

// Usage returns the size of /data and how much of it is taken, in bytes.
func (f *FS) Usage() (size, used int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.full {
		return f.quota, f.quota
	}
	return f.quota, min(f.used, f.quota)
}

// SetFull makes the storage look and act full, or ends that.
func (f *FS) SetFull(full bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.full = full
}
