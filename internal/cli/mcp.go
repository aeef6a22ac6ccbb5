package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/mcp"
	"github.com/superfarm/superfarm/internal/mcp/setup"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/internal/platform/selector"
)

// mcpFlags are those of `sf mcp`, which `sf mcp config` passes on.
type mcpFlags struct {
	http, plan, noAttach bool
	toolsets             []string
	androids, authority  string
	port                 *int
}

var authorityShape = regexp.MustCompile(`^[\w.-]{1,253}:[1-9]\d{0,4}$`)

func (f *mcpFlags) addListing(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&f.toolsets, "toolsets", nil, "the `SETS` of tools to offer, such as farm,debug (default farm)")
	cmd.Flags().BoolVar(&f.plan, "plan", false, "plan mode: only reads run, and changes are proposed as one list")
	completeFlag(cmd, "toolsets", fixedWords(api.ToolsetFarm, api.ToolsetDebug, api.ToolsetFiles, api.ToolsetLeases))
}

func (a *app) addMCPFlags(cmd *cobra.Command, f *mcpFlags) {
	cmd.Flags().BoolVar(&f.http, "http", false, "use Streamable HTTP on 127.0.0.1, in place of stdin and stdout")
	cmd.Flags().Int("port", 0, "the `PORT` for --http, in place of the setting ai.mcp.http_port; 0 takes any free one")
	f.addListing(cmd)
	a.androidsFlag(cmd, &f.androids)
	cmd.Flags().BoolVar(&f.noAttach, "no-attach", false, "do not attach the adb server's one device to a farm with no Androids")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) (err error) {
		switch f.port, err = portFlag(cmd); {
		case f.port != nil && !f.http:
			return usagef("--port goes with --http")
		case f.authority != "" && (!f.http || !authorityShape.MatchString(f.authority)):
			return usagef("--authority goes with --http, and takes one name and port, as in sf-mcp:7711")
		case f.androids != "" && f.http:
			return usagef("--androids does not go with --http, where each client has its own token; narrow that one, or its consent")
		}
		return cmp.Or(err, notEmpty(cmd, "androids"), f.check())
	}
}

// check finds what needs no daemon to be found, so that no snippet holds a flag that cannot work.
func (f *mcpFlags) check() (err error) {
	if f.androids != "" {
		_, err = selector.Parse(f.androids)
	}
	for i := range f.toolsets {
		err = cmp.Or(err, oneOf("--toolsets", &f.toolsets[i], api.ToolsetFarm, api.ToolsetDebug, api.ToolsetFiles, api.ToolsetLeases))
	}
	return err
}

// words returns the flags that hold for either transport, as they were given.
func (f *mcpFlags) words() (words []string) {
	if len(f.toolsets) > 0 {
		words = append(words, "--toolsets", strings.Join(f.toolsets, ","))
	}
	if f.androids != "" {
		words = append(words, "--androids", f.androids)
	}
	if f.plan {
		words = append(words, "--plan")
	}
	if f.noAttach {
		words = append(words, "--no-attach")
	}
	return words
}

func (f *mcpFlags) settings(dir home.Dir) config.MCP {
	settings := config.OpenAnyway(dir.Config()).Current().AI.MCP
	if f.port != nil {
		settings.HTTPPort = *f.port
	}
	return settings
}

func (a *app) mcpCommand() *cobra.Command {
	var flags mcpFlags
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve the farm's tools to an AI assistant, over MCP",
		Long: `An MCP client starts this and speaks to it on stdin and stdout; "sf mcp config"
prints what to tell the client. It starts the daemon if none runs. It acts with
$SUPERFARM_TOKEN, or else with an assistant's token that it makes for itself, and
each call passes the farm's policy and approvals. With --http each client brings
its own token, or gets one by OAuth.`,
		Example: `sf mcp config claude-code
sf mcp --toolsets farm,debug --androids tag:qa
sf mcp --http --port 7711`,
		RunE: offline(func(ctx context.Context, _ []string) error { return a.serveMCP(ctx, &flags) }),
	}
	a.addMCPFlags(cmd, &flags)
	cmd.Flags().StringVar(&flags.authority, "authority", "", "for a container: with --http, listen on every address, and answer only the Host `NAME:PORT`")
	return group(cmd, slices.Concat([]*cobra.Command{a.mcpConfigCommand(), a.mcpToolsCommand()}, a.oauthCommands())...)
}

