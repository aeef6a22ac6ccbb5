package media

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/media/ffmpeg"
	"github.com/superfarm/superfarm/internal/platform/failure"
)

const (
	maxFileBytes = 2 << 30
	maxFiles     = 500
	maxProbes    = 2
	uploadPrefix = ".upload-"
)

// library is the folder of media files, in which a user may also put some by hand.
type library struct {
	dir    string
	probes chan struct{}

	mu     sync.Mutex
	probed map[string]probed // by name
}

// probed is the verdict on one version of a file.
type probed struct {
	stamp stamp
	file  ffmpeg.File
	err   error
}

// stamp differs when a file has changed. That of no file is the zero value.
type stamp struct{ size, modified int64 }

func stampOf(info fs.FileInfo) stamp { return stamp{info.Size(), info.ModTime().UnixNano()} }

// openLibrary removes the uploads that a killed daemon left.
func openLibrary(dir string) *library {
	entries, _ := os.ReadDir(dir) // an upload reports a folder that is unusable
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), uploadPrefix) {
			os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
	return &library{dir: dir, probes: make(chan struct{}, maxProbes), probed: map[string]probed{}}
}

// U+202F is the space before AM or PM in the name of a screenshot of macOS.
var plainName = regexp.MustCompile(`^[\pL\pN_][\pL\pM\pN_ \x{202F}.,+@()-]*$`)

func checkName(name string) error {
	if !plainName.MatchString(name) || len(name) > 200 || !filepath.IsLocal(name) {
		return api.Errorf(api.CodeValidation, "%.100q cannot be the name of a media file; use up to 200 letters, digits, spaces and _ . , + @ ( ) -", name)
	}
	if slices.Contains([]string{api.SourceRTMP, api.SoundSource, api.SoundNone}, name) {
		return api.Errorf(api.CodeValidation, "%q has a meaning of its own, and cannot stand for a media file here", name)
	}
	return nil
}

func (l *library) path(name string) string { return filepath.Join(l.dir, name) }

func (l *library) stat(name string) (fs.FileInfo, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	info, err := os.Stat(l.path(name))
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return nil, api.Errorf(api.CodeNotFound, "there is no media file %q; `sf camera ls` lists them, and `sf camera add` uploads one", name)
	}
	return info, err
}

func (l *library) stamp(name string) stamp {
	info, err := l.stat(name)
	if err != nil {
		return stamp{}
	}
	return stampOf(info)
}

// open returns a file that can be played.
func (l *library) open(ctx context.Context, name string) (ffmpeg.File, error) {
	info, err := l.stat(name)
	if err != nil {
		return ffmpeg.File{}, err
	}
	l.mu.Lock()
	known, ok := l.probed[name]
	l.mu.Unlock()
	if ok && known.stamp == stampOf(info) {
		return known.file, known.err
	}
	file, err := l.probe(ctx, name, l.path(name))
	if err == nil || api.CodeOf(err) == api.CodeValidation {
		l.mu.Lock()
		l.probed[name] = probed{stampOf(info), file, err}
		l.mu.Unlock()
	}
	return file, err
}

func (l *library) probe(ctx context.Context, name, path string) (ffmpeg.File, error) {
	select {
	case l.probes <- struct{}{}:
		defer func() { <-l.probes }()
	case <-ctx.Done():
		return ffmpeg.File{}, ctx.Err()
	}
	file, err := ffmpeg.Probe(ctx, path)
	return file, unplayable(name, err)
}

func unplayable(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%q cannot be played: %w", name, err)
}

func (l *library) names() ([]string, error) {
	entries, err := os.ReadDir(l.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		if _, err := l.stat(entry.Name()); err == nil {
			names = append(names, entry.Name())
		}
	}
	return names, nil
}

func (l *library) describe(ctx context.Context, name string) api.MediaFile {
	entry := api.MediaFile{Name: name}
	if info, err := l.stat(name); err == nil {
		entry.Size, entry.Modified = info.Size(), info.ModTime().UTC()
	}
	file, err := l.open(ctx, name)
	if err != nil {
		entry.Problem = failure.Describe(err).Message
	}
	entry.Kind, entry.Width, entry.Height, entry.Seconds, entry.HasSound = file.Kind, file.Width, file.Height, file.Seconds, file.HasSound
	return entry
}

// room refuses a file too many, and a name that is taken by a file which is not the same.
func (l *library) room(name string, same func(fs.FileInfo) bool) error {
	names, err := l.names()
	switch old, missing := os.Lstat(l.path(name)); {
	case missing == nil && !same(old):
		return api.Errorf(api.CodeConflict, "there is another media file %q already; rename this one, or replace that with `sf camera add --replace`", name)
	case missing != nil && len(names) >= maxFiles:
		return api.Errorf(api.CodeTooLarge, "the farm has %d media files, which is the limit; remove some with `sf camera rm`", len(names))
	}
	return err
}

// digest returns a file's SHA-256, or "" if it cannot be read.
func digest(path string) string {
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, f); err != nil {
		return ""
	}
	return string(hash.Sum(nil))
}

// add stores a file only once it is whole and plays. To add one again changes
// nothing. Its size is -1 if not known.
func (l *library) add(ctx context.Context, name string, size int64, body io.Reader, replace bool) error {
	tooLarge := api.Errorf(api.CodeTooLarge, "%.100q is larger than the limit of %d GiB for a media file; shorten it, since it loops anyway", name, maxFileBytes>>30)
	if size > maxFileBytes {
		return tooLarge
	}
	if err := checkName(name); err != nil {
		return err
	}
	mayBeSame := func(old fs.FileInfo) bool {
		return replace || old.Mode().IsRegular() && (size < 0 || size == old.Size())
	}
	if err := cmp.Or(l.room(name, mayBeSame), ffmpeg.Check(), os.MkdirAll(l.dir, 0o700)); err != nil {
		return err
	}
	buffered := bufio.NewReader(body)
	head, err := buffered.Peek(ffmpeg.HeadBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if err := ffmpeg.CheckHead(head); err != nil {
		return unplayable(name, err)
	}
	f, err := os.CreateTemp(l.dir, uploadPrefix)
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	size, err = io.Copy(f, io.LimitReader(buffered, maxFileBytes+1))
	if err := cmp.Or(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if size > maxFileBytes {
		return tooLarge
	}
	if old, err := l.stat(name); err == nil && old.Size() == size {
		if sum := digest(f.Name()); sum != "" && sum == digest(l.path(name)) {
			return nil
		}
	}
	if _, err := l.probe(ctx, name, f.Name()); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.room(name, func(fs.FileInfo) bool { return replace }); err != nil {
		return err
	}
	delete(l.probed, name)
	return os.Rename(f.Name(), l.path(name))
}

func (l *library) remove(name string) error {
	if _, err := l.stat(name); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.probed, name)
	return os.Remove(l.path(name))
}
