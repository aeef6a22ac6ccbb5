package cli

import "github.com/spf13/cobra"

func (a *app) teachCommands() []*cobra.Command { return nil }
