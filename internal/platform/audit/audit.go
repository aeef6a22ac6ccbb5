// Package audit keeps the record of who changed what on a farm.
//
// The log is JSON lines. Each ends with an HMAC, under the farm's key, of the
// line and of the one before it. A separate file, the seal, says under the same
// key where the chain begins and ends. So without the key nobody can edit,
// insert, reorder or remove lines or files without Verify noticing.
//
// The chain does not stop someone who has the key, as the daemon's user does,
// from writing a new log. Nor does it notice the log and the seal both being
// deleted, or both being put back to earlier copies. Against those, note down
// the verdict's Head elsewhere. Whoever can add entries, lower logging.keep or
// rename the current file as a rotation does can make old entries age out early.
// Lines are not synced to disk one by one: a power cut can lose the last ones, or
// the seal's last changes, and Verify cannot tell that from tampering.
package audit

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/internal/platform/mask"
)

const (
	// MaxList is the most entries that List returns.
	MaxList = 10000

	maxAndroids = 1000
	// maxMasked is how much of a field is searched for secrets: far more than is kept.
	maxMasked = 16 << 10
	// maxLine is more than the longest line that bounded allows.
	maxLine = 32 << 10
)

// Options says how a log is kept.
type Options struct {
	// MaxBytes is the size at which a new file is started; 0 means 20 MiB.
	MaxBytes int64
	// Keep is how many older files are kept; 0 means 5.
	Keep int
	// SealDir is the folder of the seal; "" means the log's own. With the seal
	// elsewhere, deleting the log's whole folder is noticed too.
	SealDir string
}

// Log is a farm's two audit logs. Any number of goroutines and processes may
// use them at once. A Log holds no file open, so there is nothing to close.
type Log struct {
	// Masker, if set before the Log is shared, says what to keep out of entries.
	Masker func() *mask.Masker

	named, anonymous *chain
}

// Open returns the logs in dir, sealed with key. Files are made on first use.
func Open(dir string, key []byte, options Options) *Log {
	open := func(name, sealDir string) *chain {
		return &chain{
			path:     filepath.Join(dir, name+".log"),
			lockPath: filepath.Join(dir, "."+name+".lock"),
			sealPath: filepath.Join(sealDir, name+".seal"),
			key:      slices.Clone(key),
			maxBytes: cmp.Or(options.MaxBytes, 20<<20),
			keep:     cmp.Or(options.Keep, 5),
		}
	}
	return &Log{named: open("audit", cmp.Or(options.SealDir, dir)), anonymous: open("audit-anonymous", dir)}
}

// ForHome returns the logs of a farm home. It leaves server.audit_log to the
// caller, who must still record the change that switches the log off.
func ForHome(dir home.Dir, cfg *config.Config) (*Log, error) {
	key, err := dir.FarmKey()
	if err != nil {
		return nil, err
	}
	return Open(dir.Logs(), key, Options{MaxBytes: int64(cfg.Logging.MaxMB) << 20, Keep: cfg.Logging.Keep, SealDir: dir.Path()}), nil
}

// Append records an entry. It sets Seq, Hash and, if it is zero, Time, and cuts
// every other field to its limit.
func (l *Log) Append(e api.AuditEntry) error { return l.named.append(bounded(l.masked(e))) }

// AppendAnonymous records a request that had no valid token. Those have a log
// of their own, so that a flood of them cannot push the others out.
func (l *Log) AppendAnonymous(e api.AuditEntry) error {
	return l.anonymous.append(bounded(l.masked(e)))
}

// masked leaves who acted and how as it is, so that no secret can be chosen to hide that.
func (l *Log) masked(e api.AuditEntry) api.AuditEntry {
	if l.Masker != nil {
		m := l.Masker()
		e.Path, e.Caller, e.Detail = m.Text(cut(e.Path, maxMasked)), m.Text(cut(e.Caller, maxMasked)), m.Text(cut(e.Detail, maxMasked))
	}
	return e
}

// List returns the newest entries, oldest first: limit of them, or MaxList if
// limit is more or is not positive. It checks no hash, and skips lines that are
// not entries.
func (l *Log) List(limit int, anonymous bool) ([]api.AuditEntry, error) {
	c := l.named
	if anonymous {
		c = l.anonymous
	}
	if limit <= 0 || limit > MaxList {
		limit = MaxList
	}
	view, err := c.view()
	if err != nil {
		return nil, err
	}
	defer view.close()
	entries := []api.AuditEntry{}
	for _, part := range slices.Backward(view.parts) {
		for line, err := range linesBackward(part.file, part.size) {
			if err != nil {
				return nil, err
			}
			var e api.AuditEntry
			if len(entries) == limit {
				break
			} else if json.Unmarshal(line, &e) == nil && e.Seq > 0 {
				entries = append(entries, bounded(e))
			}
		}
	}
	slices.Reverse(entries)
	return entries, nil
}

// bounded makes an entry short, and safe to show in a terminal.
func bounded(e api.AuditEntry) api.AuditEntry {
	e.Path, _, _ = strings.Cut(e.Path, "?")
	if len(e.Androids) > maxAndroids {
		e.Detail = strings.TrimSpace(fmt.Sprintf("(and %d more Androids) %s", len(e.Androids)-maxAndroids, e.Detail))
		e.Androids = e.Androids[:maxAndroids]
	}
	e.Actor, e.Scope, e.Caller, e.Address = cut(e.Actor, 100), cut(e.Scope, 32), cut(e.Caller, 100), cut(e.Address, 64)
	e.Method, e.Path, e.Task, e.Detail = cut(e.Method, 16), cut(e.Path, 200), cut(e.Task, 32), cut(e.Detail, 200)
	e.Time, e.Hash = e.Time.UTC().Truncate(time.Millisecond), cut(e.Hash, hashLength)
	return e
}

// cut returns the first characters of s, with U+FFFD for any that is not printable.
func cut(s string, characters int) string {
	var out strings.Builder
	for _, r := range s {
		if characters--; characters < 0 {
			break
		}
		if !unicode.IsGraphic(r) {
			r = unicode.ReplacementChar
		}
		out.WriteRune(r)
	}
	return out.String()
}
