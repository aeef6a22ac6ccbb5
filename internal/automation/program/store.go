package program

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/atomicfile"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

const (
	recordFile     = "program.json"
	shotsDir       = "shots"
	formatVersion  = 1
	maxRecordBytes = 8 << 20
)

// record is program.json.
type record struct {
	Version int `json:"version"`
	api.Program
	// Digest is that of the flow as it was trained, to tell when it has been edited.
	Digest string `json:"flow_sha256"`
}

// Digest tells a flow from any other.
func Digest(flow string) string {
	sum := sha256.Sum256(textfile.Decode([]byte(flow))) // an editor's line ends are no edit
	return hex.EncodeToString(sum[:])
}

// Get returns a program with its flow. A folder that has a flow and nothing
// else is a program too, which counts as edited.
func (s *Store) Get(slug string) (api.Program, error) {
	text, err := s.FlowText(slug)
	if err != nil {
		return api.Program{}, err
	}
	r, err := s.record(slug)
	p := r.Program
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		p.Warnings = []string{fmt.Sprintf("%s cannot be read, which does not keep the flow from running: %v", recordFile, err)}
	}
	p.Slug, p.Flow, p.Edited, p.File = slug, string(textfile.Decode(text)), Digest(string(text)) != r.Digest, filepath.Join(s.dir, slug, flowFile)
	return p, nil
}

func (s *Store) record(slug string) (record, error) {
	blank := record{Program: api.Program{
		ProgramInfo: api.ProgramInfo{Name: slug, FromRecordings: []string{}, Variables: []string{}, Warnings: []string{}},
		Steps:       []api.ProgramStep{},
	}}
	data, err := textfile.ReadFile(filepath.Join(s.dir, slug, recordFile), maxRecordBytes)
	if err != nil {
		return blank, err
	}
	r := blank
	if err := json.Unmarshal(textfile.Decode(data), &r); err != nil {
		return blank, err
	}
	if r.Version != formatVersion {
		return blank, fmt.Errorf("it has version %d, and this sf reads %d", r.Version, formatVersion)
	}
	return r, nil
}

// List returns the programs by slug.
func (s *Store) List() []api.ProgramInfo {
	list := []api.ProgramInfo{}
	for _, slug := range s.slugs() {
		p, err := s.Get(slug)
		if err != nil {
			r, _ := s.record(slug)
			p.ProgramInfo = r.ProgramInfo
			p.Slug, p.Edited, p.Warnings = slug, true, []string{err.Error()}
		}
		list = append(list, p.ProgramInfo)
	}
	return list
}

// CheckUnedited refuses if storing a program of that slug would replace a person's edits.
func (s *Store) CheckUnedited(slug string) error {
	if p, err := s.Get(slug); api.CodeOf(err) == api.CodeNotFound || err == nil && !p.Edited {
		return nil
	}
	return api.Errorf(api.CodeNeedsForce, "the flow of the program %s has been edited by hand; --force replaces it, and keeps a copy beside it", slug)
}

// Save stores a program, with its pictures by name. A flow that was edited is
// replaced only with force, and then kept under the name that is returned.
func (s *Store) Save(p api.Program, shots map[string][]byte, force bool) (kept string, err error) {
	if !IsSlug(p.Slug) {
		return "", api.Errorf(api.CodeValidation, "%.70q cannot name a program; use a-z, 0-9 and -", p.Slug)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	dir := filepath.Join(s.dir, p.Slug)
	if err := s.CheckUnedited(p.Slug); err != nil {
		if !force {
			return "", err
		}
		if kept, err = keepCopy(dir, "edited"); err != nil {
			return "", err
		}
	}
	if err := os.MkdirAll(filepath.Join(dir, shotsDir), 0o700); err != nil {
		return "", err
	}
	for name, png := range shots {
		if err := atomicfile.Write(filepath.Join(dir, shotsDir, filepath.Base(name)), png, 0o600); err != nil {
			return "", err
		}
	}
	r := record{Version: formatVersion, Program: p, Digest: Digest(p.Flow)}
	r.Flow, r.File, r.Edited = "", "", false
	// The flow goes last. If it never arrives, the old one still runs.
	if err := atomicfile.WriteJSON(filepath.Join(dir, recordFile), r, "  "); err != nil {
		return "", err
	}
	if err := atomicfile.Write(filepath.Join(dir, flowFile), []byte(p.Flow), 0o600); err != nil {
		return "", err
	}
	old, _ := os.ReadDir(filepath.Join(dir, shotsDir))
	for _, e := range old {
		if shots[e.Name()] == nil {
			_ = os.Remove(filepath.Join(dir, shotsDir, e.Name())) // one that stays is never served
		}
	}
	return kept, nil
}

// keepCopy copies a flow to a name that no earlier copy has.
func keepCopy(dir, why string) (name string, err error) {
	text, err := os.ReadFile(filepath.Join(dir, flowFile))
	if err != nil {
		return "", err
	}
	for n := 1; ; n++ {
		name = fmt.Sprintf("flow.%s-%d.yaml", why, n)
		if _, err := os.Lstat(filepath.Join(dir, name)); err != nil {
			return name, atomicfile.Write(filepath.Join(dir, name), text, 0o600)
		}
	}
}

// Shot returns the picture that one of a program's steps names.
func (s *Store) Shot(slug, file string) ([]byte, error) {
	p, err := s.Get(slug)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(p.Steps, func(step api.ProgramStep) bool { return step.Shot == file }) {
		if png, err := os.ReadFile(filepath.Join(s.dir, slug, shotsDir, filepath.Base(file))); err == nil {
			return png, nil
		}
	}
	return nil, api.Errorf(api.CodeNotFound, "the program %s has no picture %.70q", slug, file)
}

// Remove deletes a program's folder, and returns what it held.
func (s *Store) Remove(slug string) (api.Program, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p, err := s.Get(slug)
	if api.CodeOf(err) == api.CodeNotFound {
		return p, err
	}
	p.Slug = slug
	s.typed.Delete(slug)
	return p, atomicfile.RemoveFolder(filepath.Join(s.dir, slug))
}
