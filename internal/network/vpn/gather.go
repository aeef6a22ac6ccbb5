package vpn

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

// The limits of one import. The largest providers publish about 15,000 profiles.
const (
	// MaxUpload is the most bytes of a zip.
	MaxUpload   = 64 << 20
	maxUnpacked = 128 << 20
	maxMembers  = 30_000
)

// Found is a file that may be imported.
type Found struct {
	File string
	// Profile is nil if Err says why the file is refused.
	Profile *Profile
	Err     error
}

// A member is a file of a zip or a folder. Its name has forward slashes, and is
// only ever shown or compared: nothing is opened or written by it.
type member struct {
	name string
	mode fs.FileMode
	open func() (io.ReadCloser, error)
}

// ReadUpload sanitises one profile, or all those in a zip.
func ReadUpload(ctx context.Context, file string, data []byte) ([]Found, error) {
	if !IsZip(data) {
		p, err := Parse(data)
		return []Found{{File: file, Profile: p, Err: err}}, nil
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, invalid("the zip is damaged or cut short; download it again")
	}
	if len(archive.File) > maxMembers {
		return nil, errTooMany()
	}
	var members []member
	for _, f := range archive.File {
		open := f.Open
		if f.Flags&1 != 0 {
			open = func() (io.ReadCloser, error) { return nil, errors.New("the zip has a password; unpack it first") }
		}
		members = append(members, member{strings.ReplaceAll(f.Name, `\`, "/"), f.Mode(), open})
	}
	return readMembers(ctx, members)
}

// IsZip reports whether data starts as a zip does.
func IsZip(data []byte) bool {
	return bytes.HasPrefix(data, []byte("PK\x03\x04")) || bytes.HasPrefix(data, []byte("PK\x05\x06"))
}

// ReadPath sanitises a profile on this machine, or all those in a folder or a
// zip. It is for the CLI: the daemon takes only uploads.
func ReadPath(ctx context.Context, name string) []Found {
	found, err := readPath(ctx, name)
	if pe, ok := errors.AsType[*fs.PathError](err); ok {
		err = fmt.Errorf("cannot be read: %w", pe.Err)
	}
	if err != nil {
		return []Found{{File: name, Err: err}}
	}
	return found
}

func readPath(ctx context.Context, name string) (found []Found, err error) {
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		found, err = readFolder(ctx, name)
	case !info.Mode().IsRegular():
		return nil, invalid("it is not a plain file; give - in its place, and send it to stdin")
	case info.Size() > MaxSize && IsProfile(name):
		return nil, tooLarge("the profile")
	default:
		var data []byte
		if data, err = textfile.ReadFile(name, MaxUpload); err != nil {
			return nil, err
		}
		if !IsZip(data) {
			p, err := parse(data, func(file string) ([]byte, error) { return readBeside(filepath.Dir(name), file) })
			return []Found{{File: name, Profile: p}}, err
		}
		found, err = ReadUpload(ctx, name, data)
	}
	for i := range found {
		found[i].File = strings.TrimSuffix(filepath.ToSlash(name), "/") + "/" + found[i].File
	}
	return found, err
}

func readBeside(dir, file string) ([]byte, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	s := shelf{}
	for _, e := range entries {
		s.add(diskMember(dir, e.Name(), e))
	}
	return s.read(".", file)
}

func diskMember(dir, name string, e fs.DirEntry) member {
	return member{name, e.Type(), func() (io.ReadCloser, error) { return os.Open(filepath.Join(dir, name)) }}
}

func readFolder(ctx context.Context, dir string) ([]Found, error) {
	var members []member
	var closed []Found
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, e fs.DirEntry, err error) error {
		switch {
		case err != nil && name == ".":
			return err
		case err != nil:
			closed = append(closed, Found{File: name, Err: fmt.Errorf("cannot be read: %w", errors.Unwrap(err))})
		case len(members) > maxMembers:
			return errTooMany()
		case e.IsDir() && isHidden(name):
			return fs.SkipDir
		default:
			members = append(members, diskMember(dir, name, e))
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	found, err := readMembers(ctx, members)
	return append(found, closed...), err
}

// isHidden also covers what macOS adds to a zip.
func isHidden(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
		return part == "__MACOSX" || strings.HasPrefix(part, ".") && part != "." && part != ".."
	})
}

func readMembers(ctx context.Context, members []member) ([]Found, error) {
	s := shelf{}
	for _, m := range members {
		s.add(m)
	}
	var found []Found
	unpacked := 0
	counted := func(data []byte, err error) ([]byte, error) {
		if unpacked += len(data); api.CodeOf(err) == api.CodeTooLarge {
			unpacked += MaxSize
		}
		if unpacked > maxUnpacked {
			return nil, textfile.ErrTooLarge
		}
		return data, err
	}
	for _, m := range members {
		if !IsProfile(m.name) || m.mode.IsDir() || isHidden(m.name) {
			continue
		}
		f := Found{File: string(textfile.Decode([]byte(m.name)))}
		var data []byte
		if data, f.Err = counted(m.read()); f.Err == nil {
			f.Profile, f.Err = parse(data, func(file string) ([]byte, error) { return counted(s.read(path.Dir(m.name), file)) })
		}
		found = append(found, f)
		if unpacked > maxUnpacked {
			return nil, api.Errorf(api.CodeTooLarge, "its profiles come to more than %d MiB; import a part at a time", maxUnpacked>>20)
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
	}
	if len(found) == 0 {
		return nil, invalid("it holds no .ovpn or .conf file")
	}
	return found, nil
}

func errTooMany() error {
	return api.Errorf(api.CodeTooLarge, "it holds more than %d files; import a part at a time", maxMembers)
}

func (m member) read() ([]byte, error) {
	if !m.mode.IsRegular() {
		return nil, invalid("it is a link or a special file, which may lead anywhere; put a copy of the file in its place")
	}
	r, err := m.open()
	if pe, ok := errors.AsType[*fs.PathError](err); ok {
		err = pe.Err
	}
	if err != nil {
		return nil, fmt.Errorf("cannot be read: %w", err)
	}
	defer r.Close()
	data, err := textfile.Read(r, m.name, MaxSize)
	if errors.Is(err, textfile.ErrTooLarge) {
		return nil, tooLarge("the file")
	}
	return data, err
}

// A shelf finds members by folder and base name. Profiles are written on
// systems where letter case does not count, so another case will do.
type shelf map[[2]string][]member

func shelfKey(dir, base string) [2]string {
	return [2]string{dir, strings.ToLower(string(textfile.Decode([]byte(base))))}
}

func (s shelf) add(m member) {
	if !m.mode.IsDir() {
		key := shelfKey(path.Dir(m.name), path.Base(m.name))
		s[key] = append(s[key], m)
	}
}

func (s shelf) read(dir, base string) ([]byte, error) {
	alike := s[shelfKey(dir, base)]
	if len(alike) == 0 {
		return nil, fs.ErrNotExist
	}
	exact := slices.IndexFunc(alike, func(m member) bool { return path.Base(m.name) == base })
	return alike[max(exact, 0)].read()
}

// Pack returns a zip of the profiles that were not refused, as sanitised. So
// nothing else of the files that they came from leaves this machine.
func Pack(found []Found) ([]byte, error) {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, f := range found {
		if f.Err != nil {
			continue
		}
		// It was asked for by name, so it must not pass for hidden.
		parts := strings.Split(strings.ReplaceAll(f.File, `\`, "/"), "/")
		for i, part := range parts {
			if isHidden(part) {
				parts[i] = "_" + part
			}
		}
		name := strings.Join(parts, "/")
		if !IsProfile(name) {
			name += f.Profile.ext()
		}
		w, err := archive.Create(name)
		if err != nil {
			return nil, err
		}
		if _, err := io.WriteString(w, f.Profile.Text()); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return packed.Bytes(), err
}
