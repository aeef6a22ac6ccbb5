package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/suggest"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

const maxPageBytes = 4 << 20

func (a *app) configCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "config",
		Short: "Read and change the farm's settings",
		Long: `These commands work on config.yaml, keep its comments, and need no daemon; one
that runs follows the file. While $SUPERFARM_URL or $SUPERFARM_TOKEN is set, they
ask the daemon instead, and can do only what the token allows.`,
		Example: `sf config set android.runtime sim
sf config show --changed`,
	}, &cobra.Command{
		Use:   "get KEY",
		Short: "Print a setting, or a group of them",
		Example: `sf config get server.port
sf config get automation`,
		RunE: offline(func(ctx context.Context, args []string) error { return a.getSetting(ctx, args[0]) }),
	}, &cobra.Command{
		Use:   "set KEY VALUE",
		Short: "Change a setting",
		Long:  "A list is joined by commas.",
		Example: `sf config set android.runtime sim
sf config set server.allowed_origins https://a.example,https://b.example`,
		RunE: offline(func(ctx context.Context, args []string) error { return a.changeSetting(ctx, args[0], &args[1]) }),
	}, &cobra.Command{
		Use:     "unset KEY",
		Short:   "Return a setting to its default",
		Example: `sf config unset server.port`,
		RunE:    offline(func(ctx context.Context, args []string) error { return a.changeSetting(ctx, args[0], nil) }),
	}, a.configShowCommand(), &cobra.Command{
		Use:     "path",
		Short:   "Print where config.yaml is",
		Example: `sf config path`,
		RunE: offline(func(context.Context, []string) error {
			dir, err := a.home()
			if err != nil {
				return err
			}
			return a.answer(map[string]string{"path": dir.Config()}, func() { a.Out.Text(dir.Config() + "\n") })
		}),
	}, a.configDocsCommand())
}

// settings returns the farm's settings, from the daemon if the command is delegated.
func (a *app) settings(ctx context.Context, changedOnly bool) (api.ConfigView, error) {
	if delegated() {
		if err := a.connect(); err != nil {
			return api.ConfigView{}, err
		}
		return a.farm.Config(ctx, changedOnly)
	}
	dir, err := a.homeFiles()
	if err != nil {
		return api.ConfigView{}, err
	}
	file, err := config.Open(dir.Config())
	if err != nil {
		return api.ConfigView{}, err
	}
	return api.ConfigView{Config: file.Values(changedOnly), Notes: file.Notes()}, nil
}

// setting is the answer about one key.
type setting struct {
	Key   string `json:"key"`
	Value any    `json:"value"`
	Note  string `json:"note,omitempty"`
}

func (a *app) getSetting(ctx context.Context, key string) error {
	view, err := a.settings(ctx, false)
	if err != nil {
		return err
	}
	value, err := config.Lookup(view.Config, key)
	if err != nil {
		return err
	}
	return a.answer(setting{Key: key, Value: value}, func() {
		if inner, ok := value.(map[string]any); ok {
			a.printAssignments(key+".", inner)
		} else {
			a.Out.Text(valueText(value) + "\n")
		}
	})
}

func (a *app) printAssignments(prefix string, values map[string]any) {
	for _, line := range assignments(prefix, values) {
		a.Out.Linef("%s", line)
	}
}

// valueText writes a value as it would be typed.
func valueText(value any) string {
	switch v := value.(type) {
	case nil:
		return ""
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	case []string:
		return strings.Join(v, ",")
	case []any:
		items := make([]string, len(v))
		for i, item := range v {
			items[i] = valueText(item)
		}
		return strings.Join(items, ",")
	case map[string]any:
		return "{" + strings.Join(assignments("", v), ", ") + "}"
	}
	return fmt.Sprint(value)
}

// changeSetting sets key, or unsets it if typed is nil.
func (a *app) changeSetting(ctx context.Context, key string, typed *string) error {
	change := a.changeFile
	if delegated() {
		change = func(key string, typed *string) (map[string]any, error) { return a.changeThroughAPI(ctx, key, typed) }
	}
	values, err := change(key, typed)
	if err != nil {
		return err
	}
	// An entry of a map, or a key that the file should not have had, has no value once unset.
	value, _ := config.Lookup(values, key)
	answer := setting{Key: key, Value: value, Note: cmp.Or(config.Remarks(key, typed), a.unknownTools(ctx, key, value))}
	return a.answer(answer, func() {
		if _, isGroup := value.(map[string]any); typed == nil && (isGroup || value == nil) {
			a.donef("%s is unset", key)
		} else {
			a.donef("%s=%s", key, valueText(value))
		}
		if answer.Note != "" {
			a.notef("%s", answer.Note)
		}
	})
}

