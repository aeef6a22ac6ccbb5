// Command runtests runs the tests of the packages it is given, from the root of
// the module, and accounts for each one.
//
// They run here with the race detector. Those that need a kernel which can
// confine adbd say so (see [lab.HandOverEnv]), and run again in lab/guest.sh,
// beside the packages that are still running here. Each must pass there. Skipped
// tests are named at the end; if CI is set, they fail the run.
package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"

	"github.com/superfarm/superfarm/lab"
)

func main() {
	lacking := flag.String("lacking", "", "checks that the caller had to skip, to name with the skipped tests")
	plain := flag.String("plain", "", "further packages, to run without the race detector")
	flag.Parse()

	tally := newTally(os.Stdout, os.Getenv("CI") != "")
	for check := range strings.FieldsSeq(*lacking) {
		tally.skip(check, "not installed")
	}
	var guest sync.WaitGroup
	guest.Go(func() {
		for tests := range tally.forGuest() {
			fmt.Printf("== %d tests that need the real adbd, in the guest\n", len(tests))
			if err := runInGuest(tests, tally); err != nil {
				tally.fail("the guest", err.Error())
			}
		}
	})
	_, noCompiler := exec.LookPath("cc")
	if noCompiler != nil {
		tally.skip("the race detector", "it needs a C compiler")
	}
	tally.run(hostCommand(flag.Args(), noCompiler == nil))
	if *plain != "" {
		tally.run(hostCommand(strings.Fields(*plain), false))
	}
	tally.endHost()
	guest.Wait()
	if !tally.report() {
		os.Exit(1)
	}
}

// hostCommand builds for the race detector with the further flags in $SF_RACE_FLAGS.
func hostCommand(packages []string, race bool) *exec.Cmd {
	args, env := []string{"test", "-json", "-count=1", "-vet=off", "-timeout=15m"}, append(os.Environ(), lab.HandOverEnv+"=1")
	if race {
		args, env = append(args, "-race"), append(env, "CGO_ENABLED=1", "GOFLAGS="+os.Getenv("GOFLAGS")+" "+os.Getenv("SF_RACE_FLAGS"))
	}
	cmd := exec.Command("go", append(args, packages...)...)
	cmd.Env = env
	return cmd
}
