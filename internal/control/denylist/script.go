package denylist

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// script traces a text for the shell.
func (t *tracer) script(text, input string) (output string) {
	if t.gaveUp = t.gaveUp || len(text) > maxBytes; !t.spend(len(text)) {
		return ""
	}
	for _, dialect := range []syntax.LangVariant{syntax.LangMirBSDKorn, syntax.LangBash} {
		if file, err := syntax.NewParser(syntax.Variant(dialect)).Parse(strings.NewReader(text), ""); err == nil {
			return t.statements(file.Stmts, input)
		}
	}
	// A shell runs what comes before a mistake, and may not think it one.
	for command := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune("\n;&|()`", r) }) {
		t.run(strings.Fields(strings.NewReplacer(`"`, "", "'", "", `\`, "").Replace(command)), "")
	}
	return unknown
}

func (t *tracer) statements(statements []*syntax.Stmt, input string) string {
	var outputs []string
	for _, s := range statements {
		outputs = append(outputs, t.statement(s, input))
	}
	return strings.Join(outputs, "\n")
}

func (t *tracer) statement(s *syntax.Stmt, input string) (output string) {
	if !t.spend(len(input)) {
		return ""
	}
	for _, r := range s.Redirs {
		switch target := t.text(r.Word); r.Op {
		case syntax.Hdoc, syntax.DashHdoc:
			input = t.text(r.Hdoc)
		case syntax.WordHdoc:
			input = target
		case syntax.RdrIn, syntax.DplIn:
		default:
			t.calls = append(t.calls, call{redirect, []string{target}, t.dir})
		}
	}
	switch cmd := s.Cmd.(type) {
	case nil:
	case *syntax.CallExpr:
		for _, a := range cmd.Assigns {
			t.inside(a, input)
		}
		return t.run(t.fields(cmd.Args), input)
	case *syntax.BinaryCmd:
		if output = t.statement(cmd.X, input); cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll {
			input = output
		}
		return t.statement(cmd.Y, input)
	case *syntax.Block:
		return t.statements(cmd.Stmts, input)
	case *syntax.Subshell:
		return t.subshell(cmd.Stmts, input)
	case *syntax.ForClause:
		t.loop(cmd, input)
	default:
		t.inside(cmd, input)
	}
	return unknown
}

func (t *tracer) subshell(statements []*syntax.Stmt, input string) string {
	t.depth++
	defer func(dir string) { t.dir, t.depth = dir, t.depth-1 }(t.dir)
	return t.statements(statements, input)
}

func (t *tracer) loop(loop *syntax.ForClause, input string) {
	each, ok := loop.Loop.(*syntax.WordIter)
	if !ok || len(each.Items) == 0 {
		t.inside(loop, input)
		return
	}
	for _, item := range t.fields(each.Items) {
		if !t.spend(int(loop.End().Offset() - loop.DoPos.Offset())) {
			return
		}
		t.vars[each.Name.Value] = item
		t.statements(loop.Do, input)
	}
}

// inside traces the statements and assignments anywhere below a node.
func (t *tracer) inside(node syntax.Node, input string) {
	syntax.Walk(node, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Stmt:
			t.statement(n, input)
			return false
		case *syntax.Assign:
			if n.Name != nil && !n.Naked && n.Array == nil {
				t.vars[n.Name.Value] = t.text(n.Value)
				return false
			}
		}
		return true
	})
}

// fieldBreak marks where a shell splits an unquoted expansion. No argument can hold it.
const fieldBreak = "\x00"

// fields expands words into arguments.
func (t *tracer) fields(words []*syntax.Word) []string {
	var fields []string
	for _, w := range words {
		text := t.expand(w.Parts, false)
		if _, variable := w.Parts[0].(*syntax.ParamExp); text != "" || !variable {
			fields = append(fields, strings.Split(text, fieldBreak)...)
		}
	}
	return fields
}

// text expands a word that is not split.
func (t *tracer) text(w *syntax.Word) string {
	if w == nil {
		return ""
	}
	return strings.ReplaceAll(t.expand(w.Parts, false), fieldBreak, " ")
}

// expand is not package expand's, whose work no caller can bound.
func (t *tracer) expand(parts []syntax.WordPart, quoted bool) string {
	var out strings.Builder
	for _, part := range parts {
		var s string
		switch part := part.(type) {
		case *syntax.Lit:
			s = unescape(part.Value, quoted)
		case *syntax.SglQuoted:
			if s = part.Value; part.Dollar {
				if unquoted, err := strconv.Unquote(`"` + s + `"`); err == nil {
					s = unquoted
				}
			}
		case *syntax.DblQuoted:
			s = t.expand(part.Parts, true)
		default:
			if s = t.substitute(part); !quoted || isAllArguments(part) {
				s = strings.Join(strings.Fields(s), fieldBreak)
			}
		}
		if !t.spend(len(s)) {
			break
		}
		out.WriteString(s)
	}
	return out.String()
}

func isAllArguments(part syntax.WordPart) bool {
	p, ok := part.(*syntax.ParamExp)
	return ok && p.Param != nil && p.Param.Value == "@"
}

func (t *tracer) substitute(part syntax.WordPart) string {
	if c, ok := part.(*syntax.CmdSubst); ok {
		return t.subshell(c.Stmts, "")
	}
	t.inside(part, "")
	if p, ok := part.(*syntax.ParamExp); ok && p.Param != nil && !p.Length && p.Exp == nil && p.Repl == nil && p.Slice == nil {
		if value, ok := t.vars[p.Param.Value]; ok {
			return value
		}
	}
	return unknown
}

// unescape drops the backslashes that a shell does.
func unescape(s string, quoted bool) string {
	var out strings.Builder
	for i := 0; i < len(s); i++ {
		if s[i] == '\\' && i+1 < len(s) && (!quoted || strings.IndexByte("$`\"\\", s[i+1]) >= 0) {
			i++
		}
		out.WriteByte(s[i])
	}
	return out.String()
}
