package audit

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
)

// part is one file of a log, as it was when it was opened.
type part struct {
	path   string
	number int
	file   *os.File // nil if there is none
	size   int64    // without a torn line
	last   []byte   // the last line, a torn one aside
	// torn is set if the file ends with part of a line, as a kill or a full
	// disk leaves it; unended if its last line is whole but for the line break.
	torn, unended bool
}

func openPart(path string, number int) (*part, error) {
	p := &part{path: path, number: number}
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return p, nil
	} else if err != nil {
		return nil, err
	}
	p.file = f
	if err := p.readEnd(); err != nil {
		f.Close()
		return nil, err
	}
	return p, nil
}

func (p *part) readEnd() (err error) {
	if p.size, err = p.file.Seek(0, io.SeekEnd); err != nil {
		return err
	}
	afterBreak := true
	for line, err := range linesBackward(p.file, p.size) {
		switch {
		case err != nil || !afterBreak:
			p.last = line
			return err
		case json.Valid(line) || len(line) >= maxLine:
			p.last, p.unended = line, true
			return nil
		}
		p.torn, p.size, afterBreak = len(line) > 0, p.size-int64(len(line)), false
	}
	return nil
}

func (p *part) close() {
	if p.file != nil {
		p.file.Close()
	}
}

// linesBackward yields what lies between the line breaks of r's first size
// bytes, from the end: first what follows the last break, which is usually
// nothing. A line much longer than maxLine comes in pieces.
func linesBackward(r io.ReaderAt, size int64) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		var held []byte
		for block := int64(1024); size > 0; block = min(2*block, maxLine) {
			n := min(block, size)
			size -= n
			held = append(make([]byte, n, int(n)+len(held)), held...)
			if _, err := r.ReadAt(held[:n], size); err != nil {
				yield(nil, err)
				return
			}
			for {
				i := bytes.LastIndexByte(held, '\n')
				if i < 0 && size > 0 && len(held) < maxLine {
					break
				}
				if !yield(held[i+1:], nil) {
					return
				}
				if held = held[:max(i, 0)]; i < 0 {
					break
				}
			}
		}
	}
}

// view is a log at one moment. It is read without the lock, so that reading a
// long log holds up no writer.
type view struct {
	seal  seal
	parts []*part // oldest first
}

func (c *chain) view() (*view, error) {
	unlock, err := c.lock()
	if err != nil {
		return nil, err
	}
	defer unlock()
	s, _, err := c.loadSeal()
	if err != nil {
		return nil, err
	}
	current, s, err := c.current(s)
	if err != nil {
		return nil, err
	}
	v := &view{seal: s}
	for n := s.Oldest; n < s.Current; n++ {
		p, err := openPart(c.numbered(n), n)
		if err != nil {
			current.close()
			v.close()
			return nil, err
		}
		v.parts = append(v.parts, p)
	}
	v.parts = append(v.parts, current)
	return v, nil
}

func (v *view) close() {
	for _, p := range v.parts {
		p.close()
	}
}
