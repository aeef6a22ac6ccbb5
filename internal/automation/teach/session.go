package teach

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/task"
)

const kindRecord = "record"

// idleLimit is how long a recording holds its Android with nobody driving it.
var idleLimit = 30 * time.Minute

// A session is a recording under way. Its task holds the Android's screen and
// alone touches the recorder; requests send it orders.
type session struct {
	android int
	task    string
	owner   string
	started time.Time
	dataset string
	id      string // of the recording, once it has one; guarded by Service.mu
	// lent is the recording so far, if it is a Take's; guarded likewise.
	lent *api.Recording

	orders chan order
	ended  chan struct{}
}

type order struct {
	do    func(context.Context, *recorder) error
	reply chan<- outcome
}

type outcome struct {
	recording api.Recording
	err       error
}

// StartRecording begins a recording of a dataset on one Android. It holds the
// Android's screen until it is stopped or cancelled, has been idle for half an
// hour, or the caller's grant ends.
func (s *Service) StartRecording(ctx context.Context, caller *auth.Caller, req api.RecordRequest) (api.Recording, error) {
	// A stopped Android is refused here, where no task is left behind for it.
	if err := s.opts.Farm.With(ctx, caller, req.ID, farm.Act, func(context.Context, *farm.Handle) error { return nil }); err != nil {
		return api.Recording{}, err
	}
	chosen, err := s.opts.Farm.Select(caller, strconv.Itoa(req.ID))
	if err != nil {
		return api.Recording{}, err
	}
	if _, err := s.files.wholeDataset(req.Dataset); err != nil {
		return api.Recording{}, err
	}
	x := &session{android: req.ID, owner: caller.Name(), started: time.Now().UTC(), dataset: req.Dataset, orders: make(chan order), ended: make(chan struct{})}
	spec := task.Spec{Kind: kindRecord, Title: "record " + req.Dataset, Targets: chosen.IDs(), Hold: task.HoldScreen, Cleanup: func() { s.forget(x) }}
	t, err := s.opts.Tasks.Start(ctx, caller, spec, s.opts.Farm.Work(caller, chosen, farm.Act, func(ctx context.Context, h *farm.Handle, job *task.Job) (string, error) {
		return x.serve(ctx, job, &recorder{service: s, handle: h, pictures: !req.NoPictures, pictured: map[int][]string{}, lines: map[string]string{}})
	}))
	if err != nil {
		return api.Recording{}, err
	}
	x.task = t.ID
	return s.send(context.WithoutCancel(ctx), caller, x, func(ctx context.Context, r *recorder) error {
		if _, err := r.handle.Device().Prepare(ctx); err != nil {
			return err
		}
		return s.begin(x, r)
	})
}

// begin gives a session its recording, and makes it known.
func (s *Service) begin(x *session, r *recorder) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	d, err := s.files.wholeDataset(x.dataset)
	if err != nil {
		return err
	}
	if x.id, err = s.nextID(d); err != nil {
		return err
	}
	r.pkg = d.Package
	err = r.save(api.Recording{Steps: []api.RecordedStep{}, RecordingInfo: api.RecordingInfo{
		ID: x.id, Dataset: d.Slug, Android: x.android, Owner: x.owner, State: api.RecordingActive, Task: x.task, Started: x.started,
	}})
	if err == nil {
		s.sessions[x.android] = x
	}
	return err
}

// ErrFull says that a dataset has no room for another recording.
var ErrFull = errors.New("which is the limit")

func (s *Service) checkRoom(slug string) error {
	if len(s.files.recordingIDs(slug)) >= maxRecordings {
		return api.Errorf(api.CodeConflict, "the dataset %s has %d recordings, %w; remove one with `sf auto datasets rm %[1]s RECORDING`", slug, maxRecordings, ErrFull)
	}
	return nil
}

// nextID reserves the id of a new recording. It needs s.mu.
func (s *Service) nextID(d datasetFile) (id string, err error) {
	if err := s.checkRoom(d.Slug); err != nil {
		return "", err
	}
	for ids := s.files.recordingIDs(d.Slug); id == "" || slices.Contains(ids, id); {
		d.Made = max(d.Made, 0) + 1
		id = "r" + strconv.Itoa(d.Made)
	}
	return id, s.files.saveDataset(d)
}

func (s *Service) forget(x *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sessions[x.android] == x {
		delete(s.sessions, x.android)
	}
	close(x.ended)
	s.opts.Events.Changed(api.TopicDatasets, api.TopicRecordings)
}

// sessionOf needs s.mu.
func (s *Service) sessionOf(slug, id string) *session {
	for _, x := range s.sessions {
		if x.dataset == slug && x.id == id {
			return x
		}
	}
	return nil
}

