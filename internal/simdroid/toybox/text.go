package toybox

import (
	"bufio"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"hash"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/internal/simdroid/shell"
)

// lineCost is what a kept line takes besides its text.
const lineCost = 48

// heading names each file when head or tail has several.
func (c *call) heading(name string) {
	if len(c.operands) > 1 && name != c.operands[0] {
		c.Printf("\n")
	}
	if len(c.operands) > 1 {
		c.Printf("==> %s <==\n", name)
	}
}

func head(ctx context.Context, c *call) {
	lines, bytes := c.number('n', 10), c.number('c', 0)
	c.eachInput(ctx, c.operands, func(name string, r io.Reader) error {
		c.heading(name)
		if c.has("c") || lines == 0 {
			_, err := io.Copy(c.Stdout, io.LimitReader(r, bytes))
			return err
		}
		left := lines
		return c.eachLine(r, func(line string) bool {
			c.Printf("%s", line)
			left--
			return left > 0
		})
	})
}

func tail(ctx context.Context, c *call) {
	letter, weight := byte('n'), func(string) int64 { return 1 }
	if c.has("c") {
		letter, weight = 'c', func(line string) int64 { return int64(len(line)) }
	}
	count, fromStart := c.number(letter, 10), strings.HasPrefix(c.value(letter), "+")
	c.eachInput(ctx, c.operands, func(name string, r io.Reader) error {
		c.heading(name)
		var kept []string
		var total int64
		var full error
		err := c.eachLine(r, func(line string) bool {
			total += weight(line)
			if fromStart {
				if over := total - count + 1; over >= weight(line) {
					c.Printf("%s", line)
				} else if over > 0 {
					c.Printf("%s", line[int64(len(line))-over:])
				}
				return true
			}
			kept, full = append(kept, line), c.Reserve(len(line)+lineCost)
			for full == nil && len(kept) > 0 && total-weight(kept[0]) >= count {
				total -= weight(kept[0])
				full = c.Reserve(-len(kept[0]) - lineCost)
				kept[0], kept = "", kept[1:]
			}
			return full == nil
		})
		if err = cmp.Or(err, full); err == nil && len(kept) > 0 {
			c.Printf("%s", strings.Join(kept, "")[max(total-count, 0):])
		}
		return err
	})
}

func wc(ctx context.Context, c *call) {
	var total [3]int64
	show := func(counts [3]int64, name string) {
		var fields []string
		for i, n := range counts {
			if !c.has("lwc") || c.has("lwc"[i:i+1]) {
				fields = append(fields, fmt.Sprint(n))
			}
		}
		if name != "-" {
			fields = append(fields, name)
		}
		c.Printf("%s\n", strings.Join(fields, " "))
	}
	c.eachInput(ctx, c.operands, func(name string, r io.Reader) error {
		var counts [3]int64
		for buf, inWord := make([]byte, 32<<10), false; ; {
			n, err := r.Read(buf)
			counts[2] += int64(n)
			for _, b := range buf[:n] {
				space := b == ' ' || b >= '\t' && b <= '\r'
				if b == '\n' {
					counts[0]++
				}
				if !space && !inWord {
					counts[1]++
				}
				inWord = !space
			}
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return err
			}
		}
		for i, n := range counts {
			total[i] += n
		}
		show(counts, name)
		return nil
	})
	if len(c.operands) > 1 {
		show(total, "total")
	}
}

func sortCommand(ctx context.Context, c *call) {
	var lines []string
	var full error
	c.eachInput(ctx, c.operands, func(_ string, r io.Reader) error {
		return c.eachLine(r, func(line string) bool {
			lines, full = append(lines, chomp(line)), c.Reserve(len(line)+lineCost)
			return full == nil
		})
	})
	if !c.check("malloc", full) {
		return
	}
	number := func(line string) float64 {
		line = strings.TrimSpace(line)
		n, _ := strconv.ParseFloat(line[:len(line)-len(strings.TrimLeft(line, "-.0123456789"))], 64)
		return n
	}
	slices.Sort(lines)
	if c.has("n") {
		slices.SortStableFunc(lines, func(a, b string) int { return cmp.Compare(number(a), number(b)) })
	}
	if c.has("u") {
		lines = slices.Compact(lines)
	}
	if c.has("r") {
		slices.Reverse(lines)
	}
	for _, line := range lines {
		c.Printf("%s\n", line)
	}
}

func uniq(ctx context.Context, c *call) {
	last, count := "", 0
	flush := func() {
		if count > 0 && c.has("c") {
			c.Printf("%7d ", count)
		}
		if count > 0 {
			c.Printf("%s\n", last)
		}
	}
	c.eachInput(ctx, c.operands, func(_ string, r io.Reader) error {
		return c.eachLine(r, func(line string) bool {
			if chomp(line) != last {
				flush()
				last, count = chomp(line), 0
			}
			count++
			return true
		})
	})
	flush()
}

