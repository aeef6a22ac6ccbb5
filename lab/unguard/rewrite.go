package main

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A cut is one change to a function that takes a guard away.
type cut struct {
	// in is the package's folder and the function, as in "internal/ai/gate Gate.leave".
	in string
	// at is an expression or a statement in it, all of whose occurrences are cut.
	// If it is empty, the function begins with the statements of with instead.
	at, with string
}

// switches goes into each package that is cut.
const switches = `package %s
import ("fmt"; "os"; "strings"; "sync")
func unguarded(name string) bool { return strings.Contains(os.Getenv(%q), " "+name+" ") }
func unguardedOr[T any](name string, kept, cut T) T { if unguarded(name) { return cut }; return kept }
func unguardedText(v any) string { return fmt.Sprint(v) }
var unguardedValues sync.Map
func unguardedShared[T any](v T) T { kept, _ := unguardedValues.LoadOrStore(0, v); return kept.(T) }
`

// source is a file, with what is to be inserted where. No line moves.
type source struct {
	text    []byte
	base    token.Pos
	syntax  *ast.File
	inserts []insert
}

type insert struct {
	at   int
	text string
	// rank orders those at one place, so that cuts nest.
	rank int
}

// rewrite returns the text of each file that differs when the guards can be switched off.
func rewrite(guards map[string][]cut) (map[string][]byte, error) {
	packages := map[string]map[string]*source{}
	var faults []error
	for _, name := range slices.Sorted(maps.Keys(guards)) {
		for _, c := range guards[name] {
			dir, function, _ := strings.Cut(c.in, " ")
			var err error
			if packages[dir] == nil {
				packages[dir], err = load(dir)
			}
			if err = cmp.Or(err, c.apply(name, function, packages[dir])); err != nil {
				faults = append(faults, fmt.Errorf("the guard %s can no longer be cut out of %s: %w; mend lab/unguard/guards.go", name, c.in, err))
			}
		}
	}
	files := map[string][]byte{}
	for dir, sources := range packages {
		for name, s := range sources {
			if len(s.inserts) > 0 {
				files[name] = s.rewritten()
				files[filepath.Join(dir, "unguarded.go")] = fmt.Appendf(nil, switches, s.syntax.Name, offEnv)
			}
		}
	}
	return files, errors.Join(faults...)
}

func load(dir string) (map[string]*source, error) {
	names, err := filepath.Glob(filepath.Join(dir, "*.go"))
	if err != nil {
		return nil, err
	}
	sources := map[string]*source{}
	for _, name := range names {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		s := new(source)
		if s.text, err = os.ReadFile(name); err != nil {
			return nil, err
		}
		if s.syntax, err = parser.ParseFile(token.NewFileSet(), name, s.text, parser.SkipObjectResolution); err != nil {
			return nil, err
		}
		s.base, sources[name] = s.syntax.FileStart, s
	}
	return sources, nil
}

func (c cut) apply(guard, function string, sources map[string]*source) error {
	for _, s := range sources {
		for _, declared := range s.syntax.Decls {
			if f, ok := declared.(*ast.FuncDecl); ok && nameOf(f) == function {
				return c.applyTo(guard, s, f.Body)
			}
		}
	}
	return errors.New("there is no such function")
}

func nameOf(f *ast.FuncDecl) string {
	if f.Recv == nil {
		return f.Name.Name
	}
	receiver := f.Recv.List[0].Type
	if pointer, ok := receiver.(*ast.StarExpr); ok {
		receiver = pointer.X
	}
	return fmt.Sprint(receiver, ".", f.Name)
}

func (c cut) applyTo(guard string, s *source, body *ast.BlockStmt) error {
	with := strings.Join(strings.Fields(c.with), " ")
	if c.at == "" {
		s.inserts = append(s.inserts, insert{at: int(body.Lbrace-s.base) + 1, text: fmt.Sprintf("if unguarded(%q) { %s };", guard, with)})
		return nil
	}
	before := len(s.inserts)
	ast.Inspect(body, func(n ast.Node) bool {
		if n == nil {
			return false
		}
		from, to := int(n.Pos()-s.base), int(n.End()-s.base)
		if !slices.Equal(strings.Fields(string(s.text[from:to])), strings.Fields(c.at)) {
			return true
		}
		opening, closing := fmt.Sprintf("unguardedOr(%q, ", guard), ", "+with+")"
		if _, ok := n.(ast.Stmt); ok {
			opening, closing = fmt.Sprintf("if unguarded(%q) { %s } else { ", guard, with), " }"
		}
		s.inserts = append(s.inserts, insert{from, opening, -to}, insert{to, closing, -from - len(s.text)})
		return false
	})
	if len(s.inserts) == before {
		return fmt.Errorf("it has no `%s`", c.at)
	}
	return nil
}

func (s *source) rewritten() (text []byte) {
	slices.SortStableFunc(s.inserts, func(a, b insert) int { return cmp.Or(a.at-b.at, a.rank-b.rank) })
	done := 0
	for _, in := range s.inserts {
		text, done = append(append(text, s.text[done:in.at]...), in.text...), in.at
	}
	return append(text, s.text[done:]...)
}
