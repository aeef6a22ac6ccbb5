package audit

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/filelock"
)

const fileMode = 0o600

// chain is one log: its current file, its older ones and its seal.
//
// A writer can die after any write, so the files change first and the seal
// after, and a writer brings the seal up to date before it does anything else.
// The files are thus never more than one step ahead of the seal: a line, part
// of a line, or the rename that starts a rotation.
type chain struct {
	path, sealPath, lockPath string
	key                      []byte
	maxBytes                 int64
	keep                     int

	mu sync.Mutex // queues this process's writers, which would otherwise poll the lock file
}

func (c *chain) lock() (unlock func(), err error) {
	c.mu.Lock()
	release, err := filelock.Lock(c.lockPath)
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(filepath.Dir(c.path), 0o700); err == nil {
			release, err = filelock.Lock(c.lockPath)
		}
	}
	if err != nil {
		c.mu.Unlock()
		return nil, err
	}
	return func() { release(); c.mu.Unlock() }, nil
}

func (c *chain) numbered(n int) string { return fmt.Sprintf("%s.%06d", c.path, n) }

// rotated returns the numbers of the older files that exist, in order.
func (c *chain) rotated() ([]int, error) {
	files, err := os.ReadDir(filepath.Dir(c.path))
	var numbers []int
	for _, f := range files {
		n, err := strconv.ParseInt(strings.TrimPrefix(filepath.Ext(f.Name()), "."), 10, 31)
		if err == nil && n > 0 && f.Name() == filepath.Base(c.numbered(int(n))) {
			numbers = append(numbers, int(n))
		}
	}
	slices.Sort(numbers)
	return numbers, err
}

// current opens the current file, and returns the seal with the step, if any,
// that a writer took and did not live to record.
func (c *chain) current(s seal) (*part, seal, error) {
	p, err := openPart(c.path, s.Current)
	if err != nil {
		return nil, s, err
	}
	if p.file == nil {
		if _, err := os.Stat(c.numbered(s.Current)); err == nil {
			s.Current++
			p.number++
		}
	} else if next, ok := c.follows(p.last, s.Current, s.Last); ok {
		s.Last = next
	}
	return p, s, nil
}

func (c *chain) append(e api.AuditEntry) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("cannot write the audit log: %w", err)
		}
	}()
	unlock, err := c.lock()
	if err != nil {
		return err
	}
	defer unlock()
	s, p, err := c.catchUp()
	if err != nil {
		return err
	}
	e.Seq, e.Hash = s.Last.Seq+1, ""
	e.Time = cmp.Or(e.Time, time.Now().UTC().Truncate(time.Millisecond))
	object, err := json.Marshal(e)
	if err != nil {
		return err
	}
	if p.size > 0 && p.size+int64(len(object)+hashSuffix) > c.maxBytes {
		if s, err = c.rotate(s); err != nil {
			return err
		}
		p = &part{}
	}
	line, hash := c.sign(object, entryContext(s.Current, s.Last))
	if p.unended {
		line = append([]byte{'\n'}, line...)
	}
	if err := appendFile(c.path, append(line, '\n')); err != nil {
		return err
	}
	s.Last = link{e.Seq, hash}
	return c.updateSeal(s)
}

// catchUp finishes what the last writer left undone, and describes the current
// file, closed. It takes the chain's end from the seal and never from the file,
// so a new entry cannot vouch for a file that was cut short.
func (c *chain) catchUp() (seal, *part, error) {
	was, stored, err := c.loadSeal()
	if err == nil && !stored {
		err = c.createSeal(was)
	}
	if err != nil {
		return seal{}, nil, err
	}
	p, s, err := c.current(was)
	if err != nil {
		return seal{}, nil, err
	}
	p.close()
	if s != was {
		err = c.updateSeal(s)
	}
	if p.torn && err == nil {
		err = os.Truncate(c.path, p.size)
	}
	return s, p, err
}

func appendFile(path string, data []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, fileMode)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Close())
}

// rotate starts a new file and deletes those past the limit. It checks them
// first, so that tampering outlives the file that showed it.
func (c *chain) rotate(s seal) (seal, error) {
	if err := os.Rename(c.path, c.numbered(s.Current)); err != nil {
		return s, err
	}
	for s.Current++; s.Current-s.Oldest > c.keep; s.Oldest++ {
		p, err := openPart(c.numbered(s.Oldest), s.Oldest)
		if err != nil {
			return s, err
		}
		w := walk{chain: c, at: s.Before}
		err = w.through(p)
		p.close()
		if f, ok := errors.AsType[*tamperError](err); ok {
			s.Broken = cmp.Or(s.Broken, fmt.Sprintf("in %s, which has since been rotated out, %s", filepath.Base(f.file), f.problem))
		} else if err != nil {
			return s, err
		}
		s.Before = w.at
	}
	if err := c.updateSeal(s); err != nil {
		return s, err
	}
	numbers, err := c.rotated()
	for _, n := range numbers {
		if n < s.Oldest {
			os.Remove(c.numbered(n)) // or else at the next rotation
		}
	}
	return s, err
}
