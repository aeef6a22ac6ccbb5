// Package recorded plays back apps on the simulated Android: recordings made
// with DroidBot, app models written by hand, and single screen dumps.
//
// Load reads any of these on the user's side, Pack turns it into a zip that
// travels like an APK, and Open makes an app of that on the Android.
package recorded

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/platform/textfile"
	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

// The limits on what is loaded and on a pack.
const (
	maxFiles       = 20_000    // in one folder of a recording
	maxFileBytes   = 4 << 20   // a state, event, task or utg.js
	maxLogBytes    = 16 << 20  // log.yaml
	maxFolderBytes = 512 << 20 // all that is read of a recording
	maxModelBytes  = 1 << 20
	maxScreens     = 5_000
	maxViews       = 5_000 // on one screen
	maxTotalViews  = 500_000
	maxDepth       = 200
	maxSteps       = 20_000
	maxSide        = 16_384 // of the recorded screen, in pixels
)

// Model is a loaded app: a recording or a hand-written one.
type Model struct {
	Info      info       `json:"app"`
	Recording *recording `json:"recording,omitempty"`
	Sketch    *sketch    `json:"sketch,omitempty"`

	goals []goal // not packed
}

type info struct {
	Package  string `json:"package"`
	Label    string `json:"label"`
	Launcher string `json:"launcher"`
}

// Package returns the name under which the app is installed.
func (m *Model) Package() string { return m.Info.Package }

// Load reads the DroidBot folder, app model or screen dump at name.
func Load(fsys fs.FS, name string) (*Model, error) {
	m, err := load(&reader{FS: fsys}, name)
	if err != nil {
		return nil, err
	}
	if err := m.check(); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return m, nil
}

func load(r *reader, name string) (*Model, error) {
	stat, err := fs.Stat(r.FS, name)
	if err != nil {
		return nil, fmt.Errorf("%w; give a DroidBot folder, an app model (.yaml) or a screen dump (.xml)", err)
	}
	if stat.IsDir() {
		return loadFolder(r, name)
	}
	if path.Base(name) == autoDroidLog {
		return loadAutoDroid(r, path.Dir(name))
	}
	data, err := r.read(name, uitree.MaxBytes)
	if err != nil {
		return nil, err
	}
	switch ext := strings.ToLower(path.Ext(name)); {
	case bytes.HasPrefix(data, []byte("PK\x03\x04")):
		return nil, fmt.Errorf("%s: this is an archive or an APK; unpack a recording and give its folder, or install an APK with sf app install", name)
	case (ext == ".json" || ext == ".js") && bytes.Contains(data, []byte(`"state_str"`)):
		return nil, fmt.Errorf("%s: this is one file of a DroidBot recording; give the folder that holds states/ and events/", name)
	case ext == ".yaml" || ext == ".yml" || ext != ".xml" && !bytes.Contains(textfile.Decode(data), []byte("<hierarchy")):
		return parseSketch(name, data)
	}
	return parseDump(name, data)
}

func loadFolder(r *reader, dir string) (*Model, error) {
	for _, states := range []string{"states", "all_states"} {
		if r.has(path.Join(dir, states)) {
			return loadDroidBot(r, dir, states)
		}
	}
	if r.has(path.Join(dir, autoDroidLog)) {
		return loadAutoDroid(r, dir)
	}
	hint := "give a DroidBot output folder, or an app model or a screen dump by its file name"
	entries, _ := fs.ReadDir(r.FS, dir) // only for the hint
	for _, e := range entries {
		if sub := path.Join(dir, e.Name()); r.has(path.Join(sub, "events")) || r.has(path.Join(sub, autoDroidLog)) {
			hint = "give one recording in it, such as " + sub
			break
		}
	}
	return nil, fmt.Errorf("%s: the folder has no states/, all_states/ or %s; %s", dir, autoDroidLog, hint)
}

// reader reads files within the limits.
type reader struct {
	fs.FS
	total int
}

