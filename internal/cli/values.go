package cli

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

const maxPoolFile = 16 << 20

// instanceFlag is --instance, which is nil unless given.
type instanceFlag struct{ id *int }

func (*instanceFlag) Type() string   { return "ID" }
func (*instanceFlag) String() string { return "" }

func (f *instanceFlag) Set(text string) error {
	id, err := strconv.Atoi(text)
	if err != nil || id < 0 {
		return usagef("takes the number of one Android, as `sf ls` shows it, not %q", text)
	}
	f.id = &id
	return nil
}

func (a *app) valuesCommand() *cobra.Command {
	var instance instanceFlag
	forInstance := func(cmd *cobra.Command) *cobra.Command {
		cmd.Flags().Var(&instance, "instance", "the values of the Android `ID` alone")
		completeFlag(cmd, "instance", a.liveWords(func(ctx context.Context) []string { return idWords(a.allInstances(ctx)) }))
		return cmd
	}
	list := a.online(func(ctx context.Context, _ []string) error { return a.listValues(ctx, instance.id) })
	return group(forInstance(&cobra.Command{
		Use:   "values",
		Short: "Keep the values and pools that flows read",
		Long: `A flow reads a value as {NAME}: that of its Android, or else the shared one.
As {pool.NAME} it takes a line of a pool, which no other run ever gets.`,
		Example: `sf auto values set city Oslo
sf auto values pool-add emails emails.txt`,
		RunE: list,
	}), forInstance(&cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List the values, and how full each pool is",
		Example: `sf auto values ls
sf auto values ls --instance 3`,
		RunE: list,
	}), forInstance(&cobra.Command{
		Use:   "set NAME [VALUE]",
		Short: "Store a value",
		Long: `Without VALUE it asks, or reads stdin. A value is stored in the clear, so a
name like that of a secret is refused: give those with "sf auto run --secret".`,
		Example: `sf auto values set city Oslo
sf auto values set user ada --instance 3`,
		ValidArgsFunction: fixedWords(),
		RunE:              a.online(func(ctx context.Context, args []string) error { return a.setValue(ctx, instance.id, args) }),
	}), forInstance(&cobra.Command{
		Use:     "rm NAME",
		Aliases: []string{"delete"},
		Short:   "Remove a value",
		Example: `sf auto values rm city
sf auto values rm user --instance 3`,
		ValidArgsFunction: a.liveWords(func(ctx context.Context) []string { return a.valueWords(ctx, instance.id) }),
		RunE:              a.online(func(ctx context.Context, args []string) error { return a.removeValue(ctx, instance.id, args[0]) }),
	}), &cobra.Command{
		Use:   "pool-add NAME FILE",
		Short: "Add the lines of a file to a pool",
		Long: `FILE has one value on each line, and may be - for stdin. A line that the pool
holds, or has issued, is left out, so it is safe to add a file again.`,
		Example: `sf auto values pool-add emails emails.txt`,
		RunE:    a.online(a.addToPool),
	}, a.poolRmCommand())
}

func (a *app) listValues(ctx context.Context, id *int) error {
	if id != nil {
		own, err := a.farm.InstanceValues(ctx, *id)
		if err != nil {
			return err
		}
		return a.answer(own, func() { a.showValues(api.ValueList{Instances: map[int]map[string]string{*id: own.Values}}) })
	}
	list, err := a.farm.Values(ctx)
	if err != nil {
		return err
	}
	return a.answer(list, func() { a.showValues(list) })
}

func (a *app) showValues(list api.ValueList) {
	var rows [][]any
	add := func(owner string, values map[string]string) {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			rows = append(rows, []any{name, owner, values[name]})
		}
	}
	add("all", list.Shared)
	for _, id := range slices.Sorted(maps.Keys(list.Instances)) {
		add(androids([]int{id}), list.Instances[id])
	}
	for _, p := range list.Pools {
		rows = append(rows, []any{"pool." + p.Name, "all", count(p.Remaining, "line") + " left, " + strconv.Itoa(p.Issued) + " issued"})
	}
	listing(a, rows, "No values. Store one with `sf auto values set`.", []string{"NAME", "FOR", "VALUE"}, func(row []any) []any { return row })
	for _, p := range list.Pools {
		if p.Remaining == 0 {
			a.notef("The pool %s is empty. Fill it with `sf auto values pool-add %[1]s FILE`.", p.Name)
		}
	}
}

func (a *app) setValue(ctx context.Context, id *int, args []string) error {
	value, err := a.valueOf(ctx, args)
	if err != nil {
		return err
	}
	var set api.Value
	if id == nil {
		set, err = a.farm.SetValue(ctx, args[0], value)
	} else {
		set, err = a.farm.SetInstanceValue(ctx, *id, args[0], value)
	}
	if err != nil {
		return err
	}
	return a.answer(set, func() { a.donef("Stored %s", valueLabel(set)) })
}

