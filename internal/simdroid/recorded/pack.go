package recorded

import (
	"archive/zip"
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"
	"weak"

	"github.com/superfarm/superfarm/internal/simdroid/ui"
)

// A pack is a zip with one entry of JSON lines: a header, then each recorded
// screen. Lines let a reader refuse a bomb before it has grown large.
const (
	packEntry    = "superfarm-app.jsonl"
	packVersion  = 1
	maxPackLine  = 4 << 20
	maxPackBytes = 128 << 20 // unpacked
)

type packHeader struct {
	Version int `json:"version"`
	*Model
}

// ErrNotRecorded means that a file is not a pack. It may be a real APK.
var ErrNotRecorded = errors.New("not a recorded app")

// Pack returns the zip that the simulator's `pm install` takes in place of an
// APK. The same model always gives the same bytes.
func (m *Model) Pack() ([]byte, error) {
	values := []any{packHeader{packVersion, m}}
	if m.Recording != nil {
		for _, s := range m.Recording.Screens {
			values = append(values, s)
		}
	}
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	entry, err := archive.Create(packEntry)
	if err != nil {
		return nil, err
	}
	total := 0
	for _, v := range values {
		line, err := json.Marshal(v)
		if err != nil {
			return nil, err
		}
		if total += len(line) + 1; len(line) >= maxPackLine || total > maxPackBytes {
			return nil, fmt.Errorf("%s is too large to pack: the limits are %d MiB a screen and %d MiB in all", m.Package(), maxPackLine>>20, maxPackBytes>>20)
		}
		if _, err := entry.Write(append(line, '\n')); err != nil {
			return nil, err
		}
	}
	if err := archive.Close(); err != nil {
		return nil, err
	}
	return out.Bytes(), nil
}

// Open returns the app in a pack, and keeps no hold on r. Androids that open
// the same pack share one copy of it in memory.
func Open(r io.ReaderAt, size int64) (ui.App, error) {
	archive, err := zip.NewReader(r, size)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotRecorded, err)
	}
	i := slices.IndexFunc(archive.File, func(f *zip.File) bool { return f.Name == packEntry })
	if i < 0 {
		return nil, ErrNotRecorded
	}
	a, err := openShared(archive.File[i])
	if err != nil {
		return nil, fmt.Errorf("cannot read the recorded app: %w; add it again with sf sim add", err)
	}
	return a, nil
}

// opened holds, by their hash, the packs that some Android still has installed.
var opened struct {
	sync.Mutex
	apps map[[sha256.Size]byte]weak.Pointer[app]
}

func openShared(f *zip.File) (*app, error) {
	if max(f.UncompressedSize64, f.CompressedSize64) > maxPackBytes { // archive/zip holds an entry to its stated size
		return nil, fmt.Errorf("it is larger than %d MiB", maxPackBytes>>20)
	}
	raw, err := f.OpenRaw()
	if err != nil {
		return nil, err
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, raw); err != nil {
		return nil, err
	}
	key := [sha256.Size]byte(hash.Sum(nil))

	opened.Lock()
	defer opened.Unlock()
	if a := opened.apps[key].Value(); a != nil {
		return a, nil
	}
	m, err := unpack(f)
	if err != nil {
		return nil, err
	}
	a := newApp(m)
	a.unpacked = int64(f.UncompressedSize64)
	if opened.apps == nil {
		opened.apps = map[[sha256.Size]byte]weak.Pointer[app]{}
	}
	opened.apps[key] = weak.Make(a)
	runtime.AddCleanup(a, forget, key)
	return a, nil
}

func forget(key [sha256.Size]byte) {
	opened.Lock()
	defer opened.Unlock()
	if opened.apps[key].Value() == nil {
		delete(opened.apps, key)
	}
}

func unpack(f *zip.File) (*Model, error) {
	r, err := f.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return decode(r)
}

func decode(r io.Reader) (*Model, error) {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxPackLine)
	if !lines.Scan() {
		return nil, errors.Join(errors.New("it has no header"), lines.Err())
	}
	header := packHeader{Model: &Model{}}
	err := json.Unmarshal(lines.Bytes(), &header)
	if header.Version > packVersion {
		return nil, fmt.Errorf("its format is version %d, and this sf reads version %d", header.Version, packVersion)
	} else if err != nil {
		return nil, err
	}
	var list screenList
	for header.Recording != nil && lines.Scan() {
		var s screen
		if err := json.Unmarshal(lines.Bytes(), &s); err != nil {
			return nil, err
		}
		if err := list.add(&s); err != nil {
			return nil, err
		}
		header.Recording.Screens = list.screens
	}
	if err := lines.Err(); err != nil {
		return nil, err
	}
	return header.Model, header.check()
}

// app is an opened pack. It is never changed.
type app struct {
	*Model
	manifest ui.Manifest
	out      [][]int // for each recorded screen, the steps that start on it
	unpacked int64   // bytes of JSON
}

// Weight estimates the bytes of memory that an app from Open takes, which the
// size of its pack does not tell. It is 0 for any other app.
func Weight(installed ui.App) int64 {
	const perView = 256
	a, ok := installed.(*app)
	if !ok {
		return 0
	}
	views := 0
	if a.Recording != nil {
		for _, s := range a.Recording.Screens {
			views += len(s.Views)
		}
	}
	if a.Sketch != nil {
		for _, s := range a.Sketch.Screens {
			views += len(s.Elements)
		}
	}
	return a.unpacked + int64(views)*perView
}

func newApp(m *Model) *app {
	a := &app{Model: m, manifest: ui.Manifest{
		Package: m.Info.Package, Label: m.Info.Label, VersionName: "recorded", VersionCode: 1,
		Launcher: m.Info.Launcher, Activities: []string{m.Info.Launcher}, SingleTask: true,
	}}
	if m.Recording == nil {
		return a
	}
	for _, s := range m.Recording.Screens {
		if class, ok := strings.CutPrefix(s.Activity, m.Info.Package+"/"); ok && !slices.Contains(a.manifest.Activities, class) {
			a.manifest.Activities = append(a.manifest.Activities, class)
		}
	}
	a.manifest.Schemes, a.manifest.Actions = []string{scheme}, map[string]string{ui.ActionView: m.Info.Launcher}
	a.out = make([][]int, len(m.Recording.Screens))
	for i, s := range m.Recording.Steps {
		a.out[s.From] = append(a.out[s.From], i)
	}
	return a
}

func (a *app) Manifest() ui.Manifest { return a.manifest }

func (a *app) NewProcess() ui.Process {
	if a.Sketch != nil {
		return newSketchPlayer(a.Sketch).launch
	}
	return func(c *ui.Context, in ui.Intent) ui.Activity { return newPlayer(a, c, in).window }
}
