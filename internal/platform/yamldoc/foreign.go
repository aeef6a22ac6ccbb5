package yamldoc

import (
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

// ParseForeign reads a file in another tool's format, and returns its documents
// but for the empty ones. Unlike Parse it follows anchors, aliases and merge
// keys (<<), and keeps every entry of a key that is repeated.
//
// An alias is the very Node that it names. All aliases together may stand for
// limits.Bytes, so a walk of the result is bounded as one of Parse's is.
func ParseForeign(data []byte, limits Limits) ([]*Node, error) {
	return parse(data, limits, true)
}

func isReference(tk *token.Token) bool {
	return tk.Type == token.AnchorType || tk.Type == token.AliasType
}

func (r *reader) anchor(n *ast.AnchorNode, depth int) (*Node, error) {
	value, err := r.convert(n.Value, depth)
	// Only a finished value can be named, so none can hold itself.
	r.anchors[n.Name.GetToken().Value] = value
	return value, err
}

func (r *reader) alias(n *ast.AliasNode, depth int) (*Node, error) {
	name := n.Value.GetToken().Value
	value := r.anchors[name]
	if value == nil {
		return nil, r.errorAt(n.Start, "no anchor &%.40s ends above this alias; add one, or put text that starts with * in quotes", name)
	}
	return value, r.spend(value, depth, n.Start)
}

// spend charges the alias at tk for all that n holds.
func (r *reader) spend(n *Node, depth int, tk *token.Token) error {
	if r.spare -= len(n.Value) + len(", "); r.spare < 0 {
		return r.errorAt(tk, "the aliases up to this one stand for more text than a file may hold; use fewer, or smaller ones")
	}
	if depth > r.maxDepth && (n.Kind == List || n.Kind == Map) {
		return r.tooDeep(tk)
	}
	for _, item := range n.Items {
		if err := r.spend(item, depth+1, tk); err != nil {
			return err
		}
	}
	for _, f := range n.Fields {
		r.spare -= len(f.Key.Value)
		if err := r.spend(f.Value, depth+1, tk); err != nil {
			return err
		}
	}
	return nil
}

// merge replaces each << of m with those keys of its mappings that m lacks.
func merge(m *Node) error {
	own := m.Fields
	m.Fields = nil
	has := map[string]bool{}
	for _, f := range own {
		has[f.Key.Value] = true
	}
	for _, f := range own {
		if f.Key.Value != "<<" || f.Key.Quoted {
			m.Fields = append(m.Fields, f)
			continue
		}
		sources := []*Node{f.Value}
		if f.Value.Kind == List {
			sources = f.Value.Items
		}
		for _, source := range sources {
			if source.Kind != Map {
				return &Error{f.Key.Line, f.Key.Column, "<< takes a mapping, such as *name, or a list of them"}
			}
			for _, merged := range source.Fields {
				if !has[merged.Key.Value] {
					has[merged.Key.Value], m.Fields = true, append(m.Fields, merged)
				}
			}
		}
	}
	return nil
}
