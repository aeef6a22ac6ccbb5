package main

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// guestScript takes test2json, and then for each package its name, folder, test
// binary and pattern.
const guestScript = `
test2json=$1 status=0
shift
while [ $# -gt 0 ]; do
	(cd "$2" && "$test2json" -t -p "$1" "$3" -test.v=test2json -test.paniconexit0 -test.timeout=15m -test.run="$4") || status=1
	shift 4
done
exit $status
`

// runInGuest builds the tests here, where that is quick, and runs them there.
// They go without the race detector, which is too slow under emulation.
func runInGuest(tests []testID, tally *tally) error {
	binaries, err := os.MkdirTemp("", "sf-tests-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(binaries)
	test2json, err := goOutput("tool", "-n", "test2json")
	if err != nil {
		return err
	}
	patterns := map[string][]string{}
	for _, test := range tests {
		patterns[test.Package] = append(patterns[test.Package], exactly(test.Test))
	}
	args := []string{"sh", "-c", guestScript, "sh", test2json}
	for i, pkg := range slices.Sorted(maps.Keys(patterns)) {
		dir, err := goOutput("list", "-f", "{{.Dir}}", pkg)
		if err != nil {
			return err
		}
		binary := filepath.Join(binaries, strconv.Itoa(i)+".test")
		if _, err := goOutput("test", "-c", "-vet=off", "-o", binary, pkg); err != nil {
			return err
		}
		args = append(args, pkg, dir, binary, strings.Join(patterns[pkg], "|"))
	}
	tally.run(exec.Command("lab/guest.sh", args...))
	return nil
}

// exactly returns the -run pattern of one test or subtest.
func exactly(name string) string {
	return "^" + strings.ReplaceAll(regexp.QuoteMeta(name), "/", "$/^") + "$"
}

func goOutput(args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w", cmd, err)
	}
	return strings.TrimSpace(string(output)), nil
}