// serve takes orders until the recording is over.
func (x *session) serve(ctx context.Context, job *task.Job, r *recorder) (detail string, err error) {
	defer func() {
		if r.active() {
			err = errors.Join(err, r.finish(api.RecordingInterrupted, cmp.Or(err, errors.New("the recorder failed")).Error()))
		}
	}()
	for {
		select {
		case <-ctx.Done():
			return "", context.Cause(ctx)
		case <-time.After(idleLimit):
			return "", api.Errorf(api.CodeTimeout, "nothing was recorded for %v", idleLimit)
		case o := <-x.orders:
			err := o.do(ctx, r)
			o.reply <- outcome{r.recording, err}
			summary := fmt.Sprintf("%s: %s, %d steps", r.recording.ID, r.recording.State, r.recording.StepCount)
			if !r.active() {
				return summary, err
			}
			job.Say(summary)
		}
	}
}

// send has a session do something. Once begun it is finished even if the
// request goes away, so that no input reaches the app without being recorded.
func (s *Service) send(ctx context.Context, caller *auth.Caller, x *session, do func(context.Context, *recorder) error) (api.Recording, error) {
	reply := make(chan outcome, 1)
	select {
	case x.orders <- order{do, reply}:
	case <-x.ended:
		return api.Recording{}, notRecording(x.android)
	case <-ctx.Done():
		return api.Recording{}, context.Cause(ctx)
	}
	var o outcome
	select {
	case o = <-reply:
	case <-x.ended:
		if len(reply) == 0 {
			return api.Recording{}, api.Errorf(api.CodeInternal, "the recorder failed; `sf tasks %s` says why", x.task)
		}
		o = <-reply
	}
	if o.recording.State != api.RecordingActive {
		// The Android is free for the caller's next request once the task has ended.
		o.err = cmp.Or(o.err, s.opts.Tasks.Wait(ctx, caller, x.task, nil))
	}
	if o.err != nil {
		return api.Recording{}, o.err
	}
	return o.recording, nil
}

func notRecording(id int) error {
	return api.Errorf(api.CodeNotFound, "Android %d is not being recorded; begin with `sf auto record start DATASET %[1]d`", id)
}

// session returns the recording under way on an Android that the caller reaches.
func (s *Service) session(caller *auth.Caller, id int) (*session, error) {
	if _, err := s.opts.Farm.Get(caller, id); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if x := s.sessions[id]; x != nil {
		return x, nil
	}
	return nil, notRecording(id)
}

// drive is send for the recording on an Android, which must be the caller's own.
func (s *Service) drive(ctx context.Context, caller *auth.Caller, id int, do func(context.Context, *recorder) error) (api.Recording, error) {
	if err := farm.Act.Permit(caller); err != nil {
		return api.Recording{}, err
	}
	x, err := s.session(caller, id)
	if err != nil {
		return api.Recording{}, err
	}
	if err := requireMaker(caller, x.owner, x.started, fmt.Sprintf("the recording on Android %d", id)); err != nil {
		return api.Recording{}, err
	}
	return s.send(ctx, caller, x, do)
}

// ActiveRecordings lists the recordings under way on the caller's Androids.
func (s *Service) ActiveRecordings(caller *auth.Caller) (api.RecordingList, error) {
	list := api.RecordingList{Recordings: []api.RecordingInfo{}}
	if err := caller.Require(api.ScopeRead, "list recordings"); err != nil {
		return list, err
	}
	s.mu.Lock()
	ids := slices.Sorted(maps.Keys(s.sessions))
	s.mu.Unlock()
	for _, id := range ids {
		if r, err := s.ActiveRecording(caller, id); err == nil {
			list.Recordings = append(list.Recordings, r.RecordingInfo)
		}
	}
	return list, nil
}

// ActiveRecording returns the recording under way on an Android.
func (s *Service) ActiveRecording(caller *auth.Caller, id int) (api.Recording, error) {
	x, err := s.session(caller, id)
	if err != nil {
		return api.Recording{}, err
	}
	s.mu.Lock()
	lent := x.lent
	s.mu.Unlock()
	if lent == nil {
		return s.Recording(caller, x.dataset, x.id)
	} else if !sees(caller, lent.RecordingInfo) {
		return api.Recording{}, notRecording(id)
	}
	return *lent, caller.Require(api.ScopeRead, "read a recording")
}

// Undo forgets a recording's last step. The app stays as that step left it.
func (s *Service) Undo(ctx context.Context, caller *auth.Caller, id int) (api.Recording, error) {
	return s.drive(ctx, caller, id, func(_ context.Context, r *recorder) error { return r.undo() })
}

// StopRecording ends a recording and keeps it, unless it has no steps.
func (s *Service) StopRecording(ctx context.Context, caller *auth.Caller, id int) (api.Recording, error) {
	return s.drive(ctx, caller, id, func(_ context.Context, r *recorder) error { return r.finish(api.RecordingDone, "") })
}

// CancelRecording ends a recording and deletes it.
func (s *Service) CancelRecording(ctx context.Context, caller *auth.Caller, id int) (api.Recording, error) {
	return s.drive(ctx, caller, id, func(_ context.Context, r *recorder) error { return r.finish(api.RecordingDiscarded, "") })
}
