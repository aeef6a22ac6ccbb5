package mcp

import (
	"context"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const maxPromptArgument = 200

// A prompt's text takes its arguments in order.
var prompts = []struct {
	sdk.Prompt
	text string
}{
	{
		sdk.Prompt{Name: "check_farm_health", Description: "Look the farm over, and report what needs attention."},
		"Check the health of my Android farm. Call farm_status, system_doctor, list_androids and list_tasks. " +
			"Report what is wrong, the worst first, each with its likely cause and fix. Change nothing.",
	},
	{
		sdk.Prompt{Name: "roll_out_app", Description: "Install an app of the library on some Androids, and check it.", Arguments: []*sdk.PromptArgument{
			{Name: "app", Description: "An app of the library: its id, package or name.", Required: true},
			{Name: "selector", Description: "The Androids, such as all, 1-4 or tag:qa.", Required: true},
		}},
		"Roll out the app %q to the Androids %q. Find its app_id and what is installed now with app_matrix, and see with list_androids which are running. " +
			"Install it on one with install_app, launch it and read the screen. If it works, install it on the rest. Report each Android's outcome.",
	},
	{
		sdk.Prompt{Name: "diagnose_boot", Description: "Find out why an Android does not boot.", Arguments: []*sdk.PromptArgument{
			{Name: "id", Description: "The Android's id.", Required: true},
		}},
		"Find out why Android %q does not boot. Call get_android, then list_tasks and get_task for its last start, network_status and system_doctor. " +
			"Name the most likely cause with its evidence, and propose a fix. Change nothing until I agree.",
	},
}

func addPrompts(server *sdk.Server) {
	for _, p := range prompts {
		server.AddPrompt(&p.Prompt, func(_ context.Context, req *sdk.GetPromptRequest) (*sdk.GetPromptResult, error) {
			var values []any
			for _, argument := range p.Arguments {
				value := strings.TrimSpace(req.Params.Arguments[argument.Name])
				if value == "" || len(value) > maxPromptArgument {
					return nil, protocolError(jsonrpc.CodeInvalidParams, fmt.Sprintf("%s: give 1 to %d characters", argument.Name, maxPromptArgument))
				}
				values = append(values, value)
			}
			message := &sdk.PromptMessage{Role: "user", Content: &sdk.TextContent{Text: fmt.Sprintf(p.text, values...)}}
			return &sdk.GetPromptResult{Description: p.Description, Messages: []*sdk.PromptMessage{message}}, nil
		})
	}
}

// complete offers a selector's words, which tell nothing of the farm.
func complete(_ context.Context, req *sdk.CompleteRequest) (*sdk.CompleteResult, error) {
	values := []string{}
	for _, word := range []string{"all", "running", "stopped", "tag:"} {
		if req.Params.Argument.Name == "selector" && strings.HasPrefix(word, req.Params.Argument.Value) {
			values = append(values, word)
		}
	}
	return &sdk.CompleteResult{Completion: sdk.CompletionResultDetails{Values: values}}, nil
}
