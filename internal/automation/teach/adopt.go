package teach

import (
	"cmp"
	"errors"
	"slices"
	"strconv"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/bundle"
	"github.com/superfarm/superfarm/internal/automation/program"
	"github.com/superfarm/superfarm/internal/platform/atomicfile"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// Told hears what became of one thing: taken if err is nil, and left if err is ErrHas.
type Told func(kind, name string, err error)

// ErrHas says that the farm has a thing of that name.
var ErrHas = errors.New("the farm has one of this name")

// Adopt copies from other folders the programs, datasets and recordings that the farm lacks.
func (s *Service) Adopt(caller *auth.Caller, programs, datasets string, told Told) error {
	if err := caller.Require(api.ScopeAdmin, "restore programs and recordings"); err != nil {
		return err
	}
	defer s.opts.Events.Changed(api.TopicPrograms, api.TopicDatasets, api.TopicRecordings)
	theirs := program.NewStore(programs)
	for _, p := range theirs.List() {
		taken, err := s.opts.Programs.Adopt(theirs, p.Slug, func(text []byte) error {
			_, err := bundle.Text(text, bundle.Options{Name: p.Slug, Stored: s.opts.Catalog.FlowText})
			return err
		})
		if err == nil && !taken {
			err = ErrHas
		}
		told("program", p.Slug, err)
	}
	for _, slug := range files(datasets).slugs() {
		s.adoptDataset(files(datasets), slug, told)
	}
	return nil
}

func (s *Service) adoptDataset(from files, slug string, told Told) {
	d, err := from.wholeDataset(slug)
	if err = cmp.Or(err, checkDataset(d.Dataset)); err != nil {
		told("dataset", slug, err)
		return
	}
	if !slices.Contains(s.files.slugs(), slug) {
		err = s.add(d)
	} else {
		err = ErrHas
	}
	told("dataset", slug, err)

	s.mu.Lock()
	defer s.mu.Unlock()
	ours, err := s.files.wholeDataset(slug)
	same := err == nil && ours.Created.Equal(d.Created)
	for _, id := range from.recordingIDs(slug) {
		have, r := s.files.recordingIDs(slug), from.recording(slug, id)
		switch n, _ := strconv.Atoi(id[1:]); {
		case !same:
			err = errors.New("the farm's dataset of this name is another")
		case slices.Contains(have, id):
			err = ErrHas
		case r.State == api.RecordingDamaged:
			err = errors.New(r.Problem)
		case n > ours.Made: // its id would be given out again
			err = errors.New("it was begun after its dataset was copied")
		case len(have) >= maxRecordings:
			err = errors.New("its dataset is full")
		default:
			err = atomicfile.CopyFolder(s.files.recordingDir(slug, id), from.recordingDir(slug, id))
		}
		told("recording", slug+"/"+id, err)
	}
}
