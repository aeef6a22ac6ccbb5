package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"
)

// parameter expands $name and ${name...}.
func (e *expander) parameter(ctx context.Context, p *syntax.ParamExp, q quoting) error {
	if p.Param == nil || p.Index != nil || p.Excl || p.Width || p.Names != 0 {
		return unsupported("arrays or name references")
	}
	sh, name := e.sh, p.Param.Value
	all := name == "@" || name == "*"
	value, set := sh.lookup(name)
	var err error
	switch {
	case p.Exp != nil:
		return e.operator(ctx, p, q)
	case !set && !all && sh.options["u"]:
		return fmt.Errorf("%s: parameter not set", name)
	case p.Length && all:
		value = strconv.Itoa(len(sh.params))
	case p.Length:
		value = strconv.Itoa(len(value))
	case p.Slice != nil:
		value, err = sh.slice(ctx, value, p.Slice)
	case p.Repl != nil:
		value, err = sh.replace(ctx, value, p.Repl)
	case all && e.splits && (name == "@" || q < inQuotes):
		return e.parameters(q)
	}
	if err != nil {
		return err
	}
	return e.result(value, q)
}

// parameters expands $@ to a field for each parameter.
func (e *expander) parameters(q quoting) error {
	for i, param := range e.sh.params {
		if i > 0 {
			if err := e.endField(); err != nil {
				return err
			}
		}
		if err := e.result(param, q); err != nil {
			return err
		}
	}
	return nil
}

// operator expands ${name-word}, ${name#pattern} and their kin.
func (e *expander) operator(ctx context.Context, p *syntax.ParamExp, q quoting) error {
	sh, name := e.sh, p.Param.Value
	value, set := sh.lookup(name)
	op, colon := strings.CutPrefix(p.Exp.Op.String(), ":")
	set = set && (value != "" || !colon)
	var err error
	switch {
	case op == "-" && !set, op == "+" && set:
		e.started = e.started || q >= inQuotes
		return e.word(ctx, p.Exp.Word, max(q, inDefault))
	case op == "=" && !set:
		if value, err = sh.literal(ctx, p.Exp.Word); err == nil {
			err = sh.assign(name, value)
		}
	case op == "?" && !set:
		if value, err = sh.literal(ctx, p.Exp.Word); err == nil {
			err = errors.New(name + ": " + cmp.Or(value, "parameter null or not set"))
		}
	case op[0] == '#' || op[0] == '%':
		value, err = sh.trim(ctx, value, op, p.Exp.Word)
	case !strings.ContainsAny(op, "-+=?"):
		err = unsupported("such expansion")
	}
	if err != nil {
		return err
	}
	return e.result(value, q)
}

func (sh *shell) trim(ctx context.Context, value, op string, w *syntax.Word) (string, error) {
	pat, err := sh.pattern(ctx, w)
	if err != nil {
		return "", err
	}
	// The group is what remains.
	form, mode := `^(?:%s)(.*)$`, pattern.Mode(0)
	switch op {
	case "#":
		mode = pattern.Shortest
	case "%":
		form = `^(.*)(?:%s)$`
	case "%%":
		form = `^(.*?)(?:%s)$`
	}
	if m := compile(form, pat, mode).FindStringSubmatch(value); m != nil {
		return m[1], nil
	}
	return value, nil
}

func (sh *shell) replace(ctx context.Context, value string, r *syntax.Replace) (string, error) {
	pat, err := sh.pattern(ctx, r.Orig)
	if err != nil || pat == "" {
		return value, err
	}
	with, err := sh.literal(ctx, r.With)
	if err != nil {
		return "", err
	}
	var b strings.Builder
	for re, again := compile("%s", pat, 0), true; again && ctx.Err() == nil; again = r.All {
		m := re.FindStringIndex(value)
		if m == nil || m[1] == 0 {
			break
		}
		if err := sh.scratch.take(2 * len(with)); err != nil {
			return "", err
		}
		b.WriteString(value[:m[0]] + with)
		value = value[m[1]:]
	}
	return b.String() + value, nil
}

func (sh *shell) slice(ctx context.Context, value string, s *syntax.Slice) (string, error) {
	index := func(expr syntax.ArithmExpr) (int, error) {
		n, err := sh.arithmetic(ctx, expr)
		if n < 0 {
			return max(len(value)+int(n), 0), err
		}
		return min(int(n), len(value)), err
	}
	from, err := index(s.Offset)
	if value = value[from:]; err != nil || s.Length == nil {
		return value, err
	}
	to, err := index(s.Length)
	return value[:to], err
}
