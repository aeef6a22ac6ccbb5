package yamldoc

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/scanner"
	"github.com/goccy/go-yaml/token"

	"github.com/superfarm/superfarm/internal/platform/textfile"
)

// Limits bounds a document. A zero field means 1 MiB, or 64 levels.
type Limits struct {
	Bytes int
	// Depth is how many lists and mappings may lie one inside another.
	Depth int
}

// Parse reads one document, in any encoding that textfile knows. An empty
// document is a Null node. The error is always an *Error.
func Parse(data []byte, limits Limits) (*Node, error) {
	documents, err := parse(data, limits, false)
	switch {
	case err != nil:
		return nil, err
	case len(documents) == 0:
		return &Node{Line: 1, Column: 1}, nil
	}
	return documents[0], nil
}

func parse(data []byte, limits Limits, foreign bool) (documents []*Node, err error) {
	limit := cmp.Or(limits.Bytes, 1<<20)
	if len(data) > limit {
		return nil, &Error{Message: "the file is too large: the limit is " + humanize.IBytes(uint64(limit))}
	}
	r := reader{source: newSource(string(textfile.Decode(data))), maxDepth: cmp.Or(limits.Depth, 64), foreign: foreign, spare: limit}
	defer func() {
		// The parser follows nil pointers on some malformed input.
		if recover() != nil {
			documents, err = nil, &Error{Line: 1, Column: 1, Message: "this is not valid YAML; check its brackets, quotes and indentation"}
		}
	}()
	documents, err = r.read()
	if err != nil && r.bulleted != nil {
		return nil, r.bulleted
	}
	return documents, err
}

// reader takes a document's structure from the parser, and its text from the source.
type reader struct {
	*source
	maxDepth int
	scalars  map[*token.Token]*Node
	empty    int // keys and list items without a value, so far

	foreign bool
	anchors map[string]*Node
	spare   int // how many more bytes aliases may stand for
}

func (r *reader) read() ([]*Node, error) {
	outline, err := r.outline()
	if err != nil {
		return nil, err
	}
	var s scanner.Scanner
	s.Init(outline)
	// A mistake ends the scan, and is its last token.
	all, _ := s.Scan()
	parts, err := r.split(all)
	if err != nil {
		return nil, err
	}
	r.anchors = map[string]*Node{}
	documents := make([]*Node, len(parts))
	for i, tokens := range parts {
		if documents[i], err = r.document(tokens); err != nil {
			return nil, err
		}
	}
	return documents, nil
}

func (r *reader) document(tokens token.Tokens) (*Node, error) {
	if err := r.vet(tokens); err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if e, ok := errors.AsType[yaml.Error](err); ok && e.GetToken() != nil {
		return nil, r.errorAt(e.GetToken(), "%s", plainWords(e.GetMessage()))
	} else if err != nil {
		return nil, r.errorAt(tokens[0], "%s", plainWords(""))
	}
	return r.convert(file.Docs[0].Body, 1)
}

func (r *reader) convert(n ast.Node, depth int) (*Node, error) {
	switch n := n.(type) {
	case *ast.SequenceNode:
		return r.list(n, depth)
	case *ast.MappingNode:
		return r.mapping(n, depth)
	case *ast.AnchorNode:
		return r.anchor(n, depth)
	case *ast.AliasNode:
		return r.alias(n, depth)
	}
	if scalar, ok := r.scalars[n.GetToken()]; ok {
		return scalar, nil
	}
	if n.Type() != ast.NullType {
		return nil, r.errorAt(n.GetToken(), "%s", plainWords(""))
	}
	return r.nodeAt(n.GetToken(), Null), nil
}

func (r *reader) list(n *ast.SequenceNode, depth int) (*Node, error) {
	if depth > r.maxDepth {
		return nil, r.tooDeep(n.Start)
	}
	list := r.nodeAt(n.Start, List)
	for _, value := range n.Values {
		item, err := r.convert(value, depth+1)
		if err != nil {
			return nil, err
		}
		list.Items = append(list.Items, item)
	}
	return list, nil
}

