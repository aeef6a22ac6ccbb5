package bridge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/bridge/wire"
	"github.com/superfarm/superfarm/internal/ai/gate"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/excerpt"
	"github.com/superfarm/superfarm/internal/platform/pause"
	"github.com/superfarm/superfarm/internal/platform/task"
	"github.com/superfarm/superfarm/internal/workdir"
)

const (
	// Past these, only requests for permission and the farm's notes are kept, up to twice as much.
	maxEvents     = 2000
	maxTranscript = 256 << 10
	maxTitle      = 600
	// sayGap is the least time between two reports of news.
	sayGap = 100 * time.Millisecond
)

// job is an Order that is being carried out.
type job struct {
	*Order
	id       string
	owner    *auth.Caller
	hold     *workdir.Hold
	progress *task.Job
	// lent is each file as the agent got it, by its path in the copy.
	lent map[string]api.WorkdirBinary
	news chan struct{} // an event came of which nobody was told

	mu      sync.Mutex
	report  api.AgentReport
	size    int // of the events' texts
	cut     bool
	waiting []string // the requests for approval that are pending
}

func (j *job) snapshot() *api.AgentReport {
	j.mu.Lock()
	defer j.mu.Unlock()
	r := j.report
	r.Events, r.Changes = slices.Clone(r.Events), slices.Clone(r.Changes)
	return &r
}

func (j *job) work(ctx context.Context) (string, error) {
	limit := j.s.Config().AI.Bridge.Timeout.Duration()
	limited, cancel := context.WithTimeoutCause(ctx, limit,
		api.Errorf(api.CodeTimeout, "the agent had not finished after %s; if it is only slow, raise the setting ai.bridge.timeout", limit))
	defer cancel()
	changed, err := j.converse(limited)
	if err = cmp.Or(context.Cause(limited), err, j.s.allowed()); err != nil {
		return "", fmt.Errorf("%w; nothing was changed", err)
	}
	applied, err := j.takeBack(changed)
	if j.hold.Release(); err != nil {
		return "", err
	}
	outcome := fmt.Sprintf("the agent changed %d files", applied)
	switch applied {
	case 0:
		outcome = "the agent changed nothing"
	case 1:
		outcome = "the agent changed 1 file"
	}
	if j.Run == "" {
		return outcome, nil
	}
	if applied == 0 {
		return "", api.Errorf(api.CodeCommandFailed, "%s, so the flow was not run again", outcome)
	}
	if err := j.rerun(ctx); err != nil {
		return "", fmt.Errorf("%s, and %w", outcome, err)
	}
	return outcome + ", and the flow now passes", nil
}

// converse returns the files that the agent has changed, once it has finished.
func (j *job) converse(ctx context.Context) (changed []wire.File, _ error) {
	peer, _, err := j.s.connect(ctx)
	if err != nil {
		return nil, err
	}
	var beside sync.WaitGroup
	defer beside.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(ctx, func() { peer.Close() })

	j.progress.Say("copying the files")
	if err := j.lend(ctx, peer); err != nil {
		return nil, err
	}
	_ = peer.Send(wire.Message{Start: &wire.Start{Agent: j.Agent, Prompt: j.s.Masker().Text(j.brief)}}) // the answer says why not
	j.progress.Say("working")
	beside.Go(func() { j.announce(ctx) })
	withdraw := map[int]context.CancelFunc{}
	for {
		switch m, err := peer.Receive(); {
		case err != nil:
			return nil, api.Errorf(api.CodeUnavailable, "the bridge stopped before the agent had finished")
		case m.End != nil && m.End.Error != nil:
			return nil, m.End.Error
		case m.End != nil:
			return changed, nil
		case m.File != nil && len(changed) < wire.MaxChanges:
			changed = append(changed, *m.File)
		case m.Event != nil && slices.Contains([]string{api.AgentSaid, api.AgentDid, api.AgentNote}, m.Event.Kind):
			j.add(api.AgentEvent{Kind: m.Event.Kind, Text: m.Event.Text})
		case m.Ask != nil && m.Ask.Kind != "":
			wanted, cancel := context.WithCancel(ctx)
			withdraw[m.Ask.ID] = cancel
			beside.Go(func() {
				defer cancel()
				_ = peer.Send(wire.Message{Answer: &wire.Answer{ID: m.Ask.ID, Allowed: j.ask(wanted, m.Ask)}}) // Receive fails too
			})
		case m.Ask != nil && withdraw[m.Ask.ID] != nil:
			withdraw[m.Ask.ID]()
		default:
			return nil, api.Errorf(api.CodeInternal, "the bridge sent what the daemon does not understand; restart both")
		}
	}
}

func (j *job) ask(ctx context.Context, q *wire.Ask) (allowed bool) {
	var id string
	permission := gate.Permission{Task: j.id, Agent: j.Agent, Workdir: j.Workdir, Kind: q.Kind, Title: q.Title, Detail: q.Detail}
	err := j.s.Gate.Permit(ctx, j.owner, permission, func(approval string) {
		id = approval
		j.add(api.AgentEvent{Kind: api.AgentAsked, Text: excerpt.Cut(j.s.Masker().Text(q.Title), maxTitle), Approval: id})
	})
	j.mu.Lock()
	j.waiting = slices.DeleteFunc(j.waiting, func(other string) bool { return other == id })
	j.mu.Unlock()
	switch {
	case err == nil:
		j.note("%s was approved.", id)
	case id == "":
		j.note("A request for permission was refused. %v", err)
	default:
		j.note("%s was not approved (%v).", id, err)
	}
	return err == nil
}

func (j *job) note(format string, args ...any) {
	j.add(api.AgentEvent{Kind: api.AgentNote, Text: fmt.Sprintf(format, args...)})
}

// add records an event.
func (j *job) add(e api.AgentEvent) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if e.Approval != "" {
		j.waiting = append(j.waiting, e.Approval)
	}
	events, room := j.report.Events, 2
	if e.Kind == api.AgentSaid || e.Kind == api.AgentDid {
		room = 1
	}
	switch last := len(events) - 1; {
	case j.size+len(e.Text) > room*maxTranscript || len(events) >= room*maxEvents:
		if !j.cut {
			j.report.Events = append(j.report.Events, api.AgentEvent{Kind: api.AgentNote, Text: "The agent has said more than is kept."})
		}
		j.cut, e.Text = true, ""
	case e.Kind == api.AgentSaid && last >= 0 && events[last].Kind == api.AgentSaid:
		events[last].Text += e.Text
	default:
		j.report.Events = append(j.report.Events, e)
	}
	j.size += len(e.Text)
	select {
	case j.news <- struct{}{}:
	default:
	}
}

// announce wakes those who follow the task after each event, until ctx ends.
func (j *job) announce(ctx context.Context) {
	for pause.For(ctx, sayGap) == nil {
		select {
		case <-j.news:
		case <-ctx.Done():
			return
		}
		j.mu.Lock()
		state := "working"
		if len(j.waiting) > 0 {
			state = "waiting for the approval " + j.waiting[0]
		}
		j.mu.Unlock()
		j.progress.Say(state)
	}
}
