package teach

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/program"
	"github.com/superfarm/superfarm/internal/automation/train"
	"github.com/superfarm/superfarm/internal/platform/atomicfile"
)

// Destination returns the dataset, made or not, in which cuts of a goal would be
// kept, or says why they could not be. A name that is too long is cut short.
func (s *Service) Destination(req api.DatasetRequest) (api.Dataset, error) {
	name := []rune(strings.TrimSpace(req.Name))
	d := api.Dataset{
		Slug: train.Slug(req.Name, program.MaxSlug), Name: string(name[:min(len(name), maxName)]), Description: req.Description, Package: req.Package,
	}
	if err := checkDataset(d); err != nil || !slices.Contains(s.files.slugs(), d.Slug) {
		return d, err
	}
	_, err := s.destination(d)
	return d, err
}

func (s *Service) destination(want api.Dataset) (datasetFile, error) {
	d, err := s.files.wholeDataset(want.Slug)
	if err == nil && cmp.Or(d.Package, want.Package) != want.Package {
		err = api.Errorf(api.CodeConflict, "the dataset %s is of the app %s; name another with --dataset", d.Slug, d.Package)
	}
	return d, cmp.Or(err, s.checkRoom(d.Slug))
}

// Keep adds a cut to a Destination, which it makes if need be, and returns its id there.
func (s *Service) Keep(into api.Dataset, c Cut) (id string, err error) {
	if len(c.Steps) > maxSteps {
		return "", api.Errorf(api.CodeConflict, "the recording has %d steps, and the limit is %d", len(c.Steps), maxSteps)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.files.slugs(), into.Slug) {
		into.Owner, into.Created = c.Owner, time.Now().UTC()
		if err := s.create(datasetFile{Dataset: into}); err != nil {
			return "", err
		}
	}
	d, err := s.destination(into)
	if err != nil {
		return "", err
	}
	r := c.Recording
	r.Dataset, r.Task = d.Slug, ""
	if r.ID, err = s.nextID(d); err != nil {
		return "", err
	}
	defer s.opts.Events.Changed(api.TopicDatasets, api.TopicRecordings)
	if err := s.files.saveRecording(r); err != nil {
		return "", errors.Join(err, os.RemoveAll(s.files.recordingDir(r.Dataset, r.ID)))
	}
	for file, png := range c.Shots {
		_ = atomicfile.Write(s.files.shotPath(r.RecordingInfo, file), png, 0o600) // a step can do without
	}
	s.memory.move(c.RecordingInfo, r.RecordingInfo)
	return r.ID, nil
}
