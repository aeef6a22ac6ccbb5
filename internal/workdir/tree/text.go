package tree

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/superfarm/superfarm/api"
)

var bom = []byte("\uFEFF")

// lineEnd returns the byte that ends a text's lines: CR only if it has that and no LF.
func lineEnd(text []byte) byte {
	if bytes.IndexByte(text, '\n') < 0 && bytes.IndexByte(text, '\r') >= 0 {
		return '\r'
	}
	return '\n'
}

func isUTF16(text []byte) bool {
	return bytes.HasPrefix(text, []byte{0xFF, 0xFE}) || bytes.HasPrefix(text, []byte{0xFE, 0xFF})
}

// CheckText refuses what is not text in UTF-8.
func CheckText(path string, text []byte) error {
	switch {
	case isUTF16(text):
		return api.Errorf(api.CodeValidation, "%s is in UTF-16, and a workdir's text is UTF-8; save it as that", quote(path))
	case bytes.IndexByte(text, 0) >= 0:
		return api.Errorf(api.CodeValidation, "%s is binary, not text; a workdir that allows binary transfer can hand it over whole", quote(path))
	case !utf8.Valid(text):
		return api.Errorf(api.CodeValidation, "%s is not text in UTF-8; if it is text, save it as that", quote(path))
	}
	return nil
}

// Read returns a page of a text file: up to so many lines from the first, which counts from 1. 0 is the default of either.
func (t *Tree) Read(ctx context.Context, path string, first, lines int) (page api.WorkdirText, err error) {
	if first < 0 || lines < 0 || lines > api.MaxReadLines {
		return page, api.Errorf(api.CodeValidation, "a page starts at line 1 or later, and holds 1 to %d lines", api.MaxReadLines)
	}
	f, err := t.OpenFile(path)
	if err != nil {
		return page, err
	}
	defer f.Close()
	entry, content, err := f.describe()
	if err != nil {
		return page, err
	}
	// A small file is read once, so that its text and its revision agree.
	var source io.Reader = bytes.NewReader(content)
	if content == nil {
		source = io.NewSectionReader(f, 0, f.Size())
	}
	page = api.WorkdirText{WorkdirEntry: entry, FirstLine: max(first, 1)}
	err = fill(ctx, &page, bufio.NewReaderSize(source, api.MaxReadBytes), cmp.Or(lines, api.MaxReadLines))
	page.Text = t.guard.Secrets.Text(page.Text)
	return page, explain(quote(f.path), err)
}

// fill reads a page through r, whose buffer holds the longest line that a page may.
func fill(ctx context.Context, page *api.WorkdirText, r *bufio.Reader, lines int) error {
	head, _ := r.Peek(r.Size()) // the reads below meet any error again
	if bytes.IndexByte(head, 0) >= 0 {
		return CheckText(page.Path, head)
	}
	end := lineEnd(head)
	if bytes.HasPrefix(head, bom) {
		_, _ = r.Discard(len(bom)) // they are in the buffer
	}
	var text []byte
	for number := 1; ; number++ {
		line, err := r.ReadSlice(end)
		huge := errors.Is(err, bufio.ErrBufferFull)
		for number < page.FirstLine && errors.Is(err, bufio.ErrBufferFull) && ctx.Err() == nil {
			_, err = r.ReadSlice(end)
		}
		switch err := cmp.Or(context.Cause(ctx), err); {
		case err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull):
			return err
		case len(line) == 0 && page.FirstLine >= max(number, 2):
			return api.Errorf(api.CodeValidation, "%s ends with line %d, so no page starts at %d", quote(page.Path), number-1, page.FirstLine)
		case number < page.FirstLine:
			continue
		case huge && number == page.FirstLine:
			return api.Errorf(api.CodeTooLarge, "line %d of %s is longer than a page may be, which is %d KiB; search in the file, or go on from line %d",
				number, quote(page.Path), api.MaxReadBytes>>10, number+1)
		case len(line) > 0 && (len(text)+len(line) > api.MaxReadBytes || number == page.FirstLine+lines):
			page.NextLine = number
		case len(line) > 0:
			text, page.LastLine = append(text, line...), number
			continue
		}
		page.Text = strings.ReplaceAll(strings.ReplaceAll(string(text), "\r\n", "\n"), string(end), "\n")
		return CheckText(page.Path, text)
	}
}

// Plain returns a text as Read gives it: with no byte order mark, and LF for its line ends.
func Plain(content []byte) string {
	text := strings.ReplaceAll(string(bytes.TrimPrefix(content, bom)), "\r\n", "\n")
	return strings.ReplaceAll(text, string(lineEnd(content)), "\n")
}

// replace puts one plain text in place of another, wherever that occurs in the plain
// form of content. All else stays byte for byte, and new lines end as the next old one does.
func replace(content []byte, old, fresh string) []byte {
	plain, rest := Plain(content), bytes.TrimPrefix(content, bom)
	out := bytes.Clone(content[:len(content)-len(rest)])
	// take returns the next bytes of content, as many as are n of plain.
	take := func(n int) (taken []byte) {
		size := 0
		for range n {
			if size++; bytes.HasPrefix(rest[size-1:], []byte("\r\n")) {
				size++
			}
		}
		taken, rest, plain = rest[:size], rest[size:], plain[n:]
		return taken
	}
	before, after := alike(old, fresh)
	middle, end := fresh[before:len(fresh)-after], lineEnd(content)
	for more := true; more; more = old != "" && strings.Contains(plain, old) {
		out = append(out, take(strings.Index(plain, old)+before)...)
		if strings.Contains(middle, "\n") {
			out = append(out, strings.ReplaceAll(middle, "\n", endAt(content, len(content)-len(rest), end))...)
		} else {
			out = append(out, middle...)
		}
		take(len(old) - before - after)
		out = append(out, take(after)...)
	}
	return append(out, rest...)
}

// alike returns how many bytes two texts share at their starts, and how many more at their ends.
func alike(a, b string) (before, after int) {
	for before < min(len(a), len(b)) && a[before] == b[before] {
		before++
	}
	for before+after < min(len(a), len(b)) && a[len(a)-1-after] == b[len(b)-1-after] {
		after++
	}
	return before, after
}

// endAt returns the end of the line that a place of content is in, or else of the line before.
func endAt(content []byte, at int, end byte) string {
	i := bytes.IndexByte(content[at:], end)
	if i += at; i < at {
		i = bytes.LastIndexByte(content, end)
	}
	if end == '\n' && i > 0 && content[i-1] == '\r' {
		return "\r\n"
	}
	return string(end)
}
