package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/suggest"
	"github.com/superfarm/superfarm/internal/platform/vault"
)

func (a *app) modelsCommand() *cobra.Command {
	profiles := a.firstWord(a.modelWords)
	return group(&cobra.Command{
		Use:   "models",
		Short: "Keep the profiles of language models",
		Long: `A profile is one model on one server, under ai.models in the settings.
automation.llm appears as the profile automation. With none, nothing calls a model.`,
		Example: `sf ai models`,
		RunE:    a.online(a.listModels),
	}, &cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List the profiles",
		Example: `sf ai models ls`,
		RunE:    a.online(a.listModels),
	}, a.addModelCommand(), &cobra.Command{
		Use:               "rm NAME",
		Aliases:           []string{"delete"},
		Short:             "Remove a profile",
		Example:           `sf ai models rm hosted`,
		ValidArgsFunction: profiles,
		RunE:              offline(a.removeModel),
	}, a.modelKeyCommand(profiles), &cobra.Command{
		Use:               "test [NAME]",
		Short:             "Test a profile with real requests",
		Long:              "It exits with 1 if any check fails.",
		Example:           `sf ai models test local`,
		ValidArgsFunction: profiles,
		RunE:              a.online(a.testModel),
	})
}

func (a *app) modelWords(ctx context.Context) []string {
	list, _ := a.farm.Models(ctx)
	return wordsOf(list.Models, func(p api.ModelProfile) string { return term.Clean(p.Name) })
}

func (a *app) listModels(ctx context.Context, _ []string) error {
	list, err := a.farm.Models(ctx)
	if err != nil {
		return err
	}
	keys := map[api.KeyState]string{api.KeyStored: "key stored", api.KeyMissing: "key missing", api.KeyNotNeeded: "no key needed"}
	yes := map[bool]string{true: "yes", false: "no"}
	return a.answer(list, func() {
		listing(a, list.Models, "No model profiles. Add one with: sf ai models add local --provider ollama --model MODEL",
			[]string{"NAME", "DEFAULT", "PROVIDER", "MODEL", "SERVER", "TOOLS", "VISION", "KEY"}, func(p api.ModelProfile) []any {
				return []any{p.Name, yes[p.Default], p.Provider, orDash(p.Model), orDash(p.BaseURL), yes[p.Tools], yes[p.Vision], keys[p.Key]}
			})
		for _, p := range list.Models {
			if p.Problem != "" {
				a.warnf("%s: %s", p.Name, p.Problem)
			} else if p.Key == api.KeyMissing && p.KeyCommand != "" {
				a.notef("Store the key of %s, on the farm's machine, with: %s", p.Name, p.KeyCommand)
			}
		}
	})
}