func cut(ctx context.Context, c *call) {
	var ranges [][2]int64
	if !c.has("fcb") {
		c.usage("Needs -CFfcb")
		return
	}
	for span := range strings.SplitSeq(c.value('f')+c.value('c')+c.value('b'), ",") {
		from, to, isRange := strings.Cut(span, "-")
		if !isRange {
			to = from
		}
		ranges = append(ranges, [2]int64{c.size(cmp.Or(from, "1")), c.size(cmp.Or(to, fmt.Sprint(math.MaxInt32)))})
	}
	if c.code != 0 {
		return
	}
	separator := ""
	if c.has("f") {
		separator = cmp.Or(c.value('d'), "\t")
	}
	c.eachInput(ctx, c.operands, func(_ string, r io.Reader) error {
		return c.eachLine(r, func(line string) bool {
			if !strings.Contains(line, separator) {
				if !c.has("s") {
					c.Printf("%s\n", chomp(line))
				}
				return true
			}
			var b strings.Builder
			n, between := int64(0), ""
			for field := range strings.SplitSeq(chomp(line), separator) {
				if n++; ctx.Err() == nil && slices.ContainsFunc(ranges, func(r [2]int64) bool { return r[0] <= n && n <= r[1] }) {
					b.WriteString(between + field)
					between = separator
				}
			}
			c.Printf("%s\n", b.String())
			return true
		})
	})
}

// byteSet expands an operand of tr.
func byteSet(spec string) []byte {
	spec, _ = shell.Unbackslash(spec[:min(len(spec), 1024)])
	spec = strings.NewReplacer("[:lower:]", "a-z", "[:upper:]", "A-Z", "[:digit:]", "0-9", "[:alpha:]", "A-Za-z",
		"[:alnum:]", "0-9A-Za-z", "[:space:]", "\t-\r ", "[:blank:]", "\t ").Replace(spec)
	var set []byte
	for i := 0; i < len(spec); i++ {
		from, to := int(spec[i]), int(spec[i])
		if i+2 < len(spec) && spec[i+1] == '-' {
			to, i = int(spec[i+2]), i+2
		}
		for b := from; b <= to; b++ {
			set = append(set, byte(b))
		}
	}
	return set
}

func tr(_ context.Context, c *call) {
	from, to := byteSet(c.operands[0]), byteSet(c.operands[len(c.operands)-1])
	var becomes [256]int
	for b := range becomes {
		becomes[b] = b
	}
	for i, b := range from {
		if becomes[b] = -1; !c.has("d") && len(to) > 0 {
			becomes[b] = int(to[min(i, len(to)-1)])
		}
	}
	for buf, last, squeeze := make([]byte, 4096), -1, c.has("s"); ; {
		n, err := c.Stdin.Read(buf)
		out := buf[:0]
		for _, b := range buf[:n] {
			if r := becomes[b]; r >= 0 && (!squeeze || r != last || !slices.Contains(to, byte(r))) {
				out, last = append(out, byte(r)), r
			}
		}
		if c.Printf("%s", out); err != nil {
			return
		}
	}
}

func checksum(newHash func() hash.Hash) func(context.Context, *call) {
	return func(ctx context.Context, c *call) {
		c.eachInput(ctx, c.operands, func(name string, r io.Reader) error {
			h := newHash()
			if _, err := io.Copy(h, r); err != nil {
				return err
			}
			if c.has("b") {
				c.Printf("%x\n", h.Sum(nil))
			} else {
				c.Printf("%x  %s\n", h.Sum(nil), name)
			}
			return nil
		})
	}
}

func base64Command(ctx context.Context, c *call) {
	out := &wrapper{w: bufio.NewWriter(c.Stdout), width: c.number('w', 76)}
	c.eachInput(ctx, c.operands, func(_ string, r io.Reader) error {
		if c.has("d") {
			_, err := io.Copy(c.Stdout, base64.NewDecoder(base64.StdEncoding, r))
			return err
		}
		enc := base64.NewEncoder(base64.StdEncoding, out)
		_, err := io.Copy(enc, r)
		if err = cmp.Or(err, enc.Close()); err == nil && out.column > 0 && out.width > 0 {
			err = out.w.WriteByte('\n')
		}
		out.column = 0
		return cmp.Or(err, out.w.Flush())
	})
}

// wrapper breaks what it is given into lines.
type wrapper struct {
	w             *bufio.Writer
	width, column int64
}

func (w *wrapper) Write(p []byte) (int, error) {
	for i, b := range p {
		err := w.w.WriteByte(b)
		if w.column++; w.column == w.width {
			w.column, err = 0, w.w.WriteByte('\n')
		}
		if err != nil {
			return i, err
		}
	}
	return len(p), nil
}
