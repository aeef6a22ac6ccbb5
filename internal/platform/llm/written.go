package llm

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// What the templates of well-known models put around a call.
	callMark = regexp.MustCompile(`<\|?(?:tool_calls?|function_call|python_tag)\|?>|\[TOOL_CALLS\]|<function=[\w.-]+|<invoke name=`)
	// "name": "tap", and its like.
	callField     = regexp.MustCompile(`["'](?:name|tool|tool_name|function|action)["']\s*:\s*["'](?:functions\.)?([\w-]+)["']`)
	argumentField = regexp.MustCompile(`["'](?:arguments|parameters)["']\s*:`)
	// tap(x=1) or tap {"x": 1}, alone on its line.
	callLine = regexp.MustCompile("(?m)^[\\s`\\[]*(\\w+) ?(?:\\(.*\\)|\\{.*\\})[\\s`\\];]*$")
)

// WrittenCall returns the part of an answer that shows it to be a call of a tool
// written out as text, or "". Such text is no call: it may be a quotation.
func WrittenCall(text string, tools []Tool) string {
	known := func(name string) bool { return slices.ContainsFunc(tools, func(t Tool) bool { return t.Name == name }) }
	hasArguments := argumentField.MatchString(text)
	for _, m := range callField.FindAllStringSubmatch(text, -1) {
		if hasArguments || known(m[1]) {
			return m[0]
		}
	}
	for _, m := range callLine.FindAllStringSubmatch(text, -1) {
		if known(m[1]) {
			return strings.TrimSpace(m[0])
		}
	}
	return callMark.FindString(text)
}