func (a *app) addModelCommand() *cobra.Command {
	var (
		provider, baseURL, model, keyName string
		vision, noTools, isDefault        bool
		timeout                           seconds
		numCtx                            int
	)
	cmd := &cobra.Command{
		Use:   "add NAME",
		Short: "Add a profile, or change one",
		Example: `sf ai models add local --provider ollama --model granite4.1:3b --default
sf ai models add hosted --provider openai --base-url https://api.example.com --model some-model --key-name hosted-key --vision`,
	}
	cmd.RunE = offline(func(ctx context.Context, args []string) error {
		name, fields := args[0], map[string]any{}
		set := func(flag, field string, value any) {
			if cmd.Flags().Changed(flag) {
				fields[field] = value
			}
		}
		set("provider", "provider", provider)
		set("base-url", "base_url", baseURL)
		set("model", "model", model)
		set("key-name", "api_key_secret", keyName)
		set("vision", "vision", vision)
		set("no-tools", "tools", !noTools)
		set("timeout", "timeout", float64(timeout))
		set("num-ctx", "num_ctx", numCtx)
		if err := cmp.Or(notEmpty(cmd, "provider", "base-url", "model", "key-name"), ordinaryProfile(name)); err != nil {
			return err
		}
		existing, current, err := a.modelSettings(ctx)
		if err != nil {
			return err
		}
		if existing[name] == nil && (provider == "" || model == "") {
			return usagef("a new profile needs --provider, which is ollama or openai, and --model")
		}
		patch := map[string]any{"models": map[string]any{name: fields}}
		if isDefault {
			patch["default_model"] = name
		} else if only := slices.Collect(maps.Keys(existing)); len(only) == 1 && only[0] != name {
			// The only profile is the default without being named, and must not stop being it.
			patch["default_model"] = cmp.Or(current, only[0])
		}
		if err := a.patchAI(ctx, "ai models add", name, patch); err != nil {
			return err
		}
		now, _, err := a.modelSettings(ctx)
		if err != nil {
			return err
		}
		return a.answer(setting{Key: "ai.models." + name, Value: now[name]}, func() {
			a.donef("Saved the profile %s", name)
			if keyName != "" {
				a.notef("Store its key with: sf ai models key %s", name)
			}
			a.notef("Try it with: sf ai models test %s", name)
		})
	})
	flags := cmd.Flags()
	flags.StringVar(&provider, "provider", "", "the `KIND` of server: ollama, or openai for any that has OpenAI's API")
	flags.StringVar(&baseURL, "base-url", "", "the server's `URL` (default http://127.0.0.1:11434)")
	flags.StringVar(&model, "model", "", "the model's `NAME` on that server")
	flags.StringVar(&keyName, "key-name", "", "the `NAME` under which its API key is stored, never the key")
	flags.BoolVar(&vision, "vision", false, "the model can read pictures")
	flags.BoolVar(&noTools, "no-tools", false, "the model cannot call tools")
	flags.Var(&timeout, "timeout", "how long an answer may take (default 120)")
	flags.IntVar(&numCtx, "num-ctx", 0, "the model's context, in `TOKENS` (default 16384)")
	flags.BoolVar(&isDefault, "default", false, "use it when no profile is named")
	return cmd
}

func ordinaryProfile(name string) error {
	if name == api.AutomationProfile {
		return api.Errorf(api.CodeConflict, "the profile automation is the setting automation.llm; change that with `sf config set`")
	}
	return nil
}

// modelSettings returns ai.models and ai.default_model.
func (a *app) modelSettings(ctx context.Context) (profiles map[string]any, defaultName string, err error) {
	view, err := a.settings(ctx, false)
	ai, _ := view.Config["ai"].(map[string]any)
	profiles, _ = ai["models"].(map[string]any)
	defaultName, _ = ai["default_model"].(string)
	return profiles, defaultName, err
}

// patchAI changes the group ai as `sf config set` would: in the file, unless the command is delegated.
func (a *app) patchAI(ctx context.Context, command, profile string, ai map[string]any) error {
	patch := map[string]any{"ai": ai}
	if delegated() {
		_, err := a.farm.PatchConfig(ctx, api.ConfigPatch{Patch: patch}) // a.settings has connected
		return err
	}
	dir, err := a.homeFiles()
	if err == nil {
		err = dir.Create()
	}
	if err != nil {
		return err
	}
	file := config.OpenAnyway(dir.Config())
	if _, err = file.Patch(patch); err == nil && file.Current().Server.AuditLog {
		a.record(dir, file.Current(), command, profile)
	}
	return err
}

func noProfile(name string, names []string) error {
	return api.Errorf(api.CodeNotFound, "there is no model profile %.64q%s", name, cmp.Or(suggest.Hint(name, names), "; `sf ai models` lists them"))
}

func (a *app) removeModel(ctx context.Context, args []string) error {
	name := args[0]
	profiles, defaultName, err := a.modelSettings(ctx)
	profile, found := profiles[name].(map[string]any)
	if !found {
		return cmp.Or(err, ordinaryProfile(name), noProfile(name, slices.Sorted(maps.Keys(profiles))))
	}
	patch := map[string]any{"models": map[string]any{name: nil}}
	if defaultName == name {
		patch["default_model"] = nil
	}
	if err := a.patchAI(ctx, "ai models rm", name, patch); err != nil {
		return err
	}
	return a.answer(setting{Key: "ai.models." + name}, func() {
		a.donef("Removed the profile %s", name)
		if key, _ := profile["api_key_secret"].(string); key != "" {
			a.notef("Its key, if it had one, is kept. Remove that with: sf secret rm %s", key)
		}
	})
}

