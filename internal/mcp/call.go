package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	"github.com/superfarm/superfarm/internal/platform/suggest"
)

const (
	waitTool = "wait_for_task"
	// maxWait is the longest that the gate waits, and answerTime what its answer is given to arrive.
	maxWait    = 45 * time.Second
	answerTime = 2 * time.Second
	// glance is how long a call that may need approval gets before the door says that it waits.
	glance = 250 * time.Millisecond
	// partingTime is for telling the daemon that a call or a session is given up.
	partingTime = 2 * time.Second
	maxLabel    = 64
)

// call is one tools/call.
type call struct {
	*agent
	req      *sdk.CallToolRequest
	progress *progress
}

func (a *agent) callTool(ctx context.Context, req *sdk.CallToolRequest) (sdk.Result, error) {
	c := call{agent: a, req: req, progress: startProgress(ctx, req)}
	defer c.progress.stop()
	list, err := a.catalog(ctx)
	if err != nil {
		return failed("Nothing ran. " + explain(err)), nil
	}
	tool, known := find(list, req.Params.Name)
	if !known {
		return nil, unknownTool(list, req.Params.Name)
	}
	note := a.prepare(ctx)

	var result api.CallResult
	switch waiter, _ := find(list, waitTool); {
	case req.Params.RequestState != "":
		result, err = c.resume(ctx)
	case tool.Treatment == api.TreatAsk && waiter.Treatment == api.TreatRun:
		// In two steps, so that the request is known while it waits: to show it, and to withdraw it.
		if result, err = c.send(ctx, tool.Name, req.Params.Arguments, glance); err != nil || result.Handle == "" {
			break
		}
		if result.State == api.CallPending && list.Elicitation && c.canElicit() {
			if c.asksByResult() {
				return askByResult(result), nil
			}
			defer c.askMeanwhile(ctx, result)()
		}
		result, err = c.await(ctx, result)
	default:
		result, err = c.send(ctx, tool.Name, req.Params.Arguments, maxWait)
	}
	if err != nil {
		return failed(explainLost(err)), nil
	}
	return render(result, note), nil
}

func (a *agent) prepare(ctx context.Context) (note string) {
	if a.Prepare == nil {
		return ""
	}
	return a.Prepare(ctx)
}

func find(list api.ToolList, name string) (api.Tool, bool) {
	if i := slices.IndexFunc(list.Tools, func(t api.Tool) bool { return t.Name == name }); i >= 0 {
		return list.Tools[i], true
	}
	return api.Tool{}, false
}

func unknownTool(list api.ToolList, name string) error {
	var names []string
	for _, t := range offered(list) {
		names = append(names, t.Name)
	}
	name = label(name)
	return protocolError(jsonrpc.CodeInvalidParams, fmt.Sprintf("this server has no tool %q (tools/list names them)%s", name, suggest.Hint(name, names)))
}

// label cuts a client's text to a short line of ASCII.
func label(text string) string {
	return strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return '?'
		}
		return r
	}, text[:min(len(text), maxLabel)])
}

func (c call) send(ctx context.Context, tool string, arguments json.RawMessage, wait time.Duration) (api.CallResult, error) {
	return c.agent.send(ctx, c.req.ClientInfo(), tool, arguments, wait)
}

// send takes one call to the gate, once. ctx has a deadline.
func (a *agent) send(ctx context.Context, from *sdk.Implementation, tool string, arguments json.RawMessage, wait time.Duration) (api.CallResult, error) {
	deadline, _ := ctx.Deadline()
	request := api.CallRequest{
		Tool: tool, Arguments: arguments, Session: a.session, Caller: "mcp", Plan: a.Plan, MCP: true,
		Wait: new(max(0, min(wait, time.Until(deadline)-answerTime)).Seconds()),
	}
	if from != nil && from.Name != "" {
		request.Caller = label(from.Name)
	}
	a.called.Store(true)
	return a.Farm.CallTool(ctx, request)
}

// await follows a call that answered with a handle. If the client gives it up, its request for approval goes too.
func (c call) await(ctx context.Context, begun api.CallResult) (api.CallResult, error) {
	if begun.State == api.CallPending {
		c.progress.say(begun.Text)
	}
	arguments, err := json.Marshal(map[string]any{"task_id": begun.Handle, "timeout_seconds": maxWait.Seconds()})
	if err != nil {
		return begun, err
	}
	result, err := c.send(ctx, waitTool, arguments, maxWait)
	if errors.Is(ctx.Err(), context.Canceled) && begun.State == api.CallPending {
		parting, cancel := context.WithTimeout(context.WithoutCancel(ctx), partingTime)
		defer cancel()
		_, _ = c.Farm.CancelApproval(parting, begun.Approval) // it may have been answered just now
	}
	if err != nil {
		err = fmt.Errorf("%w: %w", errLost, err)
	}
	return result, err
}

var errLost = errors.New("the farm took the call, and then could not be asked about it")

// explainLost says whether a call that got no result may have run.
func explainLost(err error) string {
	if errors.Is(err, errLost) || errors.Is(err, errLate) || errors.Is(err, client.ErrNoAnswer) ||
		slices.Contains([]api.Code{api.CodeUnavailable, api.CodeInternal, api.CodeUnauthorized, api.CodeLeaseEnded}, api.CodeOf(err)) && !errors.Is(err, client.ErrNoDaemon) {
		return "The call may or may not have run, and was not repeated. Look at the farm (list_tasks, read_screen) before you try it again. Cause: " + explain(err)
	}
	return "Nothing ran. " + explain(err)
}

func failed(text string) *sdk.CallToolResult {
	return render(api.CallResult{State: api.CallFailed, Text: text}, "")
}

// render gives content blocks only: beside structured content, some clients drop a picture.
func render(result api.CallResult, note string) *sdk.CallToolResult {
	out := &sdk.CallToolResult{
		Content: []sdk.Content{&sdk.TextContent{Text: result.Text}},
		IsError: result.State == api.CallFailed || result.State == api.CallRefused,
	}
	if len(result.Image) > 0 {
		out.Content = append(out.Content, &sdk.ImageContent{Data: result.Image, MIMEType: result.ImageType})
	}
	if f := result.File; f != nil {
		out.Content = append(out.Content, &sdk.EmbeddedResource{Resource: &sdk.ResourceContents{URI: f.URI, MIMEType: f.Type, Blob: f.Data}})
	}
	if note != "" {
		out.Content = append(out.Content, &sdk.TextContent{Text: note})
	}
	return out
}
