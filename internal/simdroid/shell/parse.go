package shell

import (
	"errors"
	"fmt"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// maxFrames bounds the stack of the goroutine that parses.
	maxFrames = 4000
	// treeCost is the most memory that a byte of script takes once parsed.
	treeCost = 128
)

var (
	errTooDeep    = errors.New("nested too deeply")
	errTooLong    = fmt.Errorf("script is longer than %d KiB", maxScript>>10)
	errIncomplete = errors.New("unexpected EOF")
)

// shallowReader feeds the parser, which recurses as deep as its input nests and
// has no limit of its own. A stack overflow would end the whole daemon, so the
// reader gives little at a time and looks at the stack in between.
type shallowReader struct {
	text    string
	started bool
	tooDeep bool
}

func (r *shallowReader) Read(b []byte) (int, error) {
	var frame [1]uintptr
	if r.started && runtime.Callers(maxFrames, frame[:]) > 0 {
		r.tooDeep = true
		return 0, errTooDeep
	}
	r.started = true
	n, err := strings.NewReader(r.text).Read(b[:min(len(b), 512)])
	r.text = r.text[n:]
	return n, err
}

func newParser() *syntax.Parser { return syntax.NewParser(syntax.Variant(syntax.LangMirBSDKorn)) }

// parse reads a script, charging its tree to the current statement.
func (sh *shell) parse(script string) ([]*syntax.Stmt, error) {
	if len(script) > maxScript {
		return nil, errTooLong
	}
	if err := sh.scratch.take(len(script) * treeCost); err != nil {
		return nil, err
	}
	r := &shallowReader{text: script}
	file, err := newParser().Parse(r, "")
	switch {
	case r.tooDeep:
		return nil, errTooDeep
	case err != nil:
		return nil, syntaxError(script, err)
	}
	return file.Stmts, nil
}

// unclosedError is a script that more lines could complete.
type unclosedError string

func (e unclosedError) Error() string { return string(e) }
func (unclosedError) Unwrap() error   { return errIncomplete }

// syntaxError words the parser's complaint as mksh would.
func syntaxError(script string, err error) error {
	pos := syntax.Pos{}
	if e, ok := errors.AsType[syntax.ParseError](err); ok {
		pos = e.Pos
	} else if e, ok := errors.AsType[syntax.LangError](err); ok {
		pos = e.Pos
	}
	token := strings.TrimLeft(script[min(int(pos.Offset()), len(script)):], "$<")
	if i := strings.IndexAny(token, " \t\n;()&|"); i >= 0 {
		token = token[:max(i, 1)]
	}
	switch {
	case strings.Contains(err.Error(), "closing quote"):
		return unclosedError("no closing quote")
	case !syntax.IsIncomplete(err):
		return fmt.Errorf("syntax error: unexpected '%.64s'", token)
	case strings.Contains(err.Error(), "must be followed by"):
		return unclosedError("syntax error: unexpected EOF")
	}
	return unclosedError(fmt.Sprintf("syntax error: unmatched '%.64s'", token))
}
