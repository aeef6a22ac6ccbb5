// Package trail keeps the steps of one lease, and the screens that they left, in a folder.
package trail

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/mask"
)

// A trail takes no more once it has so many steps or bytes.
const (
	MaxSteps = 10_000
	MaxBytes = 256 << 20
)

const stepsFile = "steps.jsonl"

// Trail is a folder, which is made with the first step. Steps are not synced, so a power cut may lose the last.
type Trail struct {
	dir string

	mu       sync.Mutex
	measured bool
	steps    int
	bytes    int64
	removed  bool
}

// At returns the trail in a folder.
func At(dir string) *Trail { return &Trail{dir: dir} }

// Clear begins the trail anew.
func (t *Trail) Clear() {
	t.mu.Lock()
	defer t.mu.Unlock()
	_ = os.RemoveAll(t.dir) // if it stays, it is added to
	t.measured = false
}

// Remove deletes the trail for good.
func (t *Trail) Remove() {
	t.mu.Lock()
	t.removed = true
	t.mu.Unlock()
	t.Clear()
}

// read passes over a line that a crash cut short.
func (t *Trail) read() ([]api.Step, error) {
	steps := []api.Step{}
	text, err := os.ReadFile(filepath.Join(t.dir, stepsFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for line := range bytes.Lines(text) {
		var step api.Step
		if json.Unmarshal(line, &step) == nil {
			steps = append(steps, step)
		}
	}
	return steps, nil
}

// measure finds what an earlier daemon left.
func (t *Trail) measure() error {
	if t.measured {
		return nil
	}
	steps, err := t.read()
	if t.steps, t.bytes = 0, 0; len(steps) > 0 {
		t.steps = steps[len(steps)-1].N
	}
	files, _ := os.ReadDir(t.dir) // it may not be there yet
	for _, file := range files {
		if info, err := file.Info(); err == nil {
			t.bytes += info.Size()
		}
	}
	t.measured = err == nil
	return err
}

func (t *Trail) full() bool { return t.steps >= MaxSteps || t.bytes >= MaxBytes }

// Add appends a step, with what was seen after it if that is not nil. It returns the step's number, or 0 if there is no room.
func (t *Trail) Add(step api.Step, seen *api.Observation, secrets *mask.Masker) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.measure(); err != nil || t.full() || t.removed {
		return 0, err
	}
	if err := os.MkdirAll(t.dir, 0o700); err != nil {
		return 0, err
	}
	step.N = t.steps + 1
	if seen != nil {
		screen, err := json.Marshal(seen.Screen)
		step.Screen = fmt.Sprintf("%05d.json", step.N)
		if err = cmp.Or(err, t.write(step.Screen, os.O_TRUNC, screen)); err == nil && seen.PNG != nil {
			step.Picture = fmt.Sprintf("%05d.png", step.N)
			err = t.write(step.Picture, os.O_TRUNC, seen.PNG)
		}
		if err != nil {
			return 0, err
		}
	}
	line, err := json.Marshal(step)
	if err != nil {
		return 0, err
	}
	// The line break comes first, so that half a line spoils no other.
	if err := t.write(stepsFile, os.O_APPEND, append([]byte{'\n'}, secrets.JSON(line)...)); err != nil {
		return 0, err
	}
	t.steps++
	return step.N, nil
}

func (t *Trail) write(name string, how int, data []byte) error {
	file, err := os.OpenFile(filepath.Join(t.dir, name), os.O_CREATE|os.O_WRONLY|how, 0o600)
	if err != nil {
		return err
	}
	n, err := file.Write(data)
	t.bytes += int64(n)
	return errors.Join(err, file.Close())
}

// Steps returns the steps in order, and whether later ones were left out.
func (t *Trail) Steps() (steps []api.Step, full bool, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err = t.measure(); err == nil {
		steps, err = t.read()
	}
	return steps, t.full(), err
}

// Export writes a zip of trajectory.json and the files that its steps name.
func (t *Trail) Export(whole api.Trajectory, w io.Writer) error {
	archive := zip.NewWriter(w)
	add := func(name string, data []byte) error {
		header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: whole.Lease.Created}
		if path.Ext(name) == ".png" {
			header.Method = zip.Store
		}
		file, err := archive.CreateHeader(header)
		if err == nil {
			_, err = file.Write(data)
		}
		return err
	}
	index, err := json.MarshalIndent(whole, "", "  ")
	if err = cmp.Or(err, add("trajectory.json", index)); err != nil {
		return err
	}
	for _, step := range whole.Steps {
		for _, name := range []string{step.Screen, step.Picture} {
			if name == "" {
				continue
			}
			data, err := os.ReadFile(filepath.Join(t.dir, filepath.Base(name)))
			if err == nil {
				err = add(name, data)
			}
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return archive.Close()
}
