package vpn

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/internal/platform/suggest"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

const maxName = 64

// Store keeps a farm's profiles in vpn/ and their credentials in secrets/.
type Store struct {
	home home.Dir
	// writing makes the choice of a free name and its use one step.
	writing sync.Mutex
}

// Entry is a stored profile.
type Entry struct {
	Name string
	// Profile is nil if Err says why the file cannot be used.
	*Profile
	Err error
}

// NewStore returns the store of a farm.
func NewStore(dir home.Dir) *Store { return &Store{home: dir} }

// List returns the profiles by name, each sanitised afresh. It includes files
// that were put there by hand and cannot be used.
func (s *Store) List() ([]Entry, error) {
	files, err := s.files()
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, 0, len(files))
	for _, file := range files {
		entries = append(entries, s.read(file))
	}
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries, nil
}

// Get returns a usable profile, sanitised afresh. It takes any name that Same takes.
func (s *Store) Get(name string) (Entry, error) {
	file, err := s.find(name)
	if err != nil {
		return Entry{}, err
	}
	entry := s.read(file)
	return entry, entry.Err
}

// Remove deletes a profile, usable or not.
func (s *Store) Remove(name string) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	file, err := s.find(name)
	if err != nil {
		return err
	}
	return os.Remove(s.home.Path("vpn", file))
}

// NameKey returns what all the names of one profile have in common. Letter
// case does not count, and the name of the file that it came from will do.
func NameKey(name string) string { return strings.ToLower(nameOf(name)) }

// nameOf turns the name of a file into one that is safe in a path, a shell and
// a label: "São Paulo (UDP).ovpn" is Sao-Paulo-UDP. If letters are lost, a
// digest keeps it apart from others.
func nameOf(file string) string {
	for IsProfile(file) {
		file = strings.TrimSuffix(file, filepath.Ext(file))
	}
	file, lost := norm.NFD.String(file), false
	digest := crc32.ChecksumIEEE([]byte(strings.ToLower(file)))
	file = strings.Map(func(r rune) rune {
		switch {
		case unicode.Is(unicode.Mn, r):
			return -1
		case strings.ContainsRune(alphanumeric+"_.", r):
			return r
		}
		lost = lost || unicode.IsLetter(r)
		return ' '
	}, file)
	name := strings.Join(strings.Fields(file), "-")
	if lost {
		name = fmt.Sprintf("%s-%08x", cmp.Or(strings.TrimRight(name[:min(len(name), maxName-9)], "-"), "profile"), digest)
	}
	name = strings.Trim(name[:min(len(name), maxName)], "-_.")
	if IsProfile(name) {
		return nameOf(name)
	}
	return name
}

// IsProfile reports whether a file's name ends as that of a profile does.
func IsProfile(file string) bool {
	ext := strings.ToLower(filepath.Ext(file))
	return ext == ".ovpn" || ext == ".conf"
}

// files returns the names of the stored files by the keys of their profiles.
func (s *Store) files() (map[string]string, error) {
	entries, err := os.ReadDir(s.home.Path("vpn"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	files := map[string]string{}
	for _, e := range entries {
		if key := NameKey(e.Name()); IsProfile(e.Name()) && !e.IsDir() && e.Name()[0] != '.' && key != "" && files[key] == "" {
			files[key] = e.Name()
		}
	}
	return files, nil
}

func (s *Store) find(name string) (string, error) {
	files, err := s.files()
	if err != nil {
		return "", err
	}
	file, ok := files[NameKey(name)]
	if !ok {
		var names []string
		for _, file := range slices.Sorted(maps.Values(files)) {
			names = append(names, nameOf(file))
		}
		return "", api.Errorf(api.CodeNotFound, "there is no VPN profile %.80q; `sf vpn profiles` lists them, and `sf vpn import` adds one%s", name, suggest.Hint(name, names))
	}
	return file, nil
}

func (s *Store) read(file string) Entry {
	entry := Entry{Name: nameOf(file)}
	text, err := readRegular(s.home.Path("vpn", file))
	if err == nil {
		entry.Profile, err = Parse(text)
	}
	if err != nil {
		entry.Err = invalid("the VPN profile %s cannot be used: %w", entry.Name, err)
	}
	return entry
}

// readRegular does not open what is not a plain file: a pipe would never answer.
func readRegular(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a plain file")
	}
	return textfile.ReadFile(path, MaxSize)
}
