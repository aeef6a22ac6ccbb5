package shell

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

func (sh *shell) let(ctx context.Context, exprs ...syntax.ArithmExpr) error {
	for _, expr := range exprs {
		n, err := sh.arithmetic(ctx, expr)
		if err != nil {
			return err
		}
		sh.status = status(n != 0)
	}
	return nil
}

// arithmetic evaluates an expression in 32 bits, as mksh does on every machine.
func (sh *shell) arithmetic(ctx context.Context, expr syntax.ArithmExpr) (int32, error) {
	if err := sh.enter(ctx); err != nil {
		return 0, err
	}
	defer sh.leave()
	switch x := expr.(type) {
	case *syntax.Word:
		text, err := sh.literal(ctx, x)
		if err != nil {
			return 0, err
		}
		return sh.number(ctx, text)
	case *syntax.ParenArithm:
		return sh.arithmetic(ctx, x.X)
	case *syntax.UnaryArithm:
		return sh.unary(ctx, x)
	case *syntax.BinaryArithm:
		return sh.binary(ctx, x)
	}
	return 0, nil
}

// number evaluates text: a number, a variable's name, or an expression.
func (sh *shell) number(ctx context.Context, text string) (int32, error) {
	text = strings.TrimSpace(text)
	if syntax.ValidName(text) {
		value, _ := sh.lookup(text)
		if err := sh.enter(ctx); err != nil {
			return 0, fmt.Errorf("%s: expression recurses on parameter '%s'", text, text)
		}
		defer sh.leave()
		return sh.number(ctx, value)
	}
	base, digits := 10, text
	if hex, ok := strings.CutPrefix(strings.ToLower(text), "0x"); ok {
		base, digits = 16, hex
	}
	if n, err := strconv.ParseInt(digits, base, 64); err == nil || text == "" {
		return int32(n), nil
	}
	if len(text) <= maxPattern {
		expr, err := newParser().Arithmetic(&shallowReader{text: text})
		if _, word := expr.(*syntax.Word); err == nil && expr != nil && !word {
			return sh.arithmetic(ctx, expr)
		}
	}
	return 0, fmt.Errorf("%.64s: bad number '%.64s'", text, text)
}

func (sh *shell) assignNumber(target syntax.ArithmExpr, n int32) error {
	if w, ok := target.(*syntax.Word); ok && syntax.ValidName(w.Lit()) {
		return sh.assign(w.Lit(), strconv.Itoa(int(n)))
	}
	return errors.New("assignment requires lvalue")
}

func truth(b bool) int32 { return int32(1 - status(b)) }

func (sh *shell) unary(ctx context.Context, x *syntax.UnaryArithm) (int32, error) {
	n, err := sh.arithmetic(ctx, x.X)
	if err != nil {
		return 0, err
	}
	switch x.Op {
	case syntax.Not:
		return truth(n == 0), nil
	case syntax.BitNegation:
		return ^n, nil
	case syntax.Minus:
		return -n, nil
	case syntax.Inc, syntax.Dec:
		next := n + 2*truth(x.Op == syntax.Inc) - 1
		if !x.Post {
			n = next
		}
		return n, sh.assignNumber(x.X, next)
	}
	return n, nil
}

func (sh *shell) binary(ctx context.Context, x *syntax.BinaryArithm) (int32, error) {
	op := x.Op.String()
	var a int32
	var err error
	if op != "=" {
		a, err = sh.arithmetic(ctx, x.X)
	}
	if err != nil || op == "&&" && a == 0 || op == "||" && a != 0 {
		return truth(a != 0), err
	}
	if choice, ok := x.Y.(*syntax.BinaryArithm); ok && op == "?" {
		if a != 0 {
			return sh.arithmetic(ctx, choice.X)
		}
		return sh.arithmetic(ctx, choice.Y)
	}
	b, err := sh.arithmetic(ctx, x.Y)
	if err != nil {
		return 0, err
	}
	if holds, ok := compare(op, a, b); ok {
		return truth(holds), nil
	}
	op, assigns := strings.CutSuffix(op, "=")
	n, err := calculate(op, a, b)
	if err == nil && assigns {
		err = sh.assignNumber(x.X, n)
	}
	return n, err
}

// compare applies a comparison of arithmetic or of test, if op is one.
func compare(op string, a, b int32) (holds, ok bool) {
	switch op {
	case "==", "-eq":
		return a == b, true
	case "!=", "-ne":
		return a != b, true
	case "<", "-lt":
		return a < b, true
	case "<=", "-le":
		return a <= b, true
	case ">", "-gt":
		return a > b, true
	case ">=", "-ge":
		return a >= b, true
	}
	return false, false
}

func calculate(op string, a, b int32) (int32, error) {
	if b == 0 && (op == "/" || op == "%") {
		return 0, errors.New("zero divisor")
	}
	switch op {
	case "", ",":
		return b, nil
	case "&&", "||":
		return truth(b != 0), nil
	case "+":
		return a + b, nil
	case "-":
		return a - b, nil
	case "*":
		return a * b, nil
	case "/":
		return a / b, nil
	case "%":
		return a % b, nil
	case "&":
		return a & b, nil
	case "|":
		return a | b, nil
	case "^":
		return a ^ b, nil
	case "<<":
		return a << (b & 31), nil
	case ">>":
		return a >> (b & 31), nil
	}
	return 0, fmt.Errorf("unexpected '%s'", op)
}
