// Package bridge gives tasks to coding agents. They run in a process of their own, runner, on
// a copy of a workdir's text files, and what they change comes back as a workdir's changes do.
package bridge

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/bridge/wire"
	"github.com/superfarm/superfarm/internal/ai/gate"
	"github.com/superfarm/superfarm/internal/automation"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/internal/platform/mask"
	"github.com/superfarm/superfarm/internal/platform/socket"
	"github.com/superfarm/superfarm/internal/platform/task"
	"github.com/superfarm/superfarm/internal/platform/textfile"
	"github.com/superfarm/superfarm/internal/workdir"
)

// greetingTime is how long the bridge has to answer.
const greetingTime = 5 * time.Second

// Service is the daemon's side of the bridge.
type Service struct {
	Home         home.Dir
	Config       func() *config.Config
	Masker       func() *mask.Masker
	AuthRequired func() bool
	Tasks        *task.Manager
	Workdirs     *workdir.Service
	Automation   *automation.Service
	// Gate is set once the tools that use this service have been given to it.
	Gate *gate.Gate

	live sync.Map // each running task's *job, by its id
}

func (s *Service) allowed() error {
	switch {
	case s.Config().AI.Policy == "read-only":
		return api.Errorf(api.CodeRefused, "coding agents do no work while ai.policy is read-only")
	case !s.AuthRequired():
		return api.Errorf(api.CodeRefused, "coding agents do no work while server.auth_required is off, since they could then approve their own requests")
	}
	return nil
}

// connect returns a connection to the bridge, on which a task can follow, and its agents.
func (s *Service) connect(ctx context.Context) (_ *wire.Conn, _ []api.BridgeAgent, err error) {
	if err := s.allowed(); err != nil {
		return nil, nil, err
	}
	cfg := s.Config().AI
	path := s.Home.Abs(cfg.Bridge.Socket)
	conn, err := new(net.Dialer).DialContext(ctx, "unix", path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) {
		return nil, nil, api.Errorf(api.CodeUnavailable, "no bridge is running; the farm's owner can list coding agents in bridge.yaml, and run `sf bridge serve`")
	} else if e, ok := errors.AsType[*net.OpError](err); ok {
		return nil, nil, api.Errorf(api.CodeUnavailable, "the bridge cannot be reached: %v; check the setting ai.bridge.socket", e.Err)
	} else if err != nil {
		return nil, nil, err
	}
	defer func() {
		if err != nil {
			conn.Close()
		}
	}()
	// Whoever listens there is sent the files.
	if uid, err := socket.Peer(conn); err != nil || uid != os.Geteuid() && uid != cfg.Bridge.UID {
		return nil, nil, api.Errorf(api.CodeForbidden, "the bridge runs as the user %d, whom the farm does not trust; if that is right, set ai.bridge.uid to it", uid)
	}
	key, _ := textfile.ReadFile(wire.KeyFile(path), 1<<10) // without it, the bridge says what is wrong
	peer := wire.New(conn)
	_ = conn.SetDeadline(time.Now().Add(greetingTime))
	_ = peer.Send(wire.Message{Hello: &wire.Hello{Version: wire.Version, Key: string(key)}}) // it may have refused already
	switch m, err := peer.Receive(); {
	case m.End != nil && m.End.Error != nil:
		return nil, nil, m.End.Error
	case err != nil || m.Welcome == nil:
		return nil, nil, api.Errorf(api.CodeUnavailable, "what listens at ai.bridge.socket does not answer like a bridge; restart `sf bridge serve`")
	default:
		return peer, m.Welcome.Agents, conn.SetDeadline(time.Time{})
	}
}

func (s *Service) agents(ctx context.Context) ([]api.BridgeAgent, error) {
	peer, agents, err := s.connect(ctx)
	if err == nil {
		peer.Close()
	}
	return agents, err
}

// Status says which coding agents can be given a task, or why none can.
func (s *Service) Status(ctx context.Context, caller *auth.Caller) (api.Bridge, error) {
	if _, err := s.Workdirs.List(caller); err != nil {
		return api.Bridge{}, err
	}
	agents, err := s.agents(ctx)
	status := api.Bridge{Running: err == nil, Agents: append([]api.BridgeAgent{}, agents...)}
	if err != nil {
		status.Problem = err.Error()
	}
	return status, nil
}

func (s *Service) chooseAgent(ctx context.Context, name string) (string, error) {
	agents, err := s.agents(ctx)
	if err != nil {
		return "", err
	}
	var names []string
	for _, a := range agents {
		names = append(names, a.Name)
	}
	if name = strings.ToLower(strings.TrimSpace(name)); slices.Contains(names, name) || name == "" && len(names) == 1 {
		return cmp.Or(name, names[0]), nil
	}
	return "", api.Errorf(api.CodeValidation, "agent: name one of the bridge's list, which has %s", strings.Join(names, ", "))
}

// List returns the coding agents' tasks, newest first.
func (s *Service) List(ctx context.Context, caller *auth.Caller, filter task.Filter) (api.TaskList, error) {
	filter.Kind = api.TaskAgent
	tasks, err := s.Tasks.List(ctx, caller, filter)
	return api.TaskList{Tasks: tasks}, err
}

// Get returns a task with its report so far.
func (s *Service) Get(ctx context.Context, caller *auth.Caller, id string) (api.AgentTask, error) {
	running, _ := s.live.Load(id) // first, so that a task which ends meanwhile is not missed in both places
	t, err := s.Tasks.Get(ctx, caller, id)
	if err == nil && t.Kind != api.TaskAgent {
		err = api.Errorf(api.CodeNotFound, "task %s is no coding agent's; `sf bridge ls` lists those", t.ID)
	}
	if err != nil {
		return api.AgentTask{}, err
	}
	answer := api.AgentTask{Task: t}
	if answer.Task.Outcome = nil; t.Outcome != nil {
		answer.Report = t.Outcome.Agent
	} else if j, ok := running.(*job); ok && (caller.Has(api.ScopeAdmin) || j.owner.Name() == caller.Name() && j.owner.Since().Equal(caller.Since())) {
		answer.Report = mask.Value(s.Masker(), j.snapshot())
	}
	return answer, nil
}