// valueOf returns the value that follows a name, or else the one typed or piped in.
func (a *app) valueOf(ctx context.Context, args []string) (value string, err error) {
	switch {
	case len(args) > 1:
		return args[1], nil
	case strings.Contains(args[0], "="):
		return "", usagef("put a space between NAME and VALUE, not =")
	case a.CanPrompt():
		value, err = a.Secret("Value of " + args[0])
	default:
		var text []byte
		text, err = a.readInput(ctx, stdio, 4*api.MaxValueBytes) // it may be UTF-16
		value = strings.TrimSuffix(string(textfile.Decode(text)), "\n")
	}
	if err == nil && value == "" {
		err = usagef(`VALUE is missing, and none was typed or piped in; for an empty one, give ""`)
	}
	return value, err
}

func (a *app) removeValue(ctx context.Context, id *int, name string) (err error) {
	var gone api.Value
	if id == nil {
		gone, err = a.farm.RemoveValue(ctx, name)
	} else {
		gone, err = a.farm.RemoveInstanceValue(ctx, *id, name)
	}
	if err != nil {
		return err
	}
	return a.answer(gone, func() { a.donef("Removed %s", valueLabel(gone)) })
}

func valueLabel(v api.Value) string {
	if v.Instance == nil {
		return "the shared value " + v.Name
	}
	return "the value " + v.Name + " of " + androids([]int{*v.Instance})
}

func (a *app) addToPool(ctx context.Context, args []string) error {
	text, err := a.readInput(ctx, args[1], maxPoolFile)
	if err != nil {
		return err
	}
	lines, err := api.PoolLines(strings.Split(string(textfile.Decode(text)), "\n"))
	if err != nil {
		return prefixed(inputName(args[1]), err)
	}
	if ext := strings.ToLower(filepath.Ext(args[1])); ext == ".csv" || ext == ".tsv" {
		a.warnf("A pool has no columns: each whole line of %s is one value, with its quotes, and so is a header.", args[1])
	}
	padded := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return strings.Trim(line, "\u200b") == line })
	if len(padded) > 0 {
		a.warnf("%s has a space of no width (U+200B) at an end of %s, as text copied from a web page can. It is kept as part of the value.", inputName(args[1]), count(len(padded), "line"))
	}
	sum, err := a.farm.AddToPool(ctx, args[0], lines)
	if err != nil {
		if sum.Added > 0 {
			a.warnf("It had added %s by then. To add the file again is safe.", count(sum.Added, "line"))
		}
		return err
	}
	return a.answer(sum, func() {
		a.donef("Added %s to the pool %s, which has %d left", count(sum.Added, "line"), sum.Name, sum.Remaining)
		if sum.Duplicates > 0 {
			a.notef("Left out %s that it holds already.", count(sum.Duplicates, "line"))
		}
		if sum.Spent > 0 {
			a.notef("Left out %s that it has issued before.", count(sum.Spent, "line"))
		}
	})
}

func (a *app) poolRmCommand() *cobra.Command {
	var forget bool
	cmd := &cobra.Command{
		Use:   "pool-rm NAME",
		Short: "Remove a pool and the lines left in it",
		Long:  "The farm still knows which lines it issued, and keeps them out of a new pool of\nthat name.",
		Example: `sf auto values pool-rm emails
sf auto values pool-rm emails --forget`,
		ValidArgsFunction: a.liveWords(func(ctx context.Context) []string {
			list, _ := a.farm.Pools(ctx)
			return wordsOf(list.Pools, func(p api.Pool) string { return described(p.Name, count(p.Remaining, "line")) })
		}),
		RunE: a.online(func(ctx context.Context, args []string) error {
			gone, err := a.farm.RemovePool(ctx, args[0], forget)
			if err != nil {
				return err
			}
			return a.answer(gone, func() {
				a.donef("Removed the pool %s, with %s left", gone.Name, count(gone.Removed, "line"))
				if gone.Remembered > 0 {
					a.notef("What it issued (%s) cannot be added again, until you repeat this with --forget.", count(gone.Remembered, "line"))
				}
				if gone.Forgotten > 0 {
					a.notef("What it issued (%s) can now be added again.", count(gone.Forgotten, "line"))
				}
			})
		}),
	}
	cmd.Flags().BoolVar(&forget, "forget", false, "also forget the issued lines, so that they can be issued again")
	return cmd
}

func (a *app) valueWords(ctx context.Context, id *int) []string {
	list, _ := a.farm.Values(ctx)
	values := list.Shared
	if id != nil {
		values = list.Instances[*id]
	}
	return wordsOf(slices.Sorted(maps.Keys(values)), func(name string) string { return described(name, values[name]) })
}
