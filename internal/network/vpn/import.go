package vpn

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/atomicfile"
)

// maxProfiles is how many the farm keeps: as many as one zip can hold.
const maxProfiles = 30_000

// Imported is what became of a file. It was stored unless Err is set.
type Imported struct {
	Found
	Name    string
	Outcome api.ImportOutcome
}

// Import stores each profile under the name of its file. If a different one
// has that name it gets a number, or with replace takes that one's place.
func (s *Store) Import(found []Found, replace bool) ([]Imported, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	files, err := s.files()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(s.home.Path("vpn"), 0o700); err != nil {
		return nil, err
	}
	b := batch{Store: s, files: files, replace: replace, own: map[string]bool{}, tried: map[string]int{}}
	all := make([]Imported, len(found))
	stored := map[[2]string]string{}
	for i, wanted := range namesFor(found) {
		one := &all[i]
		if one.Found = found[i]; one.Err != nil {
			continue
		}
		copies := [2]string{wanted, one.Profile.Text()}
		if one.Name, one.Outcome = stored[copies], api.ImportUnchanged; one.Name == "" {
			one.Name, one.Outcome, one.Err = b.store(wanted, one.Profile)
			stored[copies] = one.Name
		}
	}
	return all, nil
}

// A batch is one import. Its maps are by the keys of names.
type batch struct {
	*Store
	files   map[string]string
	replace bool
	// own is what it has stored or found stored, which it must not replace.
	own map[string]bool
	// tried is the last number that it has given to each name.
	tried map[string]int
}

func (b *batch) store(wanted string, p *Profile) (string, api.ImportOutcome, error) {
	text := p.Text()
	for {
		b.tried[NameKey(wanted)]++
		name, outcome := wanted, api.ImportAdded
		if n := b.tried[NameKey(wanted)]; n > 1 {
			name, outcome = fmt.Sprintf("%s-%d", strings.TrimRight(wanted[:min(len(wanted), maxName-7)], "-"), n), api.ImportRenamed
		}
		key := NameKey(name)
		old, taken := b.files[key]
		if taken {
			entry := b.read(old)
			if entry.Err == nil && entry.Text() == text {
				b.own[key] = true
				return entry.Name, api.ImportUnchanged, nil
			}
			if !b.replace || b.own[key] || name != wanted {
				continue
			}
			name, outcome = entry.Name, api.ImportReplaced
		}
		if !taken && len(b.files) >= maxProfiles {
			return "", "", api.Errorf(api.CodeTooLarge, "the farm has %d VPN profiles, which is the limit; remove some with `sf vpn rm`", maxProfiles)
		}
		file := name + p.ext()
		if err := atomicfile.Write(b.home.Path("vpn", file), []byte(text), 0o600); err != nil {
			return "", "", err
		}
		b.files[key], b.own[key] = file, true
		if taken && old != file {
			return name, outcome, os.Remove(b.home.Path("vpn", old))
		}
		return name, outcome, nil
	}
}

func (p *Profile) ext() string {
	if p.WireGuard != nil {
		return ".conf"
	}
	return ".ovpn"
}

// namesFor names each file. Those that share a name get in front of it the
// folders that tell them apart: udp/Oslo.ovpn and tcp/Oslo.ovpn are udp-Oslo and tcp-Oslo.
func namesFor(found []Found) []string {
	names := make([]string, len(found))
	namesakes := map[string][]int{}
	for i, f := range found {
		if f.Err == nil {
			names[i] = cmp.Or(nameOf(path.Base(f.File)), "profile")
			namesakes[NameKey(names[i])] = append(namesakes[NameKey(names[i])], i)
		}
	}
	folders := func(i int) []string { return strings.Split(path.Dir(found[i].File), "/") }
	for _, group := range namesakes {
		common := folders(group[0])
		for _, i := range group {
			own := folders(i)
			common = slices.DeleteFunc(common, func(folder string) bool { return !slices.Contains(own, folder) })
		}
		for _, i := range group {
			own := slices.DeleteFunc(folders(i), func(folder string) bool { return slices.Contains(common, folder) })
			if long := strings.Join(append(own, names[i]), "-"); len(long) <= maxName {
				names[i] = nameOf(long)
			}
		}
	}
	return names
}

// Adopt stores the usable profiles of another store under names that s does not
// have, sanitised afresh. Those that it has are returned as unchanged.
func (s *Store) Adopt(from *Store) (all []Imported, err error) {
	theirs, err := from.List()
	if err != nil {
		return nil, err
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	files, err := s.files()
	if err != nil || len(theirs) == 0 {
		return nil, err
	}
	if err := os.MkdirAll(s.home.Path("vpn"), 0o700); err != nil {
		return nil, err
	}
	for _, entry := range theirs {
		one := Imported{Found: Found{Profile: entry.Profile, Err: entry.Err}, Name: entry.Name, Outcome: api.ImportUnchanged}
		if one.Err == nil && files[NameKey(entry.Name)] == "" {
			one.Outcome, one.Err = api.ImportAdded, atomicfile.Write(s.home.Path("vpn", entry.Name+entry.ext()), []byte(entry.Text()), 0o600)
		}
		all = append(all, one)
	}
	return all, nil
}
