package cli

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	"github.com/superfarm/superfarm/internal/automation/bundle"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/automation/maestro"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

var errNobodyToAsk = errors.New("no daemon is running")

func (a *app) validateFlows(ctx context.Context, sources []string) error {
	var files []api.Validation
	for _, source := range sources {
		verdicts, err := a.validateSource(ctx, source)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil {
			verdicts = []api.Validation{verdictOf(inputName(source), err)}
		}
		files = append(files, verdicts...)
	}
	return a.answerValidations("flow", files, func(v api.Validation) string { return count(v.Steps, "step") })
}

// validateSource reads a file, a folder, stdin or a flow's name as a run would.
func (a *app) validateSource(ctx context.Context, source string) ([]api.Validation, error) {
	var piped []byte
	switch info, err := os.Stat(source); {
	case source == stdio, err == nil && !info.IsDir() && !info.Mode().IsRegular():
		if piped, err = a.readInput(ctx, source, bundle.MaxText); err != nil {
			return nil, err
		}
	case errors.Is(err, fs.ErrNotExist):
		v, err := a.validateByName(ctx, source)
		return []api.Validation{v}, err
	}
	verdicts := bundle.Validate(piped, bundle.Options{Name: inputName(source), Stored: func(name string) ([]byte, error) {
		f, err := a.fetchFlow(ctx, name)
		if errors.Is(err, client.ErrNoDaemon) {
			err = errNobodyToAsk
		}
		return []byte(f.Text), err
	}})
	for i, v := range verdicts {
		if !v.Valid {
			verdicts[i] = a.recheck(v, piped)
		}
	}
	return verdicts, nil
}

func (a *app) validateByName(ctx context.Context, name string) (api.Validation, error) {
	if text, ok := flow.Builtin(name); ok {
		return flow.Validate(name, text), nil
	}
	if !strings.ContainsAny(name, `./\`) {
		switch f, err := a.fetchFlow(ctx, name); {
		case err == nil:
			return api.Validation{File: name, Valid: f.Valid, Name: name, Steps: f.Steps, Problems: append([]api.Problem{}, f.Problems...), Warnings: f.Warnings}, nil
		case !errors.Is(err, client.ErrNoDaemon):
			return api.Validation{}, prefixed("there is no such file", err)
		}
	}
	return api.Validation{}, api.Errorf(api.CodeNotFound, "there is no file or built-in flow %q%s", name, exampleHint(name))
}

// recheck takes a second look at one of our flows that could not be loaded. It
// learns the flow's name and steps, and passes it with warnings if all that it
// lacks is a daemon to ask for the stored flows that it calls.
func (a *app) recheck(v api.Validation, text []byte) api.Validation {
	if info, err := os.Stat(v.File); text == nil && err == nil && info.Mode().IsRegular() {
		text, _ = textfile.ReadFile(v.File, bundle.MaxText) // v says if it cannot be read
	}
	if text == nil || maestro.Detect(text) {
		return v
	}
	alone := flow.Validate(v.File, text)
	v.Name, v.Steps = alone.Name, alone.Steps
	if slices.ContainsFunc(v.Problems, func(p api.Problem) bool { return !strings.HasSuffix(p.Message, errNobodyToAsk.Error()) }) {
		return v
	}
	for _, p := range v.Problems {
		a.warnf("%s: %s", place(v.File, p), hanging(p.Message, 2))
	}
	return alone
}
