package teach

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/automation/program"
	"github.com/superfarm/superfarm/internal/automation/train"
	"github.com/superfarm/superfarm/internal/platform/atomicfile"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

const (
	maxDatasets    = 1000
	maxRecordings  = 20 // in one dataset
	maxSteps       = 200
	maxName        = 100
	maxDescription = 1000
)

// Datasets lists the datasets.
func (s *Service) Datasets(caller *auth.Caller) (api.DatasetList, error) {
	list := api.DatasetList{Datasets: []api.Dataset{}}
	if err := caller.Require(api.ScopeRead, "list datasets"); err != nil {
		return list, err
	}
	for _, slug := range s.files.slugs() {
		if d, err := s.files.dataset(slug); err == nil {
			list.Datasets = append(list.Datasets, s.view(caller, d))
		}
	}
	return list, nil
}

// Dataset returns one dataset.
func (s *Service) Dataset(caller *auth.Caller, slug string) (api.Dataset, error) {
	if err := caller.Require(api.ScopeRead, "read a dataset"); err != nil {
		return api.Dataset{}, err
	}
	d, err := s.files.dataset(slug)
	if err != nil {
		return api.Dataset{}, err
	}
	return s.view(caller, d), nil
}

func (s *Service) view(caller *auth.Caller, d datasetFile) api.Dataset {
	view := d.Dataset
	view.Recordings = []api.RecordingInfo{}
	for _, r := range s.recordings(caller, d.Slug) {
		view.Recordings = append(view.Recordings, r.RecordingInfo)
	}
	return view
}

// recordings returns those of a dataset that the caller may see.
func (s *Service) recordings(caller *auth.Caller, slug string) (list []api.Recording) {
	for _, id := range s.files.recordingIDs(slug) {
		if r := s.load(slug, id); sees(caller, r.RecordingInfo) {
			list = append(list, r)
		}
	}
	return list
}

// load reads a recording, and tells one that is under way from one that a killed daemon left.
func (s *Service) load(slug, id string) api.Recording {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.files.recording(slug, id)
	if r.State == api.RecordingActive && s.sessionOf(slug, id) == nil {
		r.State, r.Problem = api.RecordingInterrupted, "the daemon stopped"
	}
	return r
}

// AddDataset makes an empty dataset.
func (s *Service) AddDataset(caller *auth.Caller, req api.DatasetRequest) (api.Dataset, error) {
	if err := caller.Require(api.ScopeOperate, "make a dataset"); err != nil {
		return api.Dataset{}, err
	}
	d := datasetFile{Dataset: api.Dataset{
		Slug: train.Slug(req.Name, program.MaxSlug), Name: strings.TrimSpace(req.Name), Description: req.Description, Package: req.Package,
		Owner: caller.Name(), Created: time.Now().UTC(),
	}}
	if err := checkDataset(d.Dataset); err != nil {
		return api.Dataset{}, err
	}
	if err := s.add(d); err != nil {
		return api.Dataset{}, err
	}
	return s.view(caller, d), nil
}

func (s *Service) add(d datasetFile) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.create(d)
}

// create needs s.mu.
func (s *Service) create(d datasetFile) error {
	switch slugs := s.files.slugs(); {
	case slices.Contains(slugs, d.Slug):
		return api.Errorf(api.CodeConflict, "there is a dataset %s already; record into it, or choose another name", d.Slug)
	case len(slugs) >= maxDatasets:
		return api.Errorf(api.CodeConflict, "the farm has %d datasets, which is the limit; remove some", maxDatasets)
	}
	defer s.opts.Events.Changed(api.TopicDatasets)
	return s.files.saveDataset(d)
}

func checkDataset(d api.Dataset) error {
	switch {
	case d.Name == "" || d.Slug == "":
		return api.Errorf(api.CodeValidation, "a dataset's name needs a letter from a to z or a digit, as in \"Add note\"; the description takes any text")
	case utf8.RuneCountInString(d.Name) > maxName:
		return api.Errorf(api.CodeValidation, "the name is too long: the limit is %d characters", maxName)
	case utf8.RuneCountInString(d.Description) > maxDescription:
		return api.Errorf(api.CodeValidation, "the description is too long: the limit is %d characters", maxDescription)
	case d.Package != "":
		return device.CheckPackage(d.Package)
	}
	return nil
}

