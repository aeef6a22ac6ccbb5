package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/tool"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/selector"
)

// maxChosen keeps the uids of a call's Androids within the length of a selector.
const maxChosen = 1500

// some is the argument of a tool that acts on any number of Androids.
type some struct {
	Selector string `json:"selector" limit:"4096" joined:"" also:"id" doc:"Androids: 3, 1-4, tag:qa, running, all"`
}

// one is the argument of a tool that takes one Android.
type one struct {
	ID int `json:"id" also:"selector"`
}

// choose is match for an action, which passes over the Androids that others hold.
// Where the farm would refuse it instead, it does so when the call runs.
func (d *Deps) choose(env tool.Env, selector *string) (farm.Chosen, error) {
	chosen, err := d.match(env, selector)
	if err != nil {
		return nil, err
	}
	free, _ := d.Farm.Select(env.Caller, *selector)
	maps.DeleteFunc(free, func(id int, uid string) bool { return chosen[id] != uid })
	if len(free) > 0 {
		return free, nil
	}
	return chosen, nil
}

// tellingPassedOver has a tool's result name the Androids that choose left out.
func (d *Deps) tellingPassedOver(t tool.Tool) tool.Tool {
	prepare := t.Prepare
	t.Prepare = func(ctx context.Context, env tool.Env, arguments json.RawMessage) (*tool.Action, error) {
		action, err := prepare(ctx, env, arguments)
		var given some
		if err != nil || len(action.Androids) == 0 || json.Unmarshal(action.Arguments, &given) != nil || given.Selector == "" {
			return action, err
		}
		passed := slices.DeleteFunc(d.Farm.PassedOver(env.Caller, given.Selector), func(id int) bool { return action.Androids[id] != "" })
		if run := action.Run; len(passed) > 0 {
			action.Run = func(ctx context.Context, env tool.Env, within []string) (tool.Result, error) {
				result, err := run(ctx, env, within)
				return prefaced(fmt.Sprintf("Passed over, as leased, lent or set aside: %s. ", ranges(passed)), result), err
			}
		}
		return action, nil
	}
	return t
}

// prefaced puts some words before a result, and before the one that its task ends with.
func prefaced(words string, result tool.Result) tool.Result {
	result.Text = words + result.Text
	if finish := result.Finish; finish != nil {
		result.Finish = func(ctx context.Context) (tool.Result, error) {
			ended, err := finish(ctx)
			return prefaced(words, ended), err
		}
	}
	return result
}

// match settles which Androids a selector means, and leaves it in one spelling. Picking none is an error.
func (d *Deps) match(env tool.Env, selector *string) (farm.Chosen, error) {
	listed, err := d.Farm.List(env.Caller, *selector)
	if err != nil {
		return nil, err
	}
	*selector = strings.ToLower(strings.Join(strings.Fields(*selector), ""))
	if len(listed) == 0 {
		return nil, api.Errorf(api.CodeNotFound, "the selector %.80q matches no Android that you may use; list_androids gives their ids and tags", *selector)
	}
	if len(listed) > maxChosen {
		return nil, api.Errorf(api.CodeValidation, "the selector matches %d Androids, and one call takes %d at most; use ranges such as 1-%[2]d", len(listed), maxChosen)
	}
	chosen := farm.Chosen{}
	for _, in := range listed {
		chosen[in.ID] = in.UID
	}
	return chosen, nil
}

func (d *Deps) chooseOne(env tool.Env, id int) (farm.Chosen, error) {
	in, err := d.Farm.Get(env.Caller, id)
	if err != nil {
		return nil, err
	}
	return farm.Chosen{id: in.UID}, nil
}

// frozen is the selector that a call runs with, whatever its own would pick by then.
func frozen(chosen farm.Chosen) string { return chosen.Selector() }

// present fails if none of the chosen still exists.
func (d *Deps) present(env tool.Env, chosen farm.Chosen) error {
	listed, err := d.Farm.List(env.Caller, frozen(chosen))
	if err == nil && len(listed) == 0 {
		err = api.Errorf(api.CodeNotFound, "nothing was done: %s no longer there; list_androids gives those that are", plural(len(chosen), "the Android that was meant is", "the Androids that were meant are"))
	}
	return err
}

// whom names the Androids in a summary.
func whom(selector string, chosen farm.Chosen) string {
	ids := ranges(chosen.IDs())
	if ids == selector {
		return plural(len(chosen), "Android ", "Androids ") + ids
	}
	return fmt.Sprintf("the Androids matching %q (%s)", selector, ids)
}

// ranges is selector.Of, for the many places where selector names a value.
var ranges = selector.Of

func plural(n int, one, many string) string {
	if n == 1 {
		return one
	}
	return many
}
