package shell

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"github.com/superfarm/superfarm/internal/simdroid/vfs"
)

// call runs a simple command.
func (sh *shell) call(ctx context.Context, c *syntax.CallExpr, redirs []*syntax.Redirect) error {
	sh.substituted = false
	args, err := sh.fields(ctx, c.Args)
	if err != nil {
		return err
	}
	hidden := map[string]variable{}
	defer sh.restore(hidden)
	for _, a := range c.Assigns {
		if len(args) > 0 {
			if err := sh.hide(hidden, a.Name.Value); err != nil {
				return err
			}
		}
		if err := sh.assignment(ctx, a, len(args) > 0); err != nil {
			return err
		}
	}
	if sh.options["x"] && len(args) > 0 {
		fmt.Fprintln(sh.fd(ctx, 2), "+", strings.Join(args, " "))
	}
	if len(args) == 1 && args[0] == "exec" {
		_, err := sh.redirect(ctx, redirs)
		return err
	}
	return sh.redirected(ctx, redirs, func() error {
		if len(args) == 0 {
			if !sh.substituted {
				sh.status = 0
			}
			return nil
		}
		if body := sh.functions[args[0]]; body != nil {
			return sh.function(ctx, body, args[1:])
		}
		return sh.command(ctx, args)
	})
}

func (sh *shell) define(f *syntax.FuncDecl) error {
	if f.Name == nil { // the parser lets zsh's anonymous functions through
		return errors.New("syntax error: unexpected ')'")
	}
	if sh.functions[f.Name.Value] == nil {
		if err := sh.Reserve(entryCost); err != nil {
			return err
		}
	}
	sh.functions[f.Name.Value], sh.status = f.Body, 0
	sh.definitions++
	return nil
}

func (sh *shell) function(ctx context.Context, body *syntax.Stmt, args []string) error {
	params, locals := sh.params, sh.locals
	sh.params, sh.locals = args, map[string]variable{}
	err := sh.stmt(ctx, body)
	sh.restore(sh.locals)
	sh.params, sh.locals = params, locals
	if errors.Is(err, errReturn) {
		return nil
	}
	return err
}

// command runs a builtin or a program.
func (sh *shell) command(ctx context.Context, args []string) error {
	if err := sh.enter(ctx); err != nil {
		return err
	}
	defer sh.leave()
	if run := builtin(args[0]); run != nil {
		return run(sh, ctx, args)
	}
	sh.export()
	code, err := sh.Exec(ctx, sh.UID, args)
	switch {
	case err == nil:
		sh.status = code
	case code == 127:
		sh.complain(ctx, code, "%s: %s", args[0], sh.System.NotFound)
	case code == 126:
		sh.complain(ctx, code, "%s: can't execute: %v", args[0], err)
	default:
		return err
	}
	return context.Cause(ctx)
}

// redirected runs body with redirections in force, unless one of them fails.
func (sh *shell) redirected(ctx context.Context, redirs []*syntax.Redirect, body func() error) error {
	// A job must let go of what it redirects, or the stream would wait for it.
	if len(redirs) > 0 && !sh.newJob {
		saved := sh.fds.dup()
		defer func() {
			sh.fds.release()
			sh.fds = saved
		}()
	}
	sh.newJob = false
	if ok, err := sh.redirect(ctx, redirs); !ok {
		return err
	}
	return body()
}

func (sh *shell) redirect(ctx context.Context, redirs []*syntax.Redirect) (bool, error) {
	for _, r := range redirs {
		word, err := sh.literal(ctx, r.Word)
		if err != nil {
			return false, err
		}
		fd := 1
		if strings.HasPrefix(r.Op.String(), "<") {
			fd = 0
		}
		if r.N != nil {
			if fd, err = strconv.Atoi(r.N.Value); err != nil || fd >= len(sh.fds) {
				return false, fmt.Errorf("file descriptor too large: %s", r.N.Value)
			}
		}
		var f *file
		if r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc || r.Op == syntax.WordHdoc {
			if f, err = sh.hereDocument(ctx, r, word); err != nil {
				return false, err
			}
		} else if f, err = sh.target(r.Op, word); err != nil {
			sh.complain(ctx, 1, "%v", err)
			return false, nil
		}
		sh.fds.set(fd, f)
		if r.Op == syntax.RdrAll || r.Op == syntax.AppAll {
			sh.fds.set(2, f.dup())
		}
	}
	return true, nil
}

// target opens what a redirection names.
func (sh *shell) target(op syntax.RedirOperator, word string) (*file, error) {
	flag, verb := vfs.Create, "create"
	switch op {
	case syntax.DplIn, syntax.DplOut:
		if word == "-" {
			return nil, nil
		}
		n, err := strconv.Atoi(word)
		if err != nil || n < 0 || n >= len(sh.fds) || sh.fds[n] == nil {
			return nil, fmt.Errorf("%s%s : bad file descriptor", op, word)
		}
		return sh.fds[n].dup(), nil
	case syntax.RdrIn:
		flag, verb = vfs.Read, "open"
	case syntax.RdrInOut:
		flag, verb = vfs.ReadWrite, "open"
	case syntax.AppOut, syntax.AppAll:
		flag = vfs.Append
	}
	f, err := sh.open(word, flag)
	if err != nil {
		return nil, fmt.Errorf("can't %s %s: %w", verb, word, err)
	}
	return f, nil
}

func (sh *shell) hereDocument(ctx context.Context, r *syntax.Redirect, word string) (*file, error) {
	text := word + "\n"
	if r.Op != syntax.WordHdoc {
		e := &expander{sh: sh}
		quoting := inDocument
		if r.Word.Lit() == "" || strings.Contains(r.Word.Lit(), `\`) {
			quoting = verbatim
		}
		if err := e.word(ctx, r.Hdoc, quoting); err != nil {
			return nil, err
		}
		text = unescape(e.field.String())
	}
	if r.Op == syntax.DashHdoc {
		var b strings.Builder
		for line := range strings.Lines(text) {
			b.WriteString(strings.TrimLeft(line, "\t"))
		}
		text = b.String()
	}
	f, err := sh.System.hold(len(text))
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	content := strings.NewReader(text)
	f.read = func(_ context.Context, b []byte) (int, error) {
		mu.Lock()
		defer mu.Unlock()
		return content.Read(b)
	}
	return f, nil
}
