package shell

import (
	"context"
	"errors"
	"io"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// quoting says where the text of a word stands.
type quoting int

const (
	bare      quoting = iota
	inDefault         // the unquoted word of ${name:-word}
	inQuotes
	inDocument
	verbatim
)

// special lists the characters that later stages give a meaning to.
const special = `\*?[]{},!^-`

// expander turns words into fields. Until the last stage a field is a pattern,
// in which a backslash protects each special character that was quoted.
type expander struct {
	sh      *shell
	splits  bool
	fields  []string
	field   strings.Builder
	started bool // the field exists, even if empty
}

// add appends text to the field, protecting the characters in protect.
func (e *expander) add(text, protect string) error {
	if err := e.sh.scratch.take(2 * len(text)); err != nil {
		return err
	}
	e.started = true
	for i := range len(text) {
		if strings.IndexByte(protect, text[i]) >= 0 {
			e.field.WriteByte('\\')
		}
		e.field.WriteByte(text[i])
	}
	return nil
}

func (e *expander) endField() error {
	if !e.started {
		return nil
	}
	e.fields, e.started = append(e.fields, e.field.String()), false
	e.field.Reset()
	return e.sh.scratch.take(entryCost)
}

// result appends what a substitution gave, splitting it if it is not quoted.
func (e *expander) result(text string, q quoting) error {
	if q >= inQuotes {
		return e.add(text, special)
	}
	ifs := e.sh.separators()
	afterSpace := false
	for text != "" {
		i := strings.IndexAny(text, ifs)
		if i < 0 || !e.splits {
			return e.add(text, `\{},`)
		}
		space := strings.IndexByte(" \t\n", text[i]) >= 0
		if i > 0 || !space && !afterSpace {
			if err := e.add(text[:i], `\{},`); err != nil {
				return err
			}
		}
		afterSpace = space && (afterSpace || e.started)
		if err := e.endField(); err != nil {
			return err
		}
		text = text[i+1:]
	}
	return nil
}

func (e *expander) word(ctx context.Context, w *syntax.Word, q quoting) error {
	if w == nil {
		return nil
	}
	parts := w.Parts
	if lit, ok := parts[0].(*syntax.Lit); ok && q < inQuotes {
		// Android has no user database, so ~name stays as it is.
		if rest, ok := strings.CutPrefix(lit.Value, "~"); ok && (strings.HasPrefix(rest, "/") || rest == "" && len(parts) == 1) {
			parts = append([]syntax.WordPart{&syntax.SglQuoted{Value: e.sh.vars["HOME"].value}, &syntax.Lit{Value: rest}}, parts[1:]...)
		}
	}
	return e.parts(ctx, parts, q)
}

func (e *expander) parts(ctx context.Context, parts []syntax.WordPart, q quoting) error {
	if err := e.sh.enter(ctx); err != nil {
		return err
	}
	defer e.sh.leave()
	for _, part := range parts {
		if err := e.part(ctx, part, q); err != nil {
			return err
		}
	}
	return nil
}

func (e *expander) part(ctx context.Context, part syntax.WordPart, q quoting) error {
	switch p := part.(type) {
	case *syntax.Lit:
		return e.text(p.Value, q)
	case *syntax.SglQuoted:
		if p.Dollar {
			text, _ := Unbackslash(p.Value)
			return e.add(text, special)
		}
		return e.add(p.Value, special)
	case *syntax.DblQuoted:
		e.started = e.started || len(p.Parts) == 0
		return e.parts(ctx, p.Parts, inQuotes)
	case *syntax.ParamExp:
		return e.parameter(ctx, p, q)
	case *syntax.ArithmExp:
		n, err := e.sh.arithmetic(ctx, p.X)
		if err != nil {
			return err
		}
		return e.result(strconv.Itoa(int(n)), q)
	case *syntax.CmdSubst:
		text, err := e.sh.capture(ctx, p.Stmts)
		if err != nil {
			return err
		}
		return e.result(text, q)
	}
	return unsupported("such expansion")
}

// text appends a script's own text, in which backslashes quote.
func (e *expander) text(text string, q quoting) error {
	protect, quotable := special, "$`\\"
	switch q {
	case verbatim:
		return e.add(text, special)
	case inQuotes:
		quotable += `"`
	case bare, inDefault:
		protect = ""
	}
	for text != "" {
		before, after, found := strings.Cut(text, `\`)
		var err error
		if q == inDefault {
			err = e.result(before, q)
		} else {
			err = e.add(before, protect)
		}
		if err != nil || !found {
			return err
		}
		quoted := `\`
		if after != "" && (q < inQuotes || strings.IndexByte(quotable, after[0]) >= 0) {
			quoted, after = after[:1], after[1:]
		}
		if err := e.add(quoted, special); err != nil {
			return err
		}
		text = after
	}
	return nil
}

// capture runs a command substitution.
func (sh *shell) capture(ctx context.Context, stmts []*syntax.Stmt) (string, error) {
	r, w := newPipe()
	defer r.release()
	j, err := sh.fork(ctx, nil, w, func(ctx context.Context, sub *shell) error {
		if len(stmts) == 1 && stmts[0].Cmd == nil && len(stmts[0].Redirs) == 1 && stmts[0].Redirs[0].Op == syntax.RdrIn {
			return sub.redirected(ctx, stmts[0].Redirs, func() error { return sub.command(ctx, []string{"/system/bin/cat"}) })
		}
		return sub.list(ctx, stmts)
	})
	if err != nil {
		return "", err
	}
	var out strings.Builder
	for buf := make([]byte, 4096); ; {
		n, err := r.read(ctx, buf)
		if errors.Is(err, io.EOF) {
			break
		}
		if err := errors.Join(err, sh.scratch.take(2*n)); err != nil {
			return "", err
		}
		out.Write(buf[:n])
	}
	sh.status, sh.substituted = j.wait(ctx), true
	return strings.TrimRight(strings.ReplaceAll(out.String(), "\x00", ""), "\n"), nil
}

// pattern expands a word to a single pattern.
func (sh *shell) pattern(ctx context.Context, w *syntax.Word) (string, error) {
	e := &expander{sh: sh}
	err := e.word(ctx, w, bare)
	return e.field.String(), err
}

// literal expands a word to a single string.
func (sh *shell) literal(ctx context.Context, w *syntax.Word) (string, error) {
	pattern, err := sh.pattern(ctx, w)
	return unescape(pattern), err
}

// fields expands the words of a command.
func (sh *shell) fields(ctx context.Context, words []*syntax.Word) ([]string, error) {
	e := &expander{sh: sh, splits: true}
	for _, w := range words {
		if err := e.word(ctx, w, bare); err != nil {
			return nil, err
		}
		if err := e.endField(); err != nil {
			return nil, err
		}
	}
	var fields []string
	for _, field := range e.fields {
		patterns, err := sh.braces(ctx, field)
		if err != nil {
			return nil, err
		}
		for _, pattern := range patterns {
			names, err := sh.glob(ctx, pattern)
			if err != nil {
				return nil, err
			}
			fields = append(fields, names...)
		}
	}
	return fields, nil
}

func unescape(pattern string) string {
	if !strings.Contains(pattern, `\`) {
		return pattern
	}
	var b strings.Builder
	for i := 0; i < len(pattern); i++ {
		if pattern[i] == '\\' && i+1 < len(pattern) {
			i++
		}
		b.WriteByte(pattern[i])
	}
	return b.String()
}
