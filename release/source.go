package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// source is the checkout. Its last commit gives the only time and name in a release.
type source struct {
	time       time.Time
	maintainer string
}

func readSource() (source, error) {
	if _, err := os.Stat("cmd/sf"); err != nil {
		return source{}, fmt.Errorf("run this from the root of the checkout: %w", err)
	}
	line, err := output(exec.Command("git", "log", "-1", "--no-show-signature", "--format=%ct %cn <%ce>"))
	if err != nil {
		return source{}, fmt.Errorf("a release is built from a git checkout: %w", err)
	}
	seconds, maintainer, _ := strings.Cut(line, " ")
	unix, err := strconv.ParseInt(seconds, 10, 64)
	return source{time.Unix(unix, 0).UTC(), maintainer}, err
}

// tracked reads the files that git has at or below some paths.
func tracked(paths ...string) (tree, error) {
	names, err := output(exec.Command("git", append([]string{"ls-files", "-z", "--"}, paths...)...))
	if err != nil {
		return nil, err
	}
	files := tree{}
	for name := range strings.SplitSeq(strings.TrimSuffix(names, "\x00"), "\x00") {
		if files[name], err = os.ReadFile(name); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// build returns sf for one system. No setting of this machine's Go reaches it.
func build(system, arch string) ([]byte, error) {
	// No variable can undo one that `go env -w` has set.
	if experiments, err := output(exec.Command("go", "env", "GOEXPERIMENT")); err != nil || experiments != "" {
		return nil, cmp.Or(err, fmt.Errorf("GOEXPERIMENT is %s, and a release is built with none; unset it", experiments))
	}
	dir, err := os.MkdirTemp("", "sf-release-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	program := filepath.Join(dir, "sf")
	cmd := exec.Command("go", "build", "-trimpath", "-buildvcs=true", "-gcflags=all=-dwarf=false", "-ldflags=-s", "-o", program, "./cmd/sf")
	// An empty GOFLAGS would let in that of `go env -w`.
	cmd.Env = append(os.Environ(), "GOOS="+system, "GOARCH="+arch, "CGO_ENABLED=0",
		"GOFLAGS=-mod=readonly", "GOWORK=off", "GOAMD64=v1", "GOARM64=v8.0", "GOFIPS140=off")
	if _, err := output(cmd); err != nil {
		return nil, err
	}
	return os.ReadFile(program)
}

func output(cmd *exec.Cmd) (string, error) {
	cmd.Stderr = os.Stderr
	said, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w", cmd.Args[0], cmd.Args[1], err)
	}
	return strings.TrimSpace(string(said)), nil
}
