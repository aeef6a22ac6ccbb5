package tree

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
)

const (
	// maxSearched is the size of the largest file that is searched, so that none holds up a page for long.
	maxSearched = 64 << 20
	// around is how many bytes of a long line stand on each side of its match's start.
	around = 150
)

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
		} else if err == nil && len(s.hits) == 0 && bytes.IndexByte(s.content, 0) >= 0 {
			err = CheckText(f.path, s.content)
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

// load reads a file into content, unless it cannot, or a large one's start shows that it is not text.
func (s *search) load(f *File) bool {
	const head = 64 << 10
	s.content = s.content[:0]
	for _, size := range []int{int(min(f.Size(), head)), int(min(f.Size(), maxSearched+1))} {
		have := len(s.content)
		switch {
		case have == size:
			continue
		case bytes.IndexByte(s.content, 0) >= 0:
			return false
		case size > maxSearched:
			s.page.Skipped++
			return false
		}
		s.content = slices.Grow(s.content, size-have)
		n, err := f.ReadAt(s.content[have:size], int64(have))
		if s.content = s.content[:have+n]; err != nil && !errors.Is(err, io.EOF) {
			s.page.Skipped++
			return false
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
	if s.blurred {
		s.shadow = blur(s.shadow, text)
		scanned = s.shadow
	}
	if !s.mayHold(scanned) || bytes.IndexByte(text, 0) >= 0 || holdsKey(s.content) {
		return nil
	}
	end, first := lineEnd(text), max(s.line, 1)
	for at, number := 0, 1; at < len(text); number++ {
		line, _, _ := bytes.Cut(text[at:], []byte{end})
		likely := number >= first && s.mayHold(scanned[at:at+len(line)])
		switch at += len(line) + 1; {
		case !likely:
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case number > first && s.late():
			return s.end(number)
		case s.pattern != nil && len(line) > api.MaxReadBytes: // a pattern can take minutes over it
			s.page.Skipped++
		default:
			if err := s.try(bytes.TrimSuffix(line, []byte("\r")), number); err != nil {
				return err
			}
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
