package archive

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
)

// maxMembers bounds a packed archive's folders and files, of which it needs six at most.
const maxMembers = 16

// Pack writes the archive's folder as a tar file. One that is damaged ends early.
func (a *Archive) Pack(ctx context.Context, w io.Writer) error {
	if err := a.Usable(); err != nil {
		return err
	}
	manifest, err := a.readSmall(manifestFile)
	if err != nil {
		return a.Damaged(err)
	}
	out := tar.NewWriter(w)
	begin := func(name string, size int64) error {
		return out.WriteHeader(&tar.Header{Name: a.Name + "/" + name, Size: size, Mode: 0o600, ModTime: a.Created})
	}
	for _, f := range a.Files {
		err := a.Read(ctx, f.Name, func(r io.Reader) error {
			if err := begin(f.Name, f.Size); err != nil {
				return err
			}
			_, err := io.CopyBuffer(out, r, make([]byte, bufferSize))
			return err
		})
		if err != nil {
			return err
		}
	}
	// Last, so that half a file unpacks to a folder that is not listed.
	if err := begin(manifestFile, int64(len(manifest))); err != nil {
		return err
	}
	if _, err := out.Write(manifest); err != nil {
		return err
	}
	return out.Close()
}

func notPacked(format string, args ...any) error {
	return api.Errorf(api.CodeValidation, "this is not a whole backup: "+format+"; give a file that `sf backup download` wrote", args...)
}

// Unpack adds what Pack wrote, or any tar file of an archive's folder, if it is
// whole and has no more than limit bytes. If its name is taken, it gets the next.
func (s Store) Unpack(r io.Reader, limit int64) (*Archive, error) {
	d, err := s.Begin()
	if err != nil {
		return nil, err
	}
	defer d.Discard()
	name, err := d.receive(tar.NewReader(r), limit)
	if err != nil {
		return nil, err
	}
	if name == "" {
		return nil, notPacked("it holds no file")
	}
	a := s.load(name, d.dir)
	if err := a.Usable(); err != nil {
		return nil, err
	}
	if len(d.files) != len(a.Files)+1 || slices.ContainsFunc(a.Files, func(f File) bool { return !slices.Contains(d.files, f) }) {
		return nil, a.Damaged(errors.New("its files do not match its manifest"))
	}
	for _, other := range s.In(a.folder()) {
		if other.Seal == a.Seal && slices.Equal(other.Files, a.Files) && other.Problem() == "" {
			return nil, api.Errorf(api.CodeConflict, "the farm has this backup already, as %s", other.Name)
		}
	}
	// Farms with one schedule give their backups the same names.
	return d.publishFrom(a.folder(), stampOf(name))
}

// receive stores the files of one archive, and returns its name.
func (d *Draft) receive(in *tar.Reader, limit int64) (name string, err error) {
	known := append(slices.Collect(maps.Values(DataFiles)), SpecFile, FarmFile, SecretFarmFile, manifestFile)
	unreadable := func(err error) error {
		if err == nil || api.CodeOf(err) != "" {
			return err
		}
		return notPacked("it is cut off, or no tar file (%v)", err)
	}
	for range maxMembers {
		h, err := in.Next()
		if err == io.EOF {
			return name, nil
		} else if err != nil {
			return "", unreadable(err)
		}
		h.Name = strings.TrimPrefix(h.Name, "./")
		folder, file := path.Dir(h.Name), path.Base(h.Name)
		switch limit -= h.Size; {
		case limit < 0: // a sparse file is larger than what is sent
			return "", api.Errorf(api.CodeTooLarge, "the backup is larger than an upload may be; raise server.max_upload_mb, or copy its folder in")
		case h.Typeflag == tar.TypeDir, file == checkFile:
			continue
		case h.Typeflag != tar.TypeReg || h.Name != folder+"/"+file || !namePattern.MatchString(folder) || name != "" && name != folder ||
			!slices.Contains(known, file) || slices.ContainsFunc(d.files, func(f File) bool { return f.Name == file }):
			return "", notPacked("%.80q has no place in one", h.Name)
		}
		name = folder
		if err := d.Add(file, func(w io.Writer) error { _, err := io.Copy(w, in); return unreadable(err) }); err != nil {
			return "", err
		}
	}
	return "", notPacked("it has too many members")
}
