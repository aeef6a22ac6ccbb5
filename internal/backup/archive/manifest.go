package archive

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

// Format is the version of the manifest, and of what it describes.
const Format = 1

// The files of an archive.
const (
	SpecFile       = "instance.yaml"
	FarmFile       = "farm.tar.gz"
	SecretFarmFile = "farm.tar.gz.age"

	manifestFile = "manifest.json"
	checkFile    = "check.json"
)

// DataFiles names an Android's data by its compression.
var DataFiles = map[string]string{"zstd": "data.tar.zst", "gzip": "data.tar.gz", "none": "data.tar"}

const (
	maxManifest = 64 << 10
	maxSpec     = 256 << 10
	maxSize     = 1 << 50
	maxLabel    = 256
)

var (
	digestPattern = regexp.MustCompile(`^[0-9a-f]{64}$`)
	uidPattern    = regexp.MustCompile(`^[0-9a-f]{32}$`)
	unsealed      = strings.Repeat("0", 2*sha256.Size)
)

// Manifest describes an archive.
type Manifest struct {
	Format int `json:"format"`
	// Seal is the HMAC of the manifest's bytes, with zeros in its own place.
	Seal    string         `json:"seal"`
	Kind    api.BackupKind `json:"kind"`
	Created time.Time      `json:"created"`
	// Follows is set if the clock was behind an earlier backup, and is just after that one's Order.
	Follows time.Time        `json:"follows,omitzero"`
	Reason  api.BackupReason `json:"reason"`
	By      string           `json:"by"`
	// Operator says that its maker was no admin.
	Operator bool     `json:"operator,omitempty"`
	Version  string   `json:"version"`
	Android  *Android `json:"android,omitempty"`
	// Unpacked is the size of an Android's data as a tar file, before compression.
	Unpacked int64 `json:"unpacked,omitempty"`
	// Schema is that of a farm's database.
	Schema int64  `json:"schema,omitempty"`
	Files  []File `json:"files"`
}

// Android is the one that an archive was made of.
type Android struct {
	ID             int    `json:"id"`
	UID            string `json:"uid"`
	Name           string `json:"name"`
	Runtime        string `json:"runtime"`
	AndroidVersion string `json:"android_version"`
	Serial         string `json:"serial"`
	AndroidID      string `json:"android_id"`
	// FarmNetwork is the setting network.mode, which its spec may have followed.
	FarmNetwork string `json:"farm_network"`
}

// File is a part of an archive.
type File struct {
	Name   string `json:"name"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// Payload returns the file that holds the Android's data, or the farm.
func (m *Manifest) Payload() File {
	for _, f := range m.Files {
		if f.Name != SpecFile {
			return f
		}
	}
	return File{}
}

// Order is its place among the backups of its subject, whatever the clock said.
func (m *Manifest) Order() time.Time {
	if m.Follows.After(m.Created) {
		return m.Follows
	}
	return m.Created
}

// Encrypted reports whether the archive holds a farm's secrets.
func (m *Manifest) Encrypted() bool { return m.Payload().Name == SecretFarmFile }

// folder returns the one that holds all archives of the same id, or of the farm.
func (m *Manifest) folder() string {
	if m.Android == nil {
		return string(api.BackupOfFarm)
	}
	return fmt.Sprintf("android-%d", m.Android.ID)
}

func mac(key, manifest []byte) string {
	h := hmac.New(sha256.New, key)
	h.Write([]byte("superfarm backup\n")) // the key seals other things too
	h.Write(manifest)
	return hex.EncodeToString(h.Sum(nil))
}

func (m *Manifest) encode(key []byte) ([]byte, error) {
	m.Format, m.Seal = Format, unsealed
	text, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return nil, err
	}
	text = append(text, '\n')
	m.Seal = mac(key, text)
	return bytes.Replace(text, []byte(unsealed), []byte(m.Seal), 1), nil
}

// errNewer is no damage: a later sf can read the archive.
var errNewer = errors.New("a newer sf made it")

// decode reads a manifest, and reports whether key sealed it.
func decode(text, key []byte) (m Manifest, sealed bool, err error) {
	text = textfile.Decode(text) // a copy by way of Windows says the same, and keeps its seal
	var head struct {
		Format int `json:"format"`
	}
	if json.Unmarshal(text, &head) == nil && head.Format > Format {
		return Manifest{}, false, fmt.Errorf("%w (format %d; this one reads %d)", errNewer, head.Format, Format)
	}
	if err = json.Unmarshal(text, &m); err == nil {
		err = m.check()
	}
	if err != nil {
		return Manifest{}, false, fmt.Errorf("its %s cannot be read: %.200s", manifestFile, err.Error())
	}
	want := mac(key, bytes.Replace(text, []byte(m.Seal), []byte(unsealed), 1))
	return m, hmac.Equal([]byte(want), []byte(m.Seal)), nil
}

func (m *Manifest) check() error {
	labels, layouts := []string{string(m.Reason), m.By, m.Version}, [][]string{{FarmFile}, {SecretFarmFile}}
	switch a := m.Android; {
	case m.Format < 1:
		return errors.New("it names no format")
	case m.Created.IsZero():
		return errors.New("it has no time")
	case m.Kind == api.BackupOfFarm && a == nil:
	case m.Kind != api.BackupOfAndroid || a == nil || !uidPattern.MatchString(a.UID):
		return errors.New("it is neither of a farm nor of an Android")
	case m.Unpacked <= 0 || m.Unpacked > maxSize:
		return errors.New("the size of its data is impossible")
	default:
		labels, layouts = append(labels, a.Name, a.Runtime, a.AndroidVersion, a.Serial, a.AndroidID, a.FarmNetwork), nil
		for _, data := range DataFiles {
			layouts = append(layouts, []string{data, SpecFile})
		}
	}
	if slices.ContainsFunc(labels, func(label string) bool { return len(label) > maxLabel }) {
		return fmt.Errorf("a name in it is longer than %d bytes", maxLabel)
	}
	var names []string
	for _, f := range m.Files {
		if f.Size < 0 || f.Size > maxSize || f.Name == SpecFile && f.Size > maxSpec || !digestPattern.MatchString(f.SHA256) {
			return fmt.Errorf("the size or the checksum of %.40q is impossible", f.Name)
		}
		names = append(names, f.Name)
	}
	slices.Sort(names)
	if !slices.ContainsFunc(layouts, func(layout []string) bool { return slices.Equal(layout, names) }) {
		return fmt.Errorf("a backup of this kind does not consist of %.40q", names)
	}
	return nil
}
