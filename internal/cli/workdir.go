package cli

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/internal/platform/suggest"
	"github.com/superfarm/superfarm/internal/workdir/tree"
)

func (a *app) workdirCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "workdir",
		Short: "Give agents and the API some folders of this machine, and no others",
		Long: `An MCP client gets their tools with "sf mcp --toolsets farm,files". Only "add"
and "rm" need a shell on the farm's machine. A PATH starts at the workdir's top.`,
		Example: `sf workdir add app ~/src/shop --write
sf workdir find app '*.apk'`,
	}, slices.Concat([]*cobra.Command{a.workdirAddCommand(), {
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List the workdirs",
		Example: `sf workdir ls`,
		RunE:    offline(func(ctx context.Context, _ []string) error { return a.listWorkdirs(ctx) }),
	}, {
		Use:     "rm WORKDIR",
		Short:   "Stop serving a folder, and leave its files as they are",
		Example: `sf workdir rm app`,
		RunE:    offline(func(_ context.Context, args []string) error { return a.removeWorkdir(args[0]) }),
	}}, a.workdirReadCommands(), a.workdirChangeCommands())...)
}

func (a *app) workdirAddCommand() *cobra.Command {
	var w config.Workdir
	cmd := &cobra.Command{
		Use:   "add NAME DIR",
		Short: "Serve a folder under a name, read-only unless told otherwise",
		Long: `Dotfiles, keys, keystores and the farm's own files stay hidden in it, and no link
is followed. To add a name again replaces all that was said of it.`,
		Example: `sf workdir add builds ~/src/shop/app/build/outputs
sf workdir add flows ~/src/shop/flows --write --token ci`,
		RunE: offline(func(ctx context.Context, args []string) error {
			err := a.addWorkdir(args[0], args[1], w)
			if err == nil && len(w.Tokens) > 0 && a.connect() == nil {
				a.warnOfUnknown(ctx, w.Tokens)
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&w.Write, "write", false, "let its files be made, edited and deleted")
	cmd.Flags().BoolVar(&w.Binary, "binary", false, "let files of up to 8 MiB be transferred byte for byte")
	cmd.Flags().StringSliceVar(&w.Tokens, "token", nil, "let only the token `NAME` use it, besides admins; repeatable")
	completeFlag(cmd, "token", a.liveWords(a.tokenWords))
	return cmd
}

func (a *app) warnOfUnknown(ctx context.Context, names []string) {
	list, err := a.farm.Tokens(ctx)
	for _, name := range names {
		if err == nil && !slices.ContainsFunc(list.Tokens, func(g api.Grant) bool { return strings.EqualFold(g.Name, name) }) {
			a.warnf("There is no token %s yet; whichever is given that name will have this workdir", name)
		}
	}
}

// ownSettings opens config.yaml, for a command that no token may do the work of.
func (a *app) ownSettings() (home.Dir, *config.File, error) {
	if delegated() {
		return "", nil, api.Errorf(api.CodeForbidden, "only a shell on the farm's machine adds or removes a workdir; run this there as the farm's owner, without $%s and $%s", envURL, envToken)
	}
	dir, err := a.homeFiles()
	if err == nil {
		err = dir.Create()
	}
	if err != nil {
		return "", nil, err
	}
	file, err := config.Open(dir.Config())
	return dir, file, err
}

// workdirKey returns a name as the settings have it, if they do.
func workdirKey(cfg *config.Config, name string) (key string, found bool, all []string) {
	key = strings.ToLower(name)
	for known := range cfg.Workdirs {
		if all = append(all, known); strings.EqualFold(known, name) {
			key, found = known, true
		}
	}
	return key, found, all
}

var workdirName = regexp.MustCompile(`^[A-Za-z0-9][\w-]{0,63}$`)

func (a *app) addWorkdir(name, folder string, w config.Workdir) error {
	if !workdirName.MatchString(name) {
		return usagef("%.70q cannot name a workdir; give up to 64 letters, digits, dashes or underscores, and then the folder", name)
	}
	dir, file, err := a.ownSettings()
	if err != nil {
		return err
	}
	if w.Path, err = filepath.Abs(folder); err == nil {
		w.Path, err = filepath.EvalSymlinks(w.Path)
	}
	if errors.Is(err, fs.ErrNotExist) || err == nil && !isDir(w.Path) {
		return api.Errorf(api.CodeNotFound, "there is no folder %s; make it first, or name another", folder)
	} else if err != nil {
		return err
	}
	if err := checkWorkdir(dir, w.Path); err != nil {
		return prefixed(folder+" cannot be a workdir", err)
	}
	name, _, _ = workdirKey(file.Current(), name)
	w.Tokens = append([]string{}, w.Tokens...)
	text, err := json.Marshal(w)
	if err == nil {
		err = file.Set("workdirs."+name, string(text))
	}
	if err != nil {
		return err
	}
	added := describeWorkdir(name, w)
	if file.Current().Server.AuditLog {
		a.record(dir, file.Current(), "workdir add", name+" "+access(added))
	}
	return a.answer(added, func() { a.donef("The workdir %s is %s: %s, for %s", name, w.Path, access(added), users(added)) })
}

func checkWorkdir(dir home.Dir, path string) error {
	if err := tree.CheckTop(path, dir); err != nil {
		return err
	}
	t, err := tree.Open(path, tree.Guard{})
	if err == nil {
		t.Close()
	}
	return err
}

func (a *app) removeWorkdir(name string) error {
	dir, file, err := a.ownSettings()
	if err != nil {
		return err
	}
	key, found, all := workdirKey(file.Current(), name)
	if !found {
		return api.Errorf(api.CodeNotFound, "there is no workdir %.70q (`sf workdir ls` lists them)%s", name, suggest.Hint(name, all))
	}
	removed := describeWorkdir(key, file.Current().Workdirs[key])
	if err := file.Unset("workdirs." + key); err != nil {
		return err
	}
	if file.Current().Server.AuditLog {
		a.record(dir, file.Current(), "workdir rm", key)
	}
	return a.answer(removed, func() { a.donef("Removed the workdir %s; its files are still in %s", key, removed.Path) })
}

func describeWorkdir(name string, w config.Workdir) api.Workdir {
	return api.Workdir{Name: name, Path: w.Path, Write: w.Write, Binary: w.Binary, Tokens: w.Tokens}
}

func access(w api.Workdir) string {
	text := "read-only"
	if w.Write {
		text = "read and write"
	}
	if w.Binary {
		text += ", binary"
	}
	return text
}

func users(w api.Workdir) string {
	switch {
	case w.Path == "":
		return "-"
	case len(w.Tokens) == 0:
		return "every token"
	}
	return "admins and " + strings.Join(w.Tokens, ", ")
}

// workdirs asks the daemon or, if the home has none, reads its settings.
func (a *app) workdirs(ctx context.Context) (list api.WorkdirList, err error) {
	if err = a.connect(); err == nil {
		return a.farm.Workdirs(ctx)
	} else if delegated() || !errors.Is(err, client.ErrNoDaemon) {
		return list, err
	}
	dir, err := a.homeFiles()
	if err != nil {
		return list, err
	}
	file, err := config.Open(dir.Config())
	if err != nil {
		return list, err
	}
	list = api.WorkdirList{Workdirs: []api.Workdir{}, Ingress: file.Current().Ingress.Enabled}
	for name, w := range file.Current().Workdirs {
		described := describeWorkdir(name, w)
		if err := checkWorkdir(dir, w.Path); err != nil {
			described.Problem = prefixed("the workdir "+name+" cannot be used", err).Error()
		}
		list.Workdirs = append(list.Workdirs, described)
	}
	slices.SortFunc(list.Workdirs, func(x, y api.Workdir) int { return strings.Compare(x.Name, y.Name) })
	return list, nil
}

func (a *app) listWorkdirs(ctx context.Context) error {
	list, err := a.workdirs(ctx)
	if err != nil {
		return err
	}
	return a.answer(list, func() {
		listing(a, list.Workdirs, "No workdirs. Add one with: sf workdir add NAME DIR", []string{"NAME", "FOLDER", "ACCESS", "FOR", "WRITER"}, func(w api.Workdir) []any {
			return []any{w.Name, orDash(w.Path), access(w), users(w), orDash(w.Writer)}
		})
		for _, w := range list.Workdirs {
			if w.Problem != "" {
				a.warnf("%s", w.Problem)
			}
		}
	})
}

func (a *app) workdirWords(ctx context.Context) []string {
	list, _ := a.farm.Workdirs(ctx) // without an answer there is nothing to offer
	return wordsOf(list.Workdirs, func(w api.Workdir) string { return w.Name })
}
