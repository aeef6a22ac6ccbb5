package cli

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
	"github.com/superfarm/superfarm/internal/mcp"
	"github.com/superfarm/superfarm/internal/mcp/setup"
	"github.com/superfarm/superfarm/internal/platform/config"
)

func (a *app) mcpConfigCommand() *cobra.Command {
	var flags mcpFlags
	var ids []string
	for _, c := range (setup.Launch{}).Info(config.MCP{}).Clients {
		ids = append(ids, c.ID)
	}
	cmd := &cobra.Command{
		Use:   "config [CLIENT]",
		Short: "Print what to tell an MCP client",
		Long: "The clients are " + strings.Join(ids, ", ") + `.
With a CLIENT, stdout has its snippet alone. The flags are passed on to "sf mcp".
No snippet holds a token, and this needs no daemon.`,
		Example: `sf mcp config
sf mcp config cursor --toolsets farm,debug
sf mcp config --http --port 7711 vscode`,
		ValidArgsFunction: fixedWords(ids...),
		RunE: offline(func(_ context.Context, args []string) error {
			if len(args) > 0 {
				if err := oneOf("CLIENT", &args[0], ids...); err != nil {
					return err
				}
			}
			return a.mcpConfig(&flags, args)
		}),
	}
	a.addMCPFlags(cmd, &flags)
	return cmd
}

func (a *app) mcpConfig(flags *mcpFlags, wanted []string) error {
	dir, err := a.home()
	if err != nil {
		return err
	}
	settings := flags.settings(dir)
	var httpFlags []string
	if flags.port != nil {
		httpFlags = []string{"--port", strconv.Itoa(*flags.port)}
	}
	info := setup.For(dir, flags.words()...).Info(settings, httpFlags...)
	info.Clients = slices.DeleteFunc(info.Clients, func(c api.MCPClient) bool {
		return len(wanted) > 0 && c.ID != wanted[0] || flags.http && c.HTTP == nil
	})
	switch {
	case flags.http && info.URL == "":
		return usagef("with port 0 the address changes at each start; give --port")
	case len(info.Clients) == 0:
		return usagef("%s cannot reach a loopback address; leave out --http", wanted[0])
	case !settings.Enabled:
		a.warnf("%v", mcp.ErrDisabled)
	case delegated() && !flags.http:
		a.warnf("A client does not see your $%s or $%s; add them to its entry's environment.", envURL, envToken)
	}
	return a.answer(info, func() { a.showSnippets(info, flags.http, len(wanted) > 0) })
}

// showSnippets keeps all else off stdout if the snippet is to stand alone.
func (a *app) showSnippets(info api.MCPInfo, http, alone bool) {
	remark := a.Out.Linef
	if alone {
		remark = a.notef
	}
	if http {
		remark("Keep this running: %s", info.HTTPCommand)
	}
	for i, c := range info.Clients {
		snippet := &c.Stdio
		if http {
			snippet = c.HTTP
		}
		if !alone && (i > 0 || http) {
			a.Out.Print("")
		}
		remark("%s: %s", a.Out.Paint(term.Bold, c.Name), snippet.Where)
		a.Out.Text(snippet.Text + "\n")
	}
}
