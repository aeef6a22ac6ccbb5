package toybox

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/internal/simdroid/vfs"
)

func cat(ctx context.Context, c *call) {
	c.eachInput(ctx, c.operands, func(_ string, r io.Reader) error {
		_, err := io.Copy(c.Stdout, r)
		return err
	})
}

func tee(ctx context.Context, c *call) {
	flag, outputs := vfs.Create, []io.Writer{c.Stdout}
	if c.has("a") {
		flag = vfs.Append
	}
	for _, name := range c.operands {
		if f, err := c.Open(ctx, name, flag); c.check(name, err) {
			defer f.Close()
			outputs = append(outputs, f)
		}
	}
	_, err := io.Copy(io.MultiWriter(outputs...), c.Stdin)
	c.check("write", err)
}

func mkdir(_ context.Context, c *call) {
	create := c.fs.Mkdir
	if c.has("p") {
		create = c.fs.MkdirAll
	}
	for _, name := range c.operands {
		c.check("'"+name+"'", create(c.UID, c.Abs(name)))
	}
}

func rmdir(_ context.Context, c *call) {
	for _, name := range c.operands {
		c.check(name, c.fs.Remove(c.UID, c.Abs(name)+"/"))
	}
}

func rm(_ context.Context, c *call) {
	if len(c.operands) == 0 && !c.has("f") {
		c.usage("Needs 1 argument")
	}
	for _, name := range c.operands {
		switch info, err := c.fs.Lstat(c.UID, c.Abs(name)); {
		case errors.Is(err, vfs.ErrNotExist) && c.has("f"):
		case !c.check(name, err):
		case info.Path == "/":
			c.failf("rm /. if you mean it")
		case info.Mode.IsDir() && !c.has("rR"):
			c.check(name, vfs.ErrIsDir)
		default:
			c.check(name, c.fs.RemoveAll(c.UID, c.Abs(name)))
		}
	}
}

func touch(ctx context.Context, c *call) {
	for _, name := range c.operands {
		err := c.fs.Touch(c.UID, c.Abs(name), c.machine.Now())
		if errors.Is(err, vfs.ErrNotExist) {
			if c.has("c") {
				continue
			}
			var f io.Closer
			if f, err = c.Open(ctx, name, vfs.Append); err == nil {
				f.Close()
			}
		}
		c.check("'"+name+"'", err)
	}
}

// eachMove calls move with each source of cp or mv and the name it is to get.
func (c *call) eachMove(move func(from, to string)) {
	sources, target := c.operands[:len(c.operands)-1], c.operands[len(c.operands)-1]
	dir, _ := c.Stat(target)
	if len(sources) > 1 && !dir.Mode.IsDir() {
		c.failf("'%s' not directory", target)
		return
	}
	for _, from := range sources {
		if _, err := c.Stat(from); !c.check("bad '"+from+"'", err) {
			continue
		}
		if dir.Mode.IsDir() {
			move(from, target+"/"+path.Base(from))
		} else {
			move(from, target)
		}
	}
}

func mv(_ context.Context, c *call) {
	c.eachMove(func(from, to string) { c.check(to, c.fs.Rename(c.UID, c.Abs(from), c.Abs(to))) })
}

func cp(ctx context.Context, c *call) {
	c.eachMove(func(from, to string) {
		src, _ := c.Stat(from)
		dst, _ := c.Stat(to)
		switch {
		case src.Mode.IsDir() && !c.has("rRa"):
			c.failf("Skipped dir '%s'", from)
		case strings.HasPrefix(dst.Path+"/", src.Path+"/"):
			c.failf("'%s' is '%s'", to, from)
		default:
			c.walk(ctx, from, src, func(name string, info vfs.Info) bool {
				return c.check(to+name[len(from):], c.copyOne(ctx, name, to+name[len(from):], info))
			})
		}
	})
}

func (c *call) copyOne(ctx context.Context, from, to string, info vfs.Info) error {
	if info.Mode.IsDir() {
		return c.fs.MkdirAll(c.UID, c.Abs(to))
	}
	src, err := c.Open(ctx, from, vfs.Read)
	if err != nil {
		return err
	}
	defer src.Close()
	_, missing := c.Stat(to)
	dst, err := c.Open(ctx, to, vfs.Create)
	if err != nil {
		return err
	}
	defer dst.Close()
	if _, err = io.Copy(dst, src); err == nil && missing != nil {
		_ = c.fs.Chmod(c.UID, c.Abs(to), info.Mode) // not every folder lets it
	}
	if err == nil && c.has("pa") {
		err = c.fs.Touch(c.UID, c.Abs(to), info.ModTime)
	}
	return err
}

