package server

import (
	"cmp"
	"context"
	"net/http"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// BySlug names a dataset or a program. It is exported because huma reads no other embedded struct.
type BySlug struct {
	Slug string `path:"slug"`
}

// ByRecording names a recording.
type ByRecording struct {
	BySlug
	RID string `path:"rid"`
}

func (s *Server) addTeachRoutes() {
	s.addDatasetRoutes()
	s.addRecordRoutes()
	s.addProgramRoutes()
}

func (s *Server) addDatasetRoutes() {
	const dataset, recording = "/api/automation/datasets/{slug}", "/api/automation/datasets/{slug}/recordings/{rid}"
	t := s.Teach
	handle(s, route{id: "list-datasets", pattern: "GET /api/automation/datasets", scope: api.ScopeRead, summary: "List the datasets"},
		func(_ context.Context, caller *auth.Caller, _ *none) (api.DatasetList, error) {
			return t.Datasets(caller)
		})
	post(s, route{id: "add-dataset", pattern: "POST /api/automation/datasets", scope: api.ScopeOperate, status: http.StatusCreated, summary: "Make a dataset"},
		func(_ context.Context, caller *auth.Caller, req api.DatasetRequest) (api.Dataset, error) {
			return t.AddDataset(caller, req)
		})
	handle(s, route{id: "get-dataset", pattern: "GET " + dataset, scope: api.ScopeRead, summary: "Read a dataset"},
		func(_ context.Context, caller *auth.Caller, in *BySlug) (api.Dataset, error) {
			return t.Dataset(caller, in.Slug)
		})
	handle(s, route{id: "patch-dataset", pattern: "PATCH " + dataset, scope: api.ScopeOperate, summary: "Change a dataset"},
		func(_ context.Context, caller *auth.Caller, in *struct {
			BySlug
			Body api.DatasetPatchRequest
		},
		) (api.Dataset, error) {
			return t.PatchDataset(caller, in.Slug, in.Body)
		})
	handle(s, route{id: "remove-dataset", pattern: "DELETE " + dataset, scope: api.ScopeOperate, summary: "Remove a dataset and its recordings"},
		func(_ context.Context, caller *auth.Caller, in *BySlug) (api.Dataset, error) {
			return t.RemoveDataset(caller, in.Slug)
		})
	// secret, here and for text: a replayable request leaves a hash of its values in the database.
	handle(s, route{id: "train", pattern: "POST " + dataset + "/train", scope: api.ScopeOperate, status: http.StatusAccepted, secret: true, summary: "Train a program and replay it"},
		func(ctx context.Context, caller *auth.Caller, in *struct {
			BySlug
			Body *api.TrainRequest
		},
		) (api.Training, error) {
			training, err := t.Train(ctx, caller, in.Slug, *cmp.Or(in.Body, &api.TrainRequest{}))
			exchangeOf(ctx).noteAnswer(api.TaskAnswer{Task: training.Task})
			return training, err
		})

	handle(s, route{id: "get-recording", pattern: "GET " + recording, scope: api.ScopeRead, summary: "Read a recording"},
		func(_ context.Context, caller *auth.Caller, in *ByRecording) (api.Recording, error) {
			return t.Recording(caller, in.Slug, in.RID)
		})
	handle(s, route{id: "remove-recording", pattern: "DELETE " + recording, scope: api.ScopeOperate, summary: "Remove a recording"},
		func(_ context.Context, caller *auth.Caller, in *ByRecording) (api.Recording, error) {
			return t.RemoveRecording(caller, in.Slug, in.RID)
		})
	stream(s, route{id: "recording-shot", pattern: "GET " + recording + "/shots/{file}", scope: api.ScopeRead, produces: "image/png", summary: "Read a recorded step's picture"},
		func(x *exchange, in *struct {
			ByRecording
			File string `path:"file"`
		},
		) error {
			return x.sendShot(t.RecordingShot(x.caller, in.Slug, in.RID, in.File))
		})
}

func (x *exchange) sendShot(png []byte, err error) error {
	if err == nil {
		_, err = x.w.Write(png)
	}
	return err
}

func (s *Server) addRecordRoutes() {
	t := s.Teach
	handle(s, route{id: "list-active-recordings", pattern: "GET /api/automation/record", scope: api.ScopeRead, summary: "List the recordings under way"},
		func(_ context.Context, caller *auth.Caller, _ *none) (api.RecordingList, error) {
			return t.ActiveRecordings(caller)
		})
	handle(s, route{id: "get-active-recording", pattern: "GET /api/automation/record/{id}", scope: api.ScopeRead, summary: "Read the recording under way on an Android"},
		func(_ context.Context, caller *auth.Caller, in *OneAndroid) (api.Recording, error) {
			return t.ActiveRecording(caller, in.ID)
		})
	post(s, operate("record-start", "automation/record/start", "Start a recording"),
		func(ctx context.Context, caller *auth.Caller, req api.RecordRequest) (api.Recording, error) {
			exchangeOf(ctx).audit.Androids = []int{req.ID}
			return t.StartRecording(ctx, caller, req)
		})

	action := func(name, summary string) route {
		return operate("record-"+name, "automation/record/{id}/"+name, summary)
	}
	text := action("text", "Type text and record it")
	text.secret = true
	recordAction(s, action("tap", "Tap and record it"), t.RecordTap)
	recordAction(s, action("long-press", "Press, hold and record it"), t.RecordLongPress)
	recordAction(s, action("swipe", "Swipe and record it"), t.RecordSwipe)
	recordAction(s, text, t.RecordText)
	recordAction(s, action("key", "Press a key and record it"), t.RecordKey)
	recordAction(s, action("launch", "Launch an app and record it"), t.RecordLaunch)
	recordAction(s, action("wait", "Wait and record it"), t.RecordWait)
	recordAction(s, action("assert-visible", "Record that an element must be visible"), t.RecordAssert)

	order := func(r route, do func(context.Context, *auth.Caller, int) (api.Recording, error)) {
		handle(s, r, func(ctx context.Context, caller *auth.Caller, in *OneAndroid) (api.Recording, error) {
			exchangeOf(ctx).audit.Androids = []int{in.ID}
			return do(ctx, caller, in.ID)
		})
	}
	order(action("undo", "Forget a recording's last step"), t.Undo)
	order(action("stop", "End a recording and keep it"), t.StopRecording)
	order(action("cancel", "End a recording and delete it"), t.CancelRecording)
}

// recordAction mounts a route that makes one step. No body is as good as an empty one.
func recordAction[R any](s *Server, r route, do func(context.Context, *auth.Caller, int, R) (api.Recording, error)) {
	handle(s, r, func(ctx context.Context, caller *auth.Caller, in *struct {
		OneAndroid
		Body *R
	},
	) (api.Recording, error) {
		exchangeOf(ctx).audit.Androids = []int{in.ID}
		return do(ctx, caller, in.ID, *cmp.Or(in.Body, new(R)))
	})
}

func (s *Server) addProgramRoutes() {
	const program = "/api/automation/programs/{slug}"
	t := s.Teach
	handle(s, route{id: "list-programs", pattern: "GET /api/automation/programs", scope: api.ScopeRead, summary: "List the programs"},
		func(_ context.Context, caller *auth.Caller, _ *none) (api.ProgramList, error) {
			return t.Programs(caller)
		})
	handle(s, route{id: "get-program", pattern: "GET " + program, scope: api.ScopeRead, summary: "Read a program and its flow"},
		func(_ context.Context, caller *auth.Caller, in *BySlug) (api.Program, error) {
			return t.Program(caller, in.Slug)
		})
	handle(s, route{id: "remove-program", pattern: "DELETE " + program, scope: api.ScopeAdmin, summary: "Remove a program"},
		func(_ context.Context, caller *auth.Caller, in *BySlug) (api.Program, error) {
			return t.RemoveProgram(caller, in.Slug)
		})
	stream(s, route{id: "program-shot", pattern: "GET " + program + "/shots/{file}", scope: api.ScopeRead, produces: "image/png", summary: "Read the picture of a program's step"},
		func(x *exchange, in *struct {
			BySlug
			File string `path:"file"`
		},
		) error {
			return x.sendShot(t.ProgramShot(x.caller, in.Slug, in.File))
		})
}
