// Package yamldoc reads one YAML document into a small tree in which every
// value knows its line and column.
//
// It takes the YAML that people write by hand: mappings, lists, comments and
// every style of scalar. It refuses anchors, aliases, tags, complex keys,
// duplicate keys and a second document, and says where and what to do instead.
// ParseForeign allows more, for the files of other tools.
// Scalars are not typed: 007, 1.10 and no stay as they were written until the
// caller asks for a number or a truth value.
package yamldoc

import (
	"fmt"
	"strconv"
	"strings"
)

// Kind is the shape of a Node.
type Kind int

// The kinds of Node.
const (
	Null Kind = iota
	Scalar
	List
	Map
)

// String names the kind as a message would: "a list".
func (k Kind) String() string {
	return [...]string{Null: "nothing", Scalar: "a single value", List: "a list", Map: "a mapping"}[k]
}

// Node is one value of a document.
type Node struct {
	Kind Kind
	// Line and Column count from 1, in characters.
	Line, Column int
	// Value is a Scalar's text. For a Null it is the word used, if any: null or ~.
	Value string
	// Quoted is set for a Scalar in quotes or in a block (| or >).
	Quoted bool
	Items  []*Node // of a List
	Fields []Field // of a Map, in the document's order
}

// Field is one entry of a mapping. Its Key is always a Scalar.
type Field struct{ Key, Value *Node }

// Get returns the value of a mapping's key, or nil.
func (n *Node) Get(key string) *Node {
	for _, f := range n.Fields {
		if f.Key.Value == key {
			return f.Value
		}
	}
	return nil
}

// Bool reads true, yes, on and their opposites, in any letter case.
func (n *Node) Bool() (value, ok bool) {
	switch strings.ToLower(n.Value) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	}
	return false, false
}

// Int reads a decimal whole number. A leading zero does not make it octal.
func (n *Node) Int() (value int, ok bool) {
	value, err := strconv.Atoi(n.Value)
	if err != nil {
		return 0, false
	}
	return value, true
}

// Float reads a finite decimal number.
func (n *Node) Float() (value float64, ok bool) {
	value, err := strconv.ParseFloat(n.Value, 64)
	if err != nil || strings.Trim(n.Value, "0123456789+-.eE") != "" {
		return 0, false
	}
	return value, true
}

// Errorf returns an *Error at the node's place.
func (n *Node) Errorf(format string, args ...any) error {
	return &Error{Line: n.Line, Column: n.Column, Message: fmt.Sprintf(format, args...)}
}

// Error is a mistake in a document. Line is 0 if it has no place.
type Error struct {
	Line, Column int
	Message      string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Message
	}
	return fmt.Sprintf("%d:%d: %s", e.Line, e.Column, e.Message)
}
