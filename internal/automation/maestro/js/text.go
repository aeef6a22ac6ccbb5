package js

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/superfarm/superfarm/internal/automation/maestro/fake"
	"github.com/superfarm/superfarm/internal/platform/suggest"
)

// Part is a piece of a flow's text: as it stands, or the inside of a ${…}.
type Part struct {
	Text   string
	Script bool
}

// placeholder is Maestro's rule: a script ends at the last } before the next $.
var placeholder = regexp.MustCompile(`\\?\$\{[^$]*}`)

// Split finds the scripts in a text. \${…} is no script, and loses its backslash.
func Split(text string) (parts []Part) {
	done := 0
	for _, at := range placeholder.FindAllStringIndex(text, -1) {
		if at[0] > done {
			parts = append(parts, Part{Text: text[done:at[0]]})
		}
		if text[at[0]] == '\\' {
			parts = append(parts, Part{Text: text[at[0]+1 : at[1]]})
		} else {
			parts = append(parts, Part{Text: text[at[0]+2 : at[1]-1], Script: true})
		}
		done = at[1]
	}
	if done < len(text) {
		parts = append(parts, Part{Text: text[done:]})
	}
	return parts
}

// Lack is something that Maestro gives a script, and the sandbox does not.
type Lack struct {
	Line, Column int
	What, Why    string
}

const quoted = `"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'`

var (
	// telling finds comments and strings only to pass over them.
	telling = regexp.MustCompile(`//.*|(?s:/\*.*?\*/)|` + quoted + `|` +
		`\bfaker\s*\.\s*(\w+)\s*\((?:\s*\)\s*\.\s*(\w+)|\s*["'\x60](.*))?|\bfilePath\b`)
	fakerCall = regexp.MustCompile(`#\{(\w+\.\w+)`)
)

// Lacks finds the first such thing in a script. It goes by the look of the text,
// as only the sandbox parses scripts; what it misses fails when it is reached.
func Lacks(source string) (Lack, bool) {
	if !strings.Contains(source, "faker") && !strings.Contains(source, "multipartForm") {
		return Lack{}, false
	}
	uploads := strings.Contains(source, "multipartForm")
	for _, at := range telling.FindAllStringSubmatchIndex(source, -1) {
		group := func(i int) string { return source[max(at[2*i], 0):max(at[2*i+1], 0)] }
		var lack Lack
		switch {
		case uploads && strings.Trim(group(0), `"'`) == "filePath":
			lack.What, lack.Why = "a filePath in a multipartForm", "scripts read no files; send the content as a field"
		case group(1) == "expression":
			for _, call := range fakerCall.FindAllStringSubmatch(group(3), -1) {
				if lack = fakerLack(call[1]); lack.What != "" {
					break
				}
			}
		case group(1) != "":
			lack = fakerLack(strings.TrimSuffix(group(1)+"."+group(2), "."))
		}
		if lack.What != "" {
			before := source[:at[0]]
			lack.Line = strings.Count(before, "\n") + 1
			lack.Column = utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1
			return lack, true
		}
	}
	return Lack{}, false
}

// fakerKind returns package fake's name for a call, which an expression may write as Name.first_name.
func fakerKind(call string) string {
	call = strings.ReplaceAll(call, "_", "")
	for _, kind := range fake.Kinds() {
		if strings.EqualFold(kind, call) {
			return kind
		}
	}
	return ""
}

// fakerLack takes a provider, with its method if the script names that at once.
func fakerLack(call string) Lack {
	if fakerKind(call) != "" || slices.ContainsFunc(fake.Kinds(), func(kind string) bool { return strings.HasPrefix(kind, call+".") }) {
		return Lack{}
	}
	return Lack{What: "faker's " + call, Why: "faker has only the calls that docs/maestro.md lists" + suggest.Hint(call, fake.Kinds())}
}

var word = regexp.MustCompile(quoted + `|[A-Za-z_]\w*`)

// Names returns the variables and properties that a script mentions.
func Names(script string) []string {
	return slices.DeleteFunc(word.FindAllString(script, -1), func(w string) bool { return w[0] == '"' || w[0] == '\'' })
}