// walk visits a tree, and enters each folder for which visit returns true.
func (c *call) walk(ctx context.Context, name string, info vfs.Info, visit func(string, vfs.Info) bool) {
	if ctx.Err() != nil || !visit(name, info) || !info.Mode.IsDir() {
		return
	}
	entries, err := c.fs.ReadDir(c.UID, c.Abs(name))
	c.check(name, err)
	for _, e := range entries {
		c.walk(ctx, strings.TrimSuffix(name, "/")+"/"+e.Name(), e, visit)
	}
}

func chmod(ctx context.Context, c *call) {
	spec := c.operands[0]
	if _, ok := applyMode(spec, 0); !ok {
		c.failf("bad mode '%s'", spec)
		return
	}
	for _, name := range c.operands[1:] {
		if info, err := c.Stat(name); c.check(name, err) {
			c.walk(ctx, name, info, func(name string, info vfs.Info) bool {
				mode, _ := applyMode(spec, info.Mode.Perm())
				c.check("chmod '"+name+"' to "+strconv.FormatUint(uint64(mode), 8), c.fs.Chmod(c.UID, c.Abs(name), mode))
				return c.has("R")
			})
		}
	}
}

// applyMode applies a mode such as 755 or u+x,go-w.
func applyMode(spec string, mode fs.FileMode) (fs.FileMode, bool) {
	if n, err := strconv.ParseUint(spec, 8, 12); err == nil {
		return fs.FileMode(n).Perm(), true
	}
	for clause := range strings.SplitSeq(spec, ",") {
		m := regexp.MustCompile(`^([ugoa]*)([-+=])([rwx]*)$`).FindStringSubmatch(clause)
		if m == nil {
			return 0, false
		}
		masks := map[rune]fs.FileMode{'u': 0o700, 'g': 0o070, 'o': 0o007, 'a': 0o777, 'r': 0o444, 'w': 0o222, 'x': 0o111}
		var who, what fs.FileMode
		for _, r := range m[1] {
			who |= masks[r]
		}
		for _, r := range m[3] {
			what |= masks[r]
		}
		if who == 0 {
			who = 0o777
		}
		switch m[2] {
		case "+":
			mode |= who & what
		case "-":
			mode &^= who & what
		default:
			mode = mode&^who | who&what
		}
	}
	return mode, true
}

func dd(ctx context.Context, c *call) {
	in, out := c.Stdin, c.Stdout
	settings := map[string]string{"bs": "512", "skip": "0"}
	for _, operand := range c.operands {
		key, value, _ := strings.Cut(operand, "=")
		if !slices.Contains([]string{"if", "of", "bs", "count", "skip", "status"}, key) {
			c.failf("bad arg %s", operand)
		}
		settings[key] = value
	}
	size, skip, count := c.size(settings["bs"]), c.size(settings["skip"]), int64(-1)
	if text, ok := settings["count"]; ok {
		count = c.size(text)
	}
	if c.code != 0 || size == 0 && !c.check("bs", vfs.ErrInvalid) {
		return
	}
	if name, ok := settings["if"]; ok {
		f, err := c.Open(ctx, name, vfs.Read)
		if !c.check(name, err) {
			return
		}
		defer f.Close()
		in = f
	}
	if name, ok := settings["of"]; ok {
		f, err := c.Open(ctx, name, vfs.Create)
		if !c.check(name, err) {
			return
		}
		defer f.Close()
		out = f
	}
	start := c.machine.Now()
	_, _ = io.CopyN(io.Discard, in, skip*size) // a short input just leaves nothing to copy
	if count >= 0 {
		in = io.LimitReader(in, count*size)
	}
	n, err := io.Copy(out, in)
	c.check(settings["of"]+": write error", err)
	if settings["status"] != "none" {
		seconds := max(c.machine.Now().Sub(start).Seconds(), 1e-6)
		c.Fail(0, "%d+%d records in\n%[1]d+%[2]d records out\n%d bytes (%s) copied, %f s, %s/s",
			n/size, min(n%size, 1), n, human(n, " "), seconds, human(int64(float64(n)/seconds), " "))
	}
}

func readlink(_ context.Context, c *call) {
	for _, name := range c.operands {
		info, _ := c.fs.Lstat(c.UID, c.Abs(name))
		text := info.Link
		if c.has("fe") || c.Name == "realpath" {
			info, err := c.Stat(name)
			if text = info.Path; err != nil && c.has("e") {
				text = ""
			}
		}
		switch {
		case text == "":
			c.code = 1
		case c.has("n"):
			c.Printf("%s", text)
		default:
			c.Printf("%s\n", text)
		}
	}
}

func basename(_ context.Context, c *call) {
	base := path.Base(c.operands[0])
	if len(c.operands) > 1 && base != c.operands[1] {
		base = strings.TrimSuffix(base, c.operands[1])
	}
	c.Printf("%s\n", base)
}

func dirname(_ context.Context, c *call) {
	name := c.operands[0]
	c.Printf("%s\n", path.Dir(name[:max(len(strings.TrimRight(name, "/")), min(len(name), 1))]))
}
