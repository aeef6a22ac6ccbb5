package internal_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/superfarm/superfarm/internal/platform/config"
)

// inert has the settings and the fields of an Android that nothing reads on purpose.
var inert = map[string]string{
	"version":                 "its range refuses a newer file, and there is no older one",
	"automation.human_jitter": "it would only make input look like a person's",
	"an Android's notes":      "they are for people, and are stored and shown with the rest",
}

// onlookers read a value only to check it or copy it, which gives it no effect.
var onlookers = []string{"internal/farm/spec.go", "internal/backup/safemode.go"}

// reading type-checks a tree's own packages, and notes the fields that they read.
// What they import from outside is unknown, which is quick and loses few types.
type reading struct {
	t        *testing.T
	tree     fs.FS
	files    *token.FileSet
	packages map[string]*types.Package
	read     map[types.Object]bool
}

func (r *reading) Import(name string) (*types.Package, error) {
	dir, ours := strings.CutPrefix(name, module)
	if !ours {
		return nil, fs.ErrNotExist
	}
	if pkg := r.packages[dir]; pkg != nil {
		return pkg, nil
	}
	names, _ := fs.Glob(r.tree, dir+"/*.go") // the pattern is sound
	var files []*ast.File
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		source, err := fs.ReadFile(r.tree, name)
		if err != nil {
			r.t.Fatal(err)
		}
		file, err := parser.ParseFile(r.files, name, source, parser.SkipObjectResolution)
		if err != nil {
			r.t.Fatal(err)
		}
		files = append(files, file)
	}
	info := &types.Info{Uses: map[*ast.Ident]types.Object{}}
	r.packages[dir], _ = (&types.Config{Importer: r, Error: func(error) {}}).Check(name, r.files, files, info) // the unknown imports are errors
	for _, file := range files {
		if !slices.Contains(onlookers, r.files.File(file.Pos()).Name()) {
			r.note(file, info)
		}
	}
	return r.packages[dir], nil
}

func (r *reading) note(file *ast.File, info *types.Info) {
	var assigned []ast.Expr
	ast.Inspect(file, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.AssignStmt:
			assigned = n.Lhs
		case *ast.SelectorExpr:
			if !slices.Contains(assigned, ast.Expr(n)) {
				r.read[info.Uses[n.Sel]] = true
			}
		}
		return true
	})
}

// unread returns the keys of the fields at or below a type that nothing reads.
func (r *reading) unread(prefix string, typ types.Type) (keys []string) {
	if table, ok := typ.(*types.Map); ok {
		return r.unread(prefix+"<name>.", table.Elem())
	}
	group, ok := typ.Underlying().(*types.Struct)
	for i := 0; ok && i < group.NumFields(); i++ {
		name, _, _ := strings.Cut(reflect.StructTag(group.Tag(i)).Get("json"), ",")
		if field := group.Field(i); r.read[field] {
			keys = append(keys, r.unread(prefix+name+".", field.Type())...)
		} else {
			keys = append(keys, prefix+name)
		}
	}
	return keys
}

// unreadChoices returns the settings, and the fields of an Android, that the product in a tree never reads.
func unreadChoices(t *testing.T, tree fs.FS) []string {
	r := &reading{t: t, tree: tree, files: token.NewFileSet(), packages: map[string]*types.Package{}, read: map[types.Object]bool{}}
	for dir := range imports(t, tree) {
		if !supportsTests(dir) {
			_, _ = r.Import(module + dir) // it fails only for others' packages
		}
	}
	return slices.Concat(
		r.unread("", r.packages["internal/platform/config"].Scope().Lookup("Config").Type()),
		r.unread("an Android's ", r.packages["api"].Scope().Lookup("Spec").Type()),
	)
}

func TestEverySettingIsRead(t *testing.T) {
	unread := unreadChoices(t, os.DirFS(".."))
	for _, key := range unread {
		if inert[key] == "" {
			t.Errorf("nothing reads %s: make it work, or give it a note in its tags and a reason in inert", key)
		}
	}
	for key := range inert {
		if !slices.Contains(unread, key) {
			t.Errorf("%s is read now, or gone: take it out of inert", key)
		}
	}
	// Whoever sets one is told, and the reference lists it apart.
	for _, s := range config.Settings() {
		idle := inert[s.Key] != "" && s.Key != "version"
		if s.Active == idle || idle && !strings.Contains(config.Remark(s.Key), "is unused") {
			t.Errorf("%s: its tags say that active is %v, and its remark is %q", s.Key, s.Active, config.Remark(s.Key))
		}
	}
}

func TestAnUnreadSettingIsCaught(t *testing.T) {
	tree := fstest.MapFS{}
	for name, source := range map[string]string{
		"api/a.go": `type Spec struct{ Width int 'json:"width"'; Checked int 'json:"checked,omitempty"' }`,
		"internal/platform/config/a.go": `type Config struct{ A A 'json:"a"'; Bs map[string]B 'json:"bs"' }
			type A struct{ Binary string 'json:"binary"'; Tested int 'json:"tested"'; Written int 'json:"written"' }
			type B struct{ Binary string 'json:"binary"' }`,
		"internal/farm/a.go":      `func f(c config.Config, s api.Spec) { c.A.Written = s.Width; unknown.Use(c.A.Binary, c.Bs) }`,
		"internal/farm/a_test.go": `func g(c config.Config) int { return c.A.Tested }`,
		"internal/farm/spec.go":   `func h(s api.Spec) int { return s.Checked }`,
	} {
		head := "package " + path.Base(path.Dir(name)) + ";"
		if strings.HasPrefix(name, "internal/farm") {
			head += fmt.Sprintf(`import (%q; %q; "example.com/unknown");`, module+"api", module+"internal/platform/config")
		}
		tree[name] = &fstest.MapFile{Data: []byte(head + strings.ReplaceAll(source, "'", "`"))}
	}
	if got, want := unreadChoices(t, tree), []string{"a.tested", "a.written", "bs.<name>.binary", "an Android's checked"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
