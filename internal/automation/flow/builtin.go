package flow

import (
	"embed"
	"io/fs"
	"strings"
)

//go:embed examples/*.yaml
var examples embed.FS

// Builtin returns the text of a flow that ships in the program, such as "examples/add-note".
func Builtin(name string) (text []byte, ok bool) {
	text, err := examples.ReadFile(name + ".yaml")
	return text, err == nil
}

// Builtins returns the names that Builtin takes, sorted.
func Builtins() []string {
	names, _ := fs.Glob(examples, "examples/*.yaml") // fails only on a malformed pattern
	for i, name := range names {
		names[i] = strings.TrimSuffix(name, ".yaml")
	}
	return names
}
