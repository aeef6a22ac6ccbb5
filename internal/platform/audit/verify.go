package audit

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/superfarm/superfarm/api"
)

// Verify checks that the log of named callers is as it was written. Tampering
// is a verdict; the error is for a log that could not be read. The anonymous
// log, which anyone who can reach the port can fill, is not judged.
func (l *Log) Verify() (api.AuditVerdict, error) {
	v, err := l.named.view()
	if err != nil {
		return api.AuditVerdict{}, fmt.Errorf("cannot read the audit log: %w", err)
	}
	defer v.close()
	w := walk{chain: l.named, at: v.seal.Before}
	err = w.all(v)
	if t, ok := errors.AsType[*tamperError](err); ok {
		return api.AuditVerdict{Entries: w.entries, Problem: t.problem, File: t.file, Line: t.line}, nil
	} else if err != nil {
		return api.AuditVerdict{}, fmt.Errorf("cannot read the audit log: %w", err)
	}
	return api.AuditVerdict{OK: true, Entries: w.entries, Head: w.at.Hash}, nil
}

// tamperError is the first place at which a log is not as it was written.
type tamperError struct {
	file    string
	line    int
	problem string
}

func (e *tamperError) Error() string { return e.problem }

// walk follows a chain through its files.
type walk struct {
	chain   *chain
	at      link
	entries int
	line    int // of the last entry, in its file
}

func (w *walk) all(v *view) error {
	s := v.seal
	if s.Broken != "" {
		return &tamperError{file: w.chain.sealPath, problem: s.Broken + "; to start a new log, move this file and the audit.log files away"}
	}
	current := v.parts[len(v.parts)-1]
	for _, p := range v.parts {
		// The current file is made by its first entry.
		if p == current && p.file == nil && w.at == s.Last {
			return nil
		}
		if err := w.through(p); err != nil {
			return err
		}
	}
	switch {
	case w.at.Seq < s.Last.Seq:
		return &tamperError{current.path, w.line + 1, "the log's end was cut off: " + missing(w.at.Seq+1, s.Last.Seq)}
	case w.at != s.Last:
		return &tamperError{file: w.chain.sealPath, problem: "the seal does not belong to this log: one of them was replaced with an earlier copy"}
	}
	return nil
}

func (w *walk) through(p *part) error {
	if p.file == nil {
		return &tamperError{file: p.path, problem: "the file was deleted"}
	}
	r := bufio.NewReaderSize(io.NewSectionReader(p.file, 0, p.size), maxLine)
	for w.line = 0; ; w.line++ {
		line, err := r.ReadSlice('\n')
		if errors.Is(err, io.EOF) && len(line) == 0 {
			break
		} else if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
		next, ok := w.chain.follows(bytes.TrimSuffix(line, []byte{'\n'}), p.number, w.at)
		if !ok {
			return &tamperError{p.path, w.line + 1, diagnose(line, w.at.Seq+1)}
		}
		w.at = next
		w.entries++
	}
	// A writer removes a torn line before it rotates the file.
	if p.torn && p.path != w.chain.path {
		return &tamperError{p.path, w.line + 1, "this line was cut short, or added"}
	}
	return nil
}

// diagnose says what became of the entry that should be where line is.
func diagnose(line []byte, want int64) string {
	var got link
	switch err := json.Unmarshal(line, &got); {
	case err != nil || got.Seq <= 0:
		return fmt.Sprintf("a line that is no entry stands where entry %d should be", want)
	case got.Seq > want:
		return fmt.Sprintf("%s before entry %d: removed, or moved", missing(want, got.Seq-1), got.Seq)
	case got.Seq < want:
		return fmt.Sprintf("entry %d stands where entry %d should be: inserted, or moved", got.Seq, want)
	}
	return fmt.Sprintf("entry %d was edited, forged or moved from another file", want)
}

func missing(first, last int64) string {
	if first == last {
		return fmt.Sprintf("entry %d is missing", first)
	}
	return fmt.Sprintf("entries %d to %d are missing", first, last)
}
