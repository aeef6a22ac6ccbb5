// Package toybox holds the Unix commands of the simulated Android. They word
// their output and errors as Android's toybox does, and refuse any option that
// they do not implement.
package toybox

import (
	"bufio"
	"context"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/superfarm/superfarm/internal/simdroid/loopback"
	"github.com/superfarm/superfarm/internal/simdroid/shell"
	"github.com/superfarm/superfarm/internal/simdroid/vfs"
)

// Machine is what the commands know of the device beyond its files.
type Machine interface {
	// Now is the time in the device's zone.
	Now() time.Time
	// Kernel is the release that uname prints.
	Kernel() string
	Net() *loopback.Net
	// Services lists the processes that no shell started: daemons and apps.
	Services() []*shell.Process
	// Log writes a line to logcat.
	Log(priority byte, tag string, pid int, message string)
}

// Command is one of toybox's commands.
type Command struct {
	// options lists its letters; a colon follows those that take a value. A
	// leading + ends the options at the first operand, and "-" means none at all.
	options string
	least   int // operands
	run     func(context.Context, *call)
}

// Commands returns the commands by name.
func Commands() map[string]Command {
	return map[string]Command{
		"base64":    {"dw:", 0, base64Command},
		"basename":  {"", 1, basename},
		"cat":       {"u", 0, cat},
		"chmod":     {"+R", 2, chmod},
		"clear":     {"", 0, func(_ context.Context, c *call) { c.Printf("\x1b[2J\x1b[H") }},
		"cp":        {"rRfpa", 2, cp},
		"cut":       {"d:f:c:b:s", 0, cut},
		"date":      {"u", 0, date},
		"dd":        {"", 0, dd},
		"df":        {"khP", 0, df},
		"dirname":   {"", 1, dirname},
		"echo":      {"-", 0, echo},
		"env":       {"+i", 0, env},
		"false":     {"-", 0, func(_ context.Context, c *call) { c.code = 1 }},
		"find":      {"-", 0, find},
		"grep":      {"EFivcqlnoswxhHae:m:A:B:C:", 0, grep},
		"head":      {"n:c:", 0, head},
		"id":        {"ugn", 0, id},
		"kill":      {"-", 1, kill},
		"log":       {"+p:t:", 1, log},
		"ls":        {"laAd1Ln", 0, ls},
		"md5sum":    {"b", 0, checksum(md5.New)},
		"mkdir":     {"p", 1, mkdir},
		"mv":        {"f", 2, mv},
		"nc":        {"+lLu4p:s:w:W:q:", 0, nc},
		"pidof":     {"s", 1, pidof},
		"printenv":  {"", 0, printenv},
		"printf":    {"-", 1, printf},
		"ps":        {"Aeo:", 0, ps},
		"readlink":  {"fen", 1, readlink},
		"realpath":  {"", 1, readlink},
		"rm":        {"rRf", 0, rm},
		"rmdir":     {"", 1, rmdir},
		"seq":       {"-", 1, seq},
		"sha1sum":   {"b", 0, checksum(sha1.New)},
		"sha256sum": {"b", 0, checksum(sha256.New)},
		"sleep":     {"", 1, sleep},
		"sort":      {"rnu", 0, sortCommand},
		"stat":      {"Lc:", 1, stat},
		"stty":      {"", 1, stty},
		"tail":      {"n:c:", 0, tail},
		"tee":       {"a", 0, tee},
		"timeout":   {"+s:", 2, timeout},
		"touch":     {"c", 1, touch},
		"tr":        {"+ds", 1, tr},
		"true":      {"-", 0, func(context.Context, *call) {}},
		"uname":     {"asnrm", 0, uname},
		"uniq":      {"c", 0, uniq},
		"wc":        {"lwc", 0, wc},
		"which":     {"", 1, which},
		"whoami":    {"", 0, func(_ context.Context, c *call) { c.Printf("%s\n", vfs.UserName(c.UID)) }},
		"yes":       {"", 0, yes},
	}
}

// call is one run of a command.
type call struct {
	*shell.Proc
	machine  Machine
	fs       *vfs.FS
	flags    map[byte][]string
	operands []string
	code     int
}

