package cli

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/bridge/runner"
	"github.com/superfarm/superfarm/internal/platform/config"
)

func (a *app) bridgeCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "bridge",
		Short: "Have a coding agent mend a flow, or work in a workdir",
		Long: `An agent works on a copy of the workdir's text files, and its changes are taken
back once it has finished. What it asks permission for waits in "sf approvals".`,
		Example: `sf bridge serve
sf bridge fix t7`,
	}, a.bridgeServeCommand(), &cobra.Command{
		Use:     "agents",
		Short:   "List the agents that the bridge allows",
		Example: `sf bridge agents`,
		RunE:    a.online(func(ctx context.Context, _ []string) error { return a.listAgents(ctx) }),
	}, a.bridgeFixCommand(), a.bridgeSubmitCommand(), &cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List the agents' tasks",
		Example: `sf bridge ls`,
		RunE: a.online(func(ctx context.Context, _ []string) error {
			list, err := a.farm.AgentTasks(ctx)
			if err != nil {
				return err
			}
			return a.answer(list, func() {
				listing(a, list.Tasks, "No agent has had a task.", []string{"TASK", "STATE", "BY", "STARTED", "WHAT", "RESULT"}, func(t api.Task) []any {
					return []any{t.ID, t.State, t.Owner, when(t.Created), t.Title, cmp.Or(t.Error, t.Message)}
				})
			})
		}),
	}, &cobra.Command{
		Use:     "show TASK",
		Short:   "Print what an agent has said and changed; with --wait, follow it",
		Example: `sf bridge show t8 --wait`,
		RunE:    a.online(func(ctx context.Context, args []string) error { return a.showAgentTask(ctx, args[0]) }),
	}, &cobra.Command{
		Use:     "cancel TASK",
		Short:   "End an agent's task, and take back none of its changes",
		Example: `sf bridge cancel t8`,
		RunE: a.online(func(ctx context.Context, args []string) error {
			_, err := a.farm.AgentTask(ctx, args[0])
			if err == nil {
				_, err = a.farm.CancelTask(ctx, args[0])
			}
			if err != nil {
				return err
			}
			t, err := a.farm.WaitTask(ctx, args[0], nil)
			if err != nil {
				return err
			}
			return a.answer(api.TaskAnswer{Task: t}, func() { a.donef("Task %s is %s", t.ID, t.State) })
		}),
	})
}

func (a *app) bridgeServeCommand() *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the bridge, with the agents of a bridge.yaml",
		Long: `That file has each agent's command and keys, and the daemon never reads it:

  agents:
    gemini:
      command: [gemini, --acp]
      keys: [GEMINI_API_KEY]   # taken from this command's environment
      read: [~/.nvm]           # what it needs besides the system's programs`,
		Example: `sf bridge serve --config ~/agents/bridge.yaml`,
		RunE:    offline(func(ctx context.Context, _ []string) error { return a.serveBridge(ctx, path) }),
	}
	cmd.Flags().StringVar(&path, "config", "", "the `FILE` that lists the agents, in place of ~/.config/superfarm/bridge.yaml")
	return cmd
}

func (a *app) serveBridge(ctx context.Context, path string) error {
	if path == "" {
		settings, err := os.UserConfigDir()
		if err != nil {
			return usagef("%v; name the file with --config", err)
		}
		path = filepath.Join(settings, "superfarm", "bridge.yaml")
	}
	agents, err := runner.ReadConfig(path)
	if errors.Is(err, fs.ErrNotExist) {
		return api.Errorf(api.CodeNotFound, "there is no %s; list the coding agents there, as `sf bridge serve --help` shows", path)
	} else if err != nil {
		return err
	}
	for _, doubt := range agents.Doubts {
		a.warnf("%s:%v", path, doubt)
	}
	dir, err := a.home()
	if err != nil {
		return err
	}
	socket := agents.Socket
	if socket == "" {
		if err := dir.Create(); err != nil {
			return err
		}
		socket = dir.Abs(config.OpenAnyway(dir.Config()).Current().AI.Bridge.Socket)
	}
	defer outliveReaders()()
	var logging sync.Mutex
	return runner.Serve(ctx, runner.Options{
		Config: agents, Socket: socket, Private: []string{string(dir)},
		Ready: func() {
			// A failure to print is kept by a.Out, and is no reason to stop serving.
			_ = a.answer(map[string]any{"socket": socket, "pid": os.Getpid()}, func() {
				if !a.quiet {
					a.Out.Linef("The bridge is listening at %s, with %s", socket, count(len(agents.Agents), "agent"))
				}
			})
		},
		Log: func(format string, args ...any) {
			logging.Lock()
			defer logging.Unlock()
			a.notef(format, args...)
		},
	})
}

func (a *app) listAgents(ctx context.Context) error {
	bridge, err := a.farm.Bridge(ctx)
	if err != nil {
		return err
	}
	return a.answer(bridge, func() {
		listing(a, bridge.Agents, "No agents: "+bridge.Problem, []string{"NAME", "CONFINED"}, func(agent api.BridgeAgent) []any { return []any{agent.Name, agent.Confined} })
	})
}

func agentFlags(cmd *cobra.Command, req *api.AgentRequest) {
	cmd.Flags().StringVar(&req.Agent, "agent", "", "the agent's `NAME`, if the bridge has more than one")
	cmd.Flags().StringVar(&req.Folder, "folder", "", "the `PATH` of the part of the workdir that it gets")
}

func (a *app) bridgeFixCommand() *cobra.Command {
	var (
		req       api.AgentRequest
		variables []string
	)
	cmd := &cobra.Command{
		Use:   "fix TASK",
		Short: "Hand a failed run to an agent, and run the mended flow",
		Long: `The flow must lie in a workdir that may be changed. It is run again on the Android
where it failed, with the limits of a flow that a model wrote.`,
		Example: `sf bridge fix t7
sf bridge fix t7 --workdir app --flow flows/login.yaml --note 'the button was renamed'`,
		RunE: a.online(func(ctx context.Context, args []string) (err error) {
			if req.Variables, err = parseVariables(variables, nil); err != nil {
				return err
			}
			req.Run = args[0]
			return a.submitAgentTask(ctx, req)
		}),
	}
	agentFlags(cmd, &req)
	cmd.Flags().StringVar(&req.Workdir, "workdir", "", "the `WORKDIR` that has the flow, if more than one could")
	cmd.Flags().StringVar(&req.Flow, "flow", "", "the flow's `PATH` there, if the farm cannot tell")
	cmd.Flags().StringVar(&req.Prompt, "note", "", "some `TEXT` to go with the evidence")
	cmd.Flags().StringArrayVar(&variables, "var", nil, "set a variable of the new run, as `NAME=VALUE`; repeat it for more")
	completeFlag(cmd, "workdir", a.liveWords(a.workdirWords))
	return cmd
}

func (a *app) bridgeSubmitCommand() *cobra.Command {
	var req api.AgentRequest
	cmd := &cobra.Command{
		Use:     "submit WORKDIR TEXT",
		Short:   "Give an agent a task in a workdir",
		Example: `sf bridge submit app 'Add a flow that checks the empty basket' --folder flows`,
		RunE: a.online(func(ctx context.Context, args []string) error {
			req.Workdir, req.Prompt = args[0], args[1]
			return a.submitAgentTask(ctx, req)
		}),
	}
	agentFlags(cmd, &req)
	return cmd
}
