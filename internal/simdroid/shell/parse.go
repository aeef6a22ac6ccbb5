package shell

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// maxFrames bounds the stack of the goroutine that parses.
	maxFrames = 4000
	// A parsed script takes at most about this much memory, and this much a byte.
	parserCost, treeCost = 8 << 10, 128
)

var (
	errTooDeep = errors.New("nested too deeply")
	errTooLong = fmt.Errorf("script is longer than %d KiB", maxScript>>10)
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

// eval parses and runs a script. Its tree stays paid for as long as a function
// that it defined, or a subshell that it started, may use it.
func (sh *shell) eval(ctx context.Context, script string) error {
	if len(script) > maxScript {
		return errTooLong
	}
	tree, err := sh.System.hold(parserCost + len(script)*treeCost)
	if err != nil {
		return err
	}
	sh.trees = append(sh.trees, tree)
	defer func(index, definitions int) {
		if sh.definitions == definitions {
			tree.release()
			sh.trees = sh.trees[:index]
		}
	}(len(sh.trees)-1, sh.definitions)
	stmts, err := parse(script)
	if err != nil {
		return err
	}
	return sh.list(ctx, stmts)
}

func parse(script string) ([]*syntax.Stmt, error) {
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

// incomplete reports whether more lines are to follow those in script.
func (sh *shell) incomplete(script string) bool {
	if len(script) > maxScript {
		return false
	}
	tree, err := sh.System.hold(len(script) * treeCost)
	if err != nil {
		return false // eval reports it
	}
	defer tree.release()
	_, err = parse(script)
	_, unclosed := errors.AsType[unclosedError](err)
	return unclosed || err == nil && strings.HasSuffix(script, "\\\n")
}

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
