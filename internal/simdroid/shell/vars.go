package shell

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"
)

type variable struct {
	value                   string
	set, exported, readOnly bool
}

// errReadOnly is the one error that ends mksh with 2.
var errReadOnly = errors.New("read-only")

// entryCost is what a variable or a field takes besides its text.
const entryCost = 96

func (v variable) cost(name string) int {
	if v == (variable{}) {
		return 0
	}
	return entryCost + len(name) + len(v.value)
}

// store replaces a variable; the zero value removes it.
func (sh *shell) store(name string, v variable) error {
	if err := sh.Reserve(v.cost(name) - sh.vars[name].cost(name)); err != nil {
		return err
	}
	if v == (variable{}) {
		delete(sh.vars, name)
	} else {
		// Copies, so that a short string cannot keep a long one alive unpaid.
		v.value = strings.Clone(v.value)
		sh.vars[strings.Clone(name)] = v
	}
	return nil
}

func (sh *shell) assign(name, value string) error {
	v := sh.vars[name]
	if v.readOnly {
		return fmt.Errorf("%w: %s", errReadOnly, name)
	}
	v.value, v.set, v.exported = value, true, v.exported || sh.options["a"]
	return sh.store(name, v)
}

// hide notes a variable's value in saved, for restore.
func (sh *shell) hide(saved map[string]variable, name string) error {
	if _, ok := saved[name]; ok {
		return nil
	}
	if err := sh.Reserve(entryCost + len(name) + sh.vars[name].cost(name)); err != nil {
		return err
	}
	saved[strings.Clone(name)] = sh.vars[name]
	return nil
}

func (sh *shell) restore(saved map[string]variable) {
	for name, v := range saved {
		// Refunds cannot fail, and v is still paid for.
		_, _ = sh.store(name, variable{}), sh.Reserve(-entryCost-len(name))
		if v != (variable{}) {
			sh.vars[name] = v
		}
	}
}

func (sh *shell) assignment(ctx context.Context, a *syntax.Assign, export bool) error {
	if a.Array != nil || a.Index != nil {
		return unsupported("arrays")
	}
	name := a.Name.Value
	value, err := sh.literal(ctx, a.Value)
	if err != nil {
		return err
	}
	if a.Append {
		value = sh.vars[name].value + value
	}
	if err := sh.assign(name, value); err != nil {
		return err
	}
	v := sh.vars[name]
	v.exported = v.exported || export
	sh.vars[name] = v
	return nil
}

// declare runs export, readonly, local and typeset.
func (sh *shell) declare(ctx context.Context, c *syntax.DeclClause) error {
	kind := c.Variant.Value
	if len(c.Args) == 0 && kind == "export" {
		sh.export()
		for _, name := range slices.Sorted(maps.Keys(sh.Env)) {
			fmt.Fprintln(sh.fd(ctx, 1), name)
		}
	}
	for _, a := range c.Args {
		value, err := sh.literal(ctx, a.Value)
		if err != nil {
			return err
		}
		var name string
		assigns := !a.Naked
		switch {
		case a.Array != nil || a.Index != nil:
			return unsupported("arrays")
		case a.Name != nil:
			name = a.Name.Value
		case strings.HasPrefix(value, "-"):
			continue
		default:
			name, value, assigns = strings.Cut(value, "=")
		}
		if !syntax.ValidName(name) {
			return fmt.Errorf("%s: %s: is not an identifier", kind, name)
		}
		if (kind == "local" || kind == "typeset") && sh.locals != nil {
			if err := sh.hide(sh.locals, name); err != nil {
				return err
			}
			assigns = true
		}
		if assigns {
			if err := sh.assign(name, value); err != nil {
				return err
			}
		}
		v := sh.vars[name]
		v.exported, v.readOnly = v.exported || kind == "export", v.readOnly || kind == "readonly"
		if err := sh.store(name, v); err != nil {
			return err
		}
	}
	sh.status = 0
	return nil
}

// export makes the environment that the next program gets.
func (sh *shell) export() {
	sh.Env = map[string]string{}
	for name, v := range sh.vars {
		if v.exported && v.set {
			sh.Env[name] = v.value
		}
	}
}

// lookup returns a variable or a special parameter.
func (sh *shell) lookup(name string) (value string, set bool) {
	switch name {
	case "?":
		return strconv.Itoa(sh.status), true
	case "$":
		return strconv.Itoa(sh.pid), true
	case "!":
		return strconv.Itoa(sh.lastJob), sh.lastJob != 0
	case "#":
		return strconv.Itoa(len(sh.params)), true
	case "0":
		return sh.name, true
	case "@", "*":
		ifs := sh.separators()
		return strings.Join(sh.params, ifs[:min(len(ifs), 1)]), len(sh.params) > 0
	case "RANDOM":
		return strconv.Itoa(rand.IntN(32768)), true
	case "EPOCHREALTIME":
		return fmt.Sprintf("%.6f", float64(time.Now().UnixMicro())/1e6), true
	}
	if n, err := strconv.Atoi(name); err == nil && n >= 1 && n <= len(sh.params) {
		return sh.params[n-1], true
	}
	return sh.vars[name].value, sh.vars[name].set
}

func (sh *shell) separators() string {
	if ifs := sh.vars["IFS"]; ifs.set {
		return ifs.value[:min(len(ifs.value), 64)]
	}
	return " \t\n"
}
