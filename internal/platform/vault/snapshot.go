package vault

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/atomicfile"
	"github.com/superfarm/superfarm/internal/platform/mask"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

const (
	// maxMasked is the size of the largest file whose contents are masked.
	maxMasked = 1 << 20
	// longWord is the length from which a word, a number or a VPN's user name is
	// masked by itself. Shorter ones stand in any text by chance.
	longWord = 12
	// minMember is the same for a string in a JSON object.
	minMember = 16
	// clockStep is how long after a write a file's time may fail to show another.
	clockStep = 20 * time.Millisecond
)

// A snapshot is the secrets folder as it was read once.
type snapshot struct {
	files   map[string]fs.FileInfo
	racy    bool // a file was so new that it may have changed since with no sign
	entries entries
	err     error
	// masker is made of hidden, and values of ordinary.
	hidden, ordinary []string
	masker, values   *mask.Masker
}

// look returns the folder as it is now. It reads the files only if one has changed.
func (v *Vault) look() *snapshot {
	files := v.files() // without the lock, or each step of every flow would wait its turn
	v.mu.Lock()
	defer v.mu.Unlock()
	last := v.last
	if last != nil && !last.racy && last.err == nil && maps.EqualFunc(files, last.files, sameFile) {
		return last
	}
	began, files := time.Now(), v.files()
	now := &snapshot{files: files}
	// Key files first: one that is being taken in is in the vault before it goes.
	for name, info := range files {
		now.racy = now.racy || began.Sub(info.ModTime()).Abs() < clockStep
		if name == File {
			continue
		}
		if data, err := textfile.ReadFile(v.path(name), maxMasked); err == nil {
			now.hidden = append(now.hidden, secretsIn(name, string(textfile.Decode(data)))...)
		}
	}
	now.entries, now.err = v.read()
	unread := now.err != nil
	for _, e := range now.entries {
		now.hidden, unread = append(now.hidden, secretsIn("", e.value)...), unread || e.damage != nil
		if e.Kind == api.SecretOrdinary {
			// Its owner asked for it to be masked, however common it is.
			now.ordinary = append(append(now.ordinary, e.value), secretsIn("", e.value)...)
		}
	}
	if unread && last != nil {
		// What cannot be read any more is still secret.
		now.hidden, now.ordinary = append(now.hidden, last.hidden...), append(now.ordinary, last.ordinary...)
	}
	now.hidden, now.ordinary = sortedSet(append(now.hidden, now.ordinary...)), sortedSet(now.ordinary)
	if last != nil && slices.Equal(now.hidden, last.hidden) && slices.Equal(now.ordinary, last.ordinary) {
		now.masker, now.values = last.masker, last.values
	} else {
		now.masker, now.values = mask.New(now.hidden...), mask.New(now.ordinary...)
	}
	v.last = now
	return now
}

// files returns the plain files under the secrets folder, and those that its links lead to.
func (v *Vault) files() map[string]fs.FileInfo {
	files := map[string]fs.FileInfo{}
	_ = fs.WalkDir(os.DirFS(v.home.Secrets()), ".", func(name string, e fs.DirEntry, err error) error {
		if err == nil && !e.IsDir() && !strings.HasPrefix(e.Name(), atomicfile.DraftPrefix) {
			if info, err := os.Stat(v.path(filepath.FromSlash(name))); err == nil && info.Mode().IsRegular() {
				files[name] = info
			}
		}
		return nil // what cannot be read cannot leak either
	})
	return files
}

func sameFile(a, b fs.FileInfo) bool {
	return os.SameFile(a, b) && a.Size() == b.Size() && a.Mode() == b.Mode() && a.ModTime().Equal(b.ModTime())
}

// secretsIn returns what to mask of a file or a value: all of it, each
// line by itself and, if it is JSON, each long string. It leaves out what is common.
func secretsIn(file, text string) []string {
	lines := slices.DeleteFunc(strings.Split(strings.TrimSpace(text), "\n"), func(line string) bool {
		return strings.HasPrefix(line, "-----BEGIN ") || strings.HasPrefix(line, "-----END ")
	})
	if len(lines) == 0 || !strings.HasPrefix(text, "-----BEGIN ") {
		lines = append(lines, text)
	}
	var object map[string]any
	if json.Unmarshal([]byte(text), &object) == nil {
		for _, member := range object {
			if s, _ := member.(string); len(s) >= minMember {
				lines = append(lines, s)
			}
		}
	}
	if isLogin(file) && len(lines) > 2 {
		// As a proxy is sent them.
		if lines = append(lines, lines[0]+":"+lines[1]); len(lines[0]) < longWord {
			lines = lines[1:]
		}
	}
	return slices.DeleteFunc(lines, isCommon)
}

var plainWords = regexp.MustCompile(`^(\p{Lu}?[\p{Ll} ._-]*|[\p{Lu} ._-]*|[\d.]*)$`)

// isCommon reports whether a text is a short word or number, such as the password
// "password" or the key "ollama". To mask it would garble names, and so give it away.
func isCommon(text string) bool {
	text = strings.TrimSpace(text)
	return utf8.RuneCountInString(text) < longWord && plainWords.MatchString(text)
}
