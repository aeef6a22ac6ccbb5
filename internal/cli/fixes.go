package cli

import "github.com/spf13/cobra"

func (a *app) mendCommands() []*cobra.Command { return nil }
