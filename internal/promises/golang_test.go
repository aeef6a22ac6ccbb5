package promises_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/superfarm/superfarm/lab"
)

// goSurface has all that the packages in some folders of a tree export.
func goSurface(t *testing.T, tree fs.FS, folders ...string) surface {
	s := surface{}
	for _, folder := range folders {
		names, err := fs.Glob(tree, folder+"/*.go")
		lab.Check(t, err)
		for _, name := range names {
			if strings.HasSuffix(name, "_test.go") {
				continue
			}
			source, err := fs.ReadFile(tree, name)
			lab.Check(t, err)
			file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.SkipObjectResolution)
			lab.Check(t, err)
			ast.FileExports(file)
			for _, decl := range file.Decls {
				s.addDecl(folder+".", decl)
			}
		}
	}
	return s
}

func (s surface) addDecl(prefix string, decl ast.Decl) {
	switch d := decl.(type) {
	case *ast.FuncDecl:
		if d.Recv != nil {
			receiver := strings.TrimPrefix(types.ExprString(d.Recv.List[0].Type), "*")
			if !ast.IsExported(receiver) {
				return
			}
			prefix += receiver + "."
		}
		s.add(prefix+d.Name.Name, typeText(d.Type))
	case *ast.GenDecl:
		for _, spec := range d.Specs {
			switch spec := spec.(type) {
			case *ast.TypeSpec:
				s.addType(prefix+spec.Name.Name, spec.Type)
			case *ast.ValueSpec:
				s.addValues(prefix, d.Tok, spec)
			}
		}
	}
}

func (s surface) addType(subject string, expr ast.Expr) {
	record, ok := expr.(*ast.StructType)
	if !ok {
		s.add(subject, typeText(expr))
		return
	}
	s.add(subject, "struct")
	for _, field := range record.Fields.List {
		if field.Names == nil {
			s.add(subject, "embeds "+typeText(field.Type))
		}
		for _, name := range field.Names {
			s.addType(subject+"."+name.Name, field.Type)
			if field.Tag != nil {
				key, _, _ := strings.Cut(reflect.StructTag(strings.Trim(field.Tag.Value, "`")).Get("json"), ",")
				s.add(subject+"."+name.Name, "json "+key)
			}
		}
	}
}

// addValues holds a constant to its value only if that is text: a number is a limit, which may grow.
func (s surface) addValues(prefix string, kind token.Token, spec *ast.ValueSpec) {
	for i, name := range spec.Names {
		s.add(prefix+name.Name, kind.String())
		if spec.Type != nil {
			s.add(prefix+name.Name, typeText(spec.Type))
		}
		if i < len(spec.Values) {
			if text, ok := spec.Values[i].(*ast.BasicLit); ok && text.Kind == token.STRING {
				s.add(prefix+name.Name, "= "+text.Value)
			}
		}
	}
}

// typeText leaves out the names of parameters and results, on which no caller depends.
func typeText(expr ast.Expr) string {
	ast.Inspect(expr, func(node ast.Node) bool {
		if f, ok := node.(*ast.FuncType); ok {
			f.Params, f.Results = unnamed(f.Params), unnamed(f.Results)
		}
		return true
	})
	return types.ExprString(expr)
}

func unnamed(list *ast.FieldList) *ast.FieldList {
	if list == nil {
		return nil
	}
	bare := new(ast.FieldList)
	for _, field := range list.List {
		for range max(1, len(field.Names)) {
			bare.List = append(bare.List, &ast.Field{Type: field.Type})
		}
	}
	return bare
}

func TestAChangedGoPackageIsJudged(t *testing.T) {
	const before = "package p; const Code = \"gone\"; type T struct{ ID int `json:\"id\"`; own bool }; func (*T) Do(a, b int) error"
	of := func(source string) surface { return goSurface(t, fstest.MapFS{"p/p.go": {Data: []byte(source)}}, "p") }
	for _, c := range []struct{ old, now, words string }{
		{"Do(", "Make(", "p.T.Do is gone"},
		{"a, b int", "a, b, c int", `p.T.Do lost "func(int, int) error"`},
		{"ID int", "ID int64", `p.T.ID lost "int"`},
		{`"id"`, `"key"`, `p.T.ID lost "json id"`},
		{`"gone"`, `"lost"`, "p.Code lost"},

		{"a, b int", "x int, y int", ""},
		{"own bool", "More string", ""},
	} {
		wantBreaks(t, of(before), of(strings.Replace(before, c.old, c.now, 1)), c.words)
	}
}
