package bridge

import (
	"context"
	"fmt"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/task"
	"github.com/superfarm/superfarm/internal/workdir/tree"
)

const maxPrompt = 32 << 10

// Order is a task for a coding agent that has been checked, with all that was left out filled in.
type Order struct {
	api.AgentRequest
	// Android is where the flow failed, and will be run again. It counts only with a Run.
	Android int

	s *Service
	// brief is what the agent is told.
	brief string
}

// Prepare checks a request. It changes nothing.
func (s *Service) Prepare(ctx context.Context, caller *auth.Caller, req api.AgentRequest) (o *Order, err error) {
	if err := caller.Require(api.ScopeOperate, "give a coding agent a task"); err != nil {
		return nil, err
	}
	switch req.Prompt = strings.TrimSpace(req.Prompt); {
	case len(req.Prompt) > maxPrompt:
		return nil, api.Errorf(api.CodeValidation, "prompt: it has %d bytes, and the limit is %d; put the rest in a file of the workdir", len(req.Prompt), maxPrompt)
	case req.Run == "" && (req.Prompt == "" || req.Workdir == "" || req.Flow != "" || len(req.Variables) > 0):
		return nil, api.Errorf(api.CodeValidation, "give a workdir and a prompt, or a run that failed; flow and variables go only with a run")
	}
	// The line before it keeps a prompt that starts with a slash from being one of the agent's commands.
	o = &Order{AgentRequest: req, s: s, brief: "Your working directory holds a copy of a project's text files.\n\n" + req.Prompt}
	if o.Agent, err = s.chooseAgent(ctx, req.Agent); err == nil && req.Run != "" {
		err = o.prepareFix(ctx, caller)
	}
	if err != nil {
		return nil, err
	}
	if o.Workdir, err = s.Workdirs.Name(caller, o.Workdir); err != nil {
		return nil, err
	}
	if err := s.Workdirs.CheckHold(caller, o.Workdir); err != nil {
		return nil, err
	}
	if _, err := s.Workdirs.Entries(ctx, caller, o.Workdir, api.WorkdirQuery{Path: o.Folder, Limit: 1}); err != nil {
		return nil, fmt.Errorf("folder: %w", err)
	}
	o.Folder, err = tree.Clean(o.Folder)
	return o, err
}

// Submit starts a coding agent's task.
func (s *Service) Submit(ctx context.Context, caller *auth.Caller, req api.AgentRequest) (api.Task, error) {
	o, err := s.Prepare(ctx, caller, req)
	if err != nil {
		return api.Task{}, err
	}
	return o.Start(ctx, caller)
}

// Start begins the task, as the workdir's one writer.
func (o *Order) Start(ctx context.Context, caller *auth.Caller) (api.Task, error) {
	hold, err := o.s.Workdirs.Hold(caller, o.Workdir)
	if err != nil {
		return api.Task{}, err
	}
	j := &job{Order: o, owner: caller, hold: hold, news: make(chan struct{}, 1), report: api.AgentReport{
		Agent: o.Agent, Workdir: o.Workdir, Folder: o.Folder, Prompt: o.Prompt, Run: o.Run, Flow: o.Flow, Events: []api.AgentEvent{}, Changes: []api.AgentChange{},
	}}
	title := fmt.Sprintf("%s works in %s", o.Agent, o.Workdir)
	if o.Run != "" {
		title = fmt.Sprintf("%s mends the flow of %s", o.Agent, o.Run)
	}
	named := make(chan struct{})
	defer close(named)
	spec := task.Spec{Kind: api.TaskAgent, Title: title, Targets: []int{task.Farm}, Private: true, Cleanup: hold.Release}
	t, err := o.s.Tasks.Start(ctx, caller, spec, func(ctx context.Context, progress *task.Job) (string, error) {
		<-named
		j.progress = progress
		defer func() { progress.Output = &api.Output{Agent: j.snapshot()} }()
		return j.work(ctx)
	})
	if err != nil {
		return t, err
	}
	j.id = t.ID
	hold.For(t.ID)
	o.s.live.Store(t.ID, j)
	go func() { // only once the task has ended is its report stored
		_ = o.s.Tasks.Wait(context.WithoutCancel(ctx), auth.Daemon(), t.ID, nil)
		o.s.live.Delete(t.ID)
	}()
	return t, nil
}
