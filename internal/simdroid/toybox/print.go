package toybox

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/internal/simdroid/shell"
)

// echo is the program, which unlike the shell's builtin leaves backslashes alone.
func echo(_ context.Context, c *call) {
	args, options := c.operands, ""
	for ; len(args) > 0 && len(args[0]) > 1 && strings.TrimRight(args[0], "ne") == "-"; args = args[1:] {
		options += args[0]
	}
	text, cut := strings.Join(args, " "), false
	if strings.Contains(options, "e") {
		text, cut = shell.Unbackslash(text)
	}
	if !cut && !strings.Contains(options, "n") {
		text += "\n"
	}
	_, err := io.WriteString(c.Stdout, text)
	c.check("write", err)
}

func printf(ctx context.Context, c *call) {
	if c.operands[0] == "--" && len(c.operands) > 1 {
		c.operands = c.operands[1:]
	}
	w := bufio.NewWriter(c.Stdout)
	format, args := c.operands[0], c.operands[1:]
	for again := true; again && ctx.Err() == nil; {
		rest := c.format(w, format, args)
		again, args = len(rest) > 0 && len(rest) < len(args), rest
	}
	c.check("write", w.Flush())
}

// format applies printf's format once, and returns the arguments left over.
func (c *call) format(w io.Writer, format string, args []string) []string {
	for {
		before, after, found := strings.Cut(format, "%")
		text, cut := shell.Unbackslash(before)
		if fmt.Fprint(w, text); cut {
			return nil
		} else if !found {
			return args
		}
		rest := strings.TrimLeft(after, "-+ #.0123456789")
		spec := "%" + after[:len(after)-len(rest)]
		if rest == "" || len(spec) > 8 || strings.IndexByte("%sbcdiuxXofeg", rest[0]) < 0 {
			c.failf("bad %%%.1s", rest)
			return nil
		}
		arg := ""
		if format = rest[1:]; rest[0] != '%' && len(args) > 0 {
			arg, args = args[0], args[1:]
		}
		c.convert(w, spec, rest[:1], arg)
	}
}

func (c *call) convert(w io.Writer, spec, verb, arg string) {
	var value any = arg
	var err error
	switch verb {
	case "%":
		value, verb = "%", "s"
	case "b":
		value, _ = shell.Unbackslash(arg)
		verb = "s"
	case "c":
		value, verb = arg[:min(len(arg), 1)], "s"
	case "f", "e", "g":
		value, err = strconv.ParseFloat(cmp.Or(arg, "0"), 64)
	case "d", "i", "u", "x", "X", "o":
		if len(arg) > 1 && (arg[0] == '\'' || arg[0] == '"') {
			arg = strconv.Itoa(int(arg[1]))
		}
		value, err = strconv.ParseInt(cmp.Or(arg, "0"), 0, 64)
		verb = strings.NewReplacer("i", "d", "u", "d").Replace(verb)
	}
	if err != nil {
		c.failf("bad %%%s %s", verb, arg)
	}
	fmt.Fprintf(w, spec+verb, value)
}

func seq(_ context.Context, c *call) {
	var numbers []int64
	for _, operand := range c.operands {
		n, err := strconv.ParseInt(operand, 10, 62)
		if err != nil {
			c.failf("not integer: %s", operand)
			return
		}
		numbers = append(numbers, n)
	}
	first, step, last := int64(1), int64(1), numbers[len(numbers)-1]
	if len(numbers) > 1 {
		first = numbers[0]
	}
	if len(numbers) > 2 {
		step = numbers[1]
	}
	w := bufio.NewWriter(c.Stdout)
	for n := first; step > 0 && n <= last || step < 0 && n >= last; n += step {
		if _, err := fmt.Fprintln(w, n); err != nil {
			break
		}
	}
	c.check("write", w.Flush())
}

func yes(_ context.Context, c *call) {
	line := cmp.Or(strings.Join(c.operands, " "), "y") + "\n"
	for block := []byte(strings.Repeat(line, 4096/len(line)+1)); ; {
		if _, err := c.Stdout.Write(block); !c.check("write", err) {
			return
		}
	}
}

func date(_ context.Context, c *call) {
	now, format := c.machine.Now(), "+%a %b %e %T %Z %Y"
	if c.has("u") {
		now = now.UTC()
	}
	if len(c.operands) > 0 {
		format = c.operands[0]
	}
	if !strings.HasPrefix(format, "+") {
		c.failf("cannot set date: Operation not permitted")
		return
	}
	pairs := []string{"%%", "%", "%n", "\n", "%s", fmt.Sprint(now.Unix()),
		"%N", fmt.Sprintf("%09d", now.Nanosecond()), "%3N", fmt.Sprintf("%03d", now.Nanosecond()/1e6)}
	for verb, layout := range map[string]string{
		"%Y": "2006", "%y": "06", "%m": "01", "%d": "02", "%e": "_2", "%j": "002", "%H": "15", "%I": "03", "%M": "04", "%S": "05", "%p": "PM",
		"%a": "Mon", "%A": "Monday", "%b": "Jan", "%B": "January", "%F": "2006-01-02", "%T": "15:04:05", "%Z": "MST", "%z": "-0700",
	} {
		pairs = append(pairs, verb, now.Format(layout))
	}
	_, err := strings.NewReplacer(pairs...).WriteString(c.Stdout, format[1:]+"\n")
	c.check("write", err)
}

func uname(_ context.Context, c *call) {
	var fields []string
	for i, field := range []string{"Linux", "localhost", c.machine.Kernel(), "#1 SMP PREEMPT", "x86_64", "Toybox"} {
		if c.has("a"+"snrama"[i:i+1]) || i == 0 && len(c.flags) == 0 {
			fields = append(fields, field)
		}
	}
	c.Printf("%s\n", strings.Join(fields, " "))
}

func log(_ context.Context, c *call) {
	priority := strings.ToUpper(cmp.Or(c.value('p'), "i"))[0]
	if strings.IndexByte("VDIWEF", priority) < 0 {
		c.failf("bad -p '%s'", c.value('p'))
		return
	}
	c.machine.Log(priority, cmp.Or(c.value('t'), "log"), c.PID, strings.Join(c.operands, " "))
}
