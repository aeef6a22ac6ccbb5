package yamldoc

import (
	"slices"

	"github.com/goccy/go-yaml/token"
)

// The parser's time is quadratic in each of these.
const (
	maxKeys  = 5000 // in one mapping
	maxEmpty = 5000 // keys and list items without a value, in one document
)

// level is a list or a mapping that is open at some point of the document.
type level struct {
	column  int // of a block's keys or dashes
	bracket token.Type
	keys    int
}

func (l level) inline() bool { return l.column == 0 }

// vet refuses what the package does not read and what the parser would be slow
// on, and reads the scalars.
func (r *reader) vet(tokens token.Tokens) error {
	r.scalars = make(map[*token.Token]*Node, len(tokens)/2)
	var open nesting
	for i, tk := range tokens {
		if i > 0 && isBlockHeader(tokens[i-1]) && tk.Type == token.StringType {
			continue // the block's text, read with its header
		}
		if i > 0 && isReference(tokens[i-1]) && tk.Indicator == token.NotIndicator {
			continue // its name
		}
		if err := r.checkDash(tokens[max(i-1, 0)], tk); err != nil {
			return err
		}
		if startsLine := i == 0 || tk.Position.Line != tokens[i-1].Position.Line; startsLine && !open.top().inline() {
			if err := r.checkLine(r.lineOf(tk)); err != nil {
				return err
			}
		}
		if reason := unsupported(tk); reason != "" && (!r.foreign || !isReference(tk)) {
			return r.errorAt(tk, "%s", reason)
		}
		if i > 0 && open.leavesEmpty(tokens[max(i-2, 0)], tokens[i-1], tk) {
			if r.empty++; r.empty > maxEmpty {
				return r.errorAt(tk, "too many keys and list items have no value: the limit is %d", maxEmpty)
			}
		}
		open.follow(tokens[max(i-1, 0)], tk)
		switch top := open.top(); {
		case len(open) > r.maxDepth:
			return r.tooDeep(tk)
		case top.keys > maxKeys:
			return r.errorAt(tk, "this mapping has too many keys: the limit is %d", maxKeys)
		case tk.Type == token.SequenceEntryType && top.inline():
			return r.errorAt(tk, `a list item cannot start inside { } or [ ]; close the bracket above, or put the text in quotes`)
		}
		if err := r.readScalar(tk, open.top().column); err != nil {
			return err
		}
	}
	return nil
}

// split drops comments and markers, and returns the documents that are not empty.
func (r *reader) split(all token.Tokens) ([]token.Tokens, error) {
	tokens := slices.DeleteFunc(all, func(tk *token.Token) bool { return tk.Type == token.CommentType })
	isMarker := func(tk *token.Token) bool {
		return tk.Type == token.DocumentHeaderType || tk.Type == token.DocumentEndType
	}
	if len(tokens) > 3 && tokens[0].Type == token.DirectiveType && tokens[1].Value == "YAML" && isMarker(tokens[3]) {
		tokens = tokens[3:]
	}
	var documents []token.Tokens
	var marker *token.Token // the one that ended the last document
	for len(tokens) > 0 {
		end := slices.IndexFunc(tokens, isMarker)
		switch {
		case end == 0:
			tokens = tokens[1:]
			continue
		case marker != nil && !r.foreign:
			return nil, r.errorAt(marker, "a second document starts here, and a file holds only one; remove this line or split the file")
		case end < 0:
			return append(documents, tokens), nil
		}
		documents, marker, tokens = append(documents, tokens[:end:end]), tokens[end], tokens[end:]
	}
	return documents, nil
}

// unsupported says why a token is refused, or returns "".
func unsupported(tk *token.Token) string {
	switch tk.Type {
	case token.InvalidType:
		return plainWords(tk.Error)
	case token.AnchorType:
		return "YAML anchors (&name) are not allowed; write the value out, or put text that starts with & in quotes"
	case token.AliasType:
		return "YAML aliases (*name) are not allowed; write the value out, or put text that starts with * in quotes"
	case token.TagType:
		return "YAML tags (!name) are not allowed; remove it, or put text that starts with ! in quotes"
	case token.MappingKeyType:
		return `complex keys ("? ") are not allowed; write "key: value", or put text that starts with ? in quotes`
	case token.DirectiveType:
		return "text that starts with % must be in quotes"
	}
	return ""
}

func isBlockHeader(tk *token.Token) bool {
	return tk.Type == token.LiteralType || tk.Type == token.FoldedType
}

// nesting holds the open levels, outermost first. A list whose dashes line up
// with its key shares that key's level, so the true depth can be greater.
type nesting []level

func (n nesting) top() level {
	if len(n) == 0 {
		return level{column: -1}
	}
	return n[len(n)-1]
}

// follow moves past tk, which comes after prev.
func (n *nesting) follow(prev, tk *token.Token) {
	inline := n.top().inline()
	switch tk.Type {
	case token.MappingStartType, token.SequenceStartType:
		*n = append(*n, level{bracket: tk.Type})
	case token.MappingEndType, token.SequenceEndType:
		if inline {
			*n = (*n)[:len(*n)-1]
		}
	case token.SequenceEntryType:
		if !inline {
			n.indentTo(tk.Position.Column)
		}
	case token.MappingValueType:
		if !inline {
			n.indentTo(prev.Position.Column)
		}
		(*n)[len(*n)-1].keys++
	}
}

func (n *nesting) indentTo(column int) {
	for n.top().column > column {
		*n = (*n)[:len(*n)-1]
	}
	if n.top().column < column {
		*n = append(*n, level{column: column})
	}
}

// leavesEmpty reports whether tk, coming after before and prev, shows that a value was left out.
func (n nesting) leavesEmpty(before, prev, tk *token.Token) bool {
	top := n.top()
	if top.bracket == token.MappingStartType && (tk.Type == token.CollectEntryType || tk.Type == token.MappingEndType) {
		isKey := before.Type != token.MappingValueType && prev.Indicator != token.FlowCollectionIndicator
		return isKey || prev.Type == token.MappingValueType
	}
	switch prev.Type {
	case token.SequenceEntryType:
		return tk.Position.Column <= top.column
	case token.MappingValueType:
		return tk.Position.Column < top.column || tk.Position.Column == top.column && tk.Type != token.SequenceEntryType
	}
	return false
}