func (a *app) modelKeyCommand(profiles cobra.CompletionFunc) *cobra.Command {
	var keep bool
	cmd := &cobra.Command{
		Use:   "key NAME",
		Short: "Store a profile's API key",
		Long: `The key is asked for, or read from stdin. It goes straight into the vault, so this
works only on the farm's own machine. It is then sent only to the profile's server.`,
		Example: `sf ai models key hosted
sf ai models key hosted < key.txt
sf ai models key hosted --keep-value`,
		ValidArgsFunction: profiles,
		RunE:              offline(func(ctx context.Context, args []string) error { return a.storeModelKey(ctx, args[0], keep) }),
	}
	cmd.Flags().BoolVar(&keep, "keep-value", false, "ask for no key, and bind the stored one to the server that the profile has now")
	return cmd
}

func (a *app) storeModelKey(ctx context.Context, name string, keep bool) error {
	if delegated() {
		return api.Errorf(api.CodeRefused, "a model's key never crosses the API; run this on the farm's own machine, as its owner, without $%s and $%s", envURL, envToken)
	}
	dir, err := a.homeFiles()
	if err != nil {
		return err
	}
	file, err := config.Open(dir.Config())
	if err != nil {
		return err
	}
	settings := file.Current()
	profile, found := settings.AI.Models[name]
	keyName, field := profile.APIKeySecret, "ai.models."+name+".api_key_secret"
	if old := settings.Automation.LLM; name == api.AutomationProfile && old.Provider != "none" {
		keyName, field = old.APIKeySecret, "automation.llm.api_key_secret"
	} else if !found {
		return noProfile(name, slices.Sorted(maps.Keys(settings.AI.Models)))
	}
	if keyName == "" {
		return api.Errorf(api.CodeConflict, "the profile %s names no key; give it one with: sf config set %s %s-key", name, field, strings.ToLower(name))
	}
	keys := vault.Open(dir, file.Current)
	store := keys.RebindModelKey
	if !keep {
		key, err := a.readKey(ctx, name)
		if err != nil {
			return err
		}
		store = func(name string) (api.Secret, error) { return keys.SetModelKey(name, key) }
	}
	stored, err := store(keyName)
	if err != nil {
		return err
	}
	if settings.Server.AuditLog {
		a.record(dir, settings, "ai models key", name)
	}
	return a.answer(stored, func() {
		a.donef("Stored the key of %s, which is sent only to %s", name, strings.Join(stored.Hosts, ", "))
	})
}

func (a *app) readKey(ctx context.Context, profile string) (string, error) {
	if a.CanPrompt() {
		return a.Secret("API key of " + profile)
	}
	key, err := a.readInput(ctx, stdio, 4*api.MaxSecretBytes) // it may be UTF-16
	return string(key), err
}

func (a *app) testModel(ctx context.Context, args []string) error {
	name := optionalArg(args, 0, "")
	if name == "" {
		list, err := a.farm.Models(ctx)
		if name = list.Default; name == "" {
			return cmp.Or(err, usagef("NAME is missing, and no profile is the default"))
		}
	}
	a.notef("Testing %s. A model that has to be loaded first can take a minute.", name)
	test, err := a.farm.TestModel(ctx, name)
	if err != nil {
		return err
	}
	marks := map[api.ModelCheckStatus]term.Styled{
		api.ModelCheckOK: a.Out.Paint(term.Green, "✓"), api.ModelCheckFailed: a.Out.Paint(term.Red, "✗"), api.ModelCheckSkipped: a.Out.Paint(term.Dim, "-"),
	}
	err = a.answer(test, func() {
		for _, check := range test.Checks {
			took := fmt.Sprintf("%.1f s", check.Seconds)
			if check.Status == api.ModelCheckSkipped {
				took = "not tried"
			}
			a.Out.Linef("%s %s (%s): %s", marks[check.Status], check.Title, took, check.Detail)
		}
	})
	if err == nil && !test.OK {
		return fmt.Errorf("the profile %s failed its test", name)
	}
	return err
}
