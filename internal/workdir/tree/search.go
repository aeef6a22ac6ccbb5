package tree

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path"
	"regexp"
	"strings"

	"github.com/superfarm/superfarm/api"
)

const (
	maxQuery = 1024
	// maxSearched is the size of the largest file that is searched, so that none holds up a page for long.
	maxSearched = 64 << 20
	// around is how many bytes of a long line stand on each side of its match's start.
	around = 150
)

// matcher finds a query in text.
type matcher struct {
	// literal, unless empty, is in every line that matches: with folded set, once that is in lower case.
	literal []byte
	folded  bool
	// pattern is nil if the literal is the whole query.
	pattern *regexp.Regexp
}

func newMatcher(q api.WorkdirQuery) (m matcher, err error) {
	switch {
	case q.Query == "" || len(q.Query) > maxQuery || strings.ContainsAny(q.Query, "\r\n"):
		return m, api.Errorf(api.CodeValidation, "query: give 1 to %d bytes of one line", maxQuery)
	case !q.Regex && !q.IgnoreCase:
		return matcher{literal: []byte(q.Query)}, nil
	case !q.Regex && isASCII(q.Query):
		return matcher{literal: []byte(strings.ToLower(q.Query)), folded: true}, nil
	case !q.Regex:
		q.Query = regexp.QuoteMeta(q.Query)
	}
	if q.IgnoreCase {
		q.Query = "(?i)" + q.Query
	}
	if m.pattern, err = regexp.Compile(q.Query); err != nil {
		return m, api.Errorf(api.CodeValidation, "query: %w; its syntax is RE2's", err)
	}
	prefix, _ := m.pattern.LiteralPrefix()
	m.literal = []byte(prefix)
	return m, nil
}

// lower adds text to out with its ASCII letters in lower case, which moves no byte.
func lower(out, text []byte) []byte {
	out = append(out, text...)
	for i, c := range out {
		if c-'A' < 26 {
			out[i] = c + 'a' - 'A'
		}
	}
	return out
}

// index returns where the query first stands in a line, or -1.
func (m matcher) index(line []byte) int {
	if m.pattern != nil {
		if at := m.pattern.FindIndex(line); at != nil {
			return at[0]
		}
		return -1
	}
	if m.folded {
		line = lower(nil, line)
	}
	return bytes.Index(line, m.literal)
}

type search struct {
	*walk
	matcher
	hits            []api.WorkdirHit
	content, shadow []byte // used again for each file
}

// Search returns a page of the lines that match, in the text files under a folder or in one file.
func (t *Tree) Search(ctx context.Context, q api.WorkdirQuery) (api.WorkdirHits, error) {
	m, err := newMatcher(q)
	if err != nil {
		return api.WorkdirHits{}, err
	}
	w, err := t.newWalk(q, api.MaxHits)
	if err != nil {
		return api.WorkdirHits{}, err
	}
	s := &search{walk: w, matcher: m, hits: []api.WorkdirHit{}}
	if f, notFile := t.OpenFile(w.start); notFile == nil {
		defer f.Close()
		w.start, w.names = path.Dir(w.start), []string{path.Base(w.start)}
		if err = s.file(ctx, f); errors.Is(err, errPageEnd) {
			err = nil
		}
	} else {
		err = w.run(ctx, w.eachFile(ctx, func(dir *os.File, name string) error {
			f := w.open(dir, name, api.PathFile)
			if f == nil {
				return nil
			}
			defer f.Close()
			return s.file(ctx, f)
		}))
	}
	return api.WorkdirHits{Hits: s.hits, WorkdirPage: w.page}, err
}

// load reads a file into content, unless its start shows that it is not text.
func (s *search) load(f *File) bool {
	for _, size := range []int64{min(f.Size(), 4*keyHead), f.Size()} {
		if size > maxSearched {
			s.page.Skipped++
			return false
		}
		if int64(cap(s.content)) < size {
			s.content = make([]byte, size)
		}
		n, err := f.ReadAt(s.content[:size], 0)
		if s.content = s.content[:n]; err != nil && !errors.Is(err, io.EOF) {
			s.page.Skipped++
			return false
		}
		if bytes.IndexByte(s.content, 0) >= 0 {
			return false
		}
		if size == f.Size() {
			break
		}
	}
	return true
}

func (s *search) file(ctx context.Context, f *File) error {
	if !s.load(f) {
		return nil
	}
	text := bytes.TrimPrefix(s.content, bom)
	scanned := text
	if s.folded {
		s.shadow = lower(s.shadow[:0], text)
		scanned = s.shadow
	}
	if !bytes.Contains(scanned, s.literal) || holdsKey(s.content) {
		return nil
	}
	end, first := lineEnd(text), max(s.line, 1)
	for at, number := 0, 1; at < len(text); number++ {
		found := bytes.Index(scanned[at:], s.literal)
		if found < 0 {
			break
		}
		number += bytes.Count(text[at:at+found], []byte{end})
		at += bytes.LastIndexByte(text[at:at+found], end) + 1
		line, _, _ := bytes.Cut(text[at:], []byte{end})
		if at += len(line) + 1; number < first {
			continue
		}
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if number > first && s.late() {
			return s.end(number)
		}
		if s.pattern != nil && len(line) > api.MaxReadBytes { // a pattern can take minutes over it
			s.page.Skipped++
		} else if err := s.try(bytes.TrimSuffix(line, []byte("\r")), number); err != nil {
			return err
		}
	}
	return nil
}

// try adds a line if it matches also with its secrets masked: otherwise searches could spell one out.
func (s *search) try(line []byte, number int) error {
	if s.index(line) < 0 {
		return nil
	}
	line = s.t.guard.Secrets.Bytes(line)
	at := s.index(line)
	if at < 0 {
		return nil
	}
	if len(s.hits) == s.limit {
		return s.end(number)
	}
	from, to := max(0, at-around), min(len(line), max(at, around)+around)
	text := strings.ToValidUTF8(string(line[from:to]), "\uFFFD")
	if from > 0 {
		text = "…" + strings.TrimPrefix(text, "\uFFFD")
	}
	if to < len(line) {
		text = strings.TrimSuffix(text, "\uFFFD") + "…"
	}
	s.hits = append(s.hits, api.WorkdirHit{Path: s.path(), Line: number, Text: text})
	return nil
}
