package setup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/host"
	"github.com/superfarm/superfarm/internal/platform/atomicfile"
)

// Runner runs a command with no shell, and gives its output to out, which may be nil.
type Runner func(ctx context.Context, out io.Writer, argv ...string) error

// Run is the Runner of this machine. Its error holds what the command complained of.
func Run(ctx context.Context, out io.Writer, argv ...string) error {
	return runIn(ctx, nil, out, argv)
}

func runIn(ctx context.Context, env []string, out io.Writer, argv []string) error {
	var complaint bytes.Buffer
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), env...), out, &complaint
	err := cmd.Run()
	switch text := strings.TrimSpace(complaint.String()); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case text != "":
		return fmt.Errorf("%.1000s (%s: %w)", text, filepath.Base(argv[0]), err)
	}
	return fmt.Errorf("%s: %w", filepath.Base(argv[0]), err)
}

// Apply carries out a plan's pending steps. One that fails does not stop the rest.
func Apply(ctx context.Context, m host.Machine, run Runner, plan Report) Report {
	steps := slices.Clone(plan.Steps)
	for i := range steps {
		step := &steps[i]
		if step.Status != Pending || ctx.Err() != nil {
			continue
		}
		var err error
		for _, action := range step.Actions {
			if err == nil || step.independent {
				err = errors.Join(err, action.do(ctx, m, run))
			}
		}
		step.Status = Applied
		if err != nil {
			step.Status, step.Note = Failed, err.Error()
		}
	}
	return Report{Steps: steps}
}

func (a Action) do(ctx context.Context, m host.Machine, run Runner) error {
	if a.Command != nil {
		return run(ctx, nil, a.Command...)
	}
	path := m.Path(a.File)
	if strings.HasPrefix(a.File, "/proc/") || strings.HasPrefix(a.File, "/sys/") {
		return os.WriteFile(path, []byte(a.Text), 0o644)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return atomicfile.Write(path, []byte(a.Text+values(m, a.From)), 0o644)
}