func (a *app) serveMCP(ctx context.Context, flags *mcpFlags) error {
	if !flags.http {
		a.answered = true // stdout is the protocol's, whatever goes wrong
	}
	if flags.androids != "" && env(envToken) != "" {
		return usagef("--androids cannot narrow $%s; make that token with `sf token create NAME --scope assistant --androids SELECTOR`", envToken)
	}
	dir, err := a.home()
	if err != nil {
		return err
	}
	settings := flags.settings(dir)
	var listener net.Listener
	if flags.http {
		if listener, err = mcp.Listen(settings.HTTPPort, flags.authority); err != nil {
			return err
		}
		defer listener.Close()
	}
	opts, err := a.mcpOptions(ctx, dir, flags)
	if err != nil {
		return err
	}
	defer outliveReaders()()
	if !flags.http {
		if a.CanPrompt() {
			a.notef("This waits for an MCP client on stdin. `sf mcp config` shows how to set one up; Ctrl-C stops it.")
		}
		return mcp.ServeStdio(ctx, opts, a.In, a.Out.W)
	}
	url := setup.URL(listener.Addr().(*net.TCPAddr).Port)
	if flags.authority != "" {
		url = "http://" + flags.authority + "/mcp"
	}
	// A failure to print is kept by a.Out, and is no reason to stop serving.
	_ = a.answer(home.DaemonInfo{URL: url, PID: os.Getpid()}, func() {
		if !a.quiet {
			a.Out.Linef("Super Farm is serving MCP at %s", url)
		}
	})
	return mcp.ServeHTTP(ctx, opts, listener)
}

func (a *app) mcpToolsCommand() *cobra.Command {
	var flags mcpFlags
	var markdown bool
	cmd := &cobra.Command{
		Use:   "tools",
		Short: "List the tools, and what the policy does with each",
		Example: `sf mcp tools
sf mcp tools --toolsets farm,debug --markdown`,
		RunE: a.online(func(ctx context.Context, _ []string) error {
			list, err := a.farm.Tools(ctx, api.ToolQuery{Toolsets: flags.toolsets, Plan: flags.plan, All: true})
			if err != nil {
				return err
			}
			return a.answer(list, func() {
				if markdown {
					a.Out.Text(markdownTools(list.Tools))
					return
				}
				listing(a, list.Tools, "No tools.", []string{"NAME", "CLASS", "POLICY", "DESCRIPTION"}, func(t api.Tool) []any {
					first, _, _ := strings.Cut(t.Description, ". ")
					return []any{t.Name, t.Class, t.Treatment, strings.TrimSuffix(first, ".")}
				})
			})
		}),
	}
	flags.addListing(cmd)
	cmd.Flags().BoolVar(&markdown, "markdown", false, "print a Markdown table, with each tool's arguments")
	return cmd
}

// markdownTools marks an optional argument with a question mark.
func markdownTools(tools []api.Tool) string {
	var table strings.Builder
	table.WriteString("| Tool | Class | Policy | Arguments | What it does |\n|---|---|---|---|---|\n")
	for _, t := range tools {
		var schema struct {
			Properties map[string]any
			Required   []string
		}
		_ = json.Unmarshal(t.InputSchema, &schema) // it then shows no arguments
		var arguments []string
		for _, name := range schema.Required {
			arguments = append(arguments, "`"+name+"`")
			delete(schema.Properties, name)
		}
		for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
			arguments = append(arguments, "`"+name+"?`")
		}
		fmt.Fprintf(&table, "| `%s` | %s | %s | %s | %s |\n", t.Name, t.Class, t.Treatment, strings.Join(arguments, " "),
			strings.NewReplacer("|", `\|`, "\n", " ").Replace(t.Description))
	}
	return table.String()
}
