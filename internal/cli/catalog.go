package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
)

func (a *app) catalogCommands() []*cobra.Command {
	return []*cobra.Command{a.appProfilesCommand(), a.valuesCommand(), a.scheduleCommand()}
}

// schemaCommand prints the JSON Schema of a kind of file, such as "flow".
func (a *app) schemaCommand(kind string, schema func() []byte) *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of a " + kind + ", for editors",
		Long: "It needs no daemon. An editor that has the YAML language server completes and\nchecks a file that begins with:\n\n" +
			"  # yaml-language-server: $schema=" + kind + ".schema.json",
		Example: fmt.Sprintf("sf auto %ss schema > %[1]s.schema.json", kind),
		RunE: offline(func(context.Context, []string) error {
			return a.answer(json.RawMessage(schema()), func() { a.Out.Text(string(schema())) })
		}),
	}
}

// validations is the verdict on several files together, which for one file is
// the API's answer, and on each.
type validations struct {
	api.Validation
	Files []api.Validation `json:"files"`
}

// answerValidations prints verdicts, and fails if there is a mistake. summary says what a sound file holds.
func (a *app) answerValidations(kind string, files []api.Validation, summary func(api.Validation) string) error {
	all := validations{Validation: api.Validation{Problems: []api.Problem{}}, Files: files}
	invalid := 0
	for _, v := range files {
		if !v.Valid {
			invalid++
		}
		all.Problems, all.Steps = append(all.Problems, v.Problems...), all.Steps+v.Steps
		all.Warnings = append(all.Warnings, v.Warnings...)
	}
	all.Valid = invalid == 0
	if len(files) == 1 {
		all.Validation = files[0]
	}
	err := a.answer(all, func() {
		for _, v := range files {
			if v.Valid {
				a.donef("%s: %s", v.File, summary(v))
			}
			a.showProblems(v.File, v.Problems)
			a.showWarnings(v.Warnings)
		}
	})
	switch {
	case err != nil || invalid == 0:
		return err
	case len(files) == 1:
		return errReported
	}
	return fmt.Errorf("found mistakes in %d of %d %ss", invalid, len(files), kind)
}

func (a *app) showWarnings(warnings []string) {
	for _, warning := range warnings {
		a.warnf("%s", warning)
	}
}

func (a *app) showProblems(file string, problems []api.Problem) {
	for _, p := range problems {
		if p.Line == 0 {
			a.failedf("%s", about(file, p.Message))
		} else {
			a.Err.Linef("%s: %s", a.Err.Paint(term.Bold, place(file, p)), hanging(p.Message, 2))
		}
	}
}

// place is where a problem is, as editors understand it.
func place(file string, p api.Problem) string {
	return fmt.Sprintf("%s:%d:%d", cmp.Or(p.File, file), p.Line, max(p.Column, 1))
}

// verdictOf is the verdict on a file whose reading ended with err.
func verdictOf(file string, err error) api.Validation {
	v := api.Validation{File: file, Valid: err == nil, Problems: []api.Problem{}}
	if err == nil {
		return v
	}
	if e, ok := errors.AsType[*api.Error](err); ok {
		v.Problems, _ = e.Detail["problems"].([]api.Problem)
	}
	if len(v.Problems) == 0 {
		v.Problems = []api.Problem{{File: file, Message: err.Error()}}
	}
	return v
}
