package tools

import (
	"context"
	"fmt"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/tool"
	"github.com/superfarm/superfarm/internal/control/denylist"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

func (d *Deps) shellTools() []tool.Tool {
	return []tool.Tool{
		tool.Typed(about(api.ToolDestructive, "run_shell", "Run a command on Androids, never as root. argv is the program and its arguments.", openWorld), d.runShell),
	}
}

type shellArgs struct {
	some
	Argv           []string `json:"argv" limit:"4096"`
	TimeoutSeconds float64  `json:"timeout_seconds,omitempty" range:"1..3600"`
}

// runShell refuses at once what the service would refuse after an approval. It asks the service for neither root nor force.
func (d *Deps) runShell(_ context.Context, env tool.Env, a *shellArgs) (*tool.Action, error) {
	if len(a.Argv) == 0 || a.Argv[0] == "" {
		return nil, api.Errorf(api.CodeValidation, `argv: name a program and its arguments, as in ["ls","/sdcard"]`)
	}
	if denylist.WantsRoot(a.Argv) {
		return nil, api.Errorf(api.CodeRefused, "an agent never gets root; leave out su and sudo, and keep the command simple enough to check")
	}
	if err := denylist.Check(a.Argv); err != nil && d.Config().Control.ShellDenylist {
		why, _, _ := strings.Cut(err.Error(), "; add --force")
		return nil, api.Errorf(api.CodeRefused, "%s; only the owner can run that", why)
	}
	return d.onEach(env, &a.some, fmt.Sprintf("On {}, run the command %q", a.Argv), func(ctx context.Context, caller *auth.Caller, selector string) (api.Task, error) {
		return d.Control.Shell(ctx, caller, api.ShellRequest{Selection: api.Selection{Selector: selector}, Argv: a.Argv, Timeout: a.TimeoutSeconds})
	})
}
