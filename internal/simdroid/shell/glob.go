package shell

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"
)

// maxPattern bounds the cost of a match, and of finding a pair of braces.
const maxPattern = 1024

// compile puts a shell pattern in the %s of a regular expression. A pattern that
// is malformed or too long matches nothing.
func compile(form, pat string, mode pattern.Mode) *regexp.Regexp {
	if len(pat) <= maxPattern {
		if expr, err := pattern.Regexp(pat, mode); err == nil {
			if re, err := regexp.Compile("(?s)" + fmt.Sprintf(form, expr)); err == nil {
				return re
			}
		}
	}
	return regexp.MustCompile(`[^\s\S]`)
}

func (sh *shell) matches(ctx context.Context, text string, w *syntax.Word) (bool, error) {
	pat, err := sh.pattern(ctx, w)
	if err != nil {
		return false, err
	}
	return text == unescape(pat) || pattern.HasMeta(pat, 0) && compile("^(?:%s)$", pat, 0).MatchString(text), nil
}

// braces expands a{b,c}. Like mksh, it knows no ranges.
func (sh *shell) braces(ctx context.Context, field string) ([]string, error) {
	var done []string
	for todo := []string{field}; len(todo) > 0 && ctx.Err() == nil; {
		field, todo = todo[len(todo)-1], todo[:len(todo)-1]
		marks := alternatives(field)
		if marks == nil {
			done = append(done, field)
		}
		for i := len(marks) - 1; i > 0; i-- {
			if err := sh.scratch.take(len(field) + entryCost); err != nil {
				return nil, err
			}
			todo = append(todo, field[:marks[0]]+field[marks[i-1]+1:marks[i]]+field[marks[len(marks)-1]+1:])
		}
	}
	return done, context.Cause(ctx)
}

// alternatives returns where the first {a,b} has its braces and commas.
func alternatives(field string) []int {
	var open [][]int
	var first []int
	for i := 0; i < len(field) && len(open) < maxPattern; i++ {
		switch top := len(open) - 1; {
		case field[i] == '\\':
			i++
		case field[i] == '{':
			open = append(open, []int{i})
		case field[i] == ',' && top >= 0:
			open[top] = append(open[top], i)
		case field[i] == '}' && top >= 0:
			if marks := open[top]; len(marks) > 1 && (first == nil || marks[0] < first[0]) {
				first = slices.Concat(marks, []int{i})
			}
			open = open[:top]
		}
	}
	return first
}

// glob returns the files that a pattern names, or else the pattern's text.
func (sh *shell) glob(ctx context.Context, pat string) ([]string, error) {
	if sh.options["f"] || len(pat) > maxPattern || !pattern.HasMeta(pat, 0) {
		return []string{unescape(pat)}, nil
	}
	found := []string{""}
	for elem := range strings.SplitAfterSeq(pat, "/") {
		name := strings.TrimSuffix(elem, "/")
		if !pattern.HasMeta(name, 0) {
			if err := sh.scratch.take(len(found) * len(elem)); err != nil {
				return nil, err
			}
			for i := range found {
				found[i] += unescape(elem)
			}
			continue
		}
		re, dirs := compile("^(?:%s)$", name, 0), found
		found = nil
		for _, dir := range dirs {
			if ctx.Err() != nil {
				return nil, context.Cause(ctx)
			}
			entries, _ := sh.System.FS.ReadDir(sh.UID, sh.Abs(dir+"."))
			for _, entry := range entries {
				if base := entry.Name(); re.MatchString(base) && (base[0] != '.' || name[0] == '.') {
					if err := sh.scratch.take(len(dir) + len(base) + entryCost); err != nil {
						return nil, err
					}
					found = append(found, dir+base+elem[len(name):])
				}
			}
		}
	}
	found = slices.DeleteFunc(found, func(name string) bool {
		_, err := sh.System.FS.Lstat(sh.UID, sh.Abs(name))
		return err != nil
	})
	if len(found) == 0 {
		return []string{unescape(pat)}, nil
	}
	return found, nil
}