// On returns the command as a program of one device.
func (cmd Command) On(m Machine) shell.Program {
	return func(ctx context.Context, p *shell.Proc) int {
		c := &call{Proc: p, machine: m, fs: p.System.FS, flags: map[byte][]string{}}
		err := c.parse(cmd.options)
		switch {
		case err != nil:
			c.usage("%v", err)
		case len(c.operands) < cmd.least && cmd.least == 1:
			c.usage("Needs 1 argument")
		case len(c.operands) < cmd.least:
			c.usage("Need %d arguments", cmd.least)
		default:
			cmd.run(ctx, c)
		}
		return c.code
	}
}

func (c *call) parse(options string) error {
	args := c.Args[1:]
	for len(args) > 0 && options != "-" {
		arg := args[0]
		if len(arg) < 2 || arg[0] != '-' {
			if strings.HasPrefix(options, "+") {
				break
			}
			c.operands, args = append(c.operands, arg), args[1:]
			continue
		}
		if args = args[1:]; arg == "--" {
			break
		}
		if _, err := strconv.Atoi(arg); err == nil && strings.HasPrefix(options, "n:") {
			arg = "-n" + arg[1:] // head -5
		}
		for rest := arg[1:]; rest != ""; {
			letter, value := rest[0], ""
			if letter == ':' || letter == '+' || strings.IndexByte(options, letter) < 0 {
				return fmt.Errorf("Unknown option '%s'", strings.TrimPrefix(rest, "-"))
			}
			if rest = rest[1:]; strings.Contains(options, string(letter)+":") {
				if rest == "" && len(args) == 0 {
					return fmt.Errorf("Missing argument to -%c", letter)
				} else if rest == "" {
					rest, args = args[0], args[1:]
				}
				value, rest = rest, ""
			}
			c.flags[letter] = append(c.flags[letter], value)
		}
	}
	c.operands = append(c.operands, args...)
	return nil
}

// has reports whether any of the options was given.
func (c *call) has(letters string) bool {
	return strings.ContainsFunc(letters, func(r rune) bool { return c.flags[byte(r)] != nil })
}

func (c *call) value(letter byte) string {
	if values := c.flags[letter]; values != nil {
		return values[len(values)-1]
	}
	return ""
}

// number returns an option's value. A bad one fails the command.
func (c *call) number(letter byte, otherwise int64) int64 {
	if c.flags[letter] == nil {
		return otherwise
	}
	return c.size(c.value(letter))
}

// size reads a count such as 4096, 4k or 1M. A bad one fails the command.
func (c *call) size(text string) int64 {
	digits, shift := text, 0
	if i := strings.IndexAny(text, "kKmMgG"); i >= 0 && i == len(text)-1 {
		digits, shift = text[:i], 10*(1+strings.IndexByte("kKmMgG", text[i])/2)
	}
	n, err := strconv.ParseInt(digits, 10, 33)
	if err != nil || n < 0 {
		c.failf("not integer: %s", text)
		return 0
	}
	return n << shift
}

func (c *call) failf(format string, args ...any) {
	c.code = c.Fail(1, "%s: %s", c.Name, fmt.Sprintf(format, args...))
}

func (c *call) usage(format string, args ...any) {
	c.failf("%s (see \"%s --help\")", fmt.Sprintf(format, args...), c.Name)
}

// check reports a failure that concerns name, and whether there was none.
func (c *call) check(name string, err error) bool {
	if err != nil {
		c.failf("%s: %v", name, err)
	}
	return err == nil
}

// eachInput calls read for each file, or for the standard input.
func (c *call) eachInput(ctx context.Context, names []string, read func(name string, r io.Reader) error) {
	if len(names) == 0 {
		names = []string{"-"}
	}
	for _, name := range names {
		if name == "-" {
			c.check(name, read(name, c.Stdin))
		} else if f, err := c.Open(ctx, name, vfs.Read); c.check(name, err) {
			c.check(name, read(name, f))
			f.Close()
		}
	}
}

const maxLine = 8 << 20

// eachLine calls f with each line, its newline included, until f returns false.
func (c *call) eachLine(r io.Reader, f func(line string) bool) error {
	br := bufio.NewReader(r)
	var line []byte
	for paid := 0; ; {
		part, err := br.ReadSlice('\n')
		if line = append(line, part...); len(line) > paid {
			if len(line) > maxLine || c.Reserve(3*(len(line)-paid)) != nil {
				return vfs.ErrNoMemory
			}
			paid = len(line)
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if len(line) > 0 && !f(string(line)) || errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		line = line[:0]
	}
}

func chomp(line string) string { return strings.TrimSuffix(line, "\n") }
