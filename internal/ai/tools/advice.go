package tools

import (
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/tool"
	"github.com/superfarm/superfarm/internal/platform/failure"
)

var commands = strings.NewReplacer(
	"`sf ls`", "list_androids", "`sf tasks`", "list_tasks", "`sf auto flows`", "list_flows", "`sf auto programs`", "list_programs",
	"`sf backup ls`", "list_backups", "`sf apps`", "list_apps", "`sf apps ls`", "list_apps",
	"`sf workdir ls`", "list_workdirs",
)

var (
	lifecycleCommand = regexp.MustCompile("`sf (start|stop|restart)(?: [0-9]+)?`")
	variableFlag     = regexp.MustCompile(`with --var \S+=VALUE`)
	bridgeCommand    = regexp.MustCompile("`sf bridge show (t[0-9]+)`")
)

// forAgents rewords a service's message, which names commands that an agent does not have.
func forAgents(message string) string {
	message = lifecycleCommand.ReplaceAllString(commands.Replace(message), "${1}_androids")
	return variableFlag.ReplaceAllString(bridgeCommand.ReplaceAllString(message, "get_agent_task $1"), "in variables")
}

var advice = map[api.Code]string{
	api.CodeDeviceUnavailable: "get_android says how an Android stands; if it is stopped, start_androids starts it.",
	api.CodeBusy:              "If a task holds the Android, wait_for_task waits for it; then call again.",
	api.CodeOverCapacity:      "stop_androids makes room.",
	api.CodeNeedsForce:        "An agent cannot force this; only the owner can.",
	api.CodeForbidden:         "Another try will not help; tell the user.",
	api.CodeScreenError:       "Try again in a moment, or leave the screen with press_key BACK.",
}

// advising has a tool's errors say what an agent can try next.
func advising(t tool.Tool) tool.Tool {
	prepare := t.Prepare
	t.Prepare = func(ctx context.Context, env tool.Env, arguments json.RawMessage) (*tool.Action, error) {
		action, err := prepare(ctx, env, arguments)
		if err != nil {
			return nil, guidance(err)
		}
		run := action.Run
		action.Run = func(ctx context.Context, env tool.Env, within []string) (tool.Result, error) {
			result, err := run(ctx, env, within)
			return result, advise(err)
		}
		return action, nil
	}
	return t
}

func advise(err error) error {
	if err == nil {
		return nil
	}
	e := failure.Describe(err)
	return &api.Error{Code: e.Code, Message: forAgents(e.Message), Detail: e.Detail}
}

// guidance is advise for Prepare. What that refuses is the agent's arguments, in
// the farm's words; but a flow's mistakes quote the flow, which may quote a screen.
func guidance(err error) error {
	if errors.As(err, new(tool.OwnWordsError)) {
		return err
	}
	e := failure.Describe(advise(err))
	if e.Detail["problems"] == nil && slices.Contains([]api.Code{api.CodeValidation, api.CodeNotFound, api.CodeRefused}, e.Code) {
		return tool.OwnWordsError{Err: e}
	}
	return e
}

// quoting keeps a refusal that may quote a file for the marked block, whatever its code.
func quoting(err error) error {
	e := failure.Describe(advise(err))
	return tool.OwnWordsError{Err: api.Errorf(e.Code, "the reason follows."), Device: e.Message}
}
