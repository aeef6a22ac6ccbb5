package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"mvdan.cc/sh/v3/syntax"
)

// The errors that carry control out of a statement. Any other ends the shell
// with a message.
var (
	errExit   = errors.New("exit")
	errReturn = errors.New("return")
)

// loopError is a break or a continue on its way out.
type loopError struct {
	levels    int
	continues bool
}

func (loopError) Error() string { return "break" }

// enter counts one level of nesting. Unless it fails, call leave.
func (sh *shell) enter(ctx context.Context) error {
	sh.System.pace(ctx, 1)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if sh.depth >= maxDepth {
		return errTooDeep
	}
	sh.depth++
	return nil
}

func (sh *shell) leave() { sh.depth-- }

func (sh *shell) list(ctx context.Context, stmts []*syntax.Stmt) error {
	for _, s := range stmts {
		run := sh.stmt
		if s.Background {
			run = sh.background
		}
		if err := run(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

func (sh *shell) background(_ context.Context, s *syntax.Stmt) error {
	nothing := &file{read: func(context.Context, []byte) (int, error) { return 0, io.EOF }}
	j, err := sh.fork(sh.session.ctx, nothing, nil, func(ctx context.Context, sub *shell) error {
		for _, param := range sub.params { // it may outlive whoever paid for them
			if err := sub.Reserve(entryCost + len(param)); err != nil {
				return err
			}
		}
		sub.newJob = true
		return sub.stmt(ctx, s)
	})
	if err != nil {
		return err
	}
	sh.jobs = append(sh.jobs[max(len(sh.jobs)-4*maxProcesses, 0):], j)
	sh.lastJob, sh.status = j.pid, 0
	return nil
}

func (sh *shell) stmt(ctx context.Context, s *syntax.Stmt) error {
	if err := sh.enter(ctx); err != nil {
		return err
	}
	defer sh.leave()
	defer sh.scratch.shrink(sh.scratch.held)
	if s.Coprocess {
		return unsupported("co-processes")
	}
	if s.Negated {
		sh.tested++
		defer func() { sh.tested-- }()
	}
	var err error
	if call, ok := s.Cmd.(*syntax.CallExpr); ok {
		err = sh.call(ctx, call, s.Redirs)
	} else {
		err = sh.redirected(ctx, s.Redirs, func() error { return sh.compound(ctx, s.Cmd) })
	}
	if err != nil {
		return err
	}
	if s.Negated {
		sh.status = status(sh.status != 0)
	}
	if sh.status != 0 && sh.options["e"] && sh.tested == 0 && failsByItself(s.Cmd) {
		return errExit
	}
	return nil
}

// failsByItself is false of commands that only pass on the status of others.
func failsByItself(cmd syntax.Command) bool {
	switch cmd := cmd.(type) {
	case *syntax.CallExpr, *syntax.Subshell, *syntax.TestClause, *syntax.ArithmCmd:
		return true
	case *syntax.BinaryCmd:
		return cmd.Op == syntax.Pipe
	}
	return false
}

func status(ok bool) int {
	if ok {
		return 0
	}
	return 1
}

func unsupported(what string) error { return fmt.Errorf("the simulated shell has no %s", what) }

// test runs statements whose failure is an answer, not an error.
func (sh *shell) test(ctx context.Context, stmts ...*syntax.Stmt) (bool, error) {
	sh.tested++
	defer func() { sh.tested-- }()
	err := sh.list(ctx, stmts)
	return sh.status == 0, err
}

func (sh *shell) compound(ctx context.Context, cmd syntax.Command) error {
	switch c := cmd.(type) {
	case nil:
		sh.status = 0
		return nil
	case *syntax.Block:
		return sh.list(ctx, c.Stmts)
	case *syntax.Subshell:
		j, err := sh.fork(ctx, nil, nil, func(ctx context.Context, sub *shell) error { return sub.list(ctx, c.Stmts) })
		if err == nil {
			sh.status = j.wait(ctx)
		}
		return err
	case *syntax.BinaryCmd:
		if c.Op == syntax.AndStmt || c.Op == syntax.OrStmt {
			return sh.andOr(ctx, c)
		}
		return sh.pipeline(ctx, c)
	case *syntax.IfClause:
		return sh.ifClause(ctx, c)
	case *syntax.WhileClause:
		return sh.loop(ctx, c.Do, func() (bool, error) {
			ok, err := sh.test(ctx, c.Cond...)
			return ok != c.Until, err
		})
	case *syntax.ForClause:
		return sh.forClause(ctx, c)
	case *syntax.CaseClause:
		return sh.caseClause(ctx, c)
	case *syntax.FuncDecl:
		return sh.define(c)
	case *syntax.DeclClause:
		return sh.declare(ctx, c)
	case *syntax.TestClause:
		ok, err := sh.testExpr(ctx, c.X)
		sh.status = status(ok)
		return err
	case *syntax.ArithmCmd:
		return sh.let(ctx, c.X)
	case *syntax.TimeClause:
		return sh.timeClause(ctx, c)
	case *syntax.LetClause:
		return sh.let(ctx, c.Exprs...)
	}
	return unsupported("such construct")
}

// timeClause prints real time only: simulated processes have no other.
func (sh *shell) timeClause(ctx context.Context, c *syntax.TimeClause) error {
	defer func(start time.Time) {
		d := time.Since(start)
		fmt.Fprintf(sh.fd(ctx, 2), "%5dm%05.2fs real     0m00.00s user     0m00.00s system\n", int(d.Minutes()), (d % time.Minute).Seconds())
	}(time.Now())
	if c.Stmt == nil {
		return nil
	}
	return sh.stmt(ctx, c.Stmt)
}

// chain flattens the left-leaning tree of `a && b || c` or `a | b | c`.
func chain(last *syntax.BinaryCmd) []*syntax.BinaryCmd {
	links := []*syntax.BinaryCmd{last}
	for {
		left, ok := last.X.Cmd.(*syntax.BinaryCmd)
		if !ok || last.X.Negated || (left.Op == syntax.Pipe) != (last.Op == syntax.Pipe) {
			slices.Reverse(links)
			return links
		}
		links, last = append(links, left), left
	}
}

func (sh *shell) andOr(ctx context.Context, last *syntax.BinaryCmd) error {
	links := chain(last)
	ok, err := sh.test(ctx, links[0].X)
	for _, link := range links {
		switch {
		case err != nil:
			return err
		case ok != (link.Op == syntax.AndStmt):
		case link == last:
			return sh.stmt(ctx, link.Y)
		default:
			ok, err = sh.test(ctx, link.Y)
		}
	}
	return err
}

func (sh *shell) pipeline(ctx context.Context, last *syntax.BinaryCmd) error {
	links := chain(last)
	stages := []*syntax.Stmt{links[0].X}
	for _, link := range links {
		stages = append(stages, link.Y)
	}
	var jobs []*job
	var in *file
	for i, stage := range stages {
		var next, out *file
		if i < len(stages)-1 {
			next, out = newPipe()
		}
		j, err := sh.fork(ctx, in, out, func(ctx context.Context, sub *shell) error { return sub.stmt(ctx, stage) })
		if err != nil {
			next.release()
			return err
		}
		jobs, in = append(jobs, j), next
	}
	sh.status = 0
	for _, j := range jobs {
		if code := j.wait(ctx); code != 0 || !sh.options["pipefail"] {
			sh.status = code
		}
	}
	return nil
}

func (sh *shell) ifClause(ctx context.Context, c *syntax.IfClause) error {
	for ; c != nil; c = c.Else {
		ok, err := sh.test(ctx, c.Cond...)
		if err != nil {
			return err
		}
		if ok || len(c.Cond) == 0 {
			return sh.list(ctx, c.Then)
		}
	}
	sh.status = 0
	return nil
}

// loop runs body for as long as next says so.
func (sh *shell) loop(ctx context.Context, body []*syntax.Stmt, next func() (bool, error)) error {
	for last := 0; ctx.Err() == nil; last = sh.status {
		more, err := next()
		if err == nil && !more {
			sh.status = last
			return nil
		}
		if err == nil {
			err = sh.list(ctx, body)
		}
		switch jump, ok := errors.AsType[loopError](err); {
		case ok && jump.levels > 1:
			return loopError{jump.levels - 1, jump.continues}
		case ok && !jump.continues:
			return nil
		case !ok && err != nil:
			return err
		}
	}
	return context.Cause(ctx)
}

func (sh *shell) forClause(ctx context.Context, c *syntax.ForClause) error {
	iter, ok := c.Loop.(*syntax.WordIter)
	if !ok || c.Select {
		return unsupported("such loop")
	}
	items := sh.params
	if iter.InPos.IsValid() {
		var err error
		if items, err = sh.fields(ctx, iter.Items); err != nil {
			return err
		}
	}
	return sh.loop(ctx, c.Do, func() (bool, error) {
		if len(items) == 0 {
			return false, nil
		}
		item := items[0]
		items = items[1:]
		return true, sh.assign(iter.Name.Value, item)
	})
}

func (sh *shell) caseClause(ctx context.Context, c *syntax.CaseClause) error {
	text, err := sh.literal(ctx, c.Word)
	if err != nil {
		return err
	}
	matched := false
	for _, item := range c.Items {
		for i := 0; i < len(item.Patterns) && !matched; i++ {
			if matched, err = sh.matches(ctx, text, item.Patterns[i]); err != nil {
				return err
			}
		}
		if !matched {
			continue
		}
		if len(item.Stmts) == 0 {
			sh.status = 0
		}
		if err := sh.list(ctx, item.Stmts); err != nil || item.Op == syntax.Break {
			return err
		}
		matched = item.Op == syntax.Fallthrough
	}
	if !matched {
		sh.status = 0
	}
	return nil
}
