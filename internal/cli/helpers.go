package cli

import "github.com/spf13/cobra"

func (a *app) helperCommands() []*cobra.Command { return nil }
