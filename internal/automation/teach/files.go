package teach

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/program"
	"github.com/superfarm/superfarm/internal/platform/atomicfile"
	"github.com/superfarm/superfarm/internal/platform/suggest"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

const (
	formatVersion = 1
	maxFileBytes  = 4 << 20
)

var recordingID = regexp.MustCompile(`^r[0-9]{1,9}$`)

// files is the folder of datasets:
//
//	SLUG/dataset.json
//	SLUG/recordings/RID/recording.json, and that recording's pictures
type files string

type versioned struct {
	Version int `json:"version"`
}

type datasetFile struct {
	versioned
	api.Dataset
	Recordings struct{} `json:"recordings,omitzero"` // hides the dataset's: the folder tells
	// Made counts the recordings ever begun, so that no id is used twice.
	Made int `json:"recordings_made"`
}

type recordingFile struct {
	versioned
	api.Recording
}

func (f files) path(parts ...string) string {
	return filepath.Join(string(f), filepath.Join(parts...))
}

func (f files) recordingDir(slug, id string) string { return f.path(slug, "recordings", id) }

func folders(dir string, valid func(string) bool) (names []string) {
	entries, _ := os.ReadDir(dir) // no folder, none
	for _, e := range entries {
		if e.IsDir() && valid(e.Name()) {
			names = append(names, e.Name())
		}
	}
	return names
}

func (f files) slugs() []string { return folders(f.path(), program.IsSlug) }

// recordingIDs lists a dataset's recordings, oldest first.
func (f files) recordingIDs(slug string) []string {
	ids := folders(f.path(slug, "recordings"), recordingID.MatchString)
	slices.SortFunc(ids, func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
	return ids
}

// dataset reads a dataset. One whose file is damaged has a Problem, so that it can still be shown and removed.
func (f files) dataset(slug string) (datasetFile, error) {
	var d datasetFile
	if slugs := f.slugs(); !slices.Contains(slugs, slug) {
		return d, api.Errorf(api.CodeNotFound, "there is no dataset %.70q%s", slug,
			cmp.Or(suggest.Hint(slug, slugs), "; `sf auto datasets` lists them, and `sf auto datasets add NAME` makes one"))
	}
	if err := readJSON(f.path(slug, "dataset.json"), &d); err != nil {
		d = datasetFile{Dataset: api.Dataset{Name: slug, Problem: err.Error()}}
	}
	d.Slug = slug
	return d, nil
}

// wholeDataset is dataset for those who would write to it or rely on it.
func (f files) wholeDataset(slug string) (datasetFile, error) {
	d, err := f.dataset(slug)
	if err == nil && d.Problem != "" {
		err = api.Errorf(api.CodeConflict, "the dataset %s is damaged: %s; restore the file, or remove the dataset", slug, d.Problem)
	}
	return d, err
}

func (f files) saveDataset(d datasetFile) error {
	d.Version = formatVersion
	return atomicfile.WriteJSON(f.path(d.Slug, "dataset.json"), d, "  ")
}

// recording reads a recording that recordingIDs has listed.
func (f files) recording(slug, id string) api.Recording {
	var r recordingFile
	err := readJSON(filepath.Join(f.recordingDir(slug, id), "recording.json"), &r)
	if err == nil && len(r.Steps) > maxSteps {
		err = fmt.Errorf("recording.json has %d steps, and the limit is %d", len(r.Steps), maxSteps)
	}
	if err != nil {
		r = recordingFile{}
		r.State, r.Problem = api.RecordingDamaged, err.Error()
	}
	r.ID, r.Dataset, r.StepCount = id, slug, len(r.Steps)
	r.Steps = append([]api.RecordedStep{}, r.Steps...)
	return r.Recording
}

func (f files) saveRecording(r api.Recording) error {
	return atomicfile.WriteJSON(filepath.Join(f.recordingDir(r.Dataset, r.ID), "recording.json"), recordingFile{versioned{formatVersion}, r}, "  ")
}

func (f files) shotPath(r api.RecordingInfo, file string) string {
	return filepath.Join(f.recordingDir(r.Dataset, r.ID), filepath.Base(file))
}

// readJSON's error names the file but not its folder, since any reader may be shown it.
func readJSON(path string, into any) error {
	name := filepath.Base(path)
	data, err := textfile.ReadFile(path, maxFileBytes)
	if pe, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%s: %w", name, pe.Err)
	} else if err != nil {
		return fmt.Errorf("%s is larger than the limit of %d MiB", name, maxFileBytes>>20)
	}
	data = textfile.Decode(data)
	var v versioned
	if err = json.Unmarshal(data, &v); err == nil && v.Version != formatVersion {
		return fmt.Errorf("%s has version %d, and this sf reads version %d", name, v.Version, formatVersion)
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}
