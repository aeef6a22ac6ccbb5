package cli

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/cli/term"
	"github.com/superfarm/superfarm/internal/platform/config"
)

// completePatience is how long a press of Tab waits for the daemon.
const completePatience = time.Second

func (a *app) completionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "completion bash|zsh|fish",
		Short: "Print a script that makes Tab complete sf",
		Long:  "It completes commands, flags and settings, and asks a running daemon for ids,\ntags, tasks, apps and tokens. In bash it needs the package bash-completion.",
		Example: `sf completion bash > ~/.local/share/bash-completion/completions/sf
sf completion zsh > ~/.zfunc/_sf
sf completion fish > ~/.config/fish/completions/sf.fish`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var script strings.Builder
			switch strings.ToLower(args[0]) {
			case "bash":
				err = cmd.Root().GenBashCompletionV2(&script, true)
			case "zsh":
				err = cmd.Root().GenZshCompletion(&script)
			default:
				err = cmd.Root().GenFishCompletion(&script, true)
			}
			if err != nil {
				return err
			}
			return a.answer(map[string]string{"script": script.String()}, func() { a.Out.Text(script.String()) })
		},
	}
}

func completeFlag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(name, complete); err != nil {
		panic(err) // no such flag: a mistake in this package
	}
}

// completeArgs completes an argument by its name in the usage line.
func (a *app) completeArgs(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if cmd.Name() == "run" && len(args) > 0 && (args[0] == api.RunFlow || args[0] == api.RunProgram) {
		if args[0] == api.RunProgram && len(args) == 1 {
			return a.liveWords(a.programWords)(cmd, args, typed)
		}
		args = args[1:]
	}
	p, _ := paramAt(params(cmd), len(args))
	complete := fixedWords()
	switch p.name {
	case "WORKDIR":
		complete = a.liveWords(a.workdirWords)
	case "FILE", "FILE|rtmp", "PATH", "DIR":
		return nil, cobra.ShellCompDirectiveDefault
	case "APP":
		words, _ := a.liveWords(a.libraryWords)(cmd, args, typed)
		return words, cobra.ShellCompDirectiveDefault
	case "APP_ID":
		complete = a.liveWords(a.libraryWords)
	case "FLOW":
		// A shell offers files only when there is nothing else, so the built-in
		// flows wait until their name is begun.
		if typed == "" {
			return nil, cobra.ShellCompDirectiveDefault
		}
		return matching(flow.Builtins(), typed), cobra.ShellCompDirectiveDefault
	case "FIELD=VALUE":
		var keys []string
		for _, key := range specKeys() {
			keys = append(keys, strings.TrimSuffix(key+"=", "NAME="))
		}
		return matching(keys, typed), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	case "BUILTIN":
		complete = fixedWords(flow.Builtins()...)
	case "SELECTOR":
		complete = a.completeSelector
	case "ID":
		complete = a.liveWords(func(ctx context.Context) []string { return idWords(a.allInstances(ctx)) })
	case "SNAPSHOT":
		complete = a.liveWords(a.snapshotWords)
	case "TASK":
		complete = a.liveWords(a.taskWords)
	case "PACKAGE":
		complete = a.liveWords(func(ctx context.Context) []string { return a.packageWords(ctx, args[0]) })
	case "KEY":
		complete = fixedWords(settingWords()...)
	case "VALUE":
		complete = fixedWords(settingChoices(args[0])...)
	case "":
	default:
		complete = fixedWords(p.choices()...)
	}
	return complete(cmd, args, typed)
}

func matching(words []string, typed string) []string {
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool { return !strings.HasPrefix(word, typed) })
}

func fixedWords(words ...string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return matching(words, typed), cobra.ShellCompDirectiveNoFileComp
	}
}

// liveWords completes with what ask learns from the daemon. If none answers in
// time there is nothing to offer, and nothing to say about it.
func (a *app) liveWords(ask func(context.Context) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		if a.connect() != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), completePatience)
		defer cancel()
		return matching(ask(ctx), typed), cobra.ShellCompDirectiveNoFileComp
	}
}

// completeSelector completes the last part of a selector.
func (a *app) completeSelector(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	last := strings.LastIndexAny(typed, ",!") + 1
	words, directive := a.liveWords(func(ctx context.Context) []string {
		instances := a.allInstances(ctx)
		var tags []string
		for _, in := range instances {
			for _, tag := range in.Tags {
				tags = append(tags, "tag:"+term.Clean(tag))
			}
		}
		slices.Sort(tags)
		return append(slices.Compact(tags), idWords(instances)...)
	})(cmd, args, typed[last:])
	words = append(matching([]string{"all", "running", "stopped"}, typed[last:]), words...)
	for i, word := range words {
		words[i] = typed[:last] + word
	}
	return words, directive
}

func (a *app) allInstances(ctx context.Context) []api.Instance {
	list, _ := a.farm.Instances(ctx, "")
	return list.Instances
}

func described(word, description string) string {
	return cobra.CompletionWithDesc(term.Clean(word), term.Clean(description))
}

func wordsOf[T any](items []T, word func(T) string) []string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = word(item)
	}
	return words
}

func idWords(instances []api.Instance) []string {
	return wordsOf(instances, func(in api.Instance) string {
		return described(strconv.Itoa(in.ID), in.Name+" ("+runtimeLabel(in)+")")
	})
}

func (a *app) taskWords(ctx context.Context) []string {
	list, _ := a.farm.Tasks(ctx, false, 20)
	return wordsOf(list.Tasks, func(t api.Task) string { return described(t.ID, t.Title) })
}

// packageWords returns the apps of the first chosen Android that is booted.
func (a *app) packageWords(ctx context.Context, expression string) []string {
	chosen, _ := a.farm.Instances(ctx, expression)
	i := slices.IndexFunc(chosen.Instances, func(in api.Instance) bool { return in.State == api.StateBooted })
	if i < 0 {
		return nil
	}
	list, _ := a.farm.Apps(ctx, chosen.Instances[i].ID, false)
	return wordsOf(list.Apps, func(app api.App) string { return term.Clean(app.Package) })
}

func (a *app) tokenWords(ctx context.Context) []string {
	list, _ := a.farm.Tokens(ctx)
	return wordsOf(list.Tokens, func(g api.Grant) string { return described(g.Name, string(g.Scope)) })
}

func (a *app) keyWords(ctx context.Context) []string {
	list, _ := a.farm.ADBKeys(ctx)
	return wordsOf(list.Keys, func(key api.ADBKey) string { return described(key.Name, string(key.Scope)) })
}

func (a *app) runtimeWords(ctx context.Context) []string {
	system, _ := a.farm.System(ctx)
	var words []string
	for _, name := range system.Runtimes {
		if name != api.RuntimePhone { // attached, never created
			words = append(words, term.Clean(name))
		}
	}
	return words
}

func settingWords() []string {
	var words []string
	for _, s := range config.Settings() {
		if !strings.Contains(s.Key, "<") {
			words = append(words, described(s.Key, s.Description))
		}
	}
	return words
}

func settingChoices(key string) []string {
	s, _ := config.Describe(key)
	if s.Type == "boolean" {
		return []string{"true", "false"}
	}
	return s.Choices
}
