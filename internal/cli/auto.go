package cli

import (
	"slices"

	"github.com/spf13/cobra"
)

func (a *app) autoCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "auto",
		Short: "Run and check flows",
		Example: `sf auto run examples/add-note running
sf auto flows validate login.yaml`,
	}, slices.Concat([]*cobra.Command{a.runCommand(), a.runsCommand(), a.resolveCommand(), a.flowsCommand()}, a.catalogCommands(), a.teachCommands(), a.mendCommands())...)
}
