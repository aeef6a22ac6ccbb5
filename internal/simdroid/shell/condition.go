package shell

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/superfarm/superfarm/internal/simdroid/vfs"
)

// testExpr evaluates [[ ... ]].
func (sh *shell) testExpr(ctx context.Context, expr syntax.TestExpr) (bool, error) {
	if err := sh.enter(ctx); err != nil {
		return false, err
	}
	defer sh.leave()
	operand := func(x syntax.TestExpr) (string, error) {
		w, _ := x.(*syntax.Word)
		return sh.literal(ctx, w)
	}
	switch x := expr.(type) {
	case *syntax.ParenTest:
		return sh.testExpr(ctx, x.X)
	case *syntax.UnaryTest:
		if x.Op == syntax.TsNot {
			ok, err := sh.testExpr(ctx, x.X)
			return !ok, err
		}
		text, err := operand(x.X)
		if err != nil {
			return false, err
		}
		return sh.unaryTest(x.Op.String(), text)
	case *syntax.BinaryTest:
		op := x.Op.String()
		if op == "&&" || op == "||" {
			if ok, err := sh.testExpr(ctx, x.X); err != nil || ok == (op == "||") {
				return ok, err
			}
			return sh.testExpr(ctx, x.Y)
		}
		a, err := operand(x.X)
		if w, ok := x.Y.(*syntax.Word); ok && err == nil && strings.HasSuffix(op, "=") {
			same, err := sh.matches(ctx, a, w)
			return same != (op == "!="), err
		}
		b, err2 := operand(x.Y)
		if err := errors.Join(err, err2); err != nil {
			return false, err
		}
		return sh.binaryTest(ctx, a, op, b)
	}
	text, err := operand(expr)
	return text != "", err
}

// testCommand is the builtin test, also called [.
func (sh *shell) testCommand(ctx context.Context, args []string) error {
	name, args := args[0], args[1:]
	if name == "[" {
		if len(args) == 0 || args[len(args)-1] != "]" {
			sh.complain(ctx, 2, "[: missing ]")
			return nil
		}
		args = args[:len(args)-1]
	}
	ok, err := sh.testArgs(ctx, args)
	if sh.status = status(ok); err != nil {
		sh.complain(ctx, 2, "%s: %v", name, err)
	}
	return nil
}

var binaryTests = []string{"=", "==", "!=", "<", ">", "-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-nt", "-ot"}

func (sh *shell) testArgs(ctx context.Context, args []string) (bool, error) {
	if err := sh.enter(ctx); err != nil {
		return false, err
	}
	defer sh.leave()
	n := len(args)
	if n <= 1 {
		return n == 1 && args[0] != "", nil
	}
	if n == 3 && slices.Contains(binaryTests, args[1]) {
		return sh.binaryTest(ctx, args[0], args[1], args[2])
	}
	for _, op := range []string{"-o", "-a"} {
		for i, depth := 1, int(truth(args[0] == "(")); i < n-1; i++ {
			depth += int(truth(args[i] == "(") - truth(args[i] == ")"))
			if args[i] != op || depth != 0 {
				continue
			}
			if ok, err := sh.testArgs(ctx, args[:i]); err != nil || ok == (op == "-o") {
				return ok, err
			}
			return sh.testArgs(ctx, args[i+1:])
		}
	}
	switch {
	case args[0] == "!":
		ok, err := sh.testArgs(ctx, args[1:])
		return !ok, err
	case args[0] == "(" && args[n-1] == ")":
		return sh.testArgs(ctx, args[1:n-1])
	case n == 2:
		return sh.unaryTest(args[0], args[1])
	}
	return false, unexpected(args[1])
}

func unexpected(arg string) error { return fmt.Errorf("%s: unexpected operator/operand", arg) }

func (sh *shell) unaryTest(op, arg string) (bool, error) {
	switch op {
	case "-n", "-z":
		return (arg == "") == (op == "-z"), nil
	case "-t":
		fd, err := strconv.Atoi(arg)
		return err == nil && sh.IsTerminal(fd), nil
	case "-L", "-h":
		info, _ := sh.System.FS.Lstat(sh.UID, sh.Abs(arg))
		return info.Link != "", nil
	}
	info, err := sh.Stat(arg)
	holds, ok := map[string]bool{
		"-e": true, "-a": true, "-b": false, "-p": false, "-S": false,
		"-f": info.Mode.IsRegular(),
		"-d": info.Mode.IsDir(),
		"-c": info.Mode&fs.ModeCharDevice != 0,
		"-s": info.Size > 0,
		"-r": info.Permits(sh.UID, 4),
		"-w": info.Permits(sh.UID, 2) && (vfs.Stored(info.Path) || info.Mode&fs.ModeDevice != 0),
		"-x": info.Permits(sh.UID, 1),
	}[op]
	if !ok {
		return false, unexpected(arg)
	}
	return holds && err == nil, nil
}

func (sh *shell) binaryTest(ctx context.Context, a, op, b string) (bool, error) {
	switch op {
	case "=", "==", "!=":
		return (a == b) != (op == "!="), nil
	case "<":
		return a < b, nil
	case ">":
		return a > b, nil
	case "-nt", "-ot":
		x, _ := sh.Stat(a)
		y, _ := sh.Stat(b)
		return op == "-nt" && x.ModTime.After(y.ModTime) || op == "-ot" && x.ModTime.Before(y.ModTime), nil
	}
	x, err := sh.number(ctx, a)
	if err != nil {
		return false, err
	}
	y, err := sh.number(ctx, b)
	if holds, ok := compare(op, x, y); ok {
		return holds, err
	}
	return false, unexpected(op)
}
