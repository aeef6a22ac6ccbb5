package audit

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/superfarm/superfarm/internal/platform/atomicfile"
)

const (
	formatVersion = 1
	// sealSize is fixed and under a page, so that the seal is overwritten in
	// place by one write, which a kill cannot tear and which needs no free space.
	sealSize = 2048

	hashLength = 2 * sha256.Size
	hashField  = `,"hash":"`
	hashSuffix = len(hashField) + hashLength + len(`"}`)
)

// link is an entry's place in the chain. The zero link comes before the first.
type link struct {
	Seq  int64  `json:"seq"`
	Hash string `json:"hash"`
}

// seal says what the log's files must hold. They are numbered from 1 as they
// are started, and all but the current one have that number in their names.
type seal struct {
	Version int  `json:"version"`
	Oldest  int  `json:"oldest"`
	Current int  `json:"current"`
	Before  link `json:"before"` // the entry before the oldest file's first
	Last    link `json:"last"`
	// Broken is tampering that the files no longer show.
	Broken string `json:"broken,omitempty"`
}

// sign adds to a JSON object the hash of its text and of a context.
func (c *chain) sign(object []byte, context string) (signed []byte, hash string) {
	open := object[:len(object)-1]
	hash = c.hash(open, context)
	return fmt.Appendf(nil, `%s%s%s"}`, open, hashField, hash), hash
}

// signed reports whether sign made line, and returns its hash.
func (c *chain) signed(line []byte, context string) (hash string, ok bool) {
	n := len(line) - hashSuffix
	if n < 0 {
		return "", false
	}
	hash = c.hash(line[:n], context)
	return hash, hmac.Equal(line[n:], []byte(hashField+hash+`"}`))
}

func (c *chain) hash(text []byte, context string) string {
	mac := hmac.New(sha256.New, c.key)
	mac.Write([]byte("superfarm " + filepath.Base(c.path) + " " + context + "\n"))
	mac.Write(text)
	return hex.EncodeToString(mac.Sum(nil))
}

// entryContext ties an entry to the one before it, and to its file: otherwise
// lines could be moved to the oldest file, for rotation to delete.
func entryContext(file int, previous link) string { return strconv.Itoa(file) + " " + previous.Hash }

// follows returns line's link if it is the entry after previous in the given file.
func (c *chain) follows(line []byte, file int, previous link) (next link, ok bool) {
	hash, ok := c.signed(line, entryContext(file, previous))
	return link{previous.Seq + 1, hash}, ok
}

// loadSeal reads the seal. If there is no sound one it returns a new one, not
// yet stored, which is Broken unless the log is new too.
func (c *chain) loadSeal() (s seal, stored bool, err error) {
	f, err := os.Open(c.sealPath)
	if errors.Is(err, fs.ErrNotExist) {
		s, used, err := c.newSeal()
		if used {
			s.Broken = "the seal was deleted, so the log's two ends cannot be checked"
		}
		return s, false, err
	} else if err != nil {
		return seal{}, false, err
	}
	defer f.Close()
	data := make([]byte, sealSize)
	n, err := f.ReadAt(data, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return seal{}, false, err
	}
	data = bytes.TrimSpace(data[:n])
	if _, ok := c.signed(data, "seal"); !ok || json.Unmarshal(data, &s) != nil {
		s, _, err = c.newSeal()
		s.Broken = "the seal was changed, or the farm's key is not the one that made it"
		return s, false, err
	}
	if s.Version > formatVersion {
		return seal{}, false, fmt.Errorf("%s was written by a newer Super Farm; upgrade sf", c.sealPath)
	}
	return s, true, nil
}

// newSeal returns a seal that carries on from whatever files there are, and
// whether there are any.
func (c *chain) newSeal() (s seal, used bool, err error) {
	numbers, err := c.rotated()
	if err != nil {
		return seal{}, false, err
	}
	s = seal{Version: formatVersion, Oldest: 1, Current: 1}
	if len(numbers) > 0 {
		s.Current = numbers[len(numbers)-1] + 1
		s.Oldest = max(numbers[0], s.Current-c.keep)
	}
	p, err := openPart(c.path, s.Current)
	if err != nil {
		return seal{}, false, err
	}
	defer p.close()
	var last struct{ Seq uint32 }
	if json.Unmarshal(p.last, &last) == nil {
		s.Last.Seq = int64(last.Seq)
	}
	return s, len(numbers) > 0 || p.size > 0, nil
}

// encodeSeal returns the content of the seal's file.
func (c *chain) encodeSeal(s seal) ([]byte, error) {
	object, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	data, _ := c.sign(object, "seal")
	return fmt.Appendf(nil, "%-*s\n", sealSize-1, data), nil
}

func (c *chain) createSeal(s seal) error {
	data, err := c.encodeSeal(s)
	if err != nil {
		return err
	}
	return atomicfile.Write(c.sealPath, data, fileMode)
}

func (c *chain) updateSeal(s seal) error {
	data, err := c.encodeSeal(s)
	if err != nil {
		return err
	}
	f, err := os.OpenFile(c.sealPath, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Close())
}
