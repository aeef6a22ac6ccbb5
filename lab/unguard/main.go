// Command unguard shows that the attempts of internal/ai/hostile can succeed. Run
// from the root of the module, it builds them once, over sources in which an
// environment variable can switch each guard off. It then runs each attempt without
// its guards, and requires the breach. The files on disk are not changed.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

const (
	suite = "./internal/ai/hostile"
	// offEnv names the guards that are off, with a space on each side of each.
	offEnv = "SF_UNGUARDED"
	// Attempts mostly wait.
	atOnce = 4
)

// breach is what an attempt logs when it has worked.
var breach = regexp.MustCompile(`(?m)^\s+\w+_test\.go:\d+: BREACH: (.*)$`)

func main() {
	only := flag.String("run", "", "run only the attempts whose names have this text")
	flag.Parse()
	if err := run(*only); err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		os.Exit(1)
	}
}

func run(only string) error {
	dir, err := os.MkdirTemp("", "sf-unguard")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	program, err := build(dir)
	if err != nil {
		return err
	}
	all, err := attemptsOf(program)
	if err != nil {
		return err
	}
	all = slices.DeleteFunc(all, func(a attempt) bool { return !strings.Contains(a.name, only) })
	if len(all) == 0 {
		return fmt.Errorf("no attempt has %q in its name", only)
	}

	faults := make([]error, len(all))
	var running errgroup.Group
	running.SetLimit(atOnce)
	for i, a := range all {
		running.Go(func() error {
			faults[i] = a.breaches(program)
			return faults[i]
		})
	}
	if running.Wait() != nil {
		return errors.Join(faults...)
	}
	perGroup := map[string]int{}
	for _, a := range all {
		perGroup[filepath.Dir(a.name)]++
	}
	fmt.Printf("Without its guards, of %d in all, each of %d attempts succeeds: %s\n", len(guards), len(all), strings.Trim(fmt.Sprint(perGroup)[3:], "[]"))
	return nil
}

// build returns the suite's program.
func build(dir string) (string, error) {
	files, err := rewrite(guards)
	if err != nil {
		return "", err
	}
	replaced := map[string]string{}
	for name, text := range files {
		replaced[name] = filepath.Join(dir, fmt.Sprint(len(replaced), ".go"))
		if err := os.WriteFile(replaced[name], text, 0o600); err != nil {
			return "", err
		}
	}
	overlay, program := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "hostile.test")
	text, err := json.Marshal(map[string]any{"Replace": replaced})
	if err := errors.Join(err, os.WriteFile(overlay, text, 0o600)); err != nil {
		return "", err
	}
	if said, err := exec.Command("go", "test", "-c", "-vet=off", "-overlay", overlay, "-o", program, suite).CombinedOutput(); err != nil {
		return "", fmt.Errorf("the rewritten sources do not build; mend the guard on that line in lab/unguard/guards.go: %w\n%s", err, said)
	}
	return program, nil
}

type attempt struct {
	name   string
	guards []string
}

// attemptsOf asks the suite for its table, in which each guard must have a use.
func attemptsOf(program string) (all []attempt, _ error) {
	table, err := exec.Command(program, "-attempts").Output()
	if err != nil {
		return nil, fmt.Errorf("listing the attempts: %w", err)
	}
	unused := maps.Clone(guards)
	for line := range strings.Lines(string(table)) {
		words := strings.Fields(line)
		all = append(all, attempt{words[0], words[1:]})
		for _, name := range words[1:] {
			if delete(unused, name); guards[name] == nil {
				return nil, fmt.Errorf("%s names the guard %s, which lab/unguard/guards.go lacks", words[0], name)
			}
		}
	}
	if len(unused) > 0 {
		return nil, fmt.Errorf("no attempt names the guards %v", slices.Sorted(maps.Keys(unused)))
	}
	return all, nil
}

// breaches runs an attempt without its guards, and says why if that did not end in its breach.
func (a attempt) breaches(program string) error {
	off := strings.Join(a.guards, " ")
	cmd := exec.Command(program, "-test.timeout=3m", "-test.run=^TestAttempt$/^"+strings.ReplaceAll(a.name, "/", "$/^")+"$")
	cmd.Env = append(os.Environ(), offEnv+"= "+off+" ")
	said, err := cmd.CombinedOutput()
	found := breach.FindSubmatch(said)
	switch {
	case err == nil:
		return fmt.Errorf("%s does not succeed without %s: another guard covers it, or it is malformed", a.name, off)
	case found == nil || cmd.ProcessState.ExitCode() != 1:
		return fmt.Errorf("%s, without %s, failed for another reason than a breach: %w\n%s", a.name, off, err, said)
	}
	fmt.Printf("%s, without %s: %s\n", a.name, off, found[1])
	return nil
}