func (r *reader) has(name string) bool {
	_, err := fs.Stat(r.FS, name)
	return err == nil
}

func (r *reader) read(name string, limit int64) ([]byte, error) {
	// Opening a named pipe would block.
	if stat, err := fs.Stat(r.FS, name); err == nil && !stat.Mode().IsRegular() {
		return nil, fmt.Errorf("%s: not a regular file", name)
	}
	f, err := r.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := textfile.Read(f, name, limit)
	if r.total += len(data); err == nil && r.total > maxFolderBytes {
		err = fmt.Errorf("%s: the recording is larger than %d MiB; record a shorter session", name, maxFolderBytes>>20)
	}
	return data, err
}

// list returns the files in dir that match a lower-case pattern, sorted. A
// missing folder has none.
func (r *reader) list(dir, pattern string) ([]string, error) {
	entries, err := fs.ReadDir(r.FS, dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var names []string
	for _, e := range entries {
		// macOS leaves a "._name" beside each file that it archives.
		if ok, _ := path.Match(pattern, strings.ToLower(e.Name())); ok && !strings.HasPrefix(e.Name(), ".") {
			names = append(names, path.Join(dir, e.Name()))
		}
	}
	if len(names) > maxFiles {
		return nil, fmt.Errorf("%s: %d files, and the limit is %d; record a shorter session", dir, len(names), maxFiles)
	}
	return names, nil
}

// records returns a task file or log.yaml, and its "records" list.
func (r *reader) records(name string, limit int) (*yamldoc.Node, []*yamldoc.Node, error) {
	data, err := r.read(name, int64(limit))
	if err != nil {
		return nil, nil, err
	}
	root, err := parseYAML(name, data, limit)
	if err != nil {
		return nil, nil, err
	}
	records := root.Get("records")
	if records == nil || records.Kind != yamldoc.List {
		return nil, nil, fmt.Errorf(`%s: no "records" list; restore the file from the recording, or remove it`, name)
	}
	return root, records.Items, nil
}

func parseYAML(name string, data []byte, limit int) (*yamldoc.Node, error) {
	root, err := yamldoc.Parse(data, yamldoc.Limits{Bytes: limit})
	if at, ok := errors.AsType[*yamldoc.Error](err); ok && at.Line > 0 {
		return nil, fmt.Errorf("%s:%d:%d: %s", name, at.Line, at.Column, at.Message)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return root, nil
}

// scalar returns the text of n's key, or "".
func scalar(n *yamldoc.Node, key string) string {
	if n == nil {
		return ""
	}
	if v := n.Get(key); v != nil && v.Kind == yamldoc.Scalar {
		return v.Value
	}
	return ""
}

func isPackage(s string) bool {
	ok, _ := regexp.MatchString(`^[A-Za-z]\w*(\.[A-Za-z]\w*)+$`, s)
	return ok && len(s) <= 223
}

// newInfo names an app that has no manifest: "com.example.notes.pro" is "Notes".
func newInfo(pkg string) info {
	parts := strings.Split(pkg, ".")
	editions := []string{"pro", "free", "lite", "debug", "beta", "app", "android", "mobile"}
	for len(parts) > 1 && slices.Contains(editions, parts[len(parts)-1]) {
		parts = parts[:len(parts)-1]
	}
	return info{Package: pkg, Label: capitalize(parts[len(parts)-1]), Launcher: pkg + ".MainActivity"}
}

func capitalize(s string) string {
	letters := []rune(s)
	if len(letters) > 0 {
		letters[0] = unicode.ToUpper(letters[0])
	}
	return string(letters)
}

// inventPackage names the package of a recording that does not state one.
func inventPackage(fileName string) string {
	base, _, _ := strings.Cut(strings.ToLower(path.Base(fileName)), ".")
	if pkg := "recorded." + strings.NewReplacer("-", "_", " ", "_").Replace(base); isPackage(pkg) {
		return pkg
	}
	return "recorded.app"
}