// unknownTools tells of a name in a list of tools that is none of the farm's, and
// so denies or allows nothing. Only a daemon knows them.
func (a *app) unknownTools(ctx context.Context, key string, value any) string {
	if s, err := config.Describe(key); err != nil || s.Key != "ai.deny" && s.Key != "ai.auto_approve" || a.connect() != nil {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	list, err := a.farm.Tools(ctx, api.ToolQuery{All: true, Plan: true, Toolsets: []string{api.ToolsetFarm, api.ToolsetDebug, api.ToolsetFiles, api.ToolsetLeases}})
	names := append(wordsOf(list.Tools, func(t api.Tool) string { return t.Name }), api.PermissionTool)
	for name := range strings.SplitSeq(valueText(value), ",") {
		if err == nil && name != "" && !slices.Contains(names, name) {
			return fmt.Sprintf("the farm lists no tool %q, so that name has no effect%s", name, suggest.Hint(name, names))
		}
	}
	return ""
}

func (a *app) changeThroughAPI(ctx context.Context, key string, typed *string) (map[string]any, error) {
	patch, err := config.PatchFor(key, typed)
	if err != nil {
		return nil, err
	}
	if err := a.connect(); err != nil {
		return nil, err
	}
	view, err := a.farm.PatchConfig(ctx, api.ConfigPatch{Patch: patch})
	return view.Config, err
}

func (a *app) changeFile(key string, typed *string) (map[string]any, error) {
	dir, err := a.homeFiles()
	if err != nil {
		return nil, err
	}
	if err := dir.Create(); err != nil {
		return nil, err
	}
	file := config.OpenAnyway(dir.Config())
	audited := file.Current().Server.AuditLog
	command := "config unset"
	if typed == nil {
		err = file.Unset(key)
	} else {
		command, err = "config set", file.Set(key, *typed)
	}
	if err != nil {
		return nil, err
	}
	if cfg := file.Current(); audited || cfg.Server.AuditLog {
		a.record(dir, cfg, command, key)
	}
	if problem := file.Problem(); problem != nil {
		a.warnf("The file still has mistakes:\n  %s", hanging(problem.Error(), 2))
	}
	return file.Values(false), nil
}

func (a *app) configShowCommand() *cobra.Command {
	var changed bool
	cmd := &cobra.Command{
		Use:   "show",
		Short: "Print every setting",
		Example: `sf config show
sf config show --changed`,
		RunE: offline(func(ctx context.Context, _ []string) error {
			view, err := a.settings(ctx, changed)
			if err != nil {
				return err
			}
			return a.answer(view, func() {
				a.printAssignments("", view.Config)
				if len(view.Config) == 0 {
					a.notef("Every setting has its default.")
				}
				for _, note := range view.Notes {
					a.notef("%s", note)
				}
				if len(view.RestartRequired) > 0 {
					a.notef("These wait for the daemon's next start: %s", strings.Join(view.RestartRequired, ", "))
				}
			})
		}),
	}
	cmd.Flags().BoolVar(&changed, "changed", false, "only those that differ from their defaults")
	return cmd
}

func (a *app) configDocsCommand() *cobra.Command {
	var (
		output string
		check  bool
	)
	cmd := &cobra.Command{
		Use:   "docs [FILE]",
		Short: "Print the reference of all settings, as Markdown",
		Example: `sf config docs
sf config docs -o settings.md
sf config docs --check settings.md`,
		RunE: offline(func(ctx context.Context, args []string) error {
			page, file := config.Markdown(), optionalArg(args, 0, output)
			switch {
			case check && file == "":
				return usagef("--check needs the FILE to compare")
			case check:
				return a.checkPage(ctx, file, page)
			case len(args) > 0:
				return usagef("FILE goes with --check; to write it, use -o")
			case output == "" || output == stdio:
				return a.answer(api.SettingList{Settings: config.Settings()}, func() { a.Out.Text(page) })
			}
			return a.download(output, "settings.md", func(w io.Writer) (int64, error) { return io.Copy(w, strings.NewReader(page)) })
		}),
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "write it to this `FILE`")
	cmd.Flags().BoolVar(&check, "check", false, "write nothing, and exit with 1 unless FILE is up to date")
	return cmd
}

func (a *app) checkPage(ctx context.Context, file, page string) error {
	data, err := a.readInput(ctx, file, maxPageBytes)
	if err != nil {
		return err
	}
	if string(textfile.Decode(data)) != page {
		return api.Errorf(api.CodeConflict, "%s is out of date; write it again with `sf config docs -o %[1]s`", file)
	}
	return a.answer(savedFile{Path: file, Bytes: int64(len(data))}, func() { a.donef("%s is up to date", file) })
}