// PatchDataset changes a dataset's name, description or app.
func (s *Service) PatchDataset(caller *auth.Caller, slug string, req api.DatasetPatchRequest) (api.Dataset, error) {
	if err := caller.Require(api.ScopeOperate, "change a dataset"); err != nil {
		return api.Dataset{}, err
	}
	if err := s.patch(caller, slug, req); err != nil {
		return api.Dataset{}, err
	}
	return s.Dataset(caller, slug)
}

func (s *Service) patch(caller *auth.Caller, slug string, req api.DatasetPatchRequest) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	d, err := s.files.wholeDataset(slug)
	if err != nil {
		return err
	}
	d.Name = strings.TrimSpace(*cmp.Or(req.Name, &d.Name))
	d.Description, d.Package = *cmp.Or(req.Description, &d.Description), *cmp.Or(req.Package, &d.Package)
	if err := cmp.Or(requireMaker(caller, d.Owner, d.Created, "the dataset "+slug), checkDataset(d.Dataset)); err != nil {
		return err
	}
	defer s.opts.Events.Changed(api.TopicDatasets)
	return s.files.saveDataset(d)
}

// RemoveDataset deletes a dataset and its recordings. Its program stays.
func (s *Service) RemoveDataset(caller *auth.Caller, slug string) (api.Dataset, error) {
	if err := caller.Require(api.ScopeOperate, "remove a dataset"); err != nil {
		return api.Dataset{}, err
	}
	d, err := s.Dataset(caller, slug)
	if err != nil {
		return d, err
	}
	if err := requireMaker(caller, d.Owner, d.Created, "the dataset "+slug); err != nil {
		return api.Dataset{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range s.files.recordingIDs(slug) {
		if err := s.checkRemovable(caller, s.files.recording(slug, id).RecordingInfo); err != nil {
			return api.Dataset{}, err
		}
	}
	s.memory.detach(func(t typing) bool { return t.dataset == slug })
	defer s.opts.Events.Changed(api.TopicDatasets, api.TopicRecordings)
	return d, atomicfile.RemoveFolder(s.files.path(slug))
}

// checkRemovable needs s.mu.
func (s *Service) checkRemovable(caller *auth.Caller, r api.RecordingInfo) error {
	if err := requireMaker(caller, r.Owner, r.Started, "the recording "+r.ID); err != nil {
		return err
	}
	if active := s.sessionOf(r.Dataset, r.ID); active != nil {
		return api.Errorf(api.CodeBusy, "%s is still being recorded; end that with `sf auto record stop %d` or `sf auto record cancel %[2]d`", r.ID, active.android)
	}
	return nil
}

// Recording returns one recording with its steps.
func (s *Service) Recording(caller *auth.Caller, slug, id string) (api.Recording, error) {
	if err := caller.Require(api.ScopeRead, "read a recording"); err != nil {
		return api.Recording{}, err
	}
	if _, err := s.files.dataset(slug); err != nil {
		return api.Recording{}, err
	}
	if slices.Contains(s.files.recordingIDs(slug), id) {
		if r := s.load(slug, id); sees(caller, r.RecordingInfo) {
			return r, nil
		}
	}
	return api.Recording{}, api.Errorf(api.CodeNotFound, "the dataset %s has no recording %.20q; `sf auto datasets show %[1]s` lists them", slug, id)
}

// RemoveRecording deletes a recording.
func (s *Service) RemoveRecording(caller *auth.Caller, slug, id string) (api.Recording, error) {
	if err := caller.Require(api.ScopeOperate, "remove a recording"); err != nil {
		return api.Recording{}, err
	}
	r, err := s.Recording(caller, slug, id)
	if err != nil {
		return r, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.checkRemovable(caller, r.RecordingInfo); err != nil {
		return api.Recording{}, err
	}
	r.State = api.RecordingDiscarded
	return r, s.discard(r.RecordingInfo)
}

func (s *Service) discard(r api.RecordingInfo) error {
	s.memory.detach(func(t typing) bool { return t.of(r) })
	defer s.opts.Events.Changed(api.TopicDatasets, api.TopicRecordings)
	return atomicfile.RemoveFolder(s.files.recordingDir(r.Dataset, r.ID))
}

// RecordingShot returns the PNG that one of a recording's steps names.
func (s *Service) RecordingShot(caller *auth.Caller, slug, id, file string) ([]byte, error) {
	r, err := s.Recording(caller, slug, id)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(r.Steps, func(step api.RecordedStep) bool { return step.Shot == file }) {
		if png, err := os.ReadFile(s.files.shotPath(r.RecordingInfo, file)); err == nil {
			return png, nil
		}
	}
	return nil, api.Errorf(api.CodeNotFound, "the recording %s has no picture %.70q", id, file)
}
