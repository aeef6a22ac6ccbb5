package automation

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/task"
)

// The most that one run may keep.
const (
	maxArtifacts     = 10_000
	maxArtifactBytes = 1 << 30
)

var errRunFull = api.Errorf(api.CodeTooLarge, "a run keeps at most %d files and %d MiB", maxArtifacts, maxArtifactBytes>>20)

// mediaTypes is fixed, because the host's own table would decide what a browser runs.
var mediaTypes = map[string]string{
	".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".webp": "image/webp",
	".mp4": "video/mp4", ".txt": "text/plain", ".log": "text/plain", ".json": "application/json",
}

// MediaType returns the type of an artifact.
func MediaType(name string) string {
	return cmp.Or(mediaTypes[strings.ToLower(path.Ext(name))], "application/octet-stream")
}

func (s *Service) runsDir() string        { return s.Home.Path("automation", "runs") }
func (s *Service) runDir(id int64) string { return filepath.Join(s.runsDir(), task.FormatID(id)) }
func (l *ledger) dir() string             { return l.s.runDir(l.id) }

// androidFolder holds all of an Android's artifacts, so that a path says who may read it.
func androidFolder(id int) string { return fmt.Sprintf("android-%d/", id) }

// keep stores an artifact of an attempt, whole or not at all.
func (l *ledger) keep(t *trial, name string, fill func(io.Writer) error) (api.Artifact, error) {
	if err := l.spend(1, 0); err != nil {
		return api.Artifact{}, err
	}
	folder := fmt.Sprintf("%s%d-%s", androidFolder(t.seat.job.Android), t.number, fileName(t.name))
	f, err := createIn(filepath.Join(l.dir(), filepath.FromSlash(folder)), fileName(name))
	if err != nil {
		return api.Artifact{}, err
	}
	w := &metered{to: f, ledger: l}
	if err := errors.Join(fill(w), f.Close()); err != nil {
		_ = l.spend(-1, -w.bytes)
		return api.Artifact{}, errors.Join(err, os.Remove(f.Name()))
	}
	name = filepath.Base(f.Name())
	return api.Artifact{Path: folder + "/" + name, Type: MediaType(name), Size: w.bytes}, nil
}

// createIn makes a new file, with a number before its name if that is taken.
func createIn(dir, name string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	for n, try := 2, name; ; n++ {
		f, err := os.OpenFile(filepath.Join(dir, try), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if !errors.Is(err, fs.ErrExist) {
			return f, err
		}
		try = fmt.Sprintf("%d-%s", n, name)
	}
}

// fileName makes of any text the name of a file, on any system.
func fileName(text string) string {
	const maxLetters = 50 // of up to four bytes each
	letters := []rune(strings.Map(func(c rune) rune {
		if unicode.IsLetter(c) || unicode.IsDigit(c) || c == '.' || c == '-' {
			return c
		}
		return '_'
	}, text))
	name := cmp.Or(strings.Trim(string(letters[max(0, len(letters)-maxLetters):]), ".-_"), "file")
	switch stem, _, _ := strings.Cut(strings.ToLower(name), "."); strings.TrimRight(stem, "0123456789") {
	case "con", "prn", "aux", "nul", "com", "lpt": // devices, on Windows
		return "_" + name
	}
	return name
}

func (l *ledger) spend(files int, bytes int64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.files+files > maxArtifacts || l.bytes+bytes > maxArtifactBytes {
		return errRunFull
	}
	l.files, l.bytes = l.files+files, l.bytes+bytes
	return nil
}

// recount finds what a run had kept before the daemon restarted.
func (l *ledger) recount() {
	_ = filepath.WalkDir(l.dir(), func(_ string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			if info, err := d.Info(); err == nil {
				l.files, l.bytes = l.files+1, l.bytes+info.Size()
			}
		}
		return nil
	})
}

// metered charges what is written to a run.
type metered struct {
	to     io.Writer
	ledger *ledger
	bytes  int64
}

func (m *metered) Write(p []byte) (int, error) {
	if err := m.ledger.spend(0, int64(len(p))); err != nil {
		return 0, err
	}
	m.bytes += int64(len(p))
	return m.to.Write(p)
}
