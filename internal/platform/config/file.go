package config

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

// clockTick is the coarsest step of a file system's times. A file written more
// recently than that can change again and keep its time.
const clockTick = 2 * time.Second

// File is a config.yaml, which people and other processes may edit at any time.
// A missing file is an empty one. A File is safe for concurrent use.
type File struct {
	// Changing, if set before the File is shared, is called ahead of each change that is made through it.
	Changing func()

	path string

	mu      sync.Mutex
	info    fs.FileInfo // of data, if the file is surely unchanged while this is
	data    []byte      // nil if the file could not be read
	problem error       // of the file as it is
	good    *reading    // of the file as it last was without one
	config  *Config     // of good
}

// Open reads the file at path. If it has mistakes, the error is an *api.Error
// with a line for each.
func Open(path string) (*File, error) {
	f := OpenAnyway(path)
	if err := f.Problem(); err != nil {
		return nil, err
	}
	return f, nil
}

// OpenAnyway opens a file that may have mistakes, for Set and Unset to mend.
// Until then Problem lists them, and each bad setting has its default.
func OpenAnyway(path string) *File { return &File{path: path} }

// look brings f up to date with the file, and returns what it then holds.
func (f *File) look() (*reading, *Config, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	info, _ := os.Stat(f.path)
	if info != nil && f.info != nil && os.SameFile(info, f.info) && info.Size() == f.info.Size() && info.ModTime().Equal(f.info.ModTime()) {
		return f.good, f.config, f.problem
	}
	settled := info != nil && time.Since(info.ModTime()).Abs() > clockTick
	data, err := f.content()
	if err != nil || f.data == nil || !bytes.Equal(data, f.data) {
		r := readFile(data)
		if f.data, f.problem = data, err; err == nil {
			f.problem = invalid(f.path, r.problems)
		}
		if f.problem == nil || f.good == nil {
			f.good, f.config = r, r.config()
		}
	}
	if f.info = nil; settled && err == nil {
		f.info = info
	}
	return f.good, f.config, f.problem
}

// content returns the file's bytes, which are nil only with an error.
func (f *File) content() ([]byte, error) {
	data, err := textfile.ReadFile(f.path, MaxBytes)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return []byte{}, nil
	case errors.Is(err, textfile.ErrTooLarge):
		return nil, api.Errorf(api.CodeValidation, "%w; it needs only the settings that differ from the defaults", err)
	case err != nil:
		return nil, api.Errorf(api.CodeValidation, "cannot read the settings: %w", err)
	}
	return data, nil
}

// Current returns the settings as the file now has them or, while it has a
// mistake, as it last had them without one. It costs one stat of the file.
func (f *File) Current() *Config {
	_, config, _ := f.look()
	return config
}

// Problem returns what is now wrong with the file, or nil.
func (f *File) Problem() error {
	_, _, err := f.look()
	return err
}

// Values returns the current settings as nested maps: all of them, or those
// that differ from their defaults.
func (f *File) Values(changedOnly bool) map[string]any {
	r, _, _ := f.look()
	return r.values(changedOnly)
}

// Get returns the current value of a dotted key: a string, int, float64, bool,
// []string, or the nested maps of a group.
func (f *File) Get(key string) (any, error) { return Lookup(f.Values(false), key) }

// Lookup is Get on settings that are already nested maps, as the API sends them.
func Lookup(values map[string]any, key string) (any, error) {
	_, at, err := find(key)
	if err != nil {
		return nil, err
	}
	value, depth := dig(values, at)
	if depth < len(at) {
		return nil, api.Errorf(api.CodeNotFound, "%s is not set", at[:depth+1])
	}
	return value, nil
}

// dig follows a path through nested maps, and says how many of its keys exist.
func dig(value any, at path) (found any, depth int) {
	for _, name := range at {
		m, _ := value.(map[string]any)
		if value = m[name]; value == nil {
			break
		}
		depth++
	}
	return value, depth
}

// bury puts a value at a path of nested maps, making those that are missing.
func bury(m map[string]any, at path, value any) {
	for _, name := range at[:len(at)-1] {
		below, ok := m[name].(map[string]any)
		if !ok {
			below = map[string]any{}
			m[name] = below
		}
		m = below
	}
	m[at[len(at)-1]] = value
}

// Notes returns a sentence for each setting that is set and has no effect,
// or whose value is in doubt.
func (f *File) Notes() []string {
	r, config, _ := f.look()
	var notes []string
	for _, a := range r.assignments {
		unused, noted := !a.setting.active, a.setting.note != ""
		if a.value != nil && (unused && noted || (unused || noted) && !a.isDefault()) {
			notes = append(notes, a.setting.remark(a.at))
		}
	}
	if doubts := invalid("config.yaml", r.doubts); doubts != nil {
		notes = slices.AppendSeq(notes, strings.SplitSeq(doubts.Error(), "\n"))
	}
	if err := config.Server.CheckTLS(); err != nil {
		notes = append(notes, err.Error())
	}
	return notes
}
