package simdroid

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/superfarm/superfarm/internal/android/apk"
	"github.com/superfarm/superfarm/internal/platform/atomicfile"
	"github.com/superfarm/superfarm/internal/simdroid/vfs"
)

const (
	stateVersion = 1
	maxState     = 4 << 20
)

// state is what survives a reboot besides files. A published state is never
// changed.
type state struct {
	Version int `json:"version"`
	// Settings is keyed by "namespace/key". A nil value hides a default.
	Settings   map[string]*string   `json:"settings"`
	Properties map[string]string    `json:"properties"`
	Packages   map[string]installed `json:"packages"`
	// Grants is keyed by "package/permission", for app operations too.
	Grants map[string]bool `json:"grants"`
	// Disabled holds the packages that are installed and may not run.
	Disabled map[string]bool `json:"disabled,omitempty"`
	// Writers holds the package that last changed a setting, unless that was the system.
	Writers map[string]string `json:"writers,omitempty"`
}

// installed is an app that the user installed.
type installed struct {
	Dir         string    `json:"dir"`
	Splits      []string  `json:"splits,omitempty"`
	UID         int       `json:"uid"`
	Installed   time.Time `json:"installed"`
	Updated     time.Time `json:"updated"`
	Recorded    bool      `json:"recorded,omitempty"`
	Weight      int64     `json:"weight,omitempty"` // bytes of memory that a recorded app takes
	Label       string    `json:"label,omitempty"`
	VersionName string    `json:"version_name,omitempty"`
	VersionCode int64     `json:"version_code"`
	MinSDK      int       `json:"min_sdk,omitempty"`
	TargetSDK   int       `json:"target_sdk,omitempty"`
	Launcher    string    `json:"launcher,omitempty"`
	Activities  []string  `json:"activities,omitempty"`
	Permissions []string  `json:"permissions,omitempty"`

	Debuggable       bool                  `json:"debuggable,omitempty"`
	Signature        signature             `json:"signature,omitzero"`
	Instrumentations []apk.Instrumentation `json:"instrumentations,omitempty"`
}

// store keeps the state in one file, which each change replaces whole.
type store struct {
	path    string
	writing sync.Mutex
	state   atomic.Pointer[state]
}

func openStore(dataDir string) (*store, error) {
	s := &store{path: filepath.Join(dataDir, vfs.Private, "state.json")}
	_ = atomicfile.Sweep(context.Background(), filepath.Dir(s.path)) // the next boot tries again
	st := &state{Version: stateVersion}
	data, err := os.ReadFile(s.path)
	if err == nil {
		err = json.Unmarshal(data, st)
	}
	switch {
	case st.Version > stateVersion:
		return nil, fmt.Errorf("%s was written by a newer Super Farm (format %d); upgrade to use this Android", s.path, st.Version)
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("cannot read %s: %w; restore it, or delete it to lose this Android's settings and apps", s.path, err)
	}
	s.state.Store(st)
	return s, nil
}

func (s *store) get() *state { return s.state.Load() }

// update saves a changed copy of the state, and then publishes it. Its errors
// are for the device, so they name no path of the host.
func (s *store) update(change func(*state)) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	old := s.get()
	next := &state{stateVersion, clone(old.Settings), clone(old.Properties), clone(old.Packages), clone(old.Grants), clone(old.Disabled), clone(old.Writers)}
	change(next)
	data, err := json.Marshal(next)
	if err != nil || len(data) > maxState {
		return vfs.ErrNoSpace
	}
	if atomicfile.Write(s.path, data, 0o600) != nil {
		return vfs.ErrIO
	}
	s.state.Store(next)
	return nil
}

// clone is maps.Clone, but never returns nil.
func clone[V any](m map[string]V) map[string]V {
	c := make(map[string]V, len(m))
	maps.Copy(c, m)
	return c
}