func (r *reader) mapping(n *ast.MappingNode, depth int) (*Node, error) {
	start := n.Start
	if !n.IsFlowStyle {
		start = n.Values[0].Key.GetToken()
	}
	if depth > r.maxDepth {
		return nil, r.tooDeep(start)
	}
	m := r.nodeAt(start, Map)
	firstLine := make(map[string]int, len(n.Values))
	for _, entry := range n.Values {
		key, ok := r.scalars[entry.Key.GetToken()]
		if !ok {
			return nil, r.errorAt(entry.Key.GetToken(), needsQuotes)
		}
		key.Kind = Scalar
		if line, ok := firstLine[key.Value]; ok && !r.foreign {
			return nil, r.errorAt(entry.Key.GetToken(), "the key %.60q is already on line %d; remove one, or start a new list item with \"- \"", key.Value, line)
		}
		firstLine[key.Value] = key.Line
		value, err := r.convert(entry.Value, depth+1)
		if err != nil {
			return nil, err
		}
		m.Fields = append(m.Fields, Field{key, value})
	}
	if r.foreign {
		return m, merge(m)
	}
	return m, nil
}

func (r *reader) nodeAt(tk *token.Token, kind Kind) *Node {
	return &Node{Kind: kind, Line: r.lineOf(tk), Column: max(tk.Position.Column, 1)}
}

func (r *reader) errorAt(tk *token.Token, format string, args ...any) error {
	return &Error{Line: r.lineOf(tk), Column: max(tk.Position.Column, 1), Message: fmt.Sprintf(format, args...)}
}

func (r *reader) tooDeep(tk *token.Token) error {
	return r.errorAt(tk, "lists and mappings are nested too deeply here: the limit is %d levels", r.maxDepth)
}

const (
	needsQuotes = "a key must be a word; if this is text that starts with { or [, put it in quotes"
	misaligned  = "this does not fit what comes before it; check its indentation, and put text in quotes if it starts with a quote or a bracket"
)

// plainWords rewords a message of the scanner or the parser.
func plainWords(message string) string {
	for _, known := range [][2]string{
		{"single-quoted text", "this ' is never closed; inside single quotes, write '' for an apostrophe"},
		{"double-quoted text", `this " is never closed`},
		{"unexpected document separator", "a quote above this line is never closed"},
		{"escape", badEscape},
		{"surrogate", badEscape},
		{"reserved character", "text that starts with @ or ` must be in quotes"},
		{"invalid header option", "text that starts with | or > must be in quotes"},
		{"mapping value is not allowed", `there is a second ": " here; put text that holds one in quotes, or start a new line for a new key`},
		{"block sequence entries", `a list starts on the line after its key; put text that starts with "- " in quotes`},
		{"non-map value", `expected "key: value" here, with a space after the colon; or else check the indentation`},
		{"unexpected key name", `expected "key: value" here, with a space after the colon; or else check the indentation of the next line`},
		{"',' or '}'", "expected a comma or } here; put text that holds any of , : { } [ ] in quotes"},
		{"flow map content", "expected \"key: value\" or } here; put text that holds any of , : { } [ ] in quotes"},
		{"',' or ']'", "expected a comma or ] here; put text that holds any of , : { } [ ] in quotes"},
		{"end token '}'", "this { is never closed"},
		{"end token ']'", "this [ is never closed"},
		{"corresponding to", "this bracket closes nothing"},
		{"invalid key", needsQuotes},
		{"value is not allowed", misaligned},
		{"indent", "this line is indented less than the text above it"},
	} {
		if strings.Contains(message, known[0]) {
			return known[1]
		}
	}
	return "this is not valid YAML; check the brackets, quotes and indentation here"
}
