package gate

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/ai/tool"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/config"
)

// forbidden says which of ai.deny_rules refuses a prepared call, if one does.
func (g *Gate) forbidden(cfg *config.AI, s step) *refusal {
	for _, name := range slices.Sorted(maps.Keys(cfg.DenyRules)) {
		if rule := cfg.DenyRules[name]; g.matches(rule, s) {
			if rule.Package != "" && s.App == tool.AnyApp {
				return refuse(why{"rule " + name, whyDeny.status}, "The owner's rule %q forbids some apps, and this could open any. Name the app as package.", name)
			}
			return refuse(why{"rule " + name, whyDeny.status}, "The owner's rule %q forbids this call: %s. Do not try to reach the same end another way; tell the user.",
				name, strings.TrimSuffix(cmp.Or(rule.Reason, "no reason is given"), "."))
		}
	}
	return nil
}

// matches reports whether every condition of a rule holds. One that cannot be judged holds.
func (g *Gate) matches(rule config.DenyRule, s step) bool {
	if !globs(rule.Tool, s.tool.Name) {
		return false
	}
	arguments, _ := decode(s.Arguments).(map[string]any)
	for name, pattern := range rule.Arguments {
		if expression, err := regexp.Compile("(?is)" + string(pattern)); err == nil && !slices.ContainsFunc(spellings(arguments[name]), expression.MatchString) {
			return false
		}
	}
	reached := slices.Concat(s.Packages, s.within, spellings(arguments["package"]), strings.Fields(s.App))
	if rule.Package != "" && s.App != tool.AnyApp && !slices.ContainsFunc(reached, func(pkg string) bool { return globs(rule.Package, pkg) }) {
		return false
	}
	return rule.Androids == "" || g.touches(rule.Androids, s)
}

// touches reports whether a call works on any Android that a selector picks now.
func (g *Gate) touches(selector string, s step) bool {
	picked, err := g.opts.Farm.List(auth.Daemon(), selector)
	for _, android := range picked {
		if _, ok := s.Androids[android.ID]; ok {
			return true
		}
	}
	return err != nil
}

// guardsPackages reports whether a rule could refuse a tool for the app that it reaches.
func guardsPackages(cfg *config.AI, name string) bool {
	for _, rule := range cfg.DenyRules {
		if rule.Package != "" && globs(rule.Tool, name) {
			return true
		}
	}
	return false
}

func globs(pattern, name string) bool {
	matched, err := path.Match(strings.ToLower(cmp.Or(pattern, "*")), strings.ToLower(name))
	return matched || err != nil
}

// spellings returns the texts that a pattern is tried on: a list's items and
// all of them joined by spaces, a map's name=value pairs, or the value itself.
func spellings(value any) (texts []string) {
	switch value := value.(type) {
	case nil:
		return nil
	case string:
		return []string{value}
	case []any:
		for _, item := range value {
			texts = append(texts, strings.Join(spellings(item), " "))
		}
		return append(texts, strings.Join(texts, " "))
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			texts = append(texts, name+"="+strings.Join(spellings(value[name]), " "))
		}
		return texts
	default:
		return []string{string(tool.Encode(value))}
	}
}

// decode returns nil for what is not JSON.
func decode(raw json.RawMessage) (value any) {
	_ = json.Unmarshal(raw, &value)
	return value
}
