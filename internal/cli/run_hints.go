package cli

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// maestroFlags says what stands for each flag of `maestro test`.
var maestroFlags = map[string]string{
	"e":               "--var NAME=VALUE, or --secret NAME",
	"env":             "--var NAME=VALUE, or --secret NAME",
	"format":          "--junit FILE, or --report DIR for HTML too",
	"output":          "--junit FILE, or --report DIR for HTML too",
	"debug-output":    "--report DIR",
	"test-output-dir": "--report DIR",
	"shard-split":     "the SELECTOR, among whose Androids a folder is shared out",
	"shards":          "the SELECTOR, among whose Androids a folder is shared out",
	"shard-all":       "--shard=false",
	"device":          "the SELECTOR",
	"udid":            "the SELECTOR",
}

// runFlagError is flagError for `auto run`, to which people come with Maestro's command line.
func runFlagError(cmd *cobra.Command, err error) error {
	if e, ok := errors.AsType[*pflag.NotExistError](err); ok && maestroFlags[e.GetSpecifiedName()] != "" {
		return usagef("%v; in place of Maestro's, use %s", err, maestroFlags[e.GetSpecifiedName()])
	}
	return flagError(cmd, err)
}

// notFlows refuses flows that are given to `sf test`, as they are to `maestro test`.
func notFlows(args []string) error {
	if len(args) == 0 {
		return nil
	}
	inside, _ := os.ReadDir(args[0]) // a file has nothing in it
	if isFlowFile(args[0]) || slices.ContainsFunc(inside, func(entry os.DirEntry) bool { return isFlowFile(entry.Name()) }) {
		return usagef("%s is no APK; for flows, ours or Maestro's, use `sf auto run %[1]s SELECTOR`", args[0])
	}
	return nil
}

// isProgram reports whether the farm has a program of a name.
func (a *app) isProgram(ctx context.Context, name string) bool {
	if a.farm == nil {
		return false
	}
	_, err := a.farm.Program(ctx, name)
	return err == nil
}
